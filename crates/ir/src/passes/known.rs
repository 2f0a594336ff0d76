//! What is sure of each word before the shader runs: its range, and its lowest bits.

use index_vec::IndexVec;

use crate::dominators::Dominators;
use crate::{BuiltIn, Function, Module, Op, Type, Value};

#[derive(Clone, Copy)]
pub(crate) struct Known {
    /// The word is `start` plus at most `span`. The sum may wrap, so a range can straddle zero.
    start: u32,
    span: u32,
    /// So many of its lowest bits are those of `low`, whose others are zero.
    pub count: u32,
    pub low: u32,
}

/// A word with its lowest `count` bits set.
pub(super) fn low_mask(count: u32) -> u32 {
    !u32::MAX.unbounded_shl(count)
}

impl Known {
    const NOTHING: Self = Self::at_most(u32::MAX);

    const fn at_most(span: u32) -> Self {
        Self { start: 0, span, count: 0, low: 0 }
    }

    pub fn exactly(word: u32) -> Self {
        Self { start: word, span: 0, count: 32, low: word }
    }

    fn with_low(self, count: u32, low: u32) -> Self {
        Self { count: count.min(32), low: low & low_mask(count), ..self }
    }

    pub fn most(self) -> u32 {
        self.start.saturating_add(self.span)
    }

    pub fn least(self) -> u32 {
        self.start.checked_add(self.span).map_or(0, |_| self.start)
    }

    pub fn zeros(self) -> u32 {
        self.count.min(self.low.trailing_zeros())
    }

    /// Whether one lies wholly in the other's low zeros, so that their `or` is their sum.
    pub fn is_apart_from(self, other: Self) -> bool {
        self.most() <= low_mask(other.zeros()) || other.most() <= low_mask(self.zeros())
    }

    fn between(least: u32, most: u32) -> Self {
        Self { start: least, ..Self::at_most(most - least) }
    }

    pub fn plus(self, other: Self) -> Self {
        let (start, span) =
            (self.start.wrapping_add(other.start), self.span.saturating_add(other.span));
        Self { start, span, ..self }
            .with_low(self.count.min(other.count), self.low.wrapping_add(other.low))
    }

    fn negated(self) -> Self {
        let start = self.start.wrapping_add(self.span).wrapping_neg();
        Self { start, ..self }.with_low(self.count, self.low.wrapping_neg())
    }

    fn scaled(self, factor: u32) -> Self {
        let (start, span) = (self.start.wrapping_mul(factor), self.span.saturating_mul(factor));
        Self { start, span, ..self }
            .with_low(self.count + factor.trailing_zeros(), self.low.wrapping_mul(factor))
    }

    fn times(self, other: Self) -> Self {
        match (self.span, other.span) {
            (0, _) => other.scaled(self.start),
            (_, 0) => self.scaled(other.start),
            _ => Self::at_most(self.most().saturating_mul(other.most()))
                .with_low(self.zeros() + other.zeros(), 0),
        }
    }

    fn shifted_right(self, count: u32) -> Self {
        Self::between(self.least() >> count, self.most() >> count)
            .with_low(self.count.saturating_sub(count), self.low >> count)
    }

    fn either(self, other: Self) -> Self {
        let agreeing = (self.low ^ other.low).trailing_zeros();
        Self::between(self.least().min(other.least()), self.most().max(other.most()))
            .with_low(self.count.min(other.count).min(agreeing), self.low)
    }
}

pub(crate) struct Knowledge {
    known: IndexVec<Value, Known>,
    is_covered: IndexVec<Value, bool>,
}

impl Knowledge {
    /// Covers the values that are `wanted`, and those behind them. It takes one sweep, so all that
    /// is known round a loop is the lowest bits of its counters.
    pub fn find(module: &Module, dominators: &Dominators, mut wanted: Vec<Value>) -> Self {
        let f = &module.function;
        let mut is_covered = f.value_table(false);
        while let Some(value) = wanted.pop() {
            if f[value].ty == Type::B32
                && !std::mem::replace(&mut is_covered[value], true)
                && follows_from_operands(f[value].op)
            {
                wanted.extend_from_slice(f.operands(value));
            }
        }
        let mut this = Self { known: f.value_table(Known::NOTHING), is_covered };
        for &block in &dominators.reverse_postorder {
            for &value in &f[block].insts {
                if this.is_covered[value] {
                    let id =
                        invocations_along(module, value).map(|it| Known::at_most(it.max(1) - 1));
                    this.known[value] =
                        id.or_else(|| this.infer(f, value)).unwrap_or(Known::NOTHING);
                }
            }
        }
        this
    }

    pub fn covers(&self, value: Value) -> bool {
        self.is_covered.get(value) == Some(&true)
    }

    /// Takes in the values that have been made since.
    pub fn learn_new(&mut self, f: &Function) {
        while self.known.len() < f.value_count() {
            let value = self.known.next_idx();
            let known = (f[value].ty == Type::B32).then(|| self.infer(f, value)).flatten();
            self.known.push(known.unwrap_or(Known::NOTHING));
        }
    }

