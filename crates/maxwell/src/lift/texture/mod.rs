//! Textures and surfaces.

use super::Handler;
use crate::decode::Opcode;

#[derive(Default)]
pub(super) struct State {}

pub(super) fn handler(_: Opcode) -> Option<Handler> {
    None
}
