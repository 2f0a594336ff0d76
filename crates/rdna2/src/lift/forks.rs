//! Makes one `if` with an `else` of the two that compilers write in a row.
//!
//! Between them is a node that active lanes reach by one edge, and inactive lanes by another. Its
//! start is lifted once for each. Otherwise there would be a path through neither arm, which would
//! keep the old value of each register that they write alive.

use shaderd_ir::Block;

use super::Lifter;
use super::vectors::is_for_all_lanes;
use crate::flow::{Action, Company, Graph};
use crate::masks::Formula;

#[derive(Clone, Copy)]
pub(super) struct Fork {
    /// Whether the lane is active at the node's start.
    pub exec: Formula,
    /// Where inactive lanes enter, and where active ones do.
    pub entries: [Block; 2],
    /// How many steps they take apart. `None` if they leave the node so, each by its own edge.
    pub steps: Option<usize>,
}

impl Lifter<'_, '_> {
    /// Moves the tracker.
    pub fn find_fork(&mut self, graph: &Graph, node: usize) -> Option<Fork> {
        let &[first, second] = &graph.nodes[node].predecessors[..] else { return None };
        let masks = &mut self.masks;
        if first.max(second) >= node
            || masks.exec_on(first, node)? == masks.exec_on(second, node)?
        {
            return None;
        }
        let (state, tracker) = (masks.states[node].as_ref()?, &mut masks.tracker);
        let exec = state.exec(graph, node).filter(|exec| exec.truth().is_none())?;
        let is_decided = |formula| formula == exec || formula == !exec;

        tracker.enter(node, state);
        let mut steps = 0;
        let is_whole = graph.steps(node).iter().enumerate().all(|(index, step)| {
            let is_vector = matches!(step.action, Action::Vector { .. });
            let fits = match step.action {
                Action::Nothing | Action::Logic(_) => true,
                _ => is_vector && !is_for_all_lanes(step) && is_decided(tracker.exec()),
            } && tracker.step(step) == Company::None;
            steps = if fits && is_vector { index + 1 } else { steps };
            fits
        });
        let leaves_apart = is_whole
            && !masks.votes[node]
            && tracker.leave(node) == Company::None
            && tracker.edges(node, false).iter().all(|edge| edge.is_some_and(|e| is_decided(e.1)));
        (leaves_apart || steps > 0).then(|| Fork {
            exec,
            entries: [(); 2].map(|()| self.b.function.add_block()),
            steps: (!leaves_apart).then_some(steps),
        })
    }
}
