//! Loads and stores of every width, on memory that the host sees as words.

use shaderd_ir::{Builder, Op, Type, Value};
use smallvec::SmallVec;

use super::atomic::{self, Update};
use crate::decode::Register;
use crate::lift::Lifter;

pub(super) type Words = SmallVec<[Value; 4]>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Width {
    Part { bits: u32, signed: bool },
    Words(usize),
}

impl Width {
    pub fn decode(field: u32) -> Self {
        match field {
            0..=3 => Self::Part { bits: 8 << (field / 2), signed: field % 2 == 1 },
            4 => Self::Words(1),
            5 => Self::Words(2),
            _ => Self::Words(4),
        }
    }

    pub fn registers(self) -> usize {
        match self {
            Self::Part { .. } => 1,
            Self::Words(count) => count,
        }
    }

    /// What a load of this width at byte `address` takes from the word that holds it.
    pub fn narrow(self, b: &mut Builder, word: Value, address: Value) -> Value {
        let Self::Part { bits, signed } = self else { return word };
        let [first, count] = bit_field(b, address, bits);
        b.op(if signed { Op::SBitExtract } else { Op::UBitExtract }, &[word, first, count])
    }
}

/// The first bit and the length of an aligned part of a word.
fn bit_field(b: &mut Builder, address: Value, bits: u32) -> [Value; 2] {
    let byte = b.op_word(Op::And, address, 4 - bits / 8);
    [b.op_word(Op::Shl, byte, 3), b.word(bits)]
}

/// A byte of a buffer or an array.
#[derive(Clone, Copy)]
pub(super) struct Place {
    pub handle: Value,
    pub address: Value,
    /// The last word of an array, to which addresses are clamped.
    pub last_word: Option<u32>,
    /// No other thread can reach it.
    pub is_private: bool,
}

impl Place {
    /// The index of the word `step` words on.
    pub fn index(self, b: &mut Builder, step: usize) -> Value {
        let first = b.op_word(Op::UShr, self.address, 2);
        let index = b.op_word(Op::IAdd, first, step as u32);
        self.last_word.map_or(index, |last| b.op_word(Op::Confine, index, last))
    }

    pub fn load(self, b: &mut Builder, step: usize) -> Value {
        let index = self.index(b, step);
        b.inst(Op::Load, Type::B32, 0, &[self.handle, index])
    }

    fn store(self, b: &mut Builder, step: usize, word: Value) {
        let index = self.index(b, step);
        b.op(Op::Store, &[self.handle, index, word]);
    }

    fn store_part(self, b: &mut Builder, bits: u32, part: Value) {
        let [first, count] = bit_field(b, self.address, bits);
        let insert = |b: &mut Builder, word| b.op(Op::BitInsert, &[word, part, first, count]);
        if self.is_private {
            let old = self.load(b, 0);
            let new = insert(b, old);
            self.store(b, 0, new);
        } else {
            // Other threads may be storing the rest of the word.
            atomic::swap_until_stored(b, self, insert);
        }
    }
}

#[derive(Clone, Copy)]
pub(super) enum Access {
    Load(Width),
    Store(Width),
    Update(Update),
}

impl Access {
    /// How many words it gives.
    pub fn results(self) -> usize {
        match self {
            Self::Load(width) => width.registers(),
            Self::Store(_) => 0,
            Self::Update(update) => update.results(),
        }
    }

    /// The words that it takes, from consecutive registers.
    pub fn read_data(self, l: &mut Lifter, first: Register) -> Words {
        let count = match self {
            Self::Load(_) => 0,
            Self::Store(width) => width.registers(),
            Self::Update(update) => update.operands(),
        };
        (0..count).map(|step| l.read(first.plus(step))).collect()
    }

    pub fn perform(self, b: &mut Builder, place: Place, data: &[Value]) -> Words {
        let mut results = Words::new();
        match self {
            Self::Load(width) => results.extend((0..width.registers()).map(|step| {
                let word = place.load(b, step);
                width.narrow(b, word, place.address)
            })),
            Self::Store(Width::Part { bits, .. }) => place.store_part(b, bits, data[0]),
            Self::Store(Width::Words(_)) => {
                data.iter().enumerate().for_each(|(step, &word)| place.store(b, step, word));
            }
            Self::Update(update) => results.extend(update.perform(b, place, data)),
        }
        results
    }
}
