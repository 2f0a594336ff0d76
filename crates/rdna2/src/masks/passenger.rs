//! Proves that a vote makes no difference to a lane that loses it.
//!
//! Such a lane is a *passenger* on the path that others wanted. It may take the other path at once
//! if it would stay inactive and unneeded until the paths meet, and if no cell that it would then
//! hold differently ever matters. Code compiled from a language without wave operations has these
//! properties by construction.

use super::flood::{Flood, Snapshot};
use super::formula::{Formula, Walk};
use super::tracker::{Content, Kind, Tracker};
use super::{Analysis, Spoilt};
use crate::flow::cells::Cell;
use crate::flow::{Action, Company, Exit, Graph};

/// How many nodes of the lane's own path are tried as meeting places.
const MAX_SHORTCUT: usize = 8;
/// The proofs' budget, beyond which votes are real.
const OPERATIONS_PER_STEP: usize = 2048;

pub struct Prover<'g> {
    flood: Flood<'g>,
    budget: usize,
    /// What each node needed of other lanes, when the last round of proofs began.
    pub company: Vec<Company>,
}

type Places = Vec<(usize, Snapshot)>;

impl<'g> Prover<'g> {
    pub fn new(graph: &'g Graph) -> Self {
        let budget = OPERATIONS_PER_STEP * graph.steps.len().min(1 << 13);
        Self { flood: Flood::new(graph, Walk::Ride), budget, company: Vec::new() }
    }

    /// Also gives the cells that would differ. It remains to be seen that they do not matter.
    pub fn may_go_alone(
        &mut self,
        analysis: &mut Analysis,
        vote: usize,
        spoilt: &mut Vec<Spoilt>,
    ) -> bool {
        let Analysis { tracker, states, company, masks, is_stale, .. } = analysis;
        let Some(state) = &states[vote] else { return true };
        tracker.walk = Walk::Own;
        tracker.enter(vote, state);
        tracker.run(vote);
        let [Some((any, _)), Some((none, loses))] = tracker.edges(vote, true) else { return true };
        let [carried, alone] = [any, none].map(|target| tracker.snapshot(target, loses));
        let shortcut = self.shortcut(tracker, company, vote, (none, alone));

        let Some(arrivals) = self.ride(tracker, company, (any, carried), &shortcut) else {
            return false;
        };
        // If a loop here shared its head with an outer one, lanes would not wait for each other.
        let is_ridden = |node: usize| node == vote || self.flood.states[node].is_some();
        let has_outer_loop = |&node: &usize| {
            let mut sources = tracker.graph.nodes[node].predecessors.iter();
            sources.any(|&source| source >= node && !is_ridden(source) && states[source].is_some())
        };
        if self.flood.reached.iter().any(has_outer_loop)
            && company.iter().any(|&c| c != Company::None)
        {
            return false;
        }

        for (node, carried) in arrivals {
            let Some(place) = shortcut.iter().position(|place| place.0 == node) else {
                return false;
            };
            let Some(usual) = &states[node] else { return false };
            let from = place.checked_sub(1).map_or(vote, |before| shortcut[before].0);
            for (index, held) in carried.cells.iter().enumerate() {
                let (alone, is_mask) =
                    (shortcut[place].1.cells[index], usual.cells[index].kind.is_mask());
                let is_alike = is_mask || held.kind.is_mask() || held.kind == alone.kind;
                if held.formula != alone.formula || !is_alike {
                    let is_pair =
                        |(_, low): (Cell, usize)| low + 1 == index && carried.cells[low] == *held;
                    let is_upper_half = tracker.graph.live_pairs(node).any(is_pair);
                    spoilt.push(Spoilt { edge: (from, node), index, vote, is_upper_half });
                } else if held.kind.is_mask() && !is_mask {
                    *is_stale |= masks.insert((node, index));
                }
            }
        }
        true
    }

    /// Whether a lane that is inactive at the entry stays so.
    pub fn stays_idle(&mut self, tracker: &mut Tracker) -> bool {
        tracker.start(Content { kind: Kind::Mask, formula: Formula::FALSE });
        let (start, company) =
            (tracker.snapshot(0, Formula::TRUE), vec![Company::None; tracker.graph.nodes.len()]);
        self.ride(tracker, &company, (0, start), &[]).is_some()
    }

    /// Takes what the tracker has done since `mark` off the budget. False if that is used up.
    fn spend(&mut self, tracker: &mut Tracker, mark: usize) -> bool {
        let spent = std::mem::replace(&mut tracker.formulas.operations, mark) - mark;
        self.budget = self.budget.saturating_sub(spent);
        self.budget > 0
    }

    /// The nodes that the lane reaches on its own before it does anything, or has a choice.
    fn shortcut(
        &mut self,
        tracker: &mut Tracker,
        company: &[Company],
        vote: usize,
        first: (usize, Snapshot),
    ) -> Places {
        tracker.walk = Walk::Shortcut;
        let (mut places, mut previous) = (vec![first], vote);
        while let Some(&(node, ref state)) = places.last()
            && places.len() < MAX_SHORTCUT
            && node > previous
            && company[node] == Company::None
        {
            tracker.enter(node, state);
            if !run_idle(tracker, node) {
                break;
            }
            let ([Some((next, condition)), None] | [None, Some((next, condition))]) =
                tracker.edges(node, false)
            else {
                break;
            };
            places.push((next, tracker.snapshot(next, condition)));
            previous = node;
        }
        places
    }

    /// Where a passenger reaches the shortcut, and how. `None` if it has a part to play before.
    fn ride(
        &mut self,
        tracker: &mut Tracker,
        company: &[Company],
        (first, state): (usize, Snapshot),
        shortcut: &[(usize, Snapshot)],
    ) -> Option<Places> {
        let meets = |node| shortcut.iter().any(|place| place.0 == node);
        self.flood.clear();
        if meets(first) {
            return Some(vec![(first, state)]);
        }
        self.flood.arrive(
            &mut tracker.formulas,
            first,
            Snapshot { uniform_vectors: Default::default(), ..state },
        );
        let (mut arrivals, mark) = (Vec::new(), tracker.formulas.operations);
        while let Some(node) = self.flood.next(tracker) {
            let ends_apart =
                matches!(tracker.graph.nodes[node].exit, Exit::End) && !shortcut.is_empty();
            if company[node] != Company::None || ends_apart || !run_idle(tracker, node) {
                return None;
            }
            for (target, condition) in tracker.edges(node, true).into_iter().flatten() {
                let place = (target, tracker.snapshot(target, condition));
                if !meets(target) {
                    self.flood.arrive(&mut tracker.formulas, place.0, place.1);
                } else if arrivals.last() != Some(&place) {
                    arrivals.push(place);
                }
            }
            if !self.spend(tracker, mark) {
                return None;
            }
        }
        Some(arrivals)
    }
}

/// Runs a node, unless the lane may be active at one of its vector instructions.
fn run_idle(tracker: &mut Tracker, node: usize) -> bool {
    for step in tracker.graph.steps(node) {
        match step.action {
            Action::Vector { .. } if tracker.exec() != Formula::FALSE => return false,
            _ if tracker.keeps_cells(step) => tracker.site += 1,
            _ => _ = tracker.step(step),
        }
    }
    tracker.leave(node);
    true
}
