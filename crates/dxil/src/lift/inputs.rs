//! Input signatures: attributes, what is interpolated, and the vertices of primitives.

use std::ops::Range;

use shaderd_direct3d::link::{Word, interpolation_mode, pixel_centre, snapped_offset, varying};
use shaderd_guest::{Failure, Stage};
use shaderd_ir::{BuiltIn, Interpolation, Op, Port, PortId, Sampling, Type, Value};

use super::outputs::{row_of, system_value};
use super::{Call, Lifted, Lifter, Number};
use crate::decode::{Element, Operation, Semantic};

/// Where an input is taken.
#[derive(Clone, Copy)]
enum At {
    /// Where its declaration says.
    Declared,
    /// Elsewhere in the pixel, by this operation and its operand.
    Pixel(Op, Option<Value>),
    /// A vertex of a pixel's triangle.
    Corner(Value),
    /// A vertex of the stage's primitive, or its constants.
    Primitive(Word, Value),
}

impl Lifter<'_, '_> {
    pub fn begin_pixel_inputs(&mut self) -> Lifted {
        for (id, element) in (0..).zip(&self.entry.inputs) {
            let (_, sampling) = interpolation_mode(element.interpolation)?;
            if sampling == Sampling::Sample || element.semantic == Semantic::SampleIndex {
                self.module.modes.per_sample = true;
                self.linker().built_in_port(BuiltIn::SampleId, false);
            }
            // The components of a location must agree on how they are interpolated.
            if let Some((first, _)) = element.start.filter(|_| self.survey.per_vertex.contains(&id))
            {
                self.interface.per_vertex |= (u32::MAX >> (32 - element.rows)) << first;
            }
        }
        Ok(())
    }

    /// The rows that an index can name.
    pub fn reach(&self, row: Value, rows: u32) -> Range<u32> {
        match self.b.function.bits(row).map(|row| row as u32) {
            Some(row) => row.min(rows)..row.saturating_add(1).min(rows),
            None => 0..rows,
        }
    }

    /// A row that does not exist reads as 0.
    pub fn load_input(&mut self, c: &Call) -> Lifted<Number> {
        let signature = match c.operation {
            Operation::LoadOutputControlPoint => &self.entry.outputs,
            Operation::LoadPatchConstant => &self.entry.patch_constants,
            _ => &self.entry.inputs,
        };
        let ((element, column), at) = (self.element(signature, c)?, self.input_place(c)?);
        let (row, mut word) = (self.word(c.arguments[1])?, self.b.word(0));
        for candidate in self.reach(row, element.rows) {
            let found = self.input_word(element, candidate, column, at)?;
            let is_named = self.b.op_word(Op::IEq, row, candidate);
            word = self.b.select(is_named, found, word);
        }
        self.numeric(c.result).and_then(|ty| self.of_component(ty, word))
    }

    fn input_place(&mut self, c: &Call) -> Lifted<At> {
        use {Operation::*, Stage::*};
        let (rest, in_constants) = (&c.arguments[3..], self.interface.in_patch_constants);
        Ok(match (c.operation, self.module.stage) {
            (LoadInput, Vertex | Fragment) => At::Declared,
            (LoadInput, TessControl | TessEval | Geometry) => {
                self.vertex(Word::InputVertex, rest[0])?
            }
            (LoadOutputControlPoint, _) if in_constants => {
                self.interface.reads_outputs = true;
                self.vertex(Word::OutputVertex, rest[0])?
            }
            (LoadPatchConstant, stage) if in_constants || stage == TessEval => {
                At::Primitive(Word::PatchConstant, Value::ABSENT)
            }
            (EvalCentroid, Fragment) => At::Pixel(Op::InputAtCentroid, None),
            (EvalSampleIndex, Fragment) => At::Pixel(Op::InputAtSample, Some(self.word(rest[0])?)),
            (EvalSnapped, Fragment) => {
                let steps = self.each(rest, Self::word)?;
                At::Pixel(Op::InputAtOffset, Some(snapped_offset(&mut self.b, steps)))
            }
            (AttributeAtVertex, Fragment) => {
                let corner = self.word(rest[0])?;
                At::Corner(self.b.op_word(Op::UMin, corner, 2))
            }
            _ => return Err(self.out_of_place()),
        })
    }

