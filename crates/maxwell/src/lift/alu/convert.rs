//! Conversions between integers and floats of every size.

use shaderd_ir::arithmetic::{
    Pair, Rounding, SIGN, apply_if, field, flush_below, is_double, is_negative, precise, scale,
    shift, word_if,
};
use shaderd_ir::{Builder, Op, Type, Value};

use super::operands::{
    CC, modified, pair_b, rounding_at, set_float_flags, write_float, write_integer, write_pair,
};
use super::{refuse_if, reserved};
use crate::decode::{Form, Instruction};
use crate::lift::registers::Immediate;
use crate::lift::{HALF_NAN, Lifted, Lifter};

const DESTINATION_SIZE: u32 = 8;
const SOURCE_SIZE: u32 = 10;
const DESTINATION_SIGNED: u32 = 12;
const SOURCE_SIGNED: u32 = 13;
const ROUNDING: u32 = 39;
const FLUSH: u32 = 44;
const NEGATE: u32 = 45;
const ABSOLUTE: u32 = 49;
const SATURATE: u32 = 50;

const WORD_RANGE: f64 = (1u64 << 32) as f64;

/// The bits in the type that a size field names, if that is one of `sizes`.
fn size(i: Instruction, first: u32, sizes: std::ops::RangeInclusive<u32>) -> Lifted<u32> {
    let bits = 8 << i.bits(first, 2);
    if sizes.contains(&bits) { Ok(bits) } else { Err(reserved("operand of size", bits)) }
}

/// The source after its modifiers, with a half as a single. `flush` applies `.FTZ`.
fn float_source(l: &mut Lifter, i: Instruction, flush: bool) -> Lifted<Value> {
    let x = match size(i, SOURCE_SIZE, 16..=64)? {
        16 => {
            let half = if i.form == Form::Immediate {
                l.b.word(i.bits(20, 16))
            } else {
                let word = l.source_b(i, Immediate::Float)?;
                l.b.op_word(Op::UShr, word, 16 * i.bits(41, 1))
            };
            l.b.op(Op::HalfToF, &[half])
        }
        32 => {
            let x = l.source_b(i, Immediate::Float)?;
            if flush && i.flag(FLUSH) { flush_below(&mut l.b, x, f32::MIN_POSITIVE) } else { x }
        }
        _ => pair_b(l, i, Immediate::Float)?.to_double(&mut l.b),
    };
    Ok(modified(&mut l.b, i, x, ABSOLUTE, NEGATE))
}

/// Rounding a denormal in these modes can give something other than zero.
fn sees_denormals(rounding: Rounding) -> bool {
    matches!(rounding, Rounding::Down | Rounding::Up)
}

fn write_half(l: &mut Lifter, i: Instruction, x: Value, rounding: Rounding) -> Lifted {
    let half = rounding.to_half_or(&mut l.b, x, HALF_NAN);
    if i.flag(CC) {
        let rounded = l.b.op(Op::HalfToF, &[half]);
        set_float_flags(l, rounded);
    }
    l.write(i.destination(), half);
    Ok(())
}

pub fn f2f(l: &mut Lifter, i: Instruction) -> Lifted {
    let (from, to) = (size(i, SOURCE_SIZE, 16..=64)?, size(i, DESTINATION_SIZE, 16..=64)?);
    let rounding = rounding_at(i, ROUNDING);
    let to_whole = from == to && i.flag(42);
    let keeps_value = to >= from && !to_whole;
    let x = float_source(l, i, keeps_value || sees_denormals(rounding))?;
    let b = &mut l.b;
    let x = if to_whole { rounding.to_whole(b, x) } else { x };
    let x = apply_if(b, i.flag(SATURATE), Op::Saturate, x);
    let x = match (from, to) {
        (64, 32) => rounding.narrow(b, x),
        (64, 16) => narrow_to_odd(b, x),
        (16 | 32, 64) => b.op(Op::Widen, &[x]),
        _ => x,
    };
    if to == 16 { write_half(l, i, x, rounding) } else { write_float(l, i, x, CC) }
}

