//! Finds the table behind a `BRX`, by reading back through the code that leads up to it:
//!
//! ```text
//!     ISETP.GT.U32 P0, index, last      or      IMNMX.U32 index, index, last, PT
//! @P0 BRA default
//!     SHL address, index, 2
//!     LDC target, c[slot][address + table]
//!     BRX target
//! ```
//!
//! The lifter traces any other index, at the cost of lifting the shader again.

use std::collections::BTreeMap;

use shaderd_guest::{Failure, Question, Recorder};

use super::{ALWAYS, pushed_token, steers};
use crate::decode::{Code, Form, Instruction, Opcode, Predicate, Register};

/// How many instructions a scheduler may spread the sequence over.
const REACH: usize = 64;
const MAX_ENTRIES: u32 = 4096;

/// Words of a constant buffer, from a byte offset.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Table {
    pub slot: u32,
    pub start: u32,
    pub count: u32,
}

/// By the offset of the `BRX`.
pub(crate) type Tables = BTreeMap<u32, Table>;

impl Table {
    pub fn slot_of(load: Instruction) -> u32 {
        load.bits(36, 5)
    }

    pub fn not_found() -> Failure {
        Failure::unsupported("a jump whose table cannot be found")
    }

    pub fn spanning(self, other: Self) -> Self {
        let start = self.start.min(other.start);
        let end = (self.start + 4 * self.count).max(other.start + 4 * other.count);
        Self { start, count: (end - start) / 4, ..self }
    }
}

/// The load of the target, and its table if the instructions just before it give that.
pub(super) fn find(code: Code, brx: Instruction) -> Result<(Instruction, Option<Table>), Failure> {
    const WORD: u32 = 4;
    let before = lead_up(code, brx);
    let is_plain_load =
        |i: Instruction| i.opcode == Opcode::Ldc && i.bits(48, 3) == WORD && i.bits(44, 2) == 0;
    let (load, before_load) = last_write(&before, brx.a())
        .filter(|&(load, _)| is_plain_load(load) && !brx.flag(5))
        .ok_or_else(Table::not_found)?;
    Ok((load, table_of(load, &before, before_load)))
}

/// Each value that the register can have, and the offset that it leads to. There are none while
/// the table's contents are an open question.
pub(super) fn targets(
    code: Code,
    brx: Instruction,
    Table { slot, start: offset, count }: Table,
    recorder: &mut Recorder,
) -> Result<Vec<(u32, u32)>, Failure> {
    if count > MAX_ENTRIES {
        return Err(Failure::limit(format!("a jump table has more than {MAX_ENTRIES} entries")));
    }
    let mut values = recorder
        .ask_words(Question::ConstantWords { slot, offset, count })
        .unwrap_or_default()
        .to_vec();
    values.sort_unstable();
    values.dedup();
    let base = i64::from(brx.offset) + 8 + i64::from(brx.signed(20, 24));
    values
        .into_iter()
        .map(|value| Ok((value, code.target(base + i64::from(value as i32))?)))
        .collect()
}

/// The instructions that fall through to `brx`, nearest first.
fn lead_up(code: Code, brx: Instruction) -> Vec<Instruction> {
    let offsets = (code.start()..brx.offset)
        .step_by(8)
        .rev()
        .filter(|&offset| code.skip_schedule(offset) == offset);
    let falls_through = |i: &Instruction| {
        !steers(i.opcode)
            || pushed_token(i.opcode).is_some()
            || i.guard() != Predicate::TRUE
            || i.bits(0, 5) != ALWAYS
    };
    offsets
        .map_while(|offset| code.instruction(offset).ok().filter(falls_through))
        .take(REACH)
        .collect()
}

