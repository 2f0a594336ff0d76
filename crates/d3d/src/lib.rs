//! The front end for Direct3D bytecode. [`d3d9`] takes Shader Models 1 to 3, and the rest of the
//! crate the containers of the later ones.

pub mod d3d9;
pub mod decode;
mod lift;

mod listing;

use shaderd_guest::{Failure, Recorder, Stage};
use shaderd_ir::Module;

use crate::decode::{Container, Program};

/// How many bytes of `code` are the shader.
pub fn extent(code: &[u8]) -> Result<usize, Failure> {
    if d3d9::is_bytecode(code) {
        return d3d9::decode::Program::parse(code)?.extent();
    }
    Ok(Container::parse(code)?.size)
}

/// The stage that `code` was compiled for.
pub fn stage(code: &[u8]) -> Result<Stage, Failure> {
    if d3d9::is_bytecode(code) {
        return Ok(d3d9::decode::Version::of(code)?.stage);
    }
    Ok(Program::of(&Container::parse(code)?)?.version.stage)
}

/// Lifts a shader, which must be of `stage`. The module's variables are not yet in SSA form.
pub fn lift(code: &[u8], stage: Stage, recorder: &mut Recorder) -> Result<Module, Failure> {
    let found = self::stage(code)?;
    if found != stage {
        let message = format!("the code is a {found} shader, not a {stage} shader");
        return Err(Failure::malformed(message));
    }
    if d3d9::is_bytecode(code) { d3d9::lift(code, recorder) } else { lift::lift(code, recorder) }
}

/// A listing for people, with the offset of each instruction.
pub fn disassemble(code: &[u8]) -> Result<String, Failure> {
    if d3d9::is_bytecode(code) { d3d9::disassemble(code) } else { listing::list(code) }
}
