//! Makes the whole work group reach each barrier and each exchange between subgroups together.
//!
//! A divergent stretch that has any becomes a chain of *pieces*, in block order. Each invocation
//! holds the number of the block that it runs next, and walks past the pieces that start with
//! another. Barriers and exchanges stand between pieces, and a loop round one goes on while any
//! invocation is in it. Lanes thus meet at each merge and latch, as they do in a subgroup.

use index_vec::{IndexVec, index_vec};
use shaderd_guest::Failure;

use super::divergence;
use super::exchange::Exchange;
use crate::carry;
use crate::dominators::Dominators;
use crate::{
    Block, BlockData, Builder, Construct, Function, Inst, Module, Op, Terminator, Type, Value,
    Variable,
};

/// The next block of an invocation that has returned.
const NOWHERE: u32 = u32::MAX;

/// Takes a structured function, and leaves it unstructured and with variables. Shuffles for which
/// `is_local` holds stay in their subgroup, and run in the invocations that are active alone.
pub(super) fn enforce(
    module: &mut Module,
    exchange: &mut Exchange,
    is_local: &dyn Fn(Value) -> bool,
) -> Result<(), Failure> {
    let dominators = Dominators::new(&module.function);
    let order: Vec<_> =
        module.function.blocks.indices().filter(|&block| dominators.is_reachable(block)).collect();
    let mut stretches = divergence::stretches(module, &dominators, &order);
    let function = &mut module.function;
    let is_collective = collective_blocks(function);
    stretches.retain(|stretch| stretch.iter().any(|&block| is_collective[block]));

    carry::phis_to_variables(function, &order, |block| Some(dominators.parent(block)));
    let old = std::mem::replace(&mut function.blocks, index_vec![BlockData::default()]);
    let mut b = Builder::new(function);
    let heads_loop = |&block: &Block| is_collective[block] && is_header(&old[block]);
    if stretches.iter().copied().flatten().any(heads_loop) {
        exchange.clear_tally(&mut b);
    }
    let mut chainer = Chainer {
        new: old.iter().map(|_| b.function.add_block()).collect(),
        chain: index_vec![None; old.len()],
        piece: index_vec![None; old.len()],
        next: b.variable(Type::B32),
        results: Vec::new(),
        b,
        old,
        is_collective,
        exchange,
        is_local,
    };
    for stretch in &stretches {
        let start = chainer.b.function.add_block();
        stretch.iter().for_each(|&block| chainer.chain[block] = Some(start));
    }

    chainer.go_together(Some(Block::ENTRY));
    // For each new block, the start of the chain that it is in.
    let mut starts = chainer.b.function.block_table(None);
    for stretch in stretches {
        let start = chainer.chain[stretch[0]];
        stretch.iter().for_each(|&block| starts[chainer.new[block]] = start);
        let following = order.partition_point(|block| Some(block) <= stretch.last());
        chainer.stretch(stretch);
        chainer.go_together(order.get(following).copied());
        starts.resize(chainer.b.function.blocks.len(), start);
    }
    for &block in &order {
        if chainer.chain[block].is_none() {
            chainer.plain_block(block);
        }
    }
    let results = chainer.results;
    // No value is dead inside its chain: an invocation that has left a loop still goes round it.
    let dominators = Dominators::new(function);
    carry::stranded_values_to_variables(function, &dominators, &results, |block| {
        *starts.get(block)?
    });
    function.check_budget()
}

fn is_header(block: &BlockData) -> bool {
    matches!(block.construct, Some(Construct::Loop { .. }))
}

fn involves_others(inst: Inst) -> bool {
    matches!(inst.op, Op::WaveBallot | Op::WaveShuffle) || inst.waits()
}

/// The blocks where invocations act together, and the headers of the loops round them.
fn collective_blocks(function: &Function) -> IndexVec<Block, bool> {
    let mut is_collective = function.block_table(false);
    let mut nearest = None;
    for (block, data) in function.blocks.iter_enumerated().rev() {
        if data.insts.iter().any(|&value| involves_others(function[value])) {
            nearest = Some(block);
        }
        let end = match data.construct {
            Some(Construct::Loop { latch, .. }) => latch,
            _ => block,
        };
        is_collective[block] = nearest.is_some_and(|nearest| nearest <= end);
    }
    is_collective
}

/// Its tables are of old blocks.
struct Chainer<'a> {
    b: Builder<'a>,
    old: IndexVec<Block, BlockData>,
    is_collective: IndexVec<Block, bool>,
    /// Where a block's instructions start now.
    new: IndexVec<Block, Block>,
    /// The new block that starts the chain which a block is in.
    chain: IndexVec<Block, Option<Block>>,
    /// The first block of a block's piece.
    piece: IndexVec<Block, Option<Block>>,
    next: Variable,
    /// Each exchange, and the block where the active invocations take its result.
    results: Vec<(Value, Block)>,
    exchange: &'a Exchange,
    is_local: &'a dyn Fn(Value) -> bool,
}

