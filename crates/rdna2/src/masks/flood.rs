//! Carries what a lane knows along the graph's edges, until nothing changes.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use hashbrown::HashMap;

use super::formula::{Formula, Origin};
use super::tracker::{Content, Kind, Tracker};
use crate::flow::cells::{EXEC, SCC, Vectors};
use crate::flow::{Company, Graph};

/// What a lane knows at the start of a node.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Snapshot {
    /// One for each of the node's live cells.
    pub cells: Vec<Content>,
    pub uniform_vectors: Vectors,
}

impl Tracker<'_> {
    pub fn enter(&mut self, node: usize, snapshot: &Snapshot) {
        for (cell, &content) in self.graph.live_cells(node).zip(&snapshot.cells) {
            self.cells[cell] = content;
        }
        self.inverts_vote = false;
        self.uniform_vectors = snapshot.uniform_vectors;
        self.site = self.graph.first_step(node) as u32;
        self.formulas.operations += snapshot.cells.len() + self.graph.steps(node).len();
    }

    /// Follows the node's last step. A vote does not outlast its node, so it may be taken here.
    pub fn leave(&mut self, node: usize) -> Company {
        if !(self.graph.passes_scc_on(node) && self.needs_ballot(SCC)) {
            return Company::None;
        }
        let origin = Origin::Site { walk: self.walk, site: self.site - 1, cell: SCC - 2 };
        let formula = Formula::atom(origin).tainted_if(self.cells[SCC].formula.is_tainted());
        self.cells[SCC] = Content { kind: Kind::Uniform, formula };
        self.inverts_vote = false;
        Company::Ballot
    }

    /// What is known on an edge to `target` that is taken only if `condition` holds.
    pub fn snapshot(&mut self, target: usize, condition: Formula) -> Snapshot {
        let mut cells = Vec::with_capacity(self.graph.live_count(target));
        for cell in self.graph.live_cells(target) {
            let Content { kind, formula } = self.cells[cell];
            cells.push(match kind {
                Kind::Number | Kind::Lost => self.cells[cell],
                _ => Content {
                    kind: if kind == Kind::Unanimous { Kind::Agreed } else { kind },
                    formula: self.formulas.given(formula, condition),
                },
            });
        }
        Snapshot { cells, uniform_vectors: self.uniform_vectors }
    }
}

/// Where a flood keeps a state: a node, and whether the lane is known to be inactive or active.
pub type Place = usize;
const CASES: usize = 3;

pub struct Flood<'g> {
    graph: &'g Graph,
    /// The first of a walk number for each case.
    walk: u32,
    /// Whether the cases are kept apart. That is slower, and keeps how other cells depend on EXEC.
    splits: bool,
    states: Vec<Option<Snapshot>>,
    reached: Vec<Place>,
    seeds: Vec<Place>,
    pending: BinaryHeap<Reverse<Place>>,
    /// The name that a join gives to each pair of inputs, and whether the pair is of numbers.
    names: HashMap<(Formula, Formula, bool), Formula>,
}

impl<'g> Flood<'g> {
    /// How many walk numbers a flood uses.
    pub const WALKS: u32 = CASES as u32;

    pub fn new(graph: &'g Graph) -> Self {
        let states = vec![None; CASES * graph.nodes.len()];
        let (reached, seeds, pending, names) = Default::default();
        Self { graph, walk: 0, splits: false, states, reached, seeds, pending, names }
    }

    pub fn restart(&mut self, walk: u32, splits: bool) {
        (self.walk, self.splits) = (walk, splits);
        self.reached.drain(..).for_each(|place| self.states[place] = None);
        self.seeds.clear();
        self.pending.clear();
    }

    /// Of a flood that does not split.
    pub fn has_reached(&self, node: usize) -> bool {
        self.states[CASES * node].is_some()
    }

    pub fn reached(&self) -> impl Iterator<Item = usize> {
        self.reached.iter().map(|place| place / CASES)
    }

    pub fn into_states(self) -> Vec<Option<Snapshot>> {
        self.states.into_iter().step_by(CASES).collect()
    }

    /// All seeds must come before the first [`Self::next`].
    pub fn seed(&mut self, node: usize, snapshot: Snapshot) {
        self.seeds.push(self.place(node, &snapshot));
        self.arrive(node, snapshot);
    }

    /// Sets the tracker to the start of a node whose state has changed.
    pub fn next(&mut self, tracker: &mut Tracker) -> Option<usize> {
        let Reverse(place) = self.pending.pop()?;
        while self.pending.peek() == Some(&Reverse(place)) {
            self.pending.pop();
        }
        tracker.walk = self.walk + (place % CASES) as u32;
        tracker.enter(place / CASES, self.states[place].as_ref()?);
        Some(place / CASES)
    }

    pub fn arrive(&mut self, node: usize, mut snapshot: Snapshot) {
        let place = self.place(node, &snapshot);
        match self.states[place].take() {
            None => self.reached.push(place),
            Some(old) => {
                let has_sources = self.graph.nodes[node].predecessors.len() > 1;
                if has_sources || self.splits || self.seeds.contains(&place) {
                    self.join(place, &old, &mut snapshot);
                }
                if old == snapshot {
                    return self.states[place] = Some(old);
                }
            }
        }
        self.states[place] = Some(snapshot);
        self.pending.push(Reverse(place));
    }

    fn place(&self, node: usize, snapshot: &Snapshot) -> Place {
        let exec = self.graph.nodes[node].live.position(EXEC).filter(|_| self.splits);
        let is_active = exec.and_then(|index| snapshot.cells[index].formula.truth());
        CASES * node + is_active.map_or(0, |is_active| 1 + usize::from(is_active))
    }

    /// Cells that are equal or opposite on both sides stay so. Sets of such cells only ever
    /// split, which is why the flood ends.
    fn join(&mut self, place: Place, old: &Snapshot, new: &mut Snapshot) {
        let (walk, site) = (self.walk, (self.graph.steps.len() + 1 + place) as u32);
        self.names.clear();
        new.uniform_vectors = old.uniform_vectors.intersection(new.uniform_vectors);
        for (cell, (&old, new)) in old.cells.iter().zip(&mut new.cells).enumerate() {
            let is_same = old.formula == new.formula && !old.formula.is_from(walk, site);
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
                let atom = Formula::atom(Origin::Site { walk, site, cell });
                let name = self.names.entry((x, y, new.kind == Kind::Number));
                let name = name.or_insert(atom.tainted_if(x.is_tainted() || y.is_tainted()));
                new.formula = name.negated_if(negate);
            }
        }
    }
}
