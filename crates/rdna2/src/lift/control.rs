//! Turns the graph's nodes into blocks.

use std::ops::Range;

use shaderd_guest::Failure;
use shaderd_ir::{Block, Guard, Op, Terminator, Value, Variable};
use smallvec::SmallVec;

use super::forks::Fork;
use super::{Lifted, Lifter, Modes};
use crate::decode::Operand;
use crate::flow::cells::{Cell, Cells, SCC, SURVIVORS, TAKEN};
use crate::flow::{Action, Exit, Graph, Step};
use crate::masks::{Edge, Formula, Kind};

/// Stands for the block that is being built, where registers are still at hand. No edge leads here.
const GOES_ON: Block = Block::ENTRY;

/// Where a node is entered. A fork's block is where its sides meet again.
struct Entry {
    block: Block,
    fork: Option<Fork>,
}

/// A block on an edge, for changes to registers that the node's other edge must not see.
struct Detour {
    block: Block,
    target: Block,
    spoilt: Vec<Cell>,
    /// The first cell of each wave64 mask whose halves become one bit.
    pairs: Vec<Cell>,
    writes: Writes,
}

type Writes = SmallVec<[(Variable, Value); 4]>;

impl Lifter<'_, '_> {
    pub fn graph(&mut self, graph: &Graph, modes: &Modes) -> Lifted {
        self.hand_over(0);
        self.b.function.blocks.reserve(2 * graph.nodes.len());
        let entry = |node: usize| {
            let fork = self.find_fork(graph, node);
            let only_follows = match graph.nodes[node].predecessors[..] {
                [before] => before + 1 == node && matches!(graph.nodes[before].exit, Exit::Jump(_)),
                ref others => others.is_empty(),
            };
            let has_no_block = only_follows || fork.is_some_and(|fork| fork.steps.is_none());
            Entry { block: if has_no_block { GOES_ON } else { self.b.function.add_block() }, fork }
        };
        let entries: Vec<_> = (0..graph.nodes.len()).map(entry).collect();
        self.go_to(entries[0].block);
        for (node, &Entry { block, fork }) in entries.iter().enumerate() {
            let (count, mut done) = (graph.steps(node).len(), 0);
            if let Some(Fork { exec, entries: sides, steps }) = fork {
                done = steps.unwrap_or(count);
                for (side, assumed) in sides.into_iter().zip([!exec, exec]) {
                    self.enter(node);
                    self.registers.assumed = assumed;
                    self.steps(side, node, 0..done, modes)?;
                    match steps {
                        Some(_) => self.b.jump(block),
                        None => self.leave(graph, node, &entries)?,
                    }
                }
                self.registers.assumed = Formula::TRUE;
                if steps.is_none() {
                    continue;
                }
            } else if !self.enter(node) {
                continue;
            }
            self.steps(block, node, done..count, modes)?;
            self.leave(graph, node, &entries)?;
        }
        Ok(())
    }

    fn go_to(&mut self, block: Block) {
        if block != GOES_ON {
            self.b.jump(block);
        }
    }

    /// False if no lane gets to the node.
    fn enter(&mut self, node: usize) -> bool {
        let state = self.masks.states[node].as_ref();
        state.inspect(|state| self.masks.tracker.enter(node, state)).is_some()
    }

    /// Starts a block with some of a node's steps.
    fn steps(&mut self, block: Block, node: usize, range: Range<usize>, modes: &Modes) -> Lifted {
        let graph = self.masks.tracker.graph;
        let (steps, first) = (graph.steps(node), graph.first_step(node));
        if block != GOES_ON {
            self.b.switch_to(block);
        }
        self.run = Default::default();
        self.registers.ballots.clear();
        self.registers.predication.forget();
        for index in range {
            let step = &steps[index];
            self.mode = modes.before(first + index);
            self.step(&steps[index..]).map_err(|failure| step.i.blame(failure))?;
            self.masks.tracker.step(step);
            (self.registers.gathered, self.registers.vote) = (Cells::default(), None);
            self.b.function.check_budget()?;
        }
        self.close_region();
        Ok(())
    }

    /// Lifts the first of `steps`.
    fn step(&mut self, steps: &[Step]) -> Lifted {
        let step = &steps[0];
        match step.action {
            Action::Nothing => return Ok(()),
            Action::Vector { mask_out, .. } => return self.vector_step(steps, mask_out),
            _ => self.close_region(),
        }
        match step.action {
            Action::Logic(ref logic) => self.logic(logic),
            Action::Spill(slot) => self.spill(step.i, slot),
            Action::Reload(slot) => self.reload(step.i, slot),
            _ => self.dispatch(step),
        }
    }

    pub fn dispatch(&mut self, step: &Step) -> Lifted {
        let handler = super::handler(step.i.opcode);
        handler.ok_or_else(|| Failure::unsupported("the instruction"))?(self, step.i)
    }

