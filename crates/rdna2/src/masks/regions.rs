//! The quick proof that a lane which loses a vote stays inactive until the wave gets to where it
//! wanted to go.
//!
//! All votes with one meeting place share a walk, and a walk steps over the regions inside it. So
//! the cost grows with the code, however its votes nest. [`passenger`](super::passenger) walks each
//! vote's region in full and knows more, so it gets what fails here.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::certain::Certain;
use super::formula::Walk;
use super::{Analysis, Spoilt};
use crate::decode::Opcode;
use crate::flow::cells::{Cells, EXEC, SCC, SURVIVORS, TAKEN};
use crate::flow::{Action, Company, Exit, Graph};

/// A round's budget, in walks over the whole graph.
const MAX_WALKS: usize = 32;

/// What a lane that loses a vote knows.
#[derive(Clone, Copy)]
pub struct Loss {
    /// Where the wave takes it.
    pub detour: usize,
    /// The last edge of the way that it would go alone.
    pub edge: (usize, usize),
    pub certain: Certain,
}

/// What a region does to an inactive lane's cells.
#[derive(Clone, Copy, Default)]
struct Effect {
    read: u128,
    written: u128,
    /// Those of them in which its own bit may change.
    changed: u128,
    /// Those whose bit is copied elsewhere, and so may come back.
    moved: u128,
}

/// A lane that enters knowing at least `before` stays inactive, and gets to `meeting`.
#[derive(Clone, Copy)]
struct Region {
    before: Certain,
    meeting: usize,
    after: Certain,
    effect: Effect,
}

pub struct Regions<'g> {
    graph: &'g Graph,
    /// For each node that starts a known region, its place in the list.
    starts: Vec<Option<u32>>,
    known: Vec<Region>,
    has_company: bool,
    budget: usize,

    /// The rest is of the current walk.
    meeting: usize,
    has_failed: bool,
    effect: Effect,
    states: Vec<Option<Certain>>,
    reached: Vec<usize>,
    pending: BinaryHeap<Reverse<usize>>,
}

impl<'g> Regions<'g> {
    pub fn new(graph: &'g Graph, company: &[Company]) -> Self {
        let count = graph.nodes.len();
        Self {
            graph,
            starts: vec![None; count],
            known: Vec::new(),
            has_company: company.iter().any(|&company| company != Company::None),
            budget: MAX_WALKS * (count + graph.steps.len()),
            meeting: count,
            has_failed: false,
            effect: Effect::default(),
            states: vec![None; count],
            reached: Vec::new(),
            pending: BinaryHeap::new(),
        }
    }

    /// Gives the cells that may be spoilt. Votes should come in the order of their meeting places.
    pub fn prove(&mut self, analysis: &Analysis, vote: usize, loss: Loss) -> Option<Vec<Spoilt>> {
        let Loss { detour, edge: edge @ (_, meeting), certain } = loss;
        if self.meeting != meeting {
            self.reached.drain(..).for_each(|node| self.states[node] = None);
            self.pending.clear();
            (self.meeting, self.has_failed, self.effect) = (meeting, false, Effect::default());
        }
        let first_new = self.reached.len();
        self.arrive(detour, certain);
        self.has_failed = self.has_failed
            || !self.walk(&analysis.company)
            || self.has_company && self.shares_a_loop(analysis, vote, first_new);
        let (effect, after) = (self.effect, self.states[meeting].filter(|_| !self.has_failed)?);
        let before = self.states[detour]?.within(effect.read | effect.changed);
        self.starts[detour] = Some(self.known.len() as u32);
        self.known.push(Region { before, meeting, after, effect });

        let (live, same) = (self.graph.nodes[meeting].live, certain.shared(after));
        let (usual, mut spoilt) = (analysis.states[meeting].as_ref()?, Vec::new());
        let (formulas, join) = (&analysis.tracker.formulas, self.graph.site_of_join(meeting));
        let differing = Cells(effect.changed & !(same.clear | same.set));
        for cell in Cells(effect.written & live.0).iter() {
            let index = live.position(cell)?;
            let held = usual.cells[index];
            if differing.contains(cell) {
                // It may have got its old value back, which only formulas can tell.
                if Cells(effect.moved).contains(cell)
                    || !formulas.mentions(held.formula, Walk::Own, join)
                {
                    return None;
                }
                let is_upper_half = self.graph.live_pairs(meeting).any(|pair| pair.0 + 1 == cell)
                    && (held.kind.is_mask() && held == usual.cells[index - 1]
                        || after.bit(cell).is_some_and(|bit| after.bit(cell - 1) == Some(bit)));
                spoilt.push(Spoilt { edge, index, vote, is_upper_half });
            } else if !held.kind.is_mask() {
                // Other lanes' bits of the word have changed.
                return None;
            }
        }
        Some(spoilt)
    }

