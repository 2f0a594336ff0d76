//! Buffers, arrays, atomics and barriers.

use rspirv::spirv::{MemorySemantics, Op as Spv, Scope, StorageClass, Word};
use shaderd_guest::Scalar;
use shaderd_ir::{Atomic, Barrier, Op, Value};

use crate::arrays::Reach;
use crate::body::Writer;

impl Writer<'_, '_> {
    pub fn memory_access(&mut self, value: Value) {
        let id = self.function.resource(self.function.operands(value)[0]);
        if let Some(shape) = self.module.resources[id].image_shape() {
            return self.texel_access(value, shape);
        }
        let reach = self.reach(value, 0);
        let op = self.function[value].op;
        if op == Op::Size {
            let buffer = self.descriptor_pointer(&reach);
            self.define(value, Spv::ArrayLength, &[buffer, 0]);
            return;
        }

        let Reach { resource, mut path, is_non_uniform } = reach;
        if matches!(resource.class, StorageClass::Uniform | StorageClass::StorageBuffer) {
            path.push(self.declare.word(0));
        }
        path.push(self.operand(value, 1));
        let pointer_type = self.declare.pointer(resource.class, resource.element);
        let pointer = self.compute_marked(Spv::AccessChain, pointer_type, &path, is_non_uniform);
        match op {
            Op::Store => {
                let data = self.operand(value, 2);
                self.perform(Spv::Store, &[pointer, data]);
            }
            Op::Atomic if resource.class == StorageClass::Workgroup => {
                self.atomic(value, pointer, Scope::Workgroup, Scalar::Uint)
            }
            Op::Atomic => self.atomic(value, pointer, Scope::Device, Scalar::Uint),
            _ => _ = self.define(value, Spv::Load, &[pointer]),
        }
    }

    /// Atomics order nothing but themselves: guests put a barrier where they need more.
    pub fn atomic(&mut self, value: Value, pointer: Word, scope: Scope, scalar: Scalar) {
        let op = match Atomic::from_repr(self.function[value].imm)
            .expect("the front end made it from an atomic")
        {
            Atomic::Add => Spv::AtomicIAdd,
            Atomic::And => Spv::AtomicAnd,
            Atomic::Or => Spv::AtomicOr,
            Atomic::Xor => Spv::AtomicXor,
            Atomic::SMin => Spv::AtomicSMin,
            Atomic::SMax => Spv::AtomicSMax,
            Atomic::UMin => Spv::AtomicUMin,
            Atomic::UMax => Spv::AtomicUMax,
            Atomic::Exchange => Spv::AtomicExchange,
            Atomic::CompareExchange => Spv::AtomicCompareExchange,
        };
        let [scope, relaxed] =
            [scope as Word, MemorySemantics::RELAXED.bits()].map(|word| self.declare.word(word));
        let data = self.operand_for(value, 2, scalar);
        let operands: &[Word] = match op {
            Spv::AtomicCompareExchange => {
                &[pointer, scope, relaxed, relaxed, data, self.operand_for(value, 3, scalar)]
            }
            _ => &[pointer, scope, relaxed, data],
        };
        self.define_from(value, scalar, op, operands);
    }

    pub fn barrier(&mut self, value: Value) {
        let barrier = Barrier::from_immediate(self.function[value].imm);
        let mut semantics = MemorySemantics::empty();
        semantics.set(MemorySemantics::WORKGROUP_MEMORY, barrier.shared_memory);
        semantics.set(
            MemorySemantics::UNIFORM_MEMORY | MemorySemantics::IMAGE_MEMORY,
            barrier.group_memory || barrier.device_memory,
        );
        semantics.set(MemorySemantics::ACQUIRE_RELEASE, !semantics.is_empty());
        let scope = if barrier.device_memory { Scope::Device } else { Scope::Workgroup };
        let memory = [scope as Word, semantics.bits()].map(|word| self.declare.word(word));
        if barrier.wait {
            let group = self.declare.word(Scope::Workgroup as Word);
            self.code.push(Spv::ControlBarrier, &[group], &memory);
        } else if !semantics.is_empty() {
            self.perform(Spv::MemoryBarrier, &memory);
        }
    }
}
