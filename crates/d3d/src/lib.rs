//! The front end for Direct3D bytecode: Shader Models 4.0 to 5.0.

pub mod decode;
mod lift;

use shaderd_guest::{Failure, Stage};

use crate::decode::Container;
pub use crate::lift::lift;

/// How many bytes of `code` are the shader.
pub fn extent(code: &[u8]) -> Result<usize, Failure> {
    Ok(Container::parse(code)?.size)
}

/// The stage that `code` was compiled for.
pub fn stage(code: &[u8]) -> Result<Stage, Failure> {
    Ok(Container::parse(code)?.program()?.stage)
}