/// A single whose last bit says whether anything was lost, so that it can be rounded again.
fn narrow_to_odd(b: &mut Builder, x: Value) -> Value {
    let cut = Rounding::Zero.narrow(b, x);
    let back = b.op(Op::Widen, &[cut]);
    let inexact = b.op(Op::FNe, &[back, x]);
    let sticky = word_if(b, inexact, 1);
    b.op(Op::Or, &[cut, sticky])
}

/// An integer type.
#[derive(Clone, Copy)]
struct Integer {
    bits: u32,
    signed: bool,
}

impl Integer {
    fn least(self) -> i128 {
        if self.signed { -self.limit() } else { 0 }
    }

    /// One more than the greatest value.
    fn limit(self) -> i128 {
        1 << (self.bits - u32::from(self.signed))
    }
}

pub fn f2i(l: &mut Lifter, i: Instruction) -> Lifted {
    let to =
        Integer { bits: size(i, DESTINATION_SIZE, 16..=64)?, signed: i.flag(DESTINATION_SIGNED) };
    let rounding = rounding_at(i, ROUNDING);
    let x = float_source(l, i, sees_denormals(rounding))?;
    let b = &mut l.b;
    let whole = if rounding == Rounding::Zero { x } else { rounding.to_whole(b, x) };
    let [least, limit] = [to.least(), to.limit()].map(|bound| b.float_like(x, bound as f64));
    let (raised, too_big) = (b.op(Op::FMax, &[whole, least]), b.op(Op::FLe, &[limit, whole]));
    let for_nan = if to.bits == 64 || is_double(b, x) { 1 << (to.bits - 1) } else { 0 };
    // A NaN has been raised to the least value, which may be right already.
    let is_nan = if for_nan == to.least() { b.bool(false) } else { b.op(Op::IsNan, &[x]) };
    let [greatest, for_nan] = [to.limit() - 1, for_nan].map(|bits| Pair::constant(b, bits as u64));
    if to.bits == 64 {
        refuse_if(i.flag(CC), ".CC with a 64-bit result")?;
        let result = truncate_to_pair(b, raised);
        let result = Pair::select(b, too_big, greatest, result);
        let result = Pair::select(b, is_nan, for_nan, result);
        write_pair(l, i, result);
        return Ok(());
    }
    let result = b.op(if to.signed { Op::FToS } else { Op::FToU }, &[raised]);
    let result = b.select(too_big, greatest.low, result);
    let result = b.select(is_nan, for_nan.low, result);
    write_integer(l, i, result, CC)
}

fn truncate_to_pair(b: &mut Builder, x: Value) -> Pair {
    let size = b.op(Op::FAbs, &[x]);
    let high = scale(b, size, WORD_RANGE.recip());
    let high = b.op(Op::Floor, &[high]);
    let taken = scale(b, high, WORD_RANGE);
    let low = precise(b, Op::FSub, &[size, taken]);
    let zero = b.float_like(x, 0.0);
    let negative = b.op(Op::FLt, &[x, zero]);
    Pair { low: b.op(Op::FToU, &[low]), high: b.op(Op::FToU, &[high]) }.negated_if(b, negative)
}

/// A source of up to 32 bits, extended, and made absolute if the instruction says so.
fn word_source(l: &mut Lifter, i: Instruction, from: Integer) -> Lifted<Value> {
    let byte = i.bits(41, 2);
    if !(8 * byte).is_multiple_of(from.bits) {
        return Err(reserved("operand of this size at byte", byte));
    }
    let word = l.source_b(i, Immediate::Integer)?;
    let x = field(&mut l.b, word, 8 * byte, from.bits, from.signed);
    if !(from.signed && i.flag(ABSOLUTE)) {
        return Ok(x);
    }
    let negated = l.b.op(Op::INeg, &[x]);
    Ok(l.b.op(Op::SMax, &[x, negated]))
}

