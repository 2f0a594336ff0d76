//! Follows pointers back to the descriptors that they come from.
//!
//! Each half of a pointer is a tree of sums and choices. A descriptor is an origin of the pointer
//! if its low word is a term of the low half and its high word is a term of the high half. All
//! pointers share one graph, through which sets of constant words flow until nothing changes.

use hashbrown::HashMap;
use shaderd_ir::{Function, Op, Value};
use smallvec::SmallVec;

use crate::lift::Lifter;

/// A value with more constant words among its terms is not traced.
const MAX_WORDS: usize = 16;
/// Values beyond this many are not traced.
const MAX_NODES: usize = 1 << 18;

/// Where a constant buffer holds an address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Origin {
    pub slot: u32,
    pub offset: u32,
    pub is_long: bool,
}

pub(super) type Origins = SmallVec<[Origin; 2]>;

/// A pointer, and what is true wherever it is followed.
pub(super) struct Use {
    pub low: Value,
    pub high: Option<Value>,
    pub guard: Value,
}

/// A condition, and which way it is known to be. It tells a guarded write from the stale value
/// that the register otherwise keeps.
type Known = Option<(Condition, bool)>;

/// The same for a value and for its negation, which folding may have made another comparison.
type Condition = (Op, [Value; 2]);

#[derive(Default)]
struct Node {
    /// Slots and offsets.
    words: SmallVec<[(u32, u32); 2]>,
    /// It may be half of a pointer that has none of `words` for a base.
    is_doubtful: bool,
    /// For a choice: those of its inputs that are no constants, such as a null pointer.
    arms: SmallVec<[usize; 2]>,
    users: SmallVec<[usize; 2]>,
}

struct Graph {
    nodes: Vec<Node>,
    /// By value and by what is known, packed into a number, which hashes quickly.
    numbers: HashMap<u128, usize>,
    unexplored: Vec<(Value, Known, usize)>,
}

/// For each use, the descriptors that it may come from: none if it may come from anywhere else.
pub(super) fn origins(l: &Lifter, uses: impl Iterator<Item = Use>) -> Vec<Origins> {
    let room = 8 * uses.size_hint().0.min(256);
    let mut graph = Graph {
        nodes: Vec::with_capacity(room),
        numbers: HashMap::with_capacity(room),
        unexplored: Vec::with_capacity(room),
    };
    let roots: Vec<_> = uses
        .map(|Use { low, high, guard }| {
            let known = Some(assume(l.b.function, guard, true));
            (graph.node(low, known), high.map(|high| graph.node(high, known)))
        })
        .collect();
    while let Some((value, known, number)) = graph.unexplored.pop() {
        graph.explore(l, value, known, number);
    }
    let has_news = |node: &Node| node.is_doubtful || !node.words.is_empty();
    graph.propagate((0..graph.nodes.len()).filter(|&n| has_news(&graph.nodes[n])).collect());
    let mixed = graph.doubt_mixed_choices();
    graph.propagate(mixed);
    roots.into_iter().map(|(low, high)| graph.origins(low, high)).collect()
}

fn assume(function: &Function, condition: Value, holds: bool) -> (Condition, bool) {
    let (value, holds) = match function[condition].op {
        Op::BoolNot => (function.operands(condition)[0], !holds),
        _ => (condition, holds),
    };
    match (function[value].op, function.operands(value)) {
        (op @ (Op::IEq | Op::FEq), &[x, y]) => ((op, [x.min(y), x.max(y)]), holds),
        (op @ (Op::ULt | Op::SLt), &[x, y]) => ((op, [x, y]), holds),
        (Op::INe, &[x, y]) => ((Op::IEq, [x.min(y), x.max(y)]), !holds),
        (Op::FNe, &[x, y]) => ((Op::FEq, [x.min(y), x.max(y)]), !holds),
        (Op::ULe, &[x, y]) => ((Op::ULt, [y, x]), !holds),
        (Op::SLe, &[x, y]) => ((Op::SLt, [y, x]), !holds),
        _ => ((Op::Absent, [value; 2]), holds),
    }
}

