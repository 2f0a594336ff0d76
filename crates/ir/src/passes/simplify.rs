//! Folding, copy propagation and common subexpressions, in one walk down the dominator tree.

use std::hash::BuildHasher;

use hashbrown::hash_table::Entry;
use hashbrown::{DefaultHashBuilder, HashTable};
use smallvec::SmallVec;

use crate::dominators::Dominators;
use crate::fold::fold;
use crate::{Block, Builder, Effect, Function, Inst, Op, Terminator, Value};

/// Returns whether a branch became a jump, which leaves stale edges behind.
pub(super) fn simplify(function: &mut Function, dominators: &Dominators) -> bool {
    let mut known = Known::for_function(function);
    let mut builder = Builder::new(function);
    let mut old = Vec::new();
    let mut folded_branch = false;
    for &block in &dominators.preorder {
        builder.switch_to(block);
        old.clear();
        old.append(&mut builder.function[block].insts);
        for &value in &old {
            builder.function.resolve_operands(value);
            let Inst { op, ty, imm, .. } = builder.function[value];
            let replacement = match op.effect() {
                Effect::Pure => {
                    let operands =
                        SmallVec::<[Value; 6]>::from_slice(builder.function.operands(value));
                    fold(&mut builder, op, ty, imm, &operands)
                        .or_else(|| known.find_or_add(builder.function, dominators, value, block))
                }
                _ if op == Op::Phi => sole_input(builder.function, value),
                _ => None,
            };
            match replacement {
                Some(replacement) => builder.function.alias(value, replacement),
                None => builder.place(value),
            }
        }
        folded_branch |= simplify_terminator(builder.function, block);
    }
    function.resolve_aliases();
    folded_branch
}

fn simplify_terminator(function: &mut Function, block: Block) -> bool {
    function.resolve_terminator(block);
    let terminator = &function[block].terminator;
    let Some(operand) = terminator.operand() else { return false };
    let only_target = match (function.bits(operand), terminator.targets()) {
        (Some(bits), _) => terminator.target_for(bits as u32),
        (None, [first, rest @ ..]) if rest.iter().all(|target| target == first) => Some(*first),
        _ => None,
    };
    if let Some(target) = only_target {
        function[block].terminator = Terminator::Jump(target);
    } else if let (Op::BoolNot, &[if_true, if_false]) = (function[operand].op, terminator.targets())
    {
        let condition = function.operands(operand)[0];
        function[block].terminator = Terminator::Branch { condition, targets: [if_false, if_true] };
    }
    only_target.is_some()
}

/// The one value, other than itself, that a phi can give.
fn sole_input(function: &Function, phi: Value) -> Option<Value> {
    let mut inputs = function.operands(phi).iter().copied().filter(|&input| input != phi);
    let first = inputs.next()?;
    inputs.all(|input| input == first).then_some(first)
}

/// Returns whether there were any. Leaves the graph as it is.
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
    if found {
        function.resolve_aliases();
    }
    found
}

/// The pure instructions met so far, each with its block.
struct Known {
    table: HashTable<(Value, Block)>,
    hasher: DefaultHashBuilder,
}

impl Known {
    fn for_function(function: &Function) -> Self {
        let count = function.blocks.iter().map(|block| block.insts.len()).sum();
        Self { table: HashTable::with_capacity(count), hasher: DefaultHashBuilder::default() }
    }

    /// An equal value that is available in `block`.
    fn find_or_add(
        &mut self,
        function: &mut Function,
        dominators: &Dominators,
        value: Value,
        block: Block,
    ) -> Option<Value> {
        if function[value].op.is_commutative() {
            function.operands_mut(value).sort_unstable();
        }
        let key = |value: Value| {
            (function[value].op, function[value].ty, function[value].imm, function.operands(value))
        };
        let hash = |value: Value| self.hasher.hash_one(key(value));
        match self.table.entry(
            hash(value),
            |entry| key(entry.0) == key(value),
            |entry| hash(entry.0),
        ) {
            Entry::Occupied(entry) if dominators.dominates(entry.get().1, block) => {
                return Some(entry.get().0);
            }
            // The walk has left that value's subtree for good.
            entry => entry.insert((value, block)),
        };
        None
    }
}
