//! Registers, as one lane keeps them.
//!
//! A scalar cell has a variable for its word and one for the lane's own bit of it. The analysis
//! of masks says which of the two is up to date before each instruction.

use shaderd_guest::Failure;
use shaderd_ir::{Op, Predication, Type, Value, Variable};

use super::{Lifted, Lifter};
use crate::decode::{Instruction, Operand, Type as OperandType};
use crate::flow::Graph;
use crate::flow::cells::{Cell, Cells, EXEC, FIRST_SLOT, SCC, VCC, word_of};
use crate::masks::{Content, Formula, Kind};

/// Each register gets its variable when it is first used.
pub(super) struct Registers {
    vectors: [Option<Variable>; 256],
    words: Vec<Option<Variable>>,
    bits: Vec<Option<Variable>>,
    /// The masks whose words have been gathered for the current instruction.
    pub gathered: Cells,
    /// The vote that SCC stands for, if the current instruction has taken it.
    pub vote: Option<Value>,
    /// The ballots of the current node.
    pub ballots: Vec<(Formula, [Value; 2])>,
    /// What is true on the side of a fork that is being lifted.
    pub assumed: Formula,
    /// For the VGPRs.
    pub predication: Predication,
    /// While this is set, a VGPR keeps its old value unless it holds.
    pub write_enable: Option<Value>,
    /// The first source, where it comes from another lane.
    pub shuffled: Option<Value>,
    /// One past the last SGPR, and the last VGPR, that an index can reach.
    pub indexed_ends: [usize; 2],
}

impl Registers {
    pub fn new(graph: &Graph) -> Self {
        Self {
            vectors: [None; 256],
            words: vec![None; graph.cell_count()],
            bits: vec![None; graph.cell_count()],
            gathered: Cells::default(),
            vote: None,
            ballots: Vec::new(),
            assumed: Formula::TRUE,
            predication: Predication::default(),
            write_enable: None,
            shuffled: None,
            indexed_ends: [0; 2],
        }
    }
}

impl Lifter<'_, '_> {
    /// One word of any operand.
    pub fn read(&mut self, operand: Operand) -> Lifted<Value> {
        let flag = match operand {
            Operand::Scalar(register) => return Ok(self.sgpr(register)),
            Operand::Vector(register) => return Ok(self.vgpr(register)),
            Operand::Scc => self.scc(),
            Operand::Vccz => self.is_zero(VCC),
            Operand::Execz => self.is_zero(EXEC),
            _ => {
                let word = operand.constant(OperandType::B32).map(|word| self.b.word(word as u32));
                return word
                    .ok_or_else(|| Failure::unsupported("an aperture, LDS or reserved operand"));
            }
        };
        let one = self.b.word(1);
        Ok(self.b.or_zero(flag, one))
    }

    /// The first word of an ALU instruction's source.
    pub fn source(&mut self, i: Instruction, index: usize) -> Lifted<Value> {
        match self.registers.shuffled {
            Some(value) if index == 0 => Ok(value),
            _ => self.read(i.source(index)),
        }
    }

    pub fn write(&mut self, operand: Operand, value: Value) {
        match operand {
            Operand::Scalar(register) => self.set_sgpr(register, value),
            Operand::Vector(register) => self.set_vgpr(register, value),
            _ => {}
        }
    }

    pub fn sgpr(&mut self, register: u8) -> Value {
        match register.into() {
            SCC | FIRST_SLOT.. => self.b.word(0),
            cell => self.word(cell),
        }
    }

    pub fn set_sgpr(&mut self, register: u8, value: Value) {
        if usize::from(register) < FIRST_SLOT {
            self.set_word(register.into(), value);
        }
    }

    #[inline]
    pub fn vgpr(&mut self, register: u8) -> Value {
        let variable = self.vector_variable(register);
        self.registers.predication.read(&mut self.b, variable)
    }

    pub fn set_vgpr(&mut self, register: u8, mut value: Value) {
        let variable = self.vector_variable(register);
        if let Some(enable) = self.registers.write_enable {
            let old = self.b.read(variable);
            value = self.b.select(enable, value, old);
        }
        self.registers.predication.write(&mut self.b, variable, value);
    }

    /// What a formula is, if all lanes that get here agree.
    pub fn truth(&self, formula: Formula) -> Option<bool> {
        let assumed = self.registers.assumed;
        formula
            .truth()
            .or((formula == assumed || formula == !assumed).then_some(formula == assumed))
    }

    pub fn scc(&mut self) -> Value {
        let own = self.bit(SCC);
        if !self.masks.tracker.needs_ballot(SCC) {
            return own;
        }
        let any = self.registers.vote.unwrap_or_else(|| self.any(own));
        self.registers.vote = Some(any);
        if self.masks.tracker.inverts_vote { self.b.op(Op::BoolNot, &[any]) } else { any }
    }

    pub fn set_scc(&mut self, value: Value) {
        self.set_bit(SCC, value);
    }

    /// Whether this lane is active.
    pub fn exec(&mut self) -> Value {
        match self.run.region_end {
            Some(_) => self.b.bool(true),
            None => self.mask_bit(Operand::EXEC),
        }
    }

    /// This lane's bit of a lane mask.
    pub fn read_mask(&mut self, operand: Operand) -> Lifted<Value> {
        match operand {
            Operand::Scalar(_) => {
                let bit = self.mask_bit(operand);
                Ok(self.while_active(bit))
            }
            _ if operand.constant(OperandType::Mask).is_some() => Ok(self.mask_bit(operand)),
            _ => Err(Failure::malformed("a lane mask must be in scalar registers")),
        }
    }

