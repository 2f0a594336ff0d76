//! Block orders and the dominator tree, without recursion.

use index_vec::IndexVec;
use smallvec::SmallVec;

use crate::{Block, Function};

const UNREACHED: u32 = u32::MAX;

/// A depth-first walk from `root`. `enter` is offered each edge as target and source, and says
/// whether to follow it. Later targets go first, so that reverse postorder lists them last.
pub(crate) fn depth_first(
    function: &Function,
    root: Block,
    mut enter: impl FnMut(Block, Block) -> bool,
    mut leave: impl FnMut(Block),
) {
    let mut stack = SmallVec::<[_; 32]>::new();
    stack.push((root, function[root].terminator.targets()));
    while let Some((block, targets)) = stack.last_mut() {
        let block = *block;
        match targets.split_off_last() {
            Some(&target) if enter(target, block) => {
                stack.push((target, function[target].terminator.targets()))
            }
            Some(_) => {}
            None => {
                leave(block);
                stack.pop();
            }
        }
    }
}

pub struct Dominators {
    /// The reachable blocks, each after all that lead to it other than round a cycle.
    pub reverse_postorder: Vec<Block>,
    /// The reachable blocks, each followed by those it dominates, siblings in reverse postorder.
    pub preorder: Vec<Block>,
    nodes: IndexVec<Block, Node>,
}

#[derive(Clone, Copy)]
struct Node {
    parent: Block,
    rank: u32,
    /// The block's place in `preorder`, and how many blocks it dominates, itself included.
    start: u32,
    size: u32,
}

impl Dominators {
    pub fn new(function: &Function) -> Self {
        let mut search = Search::new(function);
        let unreached = Node { parent: Block::ENTRY, rank: UNREACHED, start: UNREACHED, size: 1 };
        let mut nodes = function.block_table(unreached);
        for (&block, parent) in search.visited.iter().zip(search.immediate_dominators(function)) {
            nodes[block].parent = search.visited[parent as usize];
        }
        for &block in &search.postorder[..search.postorder.len() - 1] {
            let Node { parent, size, .. } = nodes[block];
            nodes[parent].size += size;
        }

        search.postorder.reverse();
        let reverse_postorder = search.postorder;
        let mut preorder = search.visited;
        let mut next_free = function.block_table(0);
        for (rank, &block) in reverse_postorder.iter().enumerate() {
            let node = &mut nodes[block];
            node.rank = rank as u32;
            node.start = next_free[node.parent];
            next_free[node.parent] += node.size;
            next_free[block] = node.start + 1;
            preorder[node.start as usize] = block;
        }
        Self { reverse_postorder, preorder, nodes }
    }

    pub fn is_reachable(&self, block: Block) -> bool {
        self.nodes[block].rank != UNREACHED
    }

    /// The immediate dominator. The entry's is itself.
    pub fn parent(&self, block: Block) -> Block {
        self.nodes[block].parent
    }

    /// The place in reverse postorder.
    pub fn rank(&self, block: Block) -> u32 {
        self.nodes[block].rank
    }

    /// A block dominates itself. Both must be reachable.
    pub fn dominates(&self, ancestor: Block, block: Block) -> bool {
        self.nodes[block].start.wrapping_sub(self.nodes[ancestor].start) < self.nodes[ancestor].size
    }
}

/// A depth-first tree whose blocks are numbered in the order of their first visit.
struct Search {
    visited: Vec<Block>,
    number: IndexVec<Block, u32>,
    parent: Vec<u32>,
    postorder: Vec<Block>,
}

impl Search {
    fn new(function: &Function) -> Self {
        let mut number = function.block_table(UNREACHED);
        let [mut visited, mut postorder] = [(); 2].map(|()| Vec::with_capacity(number.len()));
        let mut parent = Vec::with_capacity(number.len());
        visited.push(Block::ENTRY);
        parent.push(0);
        number[Block::ENTRY] = 0;
        let enter = |block: Block, source: Block| {
            let is_new = number[block] == UNREACHED;
            if is_new {
                number[block] = visited.len() as u32;
                visited.push(block);
                parent.push(number[source]);
            }
            is_new
        };
        depth_first(function, Block::ENTRY, enter, |block| postorder.push(block));
        Self { visited, number, parent, postorder }
    }

    /// The Semi-NCA algorithm, on visit numbers.
    fn immediate_dominators(&self, function: &Function) -> Vec<u32> {
        let count = self.visited.len();
        let mut semi: Vec<u32> = (0..count as u32).collect();
        // The least semidominator on the compressed path from each block up to its ancestor.
        let mut least = semi.clone();
        let mut ancestor = self.parent.clone();
        let mut path = Vec::new();
        for current in (1..count).rev() {
            let predecessors = function[self.visited[current]].predecessors.iter();
            for source in predecessors.map(|&block| self.number[block]).filter(|&n| n != UNREACHED)
            {
                let mut top = source as usize;
                while ancestor[top] as usize > current {
                    path.push(top);
                    top = ancestor[top] as usize;
                }
                while let Some(below) = path.pop() {
                    least[below] = least[below].min(least[top]);
                    ancestor[below] = ancestor[top];
                    top = below;
                }
                semi[current] = semi[current].min(least[source as usize]);
            }
            least[current] = semi[current];
        }

        let mut dominator = self.parent.clone();
        for current in 1..count {
            while dominator[current] > semi[current] {
                dominator[current] = dominator[dominator[current] as usize];
            }
        }
        dominator
    }
}
