//! Samples and gathers as consoles have them, from the narrower ones of SPIR-V.

use shaderd_guest::{Dimension, Feature, ImageShape, Recorder, Scalar};
use smallvec::SmallVec;

use crate::{Builder, Op, Type, Value};

pub type Values = SmallVec<[Value; 4]>;
pub type Texel = [Value; 4];

/// One view of a guest's image.
#[derive(Clone, Copy)]
pub struct Image {
    pub handle: Value,
    pub shape: ImageShape,
    /// Whether it has levels and can be sampled.
    pub is_filterable: bool,
}

/// The components of a position within one layer.
pub fn axes(dimension: Dimension) -> usize {
    match dimension {
        Dimension::Buffer | Dimension::D1 => 1,
        Dimension::D2 => 2,
        Dimension::D3 | Dimension::Cube => 3,
    }
}

/// To an instruction that gives no direction, the faces of a cube are layers.
pub fn unfolded(shape: ImageShape) -> ImageShape {
    match shape.dimension {
        Dimension::Cube => ImageShape { dimension: Dimension::D2, arrayed: true, ..shape },
        _ => shape,
    }
}

impl Image {
    pub fn axes(self) -> usize {
        axes(self.shape.dimension)
    }

    /// The components of its size that shrink from level to level.
    pub fn extents(self) -> usize {
        if self.shape.dimension == Dimension::Cube { 2 } else { self.axes() }
    }

    /// Its extents at a level that exists, and then its layers if it is an array.
    pub fn size(self, b: &mut Builder, level: Value) -> Values {
        let count = self.extents() + usize::from(self.shape.arrayed);
        let level = if self.is_filterable { level } else { Value::ABSENT };
        let size = b.inst(Op::Size, Type::of_words(count), 0, &[self.handle, level]);
        (0..count).map(|axis| b.extract(size, axis)).collect()
    }

    /// Like [`Self::size`], in the guest's texels. A `scale` above 0 is the host's for each.
    pub fn guest_size(self, b: &mut Builder, level: Value, scale: Option<Value>) -> Values {
        let mut size = self.size(b, level);
        for (extent, factor) in size.iter_mut().zip([scale; 2].into_iter().flatten()) {
            let (texels, zero) = (b.op(Op::UToF, &[*extent]), b.float(0.0));
            let shrunk = b.op(Op::FDiv, &[texels, factor]);
            let whole = b.op(Op::RoundEven, &[shrunk]);
            let count = b.op(Op::FToU, &[whole]);
            let (count, applies) = (b.op_word(Op::UMax, count, 1), b.op(Op::FLt, &[zero, factor]));
            *extent = b.select(applies, count, *extent);
        }
        size
    }

    pub fn levels(self, b: &mut Builder) -> Value {
        if self.is_filterable { b.op(Op::Levels, &[self.handle]) } else { b.word(1) }
    }

    /// `level`, or the last one if there are fewer.
    pub fn existing_level(self, b: &mut Builder, level: Value) -> Value {
        if b.function.bits(level) == Some(0) {
            return level;
        }
        let levels = self.levels(b);
        let last = b.op_word(Op::ISub, levels, 1);
        b.op(Op::UMin, &[level, last])
    }
}

/// What an instruction asks of an image. All are floats, bar the offsets.
#[derive(Clone, Default)]
pub struct Lookup {
    pub position: Values,
    pub layer: Option<Value>,
    pub level: Option<Value>,
    pub bias: Option<Value>,
    pub min_level: Option<Value>,
    /// Along the screen's x, and along its y.
    pub gradients: [Values; 2],
    pub offsets: Values,
    pub reference: Option<Value>,
}

/// A lookup, made to fit its image and the host's rules.
#[derive(Clone)]
pub struct Sampling {
    pub image: Image,
    pub sampler: Value,
    /// As for [`Image::guest_size`].
    pub scale: Option<Value>,
    pub lookup: Lookup,
}

