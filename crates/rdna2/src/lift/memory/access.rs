//! Loads, stores and atomics of every width, at any kind of place.

use shaderd_guest::Failure;
use shaderd_ir::arithmetic::insert;
use shaderd_ir::cell::{Cell, Part};
use shaderd_ir::{Builder, Op, Type, Value};

use super::atomic::Update;
use super::regions::{Kind, Region};
use crate::decode::Operand;
use crate::lift::deferred::{Words, guarded};
use crate::lift::{Lifted, Lifter};

/// A word that is past the end of any buffer, and whose byte offset still fits 32 bits.
pub(super) const NOWHERE: u32 = 0x3fff_ff00;

/// Where in a register a byte or a short is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Half {
    Whole,
    Low,
    High,
}

#[derive(Clone, Copy)]
pub(super) enum Access {
    Load(usize),
    Store(usize),
    LoadPart { bits: u32, signed: bool, half: Half },
    StorePart { bits: u32, half: Half },
    Atomic { update: Update, words: usize, returns: bool },
}

/// The words of an access, from a byte of a region.
#[derive(Clone, Copy)]
pub(super) struct Place {
    pub region: Region,
    /// Only a part of a word needs it.
    pub address: Value,
    pub index: Value,
    /// Words from one to the next.
    pub step: u32,
    /// Whether each passes the descriptor's range check.
    pub in_range: [Value; 4],
}

impl Access {
    /// Buffer, flat, global and scratch instructions are numbered alike.
    pub fn numbered(number: u16, glc: bool) -> Option<Self> {
        const COUNTS: [usize; 4] = [1, 2, 4, 3];
        let (index, is_odd) = (usize::from(number & 3), number & 1 != 0);
        let bits = 8 << (index / 2);
        let half = |even| if is_odd { Half::High } else { even };
        Some(match number {
            0x08..=0x0b => Self::LoadPart { bits, signed: is_odd, half: Half::Whole },
            0x0c..=0x0f => Self::Load(COUNTS[index]),
            0x16 => Self::Load(1),
            0x17 => Self::Store(1),
            0x18..=0x1b => Self::StorePart { bits, half: half(Half::Whole) },
            0x1c..=0x1f => Self::Store(COUNTS[index]),
            0x20..=0x23 => Self::LoadPart { bits: 8, signed: index >= 2, half: half(Half::Low) },
            0x24 | 0x25 => Self::LoadPart { bits: 16, signed: false, half: half(Half::Low) },
            0x30..=0x40 | 0x50..=0x60 => {
                let words = if number < 0x50 { 1 } else { 2 };
                let update = Update::numbered((number - 0x30) % 0x20)?;
                Self::Atomic { update, words, returns: glc }
            }
            _ => return None,
        })
    }

    /// The bytes of each of its units, and how many it has.
    pub fn size(self) -> (u32, usize) {
        match self {
            Self::LoadPart { bits, .. } | Self::StorePart { bits, .. } => (bits / 8, 1),
            Self::Load(words) | Self::Store(words) | Self::Atomic { words, .. } => (4, words),
        }
    }

    pub fn writes(self) -> bool {
        !matches!(self, Self::Load(_) | Self::LoadPart { .. })
    }

    /// How many registers it gives.
    pub fn results(self) -> usize {
        match self {
            Self::Store(_) | Self::StorePart { .. } | Self::Atomic { returns: false, .. } => 0,
            _ => self.size().1,
        }
    }

    /// How many registers it takes.
    pub fn operands(self) -> usize {
        match self {
            Self::Atomic { update, words, .. } => words * update.operands(),
            _ if self.writes() => self.size().1,
            _ => 0,
        }
    }

    pub fn read_data(self, l: &mut Lifter, first: u8) -> Lifted<Words> {
        let mut words = l.read_words(Operand::Vector(first), self.operands())?;
        if let Self::StorePart { half: Half::High, .. } = self {
            words[0] = l.b.op_word(Op::UShr, words[0], 16);
        }
        Ok(words)
    }

    pub fn write_results(self, l: &mut Lifter, first: u8, words: &[Value]) {
        match self {
            Self::LoadPart { half, .. } => half.write(l, Operand::Vector(first), words[0]),
            _ => l.write_words(Operand::Vector(first), &words[..self.results()]),
        }
    }

