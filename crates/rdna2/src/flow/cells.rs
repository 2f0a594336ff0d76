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
    /// A lane mask of one or two words.
    #[inline]
    pub fn mask(first: Cell, words: usize) -> Self {
        Self(if words == 2 { 3 << first } else { 1 << first })
    }

    pub fn insert(&mut self, cell: Cell) {
        self.0 |= 1 << cell;
    }

    /// Adds whatever reading so many words of an operand reads.
    #[inline]
    pub fn add(&mut self, operand: Operand, words: usize, mask_words: usize) {
        match operand {
            Operand::Scalar(first) => {
                self.0 |= u128::from((1_u64 << words) - 1) << first & !(1 << SCC)
            }
            Operand::Vccz => self.0 |= Self::mask(VCC, mask_words).0,
            Operand::Execz => self.0 |= Self::mask(EXEC, mask_words).0,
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

    #[inline]
    pub fn iter(self) -> impl Iterator<Item = Cell> {
        let mut rest = self.0;
        std::iter::from_fn(move || {
            let cell = (rest != 0).then(|| rest.trailing_zeros() as usize)?;
            rest &= rest - 1;
            Some(cell)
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

    #[inline]
    pub fn set(&mut self, registers: Range<u16>, present: bool) {
        let mut register = usize::from(registers.start);
        while register < usize::from(registers.end) {
            let word = &mut self.0[register / 64 % 4];
            *word = *word & !(1 << (register % 64)) | u64::from(present) << (register % 64);
            register += 1;
        }
    }

    #[inline]
    pub fn includes(&self, inputs: &Inputs) -> bool {
        inputs.registers[..inputs.count.into()]
            .iter()
            .all(|&register| self.contains(register.into()))
    }

    pub fn intersection(self, other: Self) -> Self {
        Self(std::array::from_fn(|index| self.0[index] & other.0[index]))
    }
}

/// The VGPRs that an instruction reads.
#[derive(Clone, Copy, Debug, Default)]
pub struct Inputs {
    registers: [u8; 11],
    count: u8,
}

impl Inputs {
    #[inline]
    pub fn add(&mut self, first: u8, words: usize) {
        for word in 0..words as u8 {
            self.registers[usize::from(self.count)] = first.saturating_add(word);
            self.count += 1;
        }
    }
}

/// One word of an operand that has `words` of them.
#[inline]
pub fn word_of(operand: Operand, index: usize, words: usize) -> Operand {
    match (operand, index) {
        (Operand::Scalar(_), 0) => operand,
        _ => match operand.constant(if words == 2 { Type::B64 } else { Type::B32 }) {
            Some(bits) => Operand::Literal((bits >> (32 * index)) as u32),
            None => operand.plus(index),
        },
    }
}
