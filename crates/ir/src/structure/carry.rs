//! Carries values across the restructuring in variables, which SSA construction then removes.
//!
//! The new graph has paths that no execution takes. Each variable is set undefined where its old
//! value is known to be dead, so that those paths keep nothing alive.

use hashbrown::HashMap;

use crate::dominators::Dominators;
use crate::{Block, Construct, Function, Op, Type, Value, Variable};

pub(super) fn new_variable(function: &mut Function, ty: Type) -> Variable {
    let undefined = function.undefined(ty);
    function.variables.push(undefined)
}

/// Sets a variable at the end of a block.
pub(super) fn set(function: &mut Function, block: Block, variable: Variable, value: Value) {
    let set = function.create(Op::Set, Type::Void, variable.raw().into(), &[value]);
    function[block].insts.push(set);
}

/// A read of the variable, which is in no block yet.
pub(super) fn get(function: &mut Function, variable: Variable) -> Value {
    let ty = function[function.variables[variable]].ty;
    function.create(Op::Get, ty, variable.raw().into(), &[])
}

/// Frees the edges from the phis, so that they can be redirected at will.
pub(super) fn phis_to_variables(function: &mut Function, dominators: &Dominators) {
    for &block in &dominators.preorder {
        for index in 0..function.phis(block).count() {
            let phi = function[block].insts[index];
            let variable = new_variable(function, function[phi].ty);
            set(function, dominators.parent(block), variable, function.variables[variable]);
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

/// Reroutes each use that its definition no longer dominates.
pub(super) fn stranded_values_to_variables(function: &mut Function, dominators: &Dominators) {
    let mut home = function.value_table(Block::ENTRY);
    for (block, data) in function.blocks.iter_enumerated() {
        data.insts.iter().for_each(|&value| home[value] = block);
    }
    let loop_headers = innermost_loop_headers(function);
    let mut carriers = HashMap::new();
    let mut reads = Vec::new();
    for &block in &dominators.preorder {
        let mut reroute = |function: &mut Function, value: Value| {
            // Values made here are undefined or reads, and are where they should be.
            let defined_in =
                home.get(value).copied().filter(|&home| !dominators.dominates(home, block))?;
            let variable = *carriers.entry(value).or_insert_with(|| {
                let variable = new_variable(function, function[value].ty);
                if let Some(header) = loop_headers[defined_in] {
                    set(function, header, variable, function.variables[variable]);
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

fn innermost_loop_headers(function: &Function) -> index_vec::IndexVec<Block, Option<Block>> {
    let mut open: Vec<(Block, Block)> = Vec::new();
    let headers = function.blocks.iter_enumerated().map(|(block, data)| {
        open.pop_if(|(_, merge)| *merge == block);
        if let Some(Construct::Loop { merge, .. }) = data.construct {
            open.push((block, merge));
        }
        open.last().map(|&(header, _)| header)
    });
    headers.collect()
}
