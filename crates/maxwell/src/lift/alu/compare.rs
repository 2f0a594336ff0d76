//! Comparisons, and what is chosen or set by them.
//!
//! A test has a bit each for less, equal and greater, and for floats one for unordered.

use shaderd_ir::arithmetic::{apply_if, compare_floats, compare_integers, test_order, word_if};
use shaderd_ir::{Builder, Op, Value};

use super::operands::{CC, either, floats, integers, is_zero, modified, set_flags, write_integer};
use super::reserved;
use crate::decode::{Instruction, Opcode, Predicate};
use crate::lift::registers::{Flag, Immediate};
use crate::lift::{Lifted, Lifter};

/// Flushing denormals changes a comparison only where it makes both operands zero.
fn compare_flushed(b: &mut Builder, test: u32, operands: [Value; 2], flush: bool) -> Value {
    const EQUAL: u32 = 2;
    const EXPONENT: u32 = 0xff << 23;
    let plain = compare_floats(b, test, operands);
    let exponents = operands.map(|x| b.function.bits(x).map(|bits| bits as u32 & EXPONENT));
    let both_vanish = match (exponents, operands) {
        _ if !flush => return plain,
        ([Some(1..), _] | [_, Some(1..)], _) => return plain,
        ([_, Some(0)], [x, _]) | ([Some(0), _], [_, x]) => {
            let size = b.op(Op::FAbs, &[x]);
            b.op_word(Op::FLt, size, f32::MIN_POSITIVE.to_bits())
        }
        _ => {
            let either = b.op(Op::Or, &operands);
            let exponent = b.op_word(Op::And, either, EXPONENT);
            b.op_word(Op::IEq, exponent, 0)
        }
    };
    let as_equal = b.bool(test & EQUAL != 0);
    b.select(both_vanish, as_equal, plain)
}

fn boolean_op(operation: u32) -> Lifted<Op> {
    let op = [Op::BoolAnd, Op::BoolOr, Op::BoolXor].get(operation as usize);
    op.copied().ok_or_else(|| reserved("boolean operation", operation))
}

/// Joins an outcome with the instruction's last predicate.
pub fn combine(l: &mut Lifter, i: Instruction, outcome: Value) -> Lifted<Value> {
    let other = l.predicate(i.predicate(39));
    Ok(l.b.op(boolean_op(i.bits(45, 2))?, &[outcome, other]))
}

/// Writes 1.0 or all ones if the combined outcome holds, else zero.
fn write_truth(l: &mut Lifter, i: Instruction, outcome: Value, as_float: bool) -> Lifted {
    let holds = combine(l, i, outcome)?;
    let result = word_if(&mut l.b, holds, if as_float { 1f32.to_bits() } else { u32::MAX });
    write_integer(l, i, result, CC)
}

pub fn write_predicates(l: &mut Lifter, i: Instruction, [first, second]: [Value; 2]) -> Lifted {
    l.set_predicate(i.bits(3, 3), first);
    l.set_predicate(i.bits(0, 3), second);
    Ok(())
}

/// The second predicate takes the opposite outcome.
pub fn write_outcome(l: &mut Lifter, i: Instruction, outcome: Value) -> Lifted {
    let has_second = i.predicate(0).index != Predicate::TRUE.index;
    let opposite = apply_if(&mut l.b, has_second, Op::BoolNot, outcome);
    let results = [combine(l, i, outcome)?, combine(l, i, opposite)?];
    write_predicates(l, i, results)
}

pub fn iset(l: &mut Lifter, i: Instruction) -> Lifted {
    let (operands, test, signed) = (integers(l, i)?, i.bits(49, 3), i.flag(48));
    let outcome = if i.flag(43) {
        compare_high_words(l, test, signed, operands)
    } else {
        compare_integers(&mut l.b, test, signed, operands)
    };
    match i.opcode {
        Opcode::Iset => write_truth(l, i, outcome, i.flag(44)),
        _ => write_outcome(l, i, outcome),
    }
}

/// The flags are those of the lower words' subtraction, where a clear carry is a borrow.
fn compare_high_words(l: &mut Lifter, test: u32, signed: bool, [x, y]: [Value; 2]) -> Value {
    let carry = l.flag(Flag::Carry);
    let b = &mut l.b;
    let less =
        either(b, carry, if signed { [Op::SLt, Op::SLe] } else { [Op::ULt, Op::ULe] }, [x, y]);
    let borrows = b.op(Op::BoolNot, &[carry]);
    let operands = [b.op(Op::ISub, &[x, y]), word_if(b, borrows, 1)];
    let difference = b.op(Op::ISub, &operands);
    let equal = is_zero(l, difference, true);
    test_order(&mut l.b, test, less, equal)
}

