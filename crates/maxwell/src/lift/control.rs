//! Turns the graph's nodes into blocks.

use hashbrown::HashMap;
use shaderd_guest::Stage;
use shaderd_ir::{Block, Op, Terminator, Value};

use super::{Lifted, Lifter};
use crate::flow::{Action, Graph, Node, Place};

type Blocks = HashMap<Place, Block>;

impl Lifter<'_, '_> {
    /// A node that only follows another goes on in its block, where registers are still at hand.
    pub fn graph(&mut self, graph: &Graph) -> Lifted {
        self.watch_table_loads(graph);
        let starts = graph.block_starts();
        let blocks: Blocks =
            starts.iter().map(|&place| (place, self.b.function.add_block())).collect();
        match blocks.get(&graph.entry) {
            Some(&entry) => self.b.jump(entry),
            None => self.chain(graph, graph.entry, &blocks)?,
        }
        starts.into_iter().try_for_each(|place| {
            self.b.switch_to(blocks[&place]);
            self.chain(graph, place, &blocks)
        })
    }

    fn chain(&mut self, graph: &Graph, mut place: Place, blocks: &Blocks) -> Lifted {
        self.registers.predication.forget();
        loop {
            let node = &graph.nodes[&place];
            self.instructions(place.offset, node.end)?;
            self.name_loop_exit(graph, node, blocks);
            match node.successor() {
                Some(next) if !blocks.contains_key(&next) => place = next,
                _ => return self.leave(graph, node, blocks),
            }
        }
    }

    /// If a push comes before a loop, its header is the next node or the one after that.
    fn name_loop_exit(&mut self, graph: &Graph, node: &Node, blocks: &Blocks) {
        let Some(&exit) = node.reconvergence.and_then(|exit| blocks.get(&exit)) else { return };
        let following = std::iter::successors(node.successor(), |place| {
            Some(&graph.nodes[place])
                .filter(|node| node.reconvergence.is_none())
                .and_then(Node::successor)
        });
        for &block in following.take(2).filter_map(|place| blocks.get(&place)) {
            self.b.function[block].loop_exit = Some(exit);
        }
    }

    fn leave(&mut self, graph: &Graph, node: &Node, blocks: &Blocks) -> Lifted {
        if let Some((i, otherwise)) = node.otherwise {
            let parts = [self.predicate(i.guard()), self.test_flags(i.bits(0, 5))];
            let condition = self.b.op(Op::BoolAnd, &parts);
            let is_plain = self.b.function.bits(parts[1]) == Some(1);
            let writes = if is_plain { self.split_selects(i.guard()) } else { Default::default() };
            if let (&Action::Go(target), []) = (&node.action, &writes[..]) {
                self.b.branch(condition, blocks[&target], blocks[&otherwise]);
                return Ok(());
            }
            let taken = self.b.function.add_block();
            self.b.branch(condition, taken, blocks[&otherwise]);
            self.b.switch_to(taken);
            writes.into_iter().for_each(|(variable, value)| self.b.write(variable, value));
        }
        if let Action::Dispatch(brx, _) = node.action {
            self.note_jump(graph, brx);
        }
        let terminator = match &node.action {
            Action::Go(target) => Terminator::Jump(blocks[target]),
            Action::Exit => {
                if self.module.stage != Stage::Compute {
                    self.end_graphics()?;
                }
                Terminator::Return
            }
            // Its table is still unknown, or else it cannot run.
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
        self.registers.predication.forget();
        Ok(())
    }
}
