//! The local and the global data share.

use shaderd_guest::Failure;
use shaderd_ir::arithmetic::field;
use shaderd_ir::{Atomic, Op, Value};

use super::access::{Access, Half, Place};
use super::atomic::Update;
use crate::decode::{Ds, Instruction, Opcode, Operand};
use crate::lift::deferred::Words;
use crate::lift::{Handler, Lifted, Lifter};

#[derive(Clone, Copy)]
enum Addressing {
    Single,
    /// Two accesses, whose offsets count this many of their size.
    Double(u32),
    /// From M0 and the lane's number.
    ByLane,
    /// The operand is in memory too.
    InMemory,
}

pub(super) fn handler(opcode: Opcode) -> Option<Handler> {
    match opcode {
        Opcode::Ds(Ds::ds_nop) => Some(|_, _| Ok(())),
        Opcode::Ds(Ds::ds_append | Ds::ds_consume) => Some(count_lanes),
        Opcode::Ds(Ds::ds_condxchg32_rtn_b64) => Some(exchange_marked),
        _ => decode(opcode).map(|_| lift as Handler),
    }
}

fn decode(opcode: Opcode) -> Option<(Access, Addressing)> {
    use Addressing::*;
    let number = opcode.row().number;
    let (words, is_odd) = (1 + usize::from(number & 0x40 != 0), number & 1 != 0);
    let half = if is_odd { Half::High } else { Half::Low };
    let load_part = |bits, signed, half| Access::LoadPart { bits, signed, half };
    Some(match number {
        0x1e | 0x1f => (Access::StorePart { bits: 8 << (number & 1), half: Half::Whole }, Single),
        0xa0 | 0xa1 => (Access::StorePart { bits: 8 << (number & 1), half: Half::High }, Single),
        0x39..=0x3c => (load_part(if number < 0x3b { 8 } else { 16 }, is_odd, Half::Whole), Single),
        0xa2..=0xa5 => (load_part(8, number >= 0xa4, half), Single),
        0xa6 | 0xa7 => (load_part(16, false, half), Single),
        0xb0 => (Access::Store(1), ByLane),
        0xb1 => (Access::Load(1), ByLane),
        0xde | 0xdf => (Access::Store(3 + usize::from(is_odd)), Single),
        0xfe | 0xff => (Access::Load(3 + usize::from(is_odd)), Single),
        0x34 => (Access::Atomic { update: Update::Wrap, words: 1, returns: true }, Single),
        0x55 => {
            (Access::Atomic { update: Update::Float(Op::FAdd), words: 1, returns: true }, Single)
        }
        0x36..=0x38 | 0x76..=0x78 => (
            Access::Load(words),
            [Single, Double(1), Double(64)][usize::from(number % 0x40 - 0x36)],
        ),
        0xa8..=0xbf | 0xe0.. => return None,
        _ => {
            let (operation, returns) = (usize::from(number & 0x1f), number & 0x20 != 0);
            let addressing = match operation {
                _ if number & 0x80 != 0 => InMemory,
                0x0e => Double(1),
                0x0f => Double(64),
                _ => Single,
            };
            match operation {
                0x0d..=0x0f if !returns => (Access::Store(words), addressing),
                0x15 if returns => return None,
                _ => (Access::Atomic { update: update(operation)?, words, returns }, addressing),
            }
        }
    })
}

fn update(operation: usize) -> Option<Update> {
    use Atomic::*;
    use Update::*;
    Some(match operation {
        0x00..=0x04 => [Native(Add), Subtract, SubtractFrom, Increment, Decrement][operation],
        0x05..=0x0b => Native([SMin, SMax, UMin, UMax, And, Or, Xor][operation - 5]),
        0x0c => MaskOr,
        0x0d..=0x0f => Native(Exchange),
        0x10 => Native(CompareExchange),
        0x11 => FloatCompareExchange,
        0x12 => Float(Op::FMin),
        0x13 => Float(Op::FMax),
        0x15 => Float(Op::FAdd),
        _ => return None,
    })
}

fn lift(l: &mut Lifter, i: Instruction) -> Lifted {
    let (access, addressing) = decode(i.opcode).ok_or_else(|| Failure::internal("no access"))?;
    let (fields, words) = (i.ds(), access.size().1);
    let perform = |l: &mut Lifter, access: Access, address: Value, data: &[Value]| {
        let place = l.place_in_share(fields.gds, access, address)?;
        access.perform(l, place, data)
    };
    let start = match addressing {
        Addressing::ByLane => l.lane_address()?,
        _ => l.vgpr(fields.address),
    };
    let results = match addressing {
        Addressing::Single | Addressing::ByLane => {
            let (address, data) =
                (l.b.op_word(Op::IAdd, start, fields.offset.into()), data(l, i, access)?);
            perform(l, access, address, &data)?
        }
        Addressing::Double(spacing) => {
            let data = [access.read_data(l, fields.data[0])?, access.read_data(l, fields.data[1])?];
            let mut results = Words::new();
            for (offset, data) in fields.offsets.into_iter().zip(data) {
                let bytes = u32::from(offset) * spacing * 4 * words as u32;
                let address = l.b.op_word(Op::IAdd, start, bytes);
                results.extend(perform(l, access, address, &data)?);
            }
            l.write_words(Operand::Vector(fields.destination), &results);
            return Ok(());
        }
        Addressing::InMemory => {
            let b = &mut l.b;
            let (address, distance) = match fields.offset >> 15 {
                0 => (start, b.word(((fields.offset << 1) as i16 >> 1) as u32)),
                _ => (field(b, start, 0, 17, false), field(b, start, 17, 15, true)),
            };
            let distance = b.op_word(Op::Shl, distance, 2);
            let other = b.op(Op::IAdd, &[address, distance]);
            let data = perform(l, Access::Load(words), other, &[])?;
            perform(l, access, address, &data)?
        }
    };
    access.write_results(l, fields.destination, &results);
    Ok(())
}

