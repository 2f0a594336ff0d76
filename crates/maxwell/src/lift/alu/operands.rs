//! Sources, their modifiers, and results with their flags.

use shaderd_ir::arithmetic::{Pair, Rounding, apply_if, is_double, is_negative};
use shaderd_ir::{Builder, Op, Value};

use crate::decode::{Form, Instruction, Opcode, Register};
use crate::lift::registers::{Flag, Immediate};
use crate::lift::{Lifted, Lifter};

/// The bit that asks for the flags to be written.
pub const CC: u32 = 47;
/// The same, in an instruction with a 32-bit immediate.
pub const CC_IMM32: u32 = 52;

pub fn rounding_at(i: Instruction, first: u32) -> Rounding {
    [Rounding::Nearest, Rounding::Down, Rounding::Up, Rounding::Zero][i.bits(first, 2) as usize]
}

pub fn immediate32(l: &mut Lifter, i: Instruction) -> Value {
    l.b.word(i.bits(20, 32))
}

pub fn integers(l: &mut Lifter, i: Instruction) -> Lifted<[Value; 2]> {
    Ok([l.read(i.a()), l.source_b(i, Immediate::Integer)?])
}

/// The first two sources, as singles or doubles.
pub fn floats(l: &mut Lifter, i: Instruction) -> Lifted<[Value; 2]> {
    use Opcode::*;
    if !matches!(i.opcode, Dadd | Dmul | Dfma | Dmnmx | Dset | Dsetp) {
        return Ok([l.read(i.a()), l.source_b(i, Immediate::Float)?]);
    }
    let pairs = [register_pair(l, i.a()), pair_b(l, i, Immediate::Float)?];
    Ok(pairs.map(|pair| pair.to_double(&mut l.b)))
}

pub fn pair_b(l: &mut Lifter, i: Instruction, immediate: Immediate) -> Lifted<Pair> {
    Ok(match i.form {
        Form::Constant => constant_pair(l, i)?,
        Form::ConstantC => register_pair(l, i.register(39)),
        Form::Immediate => {
            let word = l.source_b(i, immediate)?;
            match immediate {
                Immediate::Integer => Pair::extend(&mut l.b, word, true),
                Immediate::Float => Pair { low: l.b.word(0), high: word },
            }
        }
        _ => register_pair(l, i.register(20)),
    })
}

pub fn pair_c(l: &mut Lifter, i: Instruction) -> Lifted<Pair> {
    match i.form {
        Form::ConstantC => constant_pair(l, i),
        _ => Ok(register_pair(l, i.register(39))),
    }
}

fn register_pair(l: &mut Lifter, first: Register) -> Pair {
    Pair { low: l.read(first), high: l.read(first.plus(1)) }
}

/// An odd word stands for the high half alone.
fn constant_pair(l: &mut Lifter, i: Instruction) -> Lifted<Pair> {
    let (slot, offset) = i.constant();
    let low = if offset & 4 == 0 { l.constant_word(slot, offset)? } else { l.b.word(0) };
    Ok(Pair { low, high: l.constant_word(slot, offset | 4)? })
}

/// A float after the modifiers in the bits `absolute` and `negate`.
pub fn modified(b: &mut Builder, i: Instruction, x: Value, absolute: u32, negate: u32) -> Value {
    let x = apply_if(b, i.flag(absolute), Op::FAbs, x);
    apply_if(b, i.flag(negate), Op::FNeg, x)
}

/// Takes the two that a predicate chooses between, and builds only the one that `PT` or `!PT` does.
pub fn either(b: &mut Builder, condition: Value, ops: [Op; 2], operands: [Value; 2]) -> Value {
    match b.function.bits(condition) {
        Some(bit) => b.op(ops[usize::from(bit == 0)], &operands),
        None => {
            let [if_true, if_false] = ops.map(|op| b.op(op, &operands));
            b.select(condition, if_true, if_false)
        }
    }
}

/// Zero, sign, carry and overflow.
pub const FLAGS: [Flag; 4] = [Flag::Zero, Flag::Sign, Flag::Carry, Flag::Overflow];

pub fn set_flags(l: &mut Lifter, values: [Value; 4]) {
    for (flag, value) in FLAGS.into_iter().zip(values) {
        l.set_flag(flag, value);
    }
}

/// `extended` says that `x` is a higher word of what the flags already describe.
pub fn is_zero(l: &mut Lifter, x: Value, extended: bool) -> Value {
    let zero = l.b.op_word(Op::IEq, x, 0);
    let so_far = if extended { l.flag(Flag::Zero) } else { l.b.bool(true) };
    l.b.op(Op::BoolAnd, &[zero, so_far])
}

pub fn set_integer_flags(l: &mut Lifter, x: Value, extended: bool) {
    let clear = l.b.bool(false);
    let flags = [is_zero(l, x, extended), is_negative(&mut l.b, x), clear, clear];
    set_flags(l, flags);
}

/// Writes the destination, and the flags if the bit `cc` is set.
pub fn write_integer(l: &mut Lifter, i: Instruction, x: Value, cc: u32) -> Lifted {
    if i.flag(cc) {
        set_integer_flags(l, x, false);
    }
    l.write(i.destination(), x);
    Ok(())
}

pub fn write_pair(l: &mut Lifter, i: Instruction, pair: Pair) {
    l.write(i.destination(), pair.low);
    l.write(i.destination().plus(1), pair.high);
}

/// A NaN sets both zero and sign.
pub fn set_float_flags(l: &mut Lifter, x: Value) {
    let (zero, clear) = (l.b.float_like(x, 0.0), l.b.bool(false));
    let unordered = l.b.op(Op::IsNan, &[x]);
    let [zero, sign] = [Op::FEq, Op::FLt].map(|op| {
        let holds = l.b.op(op, &[x, zero]);
        l.b.op(Op::BoolOr, &[holds, unordered])
    });
    set_flags(l, [zero, sign, clear, clear]);
}

/// Like [`write_integer`], for a single or a double.
pub fn write_float(l: &mut Lifter, i: Instruction, x: Value, cc: u32) -> Lifted {
    if i.flag(cc) {
        set_float_flags(l, x);
    }
    if is_double(&l.b, x) {
        let pair = Pair::of_double(&mut l.b, x);
        write_pair(l, i, pair);
    } else {
        l.write(i.destination(), x);
    }
    Ok(())
}
