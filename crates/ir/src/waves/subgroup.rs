//! Wave operations where each wave lies in one subgroup.

use smallvec::SmallVec;

use super::{Input, in_same_wave};
use crate::{Builder, BuiltIn, Module, Op, Type, Value};

const LARGEST_SUBGROUP: u32 = 128;

pub(super) struct Subgroup {
    width: u32,
    /// The most waves that a subgroup may hold.
    waves: u32,
    invocation: Input,
}

impl Subgroup {
    pub fn new(module: &mut Module, width: u32) -> Self {
        let waves = module.modes.subgroup_size.unwrap_or(LARGEST_SUBGROUP).div_ceil(width);
        Self { width, waves, invocation: Input::new(module, BuiltIn::SubgroupLocalInvocationId) }
    }

    pub fn lane(&self, b: &mut Builder) -> Value {
        let own = self.invocation.read(b);
        b.op_word(Op::And, own, self.width - 1)
    }

    pub fn ballot(&self, b: &mut Builder, vote: Value) -> Value {
        let own = self.invocation.read(b);
        let all = b.inst(Op::Ballot, Type::Vec4, 0, &[vote]);
        let count = self.width as usize / 32;
        let words = (0..count).map(|word| {
            (1..self.waves).fold(b.extract(all, word), |earlier, wave| {
                let is_earlier = b.op_word(Op::ULt, own, wave * self.width);
                let later = b.extract(all, wave as usize * count + word);
                b.select(is_earlier, earlier, later)
            })
        });
        let words: SmallVec<[Value; 2]> = words.collect();
        b.vector(&words)
    }

    pub fn shuffle(&self, b: &mut Builder, value: Value, lane: Value) -> Value {
        let own = if self.waves > 1 { self.invocation.read(b) } else { b.word(0) };
        let source = in_same_wave(b, self.width, own, lane);
        b.op(Op::Shuffle, &[value, source])
    }
}
