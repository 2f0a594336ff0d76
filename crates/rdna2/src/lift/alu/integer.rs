//! Vector arithmetic on integers of 16, 24 and 32 bits. With clamp, sums and products saturate.

use shaderd_ir::arithmetic::{Pair, distance, field, is_negative, masked_differences};
use shaderd_ir::{Builder, Op, Value};

use super::lane::{Lane, Rule};
use super::operands::{packed_source, source, write_result};
use crate::decode::{Instruction, Type, Vector};
use crate::lift::{Lifted, Lifter};

pub fn rule(opcode: Vector) -> Option<Rule> {
    use Vector::*;
    Some(match opcode {
        v_add_nc_u32 | v_add_nc_i32 | v_add_nc_u16 | v_add_nc_i16 | v_pk_add_u16 | v_pk_add_i16 => {
            |a, [x, y, _]| sum(a, &[x, y])
        }
        v_sub_nc_u32 | v_sub_nc_i32 | v_sub_nc_u16 | v_sub_nc_i16 | v_pk_sub_u16 | v_pk_sub_i16 => {
            |a, [x, y, _]| difference(a, x, y)
        }
        v_subrev_nc_u32 => |a, [x, y, _]| difference(a, y, x),

        v_mul_lo_u32 | v_mul_lo_i32 | v_mul_lo_u16 | v_pk_mul_lo_u16 => {
            |a, [x, y, _]| a.b.op(Op::IMul, &[x, y])
        }
        v_mul_hi_u32 | v_mul_hi_i32 => |a, [x, y, _]| high_product(a, [x, y]),
        v_mul_hi_u32_u24 | v_mul_hi_i32_i24 => |a, [x, y, _]| {
            let factors = low_24(a, [x, y]);
            high_product(a, factors)
        },
        v_mul_u32_u24 | v_mul_i32_i24 | v_mad_u32_u24 | v_mad_i32_i24 => multiply_add_24,
        v_mad_u16 | v_mad_i16 | v_pk_mad_u16 | v_pk_mad_i16 | v_mad_u32_u16 | v_mad_i32_i16 => {
            |a, [x, y, z]| {
                let product = a.b.op(Op::IMul, &[x, y]);
                sum(a, &[product, z])
            }
        }
        v_dot4_u32_u8 | v_dot4_i32_i8 | v_dot4c_i32_i8 => |a, x| dot(a, x, 8),
        v_dot8_u32_u4 | v_dot8_i32_i4 => |a, x| dot(a, x, 4),

        v_min_u32 | v_min_i32 | v_min_u16 | v_min_i16 | v_pk_min_u16 | v_pk_min_i16 => least,
        v_min3_u32 | v_min3_i32 | v_min3_u16 | v_min3_i16 => least,
        v_max_u32 | v_max_i32 | v_max_u16 | v_max_i16 | v_pk_max_u16 | v_pk_max_i16 => greatest,
        v_max3_u32 | v_max3_i32 | v_max3_u16 | v_max3_i16 => greatest,
        v_med3_u32 | v_med3_i32 | v_med3_u16 | v_med3_i16 => |a, [x, y, z]| {
            let (min, max) = (a.by_sign(Op::UMin, Op::SMin), a.by_sign(Op::UMax, Op::SMax));
            let [low, high] = [min, max].map(|op| a.b.op(op, &[y, z]));
            let raised = a.b.op(max, &[x, low]);
            a.b.op(min, &[raised, high])
        },

        v_sad_u8 => |a, x| add_distances(a, x, 8, 0),
        v_sad_hi_u8 => |a, x| add_distances(a, x, 8, 16),
        v_sad_u16 => |a, x| add_distances(a, x, 16, 0),
        v_sad_u32 => |a, x| add_distances(a, x, 32, 0),
        v_msad_u8 => |a, [x, reference, z]| {
            let zero = a.b.word(0);
            let total = masked_differences(a.b, reference, x, zero);
            sum(a, &[total, z])
        },
        v_lerp_u8 => average_bytes,
        _ => return None,
    })
}

/// The value of a narrow type that is nearest to a signed word.
pub fn saturate(b: &mut Builder, x: Value, ty: Type) -> Value {
    let (least, greatest) = match ty {
        Type::U8 => (0, u8::MAX.into()),
        Type::U16 => (0, u16::MAX.into()),
        _ => (i32::from(i16::MIN), i32::from(i16::MAX)),
    };
    let raised = b.op_word(Op::SMax, x, least as u32);
    b.op_word(Op::SMin, raised, greatest as u32)
}

/// The word nearest to a pair.
fn saturate_pair(b: &mut Builder, x: Pair, signed: bool) -> Value {
    let extension = Pair::extend(b, x.low, signed).high;
    let fits = b.op(Op::IEq, &[x.high, extension]);
    let limit = if signed {
        let sign = b.op_word(Op::SShr, x.high, 31);
        b.op_word(Op::Xor, sign, i32::MAX as u32)
    } else {
        b.word(u32::MAX)
    };
    b.select(fits, x.low, limit)
}

fn fold(b: &mut Builder, op: Op, terms: &[Value]) -> Value {
    let rest = terms[1..].iter().filter(|&&term| term != Value::ABSENT);
    rest.fold(terms[0], |result, &term| b.op(op, &[result, term]))
}

