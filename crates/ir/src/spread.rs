//! Spreads sets of bits through a function's graph until none grows.

use std::ops::BitOr;

use index_vec::IndexVec;

use crate::{Block, Function};

/// What reaches each block, if each hands what `through` gives to its `neighbours`. The last call
/// of `through` for a block has all that reaches it.
pub(crate) fn spread<'f, Set: Copy + Default + PartialEq + BitOr<Output = Set>>(
    f: &'f Function,
    mut through: impl FnMut(Block, Set) -> Set,
    neighbours: impl Fn(Block) -> &'f [Block],
) -> IndexVec<Block, Set> {
    let mut reaching = f.block_table(Set::default());
    let mut work: Vec<_> = f.blocks.indices().collect();
    while let Some(block) = work.pop() {
        let leaving = through(block, reaching[block]);
        for &next in neighbours(block) {
            if reaching[next] | leaving != reaching[next] {
                reaching[next] = reaching[next] | leaving;
                work.push(next);
            }
        }
    }
    reaching
}
