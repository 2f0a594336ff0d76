//! Turns variables into SSA values: phis at iterated dominance frontiers, then one renaming walk.
//!
//! The cost grows with the writes and their nesting, not with variables times blocks. No phi is
//! placed past a variable's last read. Others that nothing reads are left to dead code elimination.

use index_vec::{IndexVec, index_vec};
use shaderd_guest::Failure;
use smallvec::SmallVec;

use crate::dominators::Dominators;
use crate::{Block, Function, Op, Value, Variable, limits};

/// The new phis of each block.
type Phis = IndexVec<Block, SmallVec<[(Variable, Value); 4]>>;

/// Removes every `Get` and `Set`, and leaves aliases to be resolved. No edge may come from an
/// unreachable block.
pub(crate) fn construct(function: &mut Function, dominators: &Dominators) -> Result<(), Failure> {
    for block in &function.blocks {
        let edges = block.predecessors.len().max(block.terminator.targets().len());
        limits::check(edges, limits::EDGES, "edges at one block")?;
    }
    if function.variables.is_empty() {
        return Ok(());
    }
    let phis = place_phis(function, dominators)?;
    rename(function, dominators, &phis);
    Ok(())
}

fn variable_of(function: &Function, value: Value) -> Variable {
    Variable::new(function[value].imm as usize)
}

fn place_phis(function: &mut Function, dominators: &Dominators) -> Result<Phis, Failure> {
    let mut steps = 0;
    let mut phis = function.new_block_table::<SmallVec<_>>();
    if function.blocks.iter().all(|block| block.predecessors.len() < 2) {
        return Ok(phis);
    }
    let frontiers = frontiers(function, dominators, &mut steps)?;
    let mut has_phi = function.block_table(None);
    let mut pending = Vec::new();
    let Accesses { latest, writes, last_reads } = accesses(function, dominators);
    let earliest = earliest_reachable(function, dominators);
    for (variable, &latest) in latest.iter_enumerated() {
        let ty = function[function.variables[variable]].ty;
        let mut next = latest.filter(|_| last_reads[variable] > 0);
        while let Some(&(block, earlier)) = next.map(|index| &writes[index as usize]) {
            pending.push(block);
            next = earlier;
        }
        while let Some(block) = pending.pop() {
            steps += frontiers[block].len();
            for &join in &frontiers[block] {
                let may_be_read = earliest[join] <= last_reads[variable];
                if may_be_read && has_phi[join].replace(variable) != Some(variable) {
                    let phi = function.create_phi(ty, function[join].predecessors.len());
                    phis[join].push((variable, phi));
                    function.check_budget()?;
                    pending.push(join);
                }
            }
        }
        limits::check(steps, limits::OPERANDS, "steps to reach SSA form")?;
    }
    Ok(phis)
}

struct Accesses {
    /// Where each variable's list starts among the writes.
    latest: IndexVec<Variable, Option<u32>>,
    /// A block, and the place of the variable's write before that.
    writes: Vec<(Block, Option<u32>)>,
    /// The highest rank that reads each variable.
    last_reads: IndexVec<Variable, u32>,
}

fn accesses(function: &Function, dominators: &Dominators) -> Accesses {
    let mut latest = index_vec![None; function.variables.len()];
    let mut writes = Vec::with_capacity(4 * function.blocks.len());
    let mut last_reads = index_vec![0; function.variables.len()];
    // The entry has no frontier.
    for &block in &dominators.reverse_postorder[1..] {
        for &value in &function[block].insts {
            match function[value].op {
                Op::Get => last_reads[variable_of(function, value)] = dominators.rank(block),
                Op::Set => {
                    let earlier = latest[variable_of(function, value)].replace(writes.len() as u32);
                    writes.push((block, earlier));
                }
                _ => {}
            }
        }
    }
    Accesses { latest, writes, last_reads }
}

/// For each block, the lowest rank that control can get to from there.
fn earliest_reachable(function: &Function, dominators: &Dominators) -> IndexVec<Block, u32> {
    let (mut earliest, mut pending) = (function.block_table(u32::MAX), Vec::new());
    for (rank, &start) in (0..).zip(&dominators.reverse_postorder) {
        pending.push(start);
        while let Some(block) = pending.pop() {
            if rank < earliest[block] {
                earliest[block] = rank;
                pending.extend_from_slice(&function[block].predecessors);
            }
        }
    }
    earliest
}

fn frontiers(
    function: &Function,
    dominators: &Dominators,
    steps: &mut usize,
) -> Result<IndexVec<Block, SmallVec<[Block; 2]>>, Failure> {
    let mut frontiers = function.new_block_table::<SmallVec<_>>();
    for &join in &dominators.preorder {
        for &predecessor in &function[join].predecessors {
            let mut block = predecessor;
            while block != dominators.parent(join) && frontiers[block].last() != Some(&join) {
                frontiers[block].push(join);
                block = dominators.parent(block);
                *steps += 1;
            }
        }
        limits::check(*steps, limits::OPERANDS, "steps to reach SSA form")?;
    }
    Ok(frontiers)
}

fn rename(function: &mut Function, dominators: &Dominators, phis: &Phis) {
    let outgoing = edges_into_phis(function, phis);
    let mut current = std::mem::take(&mut function.variables);
    // Each write with its block and the value it hid, to be undone on leaving that block's subtree.
    let mut writes: Vec<(Block, Variable, Value)> = Vec::with_capacity(4 * current.len());
    let mut old = Vec::new();
    for &block in &dominators.preorder {
        while let Some((_, variable, hidden)) =
            writes.pop_if(|write| !dominators.dominates(write.0, block))
        {
            current[variable] = hidden;
        }
        for &(variable, phi) in &phis[block] {
            writes.push((block, variable, std::mem::replace(&mut current[variable], phi)));
        }

        old.clear();
        old.append(&mut function[block].insts);
        let mut insts = std::mem::take(&mut function[block].insts);
        insts.extend(phis[block].iter().map(|&(_, phi)| phi));
        for &value in &old {
            match function[value].op {
                Op::Get => function.alias(value, current[variable_of(function, value)]),
                Op::Set => {
                    let variable = variable_of(function, value);
                    let hidden =
                        std::mem::replace(&mut current[variable], function.operands(value)[0]);
                    writes.push((block, variable, hidden));
                }
                _ => insts.push(value),
            }
        }
        function[block].insts = insts;

        for &(target, position) in &outgoing[block] {
            for &(variable, phi) in &phis[target] {
                function.operands_mut(phi)[position as usize] = current[variable];
            }
        }
    }
}

/// For each block, the targets that have new phis, with its place among their predecessors.
fn edges_into_phis(
    function: &Function,
    phis: &Phis,
) -> IndexVec<Block, SmallVec<[(Block, u32); 2]>> {
    let mut outgoing = function.new_block_table::<SmallVec<_>>();
    for target in function.blocks.indices().filter(|&block| !phis[block].is_empty()) {
        for (position, &source) in function[target].predecessors.iter().enumerate() {
            outgoing[source].push((target, position as u32));
        }
    }
    outgoing
}
