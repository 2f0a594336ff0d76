//! Instructions that name lanes, count them or wait for them.

use shaderd_guest::{Failure, Stage};
use shaderd_ir::{Barrier, Op, Type, Value, passes};

use super::{Handler, Lifted, Lifter, dpp};
use crate::decode::{Control, Ds, Instruction, Opcode, Operand, Scalar, Vector};
use crate::flow::cells::{Cell, EXEC, TAKEN};

/// The immediate of the deferred value that stands in for a VGPR with a scalar spilled to it.
const SPILLED: u64 = u64::MAX;

pub(super) fn handler(opcode: Opcode) -> Option<Handler> {
    use {Scalar::*, Vector::*};
    Some(match opcode {
        Opcode::Control(Control::s_barrier) => barrier,
        Opcode::Scalar(s_getpc_b64 | s_call_b64 | s_swappc_b64) => program_counter,
        Opcode::Scalar(s_quadmask_b32 | s_quadmask_b64) => quad_mask,
        Opcode::Scalar(s_subvector_loop_begin | s_subvector_loop_end) => subvector_loop,
        Opcode::Vector(v_readfirstlane_b32) => read_first_lane,
        Opcode::Vector(v_readlane_b32) => read_lane,
        Opcode::Vector(v_writelane_b32) => write_lane,
        Opcode::Vector(v_mbcnt_lo_u32_b32 | v_mbcnt_hi_u32_b32) => count_lower_lanes,
        Opcode::Vector(v_permlane16_b32 | v_permlanex16_b32) => dpp::permute_rows,
        Opcode::Ds(Ds::ds_swizzle_b32) => swizzle,
        Opcode::Ds(Ds::ds_bpermute_b32) => pull,
        Opcode::Ds(Ds::ds_permute_b32) => push,
        _ => return None,
    })
}

/// Outside compute stages a wave has no others to wait for.
fn barrier(l: &mut Lifter, _: Instruction) -> Lifted {
    if l.module.stage == Stage::Compute {
        let barrier =
            Barrier { wait: true, shared_memory: true, group_memory: true, device_memory: false };
        l.b.inst(Op::Barrier, Type::Void, barrier.to_immediate(), &[]);
    }
    Ok(())
}

fn program_counter(l: &mut Lifter, i: Instruction) -> Lifted {
    for (word, value) in l.code_address(i.end()).into_iter().enumerate() {
        l.write(i.destination().plus(word), value);
    }
    Ok(())
}

fn quad_mask(l: &mut Lifter, i: Instruction) -> Lifted {
    let words = i.opcode.row().sources[0].words();
    let mut result = l.b.word(0);
    for word in 0..words {
        let value = l.read(crate::flow::cells::word_of(i.source(0), word, words))?;
        let mut bits = l.quad_bits(value);
        for (distance, mask) in [(3, 0x0303_0303), (6, 0x000f_000f), (12, 0xff)] {
            let moved = l.b.op_word(Op::UShr, bits, distance);
            bits = l.b.op(Op::Or, &[bits, moved]);
            bits = l.b.op_word(Op::And, bits, mask);
        }
        let placed = l.b.op_word(Op::Shl, bits, 8 * word as u32);
        result = l.b.op(Op::Or, &[result, placed]);
    }
    for (word, value) in [result, l.b.word(0)].into_iter().enumerate().take(words) {
        l.write(i.destination().plus(word), value);
    }
    let scc = l.b.op_word(Op::INe, result, 0);
    l.set_scc(scc);
    Ok(())
}

/// Runs a wave64's halves through a loop one after the other. The register keeps the idle half.
fn subvector_loop(l: &mut Lifter, i: Instruction) -> Lifted {
    if l.wave_size != 64 {
        return Err(Failure::malformed("a subvector loop needs a wave of 64 lanes"));
    }
    let (kept, low, high) = (l.read(i.destination())?, l.word(EXEC), l.word(EXEC + 1));
    let [zero, one] = [0, 1].map(|word| l.b.word(word));
    let [has_kept, has_low, has_high] = [kept, low, high].map(|word| l.b.op_word(Op::INe, word, 0));
    let mut choose = |condition, x: [Value; 4], y: [Value; 4]| {
        std::array::from_fn(|n| l.b.select(condition, x[n], y[n]))
    };
    // The register, EXEC's halves, and a word that is not zero if the branch is taken.
    let [kept, low, high, taken] = if i.opcode == Opcode::Scalar(Scalar::s_subvector_loop_begin) {
        let upper_only = choose(has_high, [zero, low, high, zero], [kept, low, high, one]);
        choose(has_low, [high, low, zero, zero], upper_only)
    } else {
        let after_lower = choose(has_kept, [low, zero, kept, one], [kept, low, high, zero]);
        choose(has_high, [kept, kept, high, zero], after_lower)
    };
    l.write(i.destination(), kept);
    for (cell, word) in [(EXEC, low), (EXEC + 1, high), (TAKEN, taken)] {
        l.set_word(cell, word);
    }
    Ok(())
}

