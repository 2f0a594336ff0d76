//! Wave operations. A wave is the host's subgroup, whatever its size.
//!
//! Vulkan may let helper lanes take part, and Direct3D does not. They are kept out by what they
//! contribute rather than by a branch, so the lanes that meet at an operation stay the guest's.

use shaderd_guest::{Feature, Stage};
use shaderd_ir::arithmetic::{Pair, field};
use shaderd_ir::{BuiltIn, Op, Type, Value};

use super::{Call, Lifted, Lifter, Number, Numeric, Operand, choice, wrong_type};
use crate::decode::Operation;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Reduction {
    Sum,
    Product,
    Min { signed: bool },
    Max { signed: bool },
    And,
    Or,
    Xor,
}

/// Whose values a lane's result is made of.
#[derive(Clone, Copy)]
pub(super) struct Among {
    /// Whether this lane contributes.
    pub takes_part: Value,
    /// Only the lanes before it count.
    pub is_prefix: bool,
}

impl Lifter<'_, '_> {
    pub fn wave(&mut self, c: &Call) -> Lifted<Operand> {
        use Operation::*;
        if !matches!(self.module.stage, Stage::Fragment | Stage::Compute) {
            self.recorder.require(Feature::SubgroupsInAllStages)?;
        }
        self.module.modes.reconverges = true;
        let live = self.is_live();
        Ok(Operand::Number(match c.operation {
            WaveGetLaneIndex => Number::word(self.lane()),
            WaveGetLaneCount => Number::word(self.linker().built_in(BuiltIn::SubgroupSize)),
            WaveIsFirstLane => {
                let lanes = [self.first_lane(live), self.lane()];
                Number::truth(self.b.op(Op::IEq, &lanes))
            }
            WaveAnyTrue => {
                self.truth(c.arguments[0]).map(|vote| Number::truth(self.any(live, vote)))?
            }
            WaveAllTrue => self.truth(c.arguments[0]).map(|vote| self.all(live, vote))?,
            WaveActiveAllEqual => {
                let x = self.number(c.arguments[0])?;
                let first = self.read_first(live, x);
                let is_same = self.equal(x, first);
                self.all(live, is_same)
            }
            WaveActiveBallot => {
                let ballot = self.truth(c.arguments[0]).map(|vote| self.ballot(live, vote))?;
                let words = self.ballot_words(ballot);
                return Ok(self.words(&words));
            }
            WaveAllBitCount | WavePrefixBitCount => {
                let ballot = self.truth(c.arguments[0]).map(|vote| self.ballot(live, vote))?;
                let imm = if c.operation == WavePrefixBitCount { Op::PREFIX } else { 0 };
                Number::word(self.b.inst(Op::BallotCount, Type::B32, imm, &[ballot]))
            }
            WaveReadLaneFirst => self.number(c.arguments[0]).map(|x| self.read_first(live, x))?,
            WaveReadLaneAt => {
                let (x, lane) = (self.number(c.arguments[0])?, self.word(c.arguments[1])?);
                self.read_lane(x, lane)
            }
            WaveMatch => return self.match_lanes(c, live),
            WaveMultiPrefixOp | WaveMultiPrefixBitCount => self.multi_prefix(c, live)?,
            _ => self.reduction(c, live)?,
        }))
    }

    fn is_live(&mut self) -> Value {
        if self.interface.waves_include_helpers {
            return self.b.bool(true);
        }
        let is_helper = self.is_helper();
        self.b.op(Op::BoolNot, &[is_helper])
    }

    pub fn lane(&mut self) -> Value {
        self.linker().built_in(BuiltIn::SubgroupLocalInvocationId)
    }

    pub fn ballot(&mut self, live: Value, vote: Value) -> Value {
        let vote = self.b.op(Op::BoolAnd, &[vote, live]);
        self.b.inst(Op::Ballot, Type::Vec4, 0, &[vote])
    }

    pub fn ballot_words(&mut self, ballot: Value) -> [Value; 4] {
        [0, 1, 2, 3].map(|word| self.b.extract(ballot, word))
    }

    pub fn has_lanes(&mut self, [first, rest @ ..]: [Value; 4]) -> Value {
        let all = rest.into_iter().fold(first, |all, word| self.b.op(Op::Or, &[all, word]));
        self.b.op_word(Op::INe, all, 0)
    }

    fn any(&mut self, live: Value, vote: Value) -> Value {
        let ballot = self.ballot(live, vote);
        let words = self.ballot_words(ballot);
        self.has_lanes(words)
    }

    fn all(&mut self, live: Value, vote: Value) -> Number {
        let against = self.b.op(Op::BoolNot, &[vote]);
        let any_against = self.any(live, against);
        Number::truth(self.b.op(Op::BoolNot, &[any_against]))
    }

    /// Where only helpers are left, each is its own first lane, so that a loop which serves one
    /// lane a turn still ends.
    fn first_lane(&mut self, live: Value) -> Value {
        let (ballot, own) = (self.ballot(live, live), self.lane());
        let first = self.b.op(Op::BallotFirst, &[ballot]);
        if self.b.function.bits(live).is_some() {
            return first;
        }
        let words = self.ballot_words(ballot);
        let exists = self.has_lanes(words);
        self.b.select(exists, first, own)
    }

