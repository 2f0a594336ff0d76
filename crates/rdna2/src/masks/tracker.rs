//! Follows what one lane knows of each cell, from step to step.

use super::formula::{Formula, Formulas, Origin, Taint, Walk};
use crate::decode::{Opcode, Operand, Type};
use crate::flow::cells::{Cell, EXEC, FIRST_SLOT, SCC, SURVIVORS, TAKEN, Vectors, word_of};
use crate::flow::{Action, Company, Graph, Step};

/// How a lane keeps a cell. Of SCC, a mask means that a vote on it is yet to be taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    /// The whole word, which is all zeros or all ones.
    Uniform,
    /// The whole word.
    Number,
    /// Only its own bit, which is set if any lane's is.
    Unanimous,
    /// Only its own bit, which is the same in each lane that was active when it was made.
    Agreed,
    /// Only its own bit.
    Mask,
    /// A slot that holds nothing.
    Lost,
}

impl Kind {
    pub fn is_mask(self) -> bool {
        self > Self::Number
    }
}

/// The formula is that of the lane's own bit. For numbers it also stands for the whole word.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Content {
    pub kind: Kind,
    pub formula: Formula,
}

impl Content {
    const LOST: Self = Self { kind: Kind::Lost, formula: Formula::FALSE };

    pub fn constant(word: u32) -> Self {
        match word {
            0 | u32::MAX => {
                Self { kind: Kind::Uniform, formula: Formula::FALSE.negated_if(word != 0) }
            }
            _ => Self { kind: Kind::Number, formula: Formula::atom(Origin::Constant(word)) },
        }
    }

    pub fn word(self) -> Option<u32> {
        match self.kind {
            Kind::Uniform => self.formula.truth().map(|bit| if bit { u32::MAX } else { 0 }),
            Kind::Number => self.formula.constant(),
            _ => None,
        }
    }
}

pub struct Tracker<'g> {
    pub graph: &'g Graph,
    pub formulas: Formulas,
    /// Only the live ones mean anything.
    pub cells: Vec<Content>,
    /// SCC is set if its vote fails.
    pub inverts_vote: bool,
    /// The VGPRs that have one value in all active lanes.
    pub uniform_vectors: Vectors,
    pub walk: Walk,
    /// The step that is next.
    pub site: u32,
    /// The votes whose taint has made a difference.
    pub blamed: Vec<usize>,
    /// The current step's number, if it gives the same whenever its inputs are the same.
    pub(super) computation: Option<u32>,
}

impl<'g> Tracker<'g> {
    pub fn new(graph: &'g Graph) -> Self {
        Self {
            graph,
            formulas: Formulas::default(),
            cells: vec![Content::LOST; graph.cell_count()],
            inverts_vote: false,
            uniform_vectors: Vectors::default(),
            walk: Walk::Own,
            blamed: Vec::new(),
            site: 0,
            computation: None,
        }
    }

    /// The state at the entry.
    pub fn start(&mut self, exec: Content) {
        self.site = self.graph.steps.len() as u32;
        for cell in 0..FIRST_SLOT {
            self.cells[cell] = self.unknown(cell, Taint::NONE);
        }
        self.cells[FIRST_SLOT..].fill(Content::LOST);
        self.cells[EXEC + 1] = Content::constant(0);
        self.cells[EXEC..][..self.graph.wave.mask_words()].fill(exec);
        self.cells[SURVIVORS] = Content { kind: Kind::Mask, formula: Formula::TRUE };
        self.uniform_vectors = Vectors::default();
    }

    pub(super) fn atom(&self, cell: Cell, taint: Taint) -> Formula {
        Formula::atom(Origin::Site { walk: self.walk, site: self.site, cell }).with_taint(taint)
    }

    pub(super) fn unknown(&self, cell: Cell, taint: Taint) -> Content {
        let kind = if cell == SCC { Kind::Uniform } else { Kind::Number };
        let formula = match self.computation {
            Some(number) => Formula::atom(Origin::Result(number, cell)).with_taint(taint),
            None => self.atom(cell, taint),
        };
        Content { kind, formula }
    }

    /// `name` is for a formula that has grown too deep.
    pub(super) fn shallow(&self, formula: Formula, name: Cell) -> Formula {
        if self.formulas.is_too_deep(formula) { self.atom(name, formula.taint()) } else { formula }
    }

