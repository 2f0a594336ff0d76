//! Sampling and gathering.

use shaderd_guest::{Dimension, Feature, Scalar, Source, Stage};
use shaderd_ir::{Op, Type, Value};

use super::access::{Operands, Target, Texel, Values, components, fit};
use super::bindings::{self, Image};
use super::fetch;
use crate::lift::{Lifted, Lifter};

/// An instruction's operands, made to fit its image and the host's rules.
#[derive(Clone)]
pub(super) struct Sampling {
    pub image: Image,
    /// Absent if the image cannot be filtered.
    sampler: Value,
    operands: Operands,
}

impl Sampling {
    pub fn new(
        l: &mut Lifter,
        source: &Source,
        target: Target,
        operands: &Operands,
    ) -> Lifted<Self> {
        let mut shape = bindings::shape(l, source, target)?;
        if target.dimension != Dimension::Cube {
            shape = bindings::unfolded(shape);
        }
        let image = bindings::texture(l, source, shape)?;
        let sampler =
            if image.is_filterable { bindings::sampler(l, source)? } else { Value::ABSENT };
        let mut sampling = Self { image, sampler, operands: operands.clone() };
        sampling.fit(l);
        if target.dimension != Dimension::Cube && !bindings::is_normalized(l, source) {
            sampling.normalize(l);
        }
        Ok(sampling)
    }

    fn fit(&mut self, l: &mut Lifter) {
        let Self { image, operands: o, .. } = self;
        o.position = fit(l, &o.position, image.axes());
        for gradient in o.gradients.iter_mut().filter(|gradient| !gradient.is_empty()) {
            *gradient = fit(l, gradient, image.axes());
        }
        if image.shape.dimension == Dimension::Cube {
            o.offsets.clear();
        }
        let holds_depth =
            image.shape.scalar == Scalar::Float && image.shape.dimension != Dimension::D3;
        o.reference = o.reference.filter(|_| holds_depth);
        // Only fragments have neighbours from which to take derivatives.
        if l.module.stage != Stage::Fragment && o.level.is_none() && o.gradients[0].is_empty() {
            (o.level, o.bias) = (Some(l.b.float(0.0)), None);
        }
    }

    fn normalize(&mut self, l: &mut Lifter) {
        let extents = self.base_extents(l);
        let [along_x, along_y] = &mut self.operands.gradients;
        for vector in [&mut self.operands.position, along_x, along_y] {
            for (axis, &extent) in vector.iter_mut().zip(&extents) {
                *axis = l.b.op(Op::FDiv, &[*axis, extent]);
            }
        }
    }

    pub fn sample(&self, l: &mut Lifter) -> Texel {
        if !self.image.is_filterable {
            return self.nearest(l);
        }
        let Some(min_level) = self.operands.min_level else { return self.unclamped(l) };
        // The minimum level of SPIR-V is a feature that many hosts lack.
        let level = self.level(l);
        let raised = self.at_level(l.b.op(Op::FMax, &[level, min_level])).unclamped(l);
        if self.operands.level.is_some() {
            return raised;
        }
        let (is_raised, free) = (l.b.op(Op::FLt, &[level, min_level]), self.unclamped(l));
        [0, 1, 2, 3].map(|component| l.b.select(is_raised, raised[component], free[component]))
    }

    fn unclamped(&self, l: &mut Lifter) -> Texel {
        let o = &self.operands;
        let offsets = fit(l, &o.offsets, self.image.axes());
        let (coordinates, offset) = match are_constant(l, &offsets) {
            true => (self.coordinates(l, &o.position), offset_operand(l, &offsets)),
            false => {
                let level = self.nearest_level(l);
                (self.moved(l, &offsets, level), Value::ABSENT)
            }
        };
        let [reference, level, bias] = [o.reference, o.level, o.bias].map(or_absent);
        let [along_x, along_y] = [&o.gradients[0], &o.gradients[1]]
            .map(|gradient| if gradient.is_empty() { Value::ABSENT } else { l.b.vector(gradient) });
        let (image, sampler) = (self.image.handle, self.sampler);
        let operands =
            [image, sampler, coordinates, offset, reference, level, bias, along_x, along_y];
        if o.reference.is_some() {
            let passed = l.b.inst(Op::Sample, Type::B32, 0, &operands);
            return [passed, passed, passed, l.b.float(1.0)];
        }
        let texel = l.b.inst(Op::Sample, Type::Vec4, 0, &operands);
        components(l, texel)
    }

    pub fn gather(&self, l: &mut Lifter, component: u32) -> Texel {
        let has_footprint = matches!(self.image.shape.dimension, Dimension::D2 | Dimension::Cube);
        if !(self.image.is_filterable && has_footprint) {
            let texel = self.at_level(l.b.float(0.0)).sample(l);
            return [texel[if self.operands.reference.is_some() { 0 } else { component as usize }];
                4];
        }
        match &self.operands.offsets[..] {
            // An offset of a texel's own moves the corner of a footprint, which is its last texel.
            each if each.len() == 8 => {
                [0, 2, 4, 6].map(|first| self.footprint(l, &each[first..first + 2], component)[3])
            }
            shared => self.footprint(l, shared, component),
        }
    }

