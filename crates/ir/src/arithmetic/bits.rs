//! Fields, shifts and tests of one word.

use crate::{Builder, Op, Value};

pub const SIGN: u32 = 1 << 31;

pub fn apply_if(b: &mut Builder, wanted: bool, op: Op, x: Value) -> Value {
    if wanted { b.op(op, &[x]) } else { x }
}

/// Some bits of a word, extended. They must lie inside it.
pub fn field(b: &mut Builder, x: Value, first: u32, count: u32, signed: bool) -> Value {
    if first + count == 32 {
        b.op_word(if signed { Op::SShr } else { Op::UShr }, x, first)
    } else if first == 0 && !signed {
        b.op_word(Op::And, x, (1 << count) - 1)
    } else {
        let operands = [x, b.word(first), b.word(count)];
        b.op(if signed { Op::SBitExtract } else { Op::UBitExtract }, &operands)
    }
}

pub fn insert(b: &mut Builder, base: Value, x: Value, first: u32, count: u32) -> Value {
    let operands = [base, x, b.word(first), b.word(count)];
    b.op(Op::BitInsert, &operands)
}

pub fn has_bits(b: &mut Builder, x: Value, mask: u32) -> Value {
    let masked = b.op_word(Op::And, x, mask);
    b.op_word(Op::INe, masked, 0)
}

pub fn is_negative(b: &mut Builder, x: Value) -> Value {
    b.op_word(Op::SLt, x, 0)
}

/// `word` if `condition` holds, else zero.
pub fn word_if(b: &mut Builder, condition: Value, word: u32) -> Value {
    let word = b.word(word);
    b.or_zero(condition, word)
}

/// A shift by any count: from 32 on, every bit is shifted out.
pub fn shift(b: &mut Builder, op: Op, x: Value, count: Value) -> Value {
    if op == Op::SShr {
        let count = b.op_word(Op::UMin, count, 31);
        return b.op(op, &[x, count]);
    }
    let within = b.op_word(Op::ULt, count, 32);
    let shifted = b.op(op, &[x, count]);
    b.or_zero(within, shifted)
}

/// A shift of whose count only the low five bits matter.
pub fn wrapping_shift(b: &mut Builder, op: Op, x: Value, count: Value) -> Value {
    let count = b.op_word(Op::And, count, 31);
    b.op(op, &[x, count])
}

/// A search for the highest bit that counts from bit 31, and gives -1 if it finds nothing.
pub fn count_from_top(b: &mut Builder, search: Op, x: Value) -> Value {
    let position = b.op(search, &[x]);
    let (missing, from_top) = (is_negative(b, position), b.op_word(Op::Xor, position, 31));
    b.select(missing, position, from_top)
}

/// An offset and a width that count five bits each, cut so that the field stops at bit 31.
pub fn wrapping_span(b: &mut Builder, offset: Value, width: Value) -> [Value; 2] {
    let [offset, width] = [offset, width].map(|value| b.op_word(Op::And, value, 31));
    let all = b.word(32);
    let room = b.op(Op::ISub, &[all, offset]);
    [offset, b.op(Op::UMin, &[width, room])]
}

/// How far apart two unsigned words are.
pub fn distance(b: &mut Builder, operands: [Value; 2]) -> Value {
    let ends = [Op::UMax, Op::UMin].map(|op| b.op(op, &operands));
    b.op(Op::ISub, &ends)
}

/// Adds the distance of each pair of bytes to `start`, bar those whose reference is 0.
pub fn masked_differences(b: &mut Builder, reference: Value, source: Value, start: Value) -> Value {
    [0, 8, 16, 24].into_iter().fold(start, |sum, offset| {
        let bytes = [reference, source].map(|word| field(b, word, offset, 8, false));
        let (counts, difference) = (b.op_word(Op::INe, bytes[0], 0), distance(b, bytes));
        let term = b.or_zero(counts, difference);
        b.op(Op::IAdd, &[sum, term])
    })
}
