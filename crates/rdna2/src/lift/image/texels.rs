//! Texels at integer addresses, and sizes.

use shaderd_guest::{Descriptor, Dimension, Failure, ImageShape, Question, Scalar, TexelFormat};
use shaderd_ir::arithmetic::field;
use shaderd_ir::cell::Cell;
use shaderd_ir::sampling::{Image, Texel, axes, components, fit, unfolded};
use shaderd_ir::trace::{Candidate, Id};
use shaderd_ir::{Op, Type, Value};

use super::Target;
use crate::lift::deferred::{Words, guarded};
use crate::lift::memory::{IDENTITY, Update, swizzle, unpack_halves, unswizzle};
use crate::lift::{Lifted, Lifter};

/// An instruction's address as its image wants it.
struct Address<'a> {
    position: Value,
    sample: Option<Value>,
    /// The operands after it.
    rest: &'a [Value],
}

impl Target<'_> {
    /// A slice and a layer stand for each other, and what the instruction lacks is 0.
    fn address<'a>(self, l: &mut Lifter, operands: &'a [Value]) -> Address<'a> {
        let (form, shape) = (self.form, unfolded(self.shape));
        let (within, rest) = operands.split_at(form.axes());
        let (layer, rest) = rest.split_at(form.has_layer().into());
        let (sample, rest) = rest.split_at(form.expected.multisampled.into());
        let mut position = fit(&mut l.b, within, axes(shape.dimension).min(2));
        if shape.arrayed || shape.dimension == Dimension::D3 {
            position.push(layer.first().or(within.get(2)).copied().unwrap_or_else(|| l.b.word(0)));
        }
        Address { position: l.b.vector(&position), sample: sample.first().copied(), rest }
    }

    fn storage(self, l: &mut Lifter, format: Option<TexelFormat>) -> Lifted<Value> {
        if self.shape.multisampled {
            return Err(Failure::unsupported("a multisampled image that the shader writes"));
        }
        let scalar = format.map_or(self.shape.scalar, TexelFormat::scalar);
        let shape = ImageShape { scalar, ..unfolded(self.shape) };
        let is_coherent = self.form.fields.glc && !self.form.action.writes();
        l.bind(self.descriptor, Descriptor::StorageImage { shape, format }, is_coherent)
    }

    /// A storage view cannot have one, so the shader applies it.
    fn swizzle(self, l: &mut Lifter) -> Lifted<u32> {
        Ok(l.ask_field(Question::Swizzle, self.descriptor)?.unwrap_or(IDENTITY))
    }
}

fn fetch(l: &mut Lifter, image: Image, position: Value, level: Value, sample: Value) -> Texel {
    let operands = match image.shape.multisampled {
        true => [image.handle, position, Value::ABSENT, sample],
        false => [image.handle, position, level, Value::ABSENT],
    };
    let texel = l.b.inst(Op::Fetch, Type::Vec4, 0, &operands);
    components(&mut l.b, texel)
}

pub(super) fn load(
    l: &mut Lifter,
    target: Target,
    has_level: bool,
    operands: &[Value],
) -> Lifted<Texel> {
    let (address, zero) = (target.address(l, operands), l.b.word(0));
    let level = if has_level { address.rest[0] } else { zero };
    if level != zero || !target.is_written {
        let image = target.sampled(l, unfolded(target.shape))?;
        return Ok(fetch(l, image, address.position, level, address.sample.unwrap_or(zero)));
    }
    let (handle, selectors) = (target.storage(l, None)?, target.swizzle(l)?);
    let texel = l.b.inst(Op::Load, Type::Vec4, 0, &[handle, address.position]);
    let texel = components(&mut l.b, texel);
    Ok(swizzle(&mut l.b, texel, selectors, target.shape.scalar))
}

pub(super) fn load_samples(l: &mut Lifter, target: Target, operands: &[Value]) -> Lifted<Texel> {
    let (address, zero) = (target.address(l, operands), l.b.word(0));
    let image = target.sampled(l, unfolded(target.shape))?;
    let first = l.b.op_word(Op::And, address.sample.unwrap_or(zero), !3);
    Ok([0, 1, 2, 3].map(|step| {
        let sample = l.b.op_word(Op::Or, first, step);
        fetch(l, image, address.position, zero, sample)[target.form.component()]
    }))
}

