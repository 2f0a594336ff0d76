//! Comparisons by a test, which has a bit each for less, equal, greater and, of floats, unordered.

use shaderd_guest::Comparison;

use super::apply_if;
use crate::{Builder, Op, Value};

pub fn compare_integers(b: &mut Builder, test: u32, signed: bool, [x, y]: [Value; 2]) -> Value {
    let (less, at_most) = if signed { (Op::SLt, Op::SLe) } else { (Op::ULt, Op::ULe) };
    match test {
        1 => b.op(less, &[x, y]),
        2 => b.op(Op::IEq, &[x, y]),
        3 => b.op(at_most, &[x, y]),
        4 => b.op(less, &[y, x]),
        5 => b.op(Op::INe, &[x, y]),
        6 => b.op(at_most, &[y, x]),
        _ => b.bool(test != 0),
    }
}

/// An integer test, given whether the first operand is less and whether it is equal.
pub fn test_order(b: &mut Builder, test: u32, less: Value, equal: Value) -> Value {
    let inverted = test & 4 != 0;
    let holds = match if inverted { 7 - test } else { test } {
        0 => b.bool(false),
        1 => less,
        2 => equal,
        _ => b.op(Op::BoolOr, &[less, equal]),
    };
    apply_if(b, inverted, Op::BoolNot, holds)
}

pub fn compare_floats(b: &mut Builder, test: u32, [x, y]: [Value; 2]) -> Value {
    let inverted = test & 8 != 0;
    let holds = match if inverted { 15 - test } else { test } {
        0 => b.bool(false),
        1 => b.op(Op::FLt, &[x, y]),
        2 => b.op(Op::FEq, &[x, y]),
        3 => b.op(Op::FLe, &[x, y]),
        4 => b.op(Op::FLt, &[y, x]),
        5 => {
            let sides = [b.op(Op::FLt, &[x, y]), b.op(Op::FLt, &[y, x])];
            b.op(Op::BoolOr, &sides)
        }
        6 => b.op(Op::FLe, &[y, x]),
        _ => {
            let nans = [x, y].map(|operand| b.op(Op::IsNan, &[operand]));
            let unordered = b.op(Op::BoolOr, &nans);
            b.op(Op::BoolNot, &[unordered])
        }
    };
    apply_if(b, inverted, Op::BoolNot, holds)
}

/// Compares floats as fixed function does: a NaN is unequal to everything, and passes `Always`.
pub fn satisfies(b: &mut Builder, comparison: Comparison, operands: [Value; 2]) -> Value {
    match comparison {
        Comparison::NotEqual => b.op(Op::FNe, &operands),
        Comparison::Always => b.bool(true),
        ordered => compare_floats(b, ordered as u32, operands),
    }
}
