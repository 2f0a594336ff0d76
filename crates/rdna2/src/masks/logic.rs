//! What scalar logic makes of a lane's bits.

use super::formula::{Formula, Origin, Taint};
use super::tracker::{Content, Kind, Tracker};
use crate::decode::Operand;
use crate::flow::cells::{Cells, SCC, word_of};
use crate::flow::{Company, Gate, Logic};

impl Tracker<'_> {
    /// Whether logic can work on each lane's own bits, and has to.
    pub fn works_on_bits(&self, logic: &Logic) -> bool {
        let has_mask = |operand: Operand| {
            let Operand::Scalar(first) = operand else { return false };
            let is_mask = |cell: Operand| self.content(cell).kind.is_mask();
            self.needs_ballot(first.into()) || logic.words == 2 && is_mask(operand.plus(1))
        };
        let are_masks = [has_mask(logic.sources[0]), has_mask(logic.sources[1])];
        if self.graph.wave.size == 32 || are_masks == [false; 2] {
            return are_masks != [false; 2];
        }
        let half = |place| match place {
            Operand::Scalar(cell) => 1 << (cell & 1),
            _ => 0,
        };
        let source = |n: usize| if are_masks[n] { half(logic.sources[n]) } else { 0 };
        let halves = half(logic.results[0])
            | half(logic.results[1])
            | half(logic.saved)
            | source(0)
            | source(1);
        match logic.words {
            2 => halves == 1,
            // SCC would be a vote among half of the lanes.
            _ => halves != 3 && logic.sets_scc.is_none(),
        }
    }

    /// Does what [`Self::logic`] would, if this is the logic that control flow is made of.
    pub(super) fn logic_on_whole_masks(&mut self, logic: &Logic) -> bool {
        let Some([x, y]) = logic.whole_masks else { return false };
        let read = |cell: u8, word: usize| match usize::from(cell) {
            SCC => Content::constant(0),
            cell => self.cells[cell + word],
        };
        let inputs @ [first, second] = [read(x, 0), read(y, 0)];
        let is_split = logic.words == 2 && [read(x, 1), read(y, 1)] != inputs;
        if is_split || !first.kind.max(second.kind).is_mask() {
            return false;
        }
        let result = self.gate(logic, inputs, true, true, Taint::NONE, 0);
        let (kept, narrows) = (as_bit(second), logic.narrows_exec.is_some());
        for word in 0..logic.words {
            self.write_word(logic.saved, word, kept, true);
            self.write_word(logic.results[0], word, result, narrows);
        }
        if let Some(if_any) = logic.sets_scc {
            self.set_scc([result; 2], true, if_any);
        }
        true
    }

    /// `reads` and `taint` are of what it reads besides registers that it names.
    pub(super) fn logic(&mut self, logic: &Logic, reads: Cells, taint: Taint) -> Company {
        let on_bits = self.works_on_bits(logic);
        let input =
            |source: usize, word| self.content(word_of(logic.sources[source], word, logic.words));
        let low = [input(0, 0), input(1, 0)];
        let inputs = [low, if logic.words == 2 { [input(0, 1), input(1, 1)] } else { low }];
        let is_whole = logic.words == self.graph.wave.mask_words() && inputs[0] == inputs[1];
        let has_mask = on_bits || inputs.as_flattened().iter().any(|input| input.kind.is_mask());
        let computes = logic.gate != Gate::Move || logic.sets_scc.is_some();
        if computes && !has_mask && !reads.iter().any(|cell| self.needs_ballot(cell)) {
            let named = inputs[..logic.words].as_flattened().iter().map(|input| input.formula);
            let all = named.chain(reads.iter().map(|cell| self.cells[cell].formula));
            self.computation = Some(self.formulas.computation(self.site, all));
        }
        let mut company = if has_mask && !on_bits { Company::Ballot } else { Company::None };

        let mut results = [self.gate(logic, inputs[0], on_bits, is_whole, taint, 0); 2];
        if inputs[0] != inputs[1] {
            results[1] = self.gate(logic, inputs[1], on_bits, is_whole, taint, 1);
        }
        if on_bits
            && logic.gate == Gate::WholeQuads
            && results != [Content { formula: Formula::TRUE, ..results[0] }; 2]
        {
            company = Company::Shuffle;
        }
        if company != Company::None {
            inputs.as_flattened().iter().for_each(|input| self.see(input.formula.taint()));
        }
        let narrows = logic.narrows_exec.is_some();
        for (word, result) in results.into_iter().enumerate().take(logic.words) {
            let old = inputs[word][1];
            let kept = match (old.kind.is_mask(), on_bits) {
                (true, false) => self.unknown(2 + word, old.formula.taint()),
                (_, true) => as_bit(old),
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

    #[inline(always)]
    fn gate(
        &mut self,
        logic: &Logic,
        inputs @ [first, second]: [Content; 2],
        on_bits: bool,
        is_whole: bool,
        taint: Taint,
        word: usize,
    ) -> Content {
        let is_sound_apart = taint == Taint::NONE;
        let taint = taint | first.formula.taint() | second.formula.taint();
        let scc = match self.cells[SCC] {
            _ if logic.gate != Gate::Select => Formula::TRUE,
            Content { kind: Kind::Uniform, formula } => formula,
            _ => self.atom(SCC - 1, taint),
        };
        let chosen = match (logic.gate, scc.truth()) {
            (Gate::Move, _) | (Gate::Select, Some(true)) => Some(first),
            (Gate::Select, Some(false)) => Some(second),
            _ => None,
        };
        let kind = match (first.kind.max(second.kind), chosen) {
            (_, Some(chosen)) if !on_bits && is_sound_apart && !chosen.kind.is_mask() => {
                return chosen;
            }
            (Kind::Uniform, _) if !on_bits => Kind::Uniform,
            _ if !on_bits => return self.unknown(word, taint),
            _ if is_whole => self.agreement(logic, inputs),
            _ => Kind::Mask,
        };
        let (x, y) = (
            first.formula.negated_if(logic.inverts[0]),
            second.formula.negated_if(logic.inverts[1]),
        );
        let formula = match logic.gate {
            Gate::Move => x,
            Gate::And => self.formulas.and(x, y),
            Gate::Or => self.formulas.or(x, y),
            Gate::Xor => self.formulas.select(x, !y, y),
            Gate::Select => self.formulas.select(scc, x, y),
            Gate::WholeQuads if kind == Kind::Uniform => x,
            Gate::WholeQuads if self.fills_quads(x) => Formula::TRUE,
            Gate::WholeQuads => self.atom(word, taint),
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
        match logic.narrows_exec {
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
            Kind::Number => self.unknown(SCC, low.formula.taint() | high.formula.taint()),
            _ => Content { kind: Kind::Uniform, formula: formula.negated_if(!if_any) },
        };
        self.write(SCC, content, true);
        self.inverts_vote = is_vote && !if_any;
    }
}

/// What becomes of a cell when the lane keeps only its own bit.
fn as_bit(content: Content) -> Content {
    match content.kind {
        Kind::Uniform => Content { kind: Kind::Agreed, ..content },
        Kind::Number => Content { kind: Kind::Mask, ..content },
        _ => content,
    }
}