impl Sampling {
    /// Only fragments have neighbours from which to take derivatives.
    pub fn fit(&mut self, b: &mut Builder, has_neighbours: bool) {
        let Self { image, lookup: o, .. } = self;
        o.position = fit(b, &o.position, image.axes());
        for gradient in o.gradients.iter_mut().filter(|gradient| !gradient.is_empty()) {
            *gradient = fit(b, gradient, image.axes());
        }
        if image.shape.dimension == Dimension::Cube {
            o.offsets.clear();
        }
        let holds_depth =
            image.shape.scalar == Scalar::Float && image.shape.dimension != Dimension::D3;
        o.reference = o.reference.filter(|_| holds_depth);
        if !has_neighbours && o.level.is_none() && o.gradients[0].is_empty() {
            (o.level, o.bias) = (Some(b.float(0.0)), None);
        }
    }

    /// For a position that counts texels.
    pub fn normalize(&mut self, b: &mut Builder) {
        let extents = self.base_extents(b);
        let [along_x, along_y] = &mut self.lookup.gradients;
        for vector in [&mut self.lookup.position, along_x, along_y] {
            for (axis, &extent) in vector.iter_mut().zip(&extents) {
                *axis = b.op(Op::FDiv, &[*axis, extent]);
            }
        }
    }

    pub fn sample(&self, b: &mut Builder) -> Texel {
        let Some(min_level) = self.lookup.min_level else { return self.unclamped(b) };
        // The minimum level of SPIR-V is a feature that many hosts lack.
        let level = self.level(b);
        let raised = self.at_level(b.op(Op::FMax, &[level, min_level])).unclamped(b);
        if self.lookup.level.is_some() {
            return raised;
        }
        let (is_raised, free) = (b.op(Op::FLt, &[level, min_level]), self.unclamped(b));
        [0, 1, 2, 3].map(|component| b.select(is_raised, raised[component], free[component]))
    }

    fn unclamped(&self, b: &mut Builder) -> Texel {
        let o = &self.lookup;
        let offsets = fit(b, &o.offsets, self.image.axes());
        let (coordinates, offset) = match are_portable(b, &offsets) {
            true => (self.coordinates(b, &o.position), offset_operand(b, &offsets)),
            false => {
                let level = self.nearest_level(b);
                (self.moved(b, &offsets, level), Value::ABSENT)
            }
        };
        let [reference, level, bias] = [o.reference, o.level, o.bias].map(or_absent);
        let [along_x, along_y] = [&o.gradients[0], &o.gradients[1]]
            .map(|gradient| if gradient.is_empty() { Value::ABSENT } else { b.vector(gradient) });
        let (image, sampler) = (self.image.handle, self.sampler);
        let operands =
            [image, sampler, coordinates, offset, reference, level, bias, along_x, along_y];
        if o.reference.is_some() {
            let passed = b.inst(Op::Sample, Type::B32, 0, &operands);
            return [passed, passed, passed, b.float(1.0)];
        }
        let texel = b.inst(Op::Sample, Type::Vec4, 0, &operands);
        components(b, texel)
    }

    /// One component of the four texels around the position, in the first level of a 2D image or
    /// a cube.
    pub fn footprint(
        &self,
        b: &mut Builder,
        recorder: &mut Recorder,
        offsets: &[Value],
        component: u32,
    ) -> Texel {
        let (coordinates, offset) =
            if are_portable(b, offsets) || recorder.has(Feature::GatherExtended) {
                (self.coordinates(b, &self.lookup.position), offset_operand(b, offsets))
            } else {
                let base = b.word(0);
                (self.moved(b, offsets, base), Value::ABSENT)
            };
        let reference = or_absent(self.lookup.reference);
        let operands = [self.image.handle, self.sampler, coordinates, offset, reference];
        let texels = b.inst(Op::Gather, Type::Vec4, component.into(), &operands);
        components(b, texels)
    }

    /// The level that derivatives lead to: first within the limits of image and sampler, then not.
    pub fn implicit_levels(&self, b: &mut Builder) -> [Value; 2] {
        let operands = [self.image.handle, self.sampler, b.vector(&self.lookup.position)];
        let levels = b.inst(Op::QueryLod, Type::Vec2, 0, &operands);
        [0, 1].map(|component| b.extract(levels, component))
    }