    /// Where only an active lane's result is kept, a comparison need not be cleared in the others.
    fn while_active(&mut self, bit: Value) -> Value {
        let (function, is_guarded) =
            (&*self.b.function, self.registers.predication.guard.is_some());
        match (function[bit].op, function.operands(bit)) {
            (Op::BoolAnd, &[exec, own]) if is_guarded => {
                if exec == self.exec() {
                    own
                } else {
                    bit
                }
            }
            _ => bit,
        }
    }

    /// Inactive lanes get 0.
    pub fn write_mask(&mut self, operand: Operand, bit: Value) {
        let operands = [self.exec(), bit];
        let bit = self.b.op(Op::BoolAnd, &operands);
        for word in 0..self.launch.wave.mask_words() {
            if let Operand::Scalar(register) = operand.plus(word) {
                self.set_bit(register.into(), bit);
            }
        }
    }

    pub fn mask_bit(&mut self, operand: Operand) -> Value {
        let words = self.launch.wave.mask_words();
        let (low, high) = (word_of(operand, 0, words), word_of(operand, words - 1, words));
        let tracker = &self.masks.tracker;
        if words == 1 || tracker.content(low) == tracker.content(high) {
            return self.operand_bit(low);
        }
        let [low, high] = [low, high].map(|half| self.operand_bit(half));
        self.by_half(low, high)
    }

    pub fn by_half(&mut self, low: Value, high: Value) -> Value {
        if low == high {
            return low;
        }
        let is_upper = self.is_upper_half();
        self.b.select(is_upper, high, low)
    }

    /// This lane's bit of one word, which is a register or a constant.
    pub fn operand_bit(&mut self, operand: Operand) -> Value {
        if let Operand::Scalar(register) = operand {
            return self.bit(register.into());
        }
        let word = self.b.word(operand.constant(OperandType::B32).unwrap_or(0) as u32);
        self.own_bit(word, self.masks.tracker.content(operand).kind)
    }

    pub fn word(&mut self, cell: Cell) -> Value {
        let content = self.masks.tracker.cells[cell];
        if let Some(word) = content.word() {
            return self.b.word(word);
        }
        if content.kind.is_mask() && !self.registers.gathered.contains(cell) {
            let half = if self.wave_size == 64 { cell & 1 } else { 0 };
            let word = self.ballot_of(cell, content)[half];
            self.set_word(cell, word);
            self.registers.gathered.insert(cell);
        }
        let variable = self.word_variable(cell);
        self.b.read(variable)
    }

    pub fn set_word(&mut self, cell: Cell, value: Value) {
        let variable = self.word_variable(cell);
        self.b.write(variable, value);
    }

    pub fn bit(&mut self, cell: Cell) -> Value {
        let Content { kind, formula } = self.masks.tracker.cells[cell];
        if let Some(bit) = self.truth(formula) {
            return self.b.bool(bit);
        }
        if kind.is_mask() || cell == SCC {
            let variable = self.bit_variable(cell);
            let bit = self.b.read(variable);
            let inverts = cell == SCC && self.masks.tracker.inverts_vote;
            return if inverts { self.b.op(Op::BoolNot, &[bit]) } else { bit };
        }
        let word = self.word(cell);
        self.own_bit(word, kind)
    }

    pub fn set_bit(&mut self, cell: Cell, value: Value) {
        let variable = self.bit_variable(cell);
        self.b.write(variable, value);
    }

    /// This lane's bit of a word that a cell of some kind holds.
    pub fn own_bit(&mut self, mut word: Value, kind: Kind) -> Value {
        if kind != Kind::Uniform {
            let lane = self.lane();
            let place = self.b.op_word(Op::And, lane, 31);
            word = self.b.op(Op::UShr, &[word, place]);
            word = self.b.op_word(Op::And, word, 1);
        }
        self.b.op_word(Op::INe, word, 0)
    }

    fn ballot_of(&mut self, cell: Cell, content: Content) -> [Value; 2] {
        let mut recent = self.registers.ballots.iter().rev().take(8);
        if let Some(&(_, words)) = recent.find(|ballot| ballot.0 == content.formula) {
            return words;
        }
        let bit = self.bit(cell);
        let words = self.ballot(bit);
        self.registers.ballots.push((content.formula, words));
        words
    }

    /// Whether a whole mask, read as a number, is zero.
    pub fn is_zero(&mut self, first: Cell) -> Value {
        let words = [first, first + self.launch.wave.mask_words() - 1].map(|cell| self.word(cell));
        let all = self.b.op(Op::Or, &words);
        self.b.op_word(Op::IEq, all, 0)
    }

    /// One past the last SGPR, and the last VGPR, that has a value so far.
    pub fn register_ends(&self) -> [usize; 2] {
        let end = |registers: &[Option<Variable>]| {
            registers.iter().rposition(Option::is_some).map_or(0, |last| last + 1)
        };
        [end(&self.registers.words[..VCC]), end(&self.registers.vectors)]
    }

    #[inline]
    fn vector_variable(&mut self, register: u8) -> Variable {
        let slot = &mut self.registers.vectors[usize::from(register)];
        *slot.get_or_insert_with(|| self.b.variable(Type::B32))
    }

    fn word_variable(&mut self, cell: Cell) -> Variable {
        *self.registers.words[cell].get_or_insert_with(|| self.b.variable(Type::B32))
    }

    fn bit_variable(&mut self, cell: Cell) -> Variable {
        *self.registers.bits[cell].get_or_insert_with(|| self.b.variable(Type::Bool))
    }
}