impl Graph {
    fn node(&mut self, value: Value, known: Known) -> usize {
        let condition = known.map_or(0, |((op, [x, y]), holds)| {
            let head = 1 << 16 | (op as u128) << 1 | u128::from(holds);
            head << 64 | u128::from(x.raw()) << 32 | u128::from(y.raw())
        });
        *self.numbers.entry(condition << 32 | u128::from(value.raw())).or_insert_with(|| {
            self.unexplored.push((value, known, self.nodes.len()));
            self.nodes.push(Node::default());
            self.nodes.len() - 1
        })
    }

    fn explore(&mut self, l: &Lifter, value: Value, known: Known, number: usize) {
        let function = &*l.b.function;
        if let Some(word) = l.as_constant_word(value) {
            return self.nodes[number].words.push(word);
        } else if self.nodes.len() > MAX_NODES {
            return self.nodes[number].is_doubtful = true;
        }
        let is_constant = |value: Value| matches!(function[value].op, Op::Const | Op::Undef);
        let mut link = |input: Value, known: Known, is_arm: bool| {
            if !is_constant(input) {
                let input = self.node(input, known);
                self.nodes[input].users.push(number);
                self.nodes[number].arms.extend(is_arm.then_some(input));
            }
        };
        match (function[value].op, function.operands(value)) {
            (Op::IAdd | Op::Or, terms) => terms.iter().for_each(|&term| link(term, known, false)),
            (Op::ISub, &[term, _]) => link(term, known, false),
            (Op::And, &[x, y]) if is_constant(x) || is_constant(y) => {
                [x, y].into_iter().for_each(|term| link(term, known, false));
            }
            // Round a loop, the condition's value is another.
            (Op::Phi, arms) => arms.iter().for_each(|&arm| link(arm, None, true)),
            (Op::Select, &[condition, if_true, if_false]) => {
                for (arm, holds) in [(if_true, true), (if_false, false)] {
                    let (condition, holds) = assume(function, condition, holds);
                    if known != Some((condition, !holds)) {
                        link(arm, Some((condition, holds)), true);
                    }
                }
            }
            (Op::Extract | Op::Load | Op::Atomic | Op::Input | Op::WaveShuffle, _)
            | (Op::Deferred | Op::DeferredEffect | Op::Alias, _) => {
                self.nodes[number].is_doubtful = true
            }
            _ => {}
        }
    }

    /// A node changes at most once for each word, and once for doubt.
    fn propagate(&mut self, mut changed: Vec<usize>) {
        while let Some(number) = changed.pop() {
            for index in 0..self.nodes[number].users.len() {
                let user = self.nodes[number].users[index];
                if let Ok([input, node]) = self.nodes.get_disjoint_mut([number, user])
                    && node.absorb(input)
                {
                    changed.push(user);
                }
            }
        }
    }

    /// Returns them.
    fn doubt_mixed_choices(&mut self) -> Vec<usize> {
        let is_mixed = |node: &Node| {
            !node.words.is_empty() && node.arms.iter().any(|&arm| self.nodes[arm].words.is_empty())
        };
        let mixed: Vec<_> = (0..self.nodes.len()).filter(|&n| is_mixed(&self.nodes[n])).collect();
        mixed.iter().for_each(|&number| self.nodes[number].is_doubtful = true);
        mixed
    }

    /// Only the top half is judged: any index at all may be a term of a long pointer's low half.
    fn origins(&self, low: usize, high: Option<usize>) -> Origins {
        let (low, top) = (&self.nodes[low], &self.nodes[high.unwrap_or(low)]);
        let is_long = high.is_some();
        let origins = top.words.iter().map(|&(slot, offset)| {
            let offset = offset.checked_sub(if is_long { 4 } else { 0 })?;
            low.words.contains(&(slot, offset)).then_some(Origin { slot, offset, is_long })
        });
        let mut origins: Origins =
            origins.collect::<Option<_>>().filter(|_| !top.is_doubtful).unwrap_or_default();
        origins.sort_unstable();
        origins
    }
}

impl Node {
    /// Returns whether anything changed.
    fn absorb(&mut self, input: &Node) -> bool {
        let before = (self.words.len(), self.is_doubtful);
        self.is_doubtful |= input.is_doubtful;
        for word in &input.words {
            match self.words.contains(word) {
                true => {}
                false if self.words.len() == MAX_WORDS => self.is_doubtful = true,
                false => self.words.push(*word),
            }
        }
        before != (self.words.len(), self.is_doubtful)
    }
}