/// With no lane active, it reads lane 0.
fn read_first_lane(l: &mut Lifter, i: Instruction) -> Lifted {
    let mut value = l.read(i.source(0))?;
    let is_alone = !matches!(l.module.stage, Stage::Compute | Stage::Fragment);
    if !is_alone && !l.masks.tracker.reads_own_value(i.source(0)) {
        let exec = l.exec();
        let [low, high] = l.ballot(exec);
        let [in_low, in_high] = [low, high].map(|word| l.b.op(Op::FindLsb, &[word]));
        // Finding nothing gives all ones.
        let in_high = l.b.op_word(Op::Or, in_high, 32);
        let first = l.b.op(Op::UMin, &[in_low, in_high]);
        let first = l.b.op_word(Op::SMax, first, 0);
        value = l.shuffle(value, first);
    }
    l.write(i.destination(), value);
    Ok(())
}

fn named_lane(l: &mut Lifter, i: Instruction) -> Lifted<Value> {
    if let Operand::Vector(_) = i.source(1) {
        return Err(Failure::malformed("a lane must be named by a scalar"));
    }
    let lane = l.read(i.source(1))?;
    Ok(l.b.op_word(Op::And, lane, l.wave_size - 1))
}

fn read_lane(l: &mut Lifter, i: Instruction) -> Lifted {
    let (value, lane) = (l.read(i.source(0))?, named_lane(l, i)?);
    let value = l.shuffle(value, lane);
    l.write(i.destination(), value);
    Ok(())
}

fn write_lane(l: &mut Lifter, i: Instruction) -> Lifted {
    let (value, old) = (l.read(i.source(0))?, l.read(i.destination())?);
    let mut lanes = [named_lane(l, i)?, l.lane()];
    if matches!(i.destination(), Operand::Vector(n) if l.launch.wave.shared_vectors.contains(&n.into()))
    {
        lanes = lanes.map(|lane| l.b.op_word(Op::And, lane, 31));
    }
    let is_named = l.b.op(Op::IEq, &lanes);
    let value = l.b.select(is_named, value, old);
    l.write(i.destination(), value);
    Ok(())
}

fn count_lower_lanes(l: &mut Lifter, i: Instruction) -> Lifted {
    let (mask, addend, lane) = (l.source(i, 0)?, l.source(i, 1)?, l.lane());
    // How many of the word's bits belong to lower lanes.
    let lower = match (i.opcode == Opcode::Vector(Vector::v_mbcnt_lo_u32_b32), l.wave_size) {
        (true, 32) => lane,
        (true, _) => l.b.op_word(Op::UMin, lane, 32),
        (false, 32) => l.b.word(0),
        (false, _) => {
            let upper = l.b.op_word(Op::UMax, lane, 32);
            l.b.op_word(Op::ISub, upper, 32)
        }
    };
    let count = if l.b.function.bits(mask) == Some(u32::MAX.into()) {
        lower
    } else {
        let operands = [mask, l.b.word(0), lower];
        let bits = l.b.op(Op::UBitExtract, &operands);
        l.b.op(Op::BitCount, &[bits])
    };
    let sum = l.b.op(Op::IAdd, &[count, addend]);
    l.write(i.destination(), sum);
    Ok(())
}

fn swizzle(l: &mut Lifter, i: Instruction) -> Lifted {
    let (fields, lane) = (i.ds(), l.lane());
    let pattern = u32::from(fields.offset);
    let [keep, middle, high] = [0, 5, 10].map(|first| pattern >> first & 31);
    let source = match pattern {
        ..0x8000 => {
            let kept = l.b.op_word(Op::And, lane, keep | 32);
            let set = l.b.op_word(Op::Or, kept, middle);
            l.b.op_word(Op::Xor, set, high)
        }
        0x8000..0xc000 => l.look_up_lane(pattern & 0xff, 2),
        // A rotation, and the bit reversal of an FFT. Both leave the bits of `keep` alone.
        0xc000..0xe000 => {
            let moved = l.b.op_word(if high & 1 == 0 { Op::IAdd } else { Op::ISub }, lane, middle);
            let parts =
                [l.b.op_word(Op::And, lane, keep | 32), l.b.op_word(Op::And, moved, !keep & 31)];
            l.b.op(Op::Or, &parts)
        }
        _ => {
            let place = l.b.op_word(Op::And, lane, 31);
            let reversed = l.b.op(Op::BitReverse, &[place]);
            let reversed = l.b.op_word(Op::UShr, reversed, 27);
            let parts = [
                l.b.op_word(Op::And, lane, keep | 32),
                l.b.op_word(Op::UShr, reversed, keep.count_ones()),
            ];
            l.b.op(Op::Or, &parts)
        }
    };
    let value = l.vgpr(fields.address);
    let result = l.fetch_active(value, source);
    if pattern >> 14 == 2 {
        l.note_quad_permutation(result, pattern as u8);
    }
    l.set_vgpr(fields.destination, result);
    Ok(())
}

