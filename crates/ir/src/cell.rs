//! Updates of one word that other invocations may touch, built from the atomics that hosts have.

use crate::{Atomic, Builder, Op, Type, Value};

/// A word of a buffer or an array, or a texel of 32 bits.
#[derive(Clone, Copy)]
pub struct Cell {
    pub handle: Value,
    pub address: Value,
}

impl Cell {
    /// Not for a texel.
    pub fn load(self, b: &mut Builder) -> Value {
        b.inst(Op::Load, Type::B32, 0, &[self.handle, self.address])
    }

    /// Not for a texel.
    pub fn store(self, b: &mut Builder, word: Value) {
        b.op(Op::Store, &[self.handle, self.address, word]);
    }

    /// Gives the old value, as all that follow do.
    pub fn atomic(self, b: &mut Builder, atomic: Atomic, operand: Value) -> Value {
        let operands = [self.handle, self.address, operand, Value::ABSENT];
        b.inst(Op::Atomic, Type::B32, atomic as u64, &operands)
    }

    pub fn swap_if(self, b: &mut Builder, expected: Value, new: Value) -> Value {
        let operands = [self.handle, self.address, new, expected];
        b.inst(Op::Atomic, Type::B32, Atomic::CompareExchange as u64, &operands)
    }

    /// Replaces the word by a function of itself, trying again while others come between. The
    /// first try takes it to be `guess`.
    pub fn update(
        self,
        b: &mut Builder,
        guess: Value,
        change: impl FnOnce(&mut Builder, Value) -> Value,
    ) -> Value {
        let seen = b.variable(Type::B32);
        b.write(seen, guess);
        let [attempt, done] = [(); 2].map(|()| b.function.add_block());
        b.jump(attempt);
        b.switch_to(attempt);
        let expected = b.read(seen);
        let new = change(b, expected);
        let found = self.swap_if(b, expected, new);
        b.write(seen, found);
        let stored = b.op(Op::IEq, &[found, expected]);
        b.branch(stored, done, attempt);
        b.switch_to(done);
        found
    }

    /// Stores the 8 or 16 bits that hold byte `address`. Unless the word `is_private`, others may
    /// be storing the rest of it.
    pub fn store_part(self, b: &mut Builder, part: Part, value: Value, is_private: bool) {
        let insert = |b: &mut Builder, word| b.op(Op::BitInsert, &[word, value, part.0, part.1]);
        let old = self.load(b);
        if is_private {
            let new = insert(b, old);
            self.store(b, new);
        } else {
            self.update(b, old, insert);
        }
    }

    /// Changes 64 bits a word at a time, by a sum or a bitwise operation. The outcome of many such
    /// updates is exact, but there is no old value to give.
    pub fn update_pair(b: &mut Builder, cells: [Self; 2], atomic: Atomic, operand: [Value; 2]) {
        let [low, mut high] = operand;
        let old = cells[0].atomic(b, atomic, low);
        if atomic == Atomic::Add {
            let sum = b.op(Op::IAdd, &[old, low]);
            let carries = b.op(Op::ULt, &[sum, old]);
            let borrow = b.mask(carries);
            high = b.op(Op::ISub, &[high, borrow]);
        }
        cells[1].atomic(b, atomic, high);
    }
}

/// The first bit and the length of an aligned part of a word.
#[derive(Clone, Copy)]
pub struct Part(Value, Value);

impl Part {
    /// The 8 or 16 bits that hold byte `address`.
    pub fn at(b: &mut Builder, address: Value, bits: u32) -> Self {
        let byte = b.op_word(Op::And, address, 4 - bits / 8);
        Self(b.op_word(Op::Shl, byte, 3), b.word(bits))
    }

    pub fn of(self, b: &mut Builder, word: Value, signed: bool) -> Value {
        b.op(if signed { Op::SBitExtract } else { Op::UBitExtract }, &[word, self.0, self.1])
    }
}

/// Counts up to `limit`, and then starts again from 0.
pub fn increment(b: &mut Builder, old: Value, limit: Value) -> Value {
    let (is_below, next) = (b.op(Op::ULt, &[old, limit]), b.op_word(Op::IAdd, old, 1));
    b.or_zero(is_below, next)
}

/// Counts down to 0, which wraps to the largest word, and so becomes `limit`.
pub fn decrement(b: &mut Builder, old: Value, limit: Value) -> Value {
    let previous = b.op_word(Op::ISub, old, 1);
    b.op(Op::UMin, &[previous, limit])
}
