//! Empties the blocks that cannot run, and forgets the edges that cannot be taken.

use smallvec::SmallVec;

use crate::dominators::Dominators;
use crate::{Block, BlockData, Function, Op, Terminator};

/// Also drops the edges that a branch had before it was folded into a jump.
pub(crate) fn remove_unreachable(function: &mut Function, dominators: &Dominators) {
    for block in function.blocks.indices() {
        if !dominators.is_reachable(block) {
            function[block] = BlockData::default();
            continue;
        }
        let leads_here = |&source: &Block| {
            dominators.is_reachable(source)
                && !matches!(function[source].terminator, Terminator::Jump(target) if target != block)
        };
        if function[block].predecessors.iter().all(leads_here) {
            continue;
        }
        let keep: SmallVec<[bool; 8]> =
            function[block].predecessors.iter().map(leads_here).collect();
        for index in 0..function[block].insts.len() {
            let value = function[block].insts[index];
            if function[value].op == Op::Phi {
                function.retain_operands(value, &keep);
            }
        }
        let mut keep = keep.into_iter();
        function[block].predecessors.retain(|_| keep.next() == Some(true));
    }
}
