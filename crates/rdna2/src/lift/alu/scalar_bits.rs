//! Scalar shifts, bit fields and bit searches, on one word or two.

use shaderd_ir::arithmetic::{Pair, apply_if, count_from_top, field, has_bits, wrapping_shift};
use shaderd_ir::{Builder, Op, Value};

use super::bits::field_mask;
use super::operands::{pair, result_type, source, source_type, sources, write_pair};
use crate::decode::{Instruction, Scalar};
use crate::lift::{Handler, Lifted, Lifter};

pub fn handler(opcode: Scalar) -> Option<Handler> {
    use Scalar::*;
    Some(match opcode {
        s_lshl_b32 | s_lshl_b64 => |l, i| shift(l, i, Op::Shl),
        s_lshr_b32 | s_lshr_b64 => |l, i| shift(l, i, Op::UShr),
        s_ashr_i32 | s_ashr_i64 => |l, i| shift(l, i, Op::SShr),
        s_bfe_u32 | s_bfe_i32 | s_bfe_u64 | s_bfe_i64 => extract,
        s_bfm_b32 | s_bfm_b64 => make_mask,
        s_brev_b32 | s_brev_b64 => reverse,
        s_bitreplicate_b64_b32 => replicate,
        s_bitset0_b32 | s_bitset0_b64 => |l, i| set_bit(l, i, false),
        s_bitset1_b32 | s_bitset1_b64 => |l, i| set_bit(l, i, true),
        s_bitcmp0_b32 | s_bitcmp0_b64 => |l, i| test_bit(l, i, false),
        s_bitcmp1_b32 | s_bitcmp1_b64 => |l, i| test_bit(l, i, true),
        s_bcnt0_i32_b32 | s_bcnt0_i32_b64 => |l, i| count(l, i, false),
        s_bcnt1_i32_b32 | s_bcnt1_i32_b64 => |l, i| count(l, i, true),
        s_ff0_i32_b32 | s_ff0_i32_b64 => |l, i| find_lowest(l, i, false),
        s_ff1_i32_b32 | s_ff1_i32_b64 => |l, i| find_lowest(l, i, true),
        s_flbit_i32_b32 | s_flbit_i32_b64 => |l, i| find_highest(l, i, false),
        s_flbit_i32 | s_flbit_i32_i64 => |l, i| find_highest(l, i, true),
        _ => return None,
    })
}

fn is_wide(i: Instruction, index: usize) -> bool {
    source_type(i, index).words() == 2
}

/// Writes as many words as the result has, and with `sets_scc` whether they are not zero.
fn write(l: &mut Lifter, i: Instruction, result: Pair, sets_scc: bool) -> Lifted {
    let result = if result_type(i).words() == 2 {
        write_pair(l, i.destination(), result);
        result
    } else {
        l.write(i.destination(), result.low);
        narrow(&mut l.b, result.low)
    };
    if sets_scc {
        let nonzero = result.is_nonzero(&mut l.b);
        l.set_scc(nonzero);
    }
    Ok(())
}

fn narrow(b: &mut Builder, word: Value) -> Pair {
    Pair::extend(b, word, false)
}

fn shifted(b: &mut Builder, op: Op, x: Pair, count: Value, wide: bool) -> Pair {
    if wide {
        let count = b.op_word(Op::And, count, 63);
        return x.shifted(b, op, count);
    }
    let word = wrapping_shift(b, op, x.low, count);
    narrow(b, word)
}

fn shift(l: &mut Lifter, i: Instruction, op: Op) -> Lifted {
    let (x, count) = (pair(l, i, 0)?, source(l, i, 1)?);
    let result = shifted(&mut l.b, op, x, count, is_wide(i, 0));
    write(l, i, result, true)
}

/// The second source has the offset in its low bits, and the width in bits 16 to 22.
fn extract(l: &mut Lifter, i: Instruction) -> Lifted {
    let (x, span, signed) = (pair(l, i, 0)?, source(l, i, 1)?, result_type(i).is_signed());
    let (b, size) = (&mut l.b, if is_wide(i, 0) { 64 } else { 32 });
    let (offset, all) = (b.op_word(Op::And, span, size - 1), b.word(size));
    let bounds = [field(b, span, 16, 7, false), b.op(Op::ISub, &[all, offset])];
    let width = b.op(Op::UMin, &bounds);
    let result = if is_wide(i, 0) {
        let [above, outside] = [bounds[1], all].map(|bits| b.op(Op::ISub, &[bits, width]));
        let raised = x.shifted(b, Op::Shl, above);
        let lowered = raised.shifted(b, if signed { Op::SShr } else { Op::UShr }, outside);
        let (is_empty, zero) = (b.op_word(Op::IEq, width, 0), Pair::constant(b, 0));
        Pair::select(b, is_empty, zero, lowered)
    } else {
        let op = if signed { Op::SBitExtract } else { Op::UBitExtract };
        let word = b.op(op, &[x.low, offset, width]);
        narrow(b, word)
    };
    write(l, i, result, true)
}

