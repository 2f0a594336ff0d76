//! Texel loads and stores, sampling and gathering.

use shaderd_direct3d::images::{Image, gather_offset};
use shaderd_guest::{Dimension, Failure, Feature, Scalar};
use shaderd_ir::arithmetic::field;
use shaderd_ir::{Derivative, Op, Type, Value};

use super::handles::Origin;
use super::{Call, Lifted, Lifter, Number, Operand};
use crate::decode::Operation;

/// The member of a result that says whether all was mapped: here 0 if so, and else 1.
const STATUS: usize = 4;

impl Lifter<'_, '_> {
    fn read_image(
        &mut self,
        c: &Call,
        (op, ty, imm): (Op, Type, u64),
        operands: &[Value],
    ) -> Lifted<Operand> {
        let (member_type, _) = self.members(c)?;
        let mut members = [None; 5];
        // A host that cannot tell has no tiled resources of a tier with feedback.
        members[STATUS] = c.uses(STATUS).then(|| {
            Number::word(match self.recorder.has(Feature::Residency) {
                true => self.b.inst(op, Type::B32, imm | Op::PROBE, operands),
                false => self.b.word(0),
            })
        });
        let texel = self.b.inst(op, ty, imm, operands);
        for member in (0..STATUS).filter(|&member| c.uses(member)) {
            let word = self.b.extract(texel, member);
            members[member] = Some(self.of_component(member_type, word)?);
        }
        Ok(self.structure(members))
    }

    pub fn check_mapped(&mut self, c: &Call) -> Lifted<Number> {
        let status = self.word(c.arguments[0])?;
        Ok(Number::truth(self.b.op_word(Op::IEq, status, 0)))
    }

    /// No one format holds for all that a heap has.
    fn need_no_format(&mut self, handle: u32, feature: Feature) -> Lifted {
        if self.view(handle)?.0.origin == Origin::Heap {
            self.recorder.require(feature)
        } else {
            Ok(())
        }
    }

    /// `level` is the sample, if the image has several.
    fn load_texel(
        &mut self,
        c: &Call,
        image: Image,
        address: Value,
        level: u32,
    ) -> Lifted<Operand> {
        if image.writable {
            self.need_no_format(c.arguments[0], Feature::ReadWithoutFormat)?;
            return self.read_image(c, (Op::Load, Type::Vec4, 0), &[image.handle, address]);
        }
        let given = self.word(level)?;
        let [level, sample] = [image.has_levels(), image.shape.multisampled]
            .map(|has| if has { given } else { Value::ABSENT });
        self.read_image(c, (Op::Fetch, Type::Vec4, 0), &[image.handle, address, level, sample])
    }

    pub fn load_typed_buffer(&mut self, c: &Call) -> Lifted<Operand> {
        let image =
            self.image(c.arguments[0], None, |image| image.shape.dimension == Dimension::Buffer)?;
        let address = self.word(c.arguments[1])?;
        self.load_texel(c, image, address, c.arguments[1])
    }

    pub fn load_texture(&mut self, c: &Call) -> Lifted<Operand> {
        let image =
            self.image(c.arguments[0], None, |image| image.shape.dimension != Dimension::Cube)?;
        let mut position: [_; 3] = self.each(&c.arguments[2..], Self::word)?;
        for (axis, &offset) in position.iter_mut().zip(&c.arguments[5..]).take(image.axes()) {
            let offset = self.word(offset)?;
            *axis = self.b.op(Op::IAdd, &[*axis, offset]);
        }
        let address = self.b.vector(&position[..image.address_length]);
        self.load_texel(c, image, address, c.arguments[1])
    }

    pub fn store_texel(&mut self, handle: u32, address: &[u32], values: &[u32]) -> Lifted {
        let image = self
            .image(handle, None, |image| image.writable && image.address_length <= address.len())?;
        self.need_no_format(handle, Feature::WriteWithoutFormat)?;
        let address = self.vector(&address[..image.address_length], Self::word)?;
        let mut words = [Value::ABSENT; 4];
        for (word, x) in words.iter_mut().zip(self.alike::<4>(values)?) {
            *word = self.component(x, image.shape.scalar == Scalar::Sint)?;
        }
        let texel = self.b.vector(&words);
        self.b.op(Op::Store, &[image.handle, address, texel]);
        Ok(())
    }