    /// Of one word of an operand.
    #[inline]
    pub fn content(&self, operand: Operand) -> Content {
        if let Operand::Scalar(cell) = operand {
            return self.cells[usize::from(cell)];
        }
        match operand.constant(Type::B32) {
            Some(word) => Content::constant(word as u32),
            None => self.unknown(TAKEN, Taint::NONE),
        }
    }

    /// Of a whole lane mask.
    pub fn mask(&mut self, operand: Operand) -> Content {
        if self.graph.wave.size == 32 {
            return self.content(operand);
        }
        self.join_halves([
            self.content(word_of(operand, 0, 2)),
            self.content(word_of(operand, 1, 2)),
        ])
    }

    pub(super) fn join_halves(&mut self, [low, high]: [Content; 2]) -> Content {
        if low == high {
            return low;
        }
        let upper = Formula::atom(Origin::UpperHalf);
        let kind = if low.kind.max(high.kind).is_mask() { Kind::Mask } else { Kind::Number };
        Content { kind, formula: self.formulas.select(upper, high.formula, low.formula) }
    }

    #[inline]
    pub fn exec(&mut self) -> Formula {
        match self.cells[EXEC] {
            low if self.graph.wave.size == 32 || low == self.cells[EXEC + 1] => low.formula,
            _ => self.mask(Operand::EXEC).formula,
        }
    }

    /// What a branch on a cell tests.
    pub fn test(&mut self, cell: Cell) -> Content {
        match cell {
            SCC | TAKEN => self.cells[cell],
            _ => self.mask(Operand::Scalar(cell as u8)),
        }
    }

    /// Whether only a ballot can give the cell as a number.
    pub fn needs_ballot(&self, cell: Cell) -> bool {
        self.cells[cell].kind.is_mask()
    }

    /// Whether a mask can go from one cell to another as a lane's bit: in wave64, only if both
    /// are the same half.
    pub fn keeps_bit(&self, from: Operand, to: Cell) -> bool {
        let Operand::Scalar(from) = from else { return true };
        let from = usize::from(from);
        self.graph.wave.size == 32 || (from ^ to) & 1 == 0 || !self.needs_ballot(from)
    }

    /// The cell that holds a slot's value, for a reload into `destination`.
    pub fn spilled(&self, slot: Cell, destination: Operand) -> Option<Cell> {
        let Operand::Scalar(destination) = destination else { return None };
        let half = if self.graph.wave.size == 64 { usize::from(destination & 1) } else { 0 };
        Some(slot + half).filter(|&cell| self.cells[cell].kind != Kind::Lost)
    }

    /// Whether `v_readfirstlane` gives the lane's own value.
    pub fn reads_own_value(&mut self, source: Operand) -> bool {
        let varies =
            matches!(source, Operand::Vector(n) if !self.uniform_vectors.contains(n.into()));
        self.exec() == Formula::TRUE && !varies
    }

    /// Moves past a step, and returns what it needed of other lanes.
    #[inline(always)]
    pub fn step(&mut self, step: &Step) -> Company {
        // Most steps do nothing with cells but heed EXEC, and read numbers that are sound.
        if self.keeps_cells(step)
            && matches!(step.action, Action::Vector { mask_in: Operand::Null, .. })
            && step.reads.iter().all(|cell| self.is_number(cell))
        {
            let exec = self.exec();
            self.see(exec.taint());
            self.uniform_vectors.set(step.vectors.clone(), self.has_uniform_inputs(step));
        } else if !matches!(step.action, Action::Nothing) || step.reads.0 != 0 {
            return self.step_with_cells(step);
        }
        self.site += 1;
        Company::None
    }

    /// Whether a step is a vector instruction that changes no cell.
    #[inline]
    pub fn keeps_cells(&self, step: &Step) -> bool {
        step.stays_in_lane && self.graph.slots.is_empty()
    }

    /// Whether the lane has all of a cell, untainted.
    fn is_number(&self, cell: Cell) -> bool {
        let Content { kind, formula } = self.cells[cell];
        !kind.is_mask() && formula.taint() == Taint::NONE
    }

    #[inline]
    fn has_uniform_inputs(&self, step: &Step) -> bool {
        step.inputs.as_ref().is_some_and(|inputs| self.uniform_vectors.includes(inputs))
    }

