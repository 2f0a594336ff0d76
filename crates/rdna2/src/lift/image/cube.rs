//! The hardware looks a cube up by a face and a place on it, and the host by a direction.

use shaderd_ir::arithmetic::scale;
use shaderd_ir::sampling::{Lookup, Values, to_integer};
use shaderd_ir::{Builder, Function, Op, Value};

use super::sample::offset;
use crate::decode::{Instruction, Opcode, Vector};
use crate::lift::alu::{sources, write_result};
use crate::lift::deferred::Pending;
use crate::lift::{Lifted, Lifter};

/// The four `v_cube` instructions wait, so that a lookup can see the direction that they took.
pub fn lift(l: &mut Lifter, i: Instruction) -> Lifted {
    let Opcode::Vector(opcode) = i.opcode else { unreachable!("they are vector instructions") };
    let direction: [Value; 3] = sources(l, i)?;
    let result = l.defer_word(Pending::Cube(opcode), &direction);
    write_result(l, i, result)
}

pub fn finish(b: &mut Builder, opcode: Vector, operands: &[Value]) -> Value {
    let direction @ [x, y, z] = [operands[0], operands[1], operands[2]];
    let choices = match opcode {
        Vector::v_cubeid_f32 => [0, 1, 2].map(|axis| {
            let [even, odd] = [0, 1].map(|side| b.float((2 * axis + side) as f32));
            let negative = b.op_word(Op::FLt, direction[axis], 0);
            b.select(negative, odd, even)
        }),
        Vector::v_cubesc_f32 => {
            let minus_z = b.op(Op::FNeg, &[z]);
            [mirrored(b, minus_z, x), x, mirrored(b, x, z)]
        }
        Vector::v_cubetc_f32 => {
            let minus_y = b.op(Op::FNeg, &[y]);
            [minus_y, mirrored(b, z, y), minus_y]
        }
        _ => {
            let major = by_major_axis(b, direction, direction);
            return scale(b, major, 2.0);
        }
    };
    by_major_axis(b, direction, choices)
}

/// The choice for the axis along which a direction is longest. A tie goes to the later axis.
fn by_major_axis(b: &mut Builder, direction: [Value; 3], choices: [Value; 3]) -> Value {
    let [x, y, z] = direction.map(|component| b.op(Op::FAbs, &[component]));
    let z_wins = [x, y].map(|other| b.op(Op::FLe, &[other, z]));
    let (along_z, along_y) = (b.op(Op::BoolAnd, &z_wins), b.op(Op::FLe, &[x, y]));
    let otherwise = b.select(along_y, choices[1], choices[0]);
    b.select(along_z, choices[2], otherwise)
}

/// `x`, negated on the negative side of `axis`.
fn mirrored(b: &mut Builder, x: Value, axis: Value) -> Value {
    let (negative, negated) = (b.op_word(Op::FLt, axis, 0), b.op(Op::FNeg, &[x]));
    b.select(negative, negated, x)
}

/// The direction that a lookup's face and place were made from, if it was in the usual way.
pub fn given_direction(l: &Lifter, lookup: &Lookup) -> Option<Values> {
    let f = &*l.b.function;
    let taken_by = |opcode, value| {
        matches!(l.deferred.get(f, value), Some(Pending::Cube(own)) if own == opcode)
            .then(|| f.operands(value))
    };
    let direction = taken_by(Vector::v_cubeid_f32, lookup.layer?)?;
    let is_scale = |value| match operands_of(f, value, Op::FDiv) {
        Some(&[one, size]) if f.bits(one) == Some(1.0_f32.to_bits().into()) => {
            let major = operands_of(f, size, Op::FAbs).map(|major| major[0]);
            major.and_then(|major| taken_by(Vector::v_cubema_f32, major)) == Some(direction)
        }
        _ => false,
    };
    let is_usual = [Vector::v_cubesc_f32, Vector::v_cubetc_f32]
        .into_iter()
        .zip(&lookup.position)
        .all(|(opcode, &place)| {
            let is_part = |value| taken_by(opcode, value) == Some(direction);
            centred_product(f, place)
                .is_some_and(|[x, y]| is_part(x) && is_scale(y) || is_part(y) && is_scale(x))
        });
    // Gradients are on the face, and suit only a direction that ends there.
    (is_usual && lookup.gradients[0].is_empty()).then(|| direction.into())
}

fn operands_of(f: &Function, value: Value, op: Op) -> Option<&[Value]> {
    (f[value].op == op).then(|| f.operands(value))
}

/// The factors of a product to which 1.5 is added.
fn centred_product(f: &Function, value: Value) -> Option<[Value; 2]> {
    let is_centre = |value| f.bits(value) == Some(1.5_f32.to_bits().into());
    match (f[value].op, f.operands(value)) {
        (Op::Fma, &[x, y, centre]) if is_centre(centre) => Some([x, y]),
        (Op::FAdd, &[product, centre] | &[centre, product]) if is_centre(centre) => {
            operands_of(f, product, Op::FMul)?.try_into().ok()
        }
        _ => None,
    }
}

/// One of +X, -X, +Y, -Y, +Z and -Z, and a place on it from 0 to 1.
#[derive(Clone, Copy)]
pub struct OnFace {
    is_x: Value,
    is_y: Value,
    is_negative: Value,
    pub place: [Value; 2],
}

impl OnFace {
    /// Undoes what `v_cubesc_f32`, `v_cubetc_f32` and `v_cubema_f32` do.
    fn vector(self, b: &mut Builder, [s, t]: [Value; 2], major: f32) -> Values {
        let major = b.float(major);
        let [signed_s, signed_t, major] = [s, t, major].map(|x| {
            let negated = b.op(Op::FNeg, &[x]);
            b.select(self.is_negative, negated, x)
        });
        let [minus_signed_s, minus_t] = [signed_s, t].map(|x| b.op(Op::FNeg, &[x]));
        let by_axis =
            [[major, s, signed_s], [minus_t, major, minus_t], [minus_signed_s, signed_t, major]];
        let choose = |[on_x, on_y, on_z]: [Value; 3]| {
            let other = b.select(self.is_y, on_y, on_z);
            b.select(self.is_x, on_x, other)
        };
        by_axis.into_iter().map(choose).collect()
    }

    pub fn direction(self, b: &mut Builder, place: [Value; 2]) -> Values {
        let centred = place.map(|axis| offset(b, axis, -0.5));
        self.vector(b, centred, 0.5)
    }
}

/// The hardware takes a place from 1 to 2, and the face plus eight times the layer.
pub fn to_direction(b: &mut Builder, lookup: &mut Lookup, is_arrayed: bool) -> OnFace {
    let number = lookup.layer.unwrap_or_else(|| b.float(0.0));
    let number = to_integer(b, Op::Trunc, number, 0.0, 65535.0);
    let (axis, sign) = (b.op_word(Op::And, number, 6), b.op_word(Op::And, number, 1));
    let face = OnFace {
        is_x: b.op_word(Op::IEq, axis, 0),
        is_y: b.op_word(Op::IEq, axis, 2),
        is_negative: b.op_word(Op::INe, sign, 0),
        place: [0, 1].map(|axis| offset(b, lookup.position[axis], -1.0)),
    };
    lookup.position = face.direction(b, face.place);
    for gradient in lookup.gradients.iter_mut().filter(|gradient| !gradient.is_empty()) {
        *gradient = face.vector(b, [gradient[0], gradient[1]], 0.0);
    }
    lookup.layer = is_arrayed.then(|| {
        let layer = b.op_word(Op::UShr, number, 3);
        b.op(Op::UToF, &[layer])
    });
    face
}
