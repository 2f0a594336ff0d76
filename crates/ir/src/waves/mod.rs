//! Maps a guest's waves onto the host's subgroups.

use shaderd_guest::{Failure, Recorder};

use crate::{Module, Op};

/// Takes an optimised module, and leaves it optimised.
pub fn lower(module: &mut Module, _recorder: &mut Recorder) -> Result<(), Failure> {
    let function = &module.function;
    match function.placed().find(|&value| {
        matches!(function[value].op, Op::WaveLane | Op::WaveBallot | Op::WaveShuffle)
    }) {
        Some(_) => Err(Failure::unsupported("operations across a wave")),
        None => Ok(()),
    }
}
