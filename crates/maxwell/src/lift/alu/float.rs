//! Arithmetic on singles and doubles. It leaves denormals to the host, with or without `.FTZ`.

use shaderd_ir::arithmetic::{Pair, Rounding, absorb_zero, apply_if, field, precise, scale};
use shaderd_ir::{Builder, Op, Value};

use super::operands::{
    CC, CC_IMM32, either, floats, immediate32, modified, pair_c, rounding_at, write_float,
};
use super::{refuse_if, reserved};
use crate::decode::{Instruction, Opcode};
use crate::lift::registers::Immediate;
use crate::lift::{Lifted, Lifter};

/// The first two sources, where each can be negated and made absolute.
fn modified_sources(l: &mut Lifter, i: Instruction) -> Lifted<[Value; 2]> {
    let [x, y] = floats(l, i)?;
    Ok([modified(&mut l.b, i, x, 46, 48), modified(&mut l.b, i, y, 49, 45)])
}

fn finish(l: &mut Lifter, i: Instruction, result: Value, saturate: bool, cc: u32) -> Lifted {
    let result = apply_if(&mut l.b, saturate, Op::Saturate, result);
    write_float(l, i, result, cc)
}

pub fn fadd(l: &mut Lifter, i: Instruction) -> Lifted {
    let terms = modified_sources(l, i)?;
    let sum = rounding_at(i, 39).add(&mut l.b, terms);
    finish(l, i, sum, i.opcode == Opcode::Fadd && i.flag(50), CC)
}

pub fn fadd32i(l: &mut Lifter, i: Instruction) -> Lifted {
    let (x, y) = (l.read(i.a()), immediate32(l, i));
    let terms = [modified(&mut l.b, i, x, 54, 56), modified(&mut l.b, i, y, 57, 53)];
    let sum = Rounding::Nearest.add(&mut l.b, terms);
    write_float(l, i, sum, CC_IMM32)
}

fn is_positive_and_normal(bits: u64) -> bool {
    (f32::MIN_POSITIVE..f32::INFINITY).contains(&f32::from_bits(bits as u32))
}

/// The factors as the denormal mode at bit `first` has them multiplied.
fn in_mode(b: &mut Builder, i: Instruction, first: u32, factors: [Value; 2]) -> Lifted<[Value; 2]> {
    match i.bits(first, 2) {
        0 | 1 => Ok(factors),
        // As in a power with a constant exponent, only the other factor can be zero.
        2 if b.function.bits(factors[1]).is_some_and(is_positive_and_normal) => {
            let size = b.op(Op::FAbs, &[factors[0]]);
            let (is_zero, zero) =
                (b.op_word(Op::FLt, size, f32::MIN_POSITIVE.to_bits()), b.float(0.0));
            Ok([b.select(is_zero, zero, factors[0]), factors[1]])
        }
        2 => Ok(absorb_zero(b, factors, f32::MIN_POSITIVE)),
        other => Err(reserved("denormal mode", other)),
    }
}

/// The first two sources, with the product's sign.
fn factors(l: &mut Lifter, i: Instruction) -> Lifted<[Value; 2]> {
    let [x, y] = floats(l, i)?;
    Ok([x, apply_if(&mut l.b, i.flag(48), Op::FNeg, y)])
}

pub fn fmul(l: &mut Lifter, i: Instruction) -> Lifted {
    let factors = factors(l, i)?;
    let [x, y] = in_mode(&mut l.b, i, 44, factors)?;
    let x = match i.bits(41, 3) {
        0 => x,
        halvings @ 1..=3 => scale(&mut l.b, x, 1.0 / f64::from(1 << halvings)),
        code @ 4..=6 => scale(&mut l.b, x, f64::from(1 << (7 - code))),
        other => return Err(reserved("scale", other)),
    };
    let product = rounding_at(i, 39).multiply(&mut l.b, [x, y]);
    finish(l, i, product, i.flag(50), CC)
}

pub fn fmul32i(l: &mut Lifter, i: Instruction) -> Lifted {
    let factors = [l.read(i.a()), immediate32(l, i)];
    let factors = in_mode(&mut l.b, i, 53, factors)?;
    let product = Rounding::Nearest.multiply(&mut l.b, factors);
    finish(l, i, product, i.flag(55), CC_IMM32)
}

