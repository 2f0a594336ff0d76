//! Works out how little a lane needs to know of the rest of its wave.
//!
//! A lane keeps only its own bit of a mask, and takes a ballot when the code reads the mask as a
//! number. A branch on a mask is a *vote*. Where [`regions`] or [`passenger`] proves that a lane which does not
//! need the voted path loses nothing by skipping it, each lane branches on its own bit instead.
//!
//! The skipped path may have *spoilt* some cells, by writing them. The lane holds zeros there, with
//! a taint that names the vote. If a tainted value makes a difference, that vote is real after all.

mod certain;
mod flood;
mod formula;
mod logic;
mod passenger;
mod regions;
mod tracker;

use std::cmp::Reverse;
use std::collections::BTreeSet;

use shaderd_guest::Failure;

use self::flood::Flood;
pub use self::flood::Snapshot;
pub use self::formula::{Formula, Origin};
use self::formula::{Taint, Walk};
use self::passenger::Prover;
use self::regions::{Loss, Regions};
pub use self::tracker::{Content, Kind, Tracker};
use crate::flow::cells::{Cell, Cells, SURVIVORS};
use crate::flow::{self, Company, Exit, Graph};

/// Each round can show that the votes round a real one are real too. After so many, all are.
const MAX_ROUNDS: usize = 13;
/// Only in these may a cell cease to count as spoilt.
const EARLY_ROUNDS: usize = 5;
const MAX_OPERATIONS: usize = 1 << 26;