    fn leave(&mut self, graph: &Graph, node: usize, entries: &[Entry]) -> Lifted {
        if graph.passes_scc_on(node) && self.masks.tracker.needs_ballot(SCC) {
            let scc = self.scc();
            self.set_scc(scc);
            self.registers.vote = None;
        }
        for cell in graph.numbers_after(node).iter() {
            if self.masks.tracker.needs_ballot(cell) {
                self.word(cell);
            }
        }
        self.registers.gathered = Cells::default();
        self.masks.tracker.leave(node);
        let is_vote = self.masks.votes[node];
        let mut edges = self.masks.tracker.edges(node, is_vote);
        for edge in &mut edges {
            edge.take_if(|edge| self.truth(edge.1) == Some(false));
            edge.inspect(|edge| self.hand_over(edge.0));
        }
        let (mut writes, mut detours) = (self.split_selects(edges), Vec::new());
        let mut block_for = |edge: Option<Edge>| {
            let (target, _) = edge?;
            let Entry { block, fork } = entries[target];
            let side = fork.and_then(|fork| Some((fork, self.masks.exec_on(node, target)?)));
            let block =
                side.map_or(block, |(fork, is_active)| fork.entries[usize::from(is_active)]);
            let Some(detour) = self.detour((node, target), block, &mut writes) else {
                return Some(block);
            };
            detours.push(detour);
            detours.last().map(|detour| detour.block)
        };
        let edges = [block_for(edges[0]), block_for(edges[1])];
        match (edges, graph.nodes[node].exit) {
            ([Some(any), Some(none)], Exit::Branch { test, .. }) => {
                let content = self.masks.tracker.test(test);
                let mut condition = match (test, content.kind) {
                    (SCC, _) => self.bit(SCC),
                    (TAKEN, _) => {
                        let word = self.word(TAKEN);
                        self.b.op_word(Op::INe, word, 0)
                    }
                    (_, Kind::Number) => {
                        let is_zero = self.is_zero(test);
                        self.b.op(Op::BoolNot, &[is_zero])
                    }
                    _ => self.mask_bit(Operand::Scalar(test as u8)),
                };
                if is_vote && matches!(content.kind, Kind::Agreed | Kind::Mask) {
                    condition = self.any(condition);
                }
                self.b.branch(condition, any, none);
            }
            ([Some(target), _] | [_, Some(target)], _) => self.go_to(target),
            ([None, None], _) => {
                self.end_stage()?;
                self.b.terminate(Terminator::Return);
            }
        }
        for Detour { block, target, spoilt, pairs, writes } in detours {
            self.b.switch_to(block);
            writes.into_iter().for_each(|(variable, value)| self.b.write(variable, value));
            for cell in pairs {
                let bit = self.mask_bit(Operand::Scalar(cell as u8));
                (cell..cell + 2).for_each(|half| self.set_bit(half, bit));
            }
            let (zero, no) = (self.b.word(0), self.b.bool(false));
            for cell in spoilt {
                self.set_word(cell, zero);
                self.set_bit(cell, no);
            }
            self.go_to(target);
        }
        Ok(())
    }

    /// If a branch decides the last selects, leaves the second edge's values and gives the first's.
    fn split_selects(&mut self, edges: [Option<Edge>; 2]) -> Writes {
        match (self.run.guard, edges) {
            (Some((exec, condition)), [Some((_, first)), Some((_, second))])
                if first == !second && (first == exec || second == exec) =>
            {
                self.registers.predication.split(&mut self.b, Guard(condition, first == exec))
            }
            _ => Writes::new(),
        }
    }

    /// Takes the `writes`.
    fn detour(
        &mut self,
        (node, target): (usize, usize),
        block: Block,
        writes: &mut Writes,
    ) -> Option<Detour> {
        let (tracker, wanted) = (&self.masks.tracker, &self.masks.states[target].as_ref()?.cells);
        let is_paired = |&(cell, index): &(Cell, usize)| {
            wanted[index].kind.is_mask()
                && wanted[index] == wanted[index + 1]
                && wanted[index].formula.truth().is_none()
                && tracker.cells[cell].formula != tracker.cells[cell + 1].formula
        };
        let pairs: Vec<_> =
            tracker.graph.live_pairs(target).filter(is_paired).map(|pair| pair.0).collect();
        let spoilt = self.masks.spoilt_cells(node, target);
        (pairs.len() + spoilt.len() + writes.len() > 0).then(|| Detour {
            block: self.b.function.add_block(),
            target: block,
            spoilt,
            pairs,
            writes: std::mem::take(writes),
        })
    }

    /// Gives the lane its bit of each number that the target keeps as a mask.
    fn hand_over(&mut self, target: usize) {
        let graph = self.masks.tracker.graph;
        let Some(state) = &self.masks.states[target] else { return };
        let mut cells = SmallVec::<[Cell; 8]>::new();
        for (index, wanted) in state.cells.iter().enumerate() {
            if wanted.kind.is_mask() && wanted.formula.truth().is_none() {
                let cell = graph.live_cell(target, index);
                let held = self.masks.tracker.cells[cell];
                let is_unset = held.formula.truth().is_some() || !held.kind.is_mask();
                cells.extend((is_unset && cell != SURVIVORS).then_some(cell));
            }
        }
        for cell in cells {
            let bit = self.bit(cell);
            self.set_bit(cell, bit);
        }
    }
}
