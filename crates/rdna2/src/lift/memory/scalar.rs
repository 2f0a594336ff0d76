//! Scalar loads, stores and atomics.
//!
//! The client reads for the shader what a pointer leads to, wherever it can find the address. What
//! a V# leads to stays a buffer, which earlier work on the GPU may have written.

use shaderd_guest::Failure;
use shaderd_ir::trace::Id;
use shaderd_ir::{Op, Type, Value};
use smallvec::SmallVec;

use super::access::{Access, NOWHERE, Place};
use super::atomic::Update;
use super::regions::{Extent, Use};
use crate::decode::{Instruction, Opcode, Smem};
use crate::lift::deferred::{Pending, Words};
use crate::lift::{Handler, Lifted, Lifter};

pub(super) fn handler(opcode: Opcode) -> Option<Handler> {
    use Smem::*;
    let Opcode::Smem(smem) = opcode else { return None };
    Some(match smem {
        _ if matches!(opcode.row().number, 0x00..=0x04 | 0x08..=0x0c) => load,
        _ if writing(opcode, false).is_some() => write,
        s_dcache_discard | s_dcache_discard_x2 => |_, _| Ok(()),
        s_gl1_inv | s_dcache_inv | s_dcache_wb | s_atc_probe | s_atc_probe_buffer => |_, _| Ok(()),
        s_memtime | s_memrealtime => clock,
        s_get_waveid_in_workgroup => wave_number,
        _ => return None,
    })
}

/// The pointer or the V#, and the offset register.
fn address(l: &mut Lifter, i: Instruction) -> Lifted<SmallVec<[Value; 8]>> {
    let mut operands = SmallVec::from_slice(&l.read_words(i.smem().base, base_words(i))?);
    operands.push(l.read(i.smem().scalar_offset)?);
    Ok(operands)
}

pub fn base_words(i: Instruction) -> usize {
    if matches!(i.opcode.row().number, 0x08..=0x0c | 0x18..=0x1a | 0x40..0x80) { 4 } else { 2 }
}

fn load(l: &mut Lifter, i: Instruction) -> Lifted {
    let (fields, number, operands) = (i.smem(), i.opcode.row().number, address(l, i)?);
    for step in 0..1 << (number % 8) {
        let word = l.defer_word(Pending::Scalar(i, step), &operands);
        l.write(fields.data.plus(step as usize), word);
    }
    Ok(())
}

fn writing(opcode: Opcode, returns: bool) -> Option<Access> {
    let (number, operation) = (opcode.row().number, opcode.row().number & 0x1f);
    Some(match number {
        0x10..=0x12 | 0x18..=0x1a => Access::Store(1 << (number & 3)),
        0x40.. => {
            // They are in the vector atomics' order, less `csub`.
            let update = Update::numbered(operation + u16::from(operation >= 4))?;
            Access::Atomic { update, words: 1 + usize::from(number & 0x20 != 0), returns }
        }
        _ => return None,
    })
}

fn access(i: Instruction) -> Lifted<Access> {
    writing(i.opcode, i.smem().glc).ok_or_else(|| Failure::internal("no access"))
}

/// One lane acts for the wave, and hands the result to the rest.
fn write(l: &mut Lifter, i: Instruction) -> Lifted {
    let (access, data, mut operands) = (access(i)?, i.smem().data, address(l, i)?);
    let all = l.b.bool(true);
    let voters = l.elect(all);
    operands.push(voters.is_first);
    operands.extend(l.read_words(data, access.operands())?);
    (l.memory.is_written, l.memory.has_scalar_writes) = (true, true);
    let results = l.defer(Pending::ScalarWrite(i), true, access.results(), &operands);
    let results: Words = results.into_iter().map(|word| voters.broadcast(l, word)).collect();
    l.write_words(data, &results);
    Ok(())
}

pub fn finish_write(l: &mut Lifter, i: Instruction, operands: &[Value]) -> Lifted<Words> {
    let (access, (base, rest)) = (access(i)?, operands.split_at(base_words(i)));
    at(l, i, base, rest[0], 0, true, |l, place| {
        access.perform(l, Place { in_range: [rest[1]; 4], ..place }, &rest[2..])
    })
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
    let is_current = !(fields.glc && l.memory.is_written || l.memory.has_scalar_writes);
    let is_worked_out =
        |&term: &Id| (base.len() == 2 && is_current) || l.descriptors.terms.bits(term).is_some();
    if let Some(term) = l.invariant(value).filter(is_worked_out) {
        return Ok(Words::from_elem(l.term_value(term), 1));
    }
    at(l, i, base, offset, step, false, |l, place| Ok(Words::from_elem(place.load(&mut l.b, 0), 1)))
}

/// Builds an access that starts `step` words after the instruction's address.
fn at(
    l: &mut Lifter,
    i: Instruction,
    base: &[Value],
    offset: Value,
    step: u32,
    writes: bool,
    build: impl Fn(&mut Lifter, Place) -> Lifted<Words>,
) -> Lifted<Words> {
    let fields = i.smem();
    let usage = Use { writes, glc: fields.glc };
    let offset = l.b.op_word(Op::And, offset, !3);
    let offset = l.b.op_word(Op::IAdd, offset, fields.offset as u32 & !3);
    if let &[low, high] = base {
        let offset = l.b.op_word(Op::IAdd, offset, 4 * step);
        return l.through_pointer([low, high], offset, usage, build);
    }
    // The sum with the buffer's own start must not wrap.
    let offset = l.b.op_word(Op::UMin, offset, 4 * NOWHERE);
    l.through_descriptor("the V#", base, |l, words| {
        let (region, first) = l.buffer_region(words, Extent::Scalar, usage)?;
        let (first, index) = (l.term_value(first), l.b.op_word(Op::UShr, offset, 2));
        let index = l.b.op(Op::IAdd, &[first, index]);
        let index = l.b.op_word(Op::IAdd, index, step);
        let place = Place::of_word(&mut l.b, region, index);
        build(l, place)
    })
}