/// The lane of this half of the wave that a permutation's byte address names.
fn addressed_lane(l: &mut Lifter, i: Instruction) -> Value {
    let address = l.vgpr(i.ds().address);
    let address = l.b.op_word(Op::IAdd, address, i.ds().offset.into());
    let place = l.b.op_word(Op::UShr, address, 2);
    l.lane_in_group(32, place)
}

fn pull(l: &mut Lifter, i: Instruction) -> Lifted {
    let (source, value) = (addressed_lane(l, i), l.vgpr(i.ds().data[0]));
    let result = l.fetch_active(value, source);
    l.set_vgpr(i.ds().destination, result);
    Ok(())
}

/// Hosts can only pull, so each lane finds the highest one that sends to it, a bit at a time.
fn push(l: &mut Lifter, i: Instruction) -> Lifted {
    let (target, value, lane, exec) =
        (addressed_lane(l, i), l.vgpr(i.ds().data[0]), l.lane(), l.exec());
    let own_half = |l: &mut Lifter, bit| {
        let [low, high] = l.ballot(bit);
        if l.wave_size == 64 { l.by_half(low, high) } else { low }
    };
    let mut senders = own_half(l, exec);
    for bit in [1, 2, 4, 8, 16] {
        let [sent, wanted] = [target, lane].map(|number| {
            let masked = l.b.op_word(Op::And, number, bit);
            l.b.op_word(Op::IEq, masked, 0)
        });
        let clear = own_half(l, sent);
        let set = l.b.op(Op::Not, &[clear]);
        let matching = l.b.select(wanted, clear, set);
        senders = l.b.op(Op::And, &[senders, matching]);
    }
    let highest = l.b.op(Op::UFindMsb, &[senders]);
    let source = l.lane_in_group(32, highest);
    let (fetched, is_sent) = (l.shuffle(value, source), l.b.op_word(Op::INe, senders, 0));
    let result = l.b.or_zero(is_sent, fetched);
    l.set_vgpr(i.ds().destination, result);
    Ok(())
}

impl Lifter<'_, '_> {
    pub fn spill(&mut self, i: Instruction, slot: Cell) -> Lifted {
        match i.source(0) {
            Operand::Scalar(from) => {
                [slot, slot + 1].into_iter().for_each(|to| self.copy_cell(from.into(), to))
            }
            Operand::Vector(_) => return Err(Failure::malformed("the value must be a scalar")),
            source => {
                let word = self.read(source)?;
                [slot, slot + 1].into_iter().for_each(|to| self.set_word(to, word));
            }
        }
        let stand_in = self.b.inst(Op::Deferred, Type::B32, SPILLED, &[]);
        self.write(i.destination(), stand_in);
        Ok(())
    }

    pub fn reload(&mut self, i: Instruction, slot: Cell) -> Lifted {
        match (self.masks.tracker.spilled(slot, i.destination()), i.destination()) {
            (Some(from), Operand::Scalar(to)) => self.copy_cell(from, to.into()),
            _ => read_lane(self, i)?,
        }
        Ok(())
    }

    fn copy_cell(&mut self, from: Cell, to: Cell) {
        if self.masks.tracker.needs_ballot(from) {
            let bit = self.bit(from);
            self.set_bit(to, bit);
        } else {
            let word = self.word(from);
            self.set_word(to, word);
        }
    }

    /// Whether anything that matters reads a VGPR of which a spill has been left out.
    pub fn reads_spilled_lanes(&mut self) -> Lifted<bool> {
        let mut function = self.b.function.clone();
        passes::optimise(&mut function)?;
        Ok(function
            .placed()
            .any(|value| (function[value].op, function[value].imm) == (Op::Deferred, SPILLED)))
    }

    /// Gives both of a shared VGPR's lanes what either has `written`. The upper half runs last.
    pub fn share_between_halves(&mut self, register: u8, written: Value) {
        let (own, other) = (self.vgpr(register), self.lane_across(32));
        let (theirs, they_wrote) = (self.shuffle(own, other), self.shuffle_bit(written, other));
        let is_upper = self.is_upper_half();
        let is_last = self.b.op(Op::BoolAnd, &[written, is_upper]);
        let latest = self.b.select(is_last, own, theirs);
        let value = self.b.select(they_wrote, latest, own);
        self.set_vgpr(register, value);
    }
}
