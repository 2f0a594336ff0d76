//! The translator's own tests. They need SPIRV-Tools on the path, but no daemon and no device.

mod addresses;
mod assembler;
mod corpus;
mod drivers;
mod dxil;
mod folding;
mod graphs;
mod hostile;
mod hosts;
mod instructions;
mod interface;
mod kernel;
mod listing;
mod ranges;
mod samples;
mod stages;
mod support;
