//! 64-bit integers as two words, which every host can compute with.

use shaderd_ir::{Builder, Op, Value};

use super::operands::word_if;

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
