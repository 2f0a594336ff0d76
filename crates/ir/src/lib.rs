//! shaderd's intermediate representation: a control-flow graph of scalar SSA values.
//!
//! A value is a bit pattern of some width, and the operation says how to read it. A front end
//! fills a [`Module`] through a [`Builder`], with a [`Variable`] for each guest register.
//! [`passes::optimise`] turns variables into SSA, and [`structure::structurise`] gives any graph
//! the nesting that SPIR-V demands.

pub mod arithmetic;
mod builder;
mod carry;
pub mod cell;
mod dominators;
mod eval;
mod fold;
mod function;
pub mod interpreter;
pub mod limits;
mod module;
mod op;
pub mod passes;
mod predication;
mod rewrite;
pub mod sampling;
mod spread;
mod ssa;
pub mod structure;
mod text;
pub mod trace;
mod verify;
pub mod waves;

pub use builder::Builder;
pub use dominators::Dominators;
pub use function::{
    Block, BlockData, Construct, Function, Inst, Terminator, Type, Value, Variable,
};
pub use module::{
    BuiltIn, DepthBound, FloatRules, Interpolation, Modes, Module, Port, PortId, PortKind,
    Primitives, Resource, ResourceId, Sampling, Strip,
};
pub use op::{Atomic, Barrier, Derivative, Effect, Form, Op};
pub use predication::{Guard, Predication};
pub use rewrite::Rewrite;
pub use ssa::to_ssa;
pub use verify::verify;
