//! Wave operations through shared memory. The whole work group must run each of them together.

use smallvec::SmallVec;

use super::{Input, in_same_wave};
use crate::{
    Atomic, Barrier, Builder, BuiltIn, Module, Op, Resource, ResourceId, Type, Value, Variable,
};

pub(super) struct Exchange {
    width: u32,
    subgroup_size: u32,
    invocations: u32,
    index: Input,
    /// Two banks of a word for each lane of each wave. Exchanges take turns with them, and so
    /// need no second barrier to keep the next from overwriting what is still being read.
    slots: ResourceId,
    /// The first word of the bank that the next exchange uses.
    bank: Variable,
    /// One word, which counts the votes that [`Self::any`] has been given.
    tally: ResourceId,
    /// The tally as it last stood.
    last_tally: Option<Variable>,
}

impl Exchange {
    pub fn new(module: &mut Module, width: u32, subgroup_size: u32, invocations: u32) -> Self {
        let [slots, tally] = [2 * invocations.next_multiple_of(width), 1]
            .map(|words| module.resources.push(Resource::Shared { words }));
        let index = Input::new(module, BuiltIn::LocalInvocationIndex);
        let bank = Builder::new(&mut module.function).variable(Type::B32);
        Self { width, subgroup_size, invocations, index, slots, bank, tally, last_tally: None }
    }

    pub fn lane(&self, b: &mut Builder) -> Value {
        let own = self.index.read(b);
        b.op_word(Op::And, own, self.width - 1)
    }

    pub fn shuffle(&self, b: &mut Builder, value: Value, lane: Value) -> Value {
        let (bank, own) = self.publish(b, value);
        let source = in_same_wave(b, self.width, own, lane);
        self.load(b, bank, source)
    }

    /// Each subgroup takes a ballot of its own, and each lane joins those of its wave.
    pub fn ballot(&self, b: &mut Builder, vote: Value) -> Value {
        let part = if self.subgroup_size == 1 {
            let one = b.word(1);
            b.or_zero(vote, one)
        } else {
            let words = b.inst(Op::Ballot, Type::Vec4, 0, &[vote]);
            b.extract(words, 0)
        };
        let (bank, own) = self.publish(b, part);
        let mut words = SmallVec::<[Value; 2]>::from_elem(b.word(0), self.width as usize / 32);
        for first in (0..self.width.min(self.invocations)).step_by(self.subgroup_size as usize) {
            let lane = b.word(first);
            let source = in_same_wave(b, self.width, own, lane);
            let mut part = self.load(b, bank, source);
            if first > (self.invocations - 1) % self.width {
                let exists = b.op_word(Op::ULt, source, self.invocations);
                part = b.or_zero(exists, part);
            }
            let word = &mut words[first as usize / 32];
            let placed = b.op_word(Op::Shl, part, first % 32);
            *word = b.op(Op::Or, &[*word, placed]);
        }
        b.vector(&words)
    }

    /// Must come first, if the function is to use [`Self::any`].
    pub fn clear_tally(&mut self, b: &mut Builder) {
        self.last_tally = Some(b.variable(Type::B32));
        let own = self.index.read(b);
        let is_first = b.op_word(Op::IEq, own, 0);
        let [tally, zero] = [b.handle(self.tally), b.word(0)];
        when(b, is_first, |b| b.op(Op::Store, &[tally, zero, zero]));
        wait(b);
    }

    /// Whether any invocation of the work group votes for it.
    pub fn any(&self, b: &mut Builder, vote: Value) -> Value {
        let last_tally = self.last_tally.expect("the tally has been cleared");
        let operands @ [tally, zero, ..] =
            [b.handle(self.tally), b.word(0), b.word(1), Value::ABSENT];
        when(b, vote, |b| b.inst(Op::Atomic, Type::B32, Atomic::Add as u64, &operands));
        wait(b);
        let [before, now] = [b.read(last_tally), b.op(Op::Load, &[tally, zero])];
        wait(b);
        b.write(last_tally, now);
        b.op(Op::INe, &[before, now])
    }

    /// Returns the bank, and the invocation's own slot in it.
    fn publish(&self, b: &mut Builder, value: Value) -> (Value, Value) {
        let (bank, own) = (b.read(self.bank), self.index.read(b));
        let operands = [b.handle(self.slots), b.op(Op::IAdd, &[own, bank]), value];
        b.op(Op::Store, &operands);
        wait(b);
        let other = b.op_word(Op::Xor, bank, self.invocations.next_multiple_of(self.width));
        b.write(self.bank, other);
        (bank, own)
    }

    fn load(&self, b: &mut Builder, bank: Value, slot: Value) -> Value {
        let operands = [b.handle(self.slots), b.op(Op::IAdd, &[slot, bank])];
        b.op(Op::Load, &operands)
    }
}

pub(super) fn wait(b: &mut Builder) {
    let barrier = Barrier { wait: true, shared_memory: true, ..Barrier::default() };
    b.inst(Op::Barrier, Type::Void, barrier.to_immediate(), &[]);
}

fn when(b: &mut Builder, condition: Value, effect: impl FnOnce(&mut Builder) -> Value) {
    let [inside, after] = [(); 2].map(|()| b.function.add_block());
    b.branch(condition, inside, after);
    b.switch_to(inside);
    effect(b);
    b.jump(after);
    b.switch_to(after);
}
