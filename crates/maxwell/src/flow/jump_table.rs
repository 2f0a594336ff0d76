//! Finds the table behind a `BRX`.

use shaderd_guest::{Failure, Recorder};

use crate::decode::{Code, Instruction};

/// Each value that the register can have, and the offset that it leads to.
pub(super) fn targets(
    _: Code,
    _: Instruction,
    _: &mut Recorder,
) -> Result<Vec<(u32, u32)>, Failure> {
    Err(Failure::unsupported("a jump table"))
}
