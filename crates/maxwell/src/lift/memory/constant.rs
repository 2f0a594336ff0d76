//! `LDC`: constant buffers at an address that a register gives.

use shaderd_guest::Failure;
use shaderd_ir::{Op, Type, Value};

use super::access::{Width, Words};
use super::displacement;
use super::sums::{less_constant, low_zeros};
use crate::decode::Instruction;
use crate::lift::constants::MAX_BYTES;
use crate::lift::{Lifted, Lifter};

/// The slots that an address can choose among.
const SLOTS: u32 = 18;
/// `.ISL` reads zeros from this slot on, which keeps a shader out of the driver's buffers.
const LIMITED_SLOTS: u32 = 14;

pub(super) fn load(l: &mut Lifter, i: Instruction) -> Lifted {
    let width = Width::decode(i.bits(48, 3));
    if width.registers() > 2 {
        return Err(Failure::malformed("a constant has at most 64 bits"));
    }
    let (first_slot, mode) = (i.bits(36, 5), i.bits(44, 2));
    let base = l.read(i.a());
    let displacement = displacement(i, 20, 16) as u32;
    let sum = l.b.op_word(Op::IAdd, base, displacement);
    let words = if mode == 0 {
        l.note_constant_load(i, sum);
        read(l, first_slot, sum, width)?
    } else {
        // The high half counts slots: of the sum for `.IL`, and of the register for `.IS(L)`.
        let is_linear = mode == 1;
        let split = if is_linear { sum } else { base };
        let step = l.b.op_word(Op::UShr, split, 16);
        let slot = l.b.op_word(Op::IAdd, step, first_slot);
        let low = l.b.op_word(Op::And, split, 0xffff);
        let address = l.b.op_word(Op::IAdd, low, if is_linear { 0 } else { displacement });
        read_any(l, slot, if mode == 3 { LIMITED_SLOTS } else { SLOTS }, address, width)?
    };
    for (step, word) in words.into_iter().enumerate() {
        l.write(i.destination().plus(step), word);
    }
    Ok(())
}

/// Reads the buffer that `slot` names, or zeros if it is not below `slots`.
fn read_any(l: &mut Lifter, slot: Value, slots: u32, at: Value, width: Width) -> Lifted<Words> {
    let mut words = Words::from_elem(l.b.word(0), width.registers());
    for candidate in 0..slots {
        let chosen = l.b.op_word(Op::IEq, slot, candidate);
        if l.b.function.bits(chosen) != Some(0) {
            for (word, found) in words.iter_mut().zip(read(l, candidate, at, width)?) {
                *word = l.b.select(chosen, found, *word);
            }
        }
    }
    Ok(words)
}

fn read(l: &mut Lifter, slot: u32, address: Value, width: Width) -> Lifted<Words> {
    let count = width.registers();
    let words: Words = match l.b.function.bits(address) {
        Some(address) => {
            let first = address as u32 & !(4 * count as u32 - 1);
            let offsets = (0..count as u32).map(|step| first + 4 * step);
            offsets.map(|offset| l.constant_word(slot, offset)).collect::<Lifted<_>>()?
        }
        None => read_indexed(l, slot, address, count)?,
    };
    Ok(words.into_iter().map(|word| width.narrow(&mut l.b, word, address)).collect())
}

/// Fetches the vector that holds the address, and halves it until `count` words are left.
fn read_indexed(l: &mut Lifter, slot: u32, address: Value, count: usize) -> Lifted<Words> {
    let handle = l.constant_buffer(slot, MAX_BYTES)?;
    let b = &mut l.b;
    // Without the bits that are known, the words of one vector share their fetch.
    let (base, constant) = less_constant(b.function, address);
    let known = (1 << low_zeros(b.function, base, 3).min(4)) - 1;
    let address = b.op_word(Op::IAdd, base, constant & !known);
    let index = b.op_word(Op::UShr, address, 4);
    let vector = b.inst(Op::Fetch, Type::Vec4, 0, &[handle, index, Value::ABSENT, Value::ABSENT]);
    let mut words: Words = (0..4).map(|component| b.extract(vector, component)).collect();
    while words.len() > count {
        let half = words.len() / 2;
        let mask = 4 * half as u32;
        let bit = if known & mask != 0 {
            b.word(constant & mask)
        } else {
            b.op_word(Op::And, address, mask)
        };
        let upper = b.op_word(Op::INe, bit, 0);
        words = (0..half).map(|step| b.select(upper, words[half + step], words[step])).collect();
    }
    Ok(words)
}
