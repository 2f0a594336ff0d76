//! Shifts a sum right term by term, so that neighbouring addresses come to share all but a constant.

use hashbrown::HashMap;

use super::known::{Knowledge, Known, field_above, low_mask, with_constant};
use crate::dominators::Dominators;
use crate::{Block, Builder, Op, Value};

/// How many instructions behind an address are looked at along any one path, and how many of those
/// may have two variable operands.
const MAX_DEPTH: Depth = Depth { steps: 12, forks: 3 };

#[derive(Clone, Copy)]
struct Depth {
    steps: u32,
    forks: u32,
}

/// A value plus a constant.
#[derive(Clone, Copy)]
struct Sum(Value, u32);

/// Builds each value once, as long as blocks are visited down the dominator tree.
pub(super) struct Quotients<'a> {
    pub b: Builder<'a>,
    dominators: &'a Dominators,
    knowledge: Knowledge,
    made: HashMap<(Op, [Value; 2]), (Value, Block)>,
}

impl<'a> Quotients<'a> {
    pub fn new(b: Builder<'a>, dominators: &'a Dominators, knowledge: Knowledge) -> Self {
        Self { b, dominators, knowledge, made: HashMap::new() }
    }

    pub fn known(&self, value: Value) -> Known {
        self.knowledge.of(self.b.function, value)
    }

    pub fn covers(&self, value: Value) -> bool {
        self.knowledge.covers(value)
    }

    /// `value >> shift`
    pub fn quotient(&mut self, value: Value, shift: u32) -> Value {
        let rough = self.divide(value, shift, MAX_DEPTH);
        let Sum(term, constant) = self.trim(rough, shift);
        self.op_word(Op::IAdd, term, constant)
    }

    /// Clears the upper bits of what [`Self::divide`] gave.
    fn trim(&mut self, rough @ Sum(term, constant): Sum, shift: u32) -> Sum {
        let mask = u32::MAX >> shift;
        if self.known(term).plus(Known::exactly(constant)).most() <= mask {
            return rough;
        }
        let sum = self.op_word(Op::IAdd, term, constant);
        Sum(self.op_word(Op::And, sum, mask), 0)
    }

    /// `value >> shift`, but for the upper `shift` bits, which may be anything.
    fn divide(&mut self, value: Value, shift: u32, depth: Depth) -> Sum {
        match self.b.function.bits(value) {
            // Keeping the sign keeps the range of a difference small.
            Some(bits) => Sum(self.b.word(0), (bits as i32 >> shift) as u32),
            None => self
                .divide_operands(value, shift, depth)
                .unwrap_or_else(|| Sum(self.op_word(Op::UShr, value, shift), 0)),
        }
    }

    fn divide_operands(&mut self, value: Value, shift: u32, depth: Depth) -> Option<Sum> {
        let (f, depth) = (&*self.b.function, Depth { steps: depth.steps.checked_sub(1)?, ..depth });
        let op = f[value].op;
        match (op, with_constant(f, value, op), f.operands(value)) {
            (Op::UShr, Some((x, count)), _) if count < 32 - shift => {
                let rough = self.divide(x, shift + count, depth);
                Some(self.trim(rough, shift + count))
            }
            (Op::Shl, Some((x, count @ ..32)), _) => self.product(x, 1 << count, shift, depth),
            (Op::IMul, Some((x, factor)), _) => self.product(x, factor, shift, depth),
            (Op::IAdd | Op::ISub | Op::Or, _, &[x, y]) => self.sum(op, [x, y], shift, depth),
            (Op::BitInsert, ..) => {
                let (base, field, first) = field_above(f, value, |it| self.known(it))?;
                (self.known(base).most() >> shift == 0).then_some(())?;
                self.product(field, 1 << first, shift, depth)
            }
            _ => None,
        }
    }

    fn product(&mut self, x: Value, factor: u32, shift: u32, depth: Depth) -> Option<Sum> {
        let taken = factor.trailing_zeros().min(shift);
        let factor = factor >> taken;
        if taken < shift && factor != 1 {
            return None;
        }
        let Sum(term, constant) = self.divide(x, shift - taken, depth);
        let term = match factor.is_power_of_two() {
            true => self.op_word(Op::Shl, term, factor.ilog2()),
            false => self.op_word(Op::IMul, term, factor),
        };
        Some(Sum(term, constant.wrapping_mul(factor)))
    }

    fn sum(&mut self, op: Op, pair: [Value; 2], shift: u32, mut depth: Depth) -> Option<Sum> {
        let [x, y] = pair.map(|it| self.known(it));
        let [low_x, low_y] = [x, y].map(|it| it.low & low_mask(shift));
        let carry = match op {
            Op::Or if x.is_apart_from(y) => 0,
            Op::Or => return None,
            _ if y.zeros() >= shift || op == Op::IAdd && x.zeros() >= shift => 0,
            _ if x.count.min(y.count) < shift => return None,
            Op::IAdd => (low_x + low_y) >> shift,
            _ => u32::from(low_x < low_y),
        };
        if pair.iter().all(|&it| self.b.function.bits(it).is_none()) {
            depth.forks = depth.forks.checked_sub(1)?;
        }
        let [x, y] = pair.map(|it| self.divide(it, shift, depth));
        let rest = y.1.wrapping_add(carry);
        Some(match op {
            Op::ISub => Sum(self.op(op, [x.0, y.0]), x.1.wrapping_sub(rest)),
            _ => Sum(self.op(Op::IAdd, [x.0, y.0]), x.1.wrapping_add(rest)),
        })
    }

    pub fn op_word(&mut self, op: Op, x: Value, constant: u32) -> Value {
        if constant == 0 && matches!(op, Op::IAdd | Op::Shl | Op::UShr) {
            return x;
        }
        let y = self.b.word(constant);
        self.op(op, [x, y])
    }

    fn op(&mut self, op: Op, operands: [Value; 2]) -> Value {
        let here = self.b.block();
        match self.made.get(&(op, operands)) {
            Some(&(value, block)) if self.dominators.dominates(block, here) => value,
            _ => {
                let value = self.b.op(op, &operands);
                self.knowledge.learn_new(self.b.function);
                self.made.insert((op, operands), (value, here));
                value
            }
        }
    }

    /// Puts an old instruction back, for what is built later to use.
    #[inline]
    pub fn keep(&mut self, value: Value) {
        self.b.place(value);
        if self.covers(value) {
            self.remember(value);
        }
    }

    fn remember(&mut self, value: Value) {
        let f = &*self.b.function;
        if let (op @ (Op::IAdd | Op::ISub | Op::IMul | Op::Shl | Op::UShr), &[x, y]) =
            (f[value].op, f.operands(value))
        {
            let operands = if op.is_commutative() && f.bits(x).is_some() { [y, x] } else { [x, y] };
            self.made.insert((op, operands), (value, self.b.block()));
        }
    }
}
