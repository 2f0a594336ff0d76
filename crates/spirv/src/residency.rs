//! Probes of sparse images.

use rspirv::spirv::{Capability, Op as Spv, Word};
use shaderd_guest::Scalar;
use shaderd_ir::{Op, Type, Value};

use crate::body::Writer;

/// The instruction that was written last, if it was a probe.
#[derive(Clone, Copy)]
pub(crate) struct Probe {
    value: Value,
    /// The struct of its status and its texel.
    result: Word,
    scalar: Scalar,
}

impl Writer<'_, '_> {
    /// Writes an instruction that reads an image of this scalar type, or its probe.
    pub fn define_texel(&mut self, value: Value, scalar: Scalar, op: Spv, operands: &[Word]) {
        if !self.function[value].is_probe() {
            return self.define_from(value, scalar, op, operands);
        }
        let (op, texel) = match op {
            Spv::ImageFetch => (Spv::ImageSparseFetch, Type::Vec4),
            Spv::ImageRead => (Spv::ImageSparseRead, Type::Vec4),
            Spv::ImageGather => (Spv::ImageSparseGather, Type::Vec4),
            Spv::ImageDrefGather => (Spv::ImageSparseDrefGather, Type::Vec4),
            Spv::ImageSampleImplicitLod => (Spv::ImageSparseSampleImplicitLod, Type::Vec4),
            Spv::ImageSampleExplicitLod => (Spv::ImageSparseSampleExplicitLod, Type::Vec4),
            Spv::ImageSampleDrefImplicitLod => (Spv::ImageSparseSampleDrefImplicitLod, Type::B32),
            _ => (Spv::ImageSparseSampleDrefExplicitLod, Type::B32),
        };
        self.declare.capability(Capability::SparseResidency);
        let [word, texel, boolean] =
            [(Type::B32, Scalar::Uint), (texel, scalar), (Type::Bool, scalar)]
                .map(|(ty, scalar)| self.declare.ty(ty, scalar));
        let pair = self.declare.other_type(Spv::TypeStruct, [word, texel]);
        let result = self.compute(op, pair, operands);
        let status = self.compute(Spv::CompositeExtract, word, &[result, 0]);
        let is_resident = self.compute(Spv::ImageSparseTexelsResident, boolean, &[status]);
        let [zero, one] = [0, 1].map(|word| self.declare.word(word));
        self.define(value, Spv::Select, &[is_resident, zero, one]);
        self.probe = Some(Probe { value, result, scalar });
    }

    /// Takes `value` from the probe before it, if that made the same access.
    pub fn reuse_probe(&mut self, value: Value) -> bool {
        let Some(probe) = self.probe.take() else { return false };
        let key = |value: Value| (self.function[value].op, self.function.operands(value));
        let is_twin = key(probe.value) == key(value)
            && self.function[probe.value].imm ^ self.function[value].imm == Op::PROBE;
        if is_twin {
            self.define_from(value, probe.scalar, Spv::CompositeExtract, &[probe.result, 1]);
        }
        is_twin
    }
}
