//! Attributes, interpolation, and the values that the pipeline generates.

use shaderd_guest::{Failure, Feature, RuntimeValue, Semantic, Stage};
use shaderd_ir::arithmetic::{field, reciprocal};
use shaderd_ir::{Builder, BuiltIn, Interpolation, Op, Port, PortKind, Sampling, Type, Value};

use super::Linker;
use crate::{Element, SystemValue};

impl Linker<'_, '_, '_> {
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
                if component == 3 { reciprocal(self.b, value) } else { value }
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
            (Stage::Fragment, SystemValue::ShadingRate) => self.built_in(BuiltIn::ShadingRate),
            _ => return None,
        })
    }

    /// Vulkan's indices start at the draw's base, Direct3D's at 0.
    fn count_in_draw(&mut self, index: BuiltIn, base: BuiltIn, pushed_base: RuntimeValue) -> Value {
        let index = self.built_in(index);
        let base = match self.recorder.has(Feature::DrawParameters) {
            true => self.built_in(base),
            false => runtime_value(self.b, pushed_base),
        };
        self.b.op(Op::ISub, &[index, base])
    }

    pub fn attribute(&mut self, element: &Element, component: usize) -> Value {
        let location = element.register;
        let is_same = |port: &Port| matches!(port.kind, PortKind::Attribute { location: other, .. } if other == location);
        let port = self.module.ports.position(is_same).unwrap_or_else(|| {
            let name = String::from_utf8_lossy(element.name).into_owned();
            let semantic = Some(Semantic { name, index: element.semantic_index });
            self.module.ports.push(Port {
                kind: PortKind::Attribute { location, semantic },
                is_output: false,
                ty: Type::Vec4,
                scalar: element.scalar,
                array_length: None,
            })
        });
        let vector = self.load(port);
        self.b.extract(vector, component)
    }
}

pub fn runtime_value(b: &mut Builder, value: RuntimeValue) -> Value {
    b.inst(Op::Runtime, Type::B32, value as u64, &[])
}

/// In a shader that runs once a sample, Vulkan's position is always the sample's.
pub fn pixel_centre(b: &mut Builder, axis: Value) -> Value {
    let corner = b.op(Op::Floor, &[axis]);
    b.op_word(Op::FAdd, corner, 0.5_f32.to_bits())
}

/// Each axis counts sixteenths of a pixel, in four signed bits.
pub fn snapped_offset(b: &mut Builder, steps: [Value; 2]) -> Value {
    let axes = steps.map(|axis| {
        let steps = field(b, axis, 0, 4, true);
        let steps = b.op(Op::SToF, &[steps]);
        b.op_word(Op::FMul, steps, 0.0625_f32.to_bits())
    });
    b.vector(&axes)
}

pub fn interpolation_mode(mode: u32) -> Result<(Interpolation, Sampling), Failure> {
    Ok(match mode {
        0 | 1 => (Interpolation::Flat, Sampling::Center),
        2 => (Interpolation::Perspective, Sampling::Center),
        3 => (Interpolation::Perspective, Sampling::Centroid),
        4 => (Interpolation::Linear, Sampling::Center),
        5 => (Interpolation::Linear, Sampling::Centroid),
        6 => (Interpolation::Perspective, Sampling::Sample),
        7 => (Interpolation::Linear, Sampling::Sample),
        _ => return Err(Failure::malformed(format!("unknown interpolation mode {mode}"))),
    })
}