pub fn i2f(l: &mut Lifter, i: Instruction) -> Lifted {
    let from = Integer { bits: size(i, SOURCE_SIZE, 8..=64)?, signed: i.flag(SOURCE_SIGNED) };
    let (to, rounding) = (size(i, DESTINATION_SIZE, 16..=64)?, rounding_at(i, ROUNDING));
    let ty = if to == 64 { Type::B64 } else { Type::B32 };
    // What cannot be negative, the least integer's magnitude included, is negated as a float.
    let signed = from.signed && !i.flag(ABSOLUTE);
    let (negate_first, negate_last) = (i.flag(NEGATE) && signed, i.flag(NEGATE) && !signed);
    let inner = if negate_last { rounding.mirrored() } else { rounding };
    let mut x = if from.bits == 64 {
        let mut pair = pair_b(l, i, Immediate::Integer)?;
        let b = &mut l.b;
        let negate =
            if from.signed && !signed { is_negative(b, pair.high) } else { b.bool(negate_first) };
        pair = pair.negated_if(b, negate);
        pair_to_float(b, pair, signed, ty, inner)
    } else {
        let word = word_source(l, i, from)?;
        let word = apply_if(&mut l.b, negate_first, Op::INeg, word);
        let is_exact = from.bits < 32 || to == 64;
        let rounding = if is_exact { Rounding::Nearest } else { inner };
        rounding.to_float(&mut l.b, word, signed, ty)
    };
    if negate_last {
        let zero = l.b.float_like(x, 0.0);
        x = precise(&mut l.b, Op::FSub, &[zero, x]);
    }
    if to == 16 { write_half(l, i, x, rounding) } else { write_float(l, i, x, CC) }
}

fn pair_to_float(b: &mut Builder, x: Pair, signed: bool, ty: Type, rounding: Rounding) -> Value {
    if ty == Type::B64 {
        let high = Rounding::Nearest.to_float(b, x.high, signed, ty);
        let terms = [scale(b, high, WORD_RANGE), b.inst(Op::UToF, ty, 0, &[x.low])];
        return rounding.add(b, terms);
    }
    // Shifts it into one word, whose last bit stands for all that is lost.
    let top = b.op(if signed { Op::SFindMsb } else { Op::UFindMsb }, &[x.high]);
    let mut count = b.op_word(Op::IAdd, top, 1);
    if signed {
        let extended = Pair::extend(b, x.low, true);
        let spills = b.op(Op::INe, &[extended.high, x.high]);
        let for_sign = word_if(b, spills, 1);
        count = b.op(Op::IAdd, &[count, for_sign]);
    }
    let operands = [b.word(32), count];
    let kept = b.op(Op::ISub, &operands);
    let lost = shift(b, Op::Shl, x.low, kept);
    let parts = [x.low_after_right(b, Op::UShr, count), b.op_word(Op::UMin, lost, 1)];
    let word = b.op(Op::Or, &parts);
    let exponent = b.op_word(Op::IAdd, count, 127);
    let factors = [rounding.to_float(b, word, signed, ty), b.op_word(Op::Shl, exponent, 23)];
    precise(b, Op::FMul, &factors)
}

pub fn i2i(l: &mut Lifter, i: Instruction) -> Lifted {
    let from = Integer { bits: size(i, SOURCE_SIZE, 8..=32)?, signed: i.flag(SOURCE_SIGNED) };
    let to =
        Integer { bits: size(i, DESTINATION_SIZE, 8..=32)?, signed: i.flag(DESTINATION_SIGNED) };
    let x = word_source(l, i, from)?;
    let b = &mut l.b;
    let result = if i.flag(SATURATE) {
        clamp(b, x, from.signed && !i.flag(ABSOLUTE), i.flag(NEGATE), to)
    } else {
        let x = apply_if(b, i.flag(NEGATE), Op::INeg, x);
        field(b, x, 0, to.bits, false)
    };
    write_integer(l, i, result, CC)
}

/// The value of `to` that is nearest to `x` or to its negation.
fn clamp(b: &mut Builder, x: Value, signed: bool, negate: bool, to: Integer) -> Value {
    let (least, greatest) = (to.least(), to.limit() - 1);
    let (least, greatest) = if negate { (-greatest, -least) } else { (least, greatest) };
    let x = if signed {
        let raised = b.op_word(Op::SMax, x, least.max(i32::MIN.into()) as u32);
        b.op_word(Op::SMin, raised, greatest.min((SIGN - 1).into()) as u32)
    } else {
        b.op_word(Op::UMin, x, greatest as u32)
    };
    apply_if(b, negate, Op::INeg, x)
}
