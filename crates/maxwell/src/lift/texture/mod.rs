//! Textures and surfaces.
//!
//! An instruction reads its registers at once, and is built when its handle can be traced. What it
//! builds depends on the image that the handle names, whose shape need not be the instruction's.

mod access;
mod atomics;
mod bindings;
mod fetch;
mod filter;
mod forms;
mod handles;
mod queries;
mod results;
mod scale;
mod surfaces;

pub(super) use self::bindings::State;
use super::Handler;
use crate::decode::Opcode;

pub(super) fn handler(opcode: Opcode) -> Option<Handler> {
    Some(match opcode {
        Opcode::Tex => forms::tex,
        Opcode::Texs => forms::texs,
        Opcode::Tld => forms::tld,
        Opcode::Tlds => forms::tlds,
        Opcode::Tld4 => forms::tld4,
        Opcode::Tld4s => forms::tld4s,
        Opcode::Txd => forms::txd,
        Opcode::Txq => queries::txq,
        Opcode::Tmml => queries::tmml,
        Opcode::Suld => surfaces::load,
        Opcode::Sust => surfaces::store,
        Opcode::Suatom | Opcode::SuatomCas => atomics::suatom,
        Opcode::Sured => atomics::sured,
        _ => return None,
    })
}