    fn step_with_cells(&mut self, step: &Step) -> Company {
        if let (Action::Logic(logic), 0) = (&step.action, step.reads.0)
            && self.logic_on_whole_masks(logic)
        {
            self.site += 1;
            return Company::None;
        }
        let (mut company, mut taint) = (step.company, Taint::NONE);
        for cell in step.reads.iter() {
            taint = taint | self.cells[cell].formula.taint();
            if self.needs_ballot(cell) {
                company = Company::Ballot;
            }
        }
        let mut is_uniform = false;
        let mut known = None;
        match step.action {
            Action::Scalar if company == Company::None && step.writes.0 != 0 => {
                let inputs = step.reads.iter().map(|cell| self.cells[cell].formula);
                self.computation = Some(self.formulas.computation(self.site, inputs));
            }
            Action::Nothing | Action::Scalar => {}
            Action::Logic(ref logic) => company = company.max(self.logic(logic, step.reads, taint)),
            Action::Vector { mask_in, mask_out } => {
                is_uniform = self.vector(step, mask_in, mask_out, taint)
            }
            Action::ReadFirstLane if self.reads_own_value(step.i.source(0)) => {}
            Action::ReadFirstLane => {
                let exec = self.exec();
                (company, taint) = (Company::Ballot, taint | exec.taint());
            }
            Action::Spill(slot) => {
                let source = step.i.source(0);
                for cell in [slot, slot + 1] {
                    let fits = self.keeps_bit(source, cell);
                    self.cells[cell] = if fits { self.content(source) } else { Content::LOST };
                }
            }
            Action::Reload(slot) => match self.spilled(slot, step.i.destination()) {
                Some(cell) => known = Some(self.cells[cell]),
                None => company = Company::Shuffle,
            },
            Action::Call => {}
        }
        if company != Company::None {
            self.see(taint);
        }
        for (word, cell) in step.writes.iter().enumerate() {
            if let Action::Call = step.action {
                let formula = Formula::atom(Origin::Address(step.i.end(), word));
                known = Some(Content { kind: Kind::Number, formula });
            }
            self.write(cell, known.unwrap_or_else(|| self.unknown(cell, taint)), false);
        }
        self.uniform_vectors.set(step.vectors.clone(), is_uniform);
        for (slot, &register) in self.graph.slots.iter().enumerate() {
            if step.vectors.contains(&register.into()) {
                self.cells[FIRST_SLOT + 2 * slot..][..2].fill(Content::LOST);
            }
        }
        self.site += 1;
        self.computation = None;
        company
    }

    /// Notes that a value makes a difference.
    pub fn see(&mut self, taint: Taint) {
        if let (Some(vote), Walk::Own) = (taint.vote(), self.walk) {
            self.blamed.push(vote);
        }
    }

    /// `narrows` says that, if the cell is EXEC, no lane becomes active.
    pub(super) fn write(&mut self, cell: Cell, content: Content, narrows: bool) {
        self.cells[cell] = content;
        match cell {
            SCC => self.inverts_vote = false,
            _ if cell & !1 == EXEC && !narrows => self.uniform_vectors = Vectors::default(),
            _ => {}
        }
    }

    pub(super) fn write_word(
        &mut self,
        operand: Operand,
        word: usize,
        content: Content,
        narrows: bool,
    ) {
        if let Operand::Scalar(cell) = operand.plus(word) {
            self.write(cell.into(), content, narrows);
        }
    }

    /// Returns whether all active lanes get the same result. `taint` is that of the numbers read.
    fn vector(&mut self, step: &Step, mask_in: Operand, mask_out: Operand, taint: Taint) -> bool {
        let exec = self.exec();
        self.see(if exec == Formula::FALSE { Taint::NONE } else { taint | exec.taint() });
        let mut is_uniform = step.company == Company::None && self.has_uniform_inputs(step);
        if mask_in != Operand::Null {
            let Content { kind, formula } = self.mask(mask_in);
            let taint = self.formulas.taint_given(formula, exec);
            self.see(taint);
            is_uniform &= !matches!(kind, Kind::Number | Kind::Mask);
        }
        if step.i.opcode == Opcode::Export && step.i.export().valid_mask {
            self.cells[SURVIVORS] =
                Content { kind: Kind::Mask, formula: self.shallow(exec, SURVIVORS) };
        }
        if mask_out != Operand::Null {
            let formula = self.formulas.and(exec, self.atom(EXEC, Taint::NONE));
            let kind =
                if is_uniform && exec == Formula::TRUE { Kind::Unanimous } else { Kind::Mask };
            let content = Content { kind, formula: self.shallow(formula, EXEC + 1) };
            for word in 0..self.graph.wave.mask_words() {
                self.write_word(mask_out, word, content, true);
            }
        }
        is_uniform
    }
}
