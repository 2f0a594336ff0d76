//! What each atomic does, to 32 or 64 bits of a buffer, an image or a data share.

use shaderd_ir::arithmetic::{Pair, SIGN, is_negative, precise};
use shaderd_ir::cell::Cell;
use shaderd_ir::{Atomic, Barrier, Builder, Op, Type, Value};

use crate::lift::deferred::{Words, guarded};

/// One with two operands takes the new value first, and then the comparand.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Update {
    Native(Atomic),
    Subtract,
    /// The operand less the old value.
    SubtractFrom,
    SubtractOrZero,
    /// Subtracts the first operand if it can, and otherwise adds the second.
    Wrap,
    /// Counts up to the operand, and then starts again from 0.
    Increment,
    /// Counts down to 0, and then starts again from the operand.
    Decrement,
    /// Clears the bits of the first operand, and sets those of the second.
    MaskOr,
    /// If the operand's top bit is set, stores the rest of it.
    ExchangeIfMarked,
    /// A sum, minimum or maximum.
    Float(Op),
    FloatCompareExchange,
}

impl Update {
    /// In the order of the buffer, flat and image instructions.
    pub fn numbered(number: u16) -> Option<Self> {
        use Atomic::*;
        Some(match number {
            0..=2 => Self::Native([Exchange, CompareExchange, Add][usize::from(number)]),
            3 => Self::Subtract,
            4 => Self::SubtractOrZero,
            5..=11 => Self::Native([SMin, UMin, SMax, UMax, And, Or, Xor][usize::from(number - 5)]),
            12 => Self::Increment,
            13 => Self::Decrement,
            14 => Self::FloatCompareExchange,
            15 => Self::Float(Op::FMin),
            16 => Self::Float(Op::FMax),
            _ => return None,
        })
    }

    pub fn compares(self) -> bool {
        matches!(self, Self::Native(Atomic::CompareExchange) | Self::FloatCompareExchange)
    }

    pub fn operands(self) -> usize {
        1 + usize::from(self.compares() || matches!(self, Self::Wrap | Self::MaskOr))
    }

    /// Whether 64 bits can be updated a word at a time, if the old value is not wanted.
    pub(super) fn can_split(self) -> bool {
        use Atomic::*;
        matches!(self, Self::Subtract | Self::Native(Add | And | Or | Xor))
    }

    /// Gives the old value.
    pub fn on_word(self, b: &mut Builder, cell: Cell, data: &[Value]) -> Value {
        match self {
            Self::Native(Atomic::CompareExchange) => cell.swap_if(b, data[1], data[0]),
            Self::Native(atomic) => cell.atomic(b, atomic, data[0]),
            Self::Subtract => {
                let negated = b.op(Op::INeg, &[data[0]]);
                cell.atomic(b, Atomic::Add, negated)
            }
            _ => {
                let guess = b.word(0);
                cell.update(b, guess, |b, old| {
                    let [old, x, y] = [old, data[0], data[data.len() - 1]]
                        .map(|word| Pair::extend(b, word, false));
                    self.new_value(b, Type::B32, old, x, y).low
                })
            }
        }
    }

    pub(super) fn in_halves(self, b: &mut Builder, cells: [Cell; 2], data: &[Value]) -> Words {
        let operand = Pair { low: data[0], high: data[1] };
        let (atomic, operand) = match self {
            Self::Native(atomic) => (atomic, operand),
            _ => (Atomic::Add, operand.negated(b)),
        };
        Cell::update_pair(b, cells, atomic, [operand.low, operand.high]);
        Words::from_elem(b.word(0), 2)
    }

