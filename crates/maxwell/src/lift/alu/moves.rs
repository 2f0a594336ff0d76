//! Moves between registers, predicates and flags.

use shaderd_ir::arithmetic::{field, has_bits, insert, word_if};
use shaderd_ir::{Builder, Op, Type, Value};

use super::operands::{FLAGS, immediate32, integers};
use super::reserved;
use crate::decode::{Instruction, Opcode, Predicate};
use crate::lift::registers::Immediate;
use crate::lift::{Lifted, Lifter};

pub fn mov(l: &mut Lifter, i: Instruction) -> Lifted {
    const WHOLE_QUAD: u32 = 0xf;
    const WARP_LANES: u64 = 32;
    let (mut value, lanes) = match i.opcode {
        Opcode::MovImm32 => (immediate32(l, i), i.bits(12, 4)),
        _ => (l.source_b(i, Immediate::Integer)?, i.bits(39, 4)),
    };
    if lanes != WHOLE_QUAD {
        let lane = l.b.inst(Op::WaveLane, Type::B32, WARP_LANES, &[]);
        let operands = [l.b.word(lanes), l.b.op_word(Op::And, lane, 3)];
        let from_here = l.b.op(Op::UShr, &operands);
        let (chosen, old) = (has_bits(&mut l.b, from_here, 1), l.read(i.destination()));
        value = l.b.select(chosen, value, old);
    }
    l.write(i.destination(), value);
    Ok(())
}

pub fn sel(l: &mut Lifter, i: Instruction) -> Lifted {
    let [x, y] = integers(l, i)?;
    let condition = l.predicate(i.predicate(39));
    let chosen = l.b.select(condition, x, y);
    l.write(i.destination(), chosen);
    Ok(())
}

/// The selectors that each mode but the first has its operand's low two bits choose from.
const PERMUTATIONS: [[u32; 4]; 6] = [
    [0x3210, 0x4321, 0x5432, 0x6543], // F4E
    [0x5670, 0x6701, 0x7012, 0x0123], // B4E
    [0x0000, 0x1111, 0x2222, 0x3333], // RC8
    [0x3210, 0x3211, 0x3222, 0x3333], // ECL
    [0x0000, 0x1110, 0x2210, 0x3210], // ECR
    [0x1010, 0x3232, 0x1010, 0x3232], // RC16
];

pub fn prmt(l: &mut Lifter, i: Instruction) -> Lifted {
    let [low, mut selector] = integers(l, i)?;
    let high = l.source_c(i)?;
    let b = &mut l.b;
    if let mode @ 1.. = i.bits(48, 4) {
        let row = PERMUTATIONS.get(mode as usize - 1).ok_or_else(|| reserved("mode", mode))?;
        let [w, x, y, z] = row.map(|choice| b.word(choice));
        let [odd, upper] = [1, 2].map(|bit| has_bits(b, selector, bit));
        let [first, second] = [b.select(odd, x, w), b.select(odd, z, y)];
        selector = b.select(upper, second, first);
    }
    let mut result = pick_byte(b, [low, high], selector);
    for place in 1..4 {
        let nibble = b.op_word(Op::UShr, selector, 4 * place);
        let byte = pick_byte(b, [low, high], nibble);
        result = insert(b, result, byte, 8 * place, 8);
    }
    l.write(i.destination(), result);
    Ok(())
}

/// Three bits choose one of eight bytes, and a fourth asks for its sign instead.
fn pick_byte(b: &mut Builder, [low, high]: [Value; 2], nibble: Value) -> Value {
    let [upper, only_sign] = [4, 8].map(|bit| has_bits(b, nibble, bit));
    let index = b.op_word(Op::And, nibble, 3);
    let operands = [b.select(upper, high, low), b.op_word(Op::Shl, index, 3)];
    let byte = b.op(Op::UShr, &operands);
    let sign = field(b, byte, 7, 1, true);
    b.select(only_sign, sign, byte)
}

/// What `P2R` and `R2P` keep in a byte of a register.
#[derive(Clone, Copy)]
struct Bank {
    is_flags: bool,
    first_bit: u32,
}

impl Bank {
    fn of(i: Instruction) -> Self {
        Self { is_flags: i.flag(40), first_bit: 8 * i.bits(41, 2) }
    }

    fn len(self) -> u32 {
        if self.is_flags { 4 } else { 7 }
    }

    fn read(self, l: &mut Lifter, index: u32) -> Value {
        if self.is_flags {
            l.flag(FLAGS[index as usize])
        } else {
            l.predicate(Predicate { index: index as u8, negated: false })
        }
    }

    fn write(self, l: &mut Lifter, index: u32, value: Value) {
        if self.is_flags {
            l.set_flag(FLAGS[index as usize], value);
        } else {
            l.set_predicate(index, value);
        }
    }
}

pub fn p2r(l: &mut Lifter, i: Instruction) -> Lifted {
    let (bank, [base, mask]) = (Bank::of(i), integers(l, i)?);
    let mask = l.b.op_word(Op::And, mask, 0xff);
    let placed = l.b.op_word(Op::Shl, mask, bank.first_bit);
    let kept = l.b.op(Op::Not, &[placed]);
    let mut result = l.b.op(Op::And, &[base, kept]);
    for index in 0..bank.len() {
        let operands = [bank.read(l, index), has_bits(&mut l.b, mask, 1 << index)];
        let set = l.b.op(Op::BoolAnd, &operands);
        let bit = word_if(&mut l.b, set, 1 << (bank.first_bit + index));
        result = l.b.op(Op::Or, &[result, bit]);
    }
    l.write(i.destination(), result);
    Ok(())
}

pub fn r2p(l: &mut Lifter, i: Instruction) -> Lifted {
    let (bank, [source, mask]) = (Bank::of(i), integers(l, i)?);
    for index in 0..bank.len() {
        let chosen = has_bits(&mut l.b, mask, 1 << index);
        let new = has_bits(&mut l.b, source, 1 << (bank.first_bit + index));
        let old = bank.read(l, index);
        let value = l.b.select(chosen, new, old);
        bank.write(l, index, value);
    }
    Ok(())
}
