//! Arithmetic, logic, comparisons and conversions: all that touches only registers.

use super::Handler;
use crate::decode::Opcode;

pub(super) fn handler(_: Opcode) -> Option<Handler> {
    None
}
