//! The front end's own tests, run in the IR interpreter. They need `spirv-val` on the path.

mod alu;
mod corpus;
mod flow;
mod graphics;
mod harness;
mod idioms;
mod jump_tables;
mod manual;
mod memory;
mod texture;
mod warp;
