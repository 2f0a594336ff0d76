//! Turns variables into SSA values: phis at iterated dominance frontiers, then one renaming walk.
//!
//! The cost grows with the writes and their nesting, not with variables times blocks. The first
//! variables get a phi only where they are live, and the rest get none past their last read. Others
//! that nothing reads are left to dead code elimination.

use index_vec::{IndexVec, index_vec};
use shaderd_guest::Failure;
use smallvec::SmallVec;

use crate::dominators::Dominators;
use crate::passes::{remove_dead_code, remove_trivial_phis, remove_unreachable};
use crate::{Block, Function, Op, Value, Variable, limits};

/// The new phis of each block.
type Phis = IndexVec<Block, SmallVec<[(Variable, Value); 4]>>;

/// A set of the first variables, which are all that most shaders have.
type FirstVariables = u128;

/// The least that tracing needs, for a front end that leaves folding until it has traced.
pub fn to_ssa(function: &mut Function) -> Result<(), Failure> {
    let dominators = Dominators::new(function);
    remove_unreachable(function, &dominators);
    construct(function, &dominators)?;
    remove_trivial_phis(function);
    remove_dead_code(function);
    Ok(())
}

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
    let Accesses { latest, writes, last_reads, mut live, written } = accesses(function, dominators);
    spread_backwards(function, dominators, &mut live, &written);
    let has_more = function.variables.len() > FirstVariables::BITS as usize;
    let earliest =
        if has_more { earliest_reachable(function, dominators) } else { IndexVec::new() };
    for (variable, &latest) in latest.iter_enumerated() {
        let ty = function[function.variables[variable]].ty;
        let bit = bit_of(variable);
        let mut next = latest.filter(|_| last_reads[variable] > 0);
        while let Some(&(block, earlier)) = next.map(|index| &writes[index as usize]) {
            pending.push(block);
            next = earlier;
        }
        while let Some(block) = pending.pop() {
            steps += frontiers[block].len();
            for &join in &frontiers[block] {
                let may_be_read = match bit {
                    0 => earliest[join] <= last_reads[variable],
                    _ => live[join] & bit != 0,
                };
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
    /// What each block reads before it writes it.
    live: IndexVec<Block, FirstVariables>,
    written: IndexVec<Block, FirstVariables>,
}

fn bit_of(variable: Variable) -> FirstVariables {
    FirstVariables::unbounded_shl(1, variable.raw())
}

fn accesses(function: &Function, dominators: &Dominators) -> Accesses {
    let mut latest = index_vec![None; function.variables.len()];
    let mut writes = Vec::with_capacity(4 * function.blocks.len());
    let mut last_reads = index_vec![0; function.variables.len()];
    let [mut live, mut written] = [(); 2].map(|()| function.block_table(0));
    // The entry has no frontier.
    for &block in &dominators.reverse_postorder[1..] {
        for &value in &function[block].insts {
            match function[value].op {
                Op::Get => {
                    let variable = variable_of(function, value);
                    last_reads[variable] = dominators.rank(block);
                    live[block] |= bit_of(variable) & !written[block];
                }
                Op::Set => {
                    let variable = variable_of(function, value);
                    written[block] |= bit_of(variable);
                    let earlier = latest[variable].replace(writes.len() as u32);
                    writes.push((block, earlier));
                }
                _ => {}
            }
        }
    }
    Accesses { latest, writes, last_reads, live, written }
}

/// Adds to each block's live variables those that pass through it.
fn spread_backwards(
    function: &Function,
    dominators: &Dominators,
    live: &mut IndexVec<Block, FirstVariables>,
    written: &IndexVec<Block, FirstVariables>,
) {
    let mut pending = Vec::new();
    for &start in dominators.reverse_postorder.iter().rev() {
        let mut next = Some(start);
        while let Some(block) = next {
            for &source in &function[block].predecessors {
                let more = live[block] & !written[source] & !live[source];
                live[source] |= more;
                if more != 0 && dominators.rank(source) >= dominators.rank(start) {
                    pending.push(source);
                }
            }
            next = pending.pop();
        }
    }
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
                    function.spare_sets.push(value);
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
