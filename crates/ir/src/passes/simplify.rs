//! Folding, copy propagation and common subexpressions, in one walk down the dominator tree.

use std::hash::BuildHasher;

use hashbrown::hash_table::Entry;
use hashbrown::{DefaultHashBuilder, HashTable};

use crate::dominators::Dominators;
use crate::fold::fold;
use crate::{Block, Builder, Effect, Function, Inst, Op, Terminator, Value};

/// What a walk has done besides merging equal values.
#[derive(Default)]
pub(super) struct Changes {
    /// Something may have lost its last user.
    pub folded: bool,
    /// A branch became a jump, which leaves stale edges behind.
    pub folded_branch: bool,
}

/// Leaves aliases among the inputs of phis.
pub(super) fn simplify(function: &mut Function, dominators: &Dominators) -> Changes {
    let count = function.blocks.iter().map(|block| block.insts.len()).sum();
    let mut walk = Walk {
        b: Builder::new(function),
        dominators,
        known: HashTable::with_capacity(count),
        hasher: DefaultHashBuilder::default(),
        changes: Changes::default(),
    };
    let mut old = Vec::new();
    for &block in &dominators.preorder {
        walk.b.switch_to(block);
        old.clear();
        old.append(&mut walk.b.function[block].insts);
        for &value in &old {
            walk.b.function.resolve_operands(value);
            match walk.replacement(value) {
                Some(replacement) => walk.b.function.alias(value, replacement),
                None => walk.b.place(value),
            }
        }
        simplify_terminator(walk.b.function, block, &mut walk.changes);
    }
    walk.changes
}

struct Walk<'a> {
    b: Builder<'a>,
    dominators: &'a Dominators,
    /// The pure instructions met so far, each with its block.
    known: HashTable<(Value, Block)>,
    hasher: DefaultHashBuilder,
    changes: Changes,
}

impl Walk<'_> {
    fn replacement(&mut self, value: Value) -> Option<Value> {
        let op = self.b.function[value].op;
        if op.effect() != Effect::Pure {
            return (op == Op::Phi).then(|| sole_input(self.b.function, value))?;
        }
        // This is the hottest loop, and a known number of operands unrolls all that follows.
        match *self.b.function.operands(value) {
            [] => self.pure(value, []),
            [x] => self.pure(value, [x]),
            [x, y] => self.pure(value, [x, y]),
            [x, y, z] => self.pure(value, [x, y, z]),
            [x, y, z, w] => self.pure(value, [x, y, z, w]),
            [x, y, z, w, v] => self.pure(value, [x, y, z, w, v]),
            _ => None,
        }
    }

    /// A simpler value, or else an equal one that is available here.
    #[inline]
    fn pure<const N: usize>(&mut self, value: Value, mut operands: [Value; N]) -> Option<Value> {
        let Inst { op, ty, imm, .. } = self.b.function[value];
        if let Some(simpler) = fold(&mut self.b, op, ty, imm, &operands) {
            self.changes.folded = true;
            return Some(simpler);
        }
        if N == 2 && operands[0] > operands[1] && op.is_commutative() {
            operands.reverse();
            self.b.function.operands_mut(value).reverse();
        }

        let (function, block) = (&*self.b.function, self.b.block());
        let hash = |op: Op, imm: u64, operands: &[Value]| {
            // Two numbers hash far quicker than a slice, and five operands fit side by side.
            let packed = operands.iter().fold(0, |all: u128, it| all << 25 | u128::from(it.raw()));
            self.hasher.hash_one((packed, imm << 8 | op as u64))
        };
        let is_equal = |&(other, _): &(Value, Block)| {
            let it = function[other];
            (it.op, it.ty, it.imm) == (op, ty, imm) && *function.operands(other) == operands
        };
        let rehash = |&(it, _): &(Value, Block)| {
            hash(function[it].op, function[it].imm, function.operands(it))
        };
        match self.known.entry(hash(op, imm, &operands), is_equal, rehash) {
            Entry::Occupied(entry) if self.dominators.dominates(entry.get().1, block) => {
                return Some(entry.get().0);
            }
            // The walk has left that value's subtree for good.
            entry => entry.insert((value, block)),
        };
        None
    }
}

fn simplify_terminator(function: &mut Function, block: Block, changes: &mut Changes) {
    function.resolve_terminator(block);
    let terminator = &function[block].terminator;
    let Some(operand) = terminator.operand() else { return };
    let only_target = match (function.bits(operand), terminator.targets()) {
        (Some(bits), _) => terminator.target_for(bits as u32),
        (None, [first, rest @ ..]) if rest.iter().all(|target| target == first) => Some(*first),
        _ => None,
    };
    if let Some(target) = only_target {
        function[block].terminator = Terminator::Jump(target);
        changes.folded_branch = true;
    } else if let (Op::BoolNot, &[if_true, if_false]) = (function[operand].op, terminator.targets())
    {
        let condition = function.operands(operand)[0];
        function[block].terminator = Terminator::Branch { condition, targets: [if_false, if_true] };
        changes.folded = true;
    }
}

/// The one value, other than itself, that a phi can give.
fn sole_input(function: &Function, phi: Value) -> Option<Value> {
    let mut inputs = function.operands(phi).iter().copied().filter(|&input| input != phi);
    let first = inputs.next()?;
    inputs.all(|input| input == first).then_some(first)
}

/// Returns whether there were any. If so, it leaves aliases to be resolved.
pub(crate) fn remove_trivial_phis(function: &mut Function) -> bool {
    let mut found = false;
    for block in function.blocks.indices() {
        if function.phis(block).next().is_none() {
            continue;
        }
        let mut insts = std::mem::take(&mut function[block].insts);
        insts.retain(|&value| {
            if function[value].op != Op::Phi {
                return true;
            }
            function.resolve_operands(value);
            let Some(input) = sole_input(function, value) else { return true };
            function.alias(value, input);
            found = true;
            false
        });
        function[block].insts = insts;
    }
    found
}
