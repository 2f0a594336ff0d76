use super::Handler;
use crate::decode::Opcode;

pub(super) fn handler(_: Opcode) -> Option<Handler> {
    None
}
