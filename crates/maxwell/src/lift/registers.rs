//! Registers, predicates and flags, and the operands that most opcodes share.

use shaderd_ir::{Op, Type, Value, Variable};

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
    /// While this is set, a write keeps the old value unless it holds.
    pub guard: Option<Value>,
}

impl Default for Registers {
    fn default() -> Self {
        Self { words: [None; 255], bools: [None; 11], guard: None }
    }
}

impl Lifter<'_, '_> {
    pub fn read(&mut self, register: Register) -> Value {
        match self.word_variable(register) {
            Some(variable) => self.b.read(variable),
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
        let value = self.b.read(variable);
        if negated { self.b.op(Op::BoolNot, &[value]) } else { value }
    }

    pub fn set_predicate(&mut self, index: u32, value: Value) {
        if index != Predicate::TRUE.index.into() {
            let variable = self.bool_variable(index as usize);
            self.assign(variable, value);
        }
    }

    pub fn flag(&mut self, flag: Flag) -> Value {
        let variable = self.bool_variable(7 + flag as usize);
        self.b.read(variable)
    }

    pub fn set_flag(&mut self, flag: Flag, value: Value) {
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

    fn assign(&mut self, variable: Variable, mut value: Value) {
        if let Some(guard) = self.registers.guard {
            let old = self.b.read(variable);
            value = self.b.select(guard, value, old);
        }
        self.b.write(variable, value);
    }

    fn word_variable(&mut self, register: Register) -> Option<Variable> {
        let slot = self.registers.words.get_mut(usize::from(register.0))?;
        Some(*slot.get_or_insert_with(|| self.b.variable(Type::B32)))
    }

    fn bool_variable(&mut self, index: usize) -> Variable {
        *self.registers.bools[index].get_or_insert_with(|| self.b.variable(Type::Bool))
    }
}
