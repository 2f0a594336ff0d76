//! The front end for DXIL: the LLVM 3.7 bitcode of Direct3D 12's Shader Model 6.

pub mod decode;
mod lift;
mod listing;

use shaderd_direct3d::Container;
use shaderd_guest::{Failure, Stage};

use crate::decode::Program;
pub use crate::lift::lift;
pub use crate::listing::list as disassemble;

/// How many bytes of `code` are the shader.
pub fn extent(code: &[u8]) -> Result<usize, Failure> {
    Ok(Container::parse(code)?.size)
}

/// The stage that `code` was compiled for.
pub fn stage(code: &[u8]) -> Result<Stage, Failure> {
    Ok(Program::of(&Container::parse(code)?)?.version.stage)
}
