//! Instructions that take floats apart, or scale them by powers of two.

use shaderd_ir::arithmetic::{Pair, Rounding, SIGN, field, insert, is_double, precise, scale};
use shaderd_ir::{Builder, Op, Resource, Type, Value};

use super::lane::{Lane, Rule};
use super::operands::{sources, write_result};
use crate::decode::{Instruction, Vector};
use crate::lift::{Lifted, Lifter};

pub fn rule(opcode: Vector) -> Option<Rule> {
    use Vector::*;
    Some(match opcode {
        v_ldexp_f16 => |a, [x, power, _]| {
            // Past this a half has overflowed or vanished, and within it a single is exact.
            let power = within(a.b, power, 64);
            let factor = power_of_two(a.b, x, power);
            precise(a.b, Op::FMul, &[x, factor])
        },
        v_ldexp_f32 | v_ldexp_f64 => |a, [x, power, _]| ldexp(a.b, a.rounding(), x, power),
        v_frexp_mant_f16 | v_frexp_mant_f32 | v_frexp_mant_f64 => |a, [x, ..]| frexp(a, x)[0],
        v_frexp_exp_i16_f16 | v_frexp_exp_i32_f32 | v_frexp_exp_i32_f64 => {
            |a, [x, ..]| frexp(a, x)[1]
        }
        _ => return None,
    })
}

/// Where the exponent lies in a single, or in the high word of a double.
#[derive(Clone, Copy)]
pub struct Layout {
    first: u32,
    pub bias: u32,
}

impl Layout {
    pub fn of(b: &Builder, x: Value) -> Self {
        if is_double(b, x) { Self { first: 20, bias: 1023 } } else { Self { first: 23, bias: 127 } }
    }

    /// The biased exponent.
    pub fn exponent(self, b: &mut Builder, x: Value) -> Value {
        let top = top_word(b, x);
        field(b, top, self.first, 31 - self.first, false)
    }
}

pub fn top_word(b: &mut Builder, x: Value) -> Value {
    if is_double(b, x) { b.op(Op::High, &[x]) } else { x }
}

pub fn with_top_word(b: &mut Builder, x: Value, high: Value) -> Value {
    if is_double(b, x) { Pair { low: b.op(Op::Low, &[x]), high }.to_double(b) } else { high }
}

fn within(b: &mut Builder, x: Value, reach: u32) -> Value {
    let raised = b.op_word(Op::SMax, x, reach.wrapping_neg());
    b.op_word(Op::SMin, raised, reach)
}

/// A normal float of the same width as `like`.
fn power_of_two(b: &mut Builder, like: Value, power: Value) -> Value {
    let (layout, zero) = (Layout::of(b, like), b.float_like(like, 0.0));
    let biased = b.op_word(Op::IAdd, power, layout.bias);
    let top = b.op_word(Op::Shl, biased, layout.first);
    with_top_word(b, zero, top)
}

/// Three factors span every result. The largest step comes last, so that only it can round.
fn ldexp(b: &mut Builder, rounding: Rounding, x: Value, power: Value) -> Value {
    let (reach, mut left) = (Layout::of(b, x).bias - 1, power);
    let steps = [(); 3].map(|()| {
        let step = within(b, left, reach);
        left = b.op(Op::ISub, &[left, step]);
        step
    });
    steps.into_iter().rev().fold(x, |x, step| {
        if b.function.bits(step) == Some(0) {
            return x;
        }
        let factor = power_of_two(b, x, step);
        rounding.multiply(b, [x, factor])
    })
}

/// The significand, from 0.5 to 1, and the exponent. Zeros, infinities and NaNs stay, with 0.
fn frexp(a: &mut Lane, x: Value) -> [Value; 2] {
    const BOOST: u32 = 64;
    let (layout, b) = (Layout::of(a.b, x), &mut *a.b);
    let exponent = layout.exponent(b, x);
    let denormal = if is_double(b, x) || !a.mode.host_flushes() {
        b.op_word(Op::IEq, exponent, 0)
    } else {
        b.bool(false)
    };
    let boosted = scale(b, x, (1_u128 << BOOST) as f64);
    let normal = b.select(denormal, boosted, x);
    let [bias, boosted_bias] = [0, BOOST].map(|boost| b.word(layout.bias - 1 + boost));
    let operands = [layout.exponent(b, normal), b.select(denormal, boosted_bias, bias)];
    let power = b.op(Op::ISub, &operands);
    let from_least = b.op_word(Op::ISub, operands[0], 1);
    let is_ordinary = b.op_word(Op::ULt, from_least, 2 * layout.bias);

    let top = top_word(b, normal);
    let top = insert(b, top, bias, layout.first, 31 - layout.first);
    let significand = with_top_word(b, normal, top);
    [b.select(is_ordinary, significand, x), b.or_zero(is_ordinary, power)]
}

