//! The front end for RDNA2, the PlayStation 5's GPU.
//!
//! [`decode`] reads instructions, `flow` finds the graph that they form, `masks` works out what
//! each lane needs to know of the others, and `lift` writes the program of one lane.

pub mod decode;
mod flow;
mod lift;
mod masks;

pub use crate::decode::disassemble;
pub use crate::lift::{is_translated, lift};
