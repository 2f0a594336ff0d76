//! Carries what a lane knows along the graph's edges, until nothing changes.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::BinaryHeap;

use hashbrown::HashMap;

use super::formula::{Formula, Formulas, Origin, Taint, Walk};
use super::tracker::{Content, Kind, Tracker};
use crate::flow::cells::{EXEC, FIRST_SLOT, SCC, Vectors};
use crate::flow::{Company, Graph};

/// What a lane knows at the start of a node.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Snapshot {
    /// One for each of the node's live cells.
    pub cells: Vec<Content>,
    pub uniform_vectors: Vectors,
}

impl Snapshot {
    /// Whether the lane is active at the start of its node, if one untainted formula says.
    pub fn exec(&self, graph: &Graph, node: usize) -> Option<Formula> {
        let registers = graph.live_registers(node);
        let exec = match (registers, &self.cells[..registers.len()], graph.wave.size) {
            ([.., last], [.., exec], 32) | ([.., last, _], [.., exec, _], 32)
                if usize::from(*last) == EXEC =>
            {
                exec
            }
            ([.., last, _], [.., low, high], _)
                if usize::from(*last) == EXEC && low.formula == high.formula =>
            {
                low
            }
            _ => return None,
        };
        Some(exec.formula).filter(|exec| exec.taint() == Taint::NONE)
    }
}

impl Tracker<'_> {
    pub fn enter(&mut self, node: usize, snapshot: &Snapshot) {
        let live = self.graph.live_registers(node);
        let (registers, slots) = self.cells.split_at_mut(FIRST_SLOT);
        for (&cell, &content) in live.iter().zip(&snapshot.cells) {
            registers[usize::from(cell) % FIRST_SLOT] = content;
        }
        if !slots.is_empty() {
            slots.copy_from_slice(&snapshot.cells[live.len()..]);
        }
        self.inverts_vote = false;
        self.uniform_vectors = snapshot.uniform_vectors;
        self.site = self.graph.first_step(node) as u32;
        self.formulas.operations += snapshot.cells.len() + self.graph.steps(node).len();
    }

    /// Follows the node's last step. A vote does not outlast its node, so it may be taken here.
    pub fn leave(&mut self, node: usize) -> Company {
        let mut company = Company::None;
        for cell in self.graph.numbers_after(node).iter() {
            if self.needs_ballot(cell) {
                // The lower names of the site are for spoilt cells.
                let (site, taint) =
                    (self.graph.site_of_exit(node), self.cells[cell].formula.taint());
                let origin =
                    Origin::Site { walk: self.walk, site, cell: self.graph.cell_count() + cell };
                self.cells[cell] = Content {
                    kind: Kind::Number,
                    formula: Formula::atom(origin).with_taint(taint),
                };
                self.see(taint);
                company = Company::Ballot;
            }
        }
        if !(self.graph.passes_scc_on(node) && self.needs_ballot(SCC)) {
            return company;
        }
        let origin = Origin::Site { walk: self.walk, site: self.site - 1, cell: SCC - 2 };
        self.see(self.cells[SCC].formula.taint());
        self.cells[SCC] = Content {
            kind: Kind::Uniform,
            formula: Formula::atom(origin).with_taint(self.cells[SCC].formula.taint()),
        };
        self.inverts_vote = false;
        Company::Ballot
    }

    /// What is known on an edge to `target` that is taken only if `condition` holds.
    pub fn snapshot(&mut self, target: usize, condition: Formula) -> Snapshot {
        let live = self.graph.live_registers(target);
        let (registers, slots) = self.cells.split_at(FIRST_SLOT);
        let mut cells = Vec::with_capacity(live.len() + slots.len());
        cells.extend(live.iter().map(|&cell| registers[usize::from(cell) % FIRST_SLOT]));
        cells.extend(slots.iter().copied());
        for Content { kind, formula } in &mut cells {
            if *kind == Kind::Number {
                continue;
            } else if *kind == Kind::Unanimous {
                *kind = Kind::Agreed;
            }
            if formula.truth().is_none() && condition != Formula::TRUE {
                *formula = self.formulas.given(*formula, condition);
            }
        }
        Snapshot { cells, uniform_vectors: self.uniform_vectors }
    }
}

pub struct Flood<'g> {
    graph: &'g Graph,
    walk: Walk,
    pub states: Vec<Option<Snapshot>>,
    /// The nodes that have a state. The first is where the flood began.
    pub reached: Vec<usize>,
    pending: BinaryHeap<Reverse<usize>>,
    /// The name that a join gives to each pair of inputs, and whether the pair is of numbers.
    names: HashMap<(Formula, Formula, bool), Formula>,
}

impl<'g> Flood<'g> {
    pub fn new(graph: &'g Graph, walk: Walk) -> Self {
        let states = vec![None; graph.nodes.len()];
        let (reached, pending, names) = Default::default();
        Self { graph, walk, states, reached, pending, names }
    }

    pub fn clear(&mut self) {
        self.reached.drain(..).for_each(|node| self.states[node] = None);
        self.pending.clear();
    }