    /// The level that the instruction asks for, whether or not it exists.
    fn level(&self, b: &mut Builder) -> Value {
        let o = &self.lookup;
        if let Some(level) = o.level {
            return level;
        } else if o.gradients[0].is_empty() {
            let level = self.implicit_levels(b)[1];
            return o.bias.map_or(level, |bias| b.op(Op::FAdd, &[level, bias]));
        }
        let extents = self.base_extents(b);
        let squares = [&o.gradients[0], &o.gradients[1]].map(|gradient| {
            // A cube has an axis more than it has extents, and they are equal.
            gradient.iter().zip(extents.iter().cycle()).fold(
                b.float(0.0),
                |sum, (&step, &extent)| {
                    let texels = b.op(Op::FMul, &[step, extent]);
                    b.op(Op::Fma, &[texels, texels, sum])
                },
            )
        });
        let longest = b.op(Op::FMax, &squares);
        let positive = b.op_word(Op::FMax, longest, f32::MIN_POSITIVE.to_bits());
        let doubled = b.op(Op::Log2, &[positive]);
        b.op_word(Op::FMul, doubled, 0.5_f32.to_bits())
    }

    /// The existing level that is nearest to the one asked for, as an integer.
    pub fn nearest_level(&self, b: &mut Builder) -> Value {
        let level = self.level(b);
        let level = self.lookup.min_level.map_or(level, |least| b.op(Op::FMax, &[level, least]));
        let level = to_integer(b, Op::RoundEven, level, 0.0, 15.0);
        self.image.existing_level(b, level)
    }

    #[must_use]
    pub fn at_level(&self, level: Value) -> Self {
        let lookup = self.lookup.clone();
        let lookup =
            Lookup { level: Some(level), bias: None, gradients: Default::default(), ..lookup };
        Self { lookup, ..*self }
    }

    /// The coordinates, moved by texels of a level: SPIR-V's own offsets must be constants.
    fn moved(&self, b: &mut Builder, offsets: &[Value], level: Value) -> Value {
        let mut position = self.lookup.position.clone();
        for ((axis, &offset), extent) in
            position.iter_mut().zip(offsets).zip(self.extents(b, level))
        {
            let texels = b.op(Op::SToF, &[offset]);
            let step = b.op(Op::FDiv, &[texels, extent]);
            *axis = b.op(Op::FAdd, &[*axis, step]);
        }
        self.coordinates(b, &position)
    }

    fn coordinates(&self, b: &mut Builder, position: &[Value]) -> Value {
        let mut coordinates = Values::from_slice(position);
        if self.image.shape.arrayed {
            coordinates.push(self.lookup.layer.unwrap_or_else(|| b.float(0.0)));
        }
        b.vector(&coordinates)
    }

    pub fn base_extents(&self, b: &mut Builder) -> Values {
        let base = b.word(0);
        self.extents(b, base)
    }

    /// In the guest's texels, as floats.
    pub fn extents(&self, b: &mut Builder, level: Value) -> Values {
        let size = self.image.guest_size(b, level, self.scale);
        size[..self.image.extents()].iter().map(|&extent| b.op(Op::UToF, &[extent])).collect()
    }
}

pub fn components(b: &mut Builder, vector: Value) -> Texel {
    [0, 1, 2, 3].map(|component| b.extract(vector, component))
}

/// `values`, cut or filled up with zeros to `count`.
pub fn fit(b: &mut Builder, values: &[Value], count: usize) -> Values {
    let zeros = std::iter::repeat(b.word(0));
    values.iter().copied().chain(zeros).take(count).collect()
}

/// Takes NaN to `min`.
pub fn to_integer(b: &mut Builder, round: Op, x: Value, min: f32, max: f32) -> Value {
    let raised = b.op_word(Op::FMax, x, min.to_bits());
    let clamped = b.op_word(Op::FMin, raised, max.to_bits());
    let whole = b.op(round, &[clamped]);
    b.op(Op::FToS, &[whole])
}

/// Whether they are offsets that every Vulkan device takes.
fn are_portable(b: &Builder, offsets: &[Value]) -> bool {
    let is_small = |bits: u64| (-8..8).contains(&(bits as i32));
    offsets.iter().all(|&offset| b.function.bits(offset).is_some_and(is_small))
}

fn offset_operand(b: &mut Builder, offsets: &[Value]) -> Value {
    let is_zero = offsets.iter().all(|&offset| b.function.bits(offset) == Some(0));
    if is_zero { Value::ABSENT } else { b.vector(offsets) }
}

fn or_absent(value: Option<Value>) -> Value {
    value.unwrap_or(Value::ABSENT)
}
