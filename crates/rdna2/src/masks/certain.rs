//! The cells in which a lane's own bit is certain, as two sets. It says less than formulas do, and
//! costs a few instructions to copy, join or compare.

use super::formula::Formula;
use super::tracker::{Kind, Tracker};
use crate::decode::{Operand, Type};
use crate::flow::cells::{Cell, Cells, SCC, word_of};
use crate::flow::{Gate, Logic};

/// In wave64, a cell speaks only for the lanes of its own half. SCC is the wave's.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Certain {
    pub clear: u128,
    pub set: u128,
}

impl Tracker<'_> {
    /// What is certain of some cells if `condition` holds.
    pub(super) fn certain(&mut self, cells: Cells, condition: Formula) -> Certain {
        let mut certain = Certain::default();
        for cell in cells.iter() {
            let content = self.cells[cell];
            if content.kind != Kind::Number
                && (cell != SCC || content.kind == Kind::Uniform)
                && let Some(bit) = self.formulas.given(content.formula, condition).truth()
            {
                certain.write(cell, Some(bit));
            }
        }
        certain
    }
}

impl Certain {
    pub fn bit(self, cell: Cell) -> Option<bool> {
        Cells(self.clear | self.set).contains(cell).then(|| Cells(self.set).contains(cell))
    }

    pub fn write(&mut self, cell: Cell, bit: Option<bool>) {
        *self = self.within(!(1 << cell));
        match bit {
            Some(false) => self.clear |= 1 << cell,
            Some(true) => self.set |= 1 << cell,
            None => {}
        }
    }

    pub fn within(self, cells: u128) -> Self {
        Self { clear: self.clear & cells, set: self.set & cells }
    }

    /// What both say.
    pub fn shared(self, other: Self) -> Self {
        Self { clear: self.clear & other.clear, set: self.set & other.set }
    }

    /// With `other`'s view of some cells.
    pub fn with(self, cells: u128, other: Self) -> Self {
        let (kept, taken) = (self.within(!cells), other.within(cells));
        Self { clear: kept.clear | taken.clear, set: kept.set | taken.set }
    }

    /// Moves past logic. Returns the cells in which the lane's bit may have changed, and those from
    /// which an uncertain bit has gone to another.
    pub fn logic(&mut self, logic: &Logic, wave_size: u32) -> [u128; 2] {
        let (before, mut changed, mut moved, mut bits) = (*self, 0, Cells(0), [None; 2]);
        let [x, y] = logic.sources;
        let places = [logic.saved, logic.results[0], logic.results[1]];
        let half = |place| if let Operand::Scalar(cell) = place { 1 << (cell & 1) } else { 0 };
        let mixes_halves = wave_size == 64
            && places.into_iter().chain([x, y]).fold(0, |all, place| all | half(place)) == 3;
        for (word, bit) in bits.iter_mut().enumerate().take(logic.words) {
            let sources = logic.sources.map(|source| word_of(source, word, logic.words));
            let inputs = sources.map(|source| before.operand(source).filter(|_| !mixes_halves));
            let (result, copied) = gate(logic, inputs, before.bit(SCC));
            let copied = copied.filter(|_| !mixes_halves).map(|source| sources[source]);
            let values = [(inputs[1], None), (result, copied), (result, copied)];
            for (place, (value, copied)) in places.into_iter().zip(values) {
                if let place @ Operand::Scalar(cell) = place.plus(word) {
                    self.write(cell.into(), value);
                    if copied != Some(place) {
                        changed |= 1 << cell;
                        copied.filter(|_| value.is_none()).inspect(|&from| moved.add(from, 1, 0));
                    }
                }
            }
            *bit = result;
        }
        if let Some(if_any) = logic.sets_scc {
            let is_any = match wave_size {
                64 => bits == [Some(true); 2],
                _ => bits.contains(&Some(true)),
            };
            self.write(SCC, is_any.then_some(if_any));
            changed |= 1 << SCC;
        }
        [changed, moved.0]
    }

    fn operand(self, operand: Operand) -> Option<bool> {
        match operand {
            Operand::Scalar(cell) => self.bit(cell.into()),
            _ => match operand.constant(Type::B32)? as u32 {
                word @ (0 | u32::MAX) => Some(word != 0),
                _ => None,
            },
        }
    }
}

/// The result, and the source that it is sure to equal.
fn gate(
    logic: &Logic,
    inputs: [Option<bool>; 2],
    scc: Option<bool>,
) -> (Option<bool>, Option<usize>) {
    let inputs = [0, 1].map(|n| inputs[n].map(|bit| bit != logic.inverts[n]));
    let beside = |neutral| (0..2).find(|&n| inputs[1 - n] == Some(neutral));
    let passed = match logic.gate {
        Gate::Move => Some(0),
        Gate::And => beside(true),
        Gate::Or | Gate::Xor => beside(false),
        Gate::Select => scc.map(|scc| usize::from(!scc)),
        Gate::WholeQuads => None,
    };
    let result = match (passed, logic.gate, inputs) {
        (Some(source), ..) => inputs[source],
        (_, Gate::And, [Some(false), _] | [_, Some(false)]) => Some(false),
        (_, Gate::Or, [Some(true), _] | [_, Some(true)]) => Some(true),
        (_, Gate::WholeQuads, [Some(true), _]) => Some(true),
        (_, Gate::Xor, [Some(x), Some(y)]) => Some(x != y),
        _ => None,
    };
    let copied = passed.filter(|&source| logic.inverts[source] == logic.inverts_result);
    (result.map(|bit| bit != logic.inverts_result), copied)
}
