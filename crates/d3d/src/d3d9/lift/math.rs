//! Direct3D 9's arithmetic, in which zero times anything is zero.

use shaderd_ir::{Builder, Op, Value, arithmetic};

use super::known::{is_finite, is_never_zero};

pub fn multiply(b: &mut Builder, x: Value, y: Value) -> Value {
    let factors = factors(b, x, y);
    b.op(Op::FMul, &factors)
}

pub fn multiply_add(b: &mut Builder, x: Value, y: Value, addend: Value) -> Value {
    let [x, y] = factors(b, x, y);
    b.op(Op::Fma, &[x, y, addend])
}

/// Each factor, or zero if the other is. Some drivers know this form, and make it one instruction.
fn factors(b: &mut Builder, x: Value, y: Value) -> [Value; 2] {
    [[x, y], [y, x]].map(|[factor, other]| {
        if factor == other || is_finite(b, factor) || is_never_zero(b, other) {
            return factor;
        }
        let zero = b.float(0.0);
        let vanishes = b.op(Op::FEq, &[other, zero]);
        b.select(vanishes, zero, factor)
    })
}

pub fn dot(b: &mut Builder, x: &[Value], y: &[Value]) -> Value {
    let first = multiply(b, x[0], y[0]);
    x.iter().zip(y).skip(1).fold(first, |sum, (&x, &y)| multiply_add(b, x, y, sum))
}

/// An operation whose second operand is a constant.
pub fn with(b: &mut Builder, op: Op, x: Value, constant: f32) -> Value {
    b.op_word(op, x, constant.to_bits())
}

pub fn clamp(b: &mut Builder, x: Value, limit: f32) -> Value {
    let raised = with(b, Op::FMax, x, -limit);
    with(b, Op::FMin, raised, limit)
}

/// `op` of the magnitude: logarithms and roots ignore the sign.
pub fn of_magnitude(b: &mut Builder, op: Op, x: Value) -> Value {
    let magnitude = if is_sum_of_squares(b, x) { x } else { b.op(Op::FAbs, &[x]) };
    b.op(op, &[magnitude])
}

/// As the dot product of a vector with itself is.
fn is_sum_of_squares(b: &Builder, mut value: Value) -> bool {
    for _ in 0..4 {
        match (b.function[value].op, b.function.operands(value)) {
            (Op::FMul, &[x, y]) => return x == y,
            (Op::Fma, &[x, y, rest]) if x == y => value = rest,
            (Op::Const, _) => return b.function[value].imm == 0,
            _ => return false,
        }
    }
    false
}

/// There is no instruction for a square root, so compilers write the reciprocal of `rsq`.
pub fn reciprocal(b: &mut Builder, x: Value) -> Value {
    match (b.function[x].op, b.function.operands(x)) {
        (Op::Rsqrt, &[square]) => b.op(Op::Sqrt, &[square]),
        _ => arithmetic::reciprocal(b, x),
    }
}

/// Anything to the power of zero is one.
pub fn power(b: &mut Builder, base: Value, exponent: Value) -> Value {
    let logarithm = of_magnitude(b, Op::Log2, base);
    let scaled = multiply(b, logarithm, exponent);
    b.op(Op::Exp2, &[scaled])
}

/// `from` where `weight` is 0, and `to` where it is 1.
pub fn mix(b: &mut Builder, weight: Value, to: Value, from: Value) -> Value {
    let difference = b.op(Op::FSub, &[to, from]);
    multiply_add(b, weight, difference, from)
}

/// ps_1_x's division, which gives 1 for a divisor of 0.
pub fn divide_or_one(b: &mut Builder, x: Value, divisor: Value) -> Value {
    let (quotient, one) = (b.op(Op::FDiv, &[x, divisor]), b.float(1.0));
    let is_zero = with(b, Op::FEq, divisor, 0.0);
    b.select(is_zero, one, quotient)
}

pub fn one_if(b: &mut Builder, condition: Value) -> Value {
    let one = b.float(1.0);
    b.or_zero(condition, one)
}
