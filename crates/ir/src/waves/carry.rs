//! Keeps each invocation's values in variables while the graph is rebuilt under them.

use hashbrown::HashMap;

use crate::dominators::Dominators;
use crate::{Block, Function, Op, Type, Value};

/// Returns the immediate that names it.
fn new_variable(function: &mut Function, like: Value) -> u64 {
    let undefined = function.undefined(function[like].ty);
    function.variables.push(undefined).raw().into()
}

fn set_at_end(function: &mut Function, block: Block, variable: u64, value: Value) {
    let set = function.create(Op::Set, Type::Void, variable, &[value]);
    function[block].insts.push(set);
}

pub(super) fn remove_phis(function: &mut Function, blocks: &[Block]) {
    for &block in blocks {
        for phi in function.phis(block).collect::<Vec<_>>() {
            let variable = new_variable(function, phi);
            for (edge, source) in function[block].predecessors.clone().into_iter().enumerate() {
                set_at_end(function, source, variable, function.operands(phi)[edge]);
            }
            function.replace(phi, Op::Get, variable, &[]);
        }
    }
}

/// Reroutes each use that its definition no longer dominates. An invocation that has left a loop
/// still goes round with the others, so a value stays alive from one turn to the next.
///
/// Each of `moved` counts as defined in its block, so that idle invocations keep its last value.
pub(super) fn restore_dominance(function: &mut Function, moved: &[(Value, Block)]) {
    let dominators = Dominators::new(function);
    let mut home = function.value_table(Block::ENTRY);
    for (block, data) in function.blocks.iter_enumerated() {
        data.insts.iter().for_each(|&value| home[value] = block);
    }
    moved.iter().for_each(|&(value, block)| home[value] = block);
    let mut variables = HashMap::new();
    for &block in &dominators.preorder {
        let mut reads = Vec::new();
        let mut reroute = |function: &mut Function, value: Value| {
            if dominators.dominates(home[value], block) {
                return value;
            }
            let variable = *variables.entry(value).or_insert_with(|| {
                let variable = new_variable(function, value);
                set_at_end(function, home[value], variable, value);
                variable
            });
            let read = function.create(Op::Get, function[value].ty, variable, &[]);
            reads.push(read);
            read
        };
        for user in function[block].insts.clone() {
            for index in 0..function.operands(user).len() {
                function.operands_mut(user)[index] =
                    reroute(function, function.operands(user)[index]);
            }
        }
        let mut terminator = std::mem::take(&mut function[block].terminator);
        if let Some(operand) = terminator.operand_mut() {
            *operand = reroute(function, *operand);
        }
        function[block].terminator = terminator;
        function[block].insts.splice(..0, reads);
    }
}
