//! `ALD`: how the stages before the rasteriser read attributes.

use shaderd_guest::{Feature, Question, RuntimeValue, Stage};
use shaderd_ir::{BuiltIn, Op, Port, PortKind, Type, Value};

use super::attribute::{
    GENERICS, INSTANCE_ID, PRIMITIVE_ID, TESS_COORD, VERTEX_ID, is_per_vertex, unknown,
};
use super::patches::PATCH;
use crate::decode::Instruction;
use crate::lift::{Lifted, Lifter};

pub(super) const BEFORE_RASTERISER: &[Stage] =
    &[Stage::VertexA, Stage::Vertex, Stage::TessControl, Stage::TessEval, Stage::Geometry];

const OF_OUTPUT: u32 = 32;

pub(super) fn load(l: &mut Lifter, i: Instruction) -> Lifted {
    l.only_in_stages(BEFORE_RASTERISER)?;
    let vertex = l.read(i.register(39));
    for (register, reach) in l.accesses(i) {
        let value = if i.flag(PATCH) {
            l.load_patch(&reach)?
        } else if i.flag(OF_OUTPUT) {
            let is_listed = |l: &Lifter, attribute| l.graphics.outputs.has(attribute);
            l.choose(&reach, is_listed, |l, attribute| l.output(attribute, vertex))?
        } else {
            let is_listed = |l: &Lifter, attribute| {
                is_per_vertex(attribute) && l.graphics.header.reads(attribute)
            };
            l.choose(&reach, is_listed, |l, attribute| l.input(attribute, vertex))?
        };
        l.write(register, value);
    }
    Ok(())
}

impl Lifter<'_, '_> {
    pub(super) fn input(&mut self, attribute: u32, vertex: Value) -> Lifted<Value> {
        Ok(match self.module.stage {
            Stage::VertexA | Stage::Vertex => self.fetched(attribute)?,
            Stage::TessEval if TESS_COORD.contains(&attribute) => {
                self.built_in_part(BuiltIn::TessCoord, attribute - TESS_COORD.start)
            }
            _ if attribute == PRIMITIVE_ID => self.built_in(BuiltIn::PrimitiveId),
            _ if !is_per_vertex(attribute) => return Err(unknown(attribute)),
            _ if !self.recorder.is_written(attribute) => self.default_value(attribute),
            _ => {
                let (port, part) = self.vertex_port(attribute, false)?;
                self.read_port(port, vertex, part)
            }
        })
    }

    fn output(&mut self, attribute: u32, vertex: Value) -> Lifted<Value> {
        match self.module.stage {
            // The tessellator leaves its coordinate among the outputs.
            Stage::TessEval if TESS_COORD.contains(&attribute) => self.input(attribute, vertex),
            Stage::TessControl
                if is_per_vertex(attribute) && self.graphics.outputs.has(attribute) =>
            {
                let (port, part) = self.vertex_port(attribute, true)?;
                Ok(self.read_port(port, vertex, part))
            }
            _ => Ok(self.own_output(attribute)),
        }
    }

    /// A vertex stage's input.
    fn fetched(&mut self, attribute: u32) -> Lifted<Value> {
        if let Some(value) = self.graphics.vertex_a.result(attribute) {
            return Ok(value);
        }
        Ok(match attribute {
            VERTEX_ID => self.built_in(BuiltIn::VertexIndex),
            INSTANCE_ID => {
                let index = self.built_in(BuiltIn::InstanceIndex);
                let base = match self.recorder.has(Feature::DrawParameters) {
                    true => self.built_in(BuiltIn::BaseInstance),
                    false => self.private_word(RuntimeValue::BaseInstance),
                };
                self.b.op(Op::ISub, &[index, base])
            }
            _ if GENERICS.contains(&attribute) => {
                let location = (attribute - GENERICS.start) / 4;
                let port = Port {
                    kind: PortKind::Attribute { location, semantic: None },
                    is_output: false,
                    ty: Type::Vec4,
                    scalar: self.ask_scalar(Question::AttributeType(location)),
                    array_length: None,
                };
                self.read_port(port, Value::ABSENT, attribute % 4)
            }
            _ if is_per_vertex(attribute) => self.default_value(attribute),
            _ => return Err(unknown(attribute)),
        })
    }
}
