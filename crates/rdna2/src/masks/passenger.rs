//! Proves that a vote makes no difference to a lane that loses it.
//!
//! Such a lane is a *passenger* on the path that others wanted. It may take the other path at once
//! if it would stay inactive and unneeded until the paths meet, and if no cell that it would then
//! hold differently ever matters. Code compiled from a language without wave operations has these
//! properties by construction.

use super::Analysis;
use super::flood::{Flood, Snapshot};
use super::formula::{Formula, Origin};
use super::tracker::{Content, Kind, Tracker};
use crate::flow::cells::SURVIVORS;
use crate::flow::{Action, Company, Exit, Graph, Step};

/// How many nodes of the lane's own path are tried as meeting places.
const MAX_SHORTCUT: usize = 8;
/// The proofs' budget, beyond which votes are real.
const OPERATIONS_PER_STEP: usize = 2048;

pub struct Prover<'g> {
    flood: Flood<'g>,
    walks: u32,
    budget: usize,
}

type Places = Vec<(usize, Snapshot)>;

impl<'g> Prover<'g> {
    pub fn new(graph: &'g Graph) -> Self {
        let budget = OPERATIONS_PER_STEP * graph.steps.len().min(1 << 13);
        Self { flood: Flood::new(graph), walks: 0, budget }
    }

    pub fn may_go_alone(&mut self, analysis: &mut Analysis, vote: usize) -> bool {
        let Analysis { tracker, states, company, masks, .. } = analysis;
        let Some(state) = &states[vote] else { return true };
        tracker.walk = 0;
        tracker.enter(vote, state);
        tracker.run(vote);
        let [Some((any, _)), Some((none, loses))] = tracker.edges(vote, true) else { return true };
        let [carried, alone] = [any, none].map(|target| tracker.snapshot(target, loses));
        let shortcut = self.shortcut(tracker, company, vote, (none, alone));

        let Some(arrivals) = self.ride(tracker, company, (any, carried), &shortcut) else {
            return false;
        };
        // If a loop here shared its head with an outer one, lanes would not wait for each other.
        let is_ridden = |node: usize| node == vote || self.flood.has_reached(node);
        let has_outer_loop = |node: usize| {
            let mut sources = tracker.graph.nodes[node].predecessors.iter();
            sources.any(|&source| source >= node && !is_ridden(source) && states[source].is_some())
        };
        if self.flood.reached().any(has_outer_loop) && company.iter().any(|&c| c != Company::None) {
            return false;
        }

        self.restart(true);
        let walk = self.new_walk();
        for (site, (node, mut carried)) in arrivals.into_iter().enumerate() {
            let alone = shortcut.iter().find(|place| place.0 == node);
            let (Some((_, alone)), Some(usual)) = (alone, &states[node]) else { return false };
            for (cell, carried) in carried.cells.iter_mut().enumerate() {
                let (alone, kind) = (alone.cells[cell], usual.cells[cell].kind);
                let is_same = carried.formula == alone.formula
                    && (kind.is_mask() || carried.kind.is_mask() || carried.kind == alone.kind);
                if is_same && carried.kind.is_mask() && !kind.is_mask() {
                    masks.insert((node, cell));
                }
                let origin = Origin::Site { walk, site: site as u32, cell };
                let formula =
                    if is_same { alone.formula } else { Formula::atom(origin).tainted_if(true) };
                *carried = Content { kind, formula };
            }
            if is_tainted(&carried) {
                self.flood
                    .seed(node, Snapshot { uniform_vectors: usual.uniform_vectors, ..carried });
            }
        }
        self.taint_is_harmless(tracker)
    }

    /// Whether a lane that is inactive at the entry stays so.
    pub fn stays_idle(&mut self, tracker: &mut Tracker) -> bool {
        tracker.start(Content { kind: Kind::Mask, formula: Formula::FALSE });
        let (start, company) =
            (tracker.snapshot(0, Formula::TRUE), vec![Company::None; tracker.graph.nodes.len()]);
        self.ride(tracker, &company, (0, start), &[]).is_some()
    }

    fn new_walk(&mut self) -> u32 {
        self.walks += Flood::WALKS;
        self.walks
    }

    fn restart(&mut self, splits: bool) {
        let walk = self.new_walk();
        self.flood.restart(walk, splits);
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
        tracker.walk = self.new_walk();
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
        self.restart(false);
        if meets(first) {
            return Some(vec![(first, state)]);
        }
        self.flood.seed(first, state);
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
                    self.flood.arrive(place.0, place.1);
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

    /// Follows the seeds until no live cell is tainted.
    fn taint_is_harmless(&mut self, tracker: &mut Tracker) -> bool {
        let mark = tracker.formulas.operations;
        while let Some(node) = self.flood.next(tracker) {
            for step in tracker.graph.steps(node) {
                let (seen, read) = taint_at(tracker, step);
                let company = tracker.step(step);
                if seen || read && company != Company::None {
                    return false;
                }
            }
            tracker.leave(node);
            let decides = match tracker.graph.nodes[node].exit {
                Exit::End => tracker.cells[SURVIVORS].formula,
                Exit::Branch { test, .. } => tracker.test(test).formula,
                Exit::Jump(_) | Exit::Return { .. } => Formula::FALSE,
            };
            if decides.is_tainted() || !self.spend(tracker, mark) {
                return false;
            }
            // Winning a vote and being outvoted lead to the same node, but are different cases.
            let [wins, loses] = tracker.edges(node, false);
            let outvoted =
                tracker.edges(node, true)[0].zip(loses).filter(|_| tracker.may_be_outvoted(node));
            let outvoted = outvoted.map(|((target, _), (_, condition))| (target, condition));
            for (target, condition) in [wins, loses, outvoted].into_iter().flatten() {
                let state = tracker.snapshot(target, condition);
                if is_tainted(&state) {
                    self.flood.arrive(target, state);
                }
            }
        }
        true
    }
}

fn is_tainted(state: &Snapshot) -> bool {
    state.cells.iter().any(|content| content.formula.is_tainted())
}

/// Runs a node, unless the lane may be active at one of its vector instructions.
fn run_idle(tracker: &mut Tracker, node: usize) -> bool {
    for step in tracker.graph.steps(node) {
        if matches!(step.action, Action::Vector { .. }) && tracker.exec() != Formula::FALSE {
            return false;
        }
        tracker.step(step);
    }
    tracker.leave(node);
    true
}

/// Whether a tainted value changes what a step does in this lane, and whether the step reads one.
fn taint_at(tracker: &mut Tracker, step: &Step) -> (bool, bool) {
    let any = |cells: crate::flow::cells::Cells| {
        cells.iter().any(|cell| tracker.cells[cell].formula.is_tainted())
    };
    let (reads_number, reads) = (any(step.reads), any(step.cells(&tracker.graph.wave).0));
    let is_seen = match step.action {
        Action::Vector { mask_in, .. } if reads => {
            let (exec, mask) = (tracker.exec(), tracker.mask(mask_in).formula);
            exec.is_tainted()
                || exec != Formula::FALSE && reads_number
                || tracker.formulas.and(exec, mask).is_tainted()
        }
        _ => false,
    };
    (is_seen, reads)
}
