//! The graphics stages: their header, attributes and fixed-function state.

use super::Handler;
use crate::decode::Opcode;

#[derive(Default)]
pub(super) struct State {}

pub(super) fn handler(_: Opcode) -> Option<Handler> {
    None
}

impl super::Lifter<'_, '_> {
    /// Runs in the entry block, before the code.
    pub fn begin_graphics(&mut self) -> super::Lifted {
        Err(shaderd_guest::Failure::unsupported(format!("a Maxwell {} shader", self.module.stage)))
    }

    /// Runs at each `EXIT`.
    pub fn end_graphics(&mut self) -> super::Lifted {
        Ok(())
    }

    /// `None` for a system register that this stage does not have.
    pub fn graphics_register(&mut self, _number: u32) -> super::Lifted<Option<shaderd_ir::Value>> {
        Ok(None)
    }
}
