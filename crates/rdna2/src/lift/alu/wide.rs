//! Vector instructions with a carry, or with integers of more than one word.

use shaderd_ir::arithmetic::{Pair, distance, field, insert, masked_differences, word_if};
use shaderd_ir::{Builder, Op, Value};

use super::integer::sum_over_fields;
use super::operands::{pair, result_type, source, sources, write_pair, write_result};
use crate::decode::{Instruction, Opcode, Operand, Type, Vector};
use crate::lift::{Lifted, Lifter};

/// `x + y + carry` or `x - y - carry`, and the carry or the borrow that comes out.
pub fn with_carry(b: &mut Builder, op: Op, [x, y]: [Value; 2], carry: Value) -> [Value; 2] {
    let (partial, one) = (b.op(op, &[x, y]), word_if(b, carry, 1));
    let result = b.op(op, &[partial, one]);
    let wraps =
        if op == Op::IAdd { [[partial, x], [result, partial]] } else { [[x, y], [partial, one]] };
    let wraps = wraps.map(|sides| b.op(Op::ULt, &sides));
    [result, if b.function.bits(carry) == Some(0) { wraps[0] } else { b.op(Op::BoolOr, &wraps) }]
}

fn write_carry(l: &mut Lifter, i: Instruction, carry: Value) {
    l.write_mask(i.carry_out().unwrap_or(Operand::Null), carry);
}

pub fn add_with_carry(l: &mut Lifter, i: Instruction) -> Lifted {
    use Vector::*;
    let [x, y] = sources(l, i)?;
    let (op, operands, limit) = match i.opcode {
        Opcode::Vector(v_add_co_u32 | v_add_co_ci_u32) => (Op::IAdd, [x, y], u32::MAX),
        Opcode::Vector(v_sub_co_u32 | v_sub_co_ci_u32) => (Op::ISub, [x, y], 0),
        _ => (Op::ISub, [y, x], 0),
    };
    let carries_in = i.opcode.row().sources.len() == 3;
    let carry = if carries_in { l.read_mask(i.source(2))? } else { l.b.bool(false) };
    let [mut result, carry] = with_carry(&mut l.b, op, operands, carry);
    if i.result_modifiers().clamp {
        let limit = l.b.word(limit);
        result = l.b.select(carry, limit, result);
    }
    write_result(l, i, result)?;
    write_carry(l, i, carry);
    Ok(())
}

/// The mask is bit 64 of the sum.
pub fn multiply_add(l: &mut Lifter, i: Instruction) -> Lifted {
    let (factors, addend, signed) = (sources(l, i)?, pair(l, i, 2)?, result_type(i).is_signed());
    let b = &mut l.b;
    let product = Pair::product(b, factors, signed);
    let mut result = product.plus(b, addend);
    let mut top = result.is_less(b, addend, false);
    let (mut overflows, mut limit) = (top, Pair::constant(b, u64::MAX));
    if signed {
        let signs = b.op(Op::Xor, &[product.high, addend.high]);
        let [differ, negative] = [signs, result.high].map(|word| b.op_word(Op::SLt, word, 0));
        top = b.op(Op::BoolXor, &[top, differ]);
        overflows = b.op(Op::BoolXor, &[top, negative]);
        let [least, greatest] = [i64::MIN, i64::MAX].map(|bound| Pair::constant(b, bound as u64));
        limit = Pair::select(b, top, least, greatest);
    }
    if i.result_modifiers().clamp {
        result = Pair::select(b, overflows, limit, result);
    }
    write_pair(l, i.destination(), result);
    write_carry(l, i, top);
    Ok(())
}

pub fn shift(l: &mut Lifter, i: Instruction) -> Lifted {
    let op = match i.opcode {
        Opcode::Vector(Vector::v_lshlrev_b64) => Op::Shl,
        Opcode::Vector(Vector::v_lshrrev_b64) => Op::UShr,
        _ => Op::SShr,
    };
    let (count, x) = (source(l, i, 0)?, pair(l, i, 1)?);
    let count = l.b.op_word(Op::And, count, 63);
    let result = x.shifted(&mut l.b, op, count);
    write_pair(l, i.destination(), result);
    Ok(())
}

/// Compares a word with four windows, a byte apart, and adds each result to its own total.
pub fn quad_differences(l: &mut Lifter, i: Instruction) -> Lifted {
    let (bytes, reference, starts) = (pair(l, i, 0)?, source(l, i, 1)?, pair(l, i, 2)?);
    let is_packed = result_type(i) != Type::B128;
    let starts = if is_packed {
        let halves = [(starts.low, 0), (starts.low, 16), (starts.high, 0), (starts.high, 16)];
        halves.map(|(word, first)| field(&mut l.b, word, first, 16, false))
    } else {
        let rest = i.source(2).plus(2);
        [starts.low, starts.high, l.read(rest)?, l.read(rest.plus(1))?]
    };
    let (b, clamp) = (&mut l.b, i.result_modifiers().clamp);
    let totals = [0, 1, 2, 3].map(|step| {
        let (count, zero) = (b.word(8 * step as u32), b.word(0));
        let window = bytes.low_after_right(b, Op::UShr, count);
        let sum = match i.opcode {
            Opcode::Vector(Vector::v_qsad_pk_u16_u8) => {
                sum_over_fields(b, [window, reference], 8, false, distance)
            }
            _ => masked_differences(b, reference, window, zero),
        };
        let room = b.op_word(Op::Xor, starts[step], if is_packed { 0xffff } else { u32::MAX });
        let sum = if clamp { b.op(Op::UMin, &[sum, room]) } else { sum };
        b.op(Op::IAdd, &[starts[step], sum])
    });
    if is_packed {
        let [low, high] = [0, 2].map(|first| insert(b, totals[first], totals[first + 1], 16, 16));
        write_pair(l, i.destination(), Pair { low, high });
    } else {
        (0..4).for_each(|step| l.write(i.destination().plus(step), totals[step]));
    }
    Ok(())
}
