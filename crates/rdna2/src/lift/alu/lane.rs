//! Vector instructions whose one result is a function of their sources' values.
//!
//! One rule serves an operation at every width, packed or not: the row gives the types.

use shaderd_ir::arithmetic::{Rounding, insert};
use shaderd_ir::{Builder, Op, Value};

use super::operands::{
    finish, packed_source, result_type, signed_bits, source_type, sources, word_as, write_result,
};
use super::{Mode, bits, convert, divide, exponent, float, integer};
use crate::decode::{Format, Instruction, Opcode, Type, Vector};
use crate::lift::{Lifted, Lifter};

/// Sources that the instruction lacks are absent.
pub type Rule = fn(&mut Lane, [Value; 3]) -> Value;

/// What a rule may know.
pub struct Lane<'a, 'f> {
    pub b: &'a mut Builder<'f>,
    pub mode: Mode,
    /// The result's type, or that of a packed result's halves.
    pub ty: Type,
    /// Whether an integer result saturates.
    pub clamp: bool,
    /// In IEEE mode, whether each float source is a signalling NaN.
    pub signalling: [Option<Value>; 3],
}

impl<'a, 'f> Lane<'a, 'f> {
    pub fn new(b: &'a mut Builder<'f>, mode: Mode, i: Instruction) -> Self {
        let (ty, clamp) = (result_type(i).element(), i.result_modifiers().clamp);
        Self { b, mode, ty, clamp, signalling: [None; 3] }
    }

    /// How to round while computing. A half is rounded again, the same way, when it is written.
    pub fn rounding(&self) -> Rounding {
        self.mode.rounding(self.ty)
    }

    /// One of two operations, by whether the result is signed.
    pub fn by_sign(&self, unsigned: Op, signed: Op) -> Op {
        if self.ty.is_signed() { signed } else { unsigned }
    }
}

pub fn rule(opcode: Vector) -> Option<Rule> {
    float::rule(opcode)
        .or_else(|| integer::rule(opcode))
        .or_else(|| bits::rule(opcode))
        .or_else(|| convert::rule(opcode))
        .or_else(|| exponent::rule(opcode))
        .or_else(|| divide::rule(opcode))
}

pub fn apply_rule(l: &mut Lifter, i: Instruction) -> Lifted {
    let Opcode::Vector(opcode) = i.opcode else { unreachable!("only vector opcodes have rules") };
    let rule = rule(opcode).expect("the rule chose this handler");
    let ty = result_type(i);
    if is_plain(l.mode, i) {
        let mut values = [Value::ABSENT; 3];
        for (index, (value, &ty)) in values.iter_mut().zip(i.row.sources).enumerate() {
            *value = word_as(l, i, index, ty)?;
        }
        let mut lane = Lane { b: &mut l.b, mode: l.mode, ty, clamp: false, signalling: [None; 3] };
        let result = rule(&mut lane, values);
        l.write(i.destination(), result);
        return Ok(());
    } else if ty == ty.element() {
        let values = sources(l, i)?;
        let result = run(l, i, rule, values, 0)?;
        return write_result(l, i, result);
    }
    let mut halves = [Value::ABSENT; 2];
    for (half, bits) in halves.iter_mut().enumerate() {
        let mut values = [Value::ABSENT; 3];
        for (index, value) in values.iter_mut().enumerate().take(i.row.sources.len()) {
            *value = packed_source(l, i, index, half)?;
        }
        let result = run(l, i, rule, values, half)?;
        *bits = finish(&mut l.b, l.mode, result, ty.element(), i.result_modifiers());
    }
    let both = insert(&mut l.b, halves[0], halves[1], 16, 16);
    l.write(i.destination(), both);
    Ok(())
}

/// Whether the rule is all that there is to an instruction, as it is to most.
fn is_plain(mode: Mode, i: Instruction) -> bool {
    let is_word = |ty: &Type| match ty {
        Type::B32 | Type::U32 | Type::I32 => true,
        Type::F32 => mode.host_flushes() && !mode.is_ieee(),
        _ => false,
    };
    i.is_unmodified() && i.row.sources.iter().all(is_word) && i.row.destination.iter().all(is_word)
}

fn run(
    l: &mut Lifter,
    i: Instruction,
    rule: Rule,
    values: [Value; 3],
    half: usize,
) -> Lifted<Value> {
    let mut signalling = [None; 3];
    if l.mode.is_ieee() {
        for (index, ty) in i.row.sources.iter().enumerate() {
            if ty.is_float() {
                signalling[index] = Some(is_signalling(l, i, index, half, values[index])?);
            }
        }
    }
    Ok(rule(&mut Lane { signalling, ..Lane::new(&mut l.b, l.mode, i) }, values))
}

/// Looks at the register, since the host may have quieted `value`.
fn is_signalling(
    l: &mut Lifter,
    i: Instruction,
    index: usize,
    half: usize,
    value: Value,
) -> Lifted<Value> {
    let ty = source_type(i, index);
    let (bits, quiet) = match ty {
        Type::PkF16 if i.format == Format::Vop3p => {
            let high = i.packed_modifiers(index).op_sel[half];
            (word_as(l, i, index, ty)?, if high { 1 << 25 } else { 1 << 9 })
        }
        Type::F32 => (signed_bits(l, i, index)?, 1 << 22),
        Type::F64 => (signed_bits(l, i, index)?, 1 << 19),
        _ => (signed_bits(l, i, index)?, 1 << 9),
    };
    let quiet = l.b.op_word(Op::And, bits, quiet);
    let tests = [l.b.op(Op::IsNan, &[value]), l.b.op_word(Op::IEq, quiet, 0)];
    Ok(l.b.op(Op::BoolAnd, &tests))
}