    pub fn of(&self, f: &Function, value: Value) -> Known {
        match f.bits(value) {
            Some(bits) => Known::exactly(bits as u32),
            None => self.known.get(value).copied().unwrap_or(Known::NOTHING),
        }
    }

    fn infer(&self, f: &Function, value: Value) -> Option<Known> {
        let (op, operands) = (f[value].op, f.operands(value));
        let of = |index: usize| self.of(f, operands[index]);
        let count =
            |index: usize| f.bits(operands[index]).filter(|&it| it < 32).map(|it| it as u32);
        Some(match op {
            Op::IAdd => of(0).plus(of(1)),
            Op::ISub => of(0).plus(of(1).negated()),
            Op::INeg => of(0).negated(),
            Op::IMul => of(0).times(of(1)),
            Op::Shl => of(0).scaled(1 << count(1)?),
            Op::UShr => of(0).shifted_right(count(1)?),
            Op::SShr if of(0).most() < 1 << 31 => of(0).shifted_right(count(1)?),
            Op::UBitExtract if count(1)? + count(2)? <= 32 => {
                Known::at_most(low_mask(count(2)?).min(of(0).most() >> count(1)?))
            }
            Op::BitInsert => {
                let (base, field, first) = field_above(f, value, |it| self.of(f, it))?;
                self.of(f, field).scaled(1 << first).plus(self.of(f, base))
            }
            Op::And => {
                let (x, y) = (of(0), of(1));
                let count = x.count.min(y.count).max(x.zeros()).max(y.zeros());
                Known::at_most(x.most().min(y.most())).with_low(count, x.low & y.low)
            }
            Op::Or | Op::Xor => {
                let (x, y) = (of(0), of(1));
                let ones = u32::MAX.unbounded_shr((x.most() | y.most()).leading_zeros());
                let low = if op == Op::Or { x.low | y.low } else { x.low ^ y.low };
                Known::at_most(x.most().saturating_add(y.most()).min(ones))
                    .with_low(x.count.min(y.count), low)
            }
            Op::UMin => {
                Known { start: 0, span: of(0).most().min(of(1).most()), ..of(0).either(of(1)) }
            }
            Op::WaveLane => Known::at_most(f[value].imm as u32 - 1),
            Op::Confine => Known::at_most(of(1).most()),
            Op::Select => of(1).either(of(2)),
            Op::Phi => match Counter::of(f, value) {
                Some(Counter { first, step }) => {
                    let Known { count, low, .. } = self.of(f, first);
                    Known::NOTHING.with_low(count.min(step.trailing_zeros()), low)
                }
                None => (0..operands.len()).map(of).reduce(Known::either)?,
            },
            _ => return None,
        })
    }
}

fn follows_from_operands(op: Op) -> bool {
    use Op::*;
    matches!(op, IAdd | ISub | INeg | IMul | Shl | UShr | SShr | UBitExtract | BitInsert)
        || matches!(op, And | Or | Xor | UMin | Confine | Select | Phi)
}

/// A phi that grows by a constant at each turn of its loop.
pub(crate) struct Counter {
    pub first: Value,
    pub step: u32,
}

impl Counter {
    pub fn of(f: &Function, phi: Value) -> Option<Self> {
        let (Op::Phi, &[x, y]) = (f[phi].op, f.operands(phi)) else { return None };
        [[x, y], [y, x]].into_iter().find_map(|[first, next]| {
            let (from, step) = with_constant(f, next, Op::IAdd)?;
            (from == phi).then_some(Self { first, step })
        })
    }
}

/// The base, the field and the first bit of an insertion that is just `base + (field << first)`.
pub(crate) fn field_above(
    f: &Function,
    insertion: Value,
    known: impl Fn(Value) -> Known,
) -> Option<(Value, Value, u32)> {
    let &[base, field, first, width] = f.operands(insertion) else { return None };
    let (first, width) = (f.bits(first).filter(|&it| it < 32)?, f.bits(width)?);
    let fits = |value, bits: u64| known(value).most() <= low_mask(bits as u32);
    let is_whole = first + width == 32 || first + width < 32 && fits(field, width);
    (is_whole && fits(base, first)).then_some((base, field, first as u32))
}

/// The two operands of an `op` of which one is constant, that one last.
pub(crate) fn with_constant(f: &Function, value: Value, op: Op) -> Option<(Value, u32)> {
    let &[x, y] = f.operands(value) else { return None };
    if f[value].op != op {
        return None;
    }
    let swapped = || Some((y, f.bits(x).filter(|_| op.is_commutative())?));
    f.bits(y).map(|bits| (x, bits)).or_else(swapped).map(|(other, bits)| (other, bits as u32))
}

/// What a local invocation's index, or an axis of its id, counts up to.
fn invocations_along(module: &Module, value: Value) -> Option<u32> {
    let size = module.modes.workgroup_size?;
    match module.built_in(value)? {
        BuiltIn::LocalInvocationId => size.get(module.function[value].imm as usize).copied(),
        BuiltIn::LocalInvocationIndex => size.into_iter().try_fold(1, u32::checked_mul),
        _ => None,
    }
}
