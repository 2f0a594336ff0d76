//! Gives any control-flow graph the nested form that SPIR-V demands.
//!
//! No block is copied, so a barrier or a derivative stays one instruction. Branches, loops,
//! `break`, `continue` and `return` come out as the guest wrote them. Any other edge records its
//! destination in a *route* variable and leaves construct after construct; a block that such edges
//! may pass by is put under a test of the route.

mod irreducible;
mod loops;
mod nest;
mod plan;
mod tidy;

use index_vec::IndexVec;
use shaderd_guest::Failure;

use crate::dominators::Dominators;
use crate::passes::{remove_dead_code, remove_trivial_phis};
use crate::{Block, Construct, Function, carry, ssa};

/// Takes an optimised function. Afterwards its graph must not change.
pub fn structurise(function: &mut Function) -> Result<(), Failure> {
    if function[Block::ENTRY].terminator.targets().is_empty() {
        return Ok(());
    }
    // Each on a way out of a loop would otherwise come after the loop, under a test of the route.
    tidy::skip_empty_arms(function);
    let mut dominators = Dominators::new(function);
    carry::phis_to_variables(function, &dominators.preorder, |block| {
        Some(dominators.parent(block))
    });
    let is_reducible = irreducible::is_reducible(function, &dominators);
    if !is_reducible {
        irreducible::give_loops_one_entry(function, &dominators)?;
        dominators = Dominators::new(function);
    }
    let plan = plan::Plan::new(function, &dominators)?;
    let tests_route = nest::nest(function, &plan);

    let dominators = Dominators::new(function);
    if tests_route || !is_reducible {
        let loops = innermost_loops(function);
        let header = |block: Block| loops[block].map(|(header, _)| header);
        carry::stranded_values_to_variables(function, &dominators, &[], header);
    }
    ssa::construct(function, &dominators)?;
    remove_trivial_phis(function);
    remove_dead_code(function);
    tidy::skip_empty_arms(function);
    Ok(())
}

/// The header and the merge of the innermost loop round each block of a structured function.
pub(crate) fn innermost_loops(function: &Function) -> IndexVec<Block, Option<(Block, Block)>> {
    let mut open: Vec<(Block, Block)> = Vec::new();
    let loops = function.blocks.iter_enumerated().map(|(block, data)| {
        open.pop_if(|(_, merge)| *merge == block);
        if let Some(Construct::Loop { merge, .. }) = data.construct {
            open.push((block, merge));
        }
        open.last().copied()
    });
    loops.collect()
}