/// `magnitude` with the top bit of `sign`.
pub fn with_sign(b: &mut Builder, magnitude: Value, sign: Value) -> Value {
    let top = top_word(b, magnitude);
    let parts = [b.op_word(Op::And, top, !SIGN), b.op_word(Op::And, sign, SIGN)];
    let top = b.op(Op::Or, &parts);
    with_top_word(b, magnitude, top)
}

/// The 1,201 bits of 2/π that the hardware has, highest first, and then zeros.
const TWO_OVER_PI: [u32; 41] = [
    0xa2f9836e, 0x4e441529, 0xfc2757d1, 0xf534ddc0, 0xdb629599, 0x3c439041, 0xfe5163ab, 0xdebbc561,
    0xb7246e3a, 0x424dd2e0, 0x06492eea, 0x09d1921c, 0xfe1deb1c, 0xb129a73e, 0xe88235f5, 0x2ebb4484,
    0xe99c7026, 0xb45f7e41, 0x3991d639, 0x835339f4, 0x9c845f8b, 0xbdf9283b, 0x1ff897ff, 0xde05980f,
    0xef2f118b, 0x5a0a6d1f, 0x6d367ecf, 0x27cb09b7, 0x4f463f66, 0x9e5fea2d, 0x7527bac7, 0xebe5f17b,
    0x3d0739f7, 0x8a5292ea, 0x6bfb5fb1, 0x1f8d5d08, 0x56033046, 0xfc7b0000, 0x00000000, 0x00000000,
    0x00000000,
];

/// 53 of them, for reducing an angle: those that matter at its size, or a later segment.
pub fn digits_of_two_over_pi(l: &mut Lifter, i: Instruction) -> Lifted {
    let [angle, segment] = sources(l, i)?;
    let known =
        |resource: &Resource| matches!(resource, Resource::Table(words) if *words == TWO_OVER_PI);
    let table = l.module.resources.position(known);
    let table =
        table.unwrap_or_else(|| l.module.resources.push(Resource::Table(TWO_OVER_PI.into())));
    let b = &mut l.b;
    let exponent = Layout::of(b, angle).exponent(b, angle);
    let (segment, raised) = (b.op_word(Op::And, segment, 31), b.op_word(Op::UMax, exponent, 1077));
    let parts = [b.op_word(Op::IMul, segment, 53), b.op_word(Op::ISub, raised, 1077)];
    let skipped = b.op(Op::IAdd, &parts);

    let (first, within_word) = (b.op_word(Op::UShr, skipped, 5), b.op_word(Op::And, skipped, 31));
    let first = b.op_word(Op::UMin, first, TWO_OVER_PI.len() as u32 - 3);
    let words = [0, 1, 2].map(|step| {
        let operands =
            [b.handle(table), b.op_word(Op::IAdd, first, step), Value::ABSENT, Value::ABSENT];
        b.op(Op::Fetch, &operands)
    });
    let [high, low] =
        [0, 1].map(|n| Pair { high: words[n], low: words[n + 1] }.high_after_left(b, within_word));
    let low = b.op_word(Op::And, low, !0 << 11);
    let [high, low] = [high, low].map(|word| b.inst(Op::UToF, Type::B64, 0, &[word]));
    let high = scale(b, high, (1_u64 << 32) as f64);
    let digits = precise(b, Op::FAdd, &[high, low]);

    // For the largest angles the result is raised by 2^128, so that it does not vanish.
    let [usual, boosted] = [-64_i32, 64].map(|power| b.word(power as u32));
    let is_usual = b.op_word(Op::ULt, exponent, 1968);
    let operands = [b.select(is_usual, usual, boosted), skipped];
    let power = b.op(Op::ISub, &operands);
    let result = ldexp(b, Rounding::Nearest, digits, power);
    write_result(l, i, result)
}
