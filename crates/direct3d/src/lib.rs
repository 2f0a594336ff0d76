//! What Shader Models 4 to 6 have in common, however their code is encoded: the container and its
//! signatures, how stages meet, what a view is, and Direct3D's rules for arithmetic.
//!
//! The DXBC and the DXIL front end both build on it, so one program can have stages of each.

mod container;
pub mod images;
pub mod integer;
pub mod link;
mod signature;
mod tokens;
pub mod views;

pub use container::{Chunk, Container, Version};
pub use signature::{Element, Signature, SystemValue, components};
pub use tokens::{Tokens, bits};