/// A storage view has one level, so a store to another binds a T# that starts there.
pub(super) fn store(
    l: &mut Lifter,
    target: Target,
    level: Option<Id>,
    operands: &[Value],
) -> Lifted<Words> {
    let (Address { position, rest: data, .. }, form) = (target.address(l, operands), target.form);
    let selectors = target.swizzle(l)?;
    let (mut descriptor, mut exists) = (Candidate::from_slice(target.descriptor), l.b.bool(true));
    if let Some(level) = level.filter(|&level| l.descriptors.terms.bits(level) != Some(0)) {
        let (flags, level_value) = (l.term_value(descriptor[3]), l.term_value(level));
        let [first, last] = [12, 16].map(|bit| field(&mut l.b, flags, bit, 4, false));
        let others = l.b.op(Op::ISub, &[last, first]);
        exists = l.b.op(Op::ULe, &[level_value, others]);
        descriptor[3] = from_level(l, descriptor[3], level);
    }
    let handle = Target { descriptor: &descriptor, ..target }.storage(l, None)?;

    let (b, count) = (&mut l.b, form.mask().count_ones() as usize);
    let mut given = match form.fields.d16 {
        true => unpack_halves(b, data, count, target.shape.scalar).into_iter(),
        false => Words::from_slice(data).into_iter(),
    };
    let channels = [0, 1, 2, 3].map(|channel| {
        (form.mask() >> channel & 1 != 0)
            .then(|| given.next())
            .flatten()
            .unwrap_or_else(|| b.word(0))
    });
    let texel = unswizzle(b, &channels, selectors);
    Ok(guarded(b, exists, 0, |b| {
        let texel = b.vector(&texel);
        b.op(Op::Store, &[handle, position, texel]);
        Words::new()
    }))
}

/// The fourth word of a T#, with its base level raised as far as its last level allows.
fn from_level(l: &mut Lifter, flags: Id, level: Id) -> Id {
    let terms = &mut l.descriptors.terms;
    let [base_bit, last_bit, width] = [12, 16, 4].map(|bits| terms.word(bits));
    let [first, last] =
        [base_bit, last_bit].map(|bit| terms.op(Op::UBitExtract, &[flags, bit, width]));
    let wanted = terms.op(Op::IAdd, &[first, level]);
    let base = terms.op(Op::UMin, &[wanted, last]);
    terms.op(Op::BitInsert, &[flags, base, base_bit, width])
}

pub(super) fn atomic(
    l: &mut Lifter,
    target: Target,
    update: Update,
    operands: &[Value],
) -> Lifted<Words> {
    let Address { position, rest: data, .. } = target.address(l, operands);
    let view = (target.shape.scalar == Scalar::Float).then_some(TexelFormat::R32ui);
    let cell = Cell { handle: target.storage(l, view)?, address: position };
    let always = l.b.bool(true);
    let proceeds = l.unless_helper(always);
    Ok(guarded(&mut l.b, proceeds, 1, |b| Words::from_elem(update.on_word(b, cell, data), 1)))
}

/// Three extents, of which the last that the image has may count layers, and then the levels.
pub(super) fn size(l: &mut Lifter, target: Target, level: Value) -> Lifted<Texel> {
    let (image, b) = (target.sampled(l, target.shape)?, &mut l.b);
    let (existing, levels, one) = (image.existing_level(b, level), image.levels(b), b.word(1));
    let size = image.size(b, existing);
    let mut extents = [0, 1, 2].map(|axis| size.get(axis).copied().unwrap_or(one));
    if image.shape.dimension == Dimension::Cube {
        extents[2] = b.op_word(Op::IMul, extents[2], 6);
    }
    let exists = b.op(Op::IEq, &[existing, level]);
    let [x, y, z] = extents.map(|extent| b.or_zero(exists, extent));
    Ok([x, y, z, levels])
}