    /// If a loop here shared its head with an outer one, lanes would not wait for each other.
    fn shares_a_loop(&self, analysis: &Analysis, vote: usize, first_new: usize) -> bool {
        let is_inside = |node: usize| node != self.meeting && self.states[node].is_some();
        let is_outer =
            |node: usize| node != vote && !is_inside(node) && analysis.states[node].is_some();
        self.reached[first_new..].iter().any(|&node| {
            let mut sources = self.graph.nodes[node].predecessors.iter();
            is_inside(node)
                && self.starts[node].is_none()
                && sources.any(|&source| source >= node && is_outer(source))
        })
    }

    fn arrive(&mut self, node: usize, certain: Certain) {
        let old = self.states[node];
        let new = certain.within(self.graph.nodes[node].live.0).shared(old.unwrap_or(certain));
        if old.is_none() {
            self.reached.push(node);
        }
        if self.states[node].replace(new) != Some(new) && node != self.meeting {
            self.pending.push(Reverse(node));
        }
    }

    /// False if the lane may have a part to play, or gets past the meeting place.
    fn walk(&mut self, company: &[Company]) -> bool {
        while let Some(Reverse(node)) = self.pending.pop() {
            let is_repeated = self.pending.peek() == Some(&Reverse(node));
            let (false, Some(mut certain)) = (is_repeated, self.states[node]) else { continue };
            if self.step_over(node, certain) {
                continue;
            }
            self.budget = self.budget.saturating_sub(1 + self.graph.steps(node).len());
            let is_plain = node < self.meeting && company[node] == Company::None;
            if self.budget == 0 || !is_plain || !self.run(node, &mut certain) {
                return false;
            }
            let exit = self.graph.nodes[node].exit;
            match self.outcome(exit, certain) {
                Some(target) => self.arrive(target, certain),
                None => exit.targets().for_each(|target| self.arrive(target, certain)),
            }
        }
        true
    }

    /// Goes to the end of a known region, if one starts here and its proof holds for this lane.
    fn step_over(&mut self, node: usize, certain: Certain) -> bool {
        let Some(index) = self.starts[node] else { return false };
        let Region { before, meeting, after, effect } = self.known[index as usize];
        if certain.shared(before) != before || meeting >= self.meeting {
            return false;
        }
        self.effect.read |= effect.read;
        self.effect.written |= effect.written;
        self.effect.changed |= effect.changed;
        self.effect.moved |= effect.moved;
        self.arrive(meeting, certain.with(effect.changed, after));
        true
    }

    /// Runs a node, unless the lane may be active at one of its vector instructions.
    fn run(&mut self, node: usize, certain: &mut Certain) -> bool {
        let (wave, effect) = (&self.graph.wave, &mut self.effect);
        let exec = Cells::mask(EXEC, wave.mask_words()).0;
        for step in self.graph.steps(node) {
            let mut written = step.all_writes.0;
            let changed = match &step.action {
                Action::Vector { .. } if certain.clear & exec != exec => return false,
                Action::Vector { .. } => {
                    effect.read |= exec;
                    if matches!(step.i.opcode, Opcode::Export) && step.i.export().valid_mask {
                        written |= 1 << SURVIVORS;
                    } else if written == 0 {
                        continue;
                    }
                    // An inactive lane's bit of a mask is cleared.
                    *certain = certain.with(written, Certain { clear: !step.writes.0, set: 0 });
                    written
                }
                Action::Logic(logic) => {
                    effect.read |= step.all_reads.0;
                    let [changed, moved] = certain.logic(logic, wave.size);
                    effect.moved |= moved;
                    changed
                }
                _ => {
                    *certain = certain.within(!written);
                    written
                }
            };
            effect.written |= written;
            effect.changed |= changed;
        }
        true
    }

    /// Where a branch goes whatever the other lanes hold.
    fn outcome(&mut self, exit: Exit<usize>, certain: Certain) -> Option<usize> {
        let Exit::Branch { test, any, none } = exit else { return None };
        let cells = match test {
            TAKEN => return None,
            SCC => 1 << SCC,
            _ => Cells::mask(test, self.graph.wave.mask_words()).0,
        };
        self.effect.read |= cells;
        match test {
            SCC => certain.bit(SCC).map(|scc| if scc { any } else { none }),
            _ => (certain.set & cells == cells).then_some(any),
        }
    }
}
