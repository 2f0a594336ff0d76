//! Shortens a structured graph without changing its constructs.

use crate::{Block, Construct, Function, Terminator};

/// Lets a branch go straight to where an empty arm would jump.
pub(super) fn skip_empty_arms(function: &mut Function) {
    for header in function.blocks.indices() {
        let Terminator::Branch { mut targets, condition } = function[header].terminator else {
            continue;
        };
        for side in 0..2 {
            let arm = targets[side];
            // A phi could not tell two edges from one block apart.
            let Some(next) = plain_exit(function, arm).filter(|&next| next != targets[1 - side])
            else {
                continue;
            };
            targets[side] = next;
            function[arm] = Default::default();
            let sources = &mut function[next].predecessors;
            sources.iter_mut().filter(|source| **source == arm).for_each(|source| *source = header);
        }
        function[header].terminator = Terminator::Branch { condition, targets };
    }
}

/// The merge or latch that an empty arm jumps to.
fn plain_exit(function: &Function, arm: Block) -> Option<Block> {
    let Terminator::Jump(next) = function[arm].terminator else { return None };
    let enters_loop = matches!(function[next].construct, Some(Construct::Loop { .. }));
    (function[arm].insts.is_empty() && !enters_loop).then_some(next)
}
