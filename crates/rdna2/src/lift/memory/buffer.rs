//! Vector accesses through a V#: addresses and range checks.

use shaderd_guest::rdna2::Format;
use shaderd_guest::{Answer, BufferShape, Failure, Question};
use shaderd_ir::trace::Id;
use shaderd_ir::{Op, Value};
use smallvec::SmallVec;

use super::access::{Access, Half, NOWHERE, Place};
use super::format::{Formatted, IDENTITY};
use super::regions::{Extent, Use};
use crate::decode::{BufferFields, Instruction, Operand};
use crate::lift::deferred::{Pending, Words};
use crate::lift::descriptors::in_code;
use crate::lift::{Lifted, Lifter};

const SWIZZLED: u32 = 1 << 31;
const ADDS_LANE: u32 = 1 << 23;
/// Stands in until the client has answered: a raw buffer.
const RAW: BufferShape = BufferShape { stride: 0, mode: 3 << 28 };

#[derive(Clone, Copy)]
enum Transfer {
    Plain(Access),
    Formatted(Formatted),
}

/// The parts of an address.
#[derive(Clone, Copy)]
struct Address {
    index: Value,
    offset: Value,
    /// No range check counts it.
    scalar_offset: Value,
}

/// What an access covers: `count` units, each checked by itself.
#[derive(Clone, Copy)]
struct Units {
    bytes: u32,
    count: usize,
}

impl Transfer {
    fn of(i: Instruction) -> Lifted<Self> {
        let (fields, number) = (i.buffer(), i.opcode.row().number);
        let formatted = |writes, count, half| Self::Formatted(Formatted { writes, count, half });
        let (writes, count) = (number & 4 != 0, usize::from(number & 3) + 1);
        Ok(match number {
            0x00..=0x07 => formatted(writes, count, Half::Whole),
            0x08..=0x0f if fields.format.is_some() => formatted(writes, count, Half::Low),
            0x80..=0x87 => formatted(writes, count, Half::Low),
            0x26 | 0x27 => formatted(number == 0x27, 1, Half::High),
            _ => Self::Plain(
                Access::numbered(number, fields.glc)
                    .ok_or_else(|| Failure::unsupported("the instruction"))?,
            ),
        })
    }
}

pub(super) fn lift(l: &mut Lifter, i: Instruction) -> Lifted {
    let (fields, transfer) = (i.buffer(), Transfer::of(i)?);
    let address = Operand::Vector(fields.address);
    let index = if fields.idxen { address } else { Operand::Null };
    let offset = if fields.offen { address.plus(fields.idxen.into()) } else { Operand::Null };
    let mut operands = SmallVec::<[Value; 12]>::from_slice(&l.read_words(fields.resource, 4)?);
    for part in [index, offset, fields.scalar_offset] {
        operands.push(l.read(part)?);
    }
    let (writes, count, data) = match transfer {
        Transfer::Plain(it) => (it.writes(), it.results(), it.read_data(l, fields.data)?),
        Transfer::Formatted(it) => (it.writes, it.results(), it.read_data(l, fields.data)?),
    };
    operands.extend(data);
    l.memory.is_written |= writes;
    let results = l.defer(Pending::Buffer(i), writes, count, &operands);

    match transfer {
        _ if fields.lds => return l.store_in_share(fields.offset, writes, &results),
        Transfer::Plain(access) => access.write_results(l, fields.data, &results),
        Transfer::Formatted(formatted) => formatted.write_results(l, fields.data, &results),
    }
    if fields.tfe && !writes {
        // All memory is resident.
        let status = l.b.word(0);
        l.write(Operand::Vector(fields.data).plus(count), status);
    }
    Ok(())
}

/// Finds the V#s whose range the host cannot check alone. All vector accesses through one V# share
/// a binding, so that their order is plain to see.
pub fn plan(l: &mut Lifter, waiting: &[(Value, Pending)]) {
    for &(value, pending) in waiting {
        let Pending::Buffer(i) = pending else { continue };
        let operands = l.b.function.operands(value);
        let moves_words =
            matches!(Transfer::of(i), Ok(Transfer::Plain(Access::Load(_) | Access::Store(_))));
        let has_only_offset =
            [4, 6].iter().all(|&part| l.b.function.bits(operands[part]) == Some(0));
        if !(moves_words && has_only_offset) {
            let words = Words::from_slice(&operands[..4]);
            // The instruction itself reports a failure.
            let candidates = l.candidates("the V#", &words).unwrap_or_default();
            l.memory.irregular.extend(candidates.iter().cloned());
        }
    }
}

pub fn finish(l: &mut Lifter, i: Instruction, operands: &[Value]) -> Lifted<Words> {
    let (fields, transfer, data) = (i.buffer(), Transfer::of(i)?, &operands[7..]);
    let offset = l.b.op_word(Op::IAdd, operands[5], fields.offset);
    let address = Address { index: operands[4], offset, scalar_offset: operands[6] };
    l.through_descriptor("the V#", &operands[..4], |l, words| {
        let shape = shape(l, words)?;
        let at = |l: &mut Lifter, units, writes| {
            place(l, words, shape, address, units, Use { writes, glc: fields.glc })
        };
        match transfer {
            Transfer::Plain(access) => {
                let (bytes, count) = access.size();
                let place = at(l, Units { bytes, count }, access.writes())?;
                access.perform(l, place, data)
            }
            Transfer::Formatted(formatted) => {
                let (number, swizzle) = format(l, fields, words)?;
                let Some(format) = Format::from_number(number) else {
                    return formatted.without_format(l, number);
                };
                let mut place = at(l, Units { bytes: format.bytes(), count: 1 }, formatted.writes)?;
                place.in_range = [place.in_range[0]; 4];
                formatted.perform(l, place, format, swizzle, data)
            }
        }
    })
}

