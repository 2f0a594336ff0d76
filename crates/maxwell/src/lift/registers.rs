//! Registers, predicates and flags, and the operands that most opcodes share.

use shaderd_ir::{Block, Builder, Guard, Op, Predication, Type, Value, Variable};
use smallvec::SmallVec;

use super::alu::{PartialProducts, Sum};
use super::{Lifted, Lifter};
use crate::decode::{Form, Instruction, Predicate, Register};

/// The bits of the condition code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Flag {
    Zero,
    Sign,
    Carry,
    Overflow,
}

/// How an opcode reads its 20-bit immediate.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Immediate {
    /// Sign-extended.
    Integer,
    /// As the top bits of a word: of a single, or of a double's high half.
    Float,
}

/// Each gets its variable when it is first used.
pub(super) struct Registers {
    words: [Option<Variable>; 255],
    /// Seven predicates, and then the flags.
    bools: [Option<Variable>; 11],
    pub predication: Predication,
    /// A bit for each predicate that has been written since this was cleared.
    pub written_predicates: u8,
    /// The sum that zero, sign and overflow describe, until something reads them. Few do.
    pub flagged_sum: Option<Sum>,
    pub products: PartialProducts,
}

impl Default for Registers {
    fn default() -> Self {
        Self {
            words: [None; 255],
            bools: [None; 11],
            predication: Predication::default(),
            written_predicates: 0,
            flagged_sum: None,
            products: PartialProducts::default(),
        }
    }
}

impl Lifter<'_, '_> {
    #[inline]
    pub fn read(&mut self, register: Register) -> Value {
        match self.word_variable(register) {
            Some(variable) => self.held(variable),
            None => self.b.word(0),
        }
    }

    pub fn write(&mut self, register: Register, value: Value) {
        if let Some(variable) = self.word_variable(register) {
            self.assign(variable, value);
        }
    }

    pub fn predicate(&mut self, Predicate { index, negated }: Predicate) -> Value {
        if index == Predicate::TRUE.index {
            return self.b.bool(!negated);
        }
        let variable = self.bool_variable(index.into());
        let value = self.held(variable);
        if negated { self.b.op(Op::BoolNot, &[value]) } else { value }
    }

    pub fn set_predicate(&mut self, index: u32, value: Value) {
        if index != Predicate::TRUE.index.into() {
            self.registers.written_predicates |= 1 << index;
            let variable = self.bool_variable(index as usize);
            self.assign(variable, value);
        }
    }

    pub fn flag(&mut self, flag: Flag) -> Value {
        if flag != Flag::Carry {
            self.settle_flags();
        }
        let variable = self.bool_variable(7 + flag as usize);
        self.held(variable)
    }

    pub fn set_flag(&mut self, flag: Flag, value: Value) {
        self.settle_flags();
        let variable = self.bool_variable(7 + flag as usize);
        self.assign(variable, value);
    }

    /// The second source, from wherever the instruction's form puts it.
    pub fn source_b(&mut self, i: Instruction, immediate: Immediate) -> Lifted<Value> {
        Ok(match (i.form, immediate) {
            (Form::Constant, _) => self.constant_word(i.constant().0, i.constant().1)?,
            (Form::ConstantC, _) => self.read(i.register(39)),
            (Form::Immediate, Immediate::Integer) => self.b.word(i.immediate()),
            (Form::Immediate, Immediate::Float) => self.b.word(i.immediate() << 12),
            _ => self.read(i.register(20)),
        })
    }

    /// The third source.
    pub fn source_c(&mut self, i: Instruction) -> Lifted<Value> {
        match i.form {
            Form::ConstantC => self.constant_word(i.constant().0, i.constant().1),
            _ => Ok(self.read(i.register(39))),
        }
    }

    /// Before a branch: the writes that were made under its guard, which are undone here.
    pub fn split_selects(&mut self, guard: Predicate) -> SmallVec<[(Variable, Value); 4]> {
        let condition = self.predicate(Predicate { negated: false, ..guard });
        self.registers.predication.split(&mut self.b, Guard(condition, !guard.negated))
    }

    #[inline]
    fn held(&mut self, variable: Variable) -> Value {
        self.registers.predication.read(&mut self.b, variable)
    }

    #[inline]
    fn assign(&mut self, variable: Variable, value: Value) {
        self.registers.predication.write(&mut self.b, variable, value);
    }

    fn word_variable(&mut self, register: Register) -> Option<Variable> {
        let slot = self.registers.words.get_mut(usize::from(register.0))?;
        Some(*slot.get_or_insert_with(|| new_variable(&mut self.b, Type::B32)))
    }

    fn bool_variable(&mut self, index: usize) -> Variable {
        *self.registers.bools[index].get_or_insert_with(|| new_variable(&mut self.b, Type::Bool))
    }
}

/// In the entry block it is known to be zero, so a shader of one block is in SSA form as it is.
fn new_variable(b: &mut Builder, ty: Type) -> Variable {
    let (variable, zero) = (b.variable(ty), b.constant(ty, 0));
    if b.block() == Block::ENTRY {
        b.write(variable, zero);
    }
    variable
}