    fn footprint(&self, l: &mut Lifter, offsets: &[Value], component: u32) -> Texel {
        let (coordinates, offset) =
            if are_constant(l, offsets) || l.recorder.has(Feature::GatherExtended) {
                (self.coordinates(l, &self.operands.position), offset_operand(l, offsets))
            } else {
                let base = l.b.word(0);
                (self.moved(l, offsets, base), Value::ABSENT)
            };
        let reference = or_absent(self.operands.reference);
        let operands = [self.image.handle, self.sampler, coordinates, offset, reference];
        let texels = l.b.inst(Op::Gather, Type::Vec4, component.into(), &operands);
        components(l, texels)
    }

    /// The level that derivatives lead to: first within the limits of image and sampler, then not.
    pub fn implicit_levels(&self, l: &mut Lifter) -> [Value; 2] {
        if l.module.stage != Stage::Fragment || !self.image.is_filterable {
            return [l.b.float(0.0); 2];
        }
        let operands = [self.image.handle, self.sampler, l.b.vector(&self.operands.position)];
        let levels = l.b.inst(Op::QueryLod, Type::Vec2, 0, &operands);
        [0, 1].map(|component| l.b.extract(levels, component))
    }

    /// The level that the instruction asks for, whether or not it exists.
    fn level(&self, l: &mut Lifter) -> Value {
        let o = &self.operands;
        if let Some(level) = o.level {
            return level;
        } else if o.gradients[0].is_empty() {
            let level = self.implicit_levels(l)[1];
            return o.bias.map_or(level, |bias| l.b.op(Op::FAdd, &[level, bias]));
        }
        let (extents, b) = (self.base_extents(l), &mut l.b);
        let squares = [&o.gradients[0], &o.gradients[1]].map(|gradient| {
            gradient.iter().zip(&extents).fold(b.float(0.0), |sum, (&step, &extent)| {
                let texels = b.op(Op::FMul, &[step, extent]);
                b.op(Op::Fma, &[texels, texels, sum])
            })
        });
        let longest = b.op(Op::FMax, &squares);
        let positive = b.op_word(Op::FMax, longest, f32::MIN_POSITIVE.to_bits());
        let doubled = b.op(Op::Log2, &[positive]);
        b.op_word(Op::FMul, doubled, 0.5_f32.to_bits())
    }

    fn nearest_level(&self, l: &mut Lifter) -> Value {
        let level = self.level(l);
        let level = to_integer(l, Op::RoundEven, level, 0.0, 15.0);
        self.image.existing_level(l, level)
    }

    fn at_level(&self, level: Value) -> Self {
        let operands = self.operands.clone();
        let operands =
            Operands { level: Some(level), bias: None, gradients: Default::default(), ..operands };
        Self { operands, ..*self }
    }

    /// What a buffer or a multisampled image gives in place of a filtered texel.
    fn nearest(&self, l: &mut Lifter) -> Texel {
        let mut operands = self.operands.clone();
        for (axis, extent) in operands.position.iter_mut().zip(self.base_extents(l)) {
            let texels = l.b.op(Op::FMul, &[*axis, extent]);
            *axis = to_integer(l, Op::Floor, texels, 0.0, (1 << 30) as f32);
        }
        fetch::fetch(l, self.image, &Operands { level: None, ..operands }, true)
    }

    /// The coordinates, moved by texels of a level: SPIR-V's own offsets must be constants.
    fn moved(&self, l: &mut Lifter, offsets: &[Value], level: Value) -> Value {
        let mut position = self.operands.position.clone();
        for ((axis, &offset), extent) in
            position.iter_mut().zip(offsets).zip(self.extents(l, level))
        {
            let texels = l.b.op(Op::SToF, &[offset]);
            let step = l.b.op(Op::FDiv, &[texels, extent]);
            *axis = l.b.op(Op::FAdd, &[*axis, step]);
        }
        self.coordinates(l, &position)
    }

    fn coordinates(&self, l: &mut Lifter, position: &[Value]) -> Value {
        let mut coordinates = Values::from_slice(position);
        if self.image.shape.arrayed {
            let layer = self.operands.layer.unwrap_or_else(|| l.b.word(0));
            coordinates.push(l.b.op(Op::UToF, &[layer]));
        }
        l.b.vector(&coordinates)
    }

    fn base_extents(&self, l: &mut Lifter) -> Values {
        let base = l.b.word(0);
        self.extents(l, base)
    }

    /// In the guest's texels, as floats.
    fn extents(&self, l: &mut Lifter, level: Value) -> Values {
        let size = self.image.guest_size(l, level);
        size[..self.image.extents()].iter().map(|&extent| l.b.op(Op::UToF, &[extent])).collect()
    }
}

/// Takes NaN to `min`.
pub(super) fn to_integer(l: &mut Lifter, round: Op, x: Value, min: f32, max: f32) -> Value {
    let raised = l.b.op_word(Op::FMax, x, min.to_bits());
    let clamped = l.b.op_word(Op::FMin, raised, max.to_bits());
    let whole = l.b.op(round, &[clamped]);
    l.b.op(Op::FToS, &[whole])
}

fn are_constant(l: &Lifter, values: &[Value]) -> bool {
    values.iter().all(|&value| l.b.function.bits(value).is_some())
}

fn offset_operand(l: &mut Lifter, offsets: &[Value]) -> Value {
    let is_zero = offsets.iter().all(|&offset| l.b.function.bits(offset) == Some(0));
    if is_zero { Value::ABSENT } else { l.b.vector(offsets) }
}

fn or_absent(value: Option<Value>) -> Value {
    value.unwrap_or(Value::ABSENT)
}
