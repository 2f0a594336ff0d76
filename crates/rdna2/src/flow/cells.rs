//! The places that hold one word for a whole wave, and sets of registers.

use std::ops::Range;

use crate::decode::Operand;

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
        let mut rest = self.0;
        std::iter::from_fn(move || {
            let cell = (rest != 0).then(|| rest.trailing_zeros() as Cell);
            rest &= rest.wrapping_sub(1);
            cell
        })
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

    pub fn intersection(self, other: Self) -> Self {
        Self(std::array::from_fn(|index| self.0[index] & other.0[index]))
    }
}

/// One word of an operand that has `words` of them.
pub fn word_of(operand: Operand, index: usize, words: usize) -> Operand {
    let ty = if words == 2 { crate::decode::Type::B64 } else { crate::decode::Type::B32 };
    match operand.constant(ty) {
        Some(bits) => Operand::Literal((bits >> (32 * index)) as u32),
        None => operand.plus(index),
    }
}
