//! Keeps vector instructions from inactive lanes: by a branch round a run of them, or by selects.

use shaderd_ir::{Block, Guard, Value};

use super::{Lifted, Lifter, lanes};
use crate::decode::{Image, Opcode, Operand};
use crate::flow::cells::{Cells, EXEC, SCC};
use crate::flow::{Action, Company, Step};
use crate::masks::Formula;

/// The longest run of arithmetic that selects what it writes. Compilers skip longer ones.
const MAX_SELECTED: usize = 12;

/// The steps up to the next write of EXEC, in a node where the lane may be inactive.
#[derive(Default)]
pub(super) struct Run {
    /// How many steps of the node come after it. Nothing is known of a run yet if `None`.
    rest: Option<usize>,
    selects: bool,
    /// The EXEC of the last selects.
    pub guard: Option<(Formula, Value)>,
    /// While only active lanes run: the block where the others wait.
    pub region_end: Option<Block>,
}

impl Lifter<'_, '_> {
    /// Lifts the first of `steps`, which are the rest of its node.
    pub fn vector_step(&mut self, steps: &[Step], mask_out: Operand) -> Lifted {
        let step = &steps[0];
        for cell in step.reads.iter() {
            if self.masks.tracker.needs_ballot(cell) {
                self.close_region();
                if cell == SCC {
                    self.scc()
                } else {
                    self.word(cell)
                };
            }
        }
        let exec = self.masks.tracker.exec();
        let is_active = self.truth(exec);
        match is_active {
            _ if is_for_all_lanes(step) => {}
            Some(true) => return self.dispatch(step),
            None if self.selects(steps) => return self.selected_step(step, exec),
            _ if mask_out != Operand::Null => {}
            Some(false) => return Ok(()),
            None => {
                self.open_region();
                return self.dispatch(step);
            }
        }
        self.step_in_all_lanes(step, is_active)
    }

    fn selects(&mut self, steps: &[Step]) -> bool {
        if self.run.rest.is_none_or(|rest| rest >= steps.len()) {
            let exec = Cells::mask(EXEC, self.launch.wave.mask_words());
            let last = steps.iter().position(|step| step.all_writes.0 & exec.0 != 0);
            let (run, rest) = steps.split_at(last.map_or(steps.len(), |last| last + 1));
            let vectors = run.iter().filter(|step| matches!(step.action, Action::Vector { .. }));
            self.run.rest = Some(rest.len());
            self.run.selects = vectors.enumerate().all(|(index, step)| {
                index < MAX_SELECTED
                    && matches!(step.i.opcode, Opcode::Vector(_) | Opcode::Compare(_))
            });
        }
        self.run.selects
    }

    /// An `else` has the condition of its `if`, so that their selects become one.
    fn selected_step(&mut self, step: &Step, exec: Formula) -> Lifted {
        let (formula, condition) = match self.run.guard {
            Some(guard @ (last, _)) if last == exec || last == !exec => guard,
            _ => (exec, self.exec()),
        };
        self.run.guard = Some((formula, condition));
        self.registers.predication.guard = Some(Guard(condition, formula == exec));
        let lifted = self.dispatch(step);
        self.registers.predication.guard = None;
        lifted
    }

    fn step_in_all_lanes(&mut self, step: &Step, is_active: Option<bool>) -> Lifted {
        self.close_region();
        let exec = self.exec();
        self.registers.write_enable = is_active.is_none_or(|active| !active).then_some(exec);
        if let Some(dpp) = step.i.dpp() {
            self.begin_dpp(step.i, dpp)?;
        }
        let is_alu_or_shuffle =
            matches!(step.i.opcode, Opcode::Vector(_)) || lanes::handler(step.i.opcode).is_some();
        let shared = &self.launch.wave.shared_vectors;
        let shared = step.vectors.start.max(shared.start)..step.vectors.end.min(shared.end);
        if shared.is_empty() || is_alu_or_shuffle {
            self.dispatch(step)?;
        } else {
            self.when(exec, |lifter| lifter.dispatch(step))?;
        }
        let written = self.registers.write_enable.take().unwrap_or(exec);
        self.registers.shuffled = None;
        shared.for_each(|register| self.share_between_halves(register as u8, written));
        Ok(())
    }

    fn open_region(&mut self) {
        if self.run.region_end.is_none() {
            let (exec, after) = (self.exec(), self.b.function.add_block());
            self.b.skip_unless(exec, after);
            self.run.region_end = Some(after);
        }
    }

    pub fn close_region(&mut self) {
        if let Some(after) = self.run.region_end.take() {
            self.b.continue_in(after);
        }
    }

    /// Builds `body` so that it runs only if `condition` holds.
    pub fn when(&mut self, condition: Value, body: impl FnOnce(&mut Self) -> Lifted) -> Lifted {
        if let Some(bit) = self.b.function.bits(condition) {
            return if bit != 0 { body(self) } else { Ok(()) };
        }
        let after = self.b.function.add_block();
        self.b.skip_unless(condition, after);
        body(self)?;
        self.b.continue_in(after);
        Ok(())
    }
}

/// Whether inactive lanes have a part in a vector instruction.
#[inline]
pub(super) fn is_for_all_lanes(step: &Step) -> bool {
    match step.i.opcode {
        _ if step.company != Company::None => true,
        Opcode::Export => true,
        Opcode::Image(opcode) => takes_derivatives(opcode),
        _ => false,
    }
}

/// Whether the host works out a level of detail from the quad's coordinates.
fn takes_derivatives(opcode: Image) -> bool {
    let mut parts = Opcode::Image(opcode).mnemonic().split('_').skip(1);
    match parts.next() {
        Some("sample") => parts.all(|part| !matches!(part, "l" | "lz" | "d" | "cd")),
        _ => opcode == Image::image_get_lod,
    }
}
