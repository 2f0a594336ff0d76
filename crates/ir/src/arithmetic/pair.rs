//! 64-bit integers as two words, which every host can compute with.

use super::{shift, word_if};
use crate::{Builder, Op, Value};

#[derive(Clone, Copy)]
pub struct Pair {
    pub low: Value,
    pub high: Value,
}

impl Pair {
    pub fn constant(b: &mut Builder, bits: u64) -> Self {
        Self { low: b.word(bits as u32), high: b.word((bits >> 32) as u32) }
    }

    pub fn extend(b: &mut Builder, low: Value, signed: bool) -> Self {
        Self { low, high: if signed { b.op_word(Op::SShr, low, 31) } else { b.word(0) } }
    }

    pub fn of_double(b: &mut Builder, x: Value) -> Self {
        Self { low: b.op(Op::Low, &[x]), high: b.op(Op::High, &[x]) }
    }

    pub fn to_double(self, b: &mut Builder) -> Value {
        b.op(Op::Pack, &[self.low, self.high])
    }

    pub fn select(b: &mut Builder, condition: Value, x: Self, y: Self) -> Self {
        Self { low: b.select(condition, x.low, y.low), high: b.select(condition, x.high, y.high) }
    }

    pub fn plus(self, b: &mut Builder, other: Self) -> Self {
        let low = b.op(Op::IAdd, &[self.low, other.low]);
        let wrapped = b.op(Op::ULt, &[low, self.low]);
        let operands = [b.op(Op::IAdd, &[self.high, other.high]), word_if(b, wrapped, 1)];
        Self { low, high: b.op(Op::IAdd, &operands) }
    }

    pub fn negated(self, b: &mut Builder) -> Self {
        let carry = b.op_word(Op::IEq, self.low, 0);
        let operands = [b.op(Op::Not, &[self.high]), word_if(b, carry, 1)];
        Self { low: b.op(Op::INeg, &[self.low]), high: b.op(Op::IAdd, &operands) }
    }

    pub fn negated_if(self, b: &mut Builder, condition: Value) -> Self {
        let negated = self.negated(b);
        Self::select(b, condition, negated, self)
    }

    /// The whole product of two words.
    pub fn product(b: &mut Builder, factors: [Value; 2], signed: bool) -> Self {
        let high = b.op(if signed { Op::SMulHigh } else { Op::UMulHigh }, &factors);
        Self { low: b.op(Op::IMul, &factors), high }
    }

    /// A bitwise operation.
    pub fn bitwise(self, b: &mut Builder, op: Op, other: Self) -> Self {
        Self { low: b.op(op, &[self.low, other.low]), high: b.op(op, &[self.high, other.high]) }
    }

    pub fn is_nonzero(self, b: &mut Builder) -> Value {
        let any = b.op(Op::Or, &[self.low, self.high]);
        b.op_word(Op::INe, any, 0)
    }

    pub fn equals(self, b: &mut Builder, other: Self) -> Value {
        let same = [[self.low, other.low], [self.high, other.high]].map(|x| b.op(Op::IEq, &x));
        b.op(Op::BoolAnd, &same)
    }

    pub fn is_less(self, b: &mut Builder, other: Self, signed: bool) -> Value {
        let by_high = b.op(if signed { Op::SLt } else { Op::ULt }, &[self.high, other.high]);
        let by_low = b.op(Op::ULt, &[self.low, other.low]);
        let tied = b.op(Op::IEq, &[self.high, other.high]);
        b.select(tied, by_low, by_high)
    }

    /// `op` is any of the three shifts, by any count.
    pub fn shifted(self, b: &mut Builder, op: Op, count: Value) -> Self {
        if op == Op::Shl {
            Self { low: shift(b, op, self.low, count), high: self.high_after_left(b, count) }
        } else {
            Self { low: self.low_after_right(b, op, count), high: shift(b, op, self.high, count) }
        }
    }

    /// The high word after a shift to the left by any count.
    pub fn high_after_left(self, b: &mut Builder, count: Value) -> Value {
        funnel(b, [self.high, self.low], [Op::Shl, Op::UShr, Op::Shl], count)
    }

    /// The low word after `op`, a shift to the right, by any count.
    pub fn low_after_right(self, b: &mut Builder, op: Op, count: Value) -> Value {
        funnel(b, [self.low, self.high], [Op::UShr, Op::Shl, op], count)
    }
}

/// `near` moves by `along`, and `far` fills the gap by `against`, or by `beyond` once `near` is gone.
fn funnel(
    b: &mut Builder,
    [near, far]: [Value; 2],
    [along, against, beyond]: [Op; 3],
    count: Value,
) -> Value {
    let width = b.word(32);
    let within = b.op(Op::ULt, &[count, width]);
    let rest = b.op(Op::ISub, &[width, count]);
    let parts = [b.op(along, &[near, count]), shift(b, against, far, rest)];
    let merged = b.op(Op::Or, &parts);
    if b.function.bits(within) == Some(1) {
        return merged;
    }
    let excess = b.op(Op::ISub, &[count, width]);
    let only_far = shift(b, beyond, far, excess);
    b.select(within, merged, only_far)
}
