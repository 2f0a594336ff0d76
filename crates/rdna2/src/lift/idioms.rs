//! What shows only in SSA form: derivatives.

use hashbrown::HashMap;
use shaderd_guest::Stage;
use shaderd_ir::arithmetic::apply_if;
use shaderd_ir::{Block, Derivative, Function, Op, Type, Value};

use super::Lifter;

/// The quad permutations, two bits for each lane, whose difference is a derivative.
const DERIVATIVES: [([u8; 2], Derivative); 4] = [
    ([0x55, 0x00], Derivative::CoarseX),
    ([0xaa, 0x00], Derivative::CoarseY),
    ([0xf5, 0xa0], Derivative::FineX),
    ([0xee, 0x44], Derivative::FineY),
];

/// The shuffles that permute a pixel stage's quads, each with its permutation and block.
#[derive(Default)]
pub(super) struct Quads(HashMap<Value, (u8, Block)>);

impl Lifter<'_, '_> {
    pub fn note_quad_permutation(&mut self, fetched: Value, permutation: u8) {
        if self.module.stage == Stage::Fragment && self.b.function[fetched].op == Op::WaveShuffle {
            self.quads.0.insert(fetched, (permutation, self.b.block()));
        }
    }

    /// Something better than an instruction that is about to be placed.
    pub fn idiom(&mut self, value: Value) -> Option<Value> {
        let f = &*self.b.function;
        match (f[value].op, f.operands(value)) {
            (Op::WaveShuffle, _) => {
                self.quads.0.get_mut(&value)?.1 = self.b.block();
                None
            }
            (Op::FSub, &[x, y]) if !self.quads.0.is_empty() => self.derivative([x, y]),
            _ => None,
        }
    }

    /// The host then needs no subgroup operation, and has its helper lanes take part.
    fn derivative(&mut self, sides: [Value; 2]) -> Option<Value> {
        let f = &*self.b.function;
        let [far, near] = sides.map(|side| {
            let (shuffle, is_negated) = without_sign(f, side);
            let &(permutation, block) = self.quads.0.get(&shuffle)?;
            let (source, was_negated) = without_sign(f, f.operands(shuffle)[0]);
            Some((source, is_negated != was_negated, permutation, block))
        });
        let (source, is_negated, far, far_block) = far?;
        let (other, is_other_negated, near, near_block) = near?;
        // Elsewhere, part of a quad may be missing.
        let is_with_shuffle = [far_block, near_block].contains(&self.b.block());
        if (source, is_negated) != (other, is_other_negated) || !is_with_shuffle {
            return None;
        }
        let (pair, kind) = DERIVATIVES
            .into_iter()
            .find(|(pair, _)| *pair == [far, near] || *pair == [near, far])?;
        // Negating the result instead would change the sign of a zero.
        let source = apply_if(&mut self.b, is_negated != (pair[0] == near), Op::FNeg, source);
        Some(self.b.inst(Op::Derivative, Type::B32, kind as u64, &[source]))
    }
}

/// A float, and whether `value` is its negation.
fn without_sign(f: &Function, value: Value) -> (Value, bool) {
    let is_minus_one = |factor| f.bits(factor) == Some((-1.0_f32).to_bits().into());
    match (f[value].op, f.operands(value)) {
        (Op::FNeg, &[x]) => (x, true),
        (Op::FMul, &[x, factor] | &[factor, x]) if is_minus_one(factor) => (x, true),
        _ => (value, false),
    }
}
