//! Sizes, level counts and sample patterns.

use shaderd_guest::{Dimension, Failure, RuntimeValue};
use shaderd_ir::{Op, Resource, Type, Value};

use super::contents::Contents;
use super::float::reciprocal;
use super::registers::Number;
use super::views::wrong_kind;
use super::{Decoded, Lifted, Lifter};
use crate::decode::{Operand, Register, bits};

/// The standard patterns, which Vulkan shares, in sixteenths of a pixel from its centre. That of
/// `n` samples starts at index `n`; index 0 answers a sample that does not exist.
#[rustfmt::skip]
const SAMPLE_POSITIONS: [[i8; 2]; 32] = [
    [0, 0],
    [0, 0],
    [4, 4], [-4, -4],
    [-2, -6], [6, -2], [-6, 2], [2, 6],
    [1, -3], [-1, 3], [5, 1], [-3, -5], [-5, 5], [-7, -1], [3, 7], [7, -7],
    [1, 1], [-1, -3], [-3, 2], [4, -1], [-5, -2], [2, 5], [5, 3], [3, -5],
    [-2, 6], [0, -7], [-4, -6], [-6, 4], [-8, 0], [7, -4], [6, 7], [-7, -8],
];

impl Lifter<'_, '_> {
    /// A level that does not exist has a size of 0.
    pub fn image_size(&mut self, i: &Decoded) -> Lifted {
        let [_, level, resource, ..] = &i.operands;
        let (as_integers, as_reciprocals) = match bits(i.token, 11, 2) {
            3 => return Err(Failure::malformed("unknown return type")),
            kind => (kind == 2, kind == 1),
        };
        let image = self.image(resource, |image| image.shape.dimension != Dimension::Buffer)?;
        let level = self.read_scalar(level, Number::Integer)?;
        let levels = if image.has_levels() {
            self.b.op(Op::Levels, &[image.handle])
        } else {
            self.b.word(1)
        };
        let exists = if self.b.function.bits(level) == Some(0) {
            self.b.bool(true)
        } else {
            self.b.op(Op::ULt, &[level, levels])
        };
        let level = if image.has_levels() { self.b.or_zero(exists, level) } else { Value::ABSENT };
        let size =
            self.b.inst(Op::Size, Type::of_words(image.address_length), 0, &[image.handle, level]);

        let extents = image.address_length - usize::from(image.shape.arrayed);
        self.write_swizzled(i, resource, |Lifter { b, .. }, component| {
            let count = match component {
                3 => levels,
                _ if component >= image.address_length => b.word(0),
                _ => {
                    let extent = b.extract(size, component);
                    b.or_zero(exists, extent)
                }
            };
            let number = if as_integers { count } else { b.op(Op::UToF, &[count]) };
            if as_reciprocals && component < extents { reciprocal(b, number) } else { number }
        })
    }

    pub fn buffer_size(&mut self, i: &Decoded) -> Lifted {
        let resource = &i.operands[1];
        let view = self.view(resource)?;
        let (scale, factor) = match view.contents {
            _ if resource.register == Register::SharedMemory => return Err(wrong_kind(resource)),
            Contents::Texels(shape) if shape.dimension == Dimension::Buffer => (Op::IMul, 1),
            Contents::Raw => (Op::IMul, 4),
            Contents::Structured { stride } => (Op::UDiv, stride / 4),
            _ => return Err(wrong_kind(resource)),
        };
        let handle = self.handle(view.id, resource)?;
        let size = self.b.op(Op::Size, &[handle, Value::ABSENT]);
        let size = self.b.op_word(scale, size, factor);
        self.write(i, &i.operands[0], [size; 4])
    }

    pub fn sample_count(&mut self, i: &Decoded) -> Lifted {
        let resource = &i.operands[1];
        let count = self.samples_of(resource)?;
        let count = if i.flag(11) { count } else { self.b.op(Op::UToF, &[count]) };
        self.write_swizzled(
            i,
            resource,
            |lifter, component| if component == 0 { count } else { lifter.b.word(0) },
        )
    }

    pub fn sample_position(&mut self, i: &Decoded) -> Lifted {
        let [_, resource, sample, ..] = &i.operands;
        let (count, sample) =
            (self.samples_of(resource)?, self.read_scalar(sample, Number::Integer)?);
        let conditions = [self.b.op(Op::ULt, &[sample, count]), self.b.op_word(Op::ULe, count, 16)];
        let (exists, index) =
            (self.b.op(Op::BoolAnd, &conditions), self.b.op(Op::IAdd, &[count, sample]));
        let index = self.b.or_zero(exists, index);
        let tables = *self.views.sample_positions.get_or_insert_with(|| {
            [0, 1].map(|axis| {
                let words =
                    SAMPLE_POSITIONS.map(|position| (f32::from(position[axis]) / 16.0).to_bits());
                self.module.resources.push(Resource::Table(words.to_vec()))
            })
        });
        self.write_swizzled(i, resource, |lifter, component| match tables.get(component) {
            Some(&table) => lifter.table_word(table, index),
            None => lifter.b.word(0),
        })
    }

    fn samples_of(&mut self, resource: &Operand) -> Lifted<Value> {
        if resource.register == Register::Rasterizer {
            return Ok(self.runtime_value(RuntimeValue::SampleCount));
        }
        let image = self.image(resource, |_| true)?;
        Ok(if image.shape.multisampled {
            self.b.op(Op::Samples, &[image.handle])
        } else {
            self.b.word(1)
        })
    }
}
