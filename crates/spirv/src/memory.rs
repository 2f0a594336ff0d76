//! Buffers, arrays, atomics and barriers.

use rspirv::spirv::{MemorySemantics, Op as Spv, Scope, StorageClass, Word};

use shaderd_guest::Descriptor;
use shaderd_ir::{Atomic, Barrier, Module, Op, Resource, Value};

use crate::arrays::Reach;
use crate::body::{Ids, Writer};

impl Writer<'_, '_> {
    pub fn memory_access(&mut self, value: Value) {
        let id = self.function.accessed(value);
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
        let is_long = self.is_long_access(value);
        path.push(if is_long { self.long_address(value) } else { self.operand(value, 1) });
        let pointer_type = self.declare.pointer(resource.class, resource.element);
        let pointer = self.compute_marked(Spv::AccessChain, pointer_type, &path, is_non_uniform);
        match op {
            _ if is_long => self.long_access(value, pointer, resource.class),
            Op::Store => {
                let data = self.operand(value, 2);
                self.perform(Spv::Store, &[pointer, data]);
            }
            Op::Atomic if resource.class == StorageClass::Workgroup => {
                self.atomic(value, pointer, Scope::Workgroup, None)
            }
            Op::Atomic => self.atomic(value, pointer, Scope::Device, None),
            _ => _ = self.define(value, Spv::Load, &[pointer]),
        }
    }

    /// Atomics order nothing but themselves: guests put a barrier where they need more.
    /// `held` is the type that the memory holds, unless that is the unsigned word.
    pub fn atomic(&mut self, value: Value, pointer: Word, scope: Scope, held: Option<Word>) {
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
        let mut operands = Ids::from_slice(&[pointer, scope, relaxed]);
        operands.extend((op == Spv::AtomicCompareExchange).then_some(relaxed));
        for index in [2, 3] {
            let given = self.optional_operand(value, index);
            operands.extend(given.map(|id| match held {
                Some(_) if self.is_long_access(value) => self.join_words(id),
                Some(ty) => self.compute(Spv::Bitcast, ty, &[id]),
                None => id,
            }));
        }
        match held.map(|ty| self.compute(op, ty, &operands)) {
            Some(old) => self.define(value, Spv::Bitcast, &[old]),
            None => self.define(value, op, &operands),
        };
    }

    pub fn barrier(&mut self, value: Value) {
        let barrier = Barrier::from_immediate(self.function[value].imm);
        let mut semantics = MemorySemantics::empty();
        semantics.set(MemorySemantics::WORKGROUP_MEMORY, barrier.shared_memory);
        if barrier.group_memory || barrier.device_memory {
            semantics |= *self.uses.fenced.get_or_insert_with(|| bound_memory(self.module));
        }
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

/// The addresses, in order, at which arrays are read that could be kept in registers.
pub(crate) fn short_array_indices(Module { function, resources, .. }: &Module) -> Vec<Value> {
    if !resources.iter().any(Resource::fits_registers) {
        return Vec::new();
    }
    let loads = function.placed().filter(|&value| function[value].op == Op::Load);
    let loads = loads.map(|load| function.operands(load));
    let short = loads.filter(|it| resources[function.resource(it[0])].fits_registers());
    let mut indices: Vec<_> = short.map(|operands| operands[1]).collect();
    indices.sort_unstable();
    indices
}

/// The kinds of memory that a module has resources in. NVIDIA's fence for images is a slow one.
fn bound_memory(module: &Module) -> MemorySemantics {
    let kinds = module.resources.iter().map(|resource| match resource.descriptor() {
        Some(Descriptor::StorageBuffer) => MemorySemantics::UNIFORM_MEMORY,
        Some(Descriptor::StorageImage { .. }) => MemorySemantics::IMAGE_MEMORY,
        _ => MemorySemantics::empty(),
    });
    kinds.collect()
}
