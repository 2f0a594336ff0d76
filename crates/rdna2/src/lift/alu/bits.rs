//! Vector moves, logic, shifts and bit fields.

use shaderd_guest::Failure;
use shaderd_ir::arithmetic::{Pair, count_from_top, field, insert, wrapping_shift, wrapping_span};
use shaderd_ir::{Builder, Op, Value};

use super::lane::{Lane, Rule};
use super::operands::{signed_bits, write_result};
use crate::decode::{Instruction, Opcode, Operand, Vector};
use crate::lift::{Lifted, Lifter};

pub fn rule(opcode: Vector) -> Option<Rule> {
    use Vector::*;
    Some(match opcode {
        v_not_b32 => |a, [x, ..]| a.b.op(Op::Not, &[x]),
        v_and_b32 => |a, [x, y, _]| a.b.op(Op::And, &[x, y]),
        v_or_b32 => |a, [x, y, _]| a.b.op(Op::Or, &[x, y]),
        v_xor_b32 => |a, [x, y, _]| a.b.op(Op::Xor, &[x, y]),
        v_xnor_b32 => |a, [x, y, _]| {
            let differing = a.b.op(Op::Xor, &[x, y]);
            a.b.op(Op::Not, &[differing])
        },
        v_and_or_b32 => |a, x| chain(a.b, [Op::And, Op::Or], x),
        v_or3_b32 => |a, x| chain(a.b, [Op::Or, Op::Or], x),
        v_xor3_b32 => |a, x| chain(a.b, [Op::Xor, Op::Xor], x),
        v_xad_u32 => |a, x| chain(a.b, [Op::Xor, Op::IAdd], x),
        v_add3_u32 => |a, x| chain(a.b, [Op::IAdd, Op::IAdd], x),
        v_lshl_add_u32 => |a, x| chain(a.b, [Op::Shl, Op::IAdd], x),
        v_lshl_or_b32 => |a, x| chain(a.b, [Op::Shl, Op::Or], x),
        v_add_lshl_u32 => |a, x| chain(a.b, [Op::IAdd, Op::Shl], x),

        v_lshl_b32 => |a, [x, count, _]| shift(a, Op::Shl, x, count),
        v_lshr_b32 => |a, [x, count, _]| shift(a, Op::UShr, x, count),
        v_ashr_i32 => |a, [x, count, _]| shift(a, Op::SShr, x, count),
        v_lshlrev_b32 | v_lshlrev_b16 | v_pk_lshlrev_b16 => {
            |a, [count, x, _]| shift(a, Op::Shl, x, count)
        }
        v_lshrrev_b32 | v_lshrrev_b16 | v_pk_lshrrev_b16 => {
            |a, [count, x, _]| shift(a, Op::UShr, x, count)
        }
        v_ashrrev_i32 | v_ashrrev_i16 | v_pk_ashrrev_i16 => {
            |a, [count, x, _]| shift(a, Op::SShr, x, count)
        }
        v_alignbit_b32 => |a, [high, low, count]| align(a.b, Pair { low, high }, count),
        v_alignbyte_b32 => |a, [high, low, bytes]| {
            let count = a.b.op_word(Op::Shl, bytes, 3);
            align(a.b, Pair { low, high }, count)
        },
        v_perm_b32 => permute_bytes,

        v_bfe_u32 | v_bfe_i32 => |a, [x, offset, width]| {
            let [offset, width] = wrapping_span(a.b, offset, width);
            let op = a.by_sign(Op::UBitExtract, Op::SBitExtract);
            a.b.op(op, &[x, offset, width])
        },
        v_bfi_b32 => |a, [mask, x, y]| {
            let others = a.b.op(Op::Not, &[mask]);
            let kept = a.b.op(Op::And, &[y, others]);
            chain(a.b, [Op::And, Op::Or], [x, mask, kept])
        },
        v_bfm_b32 => |a, [width, offset, _]| field_mask(a.b, width, offset),
        v_bfrev_b32 => |a, [x, ..]| a.b.op(Op::BitReverse, &[x]),
        v_bcnt_u32_b32 => |a, [x, start, _]| {
            let count = a.b.op(Op::BitCount, &[x]);
            a.b.op(Op::IAdd, &[count, start])
        },
        v_ffbl_b32 => |a, [x, ..]| a.b.op(Op::FindLsb, &[x]),
        v_ffbh_u32 => |a, [x, ..]| count_from_top(a.b, Op::UFindMsb, x),
        v_ffbh_i32 => |a, [x, ..]| count_from_top(a.b, Op::SFindMsb, x),
        _ => return None,
    })
}