impl Chainer<'_> {
    /// Ends the current block, which the whole group has reached or which leads to no chain.
    fn go_together(&mut self, target: Option<Block>) {
        let Some(target) = target else { return self.b.terminate(Terminator::Return) };
        if self.chain[target].is_some() {
            self.set_next(target.raw());
        }
        self.b.jump(self.chain[target].unwrap_or(self.new[target]));
    }

    fn plain_block(&mut self, block: Block) {
        self.b.switch_to(self.new[block]);
        self.b.function[self.new[block]].insts = std::mem::take(&mut self.old[block].insts);
        self.end_block(
            block,
            |this, target| this.chain[target].is_none(),
            |this, target| this.go_together(Some(target)),
        );
    }

    /// Leaves the builder at the end of the chain.
    fn stretch(&mut self, stretch: &[Block]) {
        self.find_pieces(stretch);
        self.b.switch_to(self.chain[stretch[0]].expect("the stretch has a chain"));
        let pieces: Vec<_> = stretch.chunk_by(|&x, &y| self.piece[x] == self.piece[y]).collect();
        let mut loops = Vec::new();
        let mut carried_on = None;
        for (index, piece) in pieces.iter().enumerate() {
            let first = piece[0];
            if let (true, Some(Construct::Loop { latch, .. })) =
                (self.is_collective[first], self.old[first].construct)
            {
                let top = self.b.function.add_block();
                self.b.jump(top);
                self.b.switch_to(top);
                loops.push((first, latch, top));
            }
            let active = carried_on.unwrap_or_else(|| self.is_next(first));
            let following = pieces.get(index + 1).map(|piece| piece[0]);
            carried_on = self.hands_over_whole(piece, following).then_some(active);
            self.write_piece(piece, active);
            if let Some((header, _, top)) = loops.pop_if(|open| Some(&open.1) == piece.last()) {
                let goes_round = self.is_next(header);
                let again = self.exchange.any(&mut self.b, goes_round);
                let after = self.b.function.add_block();
                self.b.branch(again, top, after);
                self.b.switch_to(after);
            }
        }
    }

    /// A piece has one way in. It holds a loop whole, unless the group goes round that together.
    fn find_pieces(&mut self, stretch: &[Block]) {
        let mut current = None;
        for &block in stretch {
            let data = &self.old[block];
            let mut sources = data.predecessors.iter().filter(|&&source| source < block);
            if current.is_none()
                || self.is_collective[block]
                || sources.any(|&source| self.piece[source] != current)
            {
                current = Some(block);
            }
            self.piece[block] = current;
            if matches!(data.terminator, Terminator::Jump(to) if to <= block && self.is_collective[to])
            {
                current = None;
            }
        }
    }

    /// Whether the next piece runs in the same invocations as this one.
    fn hands_over_whole(&self, piece: &[Block], following: Option<Block>) -> bool {
        let is_inside = |block: &Block| self.piece[*block] == Some(piece[0]);
        let stays = |block: &&Block| is_inside(block) && !self.is_collective[**block];
        let targets = |block: &Block| self.old[*block].terminator.targets();
        let mut exits = piece.iter().flat_map(targets).filter(|target| !stays(target));
        let Some(&next) = exits.next() else { return false };
        Some(next) == following
            && exits.all(|&other| other == next)
            && piece.iter().all(|block| !targets(block).is_empty())
            && self.old[next].predecessors.iter().all(is_inside)
    }

    fn write_piece(&mut self, piece: &[Block], active: Value) {
        let first = piece[0];
        let mut after = self.b.function.add_block();
        self.b.branch(active, self.new[first], after);
        for &block in piece {
            self.b.switch_to(self.new[block]);
            for value in std::mem::take(&mut self.old[block].insts) {
                if involves_others(self.b.function[value]) && !(self.is_local)(value) {
                    after = self.interrupt(value, active, after);
                } else {
                    self.b.place(value);
                }
            }
            if self.old[block].terminator == Terminator::Return {
                self.set_next(NOWHERE);
                self.b.jump(after);
                continue;
            }
            let stays = |this: &Self, target: Block| {
                this.piece[target] == Some(first) && !this.is_collective[target]
            };
            self.end_block(block, stays, |this, target| {
                this.set_next(target.raw());
                this.b.jump(after);
            });
        }
        self.b.switch_to(after);
    }

    /// Has all invocations run one instruction of a piece. Returns where the rest of it ends.
    fn interrupt(&mut self, value: Value, active: Value, after: Block) -> Block {
        let b = &mut self.b;
        b.jump(after);
        b.switch_to(after);
        if b.function[value].op == Op::WaveBallot {
            let vote = b.function.operands(value)[0];
            let no = b.bool(false);
            b.function.operands_mut(value)[0] =
                b.append(Op::Select, Type::Bool, 0, &[active, vote, no]);
        }
        b.place(value);
        let [rest, end] = [(); 2].map(|()| b.function.add_block());
        b.branch(active, rest, end);
        b.switch_to(rest);
        self.results.push((value, rest));
        end
    }

    /// Gives the current block an old one's terminator. `detour` ends a block on each edge that
    /// is not `direct`.
    fn end_block(
        &mut self,
        block: Block,
        direct: impl Fn(&Self, Block) -> bool,
        detour: impl Fn(&mut Self, Block),
    ) {
        let mut terminator = std::mem::take(&mut self.old[block].terminator);
        let source = self.b.block();
        for target in terminator.targets_mut() {
            if direct(self, *target) {
                *target = self.new[*target];
            } else {
                let edge = self.b.function.add_block();
                self.b.switch_to(edge);
                detour(self, std::mem::replace(target, edge));
            }
        }
        self.b.switch_to(source);
        self.b.terminate(terminator);
    }

    fn set_next(&mut self, number: u32) {
        let number = self.b.word(number);
        self.b.write(self.next, number);
    }

    fn is_next(&mut self, block: Block) -> Value {
        let next = self.b.read(self.next);
        self.b.op_word(Op::IEq, next, block.raw())
    }
}
