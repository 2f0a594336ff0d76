//! The body of each target, with the layout of its input.

pub mod dump;
pub mod pack;
pub mod request;
pub mod shader;