/// `(x first y) second z`.
fn chain(b: &mut Builder, [first, second]: [Op; 2], [x, y, z]: [Value; 3]) -> Value {
    [(first, y), (second, z)].into_iter().fold(x, |x, (op, y)| match op {
        Op::Shl => wrapping_shift(b, op, x, y),
        _ => b.op(op, &[x, y]),
    })
}

fn shift(a: &mut Lane, op: Op, x: Value, count: Value) -> Value {
    let count = a.b.op_word(Op::And, count, if a.ty.is_half() { 15 } else { 31 });
    a.b.op(op, &[x, count])
}

fn align(b: &mut Builder, pair: Pair, count: Value) -> Value {
    let count = b.op_word(Op::And, count, 31);
    pair.low_after_right(b, Op::UShr, count)
}

pub fn field_mask(b: &mut Builder, width: Value, offset: Value) -> Value {
    let ones = b.word(u32::MAX);
    let above = wrapping_shift(b, Op::Shl, ones, width);
    let mask = b.op(Op::Not, &[above]);
    wrapping_shift(b, Op::Shl, mask, offset)
}

/// A selector picks a byte (0 to 7), the sign of a half (8 to 11), zeros (12) or ones.
fn permute_bytes(a: &mut Lane, [high, low, selectors]: [Value; 3]) -> Value {
    let b = &mut *a.b;
    [0, 8, 16, 24].into_iter().fold(b.word(0), |result, place| {
        let selector = field(b, selectors, place, 8, false);
        let [is_byte, is_data] = [8, 12].map(|bound| b.op_word(Op::ULt, selector, bound));
        let [byte_start, half_start] = [3, 4].map(|step| b.op_word(Op::Shl, selector, step));
        let (sign_bit, [one, eight]) =
            (b.op_word(Op::Or, half_start, 15), [1, 8].map(|x| b.word(x)));
        let first = b.select(is_byte, byte_start, sign_bit);
        let word_bit = b.op_word(Op::And, first, 32);
        let in_low = b.op_word(Op::IEq, word_bit, 0);
        let operands = [
            b.select(in_low, low, high),
            b.op_word(Op::And, first, 31),
            b.select(is_byte, eight, one),
        ];
        let (data, is_ones) = (b.op(Op::SBitExtract, &operands), b.op_word(Op::INe, selector, 12));
        let constant = b.mask(is_ones);
        let byte = b.select(is_data, data, constant);
        if place == 0 { byte } else { insert(b, result, byte, place, 8) }
    })
}

/// A move or a select, which must keep every bit that its modifiers leave, even a denormal's.
pub fn choose(l: &mut Lifter, i: Instruction) -> Lifted {
    let mut result = signed_bits(l, i, 0)?;
    if i.opcode == Opcode::Vector(Vector::v_cndmask_b32) {
        let (other, condition) = (signed_bits(l, i, 1)?, l.read_mask(i.source(2))?);
        result = l.b.select(condition, other, result);
    }
    write_result(l, i, result)
}

pub fn swap(l: &mut Lifter, i: Instruction) -> Lifted {
    let (first, second @ Operand::Vector(_)) = (i.destination(), i.source(0)) else {
        return Err(Failure::malformed("only vector registers can be swapped"));
    };
    let values = [l.read(first)?, l.read(second)?];
    l.write(first, values[1]);
    l.write(second, values[0]);
    Ok(())
}
