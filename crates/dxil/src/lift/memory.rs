//! Accesses through pointers, and barriers.

use shaderd_direct3d::views::{load_word, table_word};
use shaderd_guest::{Failure, Stage};
use shaderd_ir::arithmetic::Pair;
use shaderd_ir::cell::Cell;
use shaderd_ir::{Atomic, Barrier, Builder, Op, Type, Value};

use super::arrays::{Layout, Pointer};
use super::long::{of_vector, to_vector};
use super::{Call, Lifted, Lifter, Number, Numeric, Operand, wrong_type};
use crate::decode::{Binary, TypeId, Update};

/// Where an access through a pointer goes.
struct Place {
    pointer: Pointer,
    handle: Value,
    /// Kept within the array.
    offset: Value,
    /// False where a read must give zero, and a write do nothing.
    inside: Value,
}

/// The word that holds an aligned 16 bits, and the first of them.
#[derive(Clone, Copy)]
pub(super) struct Short {
    pub address: Value,
    shift: Value,
}

impl Short {
    /// `index` counts in 16 bits.
    pub fn at(b: &mut Builder, index: Value) -> Self {
        let parity = b.op_word(Op::And, index, 1);
        Self { address: b.op_word(Op::UShr, index, 1), shift: b.op_word(Op::Shl, parity, 4) }
    }

    pub fn of(self, b: &mut Builder, word: Value) -> Pair {
        Pair { low: b.op(Op::UShr, &[word, self.shift]), high: Value::ABSENT }
    }

    /// Another invocation may be storing the rest of the word.
    pub fn store(self, b: &mut Builder, handle: Value, bits: Value) {
        let (cell, all) = (Cell { handle, address: self.address }, b.word(0xffff));
        let [own, bits] = [all, bits].map(|word| b.op(Op::Shl, &[word, self.shift]));
        let others = b.op(Op::Not, &[own]);
        cell.atomic(b, Atomic::And, others);
        cell.atomic(b, Atomic::Or, bits);
    }
}

impl Lifter<'_, '_> {
    fn place(&mut self, pointer: u32, ty: Numeric) -> Lifted<Place> {
        let Operand::Pointer(pointer) = self.operand(pointer)? else { return Err(wrong_type()) };
        let fits = match pointer.array.layout {
            Layout::SharedShorts => ty.bits() == 16,
            Layout::SharedLongs => ty.bits() == 64,
            _ => true,
        };
        let last = pointer
            .array
            .length
            .checked_sub(ty.words() as u32)
            .filter(|_| fits)
            .ok_or_else(wrong_type)?;
        // Only shared memory has a rule for what strays.
        let inside = match pointer.in_bounds || !is_shared(pointer) {
            true => self.b.bool(true),
            false => self.b.op_word(Op::ULt, pointer.offset, last + 1),
        };
        let offset = self.b.op_word(Op::Confine, pointer.offset, last);
        Ok(Place { pointer, handle: self.b.handle(pointer.array.id), offset, inside })
    }

    pub fn load(&mut self, pointer: u32, ty: TypeId) -> Lifted<Number> {
        let ty = self.numeric(ty)?;
        let Place { pointer: Pointer { array, .. }, handle, offset, inside } =
            self.place(pointer, ty)?;
        let b = &mut self.b;
        let bits = match array.layout {
            Layout::SharedShorts => {
                let short = Short::at(b, offset);
                let word = load_word(b, handle, short.address, true);
                short.of(b, word)
            }
            Layout::SharedLongs => {
                let vector = b.inst(Op::Load, Type::Vec2, 0, &[handle, offset]);
                of_vector(b, vector)
            }
            layout => read_words(b, ty, offset, |b, address| match layout {
                Layout::Table => table_word(b, &self.module, array.id, address),
                _ => load_word(b, handle, address, layout != Layout::BreakCondition),
            }),
        };
        let (loaded, zero) = (self.loaded(ty, bits), self.constant(ty, 0));
        Ok(self.either(inside, loaded, zero))
    }

    pub fn store(&mut self, pointer: u32, value: u32) -> Lifted {
        let x = self.number(value)?;
        let Place { pointer, handle, offset, inside } = self.place(pointer, x.ty)?;
        let bits = self.stored(x);
        self.when(inside, |Lifter { b, .. }| {
            match pointer.array.layout {
                Layout::Table | Layout::BreakCondition => {
                    return Err(Failure::malformed("a constant cannot be written"));
                }
                Layout::SharedShorts => Short::at(b, offset).store(b, handle, bits.low),
                Layout::SharedLongs => {
                    let vector = to_vector(b, bits);
                    b.op(Op::Store, &[handle, offset, vector]);
                }
                Layout::Private | Layout::Shared => write_words(b, handle, offset, bits),
            }
            Ok(())
        })
    }

