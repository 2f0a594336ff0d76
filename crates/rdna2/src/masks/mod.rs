//! Works out how little a lane needs to know of the rest of its wave.
//!
//! A lane keeps only its own bit of a mask, and takes a ballot when the code reads the mask as a
//! number. A branch on a mask is a *vote*. Where [`passenger`] proves that a lane which does not
//! need the voted path loses nothing by skipping it, each lane branches on its own bit instead.

mod flood;
mod formula;
mod passenger;
mod tracker;

use std::collections::BTreeSet;

use shaderd_guest::Failure;

use self::flood::Flood;
pub use self::flood::Snapshot;
pub use self::formula::{Formula, Origin};
use self::passenger::Prover;
pub use self::tracker::{Content, Kind, Tracker};
use crate::flow::{self, Company, Exit, Graph};

/// Each round can show that the votes round a real one are real too. After so many, all are.
const MAX_ROUNDS: usize = 8;
const MAX_OPERATIONS: usize = 1 << 26;

pub struct Analysis<'g> {
    pub tracker: Tracker<'g>,
    /// `None` where no lane gets to.
    pub states: Vec<Option<Snapshot>>,
    /// Whether a node ends in a vote that the whole wave must follow.
    pub votes: Vec<bool>,
    /// The most that each node needs of other lanes.
    company: Vec<Company>,
    /// Live cells of nodes that look like numbers to each lane that gets there, though lanes that
    /// went elsewhere have changed their own bits of them.
    masks: BTreeSet<(usize, usize)>,
}

/// A way out of a node: the target, and what the lane knows if it goes there.
pub type Edge = (usize, Formula);

impl Tracker<'_> {
    /// The ways that a lane may leave a node. With `as_wave`, it may be outvoted.
    pub fn edges(&mut self, node: usize, as_wave: bool) -> [Option<Edge>; 2] {
        let (test, mut targets) = match self.graph.nodes[node].exit {
            Exit::End => return [None, None],
            Exit::Jump(target) | Exit::Return { target, .. } => {
                return [Some((target, Formula::TRUE)), None];
            }
            Exit::Branch { test, any, none } => (test, [any, none]),
        };
        if test == flow::cells::SCC && self.inverts_vote {
            targets.reverse();
        }
        let Content { kind, formula } = self.test(test);
        let conditions = match kind {
            Kind::Number => [Formula::TRUE; 2],
            Kind::Agreed | Kind::Mask if as_wave => [Formula::TRUE, !formula],
            _ => [formula, !formula],
        };
        [0, 1].map(|n| (conditions[n] != Formula::FALSE).then_some((targets[n], conditions[n])))
    }

    /// Whether the node that has just been run ends in a vote that the lane may lose.
    fn may_be_outvoted(&mut self, node: usize) -> bool {
        let Exit::Branch { test, .. } = self.graph.nodes[node].exit else { return false };
        let Content { kind, formula } = self.test(test);
        matches!(kind, Kind::Agreed | Kind::Mask) && formula != Formula::TRUE
    }

    fn run(&mut self, node: usize) -> Company {
        let steps = self.graph.steps(node).iter();
        steps
            .fold(Company::None, |company, step| company.max(self.step(step)))
            .max(self.leave(node))
    }
}

impl<'g> Analysis<'g> {
    /// `exec` is EXEC at the entry. A lane that is `alone` in its wave is never outvoted.
    pub fn new(graph: &'g Graph, exec: Content, alone: bool) -> Result<Self, Failure> {
        let count = graph.nodes.len();
        let mut analysis = Self {
            tracker: Tracker::new(graph),
            states: Vec::new(),
            votes: vec![false; count],
            company: vec![Company::None; count],
            masks: BTreeSet::new(),
        };
        let mut prover = Prover::new(graph);
        for round in 1.. {
            let doubtful = analysis.follow(exec)?;
            let (mut found, masks) = (false, analysis.masks.len());
            // Inner votes tend to come later, and make those round them real.
            for node in (0..count).rev().filter(|&node| !alone && doubtful[node]) {
                if !prover.may_go_alone(&mut analysis, node) {
                    (analysis.votes[node], analysis.company[node]) = (true, Company::Ballot);
                    found = true;
                }
            }
            if !found && analysis.masks.len() == masks {
                break;
            } else if round == MAX_ROUNDS {
                analysis.votes.fill(true);
            }
        }
        analysis.tracker.walk = 0;
        Ok(analysis)
    }

    /// The most that any lane needs of the others.
    pub fn company(&self) -> Company {
        self.company.iter().copied().max().unwrap_or_default()
    }

    /// Whether a lane that starts inactive may ever run a vector instruction.
    pub fn wakes_idle_lanes(&mut self) -> bool {
        let wakes = !Prover::new(self.tracker.graph).stays_idle(&mut self.tracker);
        self.tracker.walk = 0;
        wakes
    }

    /// Finds the states, and returns the nodes that end in a vote which is not yet known as real.
    fn follow(&mut self, exec: Content) -> Result<Vec<bool>, Failure> {
        let tracker = &mut self.tracker;
        let graph = tracker.graph;
        let mut flood = Flood::new(graph);
        let mut doubtful = vec![false; graph.nodes.len()];
        tracker.walk = 0;
        tracker.start(exec);
        flood.seed(0, tracker.snapshot(0, Formula::TRUE));
        while let Some(node) = flood.next(tracker) {
            self.company[node] = tracker.run(node);
            let is_vote = tracker.may_be_outvoted(node);
            doubtful[node] = is_vote && !self.votes[node];
            if is_vote && self.votes[node] {
                self.company[node] = Company::Ballot;
            }
            if let Exit::Return { address, offset, .. } = graph.nodes[node].exit {
                let word = |n| Formula::atom(Origin::Address(offset, n));
                if (0..2).any(|n| tracker.content(address.plus(n)).formula != word(n)) {
                    let steps = graph.steps(node);
                    return Err(flow::unknown_target(steps[steps.len() - 1].i));
                }
            }
            for (target, condition) in tracker.edges(node, self.votes[node]).into_iter().flatten() {
                let mut state = tracker.snapshot(target, condition);
                for &(_, index) in self.masks.range((target, 0)..(target + 1, 0)) {
                    state.cells[index].kind = state.cells[index].kind.max(Kind::Mask);
                }
                flood.arrive(target, state);
            }
            if tracker.formulas.operations > MAX_OPERATIONS {
                let message =
                    format!("following the lane masks takes more than {MAX_OPERATIONS} steps");
                return Err(Failure::limit(message));
            }
        }
        self.states = flood.into_states();
        Ok(doubtful)
    }
}
