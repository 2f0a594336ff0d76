//! Passes that improve a module, or adapt it to a host.

mod addresses;
mod bounds;
mod dead_code;
mod discard;
mod fences;
mod formats;
mod frames;
pub(crate) mod guard;
pub(crate) mod known;
mod quotients;
mod simplify;
mod uniforms;
mod unreachable;

use shaderd_guest::Failure;

pub(crate) use addresses::access;
pub use addresses::simplify_addresses;
pub use bounds::check_bounds;
pub use dead_code::remove_dead_code;
pub use discard::defer_discard;
pub use fences::narrow_fences;
pub use formats::choose_formats;
pub(crate) use simplify::remove_trivial_phis;
pub use uniforms::reach_uniforms_early;
pub(crate) use unreachable::remove_unreachable;

use crate::dominators::Dominators;
use crate::{Function, ssa};

/// A second round is needed only after a branch or a loop's phi has folded.
const MAX_ROUNDS: usize = 4;

/// Brings a function into SSA form, folds, merges equal values, and drops what is dead.
pub fn optimise(function: &mut Function) -> Result<(), Failure> {
    let mut dominators = Dominators::new(function);
    remove_unreachable(function, &dominators);
    ssa::construct(function, &dominators)?;
    remove_dead_code(function);
    for _ in 0..MAX_ROUNDS {
        let changes = simplify::simplify(function, &dominators);
        if changes.folded_branch {
            dominators = Dominators::new(function);
            remove_unreachable(function, &dominators);
        }
        let may_fold_more = remove_trivial_phis(function) || changes.folded_branch;
        if may_fold_more || changes.folded {
            remove_dead_code(function);
        }
        if !may_fold_more {
            break;
        }
    }
    function.check_budget()
}