    /// The work is inside the loop, so that lanes which wait cannot hold back the one that has the
    /// lock.
    pub(super) fn under_lock(
        self,
        b: &mut Builder,
        lock: Cell,
        cells: [Cell; 2],
        data: &[Value],
    ) -> Words {
        let fence = Barrier { shared_memory: true, ..Barrier::default() }.to_immediate();
        let [free, taken] = [0, 1].map(|state| b.word(state));
        let [attempt, done] = [(); 2].map(|()| b.function.add_block());
        b.jump(attempt);
        b.switch_to(attempt);
        let state = lock.swap_if(b, free, taken);
        let is_mine = b.op(Op::IEq, &[state, free]);
        let old = guarded(b, is_mine, 2, |b| {
            b.inst(Op::Barrier, Type::Void, fence, &[]);
            // Atomics, since a load and a store would look like code that counts on lock step.
            let [low, high] = cells.map(|cell| cell.atomic(b, Atomic::Or, free));
            let pair = |first: usize| Pair { low: data[first], high: data[first + 1] };
            let new =
                self.new_value(b, Type::B64, Pair { low, high }, pair(0), pair(data.len() - 2));
            cells[0].atomic(b, Atomic::Exchange, new.low);
            cells[1].atomic(b, Atomic::Exchange, new.high);
            b.inst(Op::Barrier, Type::Void, fence, &[]);
            lock.atomic(b, Atomic::Exchange, free);
            Words::from_slice(&[low, high])
        });
        b.branch(is_mine, done, attempt);
        b.switch_to(done);
        old
    }

    /// A word is the low half of a pair, whose high half folds away.
    fn new_value(self, b: &mut Builder, ty: Type, old: Pair, x: Pair, y: Pair) -> Pair {
        let is_long = ty == Type::B64;
        let float =
            |b: &mut Builder, pair: Pair| if is_long { pair.to_double(b) } else { pair.low };
        let minus = |b: &mut Builder, left: Pair, right: Pair| {
            let negated = right.negated(b);
            left.plus(b, negated)
        };
        let [zero, one] = [0, 1].map(|bits| Pair::constant(b, bits));
        let (condition, if_true, if_false) = match self {
            Self::Native(Atomic::Exchange) => return x,
            Self::Native(Atomic::Add) => return old.plus(b, x),
            Self::Native(Atomic::And) => return old.bitwise(b, Op::And, x),
            Self::Native(Atomic::Or) => return old.bitwise(b, Op::Or, x),
            Self::Native(Atomic::Xor) => return old.bitwise(b, Op::Xor, x),
            Self::Subtract => return minus(b, old, x),
            Self::SubtractFrom => return minus(b, x, old),
            Self::MaskOr => {
                return old.bitwise(b, Op::Or, x).bitwise(b, Op::Xor, x).bitwise(b, Op::Or, y);
            }
            Self::Float(op) => {
                let operands = [old, x].map(|pair| float(b, pair));
                let result =
                    if op == Op::FAdd { precise(b, op, &operands) } else { b.op(op, &operands) };
                return if is_long {
                    Pair::of_double(b, result)
                } else {
                    Pair { low: result, ..zero }
                };
            }
            Self::Native(Atomic::CompareExchange) => (old.equals(b, y), x, old),
            Self::FloatCompareExchange => {
                let operands = [old, y].map(|pair| float(b, pair));
                (b.op(Op::FEq, &operands), x, old)
            }
            Self::Native(Atomic::SMin) => (old.is_less(b, x, true), old, x),
            Self::Native(Atomic::UMin) => (old.is_less(b, x, false), old, x),
            Self::Native(Atomic::SMax) => (old.is_less(b, x, true), x, old),
            Self::Native(Atomic::UMax) => (old.is_less(b, x, false), x, old),
            Self::ExchangeIfMarked => {
                let rest = Pair { low: b.op_word(Op::And, x.low, !SIGN), ..zero };
                (is_negative(b, x.low), rest, old)
            }
            Self::SubtractOrZero => (old.is_less(b, x, false), zero, minus(b, old, x)),
            Self::Wrap => (old.is_less(b, x, false), old.plus(b, y), minus(b, old, x)),
            Self::Increment => (old.is_less(b, x, false), old.plus(b, one), zero),
            Self::Decrement => {
                // Zero wraps to the largest number, and so becomes the operand too.
                let previous = minus(b, old, one);
                (previous.is_less(b, x, false), previous, x)
            }
        };
        Pair::select(b, condition, if_true, if_false)
    }
}
