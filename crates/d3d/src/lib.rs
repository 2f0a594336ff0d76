//! The front end for Direct3D bytecode: Shader Models 4.0 to 5.1.

pub mod decode;
mod lift;
mod link;
mod listing;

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

/// A listing for people, with the offset of each instruction.
pub fn disassemble(code: &[u8]) -> Result<String, Failure> {
    listing::list(code)
}
