//! Floats, in the cases that guests define and SPIR-V leaves open.

use super::SIGN;
use crate::{Builder, Op, Type, Value};

pub fn is_double(b: &Builder, x: Value) -> bool {
    b.function[x].ty == Type::B64
}

/// The guest's compiler has fused what it may, so the host must not fuse or reorder any more.
pub fn precise(b: &mut Builder, op: Op, operands: &[Value]) -> Value {
    b.inst(op, b.function[operands[0]].ty, 1, operands)
}

pub fn scale(b: &mut Builder, x: Value, factor: f64) -> Value {
    let factor = b.float_like(x, factor);
    precise(b, Op::FMul, &[x, factor])
}

pub fn reciprocal(b: &mut Builder, x: Value) -> Value {
    let one = b.float_like(x, 1.0);
    b.op(Op::FDiv, &[one, x])
}

/// A single, or a zero of its sign if it is smaller than `least`.
pub fn flush_below(b: &mut Builder, x: Value, least: f32) -> Value {
    let operands = [b.op(Op::FAbs, &[x]), b.float(least)];
    let tiny = b.op(Op::FLt, &operands);
    let zero = b.op_word(Op::And, x, SIGN);
    b.select(tiny, zero, x)
}

/// Factors of which zero times anything is zero. Anything below `least` counts as zero.
pub fn absorb_zero(b: &mut Builder, factors: [Value; 2], least: f32) -> [Value; 2] {
    let sizes = factors.map(|factor| b.op(Op::FAbs, &[factor]));
    let operands = [b.op(Op::FMin, &sizes), b.float(least)];
    let (has_zero, zero) = (b.op(Op::FLt, &operands), b.float(0.0));
    factors.map(|factor| b.select(has_zero, zero, factor))
}

/// Saturates, and takes NaN to 0.
pub fn to_signed(b: &mut Builder, x: Value) -> Value {
    let saturated = saturating(b, Op::FToS, x, i32::MIN.into(), i32::MAX as u32);
    let (is_nan, zero) = (b.op(Op::IsNan, &[x]), b.word(0));
    b.select(is_nan, zero, saturated)
}

/// Saturates, and takes NaN to 0.
pub fn to_unsigned(b: &mut Builder, x: Value) -> Value {
    saturating(b, Op::FToU, x, 0.0, u32::MAX)
}

/// NaN becomes `min`. A single cannot hold `max`, so the top is cut after converting.
fn saturating(b: &mut Builder, convert: Op, x: Value, min: f64, max: u32) -> Value {
    let [floor, ceiling] = [min, f64::from(max) + 1.0].map(|bound| b.float_like(x, bound));
    let raised = b.op(Op::FMax, &[x, floor]);
    let converted = b.op(convert, &[raised]);
    let (too_large, max) = (b.op(Op::FLe, &[ceiling, x]), b.word(max));
    b.select(too_large, max, converted)
}
