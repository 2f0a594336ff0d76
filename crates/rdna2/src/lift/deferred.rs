//! Instructions that can be lifted only once it is known where their operands come from.
//!
//! Each stands in the IR as one [`Op::Deferred`], until the function is in SSA form and folded.

use shaderd_guest::Stage;
use shaderd_ir::trace::Id;
use shaderd_ir::{Builder, Function, Op, Rewrite, Type, Value, passes, to_ssa};
use smallvec::SmallVec;

use super::{Lifted, Lifter, image, memory, stage};
use crate::decode::{Instruction, Vector};
use crate::flow::Company;

/// Up to four words of consecutive registers or memory.
pub(super) type Words = SmallVec<[Value; 4]>;

#[derive(Clone, Copy)]
pub(super) enum Pending {
    /// A word that the client works out at each draw.
    Word(Id),
    /// One word of a scalar load. It takes the pointer or the V#, and the offset register.
    Scalar(Instruction, u32),
    ScalarWrite(Instruction),
    Buffer(Instruction),
    Global(Instruction),
    Image(Instruction),
    /// A `v_cube` instruction. It takes a direction.
    Cube(Vector),
    Stage(stage::Pending),
}

pub(super) struct Queue(Vec<Pending>);

impl Queue {
    pub fn new() -> Self {
        Self(Vec::with_capacity(128))
    }

    /// What a value waits for, if it does.
    #[inline]
    pub fn get(&self, function: &Function, value: Value) -> Option<Pending> {
        let is_deferred = matches!(function[value].op, Op::Deferred | Op::DeferredEffect);
        is_deferred.then(|| self.0.get(function[value].imm as usize).copied())?
    }
}

impl Lifter<'_, '_> {
    /// A word that is built later, unless it turns out to be unused.
    pub(super) fn defer_word(&mut self, pending: Pending, operands: &[Value]) -> Value {
        self.enqueue(pending, Op::Deferred, Type::B32, operands)
    }

    /// Likewise `count` words. What has an effect is built even so.
    pub(super) fn defer(
        &mut self,
        pending: Pending,
        has_effect: bool,
        count: usize,
        operands: &[Value],
    ) -> Words {
        let op = if has_effect { Op::DeferredEffect } else { Op::Deferred };
        let ty = if count == 0 { Type::Void } else { Type::of_words(count) };
        let result = self.enqueue(pending, op, ty, operands);
        (0..count).map(|step| self.b.extract(result, step)).collect()
    }

    fn enqueue(&mut self, pending: Pending, op: Op, ty: Type, operands: &[Value]) -> Value {
        self.deferred.0.push(pending);
        self.b.inst(op, ty, self.deferred.0.len() as u64 - 1, operands)
    }

    pub(super) fn lift_deferred(&mut self, folds_first: bool) -> Lifted {
        // With a stand-in for the registers' layout, the questions might be of the wrong things.
        if !self.stage.is_known {
            return Ok(());
        }
        if folds_first { passes::optimise(self.b.function) } else { to_ssa(self.b.function) }?;
        let (function, mut waiting) =
            (&*self.b.function, Vec::with_capacity(self.deferred.0.len()));
        function.placed().for_each(|value| {
            waiting.extend(self.deferred.get(function, value).map(|pending| (value, pending)))
        });
        self.trace_descriptors(&waiting);
        memory::plan(self, &waiting);
        image::plan(self, &waiting);
        stage::plan(self, &waiting)?;
        self.replace_each(|l, value| match l.deferred.get(l.b.function, value) {
            Some(pending) => l.finish(pending, value),
            None => Ok(l.idiom(value).map(|better| Words::from_elem(better, 1))),
        })?;

        // Most words that the client could work out served only to find descriptors.
        passes::remove_dead_code(self.b.function);
        self.replace_each(|l, value| {
            let Some(Pending::Word(term)) = l.deferred.get(l.b.function, value) else {
                return Ok(None);
            };
            Ok(Some(Words::from_elem(l.fetch_word(term), 1)))
        })?;
        self.finish_bindings()
    }

    /// All is folded afterwards. Only the idioms of cubes and of shuffles need it before, and the
    /// lane counts that a vertex stage is given, since they rule out code.
    pub(super) fn needs_folding(&self) -> bool {
        let has_cube = self.deferred.0.iter().any(|pending| matches!(pending, Pending::Cube(_)));
        let has_branches = self.module.stage == Stage::Vertex && self.b.function.blocks.len() > 1;
        has_cube || has_branches || self.masks.company() >= Company::Shuffle
    }

    /// `None` leaves it waiting.
    fn finish(&mut self, pending: Pending, value: Value) -> Lifted<Option<Words>> {
        let operands = SmallVec::<[Value; 24]>::from_slice(self.b.function.operands(value));
        let (i, words) = match pending {
            Pending::Word(_) => return Ok(None),
            Pending::Cube(opcode) => {
                return Ok(Some(Words::from_elem(
                    image::cube::finish(&mut self.b, opcode, &operands),
                    1,
                )));
            }
            Pending::Stage(pending) => return stage::finish(self, pending, value).map(Some),
            Pending::Scalar(i, step) => (i, memory::finish_scalar(self, i, step, value, &operands)),
            Pending::ScalarWrite(i) => (i, memory::finish_scalar_write(self, i, &operands)),
            Pending::Buffer(i) => (i, memory::finish_buffer(self, i, &operands)),
            Pending::Global(i) => (i, memory::finish_global(self, i, &operands)),
            Pending::Image(i) => (i, image::finish(self, i, &operands)),
        };
        words.map(Some).map_err(|failure| i.blame(failure))
    }

    /// Users change only at the end, so that tracing sees one function throughout.
    fn replace_each(
        &mut self,
        finish: impl Fn(&mut Self, Value) -> Lifted<Option<Words>>,
    ) -> Lifted {
        self.b.restart();
        let mut replacements = Vec::new();
        let mut rewrite = Rewrite::new(self.b.function);
        while let Some(value) = rewrite.next(&mut self.b) {
            let Some(words) = finish(self, value)? else {
                self.b.place(value);
                continue;
            };
            match self.b.function[value].ty {
                Type::Void => {}
                ty => replacements.push((value, self.b.vector(&words[..ty.components().max(1)]))),
            }
            self.b.function.check_budget()?;
        }
        Rewrite::substitute(self.b.function, &replacements);
        Ok(())
    }
}

/// The `count` words that `build` gives if `condition` holds, and otherwise zeros.
pub(super) fn guarded(
    b: &mut Builder,
    condition: Value,
    count: usize,
    build: impl FnOnce(&mut Builder) -> Words,
) -> Words {
    let zero = b.word(0);
    match b.function.bits(condition) {
        Some(0) => return Words::from_elem(zero, count),
        Some(_) => return build(b),
        None => {}
    }
    let results: SmallVec<[_; 4]> = (0..count).map(|_| b.variable(Type::B32)).collect();
    results.iter().for_each(|&result| b.write(result, zero));
    let [inside, after] = [(); 2].map(|()| b.function.add_block());
    b.branch(condition, inside, after);
    b.switch_to(inside);
    let words = build(b);
    results.iter().zip(words).for_each(|(&result, word)| b.write(result, word));
    b.jump(after);
    b.switch_to(after);
    results.into_iter().map(|result| b.read(result)).collect()
}