    pub fn perform(self, l: &mut Lifter, place: Place, data: &[Value]) -> Lifted<Words> {
        let b = &mut l.b;
        Ok(match self {
            Self::Load(count) => (0..count).map(|word| place.load(b, word)).collect(),
            Self::LoadPart { bits, signed, .. } => {
                let word = place.load(b, 0);
                Words::from_elem(Part::at(b, place.address, bits).of(b, word, signed), 1)
            }
            Self::Store(_) => place.store(b, data),
            Self::StorePart { bits, .. } => {
                let is_private = matches!(place.region.kind, Kind::Private(_));
                let proceeds = place.is_whole_inside(b, 1);
                let proceeds = if is_private { proceeds } else { l.unless_helper(proceeds) };
                guarded(&mut l.b, proceeds, 0, |b| {
                    let part = Part::at(b, place.address, bits);
                    place.cell(b, 0).store_part(b, part, data[0], is_private);
                    Words::new()
                })
            }
            Self::Atomic { .. } if matches!(place.region.kind, Kind::Private(_)) => {
                return Err(Failure::unsupported("an atomic on scratch memory"));
            }
            Self::Atomic { update, words, returns } => {
                if words == 2 && !place.region.has_lock() && (returns || !update.can_split()) {
                    return Err(Failure::unsupported(
                        "outside LDS, a 64-bit atomic that compares, exchanges or gives the old value",
                    ));
                }
                let proceeds = place.is_whole_inside(b, words);
                let proceeds = l.unless_helper(proceeds);
                guarded(&mut l.b, proceeds, words, |b| place.update(b, update, words, data))
            }
        })
    }
}

impl Half {
    pub fn write(self, l: &mut Lifter, register: Operand, value: Value) {
        let value = match (self, register) {
            (Self::Low | Self::High, Operand::Vector(number)) => {
                let old = l.vgpr(number);
                insert(&mut l.b, old, value, if self == Self::High { 16 } else { 0 }, 16)
            }
            _ => value,
        };
        l.write(register, value);
    }
}

impl Place {
    /// With no range check but the region's own.
    pub fn new(b: &mut Builder, region: Region, address: Value) -> Self {
        let index = b.op_word(Op::UShr, address, 2);
        Self { address, ..Self::of_word(b, region, index) }
    }

    pub fn of_word(b: &mut Builder, region: Region, index: Value) -> Self {
        Self { region, address: b.word(0), index, step: 1, in_range: [b.bool(true); 4] }
    }

    fn cell(self, b: &mut Builder, word: usize) -> Cell {
        let address = b.op_word(Op::IAdd, self.index, word as u32 * self.step);
        Cell { handle: self.region.handle, address }
    }

    /// A cell that is safe to touch, even if the word is out of range.
    fn harmless(self, b: &mut Builder, word: usize) -> Cell {
        let Some(length) = self.region.length() else { return self.diverted(b, word) };
        let cell = self.cell(b, word);
        Cell { address: b.op_word(Op::Confine, cell.address, length.saturating_sub(1)), ..cell }
    }

    fn is_inside(self, b: &mut Builder, word: usize) -> Value {
        let Some(length) = self.region.length() else { return self.in_range[word] };
        let index = self.cell(b, word).address;
        let is_below = b.op_word(Op::ULt, index, length);
        b.op(Op::BoolAnd, &[self.in_range[word], is_below])
    }

    fn is_whole_inside(self, b: &mut Builder, words: usize) -> Value {
        self.is_inside(b, words - 1)
    }

    /// A cell of a bound buffer that the host ignores if the word is out of range.
    fn diverted(self, b: &mut Builder, word: usize) -> Cell {
        // Words that share a check keep adjacent addresses, so that a driver can join them.
        let nowhere = b.word(NOWHERE);
        Self { index: b.select(self.in_range[word], self.index, nowhere), ..self }.cell(b, word)
    }

    pub fn load(self, b: &mut Builder, word: usize) -> Value {
        let read = |b: &mut Builder, cell: Cell| match self.region.kind {
            Kind::Unchanging | Kind::Code(_) => {
                let operands = [cell.handle, cell.address, Value::ABSENT, Value::ABSENT];
                b.inst(Op::Fetch, Type::B32, 0, &operands)
            }
            _ => cell.load(b),
        };
        let cell = self.harmless(b, word);
        if self.region.length().is_none() {
            return read(b, cell);
        }
        let (is_inside, value) = (self.is_inside(b, word), read(b, cell));
        b.or_zero(is_inside, value)
    }

    fn store(self, b: &mut Builder, data: &[Value]) -> Words {
        let proceeds = match self.region.length() {
            Some(_) => self.is_whole_inside(b, data.len()),
            None => b.bool(true),
        };
        guarded(b, proceeds, 0, |b| {
            data.iter()
                .enumerate()
                .for_each(|(word, &value)| self.harmless(b, word).store(b, value));
            Words::new()
        })
    }

    fn update(self, b: &mut Builder, update: Update, words: usize, data: &[Value]) -> Words {
        if words == 1 {
            let cell = self.cell(b, 0);
            return Words::from_elem(update.on_word(b, cell, data), 1);
        }
        let cells = [0, 1].map(|word| self.cell(b, word));
        match self.region.kind {
            Kind::Shared { lock: Some(lock), .. } => update.under_lock(b, lock, cells, data),
            _ => update.in_halves(b, cells, data),
        }
    }
}

impl Lifter<'_, '_> {
    pub(in crate::lift) fn read_words(&mut self, first: Operand, count: usize) -> Lifted<Words> {
        (0..count).map(|step| self.read(first.plus(step))).collect()
    }

    pub(in crate::lift) fn write_words(&mut self, first: Operand, words: &[Value]) {
        words.iter().enumerate().for_each(|(step, &word)| self.write(first.plus(step), word));
    }
}