    /// Sets the tracker to the start of a node whose state has changed.
    pub fn next(&mut self, tracker: &mut Tracker) -> Option<usize> {
        let Reverse(node) = self.pending.pop()?;
        while self.pending.peek() == Some(&Reverse(node)) {
            self.pending.pop();
        }
        tracker.walk = self.walk;
        tracker.enter(node, self.states[node].as_ref()?);
        Some(node)
    }

    pub fn arrive(&mut self, formulas: &mut Formulas, node: usize, mut snapshot: Snapshot) {
        match self.states[node].take() {
            None => self.reached.push(node),
            Some(old) => {
                if self.graph.nodes[node].predecessors.len() > 1 || node == self.reached[0] {
                    self.join(formulas, node, &old, &mut snapshot);
                }
                if old == snapshot {
                    return self.states[node] = Some(old);
                }
            }
        }
        self.states[node] = Some(snapshot);
        self.pending.push(Reverse(node));
    }

    /// Cells that are equal or opposite on both sides stay so. Sets of such cells only ever
    /// split, and taints only grow, which is why the flood ends.
    fn join(&mut self, formulas: &mut Formulas, node: usize, old: &Snapshot, new: &mut Snapshot) {
        let (walk, site) = (self.walk, self.graph.site_of_join(node));
        let old = &*self.pair_halves(formulas, node, old, new);
        let sides = old.exec(self.graph, node).zip(new.exec(self.graph, node));
        let mut by_case = Vec::new();
        let ends_an_arm = sides.is_some_and(|(old, new)| old != new && new.truth().is_some());
        self.names.clear();
        new.uniform_vectors = old.uniform_vectors.intersection(new.uniform_vectors);
        for (cell, (&old, new)) in old.cells.iter().zip(&mut new.cells).enumerate() {
            let is_same = old.formula == new.formula && !formulas.mentions(old.formula, walk, site);
            if is_same && old.kind == new.kind {
                continue;
            }
            let has_number = old.kind == Kind::Number || new.kind == Kind::Number;
            new.kind = match old.kind.max(new.kind) {
                Kind::Agreed if has_number || old.formula != new.formula => Kind::Mask,
                kind => kind,
            };
            if new.kind == Kind::Lost {
                new.formula = Formula::FALSE;
            } else if !is_same {
                let negate = old.formula.is_negated();
                let [x, y] = [old.formula, new.formula].map(|formula| formula.negated_if(negate));
                let taint = x.taint() | y.taint();
                let atom = Formula::atom(Origin::Site { walk, site, cell }).with_taint(taint);
                let name = self.names.entry((x, y, new.kind == Kind::Number)).or_insert(atom);
                new.formula = name.negated_if(negate);
                let has_cases = x.truth().is_some() != y.truth().is_some() || x.is_compound();
                let is_of_arm = taint != Taint::NONE || has_cases && ends_an_arm;
                if is_of_arm && new.kind != Kind::Number {
                    by_case.push((cell, x.negated_if(negate), y.negated_if(negate)));
                }
            }
        }

        // A mask that an arm of a branch makes is sound in the lanes that took it, and only those.
        let (Some((old_exec, new_exec)), Some(exec)) = (sides, new.exec(self.graph, node)) else {
            return;
        };
        for (cell, x, y) in by_case {
            let formula = &mut new.cells[cell].formula;
            let [idle, active] = [true, false].map(|is_idle| {
                let cases = [(x, old_exec), (y, new_exec)].map(|(value, exec)| {
                    let case = exec.negated_if(is_idle);
                    (case != Formula::FALSE).then(|| formulas.given(value, case))
                });
                let taint =
                    cases.iter().flatten().fold(Taint::NONE, |taint, case| taint | case.taint());
                match cases {
                    [Some(x), Some(y)] if x != y => formula.with_taint(taint),
                    [Some(only), _] | [_, Some(only)] if only.truth().is_some() => only,
                    _ => formula.with_taint(taint),
                }
            });
            let chosen = formulas.select(exec, active, idle);
            if !formulas.is_too_deep(chosen) {
                *formula = chosen;
            }
        }
    }

    /// A lane needs only its own half of a wave64 mask. Where a join makes one, both cells get that
    /// bit, so that what follows can treat them as one.
    fn pair_halves<'s>(
        &self,
        formulas: &mut Formulas,
        node: usize,
        old: &'s Snapshot,
        new: &mut Snapshot,
    ) -> Cow<'s, Snapshot> {
        let mut old = Cow::Borrowed(old);
        for (_, index) in self.graph.live_pairs(node) {
            let sides = [&*old, new].map(|side| [side.cells[index], side.cells[index + 1]]);
            let is_mask = |half: usize| sides.iter().any(|side| side[half].kind.is_mask());
            if sides.iter().all(|[low, high]| low == high)
                || sides[0] == sides[1]
                || !(is_mask(0) && is_mask(1))
            {
                continue;
            }
            for (side, [low, high]) in [old.to_mut(), new].into_iter().zip(sides) {
                let formula =
                    formulas.select(Formula::atom(Origin::UpperHalf), high.formula, low.formula);
                side.cells[index..][..2].fill(Content { kind: Kind::Mask, formula });
            }
        }
        old
    }
}
