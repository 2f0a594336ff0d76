//! Which accesses to memory give another result if two invocations make them in the other order.

use hashbrown::{HashMap, HashSet};

use super::footprint::{Footprint, Footprints};
use crate::dominators::Dominators;
use crate::passes::access;
use crate::{Atomic, Function, Module, Op, Resource, ResourceId, Value};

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
struct Class {
    action: Action,
    place: Option<(ResourceId, Footprint)>,
}

pub(super) struct Conflicts<'a> {
    module: &'a Module,
    classes: Vec<Class>,
    class_of: HashMap<Value, usize>,
}

impl<'a> Conflicts<'a> {
    pub fn among(module: &'a Module, dominators: &Dominators, accesses: &[Value]) -> Self {
        let f = &module.function;
        let addresses = accesses.iter().map(|&access| f.operands(access)[1]).collect();
        let mut footprints = Footprints::new(module, dominators, addresses);
        let used = used_atomics(f, accesses);
        let mut classes = CATCH_ALLS.map(|action| Class { action, place: None }).to_vec();
        let mut class_of = HashMap::new();
        for &access in accesses {
            let (catch_all, action) = match f[access].op {
                Op::Fetch | Op::Load => (0, Action::Load),
                Op::Store => (1, Action::Store),
                _ => match Atomic::from_repr(f[access].imm) {
                    Some(Atomic::Exchange | Atomic::CompareExchange) => (2, Action::Atomic),
                    Some(atomic) if !used.contains(&access) => (2, Action::Combine(atomic)),
                    _ => (2, Action::Atomic),
                },
            };
            let operands = f.operands(access);
            let place = Some((f.resource(operands[0]), footprints.of(operands[1])));
            let class = Class { action, place };
            let index = classes.iter().position(|other| *other == class).or_else(|| {
                (classes.len() < Classes::BITS as usize).then(|| {
                    classes.push(class);
                    classes.len() - 1
                })
            });
            class_of.insert(access, index.unwrap_or(catch_all));
        }
        Self { module, classes, class_of }
    }

    /// Empty if `value` is none of the accesses.
    pub fn class(&self, value: Value) -> Classes {
        let may_be = access(&self.module.function, value).is_some();
        may_be.then(|| self.class_of.get(&value)).flatten().map_or(0, |index| 1 << index)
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
        let Some(later) = self.classes.get(self.class(access).trailing_zeros() as usize) else {
            return false;
        };
        self.classes.iter().enumerate().any(|(index, earlier)| {
            pending >> index & 1 != 0
                && counts(earlier.action, later.action)
                && self.conflict(earlier, later)
        })
    }

    fn conflict(&self, earlier: &Class, later: &Class) -> bool {
        if earlier.action == later.action
            && matches!(later.action, Action::Load | Action::Combine(_))
        {
            return false;
        }
        let (Some((x, first)), Some((y, second))) = (earlier.place, later.place) else {
            return true;
        };
        if x == y {
            return first.crosses(second, self.module.modes.workgroup_size.unwrap_or([1; 3]));
        }
        // The same memory may be bound twice.
        let is_coherent =
            |id| matches!(self.module.resources[id], Resource::Bound { coherent: true, .. });
        let reads_back = earlier.action != Action::Load && later.action != Action::Store;
        reads_back && [x, y].into_iter().all(is_coherent)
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
