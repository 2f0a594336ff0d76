//! Carries values in variables while the graph is rebuilt under them. SSA construction then removes
//! the variables.
//!
//! A new graph has paths that no execution takes. Where a caller knows a block in which a value is
//! dead, the variable is set undefined there, so that those paths keep nothing alive.

use hashbrown::HashMap;

use crate::dominators::Dominators;
use crate::{Block, Function, Op, Type, Value, Variable};

pub(crate) fn new_variable(function: &mut Function, ty: Type) -> Variable {
    let undefined = function.undefined(ty);
    function.variables.push(undefined)
}

/// Sets a variable at the end of a block.
pub(crate) fn set(function: &mut Function, block: Block, variable: Variable, value: Value) {
    let set = function.create_set(variable, value);
    function[block].insts.push(set);
}

/// A read of the variable, which is in no block yet.
pub(crate) fn get(function: &mut Function, variable: Variable) -> Value {
    let ty = function[function.variables[variable]].ty;
    function.create(Op::Get, ty, variable.raw().into(), &[])
}

/// Frees the edges into `blocks` from the phis, so that they can be redirected at will.
pub(crate) fn phis_to_variables(
    function: &mut Function,
    blocks: &[Block],
    dead_in: impl Fn(Block) -> Option<Block>,
) {
    for &block in blocks {
        let count = function.phis(block).count();
        // Where a predecessor is that block, it sets the variable anyway.
        let is_apart =
            |earlier: &Block| count > 0 && !function[block].predecessors.contains(earlier);
        let earlier = dead_in(block).filter(is_apart);
        for index in 0..count {
            let phi = function[block].insts[index];
            let variable = new_variable(function, function[phi].ty);
            if let Some(earlier) = earlier {
                set(function, earlier, variable, function.variables[variable]);
            }
            for edge in 0..function[block].predecessors.len() {
                set(
                    function,
                    function[block].predecessors[edge],
                    variable,
                    function.operands(phi)[edge],
                );
            }
            function.replace(phi, Op::Get, variable.raw().into(), &[]);
        }
    }
}

/// Reroutes each use that its definition no longer dominates. Each of `moved` counts as defined in
/// its block.
pub(crate) fn stranded_values_to_variables(
    function: &mut Function,
    dominators: &Dominators,
    moved: &[(Value, Block)],
    dead_in: impl Fn(Block) -> Option<Block>,
) {
    let mut home = function.value_table(Block::ENTRY);
    for (block, data) in function.blocks.iter_enumerated() {
        data.insts.iter().for_each(|&value| home[value] = block);
    }
    moved.iter().for_each(|&(value, block)| home[value] = block);
    let mut carriers = HashMap::new();
    let mut reads = Vec::new();
    for &block in &dominators.preorder {
        // Values made here are undefined or reads, and are where they should be.
        let is_stranded = |value: &Value| {
            home.get(*value)
                .is_some_and(|&home| home != block && !dominators.dominates(home, block))
        };
        let has_stranded = |&user: &Value| function.operands(user).iter().any(is_stranded);
        if !function[block].insts.iter().any(has_stranded)
            && !function[block].terminator.operand().iter().any(is_stranded)
        {
            continue;
        }
        let mut reroute = |function: &mut Function, value: Value| {
            let defined_in = is_stranded(&value).then(|| home[value])?;
            let variable = *carriers.entry(value).or_insert_with(|| {
                let variable = new_variable(function, function[value].ty);
                if let Some(earlier) = dead_in(defined_in) {
                    set(function, earlier, variable, function.variables[variable]);
                }
                set(function, defined_in, variable, value);
                variable
            });
            reads.push(get(function, variable));
            reads.last().copied()
        };
        for index in 0..function[block].insts.len() {
            let user = function[block].insts[index];
            for operand in 0..function.operands(user).len() {
                if let Some(read) = reroute(function, function.operands(user)[operand]) {
                    function.operands_mut(user)[operand] = read;
                }
            }
        }
        if let Some(read) =
            function[block].terminator.operand().and_then(|value| reroute(function, value))
        {
            function[block]
                .terminator
                .operand_mut()
                .into_iter()
                .for_each(|operand| *operand = read);
        }
        function[block].insts.splice(..0, reads.drain(..));
    }
}
