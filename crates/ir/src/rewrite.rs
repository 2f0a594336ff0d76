//! Rebuilds a function's blocks, for passes that put control flow in an instruction's place.

use index_vec::IndexVec;

use crate::{Block, Builder, Function, Terminator, Value};

/// Takes each instruction out in turn, with the builder standing where it stood. The caller places
/// it again or builds something else, and must go on until there is none left.
pub struct Rewrite {
    /// Each old block ends in the last of the pieces that it has been split into.
    last_piece: IndexVec<Block, Block>,
    started: usize,
    /// What is left of the current block, last first.
    insts: Vec<Value>,
    terminator: Terminator,
    has_aliases: bool,
}

impl Rewrite {
    pub fn new(function: &Function) -> Self {
        let last_piece = function.blocks.indices().collect();
        Self {
            last_piece,
            started: 0,
            insts: Vec::new(),
            has_aliases: false,
            terminator: Terminator::Unreachable,
        }
    }

    #[inline]
    pub fn next(&mut self, b: &mut Builder) -> Option<Value> {
        let value = self.insts.pop().or_else(|| self.next_block(b))?;
        if self.has_aliases {
            b.function.resolve_operands(value);
        }
        Some(value)
    }

    fn next_block(&mut self, b: &mut Builder) -> Option<Value> {
        while self.insts.is_empty() {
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
            self.insts.extend(b.function[block].insts.drain(..).rev());
            self.terminator = std::mem::take(&mut b.function[block].terminator);
        }
        self.insts.pop()
    }

    /// Gives the users of an instruction that was not placed again another value.
    pub fn replace(&mut self, b: &mut Builder, old: Value, new: Value) {
        self.has_aliases = true;
        b.function.alias(old, new);
    }

    /// Like [`Self::replace`] for each pair, once there is no instruction left.
    pub fn substitute(function: &mut Function, pairs: &[(Value, Value)]) {
        pairs.iter().for_each(|&(old, new)| function.alias(old, new));
        if !pairs.is_empty() {
            function.resolve_aliases();
        }
    }

    fn finish(&self, b: &mut Builder) {
        b.switch_to(Block::ENTRY);
        for block in self.last_piece.indices() {
            b.function[block]
                .predecessors
                .iter_mut()
                .for_each(|source| *source = self.last_piece[*source]);
        }
        if self.has_aliases {
            b.function.resolve_aliases();
        }
    }
}
