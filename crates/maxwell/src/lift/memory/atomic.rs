//! Atomic operations on global and shared memory.

use shaderd_guest::Failure;
use shaderd_ir::arithmetic::{Rounding, SIGN};
use shaderd_ir::{Atomic, Builder, Op, Type, Value};

use super::access::{Access, Place, Words};
use super::arrays::Array;
use super::displacement;
use super::global::Pointer;
use crate::decode::{Instruction, Register};
use crate::lift::{HALF_NAN, Lifted, Lifter};

const EXPONENT: u32 = 0xff << 23;
const HALF_SIGN: u32 = 1 << 15;
const HALF_EXPONENT: u32 = 0x1f << 10;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Number {
    U32,
    S32,
    Long,
    F32,
    Halves,
}

#[derive(Clone, Copy)]
pub(super) enum Update {
    Native(Atomic),
    /// Counts up to the operand, and then starts again from 0.
    Increment,
    /// Counts down to 0, and then starts again from the operand.
    Decrement,
    AddFloat,
    /// A sum, minimum or maximum of each half of the word.
    Halves(Op),
    /// On 64 bits, a word at a time. The sum of all is exact, but there is no old value to give.
    Long(Atomic),
}

pub(super) fn global(l: &mut Lifter, i: Instruction) -> Lifted {
    let is_read = i.destination() != Register::ZERO;
    let access = Access::Update(Update::decode(i.bits(52, 4), number(i.bits(49, 3))?, is_read)?);
    let data = access.read_data(l, i.register(20));
    l.access_global(i, pointer(i), access, &data, i.destination())
}

pub(super) fn reduce(l: &mut Lifter, i: Instruction) -> Lifted {
    let access = Access::Update(Update::decode(i.bits(23, 3), number(i.bits(20, 3))?, false)?);
    let data = access.read_data(l, i.register(0));
    l.access_global(i, pointer(i), access, &data, Register::ZERO)
}

pub(super) fn shared(l: &mut Lifter, i: Instruction) -> Lifted {
    let number = [Number::U32, Number::S32, Number::Long, Number::Long][i.bits(28, 2) as usize];
    let is_read = i.destination() != Register::ZERO;
    let access = Access::Update(Update::decode(i.bits(52, 4), number, is_read)?);
    let data = access.read_data(l, i.register(20));
    l.access_array(i, Array::Shared, (displacement(i, 30, 22) * 4) as u32, access, &data)
}

const SWAP: Access = Access::Update(Update::Native(Atomic::CompareExchange));

pub(super) fn global_swap(l: &mut Lifter, i: Instruction) -> Lifted {
    let data = swap_operands(l, i, i.flag(49), i.bits(50, 2))?;
    l.access_global(i, pointer(i), SWAP, &data, i.destination())
}

pub(super) fn shared_swap(l: &mut Lifter, i: Instruction) -> Lifted {
    if i.bits(53, 3) > 2 {
        return Err(Failure::unsupported("an atomic that reports a sparse page"));
    }
    let data = swap_operands(l, i, i.flag(52), i.bits(28, 2))?;
    let displacement = (displacement(i, 30, 22) * 4) as u32;
    l.access_array(i, Array::Shared, displacement, SWAP, &data)?;
    // `.CAST` tells whether it stored, in place of the old value.
    if !i.flag(54) {
        let old = l.read(i.destination());
        let stored = l.b.op(Op::IEq, &[old, data[0]]);
        let one = l.b.word(1);
        let result = l.b.or_zero(stored, one);
        l.write(i.destination(), result);
    }
    Ok(())
}

/// The comparand and the new value. `zeros` says which of them is `RZ`, if they are no pair.
fn swap_operands(l: &mut Lifter, i: Instruction, is_long: bool, zeros: u32) -> Lifted<Words> {
    if is_long {
        return Err(Failure::unsupported("a 64-bit compare-and-swap"));
    }
    let b = i.register(20);
    let registers = match zeros {
        0 => [b, b.plus(1)],
        1 => [b, Register::ZERO],
        2 => [Register::ZERO, b],
        _ => return Err(Failure::malformed("the operands have no such arrangement")),
    };
    Ok(registers.into_iter().map(|register| l.read(register)).collect())
}

fn pointer(i: Instruction) -> Pointer {
    Pointer { is_long: i.flag(48), displacement: displacement(i, 28, 20), is_generic: false }
}

fn number(field: u32) -> Lifted<Number> {
    Ok(match field {
        0 => Number::U32,
        1 => Number::S32,
        2 | 5 => Number::Long,
        3 => Number::F32,
        4 => Number::Halves,
        _ => return Err(Failure::malformed("the atomic has no such type")),
    })
}

