//! Turns the graph's nodes into blocks.

use hashbrown::HashMap;
use shaderd_guest::{Failure, Refusal, Stage};
use shaderd_ir::{Block, Op, Terminator, Value};

use super::{Lifted, Lifter};
use crate::flow::{Action, Graph, Node, Place};

type Blocks = HashMap<Place, Block>;

impl Lifter<'_, '_> {
    pub fn graph(&mut self, graph: &Graph) -> Lifted {
        let blocks: Blocks =
            graph.nodes.keys().map(|&place| (place, self.b.function.add_block())).collect();
        self.b.jump(blocks[&graph.entry]);
        for (place, node) in &graph.nodes {
            self.b.switch_to(blocks[place]);
            let mut offset = place.offset;
            while offset < node.end {
                let i = self.code.instruction(offset).map_err(already_decoded)?;
                self.instruction(i).map_err(|failure| i.blame(failure))?;
                self.b.function.check_budget()?;
                offset = self.code.skip_schedule(offset + 8);
            }
            self.leave(node, &blocks)?;
            self.name_loop_exit(graph, node, &blocks);
        }
        Ok(())
    }

    /// If a push comes before a loop, its header is the next node or the one after that.
    fn name_loop_exit(&mut self, graph: &Graph, node: &Node, blocks: &Blocks) {
        let Some(&exit) = node.reconvergence.and_then(|exit| blocks.get(&exit)) else { return };
        let successor = |node: &Node| match node {
            Node { action: Action::Go(next), otherwise: None, .. } => Some(*next),
            _ => None,
        };
        let following = std::iter::successors(successor(node), |place| {
            Some(&graph.nodes[place])
                .filter(|node| node.reconvergence.is_none())
                .and_then(successor)
        });
        following.take(2).for_each(|place| self.b.function[blocks[&place]].loop_exit = Some(exit));
    }

    fn leave(&mut self, node: &Node, blocks: &Blocks) -> Lifted {
        if let Some((i, otherwise)) = node.otherwise {
            let parts = [self.predicate(i.guard()), self.test_flags(i.bits(0, 5))];
            let condition = self.b.op(Op::BoolAnd, &parts);
            if let Action::Go(target) = node.action {
                self.b.branch(condition, blocks[&target], blocks[&otherwise]);
                return Ok(());
            }
            let taken = self.b.function.add_block();
            self.b.branch(condition, taken, blocks[&otherwise]);
            self.b.switch_to(taken);
        }
        let terminator = match &node.action {
            Action::Go(target) => Terminator::Jump(blocks[target]),
            Action::Exit => {
                if self.module.stage != Stage::Compute {
                    self.end_graphics()?;
                }
                Terminator::Return
            }
            // Only a table that is still unknown has no case.
            Action::Dispatch(_, cases) if cases.is_empty() => Terminator::Unreachable,
            Action::Dispatch(i, cases) => {
                let targets = cases.iter().map(|(_, place)| blocks[place]).collect();
                let cases = cases[..cases.len() - 1].iter().map(|&(value, _)| value).collect();
                Terminator::Switch { selector: self.read(i.a()), cases, targets }
            }
        };
        self.b.terminate(terminator);
        Ok(())
    }

    /// Builds `body` so that it runs only if `condition` holds.
    pub fn when(&mut self, condition: Value, body: impl FnOnce(&mut Self) -> Lifted) -> Lifted {
        if let Some(bit) = self.b.function.bits(condition) {
            return if bit != 0 { body(self) } else { Ok(()) };
        }
        let [inside, after] = [(); 2].map(|()| self.b.function.add_block());
        self.b.branch(condition, inside, after);
        self.b.switch_to(inside);
        body(self)?;
        self.b.jump(after);
        self.b.switch_to(after);
        Ok(())
    }
}

fn already_decoded(refusal: Refusal) -> Failure {
    Failure::internal(format!("an instruction of the graph does not decode: {refusal}"))
}