pub struct Analysis<'g> {
    pub tracker: Tracker<'g>,
    /// `None` where no lane gets to.
    pub states: Vec<Option<Snapshot>>,
    /// Whether a node ends in a vote that the whole wave must follow.
    pub votes: Vec<bool>,
    /// For each node, the targets of the edges on which EXEC is certain, and whether it is set.
    exec_on_edges: Vec<[Option<(u32, bool)>; 2]>,
    /// The most that each node needs of other lanes.
    company: Vec<Company>,
    /// Live cells of nodes that look like numbers to each lane that gets there, though lanes that
    /// went elsewhere have changed their own bits of them.
    masks: BTreeSet<(usize, usize)>,
    /// In order.
    spoilt: Vec<Spoilt>,
    /// No taint has made a difference yet, so a cell may count as spoilt that need not.
    is_rough: bool,
    /// Something has been learnt since the states were found.
    is_stale: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Spoilt {
    /// The two nodes, of which the second is where the paths meet.
    edge: (usize, usize),
    /// The cell's place among those that are live there.
    index: usize,
    vote: usize,
    /// The wave leaves a wave64 mask in it and the cell before.
    is_upper_half: bool,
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
            _ if formula.taint() != Taint::NONE => [Formula::TRUE; 2],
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

    fn loss(&mut self, node: usize) -> Option<Loss> {
        let [Some((detour, _)), Some((mut meeting, loses))] = self.edges(node, true) else {
            return None;
        };
        let (nodes, mut from) = (&self.graph.nodes, node);
        if let Some(further) = self.graph.only_leads_to(meeting) {
            (from, meeting) = (meeting, further);
        }
        let live = Cells(nodes[detour].live.0 | nodes[meeting].live.0);
        Some(Loss { detour, edge: (from, meeting), certain: self.certain(live, loses) })
    }

    /// Sees what decides where the lane goes, and whether its pixel survives.
    fn check_exit(&mut self, node: usize) -> Result<(), Failure> {
        let taint = match self.graph.nodes[node].exit {
            Exit::End => self.cells[SURVIVORS].formula.taint(),
            Exit::Jump(_) => Taint::NONE,
            Exit::Branch { test, .. } => self.test(test).formula.taint(),
            Exit::Return { address, offset, .. } => {
                let words = [0, 1].map(|n| self.content(address.plus(n)).formula);
                let taint = words[0].taint() | words[1].taint();
                if taint == Taint::NONE
                    && words != [0, 1].map(|n| Formula::atom(Origin::Address(offset, n)))
                {
                    let steps = self.graph.steps(node);
                    return Err(flow::unknown_target(steps[steps.len() - 1].i));
                }
                taint
            }
        };
        self.see(taint);
        Ok(())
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
            exec_on_edges: vec![[None; 2]; count],
            company: vec![Company::None; count],
            masks: BTreeSet::new(),
            spoilt: Vec::new(),
            is_rough: true,
            is_stale: false,
        };
        let mut prover = Prover::new(graph);
        for round in 1.. {
            if round == MAX_ROUNDS {
                (0..count).for_each(|node| analysis.keep_vote(node));
                analysis.spoilt.clear();
            }
            let earlier = std::mem::take(&mut analysis.states);
            let mut doubtful = analysis.follow(exec)?;
            if alone || doubtful.iter().all(Option::is_none) && analysis.spoilt.is_empty() {
                break;
            }
            if analysis.is_rough && !analysis.tracker.blamed.is_empty() {
                analysis.forget_blamed();
                prover.company.clear();
                continue;
            } else if prover.company == analysis.company {
                for (loss, (old, new)) in
                    doubtful.iter_mut().zip(earlier.iter().zip(&analysis.states))
                {
                    loss.take_if(|_| old == new);
                }
            }
            prover.company.clone_from(&analysis.company);
            analysis.check_votes(&mut prover, doubtful, round <= EARLY_ROUNDS);
            if !std::mem::take(&mut analysis.is_stale) {
                break;
            }
        }
        analysis.tracker.walk = Walk::Own;
        Ok(analysis)
    }

    /// What the first proofs took for spoilt may not be, and round a loop its taint would keep
    /// later proofs from seeing so. They start again without it.
    fn forget_blamed(&mut self) {
        let blamed = BTreeSet::from_iter(self.tracker.blamed.drain(..));
        self.spoilt.retain(|spoilt| !blamed.contains(&spoilt.vote));
        self.is_rough = false;
    }

    /// Checks what was assumed of the votes against the states that followed from it.
    fn check_votes(
        &mut self,
        prover: &mut Prover<'g>,
        doubtful: Vec<Option<Loss>>,
        is_early: bool,
    ) {
        let mut blamed = std::mem::take(&mut self.tracker.blamed);
        // A cell may have seemed spoilt only because less was known.
        let may_revise = is_early && !blamed.is_empty();
        let mut spoilt = self.spoilt.clone();
        spoilt.retain(|spoilt| !(may_revise && doubtful[spoilt.vote].is_some()));
        let graph = self.tracker.graph;
        let mut regions = Regions::new(graph, &self.company);
        let mut votes: Vec<_> =
            (0..doubtful.len()).filter(|&node| doubtful[node].is_some()).collect();
        // Inner votes meet again sooner, and make those round them real.
        votes.sort_unstable_by_key(|&node| (doubtful[node].map(|loss| loss.edge.1), Reverse(node)));
        for node in votes {
            let loss = doubtful[node].filter(|_| graph.slots.is_empty());
            let quick = loss.and_then(|loss| regions.prove(self, node, loss));
            if let Some(cells) = quick.filter(|cells| self.is_rough || cells.is_empty()) {
                spoilt.extend(cells);
                continue;
            } else if prover.may_go_alone(self, node, &mut spoilt) {
                continue;
            } else if may_revise {
                blamed.push(node);
                spoilt.extend(self.spoilt.iter().filter(|spoilt| spoilt.vote == node));
                prover.company.clear();
            } else {
                self.keep_vote(node);
            }
        }
        spoilt.sort_unstable();
        spoilt.dedup();
        if self.spoilt.iter().all(|old| spoilt.binary_search(old).is_ok()) {
            blamed.into_iter().for_each(|vote| self.keep_vote(vote));
        }
        spoilt.retain(|spoilt| !self.votes[spoilt.vote]);
        self.is_stale |= spoilt != self.spoilt;
        self.spoilt = spoilt;
    }

    fn keep_vote(&mut self, node: usize) {
        self.is_stale |= !std::mem::replace(&mut self.votes[node], true);
        self.company[node] = Company::Ballot;
    }

    fn spoilt_on(&self, edge: (usize, usize)) -> impl Iterator<Item = &Spoilt> {
        let first = self.spoilt.partition_point(|spoilt| spoilt.edge < edge);
        self.spoilt[first..].iter().take_while(move |spoilt| spoilt.edge == edge)
    }

    /// The cells that must be zero on an edge.
    pub fn spoilt_cells(&self, from: usize, to: usize) -> Vec<Cell> {
        let cell = |spoilt: &Spoilt| self.tracker.graph.live_cell(to, spoilt.index);
        self.spoilt_on((from, to)).map(cell).collect()
    }

    /// What the lane knows on an edge.
    fn state_on(&mut self, from: usize, (to, condition): Edge) -> Snapshot {
        let mut state = self.tracker.snapshot(to, condition);
        let (site, mut last) = (self.tracker.graph.site_of_exit(from), None);
        for &Spoilt { index, vote, is_upper_half, .. } in self.spoilt_on((from, to)) {
            let atom = Formula::atom(Origin::Site { walk: Walk::Own, site, cell: index });
            let formula = atom.with_taint(Taint::of_vote(vote));
            state.cells[index] = Content { kind: Kind::Uniform, formula };
            if last.replace(index).is_some_and(|last| is_upper_half && last + 1 == index) {
                state.cells[index - 1..=index].fill(Content { kind: Kind::Mask, formula });
            }
        }
        for &(_, index) in self.masks.range((to, 0)..(to + 1, 0)) {
            state.cells[index].kind = state.cells[index].kind.max(Kind::Mask);
        }
        state
    }

    /// Whether each lane that takes an edge is active there, or none is.
    pub fn exec_on(&self, from: usize, to: usize) -> Option<bool> {
        let edge = self.exec_on_edges[from].iter().flatten().find(|edge| edge.0 as usize == to);
        edge.map(|edge| edge.1).filter(|_| self.states[from].is_some())
    }

    /// The most that any lane needs of the others.
    pub fn company(&self) -> Company {
        self.company.iter().copied().max().unwrap_or_default()
    }

    /// Whether a lane that starts inactive may ever run a vector instruction.
    pub fn wakes_idle_lanes(&mut self) -> bool {
        let wakes = !Prover::new(self.tracker.graph).stays_idle(&mut self.tracker);
        self.tracker.walk = Walk::Own;
        wakes
    }

    /// Finds the states, and returns a loss for each vote that is not yet known to be real.
    fn follow(&mut self, exec: Content) -> Result<Vec<Option<Loss>>, Failure> {
        let graph = self.tracker.graph;
        let mut flood = Flood::new(graph, Walk::Own);
        let mut doubtful = vec![None; graph.nodes.len()];
        self.tracker.walk = Walk::Own;
        self.tracker.blamed.clear();
        self.tracker.start(exec);
        let start = self.tracker.snapshot(0, Formula::TRUE);
        flood.arrive(&mut self.tracker.formulas, 0, start);
        while let Some(node) = flood.next(&mut self.tracker) {
            let tracker = &mut self.tracker;
            self.company[node] = tracker.run(node);
            let is_vote = tracker.may_be_outvoted(node);
            doubtful[node] = if is_vote && !self.votes[node] { tracker.loss(node) } else { None };
            if is_vote && self.votes[node] {
                self.company[node] = Company::Ballot;
            }
            tracker.check_exit(node)?;
            self.exec_on_edges[node] = [None; 2];
            for (n, edge) in tracker.edges(node, self.votes[node]).into_iter().enumerate() {
                let Some(edge) = edge else { continue };
                let state = self.state_on(node, edge);
                let exec = state.exec(graph, edge.0).and_then(Formula::truth);
                self.exec_on_edges[node][n] = exec.map(|exec| (edge.0 as u32, exec));
                flood.arrive(&mut self.tracker.formulas, edge.0, state);
            }
            if self.tracker.formulas.operations > MAX_OPERATIONS {
                let message =
                    format!("following the lane masks takes more than {MAX_OPERATIONS} steps");
                return Err(Failure::limit(message));
            }
        }
        self.states = flood.states;
        Ok(doubtful)
    }
}
