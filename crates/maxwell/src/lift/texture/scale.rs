//! Textures that an upscaling client keeps at another size than the guest's.
//!
//! Constant buffer 18, which no guest has, holds a float for each `ReadOnly` slot: the client's
//! texels for each of the guest's along an axis, or zero for a texture that is not scaled.

use shaderd_guest::{Class, Descriptor, Dimension, RuntimeValue, Slot, Stage};
use shaderd_ir::sampling::Image;
use shaderd_ir::{BuiltIn, Op, Resource, Type, Value};

use crate::lift::Lifter;

const SCALES: Slot = Slot::new(Class::ConstantBuffer, 18);

/// Only a 2D texture can have one.
pub(super) fn factor(l: &mut Lifter, image: Image) -> Option<Value> {
    let Resource::Bound { slot, .. } = l.module.resources[l.b.function.resource(image.handle)]
    else {
        return None;
    };
    let can_scale = slot.class == Class::ReadOnly && image.shape.dimension == Dimension::D2;
    can_scale.then(|| factor_of_slot(l, slot.index))
}

fn factor_of_slot(l: &mut Lifter, slot: u32) -> Value {
    let empty = Resource::at_slot(SCALES, Descriptor::UniformBuffer { size: 16 });
    let id = *l.textures.scales.get_or_insert_with(|| l.module.resources.push(empty));
    if let Resource::Bound { descriptor: Descriptor::UniformBuffer { size }, .. } =
        &mut l.module.resources[id]
    {
        *size = (4 * slot + 4).next_multiple_of(16).max(*size);
    }
    let b = &mut l.b;
    let operands = [b.handle(id), b.word(slot / 4), Value::ABSENT, Value::ABSENT];
    let four = b.inst(Op::Fetch, Type::Vec4, 0, &operands);
    b.extract(four, slot as usize % 4)
}

pub(super) fn host_coordinate(
    l: &mut Lifter,
    factor: Value,
    coordinate: Value,
    axis: usize,
) -> Value {
    let (within, b) = (place_in_texel(l, axis), &mut l.b);
    let corner = b.op(Op::SToF, &[coordinate]);
    let point = b.op(Op::FAdd, &[corner, within]);
    let grown = b.op(Op::FMul, &[point, factor]);
    let whole = b.op(Op::Floor, &[grown]);
    let (texel, zero) = (b.op(Op::FToS, &[whole]), b.float(0.0));
    let applies = b.op(Op::FLt, &[zero, factor]);
    b.select(applies, texel, coordinate)
}

/// A fragment reads as far into a guest's texel as it lies in the guest's pixel, so that a copy
/// from one scaled image to another keeps its detail.
fn place_in_texel(l: &mut Lifter, axis: usize) -> Value {
    if l.module.stage != Stage::Fragment {
        return l.b.float(0.5);
    }
    let (position, b) = (l.built_in(BuiltIn::FragCoord), &mut l.b);
    let target_scale = b.inst(Op::Runtime, Type::B32, RuntimeValue::RenderScale as u64, &[]);
    let pixels = b.extract(position, axis);
    let guest_pixels = b.op(Op::FDiv, &[pixels, target_scale]);
    b.op(Op::Fract, &[guest_pixels])
}
