//! Turns the graph's nodes into blocks, and EXEC into branches round vector instructions.

use shaderd_guest::Failure;
use shaderd_ir::{Block, Op, Terminator, Value};

use super::{Lifted, Lifter, Modes, lanes};
use crate::decode::{Image, Opcode, Operand};
use crate::flow::cells::{Cell, Cells, SCC, SURVIVORS, TAKEN};
use crate::flow::{Action, Company, Exit, Graph, Step};
use crate::masks::{Formula, Kind};

/// A block on an edge, for changes to registers that the node's other edge must not see.
struct Detour {
    block: Block,
    target: usize,
    spoilt: Vec<Cell>,
    /// The first cell of each wave64 mask whose halves become one bit.
    pairs: Vec<Cell>,
}

impl Lifter<'_, '_> {
    pub fn graph(&mut self, graph: &Graph, modes: &Modes) -> Lifted {
        let blocks: Vec<_> = graph.nodes.iter().map(|_| self.b.function.add_block()).collect();
        self.hand_over(0);
        self.b.jump(blocks[0]);
        for (node, &block) in blocks.iter().enumerate() {
            let Some(state) = &self.masks.states[node] else { continue };
            self.masks.tracker.enter(node, state);
            self.b.switch_to(block);
            self.registers.ballots.clear();
            for (index, step) in (graph.first_step(node)..).zip(graph.steps(node)) {
                self.mode = modes.before(index);
                self.step(step).map_err(|failure| step.i.blame(failure))?;
                self.masks.tracker.step(step);
                (self.registers.gathered, self.registers.vote) = (Cells::default(), None);
                self.b.function.check_budget()?;
            }
            self.close_region();
            self.leave(graph, node, &blocks)?;
        }
        Ok(())
    }

    fn step(&mut self, step: &Step) -> Lifted {
        match step.action {
            Action::Nothing => return Ok(()),
            Action::Vector { mask_out, .. } => return self.vector_step(step, mask_out),
            _ => self.close_region(),
        }
        match step.action {
            Action::Logic(logic) => self.logic(&logic),
            Action::Spill(slot) => self.spill(step.i, slot),
            Action::Reload(slot) => self.reload(step.i, slot),
            _ => self.dispatch(step),
        }
    }

    fn dispatch(&mut self, step: &Step) -> Lifted {
        let handler = super::handler(step.i.opcode);
        handler.ok_or_else(|| Failure::unsupported("the instruction"))?(self, step.i)
    }

    /// Most run in a region that only active lanes enter. The rest run in every lane, and select.
    fn vector_step(&mut self, step: &Step, mask_out: Operand) -> Lifted {
        for cell in step.reads.iter() {
            if self.masks.tracker.needs_ballot(cell) {
                self.close_region();
                if cell == SCC {
                    self.scc()
                } else {
                    self.word(cell)
                };
            }
        }
        let is_active = self.masks.tracker.exec().truth();
        let is_for_all = step.company != Company::None
            || mask_out != Operand::Null
            || step.i.opcode == Opcode::Export
            || matches!(step.i.opcode, Opcode::Image(opcode) if takes_derivatives(opcode));
        if !is_for_all {
            match is_active {
                Some(false) => return Ok(()),
                None => self.open_region(),
                Some(true) => {}
            }
            return self.dispatch(step);
        }

        self.close_region();
        let exec = self.exec();
        self.registers.write_enable = is_active.is_none_or(|active| !active).then_some(exec);
        if let Some(dpp) = step.i.dpp() {
            self.begin_dpp(step.i, dpp)?;
        }
        let is_alu_or_shuffle =
            matches!(step.i.opcode, Opcode::Vector(_)) || lanes::handler(step.i.opcode).is_some();
        let shared = &self.launch.wave.shared_vectors;
        let shared = step.vectors.start.max(shared.start)..step.vectors.end.min(shared.end);
        if shared.is_empty() || is_alu_or_shuffle {
            self.dispatch(step)?;
        } else {
            self.when(exec, |lifter| lifter.dispatch(step))?;
        }
        let written = self.registers.write_enable.take().unwrap_or(exec);
        self.registers.shuffled = None;
        shared.for_each(|register| self.share_between_halves(register as u8, written));
        Ok(())
    }

