//! Memory behind a pointer, and scratch.

use shaderd_guest::Failure;
use shaderd_ir::trace::Id;
use shaderd_ir::{Op, Value};

use super::access::{Access, Place};
use super::regions::{Reach, Use};
use crate::decode::{Format, Instruction, Operand};
use crate::lift::deferred::{Pending, Words};
use crate::lift::{Lifted, Lifter};

fn access(i: Instruction) -> Lifted<Access> {
    Access::numbered(i.opcode.row().number, i.flat().glc)
        .ok_or_else(|| Failure::unsupported("the instruction"))
}

pub(super) fn lift(l: &mut Lifter, i: Instruction) -> Lifted {
    let (fields, access) = (i.flat(), access(i)?);
    let vector = fields.address.map_or(Operand::Null, Operand::Vector);
    let scalar = fields.scalar_address;
    let data = access.read_data(l, fields.data)?;
    let results = if i.format == Format::Scratch {
        let start = l.read(scalar.unwrap_or(vector))?;
        let (region, address) = (l.scratch()?, l.b.op_word(Op::IAdd, start, fields.offset as u32));
        let place = Place::new(&mut l.b, region, address);
        access.perform(l, place, &data)?
    } else {
        let adds_lane = matches!(i.opcode.row().number, 0x16 | 0x17);
        let pointer = scalar.unwrap_or(if adds_lane { Operand::Null } else { vector });
        let mut operands = l.read_words(pointer, 2)?.into_vec();
        let offset = match (adds_lane, scalar) {
            (true, _) => l.lane_bytes(),
            (false, Some(_)) => l.read(vector)?,
            (false, None) => l.b.word(0),
        };
        operands.push(l.b.op_word(Op::IAdd, offset, fields.offset as u32));
        operands.extend(data);
        l.memory.is_written |= access.writes();
        l.defer(Pending::Global(i), access.writes(), access.results(), &operands)
    };
    if fields.lds {
        return l.store_in_share(fields.offset as u32, access.writes(), &results);
    }
    access.write_results(l, fields.destination, &results);
    Ok(())
}

pub fn finish(l: &mut Lifter, i: Instruction, operands: &[Value]) -> Lifted<Words> {
    let access = access(i)?;
    let usage = Use { writes: access.writes(), glc: i.flat().glc };
    l.through_pointer([operands[0], operands[1]], operands[2], usage, |l, place| {
        access.perform(l, place, &operands[3..])
    })
}

impl Lifter<'_, '_> {
    /// A word for each lane before this one.
    pub(super) fn lane_bytes(&mut self) -> Value {
        let lane = self.lane();
        self.b.op_word(Op::Shl, lane, 2)
    }

    /// Builds an access at `offset` bytes from `address`.
    pub(super) fn through_pointer(
        &mut self,
        address: [Value; 2],
        offset: Value,
        usage: Use,
        build: impl Fn(&mut Self, Place) -> Lifted<Words>,
    ) -> Lifted<Words> {
        let from = |l: &mut Self, pointer: [Id; 2], offset: Value| {
            let (region, first) = l.region_at(pointer, Reach::Unknown, usage)?;
            let first = l.term_value(first);
            let byte = l.b.op(Op::IAdd, &[first, offset]);
            let place = Place::new(&mut l.b, region, byte);
            build(l, place)
        };
        let is_traced = address.iter().all(|&half| self.invariant(half).is_some());
        let Some(base) = (!is_traced).then(|| self.base_of(address)).flatten() else {
            return self.through_descriptor("the pointer", &address, |l, halves| {
                from(l, [halves[0], halves[1]], offset)
            });
        };
        let start = self.term_value(base[0]);
        let distance = self.b.op(Op::ISub, &[address[0], start]);
        let offset = self.b.op(Op::IAdd, &[distance, offset]);
        from(self, base, offset)
    }
}
