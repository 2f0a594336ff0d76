//! Follows what one lane knows of each cell, from step to step.

use super::formula::{Formula, Formulas, Origin};
use crate::decode::{Opcode, Operand, Type, Unused, Vector};
use crate::flow::cells::{Cell, EXEC, FIRST_SLOT, SCC, SURVIVORS, TAKEN, Vectors, word_of};
use crate::flow::{Action, Company, Gate, Graph, Logic, Step};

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
    pub walk: u32,
    /// The step that is next.
    pub site: u32,
    /// The current step's number, if it gives the same whenever its inputs are the same.
    computation: Option<u32>,
}

impl<'g> Tracker<'g> {
    pub fn new(graph: &'g Graph) -> Self {
        Self {
            graph,
            formulas: Formulas::default(),
            cells: vec![Content::LOST; graph.cell_count()],
            inverts_vote: false,
            uniform_vectors: Vectors::default(),
            walk: 0,
            site: 0,
            computation: None,
        }
    }

    /// The state at the entry.
    pub fn start(&mut self, exec: Content) {
        self.site = self.graph.steps.len() as u32;
        for cell in 0..FIRST_SLOT {
            self.cells[cell] = self.unknown(cell, false);
        }
        self.cells[FIRST_SLOT..].fill(Content::LOST);
        self.cells[EXEC + 1] = Content::constant(0);
        self.cells[EXEC..][..self.graph.wave.mask_words()].fill(exec);
        self.cells[SURVIVORS] = Content { kind: Kind::Mask, formula: Formula::TRUE };
        self.uniform_vectors = Vectors::default();
    }

    fn atom(&self, cell: Cell, tainted: bool) -> Formula {
        Formula::atom(Origin::Site { walk: self.walk, site: self.site, cell }).tainted_if(tainted)
    }

    fn unknown(&self, cell: Cell, tainted: bool) -> Content {
        let kind = if cell == SCC { Kind::Uniform } else { Kind::Number };
        let formula = match self.computation {
            Some(number) => Formula::atom(Origin::Result(number, cell)).tainted_if(tainted),
            None => self.atom(cell, tainted),
        };
        Content { kind, formula }
    }

    /// Numbers the current step, if it is a function of scalar numbers.
    fn number_computation(&mut self, step: &Step) {
        let reads = match step.action {
            Action::Scalar if step.company == Company::None && step.writes.0 != 0 => step.reads,
            Action::Logic(logic) if logic.gate != Gate::Move || logic.sets_scc.is_some() => {
                step.cells(&self.graph.wave).0
            }
            _ => return,
        };
        if !reads.iter().any(|cell| self.needs_ballot(cell)) {
            let inputs = reads.iter().map(|cell| self.cells[cell].formula);
            self.computation = Some(self.formulas.computation(self.site, inputs));
        }
    }

    /// `name` is for a formula that has grown too deep.
    fn shallow(&self, formula: Formula, name: Cell) -> Formula {
        if self.formulas.is_too_deep(formula) {
            self.atom(name, formula.is_tainted())
        } else {
            formula
        }
    }

    /// Of one word of an operand.
    pub fn content(&self, operand: Operand) -> Content {
        match (operand, operand.constant(Type::B32)) {
            (Operand::Scalar(cell), _) => self.cells[usize::from(cell)],
            (_, Some(word)) => Content::constant(word as u32),
            _ => self.unknown(TAKEN, false),
        }
    }

    /// Of a whole lane mask.
    pub fn mask(&mut self, operand: Operand) -> Content {
        let words = self.graph.wave.mask_words();
        let halves = [0, words - 1].map(|half| self.content(word_of(operand, half, words)));
        self.join_halves(halves)
    }

    fn join_halves(&mut self, [low, high]: [Content; 2]) -> Content {
        if low == high {
            return low;
        }
        let upper = Formula::atom(Origin::UpperHalf);
        let kind = if low.kind.max(high.kind).is_mask() { Kind::Mask } else { Kind::Number };
        Content { kind, formula: self.formulas.select(upper, high.formula, low.formula) }
    }

