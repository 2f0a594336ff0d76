//! Pairs of halves. Each is computed as a single and then rounded, so the host needs no halves.

use shaderd_ir::arithmetic::{
    Rounding, absorb_zero, apply_if, compare_floats, flush_below, has_bits, insert, precise,
    word_if,
};
use shaderd_ir::{Builder, Op, Value};

use super::compare::{combine, write_predicates};
use super::operands::immediate32;
use super::reserved;
use crate::decode::{Form, Instruction, Opcode};
use crate::lift::registers::Immediate;
use crate::lift::{HALF_NAN, Lifted, Lifter};

const LEAST_NORMAL: f32 = 1.0 / (1 << 14) as f32;

/// The swizzle, or the merge mode, that takes each half for itself.
const BOTH: u32 = 0;
/// The one that takes the whole word as a single.
const SINGLE: u32 = 1;

#[derive(Clone, Copy)]
struct Source {
    word: Value,
    swizzle: u32,
    absolute: bool,
    negated: bool,
}

impl Source {
    fn new(word: Value, swizzle: u32) -> Self {
        Self { word, swizzle, absolute: false, negated: false }
    }

    fn modified(self, absolute: bool, negated: bool) -> Self {
        Self { absolute, negated, ..self }
    }

    fn lane(self, b: &mut Builder, lane: u32, flush: bool) -> Value {
        let mut x = self.word;
        if self.swizzle != SINGLE {
            let half = if self.swizzle == BOTH { lane } else { self.swizzle & 1 };
            let bits = b.op_word(Op::UShr, x, 16 * half);
            x = b.op(Op::HalfToF, &[bits]);
        }
        let x = if flush { flush_below(b, x, LEAST_NORMAL) } else { x };
        let x = apply_if(b, self.absolute, Op::FAbs, x);
        apply_if(b, self.negated, Op::FNeg, x)
    }
}

fn has_immediate32(i: Instruction) -> bool {
    i.form == Form::Only
}

fn first_source(l: &mut Lifter, i: Instruction) -> Source {
    Source::new(l.read(i.a()), i.bits(if has_immediate32(i) { 53 } else { 47 }, 2))
}

/// Without its modifiers, which each opcode has in its own places.
fn second_source(l: &mut Lifter, i: Instruction) -> Lifted<Source> {
    let (word, swizzle) = match i.form {
        Form::Only => (immediate32(l, i), BOTH),
        // The top ten bits of each half.
        Form::Immediate => {
            (l.b.word(i.bits(20, 10) << 6 | i.bits(30, 9) << 22 | i.bits(56, 1) << 31), BOTH)
        }
        Form::Constant => (l.source_b(i, Immediate::Float)?, SINGLE),
        Form::ConstantC => (l.read(i.register(39)), i.bits(53, 2)),
        _ => (l.read(i.register(20)), i.bits(28, 2)),
    };
    Ok(Source::new(word, swizzle))
}

/// The sources of all but `HFMA2` and the forms with a 32-bit immediate.
fn two_sources(l: &mut Lifter, i: Instruction) -> Lifted<[Source; 2]> {
    let multiplies = i.opcode == Opcode::Hmul2;
    let (absolute, negated) = match i.form {
        Form::Register => (i.flag(30), i.flag(31)),
        Form::Constant => (i.flag(54) && i.opcode != Opcode::Hset2, i.flag(56) && !multiplies),
        _ => (false, false),
    };
    // A product has one sign, which the register form keeps with the second factor.
    let negates_first = i.flag(43) && !(multiplies && i.form == Form::Register);
    let first = first_source(l, i).modified(i.flag(44), negates_first);
    Ok([first, second_source(l, i)?.modified(absolute, negated)])
}

fn saturates(i: Instruction) -> bool {
    i.opcode != Opcode::Hfma2Imm32 && i.flag(if i.form == Form::Register { 32 } else { 52 })
}

pub fn hadd2(l: &mut Lifter, i: Instruction) -> Lifted {
    let (sources, flush) = if has_immediate32(i) {
        ([first_source(l, i).modified(false, i.flag(56)), second_source(l, i)?], 55)
    } else {
        (two_sources(l, i)?, 39)
    };
    compute(l, i, Op::FAdd, &sources, i.bits(flush, 1))
}

