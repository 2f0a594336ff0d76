//! Integers of 64 bits. Only division needs the host to have them.

use shaderd_ir::arithmetic::{
    Pair, apply_if, is_double, is_negative, precise, scale, to_unsigned, word_if,
};
use shaderd_ir::{Builder, Op, Type, Value};

use crate::decode::Binary;

const TWO_TO_32: f64 = (1_u64 << 32) as f64;

pub(super) fn operator(b: &mut Builder, operator: Binary, x: Pair, y: Pair) -> Pair {
    let mut shift = |op| {
        let count = b.op_word(Op::And, y.low, 63);
        x.shifted(b, op, count)
    };
    match operator {
        Binary::Shl => shift(Op::Shl),
        Binary::LShr => shift(Op::UShr),
        Binary::AShr => shift(Op::SShr),
        Binary::Add => x.plus(b, y),
        Binary::Sub => minus(b, x, y),
        Binary::Mul => times(b, x, y),
        Binary::And => x.bitwise(b, Op::And, y),
        Binary::Or => x.bitwise(b, Op::Or, y),
        Binary::Xor => x.bitwise(b, Op::Xor, y),
        Binary::UDiv | Binary::URem => divide(b, x, y, operator == Binary::URem),
        Binary::SDiv | Binary::SRem => {
            let signs = [x, y].map(|operand| is_negative(b, operand.high));
            let [dividend, divisor] = [x.negated_if(b, signs[0]), y.negated_if(b, signs[1])];
            let sign = if operator == Binary::SRem { signs[0] } else { b.op(Op::BoolXor, &signs) };
            divide(b, dividend, divisor, operator == Binary::SRem).negated_if(b, sign)
        }
    }
}

fn minus(b: &mut Builder, x: Pair, y: Pair) -> Pair {
    let borrows = b.op(Op::ULt, &[x.low, y.low]);
    let parts = [b.op(Op::ISub, &[x.high, y.high]), word_if(b, borrows, 1)];
    Pair { low: b.op(Op::ISub, &[x.low, y.low]), high: b.op(Op::ISub, &parts) }
}

pub(super) fn times(b: &mut Builder, x: Pair, y: Pair) -> Pair {
    let Pair { low, high } = Pair::product(b, [x.low, y.low], false);
    let high = [[x.low, y.high], [x.high, y.low]].iter().fold(high, |sum, factors| {
        let term = b.op(Op::IMul, factors);
        b.op(Op::IAdd, &[sum, term])
    });
    Pair { low, high }
}

/// Dividing by zero gives all ones, as with words.
fn divide(b: &mut Builder, x: Pair, y: Pair, wants_remainder: bool) -> Pair {
    let (is_valid, ones) = (y.is_nonzero(b), Pair::constant(b, u64::MAX));
    let operands = [x, Pair::select(b, is_valid, y, ones)].map(|operand| to_vector(b, operand));
    let quotient = b.inst(Op::LongDivide, Type::Vec2, 0, &operands);
    let mut result = of_vector(b, quotient);
    if wants_remainder {
        let taken = times(b, result, y);
        result = minus(b, x, taken);
    }
    Pair::select(b, is_valid, result, ones)
}

pub(super) fn to_vector(b: &mut Builder, x: Pair) -> Value {
    x.high.present().map_or(x.low, |high| b.vector(&[x.low, high]))
}

/// A word stands for the low half alone.
pub(super) fn of_vector(b: &mut Builder, vector: Value) -> Pair {
    let is_long = b.function[vector].ty == Type::Vec2;
    Pair {
        low: b.extract(vector, 0),
        high: if is_long { b.extract(vector, 1) } else { Value::ABSENT },
    }
}

pub(super) fn reversed(b: &mut Builder, x: Pair) -> Pair {
    Pair { low: b.op(Op::BitReverse, &[x.high]), high: b.op(Op::BitReverse, &[x.low]) }
}

/// `BitCount`, or one of the searches for a bit.
pub(super) fn search(b: &mut Builder, op: Op, x: Pair) -> Value {
    if op == Op::SFindMsb {
        let sign = b.op_word(Op::SShr, x.high, 31);
        let flipped = x.bitwise(b, Op::Xor, Pair { low: sign, high: sign });
        return search(b, Op::UFindMsb, flipped);
    }
    let [low, high] = [x.low, x.high].map(|word| b.op(op, &[word]));
    if op == Op::BitCount {
        return b.op(Op::IAdd, &[low, high]);
    }
    // This leaves -1 as it is.
    let high = b.op_word(Op::Or, high, 32);
    b.op(if op == Op::FindLsb { Op::UMin } else { Op::SMax }, &[low, high])
}

/// To a single or a double, rounded once.
pub(super) fn to_float(b: &mut Builder, x: Pair, signed: bool, ty: Type) -> Value {
    let negative = if signed { is_negative(b, x.high) } else { b.bool(false) };
    let x = x.negated_if(b, negative);
    let size = if ty == Type::B64 {
        let [low, high] = [x.low, x.high].map(|word| b.inst(Op::UToF, ty, 0, &[word]));
        let high = scale(b, high, TWO_TO_32);
        precise(b, Op::FAdd, &[high, low])
    } else {
        // The top 32 bits, whose last says whether any below them is set.
        let top = b.op(Op::UFindMsb, &[x.high]);
        let excess = b.op_word(Op::IAdd, top, 1);
        let kept = x.low_after_right(b, Op::UShr, excess);
        let restored = Pair::extend(b, kept, false).shifted(b, Op::Shl, excess);
        let is_inexact = b.op(Op::INe, &[restored.low, x.low]);
        let parts = [kept, word_if(b, is_inexact, 1)];
        let odd = b.op(Op::Or, &parts);
        let parts = [b.op(Op::UToF, &[odd]), b.op_word(Op::Shl, excess, 23)];
        b.op(Op::IAdd, &parts)
    };
    let negated = b.op(Op::FNeg, &[size]);
    b.select(negative, negated, size)
}

/// From a single or a double, toward zero. LLVM leaves undefined what does not fit.
pub(super) fn of_float(b: &mut Builder, x: Value, signed: bool) -> Pair {
    let size = apply_if(b, signed, Op::FAbs, x);
    let scaled = scale(b, size, TWO_TO_32.recip());
    let high = to_unsigned(b, scaled);
    let whole = b.inst(Op::UToF, if is_double(b, x) { Type::B64 } else { Type::B32 }, 0, &[high]);
    let taken = scale(b, whole, TWO_TO_32);
    let rest = precise(b, Op::FSub, &[size, taken]);
    let (low, zero) = (to_unsigned(b, rest), b.float_like(x, 0.0));
    let negative = if signed { b.op(Op::FLt, &[x, zero]) } else { b.bool(false) };
    Pair { low, high }.negated_if(b, negative)
}
