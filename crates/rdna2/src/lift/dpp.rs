//! The swizzles that a vector instruction can apply to its first source, and `v_permlane`.

use shaderd_guest::Failure;
use shaderd_ir::{Op, Value};

use super::{Lifted, Lifter};
use crate::decode::{Dpp, Instruction, Opcode, Vector};

/// What a lane does about a source that is inactive, or outside its row.
#[derive(Clone, Copy)]
struct Bounds {
    fetch_inactive: bool,
    /// It reads 0, rather than being left unwritten.
    reads_zero: bool,
}

impl Lifter<'_, '_> {
    /// Fetches the first source, and narrows the lanes that are written.
    pub fn begin_dpp(&mut self, i: Instruction, dpp: Dpp) -> Lifted {
        let (value, lane) = (self.read(i.source(0))?, self.lane());
        let (source, in_row, bounds) = match dpp {
            Dpp::Dpp8 { lanes, fetch_inactive } => {
                let source = self.look_up_lane(lanes, 3);
                (source, self.b.bool(true), Bounds { fetch_inactive, reads_zero: true })
            }
            Dpp::Dpp16 { control, row_mask, bank_mask, bound_ctrl, fetch_inactive } => {
                for (mask, first_bit) in [(row_mask, 4), (bank_mask, 2)] {
                    if mask != 0xf {
                        let operands =
                            [self.b.word(mask.into()), self.lane_field(lane, first_bit, 2)];
                        let shifted = self.b.op(Op::UShr, &operands);
                        let bit = self.b.op_word(Op::And, shifted, 1);
                        let is_enabled = self.b.op_word(Op::INe, bit, 0);
                        self.write_only_if(is_enabled);
                    }
                }
                let (source, in_row) = self.dpp16_source(control.into(), lane)?;
                (source, in_row, Bounds { fetch_inactive, reads_zero: bound_ctrl })
            }
        };
        let fetched = self.fetch(value, source, in_row, bounds);
        if let Dpp::Dpp16 { control: permutation @ ..0x100, .. } = dpp {
            self.note_quad_permutation(fetched, permutation as u8);
        }
        self.registers.shuffled = Some(fetched);
        Ok(())
    }

    /// The lane that is read, and whether there is one.
    fn dpp16_source(&mut self, control: u32, lane: Value) -> Lifted<(Value, Value)> {
        let (count, place) = (control & 15, self.b.op_word(Op::And, lane, 15));
        let mut in_row = self.b.bool(true);
        let source = match control {
            0x000..=0x0ff => return Ok((self.look_up_lane(control, 2), in_row)),
            0x101..=0x10f | 0x111..=0x11f | 0x121..=0x12f => {
                let op = if control < 0x110 { Op::IAdd } else { Op::ISub };
                let source = self.b.op_word(op, place, count);
                if control < 0x120 {
                    in_row = self.b.op_word(Op::ULt, source, 16);
                }
                source
            }
            0x140 => self.b.op_word(Op::Xor, place, 15),
            0x141 => self.b.op_word(Op::Xor, place, 7),
            0x150..=0x15f => self.b.word(count),
            0x160..=0x16f => self.b.op_word(Op::Xor, place, count),
            _ => return Err(Failure::malformed(format!("{control:#x} is no DPP control"))),
        };
        Ok((self.lane_in_group(16, source), in_row))
    }

    fn lane_field(&mut self, lane: Value, first: u32, count: u32) -> Value {
        let shifted = self.b.op_word(Op::UShr, lane, first);
        self.b.op_word(Op::And, shifted, (1 << count) - 1)
    }

    /// The lane with a place, modulo `size`, in this lane's aligned group of so many.
    pub fn lane_in_group(&mut self, size: u32, place: Value) -> Value {
        let lane = self.lane();
        let parts =
            [self.b.op_word(Op::And, lane, !(size - 1)), self.b.op_word(Op::And, place, size - 1)];
        self.b.op(Op::Or, &parts)
    }

    /// `table` has a field of so many bits for each lane of a group, which names one of the group.
    pub fn look_up_lane(&mut self, table: u32, bits: u32) -> Value {
        let table = self.b.word(table);
        let place = self.own_field(table, 1 << bits, bits);
        self.lane_in_group(1 << bits, place)
    }

    /// Shifts this lane's field down, from a word that has `count` of them.
    fn own_field(&mut self, table: Value, count: u32, bits: u32) -> Value {
        let lane = self.lane();
        let place = self.b.op_word(Op::And, lane, count - 1);
        let shift = self.b.op_word(Op::IMul, place, bits);
        self.b.op(Op::UShr, &[table, shift])
    }

    fn write_only_if(&mut self, condition: Value) {
        let earlier = self.registers.write_enable.unwrap_or(condition);
        self.registers.write_enable = Some(self.b.op(Op::BoolAnd, &[earlier, condition]));
    }

    /// Another lane's value, or 0 if that lane is inactive.
    pub fn fetch_active(&mut self, value: Value, source: Value) -> Value {
        let exec = self.exec();
        let value = self.b.or_zero(exec, value);
        self.shuffle(value, source)
    }

    fn fetch(&mut self, value: Value, source: Value, mut is_valid: Value, bounds: Bounds) -> Value {
        if bounds.reads_zero {
            let fetched = match bounds.fetch_inactive {
                true => self.shuffle(value, source),
                false => self.fetch_active(value, source),
            };
            return self.b.or_zero(is_valid, fetched);
        }
        if !bounds.fetch_inactive {
            let exec = self.exec();
            let is_active = self.shuffle_bit(exec, source);
            is_valid = self.b.op(Op::BoolAnd, &[is_valid, is_active]);
        }
        self.write_only_if(is_valid);
        self.shuffle(value, source)
    }
}

/// Two scalars hold a source for each lane of a row: in that row, or in the one beside it.
pub(super) fn permute_rows(l: &mut Lifter, i: Instruction) -> Lifted {
    let (value, tables) = (l.read(i.source(0))?, [l.read(i.source(1))?, l.read(i.source(2))?]);
    let lane = l.lane();
    let half = l.b.op_word(Op::And, lane, 8);
    let is_first = l.b.op_word(Op::IEq, half, 0);
    let table = l.b.select(is_first, tables[0], tables[1]);
    let place = l.own_field(table, 8, 4);
    let mut source = l.lane_in_group(16, place);
    if i.opcode == Opcode::Vector(Vector::v_permlanex16_b32) {
        source = l.b.op_word(Op::Xor, source, 16);
    }
    let bounds = Bounds { fetch_inactive: i.op_sel() & 1 != 0, reads_zero: i.op_sel() & 2 != 0 };
    let yes = l.b.bool(true);
    let result = l.fetch(value, source, yes, bounds);
    l.write(i.destination(), result);
    Ok(())
}
