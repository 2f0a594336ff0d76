//! What a wave does once, its first lane does.

use shaderd_guest::Stage;
use shaderd_ir::{Op, Value};

use crate::lift::Lifter;

#[derive(Clone, Copy)]
pub(super) struct Voters {
    pub count: Value,
    /// Whether this lane is the one.
    pub is_first: Value,
    first: Value,
}

impl Lifter<'_, '_> {
    /// Among the lanes for which `votes` holds. Every lane of the wave must get here.
    pub(super) fn elect(&mut self, votes: Value) -> Voters {
        let votes = self.unless_helper(votes);
        let (words, lane, b) = (self.ballot(votes), self.lane(), &mut self.b);
        let counts = words.map(|word| b.op(Op::BitCount, &[word]));
        // A search that finds nothing gives all ones.
        let [low, high] = words.map(|word| b.op(Op::FindLsb, &[word]));
        let high = b.op_word(Op::Or, high, 32);
        let first = b.op(Op::UMin, &[low, high]);
        Voters { count: b.op(Op::IAdd, &counts), is_first: b.op(Op::IEq, &[lane, first]), first }
    }
}

impl Voters {
    /// The first lane's value.
    pub fn broadcast(self, l: &mut Lifter, value: Value) -> Value {
        if l.module.stage == Stage::Vertex {
            return value;
        }
        let first = l.b.op_word(Op::And, self.first, l.wave_size - 1);
        l.shuffle(value, first)
    }
}
