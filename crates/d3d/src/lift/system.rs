//! The values that the pipeline generates.

use shaderd_guest::{Failure, Stage};
use shaderd_ir::{BuiltIn, Op, Type, Value};

use super::registers::Components;
use super::{Lifted, Lifter};
use crate::decode::Register;

impl Lifter<'_, '_> {
    /// An input that is a register type of its own.
    pub fn special_input(&mut self, register: Register) -> Lifted<Components> {
        let value = match (self.module.stage, register) {
            (Stage::Compute, Register::ThreadId) => self.built_in(BuiltIn::GlobalInvocationId),
            (Stage::Compute, Register::ThreadGroupId) => self.built_in(BuiltIn::WorkgroupId),
            (Stage::Compute, Register::ThreadIdInGroup) => {
                self.built_in(BuiltIn::LocalInvocationId)
            }
            (Stage::Compute, Register::ThreadIdInGroupFlattened) => {
                self.built_in(BuiltIn::LocalInvocationIndex)
            }
            (
                Stage::TessControl | Stage::TessEval | Stage::Geometry | Stage::Fragment,
                Register::PrimitiveId,
            ) => self.built_in(BuiltIn::PrimitiveId),
            (Stage::Geometry, Register::GsInstanceId)
            | (Stage::TessControl, Register::OutputControlPointId) => {
                self.built_in(BuiltIn::InvocationId)
            }
            (Stage::TessControl, Register::ForkInstanceId | Register::JoinInstanceId) => {
                self.b.word(self.patch.instance)
            }
            (Stage::TessEval, Register::DomainPoint) => self.built_in(BuiltIn::TessCoord),
            (Stage::Fragment, Register::InputCoverage) => self.built_in(BuiltIn::SampleMask),
            (Stage::Fragment, Register::InnerCoverage) => {
                let (covered, one) = (self.built_in(BuiltIn::FullyCovered), self.b.word(1));
                self.b.or_zero(covered, one)
            }
            (_, Register::CycleCounter) => self.b.inst(Op::Clock, Type::Vec2, 0, &[]),
            (stage, _) => {
                return Err(Failure::malformed(format!(
                    "a {stage} shader cannot read a {register:?} register"
                )));
            }
        };
        let length = self.b.function[value].ty.components();
        Ok([0, 1, 2, 3].map(|component| {
            if component < length || length == 1 {
                self.b.extract(value, component)
            } else {
                self.b.word(0)
            }
        }))
    }

    pub fn built_in(&mut self, built_in: BuiltIn) -> Value {
        self.linker().built_in(built_in)
    }
}