pub fn icmp(l: &mut Lifter, i: Instruction) -> Lifted {
    let [x, y] = integers(l, i)?;
    let operands = [l.source_c(i)?, l.b.word(0)];
    let holds = compare_integers(&mut l.b, i.bits(49, 3), i.flag(48), operands);
    let chosen = l.b.select(holds, x, y);
    l.write(i.destination(), chosen);
    Ok(())
}

pub fn imnmx(l: &mut Lifter, i: Instruction) -> Lifted {
    const HIGHEST_WORD: u32 = 3;
    let ([x, y], signed, part) = (integers(l, i)?, i.flag(48), i.bits(43, 2));
    let wants_least = l.predicate(i.predicate(39));
    if part == 0 {
        let ops = if signed { [Op::SMin, Op::SMax] } else { [Op::UMin, Op::UMax] };
        let result = either(&mut l.b, wants_least, ops, [x, y]);
        return write_integer(l, i, result, CC);
    }
    // From word to word of a wide operand, zero says "equal so far" and sign says "less".
    let mut less = l.b.op(if signed { Op::SLt } else { Op::ULt }, &[x, y]);
    let mut equal = l.b.op(Op::IEq, &[x, y]);
    if part != HIGHEST_WORD {
        let (undecided, was_less) = (l.flag(Flag::Zero), l.flag(Flag::Sign));
        less = l.b.select(undecided, less, was_less);
        equal = l.b.op(Op::BoolAnd, &[equal, undecided]);
    }
    if i.flag(CC) {
        let clear = l.b.bool(false);
        set_flags(l, [equal, less, clear, clear]);
    }
    let takes_second = l.b.op(Op::BoolXor, &[less, wants_least]);
    let result = l.b.select(takes_second, y, x);
    l.write(i.destination(), result);
    Ok(())
}

/// Takes the bits that the forms for registers and for predicates put in different places.
fn float_outcome(
    l: &mut Lifter,
    i: Instruction,
    [absolute_a, negate_b]: [u32; 2],
    flush: bool,
) -> Lifted<Value> {
    let [x, y] = floats(l, i)?;
    let b = &mut l.b;
    let operands = [modified(b, i, x, absolute_a, 43), modified(b, i, y, 44, negate_b)];
    Ok(compare_flushed(b, i.bits(48, 4), operands, flush))
}

pub fn fset(l: &mut Lifter, i: Instruction) -> Lifted {
    let outcome = float_outcome(l, i, [54, 53], i.opcode == Opcode::Fset && i.flag(55))?;
    write_truth(l, i, outcome, i.flag(52))
}

pub fn fsetp(l: &mut Lifter, i: Instruction) -> Lifted {
    let outcome = float_outcome(l, i, [7, 6], i.opcode == Opcode::Fsetp && i.flag(47))?;
    write_outcome(l, i, outcome)
}

pub fn fcmp(l: &mut Lifter, i: Instruction) -> Lifted {
    let (x, y) = (l.read(i.a()), l.source_b(i, Immediate::Float)?);
    let operands = [l.source_c(i)?, l.b.float(0.0)];
    let holds = compare_flushed(&mut l.b, i.bits(48, 4), operands, i.flag(47));
    let chosen = l.b.select(holds, x, y);
    l.write(i.destination(), chosen);
    Ok(())
}

pub fn cset(l: &mut Lifter, i: Instruction) -> Lifted {
    let outcome = l.test_flags(i.bits(8, 5));
    match i.opcode {
        Opcode::Cset => write_truth(l, i, outcome, i.flag(44)),
        _ => write_outcome(l, i, outcome),
    }
}

pub fn pset(l: &mut Lifter, i: Instruction) -> Lifted {
    let [x, y] = [12, 29].map(|first| l.predicate(i.predicate(first)));
    let op = boolean_op(i.bits(24, 2))?;
    let outcome = l.b.op(op, &[x, y]);
    if i.opcode == Opcode::Pset {
        return write_truth(l, i, outcome, i.flag(44));
    }
    // The second result inverts the first source, not the outcome.
    let not_x = l.b.op(Op::BoolNot, &[x]);
    let other = l.b.op(op, &[not_x, y]);
    let results = [combine(l, i, outcome)?, combine(l, i, other)?];
    write_predicates(l, i, results)
}
