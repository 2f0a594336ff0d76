//! Instructions that can be lifted only once it is known where their operands come from, such as
//! an access through a pointer or a handle.

use shaderd_ir::{Op, Rewrite, Type, Value, passes};
use smallvec::SmallVec;

use super::{Lifted, Lifter};
use crate::decode::Instruction;

/// Takes the operands, folded and in SSA form, and gives the result or [`Value::ABSENT`]. It may
/// add blocks and variables, but there are no registers any more.
type Continuation = Box<dyn FnOnce(&mut Lifter, &[Value]) -> Lifted<Value>>;

#[derive(Default)]
pub(super) struct Queue(Vec<Option<(Instruction, Continuation)>>);

impl Lifter<'_, '_> {
    /// A value of type `ty` that `finish` will build, unless it turns out to be unused.
    pub fn defer(
        &mut self,
        i: Instruction,
        ty: Type,
        operands: &[Value],
        finish: impl FnOnce(&mut Lifter, &[Value]) -> Lifted<Value> + 'static,
    ) -> Value {
        self.enqueue(Op::Deferred, i, ty, operands, Box::new(finish))
    }

    /// Like [`Self::defer`], for what must run even if it gives nothing that is used.
    pub fn defer_effect(
        &mut self,
        i: Instruction,
        ty: Type,
        operands: &[Value],
        finish: impl FnOnce(&mut Lifter, &[Value]) -> Lifted<Value> + 'static,
    ) -> Value {
        self.enqueue(Op::DeferredEffect, i, ty, operands, Box::new(finish))
    }

    fn enqueue(
        &mut self,
        op: Op,
        i: Instruction,
        ty: Type,
        operands: &[Value],
        finish: Continuation,
    ) -> Value {
        self.deferred.0.push(Some((i, finish)));
        self.b.inst(op, ty, self.deferred.0.len() as u64 - 1, operands)
    }

    pub fn lift_deferred(&mut self) -> Lifted {
        if self.deferred.0.is_empty() && !self.has_products_with_w() {
            return Ok(());
        }
        // Within a block, the builder has already forwarded and folded.
        if self.b.function.blocks.len() == 1 {
            passes::remove_dead_code(self.b.function);
        } else {
            passes::optimise(self.b.function)?;
        }
        self.b.restart();
        self.constants.recent = Default::default();
        let perspective = self.plan_perspective();
        let mut rewrite = Rewrite::new(self.b.function);
        while let Some(value) = rewrite.next(&mut self.b) {
            let inst = self.b.function[value];
            let is_deferred = matches!(inst.op, Op::Deferred | Op::DeferredEffect);
            let Some((i, finish)) =
                is_deferred.then(|| self.deferred.0[inst.imm as usize].take()).flatten()
            else {
                match perspective.and_then(|w| w.cancel(&mut self.b, value)) {
                    Some(plain) => rewrite.replace(&mut self.b, value, plain),
                    None => self.b.place(value),
                }
                continue;
            };
            let operands = SmallVec::<[Value; 16]>::from_slice(self.b.function.operands(value));
            let result = finish(self, &operands).map_err(|failure| i.blame(failure))?;
            rewrite.replace(&mut self.b, value, result);
            self.b.function.check_budget()?;
        }
        Ok(())
    }
}