    pub fn exec(&mut self) -> Formula {
        match self.cells[EXEC..][..self.graph.wave.mask_words()] {
            [only] => only.formula,
            [low, high] if low == high => low.formula,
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

    /// Whether logic can work on each lane's own bits, and has to.
    pub fn works_on_bits(&self, logic: &Logic) -> bool {
        let words = |operand| (0..logic.words).map(move |word| word_of(operand, word, logic.words));
        let has_mask =
            |&operand: &Operand| words(operand).any(|word| self.content(word).kind.is_mask());
        let mut masks = logic.sources.into_iter().filter(has_mask);
        let places = logic.results.into_iter().chain([logic.saved]).chain(masks.clone());
        let mut halves = places.filter_map(|place| match place {
            Operand::Scalar(cell) => Some(cell & 1),
            _ => None,
        });
        let is_aligned = match (self.graph.wave.size, logic.words) {
            (32, _) => true,
            (_, 2) => halves.all(|half| half == 0),
            // SCC would be a vote among half of the lanes.
            _ => {
                logic.sets_scc.is_none()
                    && halves.next().is_none_or(|first| halves.all(|half| half == first))
            }
        };
        is_aligned && masks.next().is_some()
    }

    /// The cell that holds a slot's value, for a reload into `destination`.
    pub fn spilled(&self, slot: Cell, destination: Operand) -> Option<Cell> {
        let Operand::Scalar(destination) = destination else { return None };
        let half = if self.graph.wave.size == 64 { usize::from(destination & 1) } else { 0 };
        Some(slot + half).filter(|&cell| self.cells[cell].kind != Kind::Lost)
    }

    /// Whether `v_readfirstlane` gives the lane's own value.
    pub fn reads_own_value(&mut self, source: Operand) -> bool {
        self.exec() == Formula::TRUE && self.is_uniform(source, 1)
    }

    fn is_uniform(&self, operand: Operand, words: usize) -> bool {
        match operand {
            Operand::Vector(first) => {
                (0..words).all(|word| self.uniform_vectors.contains(usize::from(first) + word))
            }
            _ => true,
        }
    }

    /// Moves past a step, and returns what it needed of other lanes.
    pub fn step(&mut self, step: &Step) -> Company {
        let (mut company, mut tainted) = (step.company, false);
        for cell in step.reads.iter() {
            tainted |= self.cells[cell].formula.is_tainted();
            if self.needs_ballot(cell) {
                company = Company::Ballot;
            }
        }
        self.number_computation(step);
        let mut is_uniform = false;
        let mut known = None;
        match step.action {
            Action::Nothing | Action::Scalar => {}
            Action::Logic(logic) => company = company.max(self.logic(&logic, tainted)),
            Action::Vector { mask_in, mask_out } => {
                is_uniform = self.vector(step, mask_in, mask_out)
            }
            Action::ReadFirstLane if self.reads_own_value(step.i.source(0)) => {}
            Action::ReadFirstLane => company = Company::Ballot,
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
        for (word, cell) in step.writes.iter().enumerate() {
            if let Action::Call = step.action {
                let formula = Formula::atom(Origin::Address(step.i.end(), word));
                known = Some(Content { kind: Kind::Number, formula });
            }
            self.write(cell, known.unwrap_or(self.unknown(cell, tainted)), false);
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

    /// `narrows` says that, if the cell is EXEC, no lane becomes active.
    fn write(&mut self, cell: Cell, content: Content, narrows: bool) {
        self.cells[cell] = content;
        match cell {
            SCC => self.inverts_vote = false,
            _ if cell & !1 == EXEC && !narrows => self.uniform_vectors = Vectors::default(),
            _ => {}
        }
    }

    fn write_word(&mut self, operand: Operand, word: usize, content: Content, narrows: bool) {
        if let Operand::Scalar(cell) = operand.plus(word) {
            self.write(cell.into(), content, narrows);
        }
    }

    /// Returns whether all active lanes get the same result.
    fn vector(&mut self, step: &Step, mask_in: Operand, mask_out: Operand) -> bool {
        let is_uniform = step.company == Company::None
            && self.has_uniform_inputs(step)
            && (mask_in == Operand::Null
                || !matches!(self.mask(mask_in).kind, Kind::Number | Kind::Mask));
        if step.i.opcode == Opcode::Export && step.i.export().valid_mask {
            let exec = self.exec();
            self.cells[SURVIVORS] =
                Content { kind: Kind::Mask, formula: self.shallow(exec, SURVIVORS) };
        }
        if mask_out != Operand::Null {
            let exec = self.exec();
            let formula = self.formulas.and(exec, self.atom(EXEC, false));
            let kind =
                if is_uniform && exec == Formula::TRUE { Kind::Unanimous } else { Kind::Mask };
            let content = Content { kind, formula: self.shallow(formula, EXEC + 1) };
            for word in 0..self.graph.wave.mask_words() {
                self.write_word(mask_out, word, content, true);
            }
        }
        is_uniform
    }

    fn has_uniform_inputs(&self, step: &Step) -> bool {
        use Vector::*;
        let (i, row) = (step.i, step.i.opcode.row());
        match i.opcode {
            Opcode::Vector(
                v_mbcnt_lo_u32_b32 | v_mbcnt_hi_u32_b32 | v_swap_b32 | v_swaprel_b32,
            )
            | Opcode::Vector(v_movrels_b32 | v_movreld_b32 | v_movrelsd_b32 | v_movrelsd_2_b32) => {
                false
            }
            Opcode::Vector(_) | Opcode::Compare(_) => {
                row.sources
                    .iter()
                    .enumerate()
                    .all(|(n, ty)| self.is_uniform(i.source(n), ty.words()))
                    && (i.result_modifiers().unused != Unused::Preserve
                        || self.is_uniform(i.destination(), 1))
            }
            Opcode::Ds(_) => {
                self.uniform_vectors.contains(i.ds().address.into())
                    && row.mnemonic.starts_with("ds_read")
                    && !row.mnemonic.contains("d16")
                    && !row.mnemonic.contains("addtid")
            }
            _ => false,
        }
    }

    fn logic(&mut self, logic: &Logic, tainted: bool) -> Company {
        let on_bits = self.works_on_bits(logic);
        let inputs = [0, logic.words - 1].map(|word| {
            logic.sources.map(|source| self.content(word_of(source, word, logic.words)))
        });
        let is_whole = logic.words == self.graph.wave.mask_words() && inputs[0] == inputs[1];
        let has_mask = inputs.as_flattened().iter().any(|input| input.kind.is_mask());
        let mut company = if has_mask && !on_bits { Company::Ballot } else { Company::None };

        let mut results = [self.gate(logic, inputs[0], on_bits, is_whole, tainted, 0); 2];
        if inputs[0] != inputs[1] {
            results[1] = self.gate(logic, inputs[1], on_bits, is_whole, tainted, 1);
        }
        if on_bits
            && logic.gate == Gate::WholeQuads
            && results != [Content { formula: Formula::TRUE, ..results[0] }; 2]
        {
            company = Company::Shuffle;
        }
        let narrows = logic.narrows_exec().is_some();
        for (word, result) in results.into_iter().enumerate().take(logic.words) {
            let old = inputs[word][1];
            let kept = match (old.kind.is_mask(), on_bits) {
                (true, false) => self.unknown(2 + word, old.formula.is_tainted()),
                (false, true) if old.kind == Kind::Uniform => Content { kind: Kind::Agreed, ..old },
                (false, true) => Content { kind: Kind::Mask, ..old },
                _ => old,
            };
            self.write_word(logic.saved, word, kept, true);
            logic.results.iter().for_each(|&place| self.write_word(place, word, result, narrows));
        }
        if let Some(if_any) = logic.sets_scc {
            self.set_scc(results, on_bits, if_any);
        }
        company
    }

    fn gate(
        &mut self,
        logic: &Logic,
        inputs @ [first, second]: [Content; 2],
        on_bits: bool,
        is_whole: bool,
        tainted: bool,
        word: usize,
    ) -> Content {
        let tainted_apart = tainted;
        let tainted = tainted || inputs.iter().any(|input| input.formula.is_tainted());
        let scc = match self.cells[SCC] {
            Content { kind: Kind::Uniform, formula } => formula,
            _ => self.atom(SCC - 1, tainted),
        };
        let chosen = match (logic.gate, scc.truth()) {
            (Gate::Move, _) | (Gate::Select, Some(true)) => Some(first),
            (Gate::Select, Some(false)) => Some(second),
            _ => None,
        };
        let kind = match (first.kind.max(second.kind), chosen) {
            (_, Some(chosen)) if !on_bits && !tainted_apart && !chosen.kind.is_mask() => {
                return chosen;
            }
            (Kind::Uniform, _) if !on_bits => Kind::Uniform,
            _ if !on_bits => return self.unknown(word, tainted),
            _ if is_whole => self.agreement(logic, inputs),
            _ => Kind::Mask,
        };
        let [x, y] = [0, 1].map(|n| inputs[n].formula.negated_if(logic.inverts[n]));
        let formula = match logic.gate {
            Gate::Move => x,
            Gate::And => self.formulas.and(x, y),
            Gate::Or => self.formulas.or(x, y),
            Gate::Xor => self.formulas.select(x, !y, y),
            Gate::Select => self.formulas.select(scc, x, y),
            Gate::WholeQuads if kind == Kind::Uniform => x,
            Gate::WholeQuads if self.fills_quads(x) => Formula::TRUE,
            Gate::WholeQuads => self.atom(word, tainted),
        };
        Content { kind, formula: self.shallow(formula.negated_if(logic.inverts_result), word) }
    }

    /// Whether a mask is known to have a lane of this lane's quad.
    pub fn fills_quads(&self, formula: Formula) -> bool {
        formula == Formula::TRUE || formula == Formula::atom(Origin::Covered)
    }

    /// The kind of the mask that logic on whole masks gives.
    fn agreement(&mut self, logic: &Logic, inputs: [Content; 2]) -> Kind {
        let agrees = |content: Content| !matches!(content.kind, Kind::Number | Kind::Mask);
        match logic.narrows_exec() {
            Some(other) if agrees(self.mask(other)) && self.exec() == Formula::TRUE => {
                Kind::Unanimous
            }
            _ if logic.gate == Gate::Move => inputs[0].kind,
            _ if logic.gate != Gate::WholeQuads && inputs.into_iter().all(agrees) => Kind::Agreed,
            _ => Kind::Mask,
        }
    }

    fn set_scc(&mut self, results @ [low, high]: [Content; 2], on_bits: bool, if_any: bool) {
        let any = match self.graph.wave.size {
            64 if on_bits => self.join_halves(results),
            _ if low == high => low,
            _ => Content {
                kind: low.kind.max(high.kind),
                formula: self.formulas.or(low.formula, high.formula),
            },
        };
        let formula = self.shallow(any.formula, SCC);
        let is_vote = on_bits && any.kind != Kind::Unanimous && formula != Formula::TRUE;
        let content = match any.kind {
            _ if is_vote => Content { kind: Kind::Mask, formula },
            Kind::Number => {
                self.unknown(SCC, low.formula.is_tainted() || high.formula.is_tainted())
            }
            _ => Content { kind: Kind::Uniform, formula: formula.negated_if(!if_any) },
        };
        self.write(SCC, content, true);
        self.inverts_vote = is_vote && !if_any;
    }
}
