//! Texels at integer addresses.

use shaderd_ir::sampling::{Image, Texel, Values, components, fit};
use shaderd_ir::{Op, Type, Value};

use super::access::Operands;
use super::scale;
use crate::lift::Lifter;

/// With `clamps`, an address outside the image reads the nearest texel, and otherwise zeros.
pub(super) fn fetch(l: &mut Lifter, image: Image, operands: &Operands, clamps: bool) -> Texel {
    let zero = l.b.word(0);
    let mut address = address(l, image, operands);
    for (axis, &offset) in address.iter_mut().zip(&operands.offsets).take(image.axes()) {
        *axis = l.b.op(Op::IAdd, &[*axis, offset]);
    }
    if let Some(factor) = scale::factor(l, image) {
        for axis in 0..2 {
            address[axis] = scale::host_coordinate(l, factor, address[axis], axis);
        }
    }
    let mut level = operands.level.unwrap_or(zero);
    if clamps {
        level = image.existing_level(&mut l.b, level);
        clamp(l, image, &mut address, level);
    }
    let level = if image.is_filterable { level } else { Value::ABSENT };
    let sample =
        if image.shape.multisampled { operands.sample.unwrap_or(zero) } else { Value::ABSENT };
    let address = l.b.vector(&address);
    let texel = l.b.inst(Op::Fetch, Type::Vec4, 0, &[image.handle, address, level, sample]);
    components(&mut l.b, texel)
}

/// The instruction's position as the image wants it. A slice and a layer stand for each other.
pub(super) fn address(l: &mut Lifter, image: Image, operands: &Operands) -> Values {
    let (slice, layer) = (operands.position.get(2).copied(), operands.layer);
    let mut address = fit(&mut l.b, &operands.position, image.axes().min(2));
    if image.axes() > 2 || image.shape.arrayed {
        address.push(layer.or(slice).unwrap_or_else(|| l.b.word(0)));
    }
    address
}

pub(super) fn clamp(l: &mut Lifter, image: Image, address: &mut [Value], level: Value) {
    for (axis, extent) in address.iter_mut().zip(image.size(&mut l.b, level)) {
        let (raised, last) = (l.b.op_word(Op::SMax, *axis, 0), l.b.op_word(Op::ISub, extent, 1));
        *axis = l.b.op(Op::SMin, &[raised, last]);
    }
}