fn shape(l: &mut Lifter, words: &[Id]) -> Lifted<BufferShape> {
    if let Some(descriptor) = in_code(&l.descriptors.terms, words) {
        return Ok(descriptor.shape());
    }
    Ok(match l.ask_about(Question::Buffer, words)? {
        Some(Answer::Buffer(shape)) if shape.stride < 1 << 14 => shape,
        Some(_) => return Err(Failure::malformed("no V# has the stride that was given")),
        None => RAW,
    })
}

/// Its number, and the swizzle.
fn format(l: &mut Lifter, fields: BufferFields, words: &[Id]) -> Lifted<(u32, u32)> {
    Ok(match (fields.format, l.descriptors.terms.bits(words[3])) {
        (Some(number), _) => (number.into(), IDENTITY),
        (None, Some(flags)) => (flags >> 12 & 0x7f, flags & 0xfff),
        (None, None) => (
            l.ask_field(Question::BufferFormat, words)?.unwrap_or(0),
            l.ask_field(Question::Swizzle, words)?.unwrap_or(IDENTITY),
        ),
    })
}

fn place(
    l: &mut Lifter,
    words: &[Id],
    shape: BufferShape,
    mut address: Address,
    units: Units,
    usage: Use,
) -> Lifted<Place> {
    let BufferShape { stride, mode } = shape;
    if mode & (SWIZZLED | ADDS_LANE) == SWIZZLED | ADDS_LANE {
        // Scratch, whose scalar offset counts the bytes of a whole wave.
        let frame = l.b.op_word(Op::UShr, address.scalar_offset, l.wave_size.ilog2());
        let (region, byte) = (l.scratch()?, l.b.op(Op::IAdd, &[frame, address.offset]));
        return Ok(Place::new(&mut l.b, region, byte));
    } else if mode & ADDS_LANE != 0 {
        let lane = l.lane();
        address.index = l.b.op(Op::IAdd, &[address.index, lane]);
    }

    let is_bounded_by_host = counts_bytes(shape)
        && mode & (SWIZZLED | ADDS_LANE) == 0
        && !l.memory.irregular.contains(words)
        && in_code(&l.descriptors.terms, words).is_none();
    if is_bounded_by_host {
        let (region, first) = l.buffer_region(words, Extent::Words, usage)?;
        // The sum with the buffer's own start must not wrap.
        let parts = [l.term_value(first), l.b.op_word(Op::UMin, address.offset, 4 * NOWHERE)];
        let byte = l.b.op(Op::IAdd, &parts);
        return Ok(Place::new(&mut l.b, region, byte));
    }

    let extent = Extent::Records(if counts_bytes(shape) { 0 } else { stride });
    let (region, first) = l.buffer_region(words, extent, usage)?;
    let in_range = range_checks(l, shape, words[2], address, units);
    let (first, b) = (l.term_value(first), &mut l.b);

    let Address { index, offset, scalar_offset } = address;
    let step = if mode & SWIZZLED != 0 { 8 << (mode >> 21 & 3) } else { 1 };
    let parts = if step == 1 {
        [b.op_word(Op::IMul, index, stride), offset]
    } else {
        // The same word of `step` records lies together.
        let [block, record] = [!(step - 1), step - 1].map(|mask| b.op_word(Op::And, index, mask));
        let [word, byte] = [!3, 3].map(|mask| b.op_word(Op::And, offset, mask));
        [[(block, stride), (record, 4)], [(word, step), (byte, 1)]].map(|pair| {
            let products = pair.map(|(count, bytes)| b.op_word(Op::IMul, count, bytes));
            b.op(Op::IAdd, &products)
        })
    };
    let start = b.op(Op::IAdd, &[first, scalar_offset]);
    let byte = parts.into_iter().fold(start, |sum, part| b.op(Op::IAdd, &[sum, part]));
    Ok(Place { step, in_range, ..Place::new(b, region, byte) })
}

/// Whether `NUM_RECORDS` is a size in bytes.
fn counts_bytes(BufferShape { stride, mode }: BufferShape) -> bool {
    mode >> 28 & 3 == 3 && (mode & SWIZZLED == 0 || stride == 0)
}

fn range_checks(
    l: &mut Lifter,
    shape: BufferShape,
    records: Id,
    address: Address,
    Units { bytes, count }: Units,
) -> [Value; 4] {
    let select = shape.mode >> 28 & 3;
    let mut checks = [l.b.bool(true); 4];
    for (check, start) in checks.iter_mut().zip((0..).step_by(4)).take(count) {
        // The offset of the unit's last byte, were the access at offset 0.
        let last = start + bytes - 1;
        if counts_bytes(shape) {
            // The client subtracts, so that the shader need only compare.
            let terms = &mut l.descriptors.terms;
            let raised = terms.op_word(Op::UMax, records, last);
            let limit = terms.op_word(Op::ISub, raised, last);
            let limit = l.term_value(limit);
            *check = l.b.op(Op::ULt, &[address.offset, limit]);
            continue;
        }
        let (records, b) = (l.term_value(records), &mut l.b);
        let index = if select == 2 { b.word(0) } else { address.index };
        *check = b.op(Op::ULt, &[index, records]);
        if let 0 | 3 = select {
            let limit = shape.stride.saturating_sub(if select == 0 { start } else { last });
            let is_in_record = b.op_word(Op::ULt, address.offset, limit);
            *check = b.op(Op::BoolAnd, &[*check, is_in_record]);
        }
    }
    checks
}