impl Update {
    fn decode(operation: u32, number: Number, is_read: bool) -> Lifted<Self> {
        use Number::*;
        let plain = match operation {
            0 => Some(Atomic::Add),
            5 => Some(Atomic::And),
            6 => Some(Atomic::Or),
            7 => Some(Atomic::Xor),
            10 => return Err(Failure::unsupported("the atomic operation .SAFEADD")),
            _ => None,
        };
        Ok(match (number, operation, plain) {
            (U32 | S32, _, Some(atomic)) => Self::Native(atomic),
            (U32, 1, _) => Self::Native(Atomic::UMin),
            (U32, 2, _) => Self::Native(Atomic::UMax),
            (S32, 1, _) => Self::Native(Atomic::SMin),
            (S32, 2, _) => Self::Native(Atomic::SMax),
            (U32, 3, _) => Self::Increment,
            (U32, 4, _) => Self::Decrement,
            (U32 | S32, 8, _) => Self::Native(Atomic::Exchange),
            (S32, 3 | 4, _) => return Err(Failure::unsupported("a signed .INC or .DEC")),
            (F32, 0, _) => Self::AddFloat,
            (Halves, 0..=2, _) => Self::Halves([Op::FAdd, Op::FMin, Op::FMax][operation as usize]),
            (Long, _, Some(atomic)) if !is_read => Self::Long(atomic),
            (Long, 0..=2 | 5..=8, _) => {
                return Err(Failure::unsupported(
                    "a 64-bit atomic that compares, exchanges or gives the old value",
                ));
            }
            _ => return Err(Failure::malformed("the type has no such atomic operation")),
        })
    }

    pub fn operands(self) -> usize {
        if matches!(self, Self::Long(_) | Self::Native(Atomic::CompareExchange)) { 2 } else { 1 }
    }

    pub fn results(self) -> usize {
        usize::from(!matches!(self, Self::Long(_)))
    }

    /// Gives the old value.
    pub fn perform(self, b: &mut Builder, place: Place, data: &[Value]) -> Option<Value> {
        let operand = data[0];
        Some(match self {
            Self::Native(Atomic::CompareExchange) => swap(b, place, operand, data[1]),
            Self::Native(atomic) => native(b, atomic, place, 0, operand),
            Self::Increment => swap_until_stored(b, place, |b, old| {
                let below = b.op(Op::ULt, &[old, operand]);
                let next = b.op_word(Op::IAdd, old, 1);
                b.or_zero(below, next)
            }),
            Self::Decrement => swap_until_stored(b, place, |b, old| {
                let next = b.op_word(Op::ISub, old, 1);
                b.op(Op::UMin, &[next, operand])
            }),
            Self::AddFloat => swap_until_stored(b, place, |b, old| {
                let terms = [old, operand].map(|term| flush(b, term, EXPONENT, SIGN));
                let sum = b.inst(Op::FAdd, Type::B32, 1, &terms);
                flush(b, sum, EXPONENT, SIGN)
            }),
            Self::Halves(op) => swap_until_stored(b, place, |b, old| {
                let [low, high] = [0, 16].map(|shift| {
                    let pair = [old, operand].map(|word| widen_half(b, word, shift));
                    let single = b.op(op, &pair);
                    let half = Rounding::Nearest.to_half_or(b, single, HALF_NAN);
                    let half = flush(b, half, HALF_EXPONENT, HALF_SIGN);
                    b.op_word(Op::Shl, half, shift)
                });
                b.op(Op::Or, &[low, high])
            }),
            Self::Long(atomic) => {
                let old = native(b, atomic, place, 0, operand);
                let mut high = data[1];
                if atomic == Atomic::Add {
                    let sum = b.op(Op::IAdd, &[old, operand]);
                    let carries = b.op(Op::ULt, &[sum, old]);
                    let borrow = b.mask(carries);
                    high = b.op(Op::ISub, &[high, borrow]);
                }
                native(b, atomic, place, 1, high);
                return None;
            }
        })
    }
}

/// Makes a denormal zero, given the masks of its format.
fn flush(b: &mut Builder, float: Value, exponent: u32, sign: u32) -> Value {
    let exponent = b.op_word(Op::And, float, exponent);
    let is_tiny = b.op_word(Op::IEq, exponent, 0);
    let zero = b.op_word(Op::And, float, sign);
    b.select(is_tiny, zero, float)
}

fn widen_half(b: &mut Builder, word: Value, shift: u32) -> Value {
    let half = b.op_word(Op::UShr, word, shift);
    let flushed = flush(b, half, HALF_EXPONENT, HALF_SIGN);
    b.op(Op::HalfToF, &[flushed])
}

fn native(b: &mut Builder, atomic: Atomic, place: Place, step: usize, operand: Value) -> Value {
    let index = place.index(b, step);
    b.inst(Op::Atomic, Type::B32, atomic as u64, &[place.handle, index, operand, Value::ABSENT])
}

fn swap(b: &mut Builder, place: Place, expected: Value, new: Value) -> Value {
    let operands = [place.handle, place.index(b, 0), new, expected];
    b.inst(Op::Atomic, Type::B32, Atomic::CompareExchange as u64, &operands)
}

/// Replaces a word by a function of itself, trying again while other threads come between.
/// Gives the old value.
pub(super) fn swap_until_stored(
    b: &mut Builder,
    place: Place,
    change: impl FnOnce(&mut Builder, Value) -> Value,
) -> Value {
    let seen = b.variable(Type::B32);
    let first = place.load(b, 0);
    b.write(seen, first);
    let [attempt, done] = [(); 2].map(|()| b.function.add_block());
    b.jump(attempt);
    b.switch_to(attempt);
    let expected = b.read(seen);
    let new = change(b, expected);
    let found = swap(b, place, expected, new);
    b.write(seen, found);
    let stored = b.op(Op::IEq, &[found, expected]);
    b.branch(stored, done, attempt);
    b.switch_to(done);
    found
}
