//! Integer operations whose every case Direct3D defines.

use shaderd_ir::arithmetic::wrapping_span;
use shaderd_ir::{Builder, Op, Value};

/// Dividing by zero gives all ones, as quotient and as remainder.
pub fn divide(b: &mut Builder, dividend: Value, divisor: Value) -> [Value; 2] {
    let is_zero = b.op_word(Op::IEq, divisor, 0);
    let (safe, ones) = (b.op_word(Op::UMax, divisor, 1), b.word(u32::MAX));
    [Op::UDiv, Op::URem].map(|op| {
        let result = b.op(op, &[dividend, safe]);
        b.select(is_zero, ones, result)
    })
}

/// The sum, and 1 if it carries.
pub fn add_with_carry(b: &mut Builder, x: Value, y: Value) -> [Value; 2] {
    let sum = b.op(Op::IAdd, &[x, y]);
    [sum, one_if_below(b, sum, x)]
}

/// The difference, and 1 if it borrows.
pub fn subtract_with_borrow(b: &mut Builder, x: Value, y: Value) -> [Value; 2] {
    [b.op(Op::ISub, &[x, y]), one_if_below(b, x, y)]
}

fn one_if_below(b: &mut Builder, left: Value, right: Value) -> Value {
    let (below, one) = (b.op(Op::ULt, &[left, right]), b.word(1));
    b.or_zero(below, one)
}

/// `x` is the width, the offset and the word. `op` is either kind of extraction.
pub fn extract_field(b: &mut Builder, op: Op, x: &[Value]) -> Value {
    let [offset, width] = wrapping_span(b, x[1], x[0]);
    b.op(op, &[x[2], offset, width])
}

/// `x` is the width, the offset, the field and the word.
pub fn insert_field(b: &mut Builder, x: &[Value]) -> Value {
    let [offset, width] = wrapping_span(b, x[1], x[0]);
    b.op(Op::BitInsert, &[x[3], x[2], offset, width])
}
