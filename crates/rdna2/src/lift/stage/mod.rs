use super::Handler;
use crate::decode::Opcode;

pub(super) fn handler(_: Opcode) -> Option<Handler> {
    None
}

impl super::Lifter<'_, '_> {
    pub fn begin_stage(&mut self) -> super::Lifted {
        Err(shaderd_guest::Failure::unsupported("a stage's initial registers"))
    }

    pub fn end_stage(&mut self) -> super::Lifted {
        Ok(())
    }
}