/// Each term is a word of the result's signedness.
fn sum(a: &mut Lane, terms: &[Value]) -> Value {
    if a.clamp && !a.ty.is_half() {
        let first = Pair::extend(a.b, terms[0], a.ty.is_signed());
        return saturating_sum(a, first, &terms[1..]);
    }
    let total = fold(a.b, Op::IAdd, terms);
    match (a.clamp, a.ty) {
        (false, _) => total,
        (true, Type::U16) => a.b.op_word(Op::UMin, total, u16::MAX.into()),
        (true, ty) => saturate(a.b, total, ty),
    }
}

fn saturating_sum(a: &mut Lane, first: Pair, terms: &[Value]) -> Value {
    let signed = a.ty.is_signed();
    let total = terms.iter().fold(first, |total, &term| {
        let term = Pair::extend(a.b, term, signed);
        total.plus(a.b, term)
    });
    saturate_pair(a.b, total, signed)
}

fn difference(a: &mut Lane, x: Value, y: Value) -> Value {
    let b = &mut *a.b;
    let x = if a.clamp && !a.ty.is_signed() { b.op(Op::UMax, &[x, y]) } else { x };
    let result = b.op(Op::ISub, &[x, y]);
    match (a.clamp, a.ty) {
        (true, Type::I16) => saturate(b, result, a.ty),
        (true, Type::I32) => {
            let below = b.op(Op::SLt, &[x, y]);
            let high = b.mask(below);
            saturate_pair(b, Pair { low: result, high }, true)
        }
        _ => result,
    }
}

/// Whether `x + y`, or `x - y`, overflowed as signed words to give `result`.
pub fn overflowed(b: &mut Builder, [x, y]: [Value; 2], result: Value, subtracts: bool) -> Value {
    let (fell, negative) = (b.op(Op::SLt, &[result, x]), is_negative(b, y));
    let zero = b.word(0);
    let should_fall = if subtracts { b.op(Op::SLt, &[zero, y]) } else { negative };
    b.op(Op::BoolXor, &[fell, should_fall])
}

fn high_product(a: &mut Lane, factors: [Value; 2]) -> Value {
    let op = a.by_sign(Op::UMulHigh, Op::SMulHigh);
    a.b.op(op, &factors)
}

fn low_24(a: &mut Lane, factors: [Value; 2]) -> [Value; 2] {
    factors.map(|factor| field(a.b, factor, 0, 24, a.ty.is_signed()))
}

fn multiply_add_24(a: &mut Lane, [x, y, z]: [Value; 3]) -> Value {
    let (factors, addend) = (low_24(a, [x, y]), if z == Value::ABSENT { a.b.word(0) } else { z });
    if a.clamp {
        let product = Pair::product(a.b, factors, a.ty.is_signed());
        return saturating_sum(a, product, &[addend]);
    }
    let product = a.b.op(Op::IMul, &factors);
    a.b.op(Op::IAdd, &[product, addend])
}

/// The sum of `term` over two words' matching fields of `width` bits.
pub fn sum_over_fields(
    b: &mut Builder,
    words: [Value; 2],
    width: u32,
    signed: bool,
    term: fn(&mut Builder, [Value; 2]) -> Value,
) -> Value {
    (0..32).step_by(width as usize).fold(b.word(0), |total, first| {
        let fields = words.map(|word| field(b, word, first, width, signed));
        let term = term(b, fields);
        b.op(Op::IAdd, &[total, term])
    })
}

fn dot(a: &mut Lane, [x, y, z]: [Value; 3], width: u32) -> Value {
    let total = sum_over_fields(a.b, [x, y], width, a.ty.is_signed(), |b, x| b.op(Op::IMul, &x));
    sum(a, &[total, z])
}

pub fn dot_halves(l: &mut Lifter, i: Instruction) -> Lifted {
    let mut terms = [source(l, i, 2)?; 3];
    for (half, term) in terms[1..].iter_mut().enumerate() {
        let factors = [packed_source(l, i, 0, half)?, packed_source(l, i, 1, half)?];
        *term = l.b.op(Op::IMul, &factors);
    }
    let result = sum(&mut Lane::new(&mut l.b, l.mode, i), &terms);
    write_result(l, i, result)
}

fn add_distances(a: &mut Lane, [x, y, z]: [Value; 3], width: u32, shift: u32) -> Value {
    let total = sum_over_fields(a.b, [x, y], width, false, distance);
    let total = a.b.op_word(Op::Shl, total, shift);
    sum(a, &[total, z])
}

fn least(a: &mut Lane, operands: [Value; 3]) -> Value {
    let op = a.by_sign(Op::UMin, Op::SMin);
    fold(a.b, op, &operands)
}

fn greatest(a: &mut Lane, operands: [Value; 3]) -> Value {
    let op = a.by_sign(Op::UMax, Op::SMax);
    fold(a.b, op, &operands)
}

/// The lowest bit of each byte of `round` says whether a half rounds up. No byte carries.
fn average_bytes(a: &mut Lane, [x, y, round]: [Value; 3]) -> Value {
    let b = &mut *a.b;
    let (shared, differing) = (b.op(Op::And, &[x, y]), b.op(Op::Xor, &[x, y]));
    let (halved, odd) = (b.op_word(Op::UShr, differing, 1), b.op(Op::And, &[differing, round]));
    let terms =
        [shared, b.op_word(Op::And, halved, 0x7f7f_7f7f), b.op_word(Op::And, odd, 0x0101_0101)];
    fold(b, Op::IAdd, &terms)
}
