//! The interpreter has no images, so these tests read what the IR would ask of one.

mod handles;
mod operands;
mod probe;
mod surfaces;
mod sweep;
