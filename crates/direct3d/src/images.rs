//! The shapes of images, their sizes and their samples.

use shaderd_guest::{Dimension, ImageShape, Scalar};
use shaderd_ir::arithmetic::field;
use shaderd_ir::{Builder, Module, Op, Resource, ResourceId, Type, Value};

use crate::views::table_word;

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

/// A texture, or a typed buffer.
#[derive(Clone, Copy)]
pub struct Image {
    pub handle: Value,
    pub shape: ImageShape,
    pub writable: bool,
    /// The components of a texel's address, its layer included.
    pub address_length: usize,
}

impl Image {
    pub fn has_levels(&self) -> bool {
        !(self.writable || self.shape.multisampled || self.shape.dimension == Dimension::Buffer)
    }

    /// The components of a position within one layer, and of a gradient.
    pub fn axes(&self) -> usize {
        match self.shape.dimension {
            Dimension::Buffer | Dimension::D1 => 1,
            Dimension::D2 => 2,
            Dimension::D3 | Dimension::Cube => 3,
        }
    }

    pub fn coordinates(&self) -> usize {
        self.axes() + usize::from(self.shape.arrayed)
    }

    pub fn can_sample(&self, compares: bool) -> bool {
        let can_compare =
            self.shape.scalar == Scalar::Float && self.shape.dimension != Dimension::D3;
        self.has_levels() && (can_compare || !compares)
    }

    pub fn can_gather(&self, compares: bool) -> bool {
        matches!(self.shape.dimension, Dimension::D2 | Dimension::Cube) && self.can_sample(compares)
    }

    /// The components of its size, zeros, and last its number of levels. A level that does not
    /// exist has a size of 0.
    pub fn size(&self, b: &mut Builder, level: Value) -> [Value; 4] {
        let levels = if self.has_levels() { b.op(Op::Levels, &[self.handle]) } else { b.word(1) };
        let exists = match b.function.bits(level) {
            Some(0) => b.bool(true),
            _ => b.op(Op::ULt, &[level, levels]),
        };
        let level = if self.has_levels() { b.or_zero(exists, level) } else { Value::ABSENT };
        let size = b.inst(Op::Size, Type::of_words(self.address_length), 0, &[self.handle, level]);
        std::array::from_fn(|component| match component {
            3 => levels,
            _ if component >= self.address_length => b.word(0),
            _ => {
                let extent = b.extract(size, component);
                b.or_zero(exists, extent)
            }
        })
    }

    pub fn samples(&self, b: &mut Builder) -> Value {
        if self.shape.multisampled { b.op(Op::Samples, &[self.handle]) } else { b.word(1) }
    }
}

/// Each axis counts in six signed bits.
pub fn gather_offset(b: &mut Builder, offset: [Value; 2]) -> Value {
    let axes = offset.map(|axis| field(b, axis, 0, 6, true));
    b.vector(&axes)
}

/// A table for each axis, made when first used.
#[derive(Default)]
pub struct SamplePatterns(Option<[ResourceId; 2]>);

impl SamplePatterns {
    /// The offset from the pixel's centre of one of `count` samples.
    pub fn position(
        &mut self,
        b: &mut Builder,
        module: &mut Module,
        count: Value,
        sample: Value,
    ) -> [Value; 2] {
        let conditions = [b.op(Op::ULt, &[sample, count]), b.op_word(Op::ULe, count, 16)];
        let (exists, index) = (b.op(Op::BoolAnd, &conditions), b.op(Op::IAdd, &[count, sample]));
        let index = b.or_zero(exists, index);
        let tables = self.0.get_or_insert_with(|| {
            [0, 1].map(|axis| {
                let words =
                    SAMPLE_POSITIONS.map(|position| (f32::from(position[axis]) / 16.0).to_bits());
                module.resources.push(Resource::Table(words.to_vec()))
            })
        });
        tables.map(|table| table_word(b, module, table, index))
    }
}
