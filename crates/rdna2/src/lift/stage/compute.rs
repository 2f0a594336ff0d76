//! A compute stage's registers.

use shaderd_guest::{Setting, Stage};
use shaderd_ir::arithmetic::word_if;
use shaderd_ir::{BuiltIn, Op, Value};

use crate::lift::Lifter;

/// The system's SGPRs start at `next`. The last of them, the wave's offset in scratch, stays 0.
pub(super) fn begin(l: &mut Lifter, mut next: u8) {
    let (enabled, group) = (l.setting(Setting::ComputeInputs), l.built_in(BuiltIn::WorkgroupId));
    for input in (0..4).filter(|input| enabled >> input & 1 != 0) {
        let value = if input < 3 { l.b.extract(group, input) } else { group_size(l) };
        l.set_sgpr(next, value);
        next += 1;
    }
    for axis in 0..3 {
        let id = l.local_id(axis);
        l.set_vgpr(axis as u8, id);
    }
}

/// The count of waves, this one's number twice, and a bit for the first.
fn group_size(l: &mut Lifter) -> Value {
    let (count, number) = (l.wave_count(), l.wave_number());
    let b = &mut l.b;
    let is_first = b.op_word(Op::IEq, number, 0);
    let parts = [b.op_word(Op::IMul, number, 1 << 6 | 1 << 20), word_if(b, is_first, 1 << 31)];
    let fields = b.op(Op::Or, &parts);
    b.op_word(Op::Or, fields, count)
}

impl Lifter<'_, '_> {
    fn wave_count(&self) -> u32 {
        self.launch.threads.into_iter().product::<u32>().div_ceil(self.wave_size)
    }

    /// This wave's place in its work group.
    pub(in crate::lift) fn wave_number(&mut self) -> Value {
        if self.module.stage != Stage::Compute || self.wave_count() == 1 {
            return self.b.word(0);
        }
        let thread = self.thread_index();
        self.b.op_word(Op::UDiv, thread, self.wave_size)
    }
}
