//! Guarded instructions. Arithmetic selects what it writes, and all else gets a branch round it.

use shaderd_guest::{Failure, Refusal};
use shaderd_ir::Guard;

use super::{Lifted, Lifter, alu, handler_with_effects};
use crate::decode::{Form, Instruction, Predicate};

/// The most instructions that share one branch.
const MAX_RUN: usize = 16;

impl Lifter<'_, '_> {
    /// Lifts the instructions from `offset` up to `end`, none of which steers.
    pub fn instructions(&mut self, mut offset: u32, end: u32) -> Lifted {
        while offset < end {
            let i = self.decoded(offset)?;
            offset = if i.guard() == Predicate::TRUE {
                self.unguarded(i)
            } else {
                self.guarded(i, end)
            }?;
        }
        self.settle_flags();
        Ok(())
    }

    /// Gives the offset to go on from, as [`Self::guarded`] does.
    fn unguarded(&mut self, i: Instruction) -> Lifted<u32> {
        let handler = alu::handler(i.opcode).or_else(|| handler_with_effects(i.opcode));
        let handler = handler.ok_or_else(|| Failure::unsupported("the instruction"));
        handler.and_then(|handler| handler(self, i)).map_err(|failure| i.blame(failure))?;
        self.b.function.check_budget()?;
        Ok(self.after(i))
    }

    fn guarded(&mut self, i: Instruction, end: u32) -> Lifted<u32> {
        self.settle_flags();
        let (guard, mut next) = (i.guard(), self.after(i));
        let value = self.predicate(Predicate { negated: false, ..guard });
        if let Some(bit) = self.b.function.bits(value) {
            return if (bit != 0) == guard.negated { Ok(next) } else { self.unguarded(i) };
        } else if alu::handler(i.opcode).is_some() {
            self.registers.predication.guard = Some(Guard(value, !guard.negated));
            let lifted = self.unguarded(i);
            self.registers.predication.guard = None;
            return lifted;
        }
        let (condition, last) = (self.predicate(guard), self.end_of_run(i, end)?);
        self.registers.written_predicates = 0;
        next = i.offset;
        self.when(condition, |l| {
            while next <= last && l.registers.written_predicates >> guard.index & 1 == 0 {
                next = l.unguarded(l.decoded(next)?)?;
            }
            l.settle_flags();
            Ok(())
        })?;
        Ok(next)
    }

    /// The last instruction that needs the same branch as `first`, with only arithmetic of the same
    /// guard between. What may be making a pointer stays outside, where a select keeps it traceable.
    fn end_of_run(&self, first: Instruction, end: u32) -> Lifted<u32> {
        let (mut last, mut offset) = (first.offset, self.after(first));
        for _ in 1..MAX_RUN {
            if offset >= end {
                break;
            }
            let i = self.decoded(offset)?;
            let is_arithmetic = alu::handler(i.opcode).is_some();
            if i.guard() != first.guard() || is_arithmetic && i.form == Form::Constant {
                break;
            } else if !is_arithmetic {
                last = offset;
            }
            offset = self.after(i);
        }
        Ok(last)
    }

    fn after(&self, i: Instruction) -> u32 {
        self.code.skip_schedule(i.offset + 8)
    }

    #[inline]
    fn decoded(&self, offset: u32) -> Lifted<Instruction> {
        self.code.instruction(offset).map_err(|refusal: Refusal| {
            Failure::internal(format!("an instruction of the graph does not decode: {refusal}"))
        })
    }
}
