//! The wave operations that Vulkan lacks, as loops that every lane of the wave runs to the end.

use shaderd_ir::arithmetic::{Pair, word_if};
use shaderd_ir::{Op, Type, Value};

use super::waves::{Among, Reduction};
use super::{Call, Lifted, Lifter, Number, Numeric, Operand, choice, long};
use crate::decode::Operation;

impl Lifter<'_, '_> {
    /// Lifts a loop over the lanes that are `live`. `serve` gets the first that still waits, and
    /// gives whether this lane is served with it.
    fn serve_lanes(
        &mut self,
        live: Value,
        serve: impl FnOnce(&mut Self, Value) -> Lifted<Value>,
    ) -> Lifted {
        let waits = self.b.variable(Type::Bool);
        self.b.write(waits, live);
        let [start, after] = [(); 2].map(|()| self.b.function.add_block());
        self.b.continue_in(start);
        let is_waiting = self.b.read(waits);
        let waiting = self.ballot(is_waiting, is_waiting);
        let words = self.ballot_words(waiting);
        let any_waits = self.has_lanes(words);
        self.b.skip_unless(any_waits, after);

        let (first, own) = (self.b.op(Op::BallotFirst, &[waiting]), self.lane());
        let conditions = [serve(self, first)?, self.b.op(Op::IEq, &[first, own])];
        let is_served = self.b.op(Op::BoolOr, &conditions);
        let conditions = [is_waiting, self.b.op(Op::BoolNot, &[is_served])];
        let is_waiting = self.b.op(Op::BoolAnd, &conditions);
        self.b.write(waits, is_waiting);
        self.b.jump(start);
        self.b.switch_to(after);
        Ok(())
    }

    /// Whether this lane is live, and has the same words as `lane`.
    fn agrees(&mut self, live: Value, words: &[Value], lane: Value) -> Value {
        words.iter().filter_map(|word| word.present()).fold(live, |agrees, word| {
            let other = self.b.op(Op::Shuffle, &[word, lane]);
            let is_same = self.b.op(Op::IEq, &[word, other]);
            self.b.op(Op::BoolAnd, &[agrees, is_same])
        })
    }

    /// Values match by their bits.
    pub fn match_lanes(&mut self, c: &Call, live: Value) -> Lifted<Operand> {
        let Pair { low, high } = self.number(c.arguments[0]).map(|x| self.stored(x))?;
        let peers = [(); 4].map(|()| self.b.variable(Type::B32));
        self.serve_lanes(live, |l, first| {
            let agrees = l.agrees(live, &[low, high], first);
            let ballot = l.ballot(agrees, agrees);
            for (variable, word) in peers.into_iter().zip(l.ballot_words(ballot)) {
                let old = l.b.read(variable);
                let new = l.b.select(agrees, word, old);
                l.b.write(variable, new);
            }
            Ok(agrees)
        })?;
        let words = peers.map(|variable| self.b.read(variable));
        Ok(self.words(&words))
    }

    pub fn multi_prefix(&mut self, c: &Call, live: Value) -> Lifted<Number> {
        use Reduction::*;
        let (reduction, x) = match c.operation {
            Operation::WaveMultiPrefixOp => (
                choice(self.literal(c.arguments[5])?, &[Sum, And, Or, Xor, Product])?,
                self.number(c.arguments[0])?,
            ),
            _ => (
                Sum,
                self.truth(c.arguments[0]).map(|bit| Number::word(word_if(&mut self.b, bit, 1)))?,
            ),
        };
        // The masks of one group need agree only on the lanes that take part.
        let (mut mask, active): ([_; 4], _) =
            (self.each(&c.arguments[1..], Self::word)?, self.ballot(live, live));
        for (word, active) in mask.iter_mut().zip(self.ballot_words(active)) {
            *word = self.b.op(Op::And, &[*word, active]);
        }
        let result = self.carrier(x.into())?;
        self.serve_lanes(live, |l, first| {
            let agrees = l.agrees(live, &mask, first);
            let prefix = l.reduce(reduction, x, Among { takes_part: agrees, is_prefix: true })?;
            let old = l.take(result).number()?;
            let new = l.either(agrees, prefix, old);
            l.put(result, new.into()).map(|()| agrees)
        })?;
        self.take(result).number()
    }

    pub fn multiply_longs(&mut self, x: Pair, among: Among) -> Lifted<Pair> {
        let one = self.constant(Numeric::Long, 1);
        let product = self.carrier(one.into())?;
        self.serve_lanes(among.takes_part, |l, lane| {
            let (factor, own) = (l.read_lane(Number::long(x), lane), l.lane());
            let counts =
                if among.is_prefix { l.b.op(Op::ULt, &[lane, own]) } else { l.b.bool(true) };
            let factors = [l.take(product).number()?, l.either(counts, factor, one)];
            let new = long::times(&mut l.b, factors[0].pair(), factors[1].pair());
            l.put(product, Number::long(new).into())?;
            Ok(l.b.bool(false))
        })?;
        Ok(self.take(product).number()?.pair())
    }
}