fn inverted(b: &mut Builder, x: Pair) -> Pair {
    Pair { low: b.op(Op::Not, &[x.low]), high: b.op(Op::Not, &[x.high]) }
}

fn make_mask(l: &mut Lifter, i: Instruction) -> Lifted {
    let ([width, offset], b) = (sources(l, i)?, &mut l.b);
    let result = if result_type(i).words() == 2 {
        let ones = Pair::constant(b, u64::MAX);
        let above = shifted(b, Op::Shl, ones, width, true);
        let mask = inverted(b, above);
        shifted(b, Op::Shl, mask, offset, true)
    } else {
        let word = field_mask(b, width, offset);
        narrow(b, word)
    };
    write(l, i, result, false)
}

fn reverse(l: &mut Lifter, i: Instruction) -> Lifted {
    let x = pair(l, i, 0)?;
    let [high, low] = [x.low, x.high].map(|word| l.b.op(Op::BitReverse, &[word]));
    write(l, i, Pair { low: if is_wide(i, 0) { low } else { high }, high }, false)
}

/// Doubles every bit.
fn replicate(l: &mut Lifter, i: Instruction) -> Lifted {
    const STEPS: [(u32, u32); 5] =
        [(8, 0x00ff_00ff), (4, 0x0f0f_0f0f), (2, 0x3333_3333), (1, 0x5555_5555), (1, u32::MAX)];
    let (x, b) = (source(l, i, 0)?, &mut l.b);
    let [low, high] = [0, 16].map(|first| {
        STEPS.into_iter().fold(field(b, x, first, 16, false), |x, (distance, mask)| {
            let moved = b.op_word(Op::Shl, x, distance);
            let both = b.op(Op::Or, &[x, moved]);
            b.op_word(Op::And, both, mask)
        })
    });
    write(l, i, Pair { low, high }, false)
}

fn set_bit(l: &mut Lifter, i: Instruction, value: bool) -> Lifted {
    let (index, old, b) = (source(l, i, 0)?, pair(l, i, 1)?, &mut l.b);
    let one = Pair::constant(b, 1);
    let bit = shifted(b, Op::Shl, one, index, is_wide(i, 1));
    let (op, mask) = if value { (Op::Or, bit) } else { (Op::And, inverted(b, bit)) };
    let result = old.bitwise(b, op, mask);
    write(l, i, result, false)
}

fn test_bit(l: &mut Lifter, i: Instruction, value: bool) -> Lifted {
    let (x, index, b) = (pair(l, i, 0)?, source(l, i, 1)?, &mut l.b);
    let lowered = shifted(b, Op::UShr, x, index, is_wide(i, 0));
    let is_set = has_bits(b, lowered.low, 1);
    let holds = apply_if(b, !value, Op::BoolNot, is_set);
    l.set_scc(holds);
    Ok(())
}

/// The source, with the bits that equal `value` as ones.
fn sought(l: &mut Lifter, i: Instruction, value: bool) -> Lifted<Pair> {
    let x = pair(l, i, 0)?;
    let flips = if value { 0 } else { u64::MAX >> if is_wide(i, 0) { 0 } else { 32 } };
    let flips = Pair::constant(&mut l.b, flips);
    Ok(x.bitwise(&mut l.b, Op::Xor, flips))
}

fn count(l: &mut Lifter, i: Instruction, value: bool) -> Lifted {
    let (x, b) = (sought(l, i, value)?, &mut l.b);
    let counts = [x.low, x.high].map(|word| b.op(Op::BitCount, &[word]));
    let total = b.op(Op::IAdd, &counts);
    let result = narrow(b, total);
    write(l, i, result, true)
}

/// Takes what a search found in the word that comes first and in the other, -1 meaning nothing.
fn write_found(l: &mut Lifter, i: Instruction, [first, second]: [Value; 2]) -> Lifted {
    let later = l.b.op_word(Op::Or, second, 32);
    let found = l.b.op(Op::UMin, &[first, later]);
    l.write(i.destination(), found);
    Ok(())
}

fn find_lowest(l: &mut Lifter, i: Instruction, value: bool) -> Lifted {
    let x = sought(l, i, value)?;
    let found = [x.low, x.high].map(|word| l.b.op(Op::FindLsb, &[word]));
    write_found(l, i, found)
}

/// If `signed`, the highest bit that differs from the sign.
fn find_highest(l: &mut Lifter, i: Instruction, signed: bool) -> Lifted {
    let (x, b) = (pair(l, i, 0)?, &mut l.b);
    let found = if is_wide(i, 0) {
        let sign = Pair::extend(b, x.high, signed).high;
        [x.high, x.low].map(|word| {
            let differing = b.op(Op::Xor, &[word, sign]);
            count_from_top(b, Op::UFindMsb, differing)
        })
    } else {
        [
            count_from_top(b, if signed { Op::SFindMsb } else { Op::UFindMsb }, x.low),
            b.word(u32::MAX),
        ]
    };
    write_found(l, i, found)
}
