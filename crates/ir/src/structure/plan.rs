//! Decides where each block goes: inside which loop, and under or after which other block.

use index_vec::IndexVec;
use shaderd_guest::Failure;
use smallvec::SmallVec;

use super::loops::{NaturalLoops, check_depth};
use crate::dominators::Dominators;
use crate::{Block, Function};

/// The inside of a loop, named by its header, or the function outside all loops.
pub(super) type Scope = Option<Block>;

#[derive(Default)]
pub(super) struct Placement {
    /// For a header, the scope that its whole loop lies in.
    pub scope: Scope,
    pub is_header: bool,
    /// The only block that leads here, if this one is written in the place of that edge.
    pub inline_in: Option<Block>,
    /// Where the branches that this block starts meet again, latest first.
    pub joins: SmallVec<[Block; 2]>,
    /// What comes after the loop that this block heads, latest first.
    pub exits: SmallVec<[Block; 2]>,
    /// How many blocks go under or after this one.
    pub size: u32,
    depth: u32,
}

pub(super) struct Plan {
    placements: IndexVec<Block, Placement>,
}

impl std::ops::Index<Block> for Plan {
    type Output = Placement;

    fn index(&self, block: Block) -> &Placement {
        &self.placements[block]
    }
}

impl Plan {
    pub fn new(function: &Function, dominators: &Dominators) -> Result<Self, Failure> {
        let loops = NaturalLoops::find(function, dominators)?;
        let mut plan = Self { placements: function.new_block_table() };
        let forward_sources = |block: Block| {
            function[block]
                .predecessors
                .iter()
                .copied()
                .filter(move |&source| dominators.rank(source) < dominators.rank(block))
        };

        for &block in &dominators.reverse_postorder[1..] {
            let shared = forward_sources(block)
                .map(|source| plan.inside(source))
                .reduce(|a, b| plan.common_scope(a, b));
            let scope = plan.leave_loops(function, &loops, shared.flatten(), block);
            let is_header = loops.is_header(block);
            let depth = plan.depth(scope) + u32::from(is_header);
            check_depth(depth)?;
            plan.placements[block] = Placement { scope, is_header, depth, ..Placement::default() };
        }

        for &block in dominators.reverse_postorder[1..].iter().rev() {
            let dominator = dominators.parent(block);
            let scope = plan[block].scope;
            let loop_left = plan
                .outward_from(plan.inside(dominator))
                .take_while(|&header| Some(header) != scope)
                .last();
            match loop_left {
                Some(header) => plan.placements[header].exits.push(block),
                None if forward_sources(block).count() == 1 => {
                    plan.placements[block].inline_in = Some(dominator)
                }
                None => plan.placements[dominator].joins.push(block),
            }
            plan.placements[loop_left.unwrap_or(dominator)].size += plan[block].size + 1;
        }
        Ok(plan)
    }

    /// The scope of `block`, all of whose predecessors lie in `scope`. A loop whose exit the guest
    /// names keeps the blocks on the way there; any other ends where its cycles do.
    fn leave_loops(
        &self,
        function: &Function,
        loops: &NaturalLoops,
        scope: Scope,
        block: Block,
    ) -> Scope {
        let mut result = scope;
        for header in self.outward_from(scope) {
            let leaves = match function[header].loop_exit {
                Some(exit) => exit == block,
                None => result == Some(header),
            };
            if loops.contains(header, block) {
                break;
            } else if leaves {
                result = self[header].scope;
            }
        }
        result
    }

    /// The scope of a block's own instructions.
    fn inside(&self, block: Block) -> Scope {
        if self[block].is_header { Some(block) } else { self[block].scope }
    }

    fn depth(&self, scope: Scope) -> u32 {
        scope.map_or(0, |header| self[header].depth)
    }

    fn outward_from(&self, scope: Scope) -> impl Iterator<Item = Block> {
        std::iter::successors(scope, |&header| self[header].scope)
    }

    fn common_scope(&self, mut a: Scope, mut b: Scope) -> Scope {
        while a != b {
            let deeper = if self.depth(a) >= self.depth(b) { &mut a } else { &mut b };
            *deeper = self[(*deeper)?].scope;
        }
        a
    }
}
