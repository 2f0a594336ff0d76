//! Atomics on storage images of 32-bit texels.

use shaderd_guest::{Failure, Scalar, TexelFormat};
use shaderd_ir::arithmetic::Rounding;
use shaderd_ir::{Atomic, Op, Type, Value};

use super::access::{self, Run};
use super::results::Results;
use super::surfaces::{Raw, Surface, sparse_predicate, texel_bytes};
use crate::decode::{Instruction, Opcode, Register};
use crate::lift::{HALF_NAN, Lifted, Lifter};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Operation {
    Add,
    Min,
    Max,
    Increment,
    Decrement,
    And,
    Or,
    Xor,
    Exchange,
    CompareExchange,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Number {
    Unsigned,
    Signed,
    Float,
    Halves,
}

/// The fields whose places differ from form to form.
struct Fields {
    is_bound: bool,
    operation: Operation,
    /// Of a raw access.
    size: Option<u32>,
    in_bytes: bool,
    data: Register,
}

pub(super) fn suatom(l: &mut Lifter, i: Instruction) -> Lifted {
    let compares = i.opcode == Opcode::SuatomCas;
    // The bound raw form has its size here, and the others take three of the values above it.
    let (is_bound, size) = match (i.bits(51, 4), compares) {
        (size @ 0..8, _) => (true, Some(size)),
        (12, false) | (8, true) => (false, None),
        (13, false) | (9, true) => (true, None),
        (14, false) | (10, true) => (false, Some(i.bits(36, 3))),
        (form, _) => return Err(Failure::malformed(format!("there is no form {form}"))),
    };
    let operation = if compares { Operation::CompareExchange } else { operation(i.bits(29, 4))? };
    let old = atomic(
        l,
        i,
        Fields { is_bound, operation, size, in_bytes: i.flag(28), data: i.register(20) },
    )?;
    let mut results = Results::consecutive(i.destination(), 1);
    if compares && size.is_some() {
        results = results.with_sparse(sparse_predicate(i));
    }
    results.write(l, [old; 4]);
    Ok(())
}

pub(super) fn sured(l: &mut Lifter, i: Instruction) -> Lifted {
    let fields = Fields {
        is_bound: i.flag(51),
        operation: operation(i.bits(24, 3))?,
        size: i.flag(52).then(|| i.bits(20, 3)),
        in_bytes: i.flag(23),
        data: i.destination(),
    };
    atomic(l, i, fields).map(drop)
}

fn operation(number: u32) -> Lifted<Operation> {
    use Operation::*;
    let all = [Add, Min, Max, Increment, Decrement, And, Or, Xor, Exchange];
    let known = all.get(number as usize).copied();
    known.ok_or_else(|| Failure::malformed(format!("there is no operation {number}")))
}

fn atomic(l: &mut Lifter, i: Instruction, fields: Fields) -> Lifted<Value> {
    let Fields { is_bound, operation, size, in_bytes, data } = fields;
    if matches!(size, Some(2 | 5 | 7)) {
        return Err(Failure::unsupported("a 64-bit atomic on an image"));
    }
    let raw = Raw { bytes: 4, is_signed: false, in_bytes: in_bytes && size.is_some() };
    let (surface, mut operands) = Surface::decode(l, i, is_bound)?;
    operands.data = Run(data).take(l, 1 + usize::from(operation == Operation::CompareExchange));
    let [old, ..] = access::change(l, i, operands, move |l, source, operands| {
        let bytes = surface.raw(l, source, operands, raw)?;
        if texel_bytes(bytes.format) != 4 {
            return Err(Failure::unsupported(format!("an atomic on texels of {}", bytes.format)));
        }
        let place = surface.texel(l, &bytes, 0);
        Ok([apply(l, place, operation, number(size, bytes.format), &operands.data)?; 4])
    });
    Ok(old)
}

/// `.SD32` takes its sign from the image, and a formatted atomic its whole type.
fn number(size: Option<u32>, format: TexelFormat) -> Number {
    match (size, format) {
        (Some(0), _) => Number::Unsigned,
        (Some(1), _) => Number::Signed,
        (Some(3), _) | (None, TexelFormat::R32f) => Number::Float,
        (Some(4), _) | (None, TexelFormat::Rg16f) => Number::Halves,
        _ if format.scalar() == Scalar::Sint => Number::Signed,
        _ => Number::Unsigned,
    }
}

fn apply(
    l: &mut Lifter,
    place: [Value; 2],
    operation: Operation,
    number: Number,
    data: &[Value],
) -> Lifted<Value> {
    use Number::*;
    use Operation::*;
    let x = data[0];
    let native = match (operation, number) {
        (CompareExchange, _) => return Ok(issue(l, place, Atomic::CompareExchange, data[1], x)),
        (Exchange, _) => Atomic::Exchange,
        (And, _) => Atomic::And,
        (Or, _) => Atomic::Or,
        (Xor, _) => Atomic::Xor,
        (Add, Unsigned | Signed) => Atomic::Add,
        (Min, Unsigned) => Atomic::UMin,
        (Min, Signed) => Atomic::SMin,
        (Max, Unsigned) => Atomic::UMax,
        (Max, Signed) => Atomic::SMax,
        (Increment, Unsigned | Signed) => {
            return Ok(retry(l, place, |l, old| increment(l, old, x)));
        }
        (Decrement, Unsigned | Signed) => {
            return Ok(retry(l, place, |l, old| decrement(l, old, x)));
        }
        (Increment | Decrement, _) => return Err(Failure::malformed("floats do not count")),
        (Add | Min | Max, Float | Halves) => {
            let op = [Op::FAdd, Op::FMin, Op::FMax][operation as usize];
            return Ok(retry(l, place, |l, old| match number {
                Halves => on_halves(l, op, [old, x]),
                _ => l.b.op(op, &[old, x]),
            }));
        }
    };
    Ok(issue(l, place, native, x, Value::ABSENT))
}

fn issue(
    l: &mut Lifter,
    [image, address]: [Value; 2],
    atomic: Atomic,
    x: Value,
    comparand: Value,
) -> Value {
    l.b.inst(Op::Atomic, Type::B32, atomic as u64, &[image, address, x, comparand])
}

/// Exchanges the texel for `update` of it, until no other invocation has come between.
fn retry(l: &mut Lifter, place: [Value; 2], update: impl Fn(&mut Lifter, Value) -> Value) -> Value {
    let guess = l.b.variable(Type::B32);
    let zero = l.b.word(0);
    l.b.write(guess, zero);
    let [again, after] = [(); 2].map(|()| l.b.function.add_block());
    l.b.jump(again);
    l.b.switch_to(again);
    let expected = l.b.read(guess);
    let new = update(l, expected);
    let found = issue(l, place, Atomic::CompareExchange, new, expected);
    l.b.write(guess, found);
    let is_done = l.b.op(Op::IEq, &[found, expected]);
    l.b.branch(is_done, after, again);
    l.b.switch_to(after);
    found
}

fn increment(l: &mut Lifter, old: Value, limit: Value) -> Value {
    let (is_below, next) = (l.b.op(Op::ULt, &[old, limit]), l.b.op_word(Op::IAdd, old, 1));
    l.b.or_zero(is_below, next)
}

/// Zero wraps to the largest word, and so becomes the limit too.
fn decrement(l: &mut Lifter, old: Value, limit: Value) -> Value {
    let previous = l.b.op_word(Op::ISub, old, 1);
    l.b.op(Op::UMin, &[previous, limit])
}

fn on_halves(l: &mut Lifter, op: Op, words: [Value; 2]) -> Value {
    let [low, high] = [0, 16].map(|shift| {
        let operands = words.map(|word| {
            let half = l.b.op_word(Op::UShr, word, shift);
            l.b.op(Op::HalfToF, &[half])
        });
        let result = l.b.op(op, &operands);
        let half = Rounding::Nearest.to_half_or(&mut l.b, result, HALF_NAN);
        l.b.op_word(Op::Shl, half, shift)
    });
    l.b.op(Op::Or, &[low, high])
}