    /// A vertex that does not exist reads as the last.
    fn vertex(&mut self, kind: Word, index: u32) -> Lifted<At> {
        let last = self.interface.files[kind as usize].1.checked_sub(1);
        let last = last.ok_or_else(|| Failure::malformed("there are no control points to read"))?;
        let index = self.word(index)?;
        Ok(At::Primitive(kind, self.b.op_word(Op::UMin, index, last)))
    }

    fn input_word(&mut self, element: &Element, row: u32, column: usize, at: At) -> Lifted<Value> {
        let mode = interpolation_mode(element.interpolation)?;
        if let Some(word) = self.generated_input(element, column, mode, at) {
            return Ok(word);
        }
        let packed =
            row_of(element, row).ok_or_else(|| Failure::malformed("the input has no register"))?;
        let (register, component) =
            (packed.register as usize, packed.mask.trailing_zeros() as usize + column);
        if let At::Primitive(kind, vertex) = at {
            let registers = self.interface.files[kind as usize].0;
            return Ok(self.linker().read_word((kind, &registers), vertex, register, component));
        } else if self.module.stage == Stage::Vertex {
            return Ok(self.linker().attribute(&packed, component));
        }
        let is_per_vertex = self.interface.per_vertex >> register & 1 != 0;
        let port = *self.interface.varyings[register][component].get_or_insert_with(|| {
            self.module.ports.push(match is_per_vertex {
                true => Port {
                    array_length: Some(3),
                    ..varying(
                        register,
                        component,
                        false,
                        (Interpolation::PerVertex, Sampling::Center),
                    )
                },
                false => varying(register, component, false, mode),
            })
        });
        match at {
            At::Corner(corner) if is_per_vertex => {
                Ok(self.b.inst(Op::Input, Type::B32, port.raw().into(), &[corner]))
            }
            At::Corner(_) => Err(Failure::malformed("Shader Model 6.0 has no barycentrics")),
            _ => Ok(self.interpolated(
                port,
                if is_per_vertex || mode.0 == Interpolation::Flat { At::Declared } else { at },
            )),
        }
    }

    fn interpolated(&mut self, port: PortId, at: At) -> Value {
        match at {
            At::Pixel(op, place) => {
                self.b.inst(op, self.module.ports[port].ty, port.raw().into(), place.as_slice())
            }
            _ => self.linker().load(port),
        }
    }

    fn generated_input(
        &mut self,
        element: &Element,
        column: usize,
        mode: (Interpolation, Sampling),
        at: At,
    ) -> Option<Value> {
        let in_pixel = self.module.stage == Stage::Fragment;
        if element.semantic == Semantic::Barycentrics && in_pixel && column < 3 {
            let built_in = if mode.0 == Interpolation::Linear {
                BuiltIn::LinearBarycentrics
            } else {
                BuiltIn::Barycentrics
            };
            let at = match (at, mode.1) {
                (At::Declared, Sampling::Centroid) => At::Pixel(Op::InputAtCentroid, None),
                (At::Declared, Sampling::Sample) => {
                    At::Pixel(Op::InputAtSample, Some(self.linker().built_in(BuiltIn::SampleId)))
                }
                _ => at,
            };
            let port = self.linker().built_in_port(built_in, false);
            let weights = self.interpolated(port, at);
            return Some(self.b.extract(weights, column));
        }
        let word = self.linker().system_input(system_value(element.semantic)?, column)?;
        let is_axis = element.semantic == Semantic::Position && column < 2;
        let is_moved = is_axis && self.module.modes.per_sample && mode.1 != Sampling::Sample;
        Some(if is_moved { pixel_centre(&mut self.b, word) } else { word })
    }
}