    pub fn sample(&mut self, c: &Call) -> Lifted<Operand> {
        use Operation::*;
        let compares = matches!(c.operation, SampleCmp | SampleCmpLevelZero);
        let image = self.image(c.arguments[0], None, |image| image.can_sample(compares))?;
        let (position, mut rest) = (&c.arguments[2..2 + image.coordinates()], &c.arguments[9..]);
        let [mut reference, mut level, mut bias, mut least] = [Value::ABSENT; 4];
        let mut gradients = [Value::ABSENT; 2];
        if compares {
            (reference, rest) = (self.float(rest[0])?, &rest[1..]);
        }
        match c.operation {
            SampleLevel => level = self.float(rest[0])?,
            SampleCmpLevelZero => level = self.b.float(0.0),
            SampleGrad => {
                for (gradient, axes) in gradients.iter_mut().zip(rest.chunks(3)) {
                    *gradient = self.vector(&axes[..image.axes()], Self::float)?;
                }
            }
            implicit => {
                if implicit == SampleBias {
                    bias = self.float(rest[0])?;
                }
                if !self.has_derivatives()? {
                    gradients = self.gradients(&position[..image.axes()], bias)?;
                    bias = Value::ABSENT;
                }
            }
        }
        // Where the source has no clamp, it is 0 or undefined.
        if let Some(&clamp) = rest.last().filter(|_| level == Value::ABSENT) {
            least = Some(self.float(clamp)?)
                .filter(|&it| self.b.function.bits(it) != Some(0))
                .unwrap_or(least);
        }
        let (coordinates, offset) =
            (self.vector(position, Self::float)?, self.constant_offset(image, &c.arguments[6..9])?);
        let sampler = self.sampler(c.arguments[1])?;
        let operands = [
            image.handle,
            sampler,
            coordinates,
            offset,
            reference,
            level,
            bias,
            gradients[0],
            gradients[1],
            least,
        ];
        self.read_image(
            c,
            (Op::Sample, if compares { Type::B32 } else { Type::Vec4 }, 0),
            &operands,
        )
    }

    /// For a host that has no implicit levels here. A bias scales them.
    fn gradients(&mut self, position: &[u32], bias: Value) -> Lifted<[Value; 2]> {
        let axes: [_; 3] = self.each(position, Self::float)?;
        let factor = bias.present().map(|bias| self.b.op(Op::Exp2, &[bias]));
        Ok([Derivative::CoarseX, Derivative::CoarseY].map(|direction| {
            let mut slopes = axes;
            for slope in &mut slopes[..position.len()] {
                let difference = self.quad_difference(*slope, direction);
                *slope =
                    factor.map_or(difference, |factor| self.b.op(Op::FMul, &[difference, factor]));
            }
            self.b.vector(&slopes[..position.len()])
        }))
    }

    /// Each axis counts in four signed bits.
    fn constant_offset(&mut self, image: Image, offset: &[u32]) -> Lifted<Value> {
        let mut axes: [_; 3] = self.each(offset, Self::word)?;
        let (b, axes) = (&mut self.b, &mut axes[..image.axes()]);
        if image.shape.dimension == Dimension::Cube
            || axes.iter().all(|&it| b.function.bits(it) == Some(0))
        {
            return Ok(Value::ABSENT);
        } else if axes.iter().any(|&axis| b.function.bits(axis).is_none()) {
            return Err(Failure::unsupported("sampling at an offset that is no constant"));
        }
        axes.iter_mut().for_each(|axis| *axis = field(b, *axis, 0, 4, true));
        Ok(b.vector(axes))
    }

    pub fn gather(&mut self, c: &Call) -> Lifted<Operand> {
        let compares = c.operation == Operation::TextureGatherCmp;
        let image = self.image(c.arguments[0], None, |image| image.can_gather(compares))?;
        let coordinates = self.vector(&c.arguments[2..2 + image.coordinates()], Self::float)?;
        let axes = self.each(&c.arguments[6..], Self::word)?;
        let is_plain = image.shape.dimension == Dimension::Cube || axes == [self.b.word(0); 2];
        let offset = if is_plain { Value::ABSENT } else { gather_offset(&mut self.b, axes) };
        let reference = if compares { self.float(c.arguments[9])? } else { Value::ABSENT };
        let channel = self.literal(c.arguments[8])? & 3;
        let operands =
            [image.handle, self.sampler(c.arguments[1])?, coordinates, offset, reference];
        self.read_image(c, (Op::Gather, Type::Vec4, channel.into()), &operands)
    }

    pub fn level_of_detail(&mut self, c: &Call) -> Lifted<Number> {
        // Only the sampler knows its bias and its clamps, so there is no other way.
        if !self.has_derivatives()? {
            return Err(Failure::missing(Feature::ComputeDerivatives));
        }
        let image = self.image(c.arguments[0], None, Image::has_levels)?;
        let position = self.vector(&c.arguments[2..2 + image.axes()], Self::float)?;
        let operands = [image.handle, self.sampler(c.arguments[1])?, position];
        let levels = self.b.inst(Op::QueryLod, Type::Vec2, 0, &operands);
        let is_clamped = self.truth(c.arguments[5])?;
        let [clamped, free] = [0, 1].map(|component| self.b.extract(levels, component));
        Ok(Number::float(self.b.select(is_clamped, clamped, free)))
    }
}
