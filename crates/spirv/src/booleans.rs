//! Booleans cross joins in variables, because `OpPhi` on some of them crashes NVIDIA's compiler
//! (driver 580). Drivers turn such variables back into registers.

use rspirv::spirv::{self, StorageClass, Word};
use shaderd_guest::{Failure, Scalar};
use shaderd_ir::{Block, Type, Value};

use crate::body::Writer;

/// SPIR-V's limit for a function.
const MAX_VARIABLES: usize = 524_287;

/// Both are in order of their first field.
#[derive(Default)]
pub(crate) struct Booleans {
    /// Each phi's variable.
    variables: Vec<(Value, Word)>,
    /// What a block puts in a variable before it ends.
    stores: Vec<(Block, Word, Value)>,
}

impl Writer<'_, '_> {
    /// This must come first in the first block.
    pub fn declare_booleans(&mut self) -> Result<(), Failure> {
        let (function, class) = (self.function, StorageClass::Function);
        for (block, data) in function.blocks.iter_enumerated() {
            for phi in function.phis(block).filter(|&phi| function[phi].ty == Type::Bool) {
                let boolean = self.declare.ty(Type::Bool, Scalar::Uint);
                let pointer = self.declare.pointer(class, boolean);
                let variable = self.compute(spirv::Op::Variable, pointer, &[class as Word]);
                let inputs = data.predecessors.iter().zip(function.operands(phi));
                self.booleans.stores.extend(inputs.map(|(&from, &input)| (from, variable, input)));
                self.booleans.variables.push((phi, variable));
            }
        }
        if self.booleans.variables.len() > MAX_VARIABLES {
            let message = format!("more than {MAX_VARIABLES} booleans meet at the shader's joins");
            return Err(Failure::limit(message));
        }
        self.booleans.variables.sort_unstable();
        self.booleans.stores.sort_unstable();
        Ok(())
    }

    pub fn load_boolean(&mut self, phi: Value) {
        let variables = &self.booleans.variables;
        let (_, variable) = variables[variables.partition_point(|it| it.0 < phi)];
        self.define(phi, spirv::Op::Load, &[variable]);
    }

    /// Each edge to a join stores anew, so a store for an edge that is not taken does no harm.
    pub fn store_booleans(&mut self, block: Block) {
        let stores = &self.booleans.stores;
        let (start, end) =
            (stores.partition_point(|it| it.0 < block), stores.partition_point(|it| it.0 <= block));
        for index in start..end {
            let (_, variable, input) = self.booleans.stores[index];
            let input = self.id_as(input, Scalar::Uint);
            self.perform(spirv::Op::Store, &[variable, input]);
        }
    }
}
