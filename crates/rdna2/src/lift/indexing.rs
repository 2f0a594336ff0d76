//! Moves whose registers M0 indexes.

use shaderd_guest::Failure;
use shaderd_ir::{Op, Value};

use super::{Handler, Lifted, Lifter};
use crate::decode::{Instruction, Opcode, Operand, Scalar, Vector};
use crate::flow::Graph;
use crate::flow::cells::{M0, VCC, word_of};

pub(super) fn handler(opcode: Opcode) -> Option<Handler> {
    use {Scalar::*, Vector::*};
    match opcode {
        Opcode::Scalar(s_movrels_b32 | s_movrels_b64 | s_movreld_b32 | s_movreld_b64)
        | Opcode::Scalar(s_movrelsd_2_b32)
        | Opcode::Vector(v_movrels_b32 | v_movreld_b32 | v_movrelsd_b32 | v_movrelsd_2_b32)
        | Opcode::Vector(v_swaprel_b32) => Some(indexed_move),
        _ => None,
    }
}

fn indexed_move(l: &mut Lifter, i: Instruction) -> Lifted {
    use {Scalar::*, Vector::*};
    let row = i.opcode.row();
    if i.extension != crate::decode::Extension::None {
        return Err(Failure::unsupported("an indexed move with SDWA or DPP"));
    }
    let (m0, zero) = (l.word(M0), l.b.word(0));
    let [from, to] = match i.opcode {
        Opcode::Scalar(s_movrels_b32 | s_movrels_b64) | Opcode::Vector(v_movrels_b32) => [m0, zero],
        Opcode::Scalar(s_movreld_b32 | s_movreld_b64) | Opcode::Vector(v_movreld_b32) => [zero, m0],
        Opcode::Vector(v_movrelsd_b32) => [m0, m0],
        _ => [0, 16].map(|first| {
            let shifted = l.b.op_word(Op::UShr, m0, first);
            l.b.op_word(Op::And, shifted, 0x3ff)
        }),
    };
    let words = row.sources[0].words();
    let mut values = [zero; 2];
    for (word, value) in values.iter_mut().enumerate().take(words) {
        *value = l.read_indexed(word_of(i.source(0), word, words), from)?;
    }
    if i.opcode == Opcode::Vector(v_swaprel_b32) {
        let other = l.read_indexed(i.destination(), to)?;
        l.write_indexed(i.source(0), from, other)?;
    }
    (0..words).try_for_each(|word| l.write_indexed(i.destination().plus(word), to, values[word]))
}

impl Lifter<'_, '_> {
    /// An index can reach only registers that the stage starts with, or that something writes.
    pub fn find_indexed_ends(&mut self, graph: &Graph) {
        let [mut scalars, mut vectors] = self.register_ends();
        let mut written = 0;
        for step in &graph.steps {
            written |= step.all_writes.0;
            vectors = vectors.max(step.vectors.end.into());
        }
        scalars = scalars
            .max((written & ((1 << VCC) - 1)).checked_ilog2().map_or(0, |last| last as usize + 1));
        self.registers.indexed_ends = [scalars, vectors];
    }

    /// The distances from `base` that an index may have. Past them, a move reads `base` itself and
    /// writes nothing.
    fn distances(&self, base: Operand, index: Value) -> std::ops::Range<usize> {
        let [scalars, vectors] = self.registers.indexed_ends;
        let count = match base {
            Operand::Scalar(first) => scalars.saturating_sub(first.into()),
            Operand::Vector(first) => vectors.saturating_sub(first.into()),
            _ => 0,
        };
        match self.b.function.bits(index) {
            Some(index) if index as usize >= count.max(1) => 0..0,
            Some(index) => index as usize..index as usize + 1,
            None => 0..count.max(1),
        }
    }

    fn read_indexed(&mut self, base: Operand, index: Value) -> Lifted<Value> {
        let mut value = self.read(base)?;
        for distance in self.distances(base, index).filter(|&distance| distance > 0) {
            let (is_chosen, candidate) =
                (self.b.op_word(Op::IEq, index, distance as u32), self.read(base.plus(distance))?);
            value = self.b.select(is_chosen, candidate, value);
        }
        Ok(value)
    }

    fn write_indexed(&mut self, base: Operand, index: Value, value: Value) -> Lifted {
        for distance in self.distances(base, index) {
            let (is_chosen, old) =
                (self.b.op_word(Op::IEq, index, distance as u32), self.read(base.plus(distance))?);
            let new = self.b.select(is_chosen, value, old);
            self.write(base.plus(distance), new);
        }
        Ok(())
    }
}