pub fn dmul(l: &mut Lifter, i: Instruction) -> Lifted {
    let factors = factors(l, i)?;
    let product = rounding_at(i, 39).multiply(&mut l.b, factors);
    write_float(l, i, product, CC)
}

pub fn ffma(l: &mut Lifter, i: Instruction) -> Lifted {
    let (factors, z) = (factors(l, i)?, l.source_c(i)?);
    let b = &mut l.b;
    let ([x, y], z) = (in_mode(b, i, 53, factors)?, apply_if(b, i.flag(49), Op::FNeg, z));
    let result = rounding_at(i, 51).multiply_add(b, [x, y, z]);
    finish(l, i, result, i.flag(50), CC)
}

pub fn ffma32i(l: &mut Lifter, i: Instruction) -> Lifted {
    let (x, y, z) = (l.read(i.a()), immediate32(l, i), l.read(i.destination()));
    let b = &mut l.b;
    let [y, z] = [(y, 56), (z, 57)].map(|(value, bit)| apply_if(b, i.flag(bit), Op::FNeg, value));
    let [x, y] = in_mode(b, i, 53, [x, y])?;
    let result = Rounding::Nearest.multiply_add(b, [x, y, z]);
    finish(l, i, result, i.flag(55), CC_IMM32)
}

pub fn dfma(l: &mut Lifter, i: Instruction) -> Lifted {
    let ([x, y], z) = (factors(l, i)?, pair_c(l, i)?.to_double(&mut l.b));
    let z = apply_if(&mut l.b, i.flag(49), Op::FNeg, z);
    let result = rounding_at(i, 50).multiply_add(&mut l.b, [x, y, z]);
    write_float(l, i, result, CC)
}

pub fn fmnmx(l: &mut Lifter, i: Instruction) -> Lifted {
    let (operands, wants_least) = (modified_sources(l, i)?, l.predicate(i.predicate(39)));
    let result = either(&mut l.b, wants_least, [Op::FMin, Op::FMax], operands);
    write_float(l, i, result, CC)
}

/// Asks for a division's slow path, which is right for any operands, unless both are so near 1 that
/// no step of the fast one can leave the normal range.
pub fn fchk(l: &mut Lifter, i: Instruction) -> Lifted {
    const REACH: u32 = 48;
    refuse_if(i.bits(39, 6) != 0, "a check other than .DIVIDE")?;
    let operands = floats(l, i)?;
    let b = &mut l.b;
    let extremes = operands.map(|x| {
        let exponent = field(b, x, 23, 8, false);
        let operands = [b.word(2 * REACH), b.op_word(Op::ISub, exponent, 127 - REACH)];
        b.op(Op::ULt, &operands)
    });
    let slow = b.op(Op::BoolOr, &extremes);
    l.set_predicate(i.bits(3, 3), slow);
    Ok(())
}

pub fn mufu(l: &mut Lifter, i: Instruction) -> Lifted {
    let (mut x, function) = (l.read(i.a()), i.bits(20, 4));
    let b = &mut l.b;
    let on_high_word = matches!(function, 6 | 7);
    if on_high_word {
        x = Pair { low: b.word(0), high: x }.to_double(b);
    }
    let x = modified(b, i, x, 46, 48);
    let result = match function {
        0..=3 => b.op([Op::Cos, Op::Sin, Op::Exp2, Op::Log2][function as usize], &[x]),
        4 | 6 => {
            let one = b.float_like(x, 1.0);
            precise(b, Op::FDiv, &[one, x])
        }
        5 | 7 => b.op(Op::Rsqrt, &[x]),
        8 => b.op(Op::Sqrt, &[x]),
        other => return Err(reserved("function", other)),
    };
    let result = apply_if(b, i.flag(50), Op::Saturate, result);
    let result = apply_if(b, on_high_word, Op::High, result);
    l.write(i.destination(), result);
    Ok(())
}

/// Only `MUFU` can read a reduced argument, and the host's functions reduce their own.
pub fn rro(l: &mut Lifter, i: Instruction) -> Lifted {
    let x = l.source_b(i, Immediate::Float)?;
    let x = modified(&mut l.b, i, x, 49, 45);
    l.write(i.destination(), x);
    Ok(())
}