    fn open_region(&mut self) {
        if self.registers.region_end.is_none() {
            let exec = self.exec();
            self.registers.region_end = Some(self.begin_if(exec));
        }
    }

    fn close_region(&mut self) {
        if let Some(after) = self.registers.region_end.take() {
            self.end_if(after);
        }
    }

    fn begin_if(&mut self, condition: Value) -> Block {
        let [inside, after] = [(); 2].map(|()| self.b.function.add_block());
        self.b.branch(condition, inside, after);
        self.b.switch_to(inside);
        after
    }

    fn end_if(&mut self, after: Block) {
        self.b.jump(after);
        self.b.switch_to(after);
    }

    /// Builds `body` so that it runs only if `condition` holds.
    pub fn when(&mut self, condition: Value, body: impl FnOnce(&mut Self) -> Lifted) -> Lifted {
        if let Some(bit) = self.b.function.bits(condition) {
            return if bit != 0 { body(self) } else { Ok(()) };
        }
        let after = self.begin_if(condition);
        body(self)?;
        self.end_if(after);
        Ok(())
    }

    fn leave(&mut self, graph: &Graph, node: usize, blocks: &[Block]) -> Lifted {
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
        let edges = self.masks.tracker.edges(node, is_vote);
        edges.iter().flatten().for_each(|&(target, _)| self.hand_over(target));
        let detours = edges.map(|edge| self.detour(node, edge?.0));
        let edges = [0, 1]
            .map(|n| Some(detours[n].as_ref().map_or(blocks[edges[n]?.0], |detour| detour.block)));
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
            ([Some(target), _] | [_, Some(target)], _) => self.b.jump(target),
            ([None, None], _) => {
                self.end_stage()?;
                self.b.terminate(Terminator::Return);
            }
        }
        for Detour { block, target, spoilt, pairs } in detours.into_iter().flatten() {
            self.b.switch_to(block);
            for cell in pairs {
                let bit = self.mask_bit(Operand::Scalar(cell as u8));
                (cell..cell + 2).for_each(|half| self.set_bit(half, bit));
            }
            let (zero, no) = (self.b.word(0), self.b.bool(false));
            for cell in spoilt {
                self.set_word(cell, zero);
                self.set_bit(cell, no);
            }
            self.b.jump(blocks[target]);
        }
        Ok(())
    }

    fn detour(&mut self, node: usize, target: usize) -> Option<Detour> {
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
        (pairs.len() + spoilt.len() > 0).then(|| Detour {
            block: self.b.function.add_block(),
            target,
            spoilt,
            pairs,
        })
    }

    /// Gives the lane its bit of each number that the target keeps as a mask.
    fn hand_over(&mut self, target: usize) {
        let graph = self.masks.tracker.graph;
        for (index, cell) in graph.live_cells(target).enumerate() {
            let wanted = self.masks.states[target].as_ref().map(|state| state.cells[index]);
            let Some(wanted) = wanted.filter(|_| cell != SURVIVORS) else { continue };
            let held = self.masks.tracker.cells[cell];
            let is_known = matches!(held.formula, Formula::TRUE | Formula::FALSE);
            if wanted.kind.is_mask()
                && wanted.kind != Kind::Lost
                && (is_known || !held.kind.is_mask())
            {
                let bit = self.bit(cell);
                self.set_bit(cell, bit);
            }
        }
    }
}

/// Whether the host works out a level of detail from the quad's coordinates.
fn takes_derivatives(opcode: Image) -> bool {
    let mut parts = Opcode::Image(opcode).mnemonic().split('_').skip(1);
    match parts.next() {
        Some("sample") => parts.all(|part| !matches!(part, "l" | "lz" | "d" | "cd")),
        _ => opcode == Image::image_get_lod,
    }
}
