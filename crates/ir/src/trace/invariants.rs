//! Finds the values that are the same term whichever way control reaches them.
//!
//! A phi is taken to be one term until an input shows otherwise, so loops hide nothing. Each value
//! changes at most twice.

use index_vec::IndexVec;
use smallvec::SmallVec;

use super::terms::{MAX_DEPTH, is_expressible};
use super::{Id, Reads, Term, Terms};
use crate::{Function, Op, Value};

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Unseen,
    /// No path to it has been followed yet.
    Open,
    Is(Id),
    Varies,
}

pub struct Invariants {
    states: IndexVec<Value, State>,
    /// For a phi, the first of its block.
    leaders: IndexVec<Value, Value>,
}

impl Invariants {
    /// Looks at `roots` and at what they are made from, in a function in SSA form.
    pub fn new(
        function: &Function,
        reads: &impl Reads,
        terms: &mut Terms,
        mut roots: Vec<Value>,
    ) -> Self {
        let mut states = function.value_table(State::Unseen);
        // Each input with its user.
        let (mut edges, mut changed) = (Vec::with_capacity(roots.len()), Vec::with_capacity(64));
        while let Some(value) = roots.pop() {
            if states[value] != State::Unseen {
                continue;
            }
            let inputs = inputs(function, reads, value);
            states[value] = State::Open;
            if inputs.is_none() || inputs.as_ref().is_some_and(SmallVec::is_empty) {
                states[value] = evaluate(function, reads, terms, &states, value);
                changed.push(value);
            }
            for input in inputs.into_iter().flatten() {
                edges.push((input, value));
                roots.push(input);
            }
        }
        edges.sort_unstable();

        while let Some(input) = changed.pop() {
            let first = edges.partition_point(|edge| edge.0 < input);
            for &(_, user) in edges[first..].iter().take_while(|edge| edge.0 == input) {
                let found = match function[user].op {
                    Op::Phi => states[input],
                    // An input that has a term has had no other.
                    _ if states[user] != State::Open && states[input] != State::Varies => continue,
                    _ => evaluate(function, reads, terms, &states, user),
                };
                let new = match states[user] {
                    State::Open => found,
                    old if old == found => old,
                    _ => State::Varies,
                };
                if std::mem::replace(&mut states[user], new) != new {
                    changed.push(user);
                }
            }
        }

        let mut leaders = function.value_table(Value::ABSENT);
        for block in function.blocks.indices() {
            function.phis(block).for_each(|phi| leaders[phi] = function[block].insts[0]);
        }
        Self { states, leaders }
    }

    pub fn term(&self, value: Value) -> Option<Id> {
        match self.states.get(value)? {
            State::Is(id) => Some(*id),
            _ => None,
        }
    }

    pub(super) fn leader(&self, phi: Value) -> Value {
        self.leaders[phi]
    }
}

/// `None` if no term can stand for the value.
fn inputs(function: &Function, reads: &impl Reads, value: Value) -> Option<SmallVec<[Value; 6]>> {
    match function[value].op {
        op if matches!(op, Op::Phi | Op::Const) || is_expressible(op) => {
            (function[value].ty != crate::Type::B64).then(|| function.operands(value).into())
        }
        _ => reads.locators(function, value),
    }
}

fn evaluate(
    function: &Function,
    reads: &impl Reads,
    terms: &mut Terms,
    states: &IndexVec<Value, State>,
    value: Value,
) -> State {
    let Some(inputs) = inputs(function, reads, value) else { return State::Varies };
    let inst = function[value];
    let mut known = SmallVec::<[Id; 6]>::new();
    for &input in &inputs {
        match states[input] {
            State::Is(id) if terms.depth(id) < MAX_DEPTH => known.push(id),
            State::Is(_) | State::Varies => return State::Varies,
            State::Unseen | State::Open => {}
        }
    }
    State::Is(match inst.op {
        _ if known.len() < inputs.len() => return State::Open,
        Op::Const => terms.add(Term::Constant(inst.ty, inst.imm as u32)),
        op if is_expressible(op) => terms.op(op, &known),
        _ => reads.term(terms, function, value, &known),
    })
}
