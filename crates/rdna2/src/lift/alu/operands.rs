//! Sources and results, with their modifiers.
//!
//! A half is read as a single and rounded when it is written, so the host needs no halves. A 16-bit
//! integer is extended to a word.

use shaderd_guest::Failure;
use shaderd_ir::arithmetic::{
    Pair, SIGN, apply_if, field, flush_below, has_bits, insert, is_double, precise,
};
use shaderd_ir::{Builder, Op, Value};

use super::Mode;
use crate::decode::{Instruction, Operand, ResultModifiers, Select, SourceModifiers, Type, Unused};
use crate::lift::{Lifted, Lifter};

const LEAST_NORMAL_HALF: f32 = 1.0 / (1 << 14) as f32;
const GREATEST_HALF: f32 = 65504.0;

pub fn source_type(i: Instruction, index: usize) -> Type {
    i.row.sources[index]
}

pub fn result_type(i: Instruction) -> Type {
    i.row.destination.unwrap_or(Type::B32)
}

/// A source's word before any modifier. `ty` decides what an inline constant is.
#[inline]
pub fn word_as(l: &mut Lifter, i: Instruction, index: usize, ty: Type) -> Lifted<Value> {
    let operand = i.source(index);
    match (operand, l.registers.shuffled.filter(|_| index == 0)) {
        (_, Some(shuffled)) => Ok(shuffled),
        (Operand::Vector(register), _) => Ok(l.vgpr(register)),
        _ => match operand.constant(ty) {
            Some(bits) => Ok(l.b.word(bits as u32)),
            None => l.read(operand),
        },
    }
}

/// A source's bits before any modifier. One of 32 bits has a high word of zero.
pub fn pair(l: &mut Lifter, i: Instruction, index: usize) -> Lifted<Pair> {
    let (operand, ty) = (i.source(index), source_type(i, index));
    if ty.words() == 1 {
        return Ok(Pair { low: word_as(l, i, index, ty)?, high: l.b.word(0) });
    }
    match operand.constant(ty) {
        Some(bits) => Ok(Pair::constant(&mut l.b, bits)),
        None => Ok(Pair { low: l.read(operand)?, high: l.read(operand.plus(1))? }),
    }
}

pub fn write_pair(l: &mut Lifter, destination: Operand, pair: Pair) {
    l.write(destination, pair.low);
    l.write(destination.plus(1), pair.high);
}

fn selected(b: &mut Builder, word: Value, modifiers: SourceModifiers) -> Value {
    let (first, count) = modifiers.select.field();
    field(b, word, first, count, modifiers.sign_extend)
}

/// A source's bits, where abs and neg change the sign bit and nothing else. Of a double, the high
/// word; of a half, the low 16 bits count.
pub fn signed_bits(l: &mut Lifter, i: Instruction, index: usize) -> Lifted<Value> {
    let (ty, modifiers) = (source_type(i, index), i.source_modifiers(index));
    if ty != Type::F64 && modifiers == SourceModifiers::default() {
        return word_as(l, i, index, ty);
    }
    let Pair { low, high } = pair(l, i, index)?;
    let (b, sign) = (&mut l.b, if ty == Type::F16 { 0x8000 } else { SIGN });
    let x = selected(b, if ty == Type::F64 { high } else { low }, modifiers);
    let x = if modifiers.abs { b.op_word(Op::And, x, !sign) } else { x };
    Ok(if modifiers.neg { b.op_word(Op::Xor, x, sign) } else { x })
}

/// A source that is no 64-bit integer and not packed, as its row's type.
pub fn source(l: &mut Lifter, i: Instruction, index: usize) -> Lifted<Value> {
    let ty = source_type(i, index);
    let x = match ty {
        Type::F64 => pair(l, i, index)?.to_double(&mut l.b),
        _ => word_as(l, i, index, ty)?,
    };
    let modifiers = i.source_modifiers(index);
    if modifiers == SourceModifiers::default() && !ty.is_half() && !l.mode.must_flush_source(ty) {
        return Ok(x);
    }
    read_as(l, x, ty, modifiers)
}

pub fn sources<const N: usize>(l: &mut Lifter, i: Instruction) -> Lifted<[Value; N]> {
    let mut values = [Value::ABSENT; N];
    for (index, value) in values.iter_mut().enumerate().take(i.row.sources.len()) {
        *value = source(l, i, index)?;
    }
    Ok(values)
}

/// What the low (0) or the high (1) half of a packed result reads of a source.
pub fn packed_source(l: &mut Lifter, i: Instruction, index: usize, half: usize) -> Lifted<Value> {
    let (ty, packed) = (source_type(i, index), i.packed_modifiers(index));
    let word = word_as(l, i, index, ty)?;
    let modifiers = SourceModifiers {
        select: if packed.op_sel[half] { Select::Word1 } else { Select::Word0 },
        neg: packed.neg[half],
        ..i.source_modifiers(index)
    };
    read_as(l, word, ty.element(), modifiers)
}

