//! Shifts, bit fields and bit counts.

use shaderd_ir::arithmetic::{Pair, apply_if, count_from_top, field, shift};
use shaderd_ir::{Builder, Op, Value};

use super::operands::{CC, integers, write_integer};
use super::{refuse_if, reserved};
use crate::decode::{Form, Instruction, Opcode};
use crate::lift::registers::Immediate;
use crate::lift::{Lifted, Lifter};

pub fn shl(l: &mut Lifter, i: Instruction) -> Lifted {
    refuse_if(i.flag(43), ".X")?;
    let [x, count] = integers(l, i)?;
    write_shifted(l, i, Op::Shl, x, count)
}

pub fn shr(l: &mut Lifter, i: Instruction) -> Lifted {
    refuse_if(i.bits(43, 2) != 0, ".X or .XHI")?;
    let [x, count] = integers(l, i)?;
    let x = apply_if(&mut l.b, i.flag(40), Op::BitReverse, x);
    write_shifted(l, i, if i.flag(48) { Op::SShr } else { Op::UShr }, x, count)
}

fn write_shifted(l: &mut Lifter, i: Instruction, op: Op, x: Value, count: Value) -> Lifted {
    let wraps = i.flag(39);
    let count = if wraps { l.b.op_word(Op::And, count, 31) } else { count };
    let result = shift(&mut l.b, op, x, count);
    write_integer(l, i, result, CC)
}

pub fn shf(l: &mut Lifter, i: Instruction) -> Lifted {
    refuse_if(i.flag(49), ".X or .XHI")?;
    let (limit, right) = match i.bits(37, 2) {
        0 => (32, Op::UShr),
        2 => (64, Op::UShr),
        3 => (64, Op::SShr),
        other => return Err(reserved("size", other)),
    };
    let [low, mut count] = integers(l, i)?;
    if i.form == Form::Immediate {
        // The rest of the usual immediate's bits hold the size.
        count = l.b.word(i.bits(20, 6));
    }
    let pair = Pair { low, high: l.source_c(i)? };
    let (b, wraps, wants_high) = (&mut l.b, i.flag(50), i.flag(48));
    let count = if wraps {
        b.op_word(Op::And, count, limit - 1)
    } else {
        b.op_word(Op::UMin, count, limit)
    };
    let result = match i.opcode {
        Opcode::ShfL => pair.high_after_left(b, count),
        _ if wants_high => shift(b, right, pair.high, count),
        _ => pair.low_after_right(b, right, count),
    };
    write_integer(l, i, result, CC)
}

/// The offset and width in a word's low bytes, cut to start by bit `last_start` and end by bit 32.
fn span(b: &mut Builder, packed: Value, last_start: u32) -> [Value; 2] {
    let [offset, width] = [0, 8].map(|first| field(b, packed, first, 8, false));
    let operands = [b.word(32), b.op_word(Op::UMin, offset, last_start)];
    let room = b.op(Op::ISub, &operands);
    [operands[1], b.op(Op::UMin, &[width, room])]
}

pub fn bfe(l: &mut Lifter, i: Instruction) -> Lifted {
    let [x, packed] = integers(l, i)?;
    let x = apply_if(&mut l.b, i.flag(40), Op::BitReverse, x);
    // A signed field beyond the word is all sign.
    let (op, last_start) = if i.flag(48) { (Op::SBitExtract, 31) } else { (Op::UBitExtract, 32) };
    let [offset, width] = span(&mut l.b, packed, last_start);
    let result = l.b.op(op, &[x, offset, width]);
    write_integer(l, i, result, CC)
}

pub fn bfi(l: &mut Lifter, i: Instruction) -> Lifted {
    let ([x, packed], base) = (integers(l, i)?, l.source_c(i)?);
    let [offset, width] = span(&mut l.b, packed, 32);
    let result = l.b.op(Op::BitInsert, &[base, x, offset, width]);
    write_integer(l, i, result, CC)
}

pub fn flo(l: &mut Lifter, i: Instruction) -> Lifted {
    let x = counted_source(l, i)?;
    let b = &mut l.b;
    let search = if i.flag(48) { Op::SFindMsb } else { Op::UFindMsb };
    let position = if i.flag(41) { count_from_top(b, search, x) } else { b.op(search, &[x]) };
    write_integer(l, i, position, CC)
}

pub fn popc(l: &mut Lifter, i: Instruction) -> Lifted {
    let x = counted_source(l, i)?;
    let count = l.b.op(Op::BitCount, &[x]);
    l.write(i.destination(), count);
    Ok(())
}

fn counted_source(l: &mut Lifter, i: Instruction) -> Lifted<Value> {
    let x = l.source_b(i, Immediate::Integer)?;
    Ok(apply_if(&mut l.b, i.flag(40), Op::Not, x))
}
