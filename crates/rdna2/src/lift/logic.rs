//! Scalar moves and logic: on a lane's own bits where there is a mask, and otherwise on words.

use shaderd_ir::arithmetic::apply_if;
use shaderd_ir::{Op, Value};

use super::{Lifted, Lifter};
use crate::decode::Operand;
use crate::flow::cells::word_of;
use crate::flow::{Gate, Logic};
use crate::masks::Kind;

impl Lifter<'_, '_> {
    pub fn logic(&mut self, logic: &Logic) -> Lifted {
        let on_bits = self.masks.tracker.works_on_bits(logic);
        let [x, y] = logic.sources;
        let sources = |word| [word_of(x, word, logic.words), word_of(y, word, logic.words)];
        let (low, high) = (sources(0), sources(logic.words - 1));
        let is_same =
            |n: usize| self.masks.tracker.content(low[n]) == self.masks.tracker.content(high[n]);
        let is_twice = logic.words == 1 || is_same(0) && is_same(1);
        let first = self.gate(logic, low, on_bits)?;
        let halves = [first, if is_twice { first } else { self.gate(logic, high, on_bits)? }];

        for (word, [result, second]) in halves.into_iter().enumerate().take(logic.words) {
            let [x, y] = logic.results;
            for (place, value) in [(logic.saved, second), (x, result), (y, result)] {
                match place.plus(word) {
                    Operand::Scalar(cell) if on_bits => self.set_bit(cell.into(), value),
                    place => self.write(place, value),
                }
            }
        }
        if let Some(if_any) = logic.sets_scc {
            let [[low, _], [high, _]] = halves;
            // Of a mask, SCC holds the lane's own answer until the vote is taken.
            let scc = match (on_bits, self.wave_size) {
                (true, 64) => self.by_half(low, high),
                (true, _) => self.b.op(Op::BoolOr, &[low, high]),
                (false, _) => {
                    let all = self.b.op(Op::Or, &[low, high]);
                    self.b.op_word(Op::INe, all, 0)
                }
            };
            let scc = if if_any { scc } else { self.b.op(Op::BoolNot, &[scc]) };
            self.set_scc(scc);
        }
        Ok(())
    }

    /// Gives the result, and the second source.
    fn gate(&mut self, logic: &Logic, sources: [Operand; 2], on_bits: bool) -> Lifted<[Value; 2]> {
        let [not, and, or, xor] = match on_bits {
            true => [Op::BoolNot, Op::BoolAnd, Op::BoolOr, Op::BoolXor],
            false => [Op::Not, Op::And, Op::Or, Op::Xor],
        };
        let mut read = |source| match source {
            _ if !on_bits => self.read(source),
            Operand::Scalar(_) | Operand::Literal(_) | Operand::Null => {
                Ok(self.operand_bit(source))
            }
            _ => self.read(source).map(|word| self.own_bit(word, Kind::Number)),
        };
        let inputs = [read(sources[0])?, read(sources[1])?];
        let (x, y) = (
            apply_if(&mut self.b, logic.inverts[0], not, inputs[0]),
            apply_if(&mut self.b, logic.inverts[1], not, inputs[1]),
        );
        let result = match logic.gate {
            Gate::Move => x,
            Gate::And => self.b.op(and, &[x, y]),
            Gate::Or => self.b.op(or, &[x, y]),
            Gate::Xor => self.b.op(xor, &[x, y]),
            Gate::Select => {
                let scc = self.scc();
                self.b.select(scc, x, y)
            }
            Gate::WholeQuads if on_bits => self.any_in_quad(sources[0], x),
            Gate::WholeQuads => {
                let firsts = self.quad_bits(x);
                self.b.op_word(Op::IMul, firsts, 0xf)
            }
        };
        Ok([if logic.inverts_result { self.b.op(not, &[result]) } else { result }, inputs[1]])
    }

    fn any_in_quad(&mut self, source: Operand, bit: Value) -> Value {
        let tracker = &self.masks.tracker;
        if tracker.fills_quads(tracker.content(source).formula) {
            return self.b.bool(true);
        }
        [1, 2].into_iter().fold(bit, |bit, across| {
            let lane = self.lane_across(across);
            let other = self.shuffle_bit(bit, lane);
            self.b.op(Op::BoolOr, &[bit, other])
        })
    }

    /// The lowest bit of each group of four says whether any of them is set.
    pub fn quad_bits(&mut self, word: Value) -> Value {
        let spread = [1, 2].into_iter().fold(word, |word, distance| {
            let moved = self.b.op_word(Op::UShr, word, distance);
            self.b.op(Op::Or, &[word, moved])
        });
        self.b.op_word(Op::And, spread, 0x1111_1111)
    }
}
