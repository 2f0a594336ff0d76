//! The places that hold one word for a whole wave, and sets of registers.

use std::ops::Range;

use crate::decode::{Operand, Type};

/// A scalar register by its operand code. From [`FIRST_SLOT`] on, a lane that one is spilled to.
pub type Cell = usize;

pub const VCC: Cell = 106;
pub const M0: Cell = 124;
/// It has the code of the null register, which is no cell.
pub const SCC: Cell = 125;
pub const EXEC: Cell = 126;
pub const FIRST_SLOT: Cell = 128;

/// Only a trap handler may name these, so two of them are free for other uses.
pub const TRAP_REGISTERS: Cells = Cells(0xffff << 108);
/// EXEC as it stood at the export which says what pixels survive.
pub const SURVIVORS: Cell = 122;
/// Not zero if a subvector loop's instruction branches.
pub const TAKEN: Cell = 123;

/// A set of the cells below [`FIRST_SLOT`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Cells(pub u128);

impl Cells {
    pub fn insert(&mut self, cell: Cell) {
        self.0 |= 1 << cell;
    }

    /// Adds whatever reading so many words of an operand reads.
    pub fn add(&mut self, operand: Operand, words: usize, mask_words: usize) {
        match operand {
            Operand::Scalar(first) => self.0 |= ((1 << words) - 1) << first & !(1 << SCC),
            Operand::Vccz => self.add(Operand::VCC, mask_words, 0),
            Operand::Execz => self.add(Operand::EXEC, mask_words, 0),
            Operand::Scc => self.insert(SCC),
            _ => {}
        }
    }

    pub fn contains(self, cell: Cell) -> bool {
        self.0 >> cell & 1 != 0
    }

    /// How many members come before a cell, if it is one.
    pub fn position(self, cell: Cell) -> Option<usize> {
        self.contains(cell).then(|| (self.0 & ((1 << cell) - 1)).count_ones() as usize)
    }

    pub fn iter(self) -> impl Iterator<Item = Cell> {
        Bits(self.0 as u64, 0).chain(Bits((self.0 >> 64) as u64, 64))
    }
}

/// The numbers of a word's set bits, counted from a base.
struct Bits(u64, usize);

impl Iterator for Bits {
    type Item = usize;

    fn next(&mut self) -> Option<usize> {
        let number = (self.0 != 0).then(|| self.1 + self.0.trailing_zeros() as usize);
        self.0 &= self.0.wrapping_sub(1);
        number
    }
}

/// A set of VGPRs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Vectors([u64; 4]);

impl Vectors {
    pub fn contains(&self, register: usize) -> bool {
        self.0.get(register / 64).is_some_and(|word| word >> (register % 64) & 1 != 0)
    }

    pub fn set(&mut self, registers: Range<u16>, present: bool) {
        for register in registers.map(usize::from) {
            let word = &mut self.0[register / 64];
            *word = *word & !(1 << (register % 64)) | u64::from(present) << (register % 64);
        }
    }

    pub fn is_within(self, other: Self) -> bool {
        self.intersection(other) == self
    }

    pub fn intersection(self, other: Self) -> Self {
        Self(std::array::from_fn(|index| self.0[index] & other.0[index]))
    }
}

/// One word of an operand that has `words` of them.
pub fn word_of(operand: Operand, index: usize, words: usize) -> Operand {
    match (operand, index) {
        (Operand::Scalar(_), 0) => operand,
        _ => match operand.constant(if words == 2 { Type::B64 } else { Type::B32 }) {
            Some(bits) => Operand::Literal((bits >> (32 * index)) as u32),
            None => operand.plus(index),
        },
    }
}