    fn read_first(&mut self, live: Value, x: Number) -> Number {
        if self.b.function.bits(live).is_some() {
            return self.each_word(x, |l, word| l.b.op(Op::FirstLane, &[word]));
        }
        let lane = self.first_lane(live);
        self.read_lane(x, lane)
    }

    pub fn read_lane(&mut self, x: Number, lane: Value) -> Number {
        self.each_word(x, |l, word| l.b.op(Op::Shuffle, &[word, lane]))
    }

    fn reduction(&mut self, c: &Call, live: Value) -> Lifted<Number> {
        use Reduction::*;
        let (x, kind) = (self.number(c.arguments[0])?, self.literal(c.arguments[1])?);
        let reduction = match c.operation {
            Operation::WaveActiveBit => choice(kind, &[And, Or, Xor])?,
            Operation::WavePrefixOp => choice(kind, &[Sum, Product])?,
            _ => {
                let signed = self.literal(c.arguments[2])? == 0;
                choice(kind, &[Sum, Product, Min { signed }, Max { signed }])?
            }
        };
        self.reduce(
            reduction,
            x,
            Among { takes_part: live, is_prefix: c.operation == Operation::WavePrefixOp },
        )
    }

    pub fn reduce(&mut self, reduction: Reduction, x: Number, among: Among) -> Lifted<Number> {
        use Reduction::*;
        if x.ty == Numeric::Long {
            return self.reduce_longs(reduction, x.pair(), among).map(Number::long);
        } else if !x.ty.is_float() {
            let word =
                self.extended(x, matches!(reduction, Min { signed: true } | Max { signed: true }));
            let result = self.reduce_words(reduction, word, among);
            return Ok(self.truncated(x.ty, result));
        }
        let (op, identity) = match reduction {
            Sum => (Op::FAdd, 0.0),
            Product => (Op::FMul, 1.0),
            Min { .. } => (Op::FMin, f64::INFINITY),
            Max { .. } => (Op::FMax, f64::NEG_INFINITY),
            And | Or | Xor => return Err(wrong_type()),
        };
        let float = self.single(x);
        let identity = self.b.float_like(float, identity);
        let result = self.combine(Op::FReduce, op, [float, identity], among);
        Ok(self.rounded(x.ty, result))
    }

    fn reduce_words(&mut self, reduction: Reduction, word: Value, among: Among) -> Value {
        let (op, identity) = match reduction {
            Reduction::Sum => (Op::IAdd, 0),
            Reduction::Product => (Op::IMul, 1),
            Reduction::Min { signed: true } => (Op::SMin, i32::MAX as u32),
            Reduction::Min { signed: false } => (Op::UMin, u32::MAX),
            Reduction::Max { signed: true } => (Op::SMax, i32::MIN as u32),
            Reduction::Max { signed: false } => (Op::UMax, 0),
            Reduction::And => (Op::And, u32::MAX),
            Reduction::Or => (Op::Or, 0),
            Reduction::Xor => (Op::Xor, 0),
        };
        let identity = self.b.word(identity);
        self.combine(Op::Reduce, op, [word, identity], among)
    }

    fn combine(&mut self, reduce: Op, op: Op, [x, identity]: [Value; 2], among: Among) -> Value {
        let (share, ty) = (self.b.select(among.takes_part, x, identity), self.b.function[x].ty);
        self.b.inst(reduce, ty, op as u64 | if among.is_prefix { Op::PREFIX } else { 0 }, &[share])
    }

    fn reduce_longs(&mut self, reduction: Reduction, x: Pair, among: Among) -> Lifted<Pair> {
        let high = self.reduce_words(reduction, x.high, among);
        let mut among_tied = |unsigned| {
            let is_tied = self.b.op(Op::IEq, &[x.high, high]);
            let takes_part = self.b.op(Op::BoolAnd, &[is_tied, among.takes_part]);
            Pair { low: self.reduce_words(unsigned, x.low, Among { takes_part, ..among }), high }
        };
        Ok(match reduction {
            Reduction::Min { .. } => among_tied(Reduction::Min { signed: false }),
            Reduction::Max { .. } => among_tied(Reduction::Max { signed: false }),
            Reduction::Product => self.multiply_longs(x, among)?,
            // The sums of 16 bits lose no carry.
            Reduction::Sum => {
                let [low, middle] = [0, 16].map(|first| {
                    let part = field(&mut self.b, x.low, first, 16, false);
                    self.reduce_words(reduction, part, among)
                });
                let b = &mut self.b;
                let middle = Pair {
                    low: b.op_word(Op::Shl, middle, 16),
                    high: b.op_word(Op::UShr, middle, 16),
                };
                Pair { low, high }.plus(b, middle)
            }
            _ => Pair { low: self.reduce_words(reduction, x.low, among), high },
        })
    }
}
