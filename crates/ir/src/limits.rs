//! The budget of one translation, which is far above what real shaders need.

use shaderd_guest::Failure;

/// IR instructions, dead ones included. With their casts they fit SPIR-V's bound on ids.
pub const INSTRUCTIONS: usize = 1 << 21;
pub const BLOCKS: usize = 1 << 18;
/// Operands of all instructions, and steps spent on placing phis.
pub const OPERANDS: usize = 1 << 24;
/// Edges into or out of one block: SPIR-V's limit for a switch.
pub const EDGES: usize = 16_383;
pub const LOOP_DEPTH: u32 = 64;

#[inline]
pub(crate) fn check(count: usize, limit: usize, what: &str) -> Result<(), Failure> {
    if count > limit { Err(exceeded(limit, what)) } else { Ok(()) }
}

#[cold]
fn exceeded(limit: usize, what: &str) -> Failure {
    Failure::limit(format!("the shader needs more than {limit} {what}"))
}
