//! The natural loops of a reducible graph. A loop is named by its header.

use index_vec::IndexVec;
use shaderd_guest::Failure;

use crate::dominators::Dominators;
use crate::{Block, Function, limits};

pub(super) fn check_depth(depth: u32) -> Result<(), Failure> {
    limits::check(depth as usize, limits::LOOP_DEPTH as usize, "nested loops")
}

pub(super) struct NaturalLoops {
    is_header: IndexVec<Block, bool>,
    /// The innermost loop around each block, not counting the one that it heads.
    around: IndexVec<Block, Option<Block>>,
}

impl NaturalLoops {
    pub fn find(function: &Function, dominators: &Dominators) -> Result<Self, Failure> {
        let mut loops =
            Self { is_header: function.block_table(false), around: function.block_table(None) };
        let mut height = function.block_table(0);
        let mut pending = Vec::new();
        // Inner loops come first, so that an outer one can take each of them whole.
        for &header in dominators.reverse_postorder.iter().rev() {
            pending.extend(
                function[header]
                    .predecessors
                    .iter()
                    .filter(|&&source| dominators.dominates(header, source)),
            );
            loops.is_header[header] = !pending.is_empty();
            let mut inner_height = 0;
            while let Some(block) = pending.pop() {
                let outermost = loops.outward_from(block).last().unwrap_or(block);
                if outermost != header {
                    loops.around[outermost] = Some(header);
                    inner_height = inner_height.max(height[outermost]);
                    pending.extend_from_slice(&function[outermost].predecessors);
                }
            }
            height[header] = inner_height + u32::from(loops.is_header[header]);
            check_depth(height[header])?;
        }
        Ok(loops)
    }

    pub fn is_header(&self, block: Block) -> bool {
        self.is_header[block]
    }

    /// Whether `block` can reach the header again without leaving its loop.
    pub fn contains(&self, header: Block, block: Block) -> bool {
        self.outward_from(block).any(|outer| outer == header)
    }

    fn outward_from(&self, block: Block) -> impl Iterator<Item = Block> {
        std::iter::successors(Some(block), |&block| self.around[block])
    }
}
