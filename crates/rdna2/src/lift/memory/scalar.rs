//! Scalar loads.
//!
//! The client reads for the shader what a pointer leads to, wherever it can find the address. What
//! a V# leads to stays a buffer, which earlier work on the GPU may have written.

use shaderd_ir::trace::Id;
use shaderd_ir::{Op, Type, Value};

use super::access::{NOWHERE, Place};
use super::regions::{Reach, Use};
use crate::decode::{Instruction, Opcode, Smem};
use crate::lift::deferred::{Pending, Words};
use crate::lift::descriptors::buffer_size;
use crate::lift::{Handler, Lifted, Lifter};

pub(super) fn handler(opcode: Opcode) -> Option<Handler> {
    use Smem::*;
    let Opcode::Smem(smem) = opcode else { return None };
    Some(match smem {
        _ if matches!(opcode.row().number, 0x00..=0x04 | 0x08..=0x0c) => load,
        s_gl1_inv | s_dcache_inv | s_dcache_wb | s_atc_probe | s_atc_probe_buffer => |_, _| Ok(()),
        s_memtime | s_memrealtime => clock,
        s_get_waveid_in_workgroup => wave_number,
        _ => return None,
    })
}

fn load(l: &mut Lifter, i: Instruction) -> Lifted {
    let (fields, number) = (i.smem(), i.opcode.row().number);
    let mut operands = l.read_words(fields.base, if number < 8 { 2 } else { 4 })?.into_vec();
    operands.push(l.read(fields.scalar_offset)?);
    for step in 0..1 << (number % 8) {
        let word = l.defer_word(Pending::Scalar(i, step), &operands);
        l.write(fields.data.plus(step as usize), word);
    }
    Ok(())
}

fn clock(l: &mut Lifter, i: Instruction) -> Lifted {
    let time = l.b.inst(Op::Clock, Type::Vec2, 0, &[]);
    let words = [0, 1].map(|half| l.b.extract(time, half));
    l.write_words(i.smem().data, &words);
    Ok(())
}

fn wave_number(l: &mut Lifter, i: Instruction) -> Lifted {
    let number = l.wave_number();
    l.write(i.smem().data, number);
    Ok(())
}

pub fn finish(
    l: &mut Lifter,
    i: Instruction,
    step: u32,
    value: Value,
    operands: &[Value],
) -> Lifted<Words> {
    let fields = i.smem();
    let (base, offset) = (&operands[..operands.len() - 1], operands[operands.len() - 1]);
    let is_current = !(fields.glc && l.memory.is_written);
    let is_worked_out =
        |&term: &Id| (base.len() == 2 && is_current) || l.descriptors.terms.bits(term).is_some();
    if let Some(term) = l.invariant(value).filter(is_worked_out) {
        return Ok(Words::from_elem(l.term_value(term), 1));
    }

    let usage = Use { writes: false, glc: fields.glc };
    let offset = l.b.op_word(Op::And, offset, !3);
    let offset = l.b.op_word(Op::IAdd, offset, (fields.offset as u32 & !3).wrapping_add(4 * step));
    if let &[low, high] = base {
        return l.through_pointer([low, high], offset, usage, |l, place| {
            Ok(Words::from_elem(place.load(&mut l.b, 0), 1))
        });
    }
    // The sum with the buffer's own start must not wrap.
    let offset = l.b.op_word(Op::UMin, offset, 4 * NOWHERE);
    l.through_descriptor("the V#", base, |l, words| {
        let size = buffer_size(&mut l.descriptors.terms, words[1], words[2]);
        let (region, first) = l.region_at([words[0], words[1]], Reach::Exactly(size), usage)?;
        let first = l.descriptors.terms.op_word(Op::UShr, first, 2);
        let (first, index) = (l.term_value(first), l.b.op_word(Op::UShr, offset, 2));
        let index = l.b.op(Op::IAdd, &[first, index]);
        let word = Place::of_word(&mut l.b, region, index).load(&mut l.b, 0);
        Ok(Words::from_elem(word, 1))
    })
}
