//! The front end for Maxwell (SM 5.3), the Nintendo Switch's GPU.

pub mod decode;
mod flow;
mod lift;
mod listing;

use shaderd_guest::{Refusal, Stage};

use crate::decode::Code;
use crate::flow::Graph;
pub use crate::lift::{Survey, is_translated, lift, survey};
pub use crate::listing::disassemble;

/// How many bytes of a window of guest memory the shader reaches without any jump table.
pub fn extent(window: &[u8], stage: Stage) -> Result<usize, Refusal> {
    Ok(Graph::discover(Code::new(window, stage), None)?.extent as usize)
}
