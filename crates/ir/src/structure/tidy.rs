//! Shortens a graph without changing its constructs or its loops' exits.

use crate::{Block, Construct, Function, Terminator};

/// Lets a branch go straight to where an empty arm would jump.
pub(super) fn skip_empty_arms(function: &mut Function) {
    let mut is_named = function.block_table(false);
    for data in &function.blocks {
        let named = match data.construct {
            Some(Construct::Loop { merge, latch }) => [Some(merge), Some(latch)],
            Some(Construct::Selection { merge }) => [Some(merge), None],
            None => [data.loop_exit, None],
        };
        named.into_iter().flatten().for_each(|block| is_named[block] = true);
    }
    for next in function.blocks.indices() {
        if matches!(function[next].construct, Some(Construct::Loop { .. })) {
            continue;
        }
        for edge in 0..function[next].predecessors.len() {
            let arm = function[next].predecessors[edge];
            let Some(header) = header_of_empty(function, arm).filter(|_| !is_named[arm]) else {
                continue;
            };
            // A phi could not tell two edges from one block apart.
            if let Terminator::Branch { targets, .. } = &mut function[header].terminator
                && !targets.contains(&next)
                && targets[0] != targets[1]
            {
                targets[usize::from(targets[1] == arm)] = next;
                function[arm] = Default::default();
                function[next].predecessors[edge] = header;
            }
        }
    }
}

/// The one block that leads to another that only jumps.
fn header_of_empty(function: &Function, arm: Block) -> Option<Block> {
    let data = &function[arm];
    let only_jumps = data.insts.is_empty() && matches!(data.terminator, Terminator::Jump(_));
    match data.predecessors[..] {
        [header] if only_jumps => Some(header),
        _ => None,
    }
}
