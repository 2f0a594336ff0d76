//! Rebuilds a function's blocks, for passes that put control flow in an instruction's place.

use index_vec::IndexVec;

use crate::{Block, Builder, Function, Terminator, Value};

/// Takes each instruction out in turn, with the builder standing where it stood. The caller places
/// it again or builds something else, and must go on until there is none left.
pub struct Rewrite {
    /// Each old block ends in the last of the pieces that it has been split into.
    last_piece: IndexVec<Block, Block>,
    started: usize,
    insts: std::vec::IntoIter<Value>,
    terminator: Terminator,
}

impl Rewrite {
    pub fn new(function: &Function) -> Self {
        let last_piece = function.blocks.indices().collect();
        Self {
            last_piece,
            started: 0,
            insts: Vec::new().into_iter(),
            terminator: Terminator::Unreachable,
        }
    }

    pub fn next(&mut self, b: &mut Builder) -> Option<Value> {
        loop {
            if let Some(value) = self.insts.next() {
                b.function.resolve_operands(value);
                return Some(value);
            }
            if let Some(finished) = self.started.checked_sub(1) {
                let last = b.block();
                self.last_piece[finished] = last;
                b.function[last].terminator = std::mem::take(&mut self.terminator);
            }
            if self.started == self.last_piece.len() {
                self.finish(b);
                return None;
            }
            let block = Block::new(self.started);
            self.started += 1;
            b.switch_to(block);
            self.insts = std::mem::take(&mut b.function[block].insts).into_iter();
            self.terminator = std::mem::take(&mut b.function[block].terminator);
        }
    }

    /// Gives the users of an instruction that was not placed again another value.
    pub fn replace(&self, b: &mut Builder, old: Value, new: Value) {
        b.function.alias(old, new);
    }

    /// Like [`Self::replace`] for each pair, once there is no instruction left.
    pub fn substitute(function: &mut Function, pairs: &[(Value, Value)]) {
        pairs.iter().for_each(|&(old, new)| function.alias(old, new));
        function.resolve_aliases();
    }

    fn finish(&self, b: &mut Builder) {
        b.switch_to(Block::ENTRY);
        for block in self.last_piece.indices() {
            b.function[block]
                .predecessors
                .iter_mut()
                .for_each(|source| *source = self.last_piece[*source]);
        }
        b.function.resolve_aliases();
    }
}
