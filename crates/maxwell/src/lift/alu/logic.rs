//! Bitwise logic.

use shaderd_ir::arithmetic::apply_if;
use shaderd_ir::{Builder, Op, Value};

use super::operands::{CC, CC_IMM32, immediate32, integers, set_integer_flags};
use super::refuse_if;
use crate::decode::{Form, Instruction};
use crate::lift::{Lifted, Lifter};

pub fn lop(l: &mut Lifter, i: Instruction) -> Lifted {
    let operands = integers(l, i)?;
    let result = operate(&mut l.b, i.bits(41, 2), operands, [i.flag(39), i.flag(40)]);
    test_result(l, i, result, i.bits(44, 2), i.flag(43))?;
    finish(l, i, result, CC, 43)
}

pub fn lop32i(l: &mut Lifter, i: Instruction) -> Lifted {
    let operands = [l.read(i.a()), immediate32(l, i)];
    let result = operate(&mut l.b, i.bits(53, 2), operands, [i.flag(55), i.flag(56)]);
    finish(l, i, result, CC_IMM32, 57)
}

pub fn lop3(l: &mut Lifter, i: Instruction) -> Lifted {
    let ([x, y], z) = (integers(l, i)?, l.source_c(i)?);
    let (table, extended) = match i.form {
        Form::Register => (i.bits(28, 8), 38),
        Form::Constant => (i.bits(48, 8), 56),
        _ => (i.bits(48, 8), 57),
    };
    let result = from_table(&mut l.b, table as u8, [x, y, z]);
    if i.form == Form::Register {
        test_result(l, i, result, i.bits(36, 2), i.flag(extended))?;
    }
    finish(l, i, result, CC, extended)
}

fn operate(b: &mut Builder, operation: u32, operands: [Value; 2], inverted: [bool; 2]) -> Value {
    let [x, y] = [0, 1].map(|index| apply_if(b, inverted[index], Op::Not, operands[index]));
    [Op::And, Op::Or, Op::Xor].get(operation as usize).map_or(y, |&op| b.op(op, &[x, y]))
}

fn test_result(l: &mut Lifter, i: Instruction, result: Value, test: u32, extended: bool) -> Lifted {
    refuse_if(extended && test >= 2, "a predicate result with .X")?;
    let holds = match test {
        2 => l.b.op_word(Op::IEq, result, 0),
        3 => l.b.op_word(Op::INe, result, 0),
        _ => l.b.bool(test == 1),
    };
    l.set_predicate(i.bits(48, 3), holds);
    Ok(())
}

fn finish(l: &mut Lifter, i: Instruction, result: Value, cc: u32, extended: u32) -> Lifted {
    if i.flag(cc) {
        set_integer_flags(l, result, i.flag(extended));
    }
    l.write(i.destination(), result);
    Ok(())
}

/// The tables that an input leaves when it is clear, and when it is set.
fn cofactors(table: u8, input: usize) -> [u8; 2] {
    let (rows, distance) = [(0xf0, 4), (0xcc, 2), (0xaa, 1)][input];
    let (clear, set) = (table & !rows, table & rows);
    [clear | clear << distance, set | set >> distance]
}

/// Peels off one input at a time, with a single operation where some input allows it.
fn from_table(b: &mut Builder, table: u8, inputs: [Value; 3]) -> Value {
    if matches!(table, 0 | 0xff) {
        return b.word(table as i8 as u32);
    }
    for (index, input) in inputs.into_iter().enumerate() {
        let (op, inverted, rest) = match cofactors(table, index) {
            [0, rest] => (Op::And, false, rest),
            [rest, 0xff] => (Op::Or, false, rest),
            [rest, 0] => (Op::And, true, rest),
            [0xff, rest] => (Op::Or, true, rest),
            [clear, set] if clear == !set => (Op::Xor, false, clear),
            _ => continue,
        };
        let operands = [apply_if(b, inverted, Op::Not, input), from_table(b, rest, inputs)];
        return b.op(op, &operands);
    }
    let [clear, set] = cofactors(table, 0);
    let difference = from_table(b, clear ^ set, inputs);
    let operands = [from_table(b, clear, inputs), b.op(Op::And, &[inputs[0], difference])];
    b.op(Op::Xor, &operands)
}
