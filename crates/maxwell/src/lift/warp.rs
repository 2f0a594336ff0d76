//! Votes, shuffles and lane masks.

use super::Handler;
use crate::decode::Opcode;

pub(super) fn handler(_: Opcode) -> Option<Handler> {
    None
}

impl super::Lifter<'_, '_> {
    /// `None` for a system register that is not about lanes.
    pub fn warp_register(&mut self, _number: u32) -> Option<shaderd_ir::Value> {
        None
    }
}
