//! Runs modules on the CPU, as the reference for what the IR means.
//!
//! It runs whole work groups, at any subgroup size, and takes a module in any state between the
//! front end and the SPIR-V writer. Images and rasterisation are outside its scope, and so is a
//! guest's wave that is wider than the subgroup.

mod group;
mod lane;
mod memory;

use hashbrown::HashMap;
use shaderd_guest::Slot;

use crate::{Module, PortKind};

/// Why a run stopped early.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Trap {
    #[error("the interpreter cannot run {0}")]
    Unsupported(&'static str),
    #[error("nothing is bound to {0}")]
    Unbound(Slot),
    #[error("word {address} is outside an array of {length}")]
    OutOfRange { address: u32, length: usize },
    #[error("invocations wait at different barriers")]
    DivergentBarrier,
    #[error("an unreachable block was reached")]
    Unreachable,
    #[error("the step limit was reached")]
    OutOfSteps,
}

/// One vertex or fragment.
#[derive(Clone, Debug, Default)]
pub struct Invocation {
    pub inputs: Vec<(PortKind, [u32; 4])>,
    /// In the order in which they were written, each with its index in an array.
    pub outputs: Vec<(PortKind, u32, [u32; 4])>,
    pub is_discarded: bool,
}

#[derive(Clone, Debug)]
pub struct Interpreter {
    /// The words of each bound buffer.
    pub buffers: HashMap<Slot, Vec<u32>>,
    /// From 1 to 128.
    pub subgroup_size: usize,
    /// How many more instructions subgroups may run.
    pub steps: u64,
}

impl Interpreter {
    pub fn new(subgroup_size: usize) -> Self {
        Self { buffers: HashMap::new(), subgroup_size, steps: 100_000_000 }
    }

    pub fn dispatch(
        &mut self,
        module: &Module,
        [columns, rows, slices]: [u32; 3],
    ) -> Result<(), Trap> {
        let size = module.modes.workgroup_size.ok_or(Trap::Unsupported("a graphics stage"))?;
        for z in 0..slices {
            for y in 0..rows {
                for x in 0..columns {
                    group::Group::new(self, module, size, [x, y, z], &mut []).run()?;
                }
            }
        }
        Ok(())
    }

    /// Runs a vertex or fragment stage. The invocations fill subgroups in order.
    pub fn shade(&mut self, module: &Module, invocations: &mut [Invocation]) -> Result<(), Trap> {
        let size = [invocations.len() as u32, 1, 1];
        group::Group::new(self, module, size, [0; 3], invocations).run()
    }
}