pub fn read_as(l: &mut Lifter, x: Value, ty: Type, modifiers: SourceModifiers) -> Lifted<Value> {
    if !ty.is_float() && (modifiers.abs || modifiers.neg) {
        return Err(Failure::unsupported("abs or neg on an integer"));
    }
    let b = &mut l.b;
    let x = match (ty, modifiers.select) {
        (Type::F64, _) => x,
        (Type::F16, Select::Word0) => x,
        (Type::U16 | Type::I16, Select::Word0 | Select::Word1) => {
            return Ok(field(b, x, modifiers.select.field().0, 16, ty.is_signed()));
        }
        _ => selected(b, x, modifiers),
    };
    let x = match ty {
        Type::U16 | Type::I16 => field(b, x, 0, 16, ty.is_signed()),
        Type::F16 => b.op(Op::HalfToF, &[x]),
        _ => x,
    };
    let x = if l.mode.must_flush_source(ty) { flushed(b, x, ty) } else { x };
    let x = apply_if(b, modifiers.abs, Op::FAbs, x);
    Ok(apply_if(b, modifiers.neg, Op::FNeg, x))
}

/// Zero, if `x` is a denormal of its type.
pub fn flushed(b: &mut Builder, x: Value, ty: Type) -> Value {
    if ty != Type::F64 {
        return flush_below(
            b,
            x,
            if ty == Type::F16 { LEAST_NORMAL_HALF } else { f32::MIN_POSITIVE },
        );
    }
    let words = Pair::of_double(b, x);
    let normal = has_bits(b, words.high, 0x7ff << 20);
    let zero = Pair { low: b.word(0), high: b.op_word(Op::And, words.high, SIGN) }.to_double(b);
    b.select(normal, x, zero)
}

/// Zero, if the low 16 bits of `half` are a denormal.
pub fn flushed_half(b: &mut Builder, half: Value) -> Value {
    let (normal, zero) = (has_bits(b, half, 0x7c00), b.op_word(Op::And, half, 0x8000));
    b.select(normal, half, zero)
}

/// A result after omod, clamp and rounding to `ty`. Integers have saturated already.
pub fn finish(
    b: &mut Builder,
    mode: Mode,
    x: Value,
    ty: Type,
    modifiers: ResultModifiers,
) -> Value {
    if !ty.is_float() {
        return x;
    }
    let mut x = x;
    if modifiers.omod != 0 && mode.allows_omod(ty) {
        // Adding zero drops the sign of a zero, as the hardware does.
        let factor = [2.0, 4.0, 0.5][usize::from(modifiers.omod) - 1];
        let operands = [x, b.float_like(x, factor), b.float_like(x, 0.0)];
        x = precise(b, Op::Fma, &operands);
    }
    if modifiers.clamp {
        let clamped = b.op(Op::Saturate, &[x]);
        let passes = if mode.clamps_nan() { b.bool(false) } else { b.op(Op::IsNan, &[x]) };
        x = b.select(passes, x, clamped);
    }
    if ty != Type::F16 {
        return if mode.must_flush_result(ty) { flushed(b, x, ty) } else { x };
    }
    if mode.saturates_halves() {
        let size = b.op(Op::FAbs, &[x]);
        let finite = b.op_word(Op::FLt, size, f32::INFINITY.to_bits());
        let raised = b.op_word(Op::FMax, x, (-GREATEST_HALF).to_bits());
        let bounded = b.op_word(Op::FMin, raised, GREATEST_HALF.to_bits());
        x = b.select(finite, bounded, x);
    }
    let half = mode.rounding(ty).to_half(b, x);
    if mode.must_flush_result(ty) { flushed_half(b, half) } else { half }
}

/// Writes a result that is no 64-bit integer and not packed.
pub fn write_result(l: &mut Lifter, i: Instruction, x: Value) -> Lifted {
    let (ty, modifiers, destination) = (result_type(i), i.result_modifiers(), i.destination());
    let x = finish(&mut l.b, l.mode, x, ty, modifiers);
    if is_double(&l.b, x) {
        let words = Pair::of_double(&mut l.b, x);
        write_pair(l, destination, words);
        return Ok(());
    }
    let (first, count) = modifiers.select.field();
    let x = match modifiers.unused {
        _ if count == 32 && ty.is_half() => field(&mut l.b, x, 0, 16, false),
        _ if count == 32 => x,
        Unused::Preserve => {
            let old = l.read(destination)?;
            insert(&mut l.b, old, x, first, count)
        }
        unused => {
            let part = field(&mut l.b, x, 0, count, unused == Unused::SignExtend);
            l.b.op_word(Op::Shl, part, first)
        }
    };
    l.write(destination, x);
    Ok(())
}