    pub fn update(&mut self, update: Update, operands: &[u32]) -> Lifted<Number> {
        let [mut x] = self.integers(&operands[1..])?;
        let atomic = match update {
            Update::Xchg => Atomic::Exchange,
            Update::Add => Atomic::Add,
            Update::And => Atomic::And,
            Update::Or => Atomic::Or,
            Update::Xor => Atomic::Xor,
            Update::Max => Atomic::SMax,
            Update::Min => Atomic::SMin,
            Update::UMax => Atomic::UMax,
            Update::UMin => Atomic::UMin,
            Update::Sub => {
                let zero = self.constant(x.ty, 0);
                x = self.integer_operator(Binary::Sub, zero, x);
                Atomic::Add
            }
            Update::Nand => return Err(Failure::malformed("Direct3D has no atomic nand")),
        };
        self.shared_atomic(operands[0], atomic, x, None)
    }

    /// Gives the old value, and whether it was the one expected.
    pub fn compare_exchange(&mut self, operands: &[u32]) -> Lifted<Operand> {
        let [expected, new] = self.integers(&operands[1..])?;
        let old = self.shared_atomic(operands[0], Atomic::CompareExchange, new, Some(expected))?;
        let swapped = Number::truth(self.equal(old, expected));
        Ok(self.structure([Some(old), Some(swapped)]))
    }

    fn shared_atomic(
        &mut self,
        pointer: u32,
        atomic: Atomic,
        x: Number,
        expected: Option<Number>,
    ) -> Lifted<Number> {
        let Place { pointer, handle, offset, inside } = self.place(pointer, x.ty)?;
        if !matches!(
            (pointer.array.layout, x.ty),
            (Layout::Shared, Numeric::WORD) | (Layout::SharedLongs, _)
        ) {
            return Err(Failure::malformed("an atomic needs a shared integer of 32 or 64 bits"));
        }
        let zero = self.constant(x.ty, 0);
        let old = self.carrier(zero.into())?;
        self.when(inside, |l| {
            let found = l.atomic(Cell { handle, address: offset }, atomic, x, expected);
            l.put(old, found.into())
        })?;
        self.take(old).number()
    }

    /// On a word or a long.
    pub fn atomic(
        &mut self,
        cell: Cell,
        atomic: Atomic,
        x: Number,
        expected: Option<Number>,
    ) -> Number {
        let b = &mut self.b;
        let (data, expected) =
            (to_vector(b, x.pair()), expected.map_or(Value::ABSENT, |it| to_vector(b, it.pair())));
        let old = b.inst(
            Op::Atomic,
            Type::of_words(x.ty.words()),
            atomic as u64,
            &[cell.handle, cell.address, data, expected],
        );
        let bits = of_vector(b, old);
        self.with_bits(x.ty, bits)
    }

    pub fn barrier(&mut self, c: &Call) -> Lifted {
        let mode = self.literal(c.arguments[0])?;
        let [wait, device_memory, group_memory, shared_memory] =
            [1, 2, 4, 8].map(|bit| mode & bit != 0);
        if wait || shared_memory || group_memory {
            self.only_in(&[Stage::Compute])?;
        }
        self.order(Barrier { wait, shared_memory, group_memory, device_memory });
        Ok(())
    }

    pub fn fence(&mut self) {
        let shared_memory = self.module.stage == Stage::Compute;
        self.order(Barrier { shared_memory, device_memory: true, ..Barrier::default() });
    }

    fn order(&mut self, barrier: Barrier) {
        self.views.fenced |= barrier.group_memory || barrier.device_memory;
        self.b.inst(Op::Barrier, Type::Void, barrier.to_immediate(), &[]);
    }
}

fn is_shared(pointer: Pointer) -> bool {
    matches!(pointer.array.layout, Layout::Shared | Layout::SharedShorts | Layout::SharedLongs)
}

/// The one or two words of a number, from `first` on.
pub(super) fn read_words(
    b: &mut Builder,
    ty: Numeric,
    first: Value,
    mut read: impl FnMut(&mut Builder, Value) -> Value,
) -> Pair {
    let low = read(b, first);
    let second = (ty.words() == 2).then(|| b.op_word(Op::IAdd, first, 1));
    Pair { low, high: second.map_or(Value::ABSENT, |address| read(b, address)) }
}

pub(super) fn write_words(b: &mut Builder, handle: Value, first: Value, bits: Pair) {
    b.op(Op::Store, &[handle, first, bits.low]);
    if let Some(high) = bits.high.present() {
        let second = b.op_word(Op::IAdd, first, 1);
        b.op(Op::Store, &[handle, second, high]);
    }
}
