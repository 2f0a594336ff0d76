//! Which accesses to memory give another result if two invocations make them in the other order.

use hashbrown::{HashMap, HashSet};

use super::footprint::{Footprint, Footprints};
use crate::dominators::Dominators;
use crate::passes::access;
use crate::{Atomic, Effect, Function, Module, Op, Resource, ResourceId, Value};

/// A set of classes of access.
pub(super) type Classes = u128;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Action {
    Load,
    Store,
    Atomic,
    /// An atomic whose result is unused, and which commutes with its like.
    Combine(Atomic),
}

/// The first classes, which take the accesses that find no room for one of their own.
const CATCH_ALLS: [Action; 3] = [Action::Load, Action::Store, Action::Atomic];

#[derive(Clone, Copy, PartialEq, Eq)]
struct Place {
    resource: ResourceId,
    bounds: [u32; 2],
    footprint: Footprint,
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct Access {
    action: Action,
    /// A catch-all has none.
    place: Option<Place>,
}

pub(super) struct Conflicts<'a> {
    module: &'a Module,
    classes: Vec<Access>,
    /// Each with the number of its class.
    accesses: HashMap<Value, (Access, usize)>,
}

impl<'a> Conflicts<'a> {
    pub fn among(module: &'a Module, dominators: &Dominators, mut values: Vec<Value>) -> Self {
        let f = &module.function;
        let addresses = values.iter().map(|&value| f.operands(value)[1]).collect();
        let mut footprints = Footprints::new(module, dominators, addresses);
        let used = used_atomics(f, &values);
        let mut classes = CATCH_ALLS.map(|action| Access { action, place: None }).to_vec();
        // Writes have first choice of a class, since all that follows may conflict with them.
        values.sort_by_key(|&value| f[value].op.effect() != Effect::Visible);
        let classify = |value: Value| {
            let (catch_all, action) = match f[value].op {
                Op::Fetch | Op::Load => (0, Action::Load),
                Op::Store => (1, Action::Store),
                _ => match Atomic::from_repr(f[value].imm) {
                    Some(Atomic::Exchange | Atomic::CompareExchange) => (2, Action::Atomic),
                    Some(atomic) if !used.contains(&value) => (2, Action::Combine(atomic)),
                    _ => (2, Action::Atomic),
                },
            };
            let place = access(f, value).map(|(resource, address)| Place {
                resource,
                bounds: footprints.bounds(address),
                footprint: footprints.of(address),
            });
            let access = Access { action, place };
            let class = match classes.iter().position(|it| *it == access) {
                Some(class) => class,
                None if classes.len() == Classes::BITS as usize => catch_all,
                None => {
                    classes.push(access);
                    classes.len() - 1
                }
            };
            (value, (access, class))
        };
        let accesses = values.into_iter().map(classify).collect();
        Self { module, classes, accesses }
    }

    fn find(&self, value: Value) -> Option<&(Access, usize)> {
        access(&self.module.function, value).and_then(|_| self.accesses.get(&value))
    }

    /// Empty if `value` is none of the accesses.
    pub fn class(&self, value: Value) -> Classes {
        self.find(value).map_or(0, |(_, class)| 1 << class)
    }

    pub fn must_wait(&self, pending: Classes, access: Value) -> bool {
        self.any_conflict(pending, access, |_, _| true)
    }

    /// Whether an access reads what another invocation may have written. Atomics in a row do not
    /// count, since their order is seldom meant.
    pub fn reads_a_write(&self, pending: Classes, access: Value) -> bool {
        self.any_conflict(pending, access, |earlier, later| match later {
            Action::Load => true,
            Action::Store => false,
            _ => earlier == Action::Store,
        })
    }

    fn any_conflict(
        &self,
        pending: Classes,
        access: Value,
        counts: fn(Action, Action) -> bool,
    ) -> bool {
        let Some((later, _)) = self.find(access) else { return false };
        self.classes.iter().enumerate().any(|(index, earlier)| {
            pending >> index & 1 != 0
                && counts(earlier.action, later.action)
                && self.conflict(earlier, later)
        })
    }

    fn conflict(&self, earlier: &Access, later: &Access) -> bool {
        if earlier.action == later.action
            && matches!(later.action, Action::Load | Action::Combine(_))
        {
            return false;
        }
        let (Some(x), Some(y)) = (earlier.place, later.place) else { return true };
        if x.resource == y.resource {
            let size = self.module.modes.workgroup_size.unwrap_or([1; 3]);
            let overlap = x.bounds[0] <= y.bounds[1] && y.bounds[0] <= x.bounds[1];
            return overlap && x.footprint.crosses(y.footprint, size);
        }
        // The same memory may be bound twice.
        let is_coherent =
            |id| matches!(self.module.resources[id], Resource::Bound { coherent: true, .. });
        let reads_back = earlier.action != Action::Load && later.action != Action::Store;
        reads_back && [x.resource, y.resource].into_iter().all(is_coherent)
    }
}

fn used_atomics(f: &Function, accesses: &[Value]) -> HashSet<Value> {
    let is_atomic = |&value: &Value| f[value].op == Op::Atomic;
    if !accesses.iter().any(is_atomic) {
        return HashSet::new();
    }
    let operands = f.placed().flat_map(|value| f.operands(value).iter().copied());
    let tested = f.blocks.iter().filter_map(|block| block.terminator.operand());
    operands.chain(tested).filter(is_atomic).collect()
}
