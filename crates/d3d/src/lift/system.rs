//! The values that the pipeline generates.

use shaderd_guest::{Failure, Feature, RuntimeValue, Stage};
use shaderd_ir::{BuiltIn, Op, Type, Value};

use super::float::reciprocal;
use super::registers::Components;
use super::{Lifted, Lifter};
use crate::decode::{Register, SystemValue};

impl Lifter<'_, '_> {
    /// `None` for a system value that comes to this stage as a plain input.
    pub fn system_input(&mut self, system: SystemValue, component: usize) -> Option<Value> {
        Some(match (self.module.stage, system) {
            (Stage::Vertex, SystemValue::VertexId) => self.count_in_draw(
                BuiltIn::VertexIndex,
                BuiltIn::BaseVertex,
                RuntimeValue::BaseVertex,
            ),
            (Stage::Vertex, SystemValue::InstanceId) => self.count_in_draw(
                BuiltIn::InstanceIndex,
                BuiltIn::BaseInstance,
                RuntimeValue::BaseInstance,
            ),
            (Stage::Fragment, SystemValue::Position) => {
                let position = self.built_in(BuiltIn::FragCoord);
                let value = self.b.extract(position, component);
                // Direct3D gives clip w itself, Vulkan its reciprocal.
                if component == 3 { reciprocal(&mut self.b, value) } else { value }
            }
            (Stage::Fragment, SystemValue::IsFrontFace) => {
                let is_front = self.built_in(BuiltIn::FrontFacing);
                self.b.mask(is_front)
            }
            (Stage::Fragment, SystemValue::PrimitiveId) => self.built_in(BuiltIn::PrimitiveId),
            (Stage::Fragment, SystemValue::SampleIndex) => self.built_in(BuiltIn::SampleId),
            (Stage::Fragment, SystemValue::RenderTargetArrayIndex) => self.built_in(BuiltIn::Layer),
            (Stage::Fragment, SystemValue::ViewportArrayIndex) => {
                self.built_in(BuiltIn::ViewportIndex)
            }
            _ => return None,
        })
    }

    /// Vulkan's indices start at the draw's base, Direct3D's at 0.
    fn count_in_draw(&mut self, index: BuiltIn, base: BuiltIn, pushed_base: RuntimeValue) -> Value {
        let index = self.built_in(index);
        let base = match self.recorder.has(Feature::DrawParameters) {
            true => self.built_in(base),
            false => self.runtime_value(pushed_base),
        };
        self.b.op(Op::ISub, &[index, base])
    }

    pub fn runtime_value(&mut self, value: RuntimeValue) -> Value {
        self.b.inst(Op::Runtime, Type::B32, value as u64, &[])
    }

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
