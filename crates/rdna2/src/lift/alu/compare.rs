//! Vector comparisons and class tests.

use shaderd_ir::arithmetic::{
    SIGN, compare_floats, compare_integers, has_bits, is_negative, test_order,
};
use shaderd_ir::{Op, Value};

use super::operands::{pair, signed_bits, source, source_type, sources};
use crate::decode::{Instruction, Type};
use crate::lift::{Lifted, Lifter};

pub fn compare(l: &mut Lifter, i: Instruction) -> Lifted {
    let (ty, number) = (source_type(i, 0), u32::from(i.opcode.row().number));
    let holds = match ty {
        _ if source_type(i, 1) != ty => is_in_class(l, i)?,
        Type::F16 | Type::F32 | Type::F64 => {
            // The tests of halves come in two runs of eight.
            let test = if ty == Type::F16 { number & 7 | number >> 2 & 8 } else { number & 15 };
            let operands = sources(l, i)?;
            compare_floats(&mut l.b, test, operands)
        }
        Type::U64 | Type::I64 => {
            let (x, y, b) = (pair(l, i, 0)?, pair(l, i, 1)?, &mut l.b);
            let (less, equal) = (x.is_less(b, y, ty.is_signed()), x.equals(b, y));
            test_order(b, number & 7, less, equal)
        }
        _ => {
            let operands = sources(l, i)?;
            compare_integers(&mut l.b, number & 7, ty.is_signed(), operands)
        }
    };
    l.write_mask(i.destination(), holds);
    Ok(())
}

/// The mask's bits are signalling NaN, quiet NaN, and then each kind from -infinity to +infinity.
/// It looks at bits, so that no denormal is flushed.
fn is_in_class(l: &mut Lifter, i: Instruction) -> Lifted<Value> {
    let (ty, mut bits, classes) = (source_type(i, 0), signed_bits(l, i, 0)?, source(l, i, 1)?);
    let low = pair(l, i, 0)?.low;
    let b = &mut l.b;
    let least_normal = match ty {
        Type::F16 => {
            bits = b.op_word(Op::Shl, bits, 16);
            1 << 26
        }
        Type::F32 => 1 << 23,
        _ => {
            let any_low = b.op_word(Op::UMin, low, 1);
            bits = b.op(Op::Or, &[bits, any_low]);
            1 << 20
        }
    };
    let infinity = SIGN - least_normal;
    let (negative, size) = (is_negative(b, bits), b.op_word(Op::And, bits, !SIGN));
    // The least size of each kind, and its bits when negative and when positive.
    let kinds = [
        (0, [5, 6]),
        (1, [4, 7]),
        (least_normal, [3, 8]),
        (infinity, [2, 9]),
        (infinity + 1, [0, 0]),
        (infinity + least_normal / 2, [1, 1]),
    ];
    let (mut holds, mut previous) = (Value::ABSENT, Value::ABSENT);
    for (least, sides) in kinds {
        let [if_negative, if_positive] = sides.map(|bit| has_bits(b, classes, 1 << bit));
        let wanted = b.select(negative, if_negative, if_positive);
        if least == 0 {
            holds = wanted;
        } else if wanted != previous {
            let is_smaller = b.op_word(Op::ULt, size, least);
            holds = b.select(is_smaller, holds, wanted);
        }
        previous = wanted;
    }
    Ok(holds)
}
