//! One 64-bit instruction, and the fields that most opcodes have in the same place.

use shaderd_guest::Failure;

use super::opcode::look_up;
use super::{Form, Opcode};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Register(pub u8);

impl Register {
    /// Reads as 0, and swallows writes.
    pub const ZERO: Self = Self(255);

    /// A later register of a pair or a vector. All of those that start at `RZ` are `RZ`.
    pub fn plus(self, step: usize) -> Self {
        Self(self.0.saturating_add(step as u8))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Predicate {
    pub index: u8,
    pub negated: bool,
}

impl Predicate {
    /// `PT`, which reads as true and swallows writes.
    pub const TRUE: Self = Self { index: 7, negated: false };
}

#[derive(Clone, Copy, Debug)]
pub struct Instruction {
    pub word: u64,
    pub opcode: Opcode,
    pub form: Form,
    /// Bytes from the start of the shader, header included.
    pub offset: u32,
}

impl Instruction {
    #[inline]
    pub fn decode(word: u64, offset: u32) -> Result<Self, Failure> {
        let (opcode, form) = look_up(word).ok_or_else(|| unknown(word, offset))?;
        Ok(Self { word, opcode, form, offset })
    }

    /// Up to 32 bits, from bit `first` up.
    pub fn bits(self, first: u32, count: u32) -> u32 {
        (self.word >> first & ((1 << count) - 1)) as u32
    }

    pub fn signed(self, first: u32, count: u32) -> i32 {
        (self.bits(first, count) << (32 - count)) as i32 >> (32 - count)
    }

    pub fn flag(self, bit: u32) -> bool {
        self.bits(bit, 1) != 0
    }

    pub fn register(self, first: u32) -> Register {
        Register(self.bits(first, 8) as u8)
    }

    pub fn destination(self) -> Register {
        self.register(0)
    }

    /// The first source register.
    pub fn a(self) -> Register {
        self.register(8)
    }

    /// Three bits of index, and then one of negation.
    pub fn predicate(self, first: u32) -> Predicate {
        Predicate { index: self.bits(first, 3) as u8, negated: self.flag(first + 3) }
    }

    /// What decides whether the instruction runs.
    pub fn guard(self) -> Predicate {
        self.predicate(16)
    }

    /// The 20-bit immediate, whose sign stands apart from the rest.
    pub fn immediate(self) -> u32 {
        self.bits(20, 19) | (self.signed(56, 1) as u32) << 19
    }

    /// The constant buffer and the byte offset of a `Constant` or `ConstantC` form.
    pub fn constant(self) -> (u32, u32) {
        (self.bits(34, 5), 4 * self.bits(20, 14))
    }

    /// Puts this instruction's name and offset on a failure.
    pub fn blame(self, failure: Failure) -> Failure {
        failure.at(self.offset).in_instruction(self.opcode.mnemonic())
    }
}

#[cold]
fn unknown(word: u64, offset: u32) -> Failure {
    Failure::malformed(format!("{word:#018x} is no instruction")).at(offset)
}