pub fn hmul2(l: &mut Lifter, i: Instruction) -> Lifted {
    let (sources, mode) = if has_immediate32(i) {
        ([first_source(l, i), second_source(l, i)?], 55)
    } else {
        (two_sources(l, i)?, 39)
    };
    compute(l, i, Op::FMul, &sources, i.bits(mode, 2))
}

pub fn hfma2(l: &mut Lifter, i: Instruction) -> Lifted {
    let addend = if has_immediate32(i) { l.read(i.destination()) } else { l.source_c(i)? };
    let (negates_product, negate_addend, swizzle, mode) = match i.form {
        Form::Register => (i.flag(31), 30, i.bits(35, 2), 37),
        Form::Constant => (i.flag(56), 51, i.bits(53, 2), 57),
        Form::ConstantC => (i.flag(56), 51, SINGLE, 57),
        Form::Immediate => (false, 51, i.bits(53, 2), 57),
        _ => (false, 52, BOTH, 55),
    };
    let sources = [
        first_source(l, i),
        second_source(l, i)?.modified(false, negates_product),
        Source::new(addend, swizzle).modified(false, i.flag(negate_addend)),
    ];
    compute(l, i, Op::Fma, &sources, i.bits(mode, 2))
}

/// `mode` is 1 for `.FTZ` and 2 for `.FMZ`.
fn compute(l: &mut Lifter, i: Instruction, op: Op, sources: &[Source], mode: u32) -> Lifted {
    if mode > 2 {
        return Err(reserved("denormal mode", mode));
    }
    let half = |b: &mut Builder, lane: u32| {
        let mut operands: Vec<_> = sources.iter().map(|x| x.lane(b, lane, mode != 0)).collect();
        if mode == 2 {
            [operands[0], operands[1]] = absorb_zero(b, [operands[0], operands[1]], LEAST_NORMAL);
        }
        let result = precise(b, op, &operands);
        let result = apply_if(b, saturates(i), Op::Saturate, result);
        let bits = Rounding::Nearest.to_half_or(b, result, HALF_NAN);
        if mode == 0 {
            return bits;
        }
        let (normal, zero) = (has_bits(b, bits, 0x7c00), b.op_word(Op::And, bits, 0x8000));
        b.select(normal, bits, zero)
    };
    let result = match if has_immediate32(i) { BOTH } else { i.bits(49, 2) } {
        BOTH => {
            let [low, high] = [0, 1].map(|lane| half(&mut l.b, lane));
            insert(&mut l.b, low, high, 16, 16)
        }
        SINGLE => {
            let low = half(&mut l.b, 0);
            l.b.op(Op::HalfToF, &[low])
        }
        merge => {
            let (old, new) = (l.read(i.destination()), half(&mut l.b, merge & 1));
            insert(&mut l.b, old, new, 16 * (merge & 1), 16)
        }
    };
    l.write(i.destination(), result);
    Ok(())
}

/// Each lane's outcome, and the bit that `HSET2` calls `.BF` and `HSETP2` calls `.H_AND`.
fn outcomes(l: &mut Lifter, i: Instruction, flush: bool) -> Lifted<([Value; 2], bool)> {
    let (test, option) = if i.form == Form::Register { (35, 49) } else { (49, 53) };
    let sources = two_sources(l, i)?;
    let [low, high] = [0, 1].map(|lane| {
        let operands = sources.map(|source| source.lane(&mut l.b, lane, flush));
        compare_floats(&mut l.b, i.bits(test, 4), operands)
    });
    Ok(([combine(l, i, low)?, combine(l, i, high)?], i.flag(option)))
}

pub fn hset2(l: &mut Lifter, i: Instruction) -> Lifted {
    let flush = i.flag(if i.form == Form::Register { 50 } else { 54 });
    let ([low, high], as_float) = outcomes(l, i, flush)?;
    let truth = if as_float { 0x3c00 } else { 0xffff };
    let halves = [word_if(&mut l.b, low, truth), word_if(&mut l.b, high, truth << 16)];
    let result = l.b.op(Op::Or, &halves);
    l.write(i.destination(), result);
    Ok(())
}

pub fn hsetp2(l: &mut Lifter, i: Instruction) -> Lifted {
    let (mut results, joined) = outcomes(l, i, i.flag(6))?;
    if joined {
        let both = l.b.op(Op::BoolAnd, &results);
        results = [both, l.b.op(Op::BoolNot, &[both])];
    }
    write_predicates(l, i, results)
}