/// Two words, each by itself.
fn exchange_marked(l: &mut Lifter, i: Instruction) -> Lifted {
    let (fields, mut results) = (i.ds(), Words::new());
    let access = Access::Atomic { update: Update::ExchangeIfMarked, words: 1, returns: true };
    let start = l.vgpr(fields.address);
    let start = l.b.op_word(Op::IAdd, start, fields.offset.into());
    let start = l.b.op_word(Op::And, start, 0xfff8);
    for (word, step) in l.read_words(Operand::Vector(fields.data[0]), 2)?.into_iter().zip([0, 4]) {
        let address = l.b.op_word(Op::Or, start, step);
        let place = l.place_in_share(fields.gds, access, address)?;
        results.extend(access.perform(l, place, &[word])?);
    }
    l.write_words(Operand::Vector(fields.destination), &results);
    Ok(())
}

/// The first active lane moves a counter by the number of them, and all get its old value.
fn count_lanes(l: &mut Lifter, i: Instruction) -> Lifted {
    let (fields, is_active) = (i.ds(), l.exec());
    let (voters, m0) = (l.elect(is_active), l.read(Operand::M0)?);
    let is_append = i.opcode == Opcode::Ds(Ds::ds_append);
    let update = if is_append { Update::Native(Atomic::Add) } else { Update::Subtract };
    let access = Access::Atomic { update, words: 1, returns: true };
    let start = l.b.op_word(Op::And, m0, if fields.gds { 0 } else { 0xffff });
    let address = l.b.op_word(Op::IAdd, start, fields.offset.into());
    let mut place = l.place_in_share(fields.gds, access, address)?;
    place.in_range[0] = l.b.op(Op::BoolAnd, &[place.in_range[0], voters.is_first]);
    let old = access.perform(l, place, &[voters.count])?[0];
    let old = voters.broadcast(l, old);
    l.set_vgpr(fields.destination, old);
    Ok(())
}

/// Two operands have a field each, and a comparand comes first.
fn data(l: &mut Lifter, i: Instruction, access: Access) -> Lifted<Words> {
    let [first, second] = i.ds().data;
    let Access::Atomic { update, words, .. } = access else { return access.read_data(l, first) };
    let registers = if update.compares() { [second, first] } else { [first, second] };
    let mut data = Words::new();
    for &register in &registers[..update.operands()] {
        data.extend(l.read_words(Operand::Vector(register), words)?);
    }
    Ok(data)
}

impl Lifter<'_, '_> {
    /// In the global share, M0 has the start and the size of the shader's part.
    fn place_in_share(&mut self, is_global: bool, access: Access, address: Value) -> Lifted<Place> {
        if !is_global {
            let region = self.local_share(matches!(access, Access::Atomic { words: 2, .. }))?;
            return Ok(Place::new(&mut self.b, region, address));
        }
        let (region, m0, b) = (self.global_share(), self.read(Operand::M0)?, &mut self.b);
        let [size, start] = [0, 16].map(|first| field(b, m0, first, 16, false));
        let in_range = [0, 4, 8, 12].map(|offset| {
            let byte = b.op_word(Op::IAdd, address, offset);
            b.op(Op::ULt, &[byte, size])
        });
        let byte = b.op(Op::IAdd, &[start, address]);
        Ok(Place { in_range, ..Place::new(b, region, byte) })
    }

    fn lane_address(&mut self) -> Lifted<Value> {
        let m0 = self.read(Operand::M0)?;
        let parts = [self.b.op_word(Op::And, m0, 0xffff), self.lane_bytes()];
        Ok(self.b.op(Op::IAdd, &parts))
    }

    /// Where a load that names LDS puts this lane's word.
    pub(super) fn store_in_share(&mut self, offset: u32, writes: bool, words: &[Value]) -> Lifted {
        let (false, &[word]) = (writes, words) else {
            return Err(Failure::malformed("only a load of one word can go to LDS"));
        };
        let start = self.lane_address()?;
        let address = self.b.op_word(Op::IAdd, start, offset);
        let place = self.place_in_share(false, Access::Store(1), address)?;
        Access::Store(1).perform(self, place, &[word]).map(drop)
    }
}