fn table_of(
    load: Instruction,
    before: &[Instruction],
    before_load: &[Instruction],
) -> Option<Table> {
    let (shift, before_shift) = last_write(before_load, load.a())?;
    if (shift.opcode, shift.form, shift.immediate()) != (Opcode::Shl, Form::Immediate, 2) {
        return None;
    }
    let count = clamped_count(before_shift, shift.a())
        .or_else(|| guarded_count(before, before_shift.len(), shift.a()))?;
    let start = load.signed(20, 16).try_into().ok()?;
    (count > 0).then_some(Table { slot: Table::slot_of(load), start, count })
}

/// The nearest instruction that may write `register`, and those before it.
fn last_write(before: &[Instruction], register: Register) -> Option<(Instruction, &[Instruction])> {
    let position = before.iter().position(|&i| may_write(i, register))?;
    Some((before[position], &before[position + 1..]))
}

fn may_write(i: Instruction, register: Register) -> bool {
    use Opcode::*;
    let has_no_destination = matches!(
        i.opcode,
        Isetp | Fsetp | Dsetp | Psetp | Stg | Sts | Stl | St | Red | Nop | Depbar | Bar
    );
    i.destination() == register && !has_no_destination && !steers(i.opcode)
}

fn clamped_count(before: &[Instruction], index: Register) -> Option<u32> {
    let (clamp, _) = last_write(before, index)?;
    let is_minimum = (clamp.opcode, clamp.form, clamp.predicate(39))
        == (Opcode::Imnmx, Form::Immediate, Predicate::TRUE);
    (is_minimum && !clamp.flag(48)).then(|| clamp.immediate().saturating_add(1))
}

/// From a branch that leaves when the index is too large. The last `before_shift` instructions are
/// those before the index is scaled.
fn guarded_count(before: &[Instruction], before_shift: usize, index: Register) -> Option<u32> {
    let scaled_at = before.len() - before_shift;
    let mut exits = before
        .iter()
        .enumerate()
        .filter(|(_, i)| steers(i.opcode) && pushed_token(i.opcode).is_none());
    exits.find_map(|(position, exit)| {
        let sets_guard = |i: &Instruction| {
            i.opcode == Opcode::Isetp && i.bits(3, 3) == exit.guard().index.into()
        };
        let position = position + before[position..].iter().position(sets_guard)?;
        let test = before[position];

        // Compilers also test a copy, or a masked one where they know that the mask changes nothing.
        let copy = last_write(&before[position + 1..], test.a())
            .filter(|&(copy, _)| copied_register(copy) == Some(index));
        let read_at = match copy {
            _ if test.a() == index => position,
            copy => before.len() - copy?.1.len() - 1,
        };
        let between = &before[scaled_at.min(read_at)..scaled_at.max(read_at)];
        let is_unchanged = !between.iter().any(|&i| may_write(i, index));
        count_that_stays(test, exit.guard().negated).filter(|_| is_unchanged)
    })
}

fn copied_register(i: Instruction) -> Option<Register> {
    match (i.opcode, i.form) {
        (Opcode::Mov, Form::Register) => Some(i.register(20)),
        (Opcode::LopImm32, _) if i.bits(53, 4) == 0 => Some(i.a()),
        _ => None,
    }
}

/// How many indices from 0 up an unsigned comparison with an immediate lets past its branch.
fn count_that_stays(test: Instruction, leaves_if_false: bool) -> Option<u32> {
    let [less, less_or_equal, greater, greater_or_equal] = [1, 3, 4, 6];
    let stands_alone =
        test.predicate(39) == Predicate::TRUE && test.bits(45, 2) == 0 && !test.flag(43);
    if test.form != Form::Immediate || test.flag(48) || !stands_alone {
        return None;
    }
    let [inclusive, exclusive] =
        if leaves_if_false { [less_or_equal, less] } else { [greater, greater_or_equal] };
    match test.bits(49, 3) {
        comparison if comparison == inclusive => Some(test.immediate().saturating_add(1)),
        comparison => (comparison == exclusive).then(|| test.immediate()),
    }
}
