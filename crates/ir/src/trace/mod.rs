//! Follows handles, descriptors and pointers back to the guest state that they come from.
//!
//! The result is a [`Term`], which a client can evaluate at each draw. [`Invariants`] finds the
//! values that are one term on every path, and [`search`] lists the terms that others may be.

mod invariants;
mod nodes;
mod search;
mod tables;
mod terms;

use smallvec::SmallVec;

pub use self::invariants::Invariants;
pub use self::search::{Candidate, MAX_CHOICES, Untraced, search};
pub use self::tables::{Reach, table_reach};
pub use self::terms::{Id, Term, Terms};
use crate::{Function, Value};

/// Which of a front end's values are reads of guest state.
pub trait Reads {
    /// If `value` is one, the values that say where it reads.
    fn locators(&self, function: &Function, value: Value) -> Option<SmallVec<[Value; 6]>>;

    /// What it reads, given a term for each of those.
    fn term(&self, terms: &mut Terms, function: &Function, value: Value, locators: &[Id]) -> Id;
}
