//! One invocation's state, and the instructions that involve no other.

use index_vec::IndexVec;

use super::Trap;
use super::memory::Arrays;
use crate::eval::{ARBITRARY, evaluate};
use crate::{Block, Function, Inst, Module, Op, Resource, Terminator, Value, Variable};

/// A value's components. A double fills the first two.
pub(super) type Register = [u32; 4];

pub(super) fn scalar(bits: u64) -> Register {
    [bits as u32, (bits >> 32) as u32, 0, 0]
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Status {
    Running,
    Waiting,
    Finished,
}

#[derive(Clone)]
pub(super) struct Lane {
    pub registers: IndexVec<Value, Register>,
    variables: IndexVec<Variable, Register>,
    pub locals: Arrays,
    /// The block, and the next instruction in it.
    pub position: (Block, usize),
    pub status: Status,
}

impl Lane {
    pub fn new(module: &Module) -> Self {
        let function = &module.function;
        let mut registers = function.value_table([ARBITRARY; 4]);
        for (value, register) in registers.iter_mut_enumerated() {
            *register = function.bits(value).map_or(*register, scalar);
        }
        Self {
            variables: function.variables.iter().map(|&initial| registers[initial]).collect(),
            registers,
            locals: Arrays::new(module, |resource| matches!(resource, Resource::Local { .. })),
            position: (Block::ENTRY, 0),
            status: Status::Running,
        }
    }

    pub fn word(&self, value: Value) -> u32 {
        self.registers[value][0]
    }

    pub fn compute(&mut self, function: &Function, value: Value) -> Result<Register, Trap> {
        let Inst { op, ty, imm, .. } = function[value];
        let operands = function.operands(value);
        let operand =
            |index: usize| operands.get(index).map_or([0; 4], |&operand| self.registers[operand]);
        Ok(match op {
            Op::Get => self.variables[imm as usize],
            Op::Set => {
                self.variables[imm as usize] = operand(0);
                [0; 4]
            }
            Op::Vector => std::array::from_fn(|index| operand(index)[0]),
            Op::Extract => scalar(operand(0)[imm as usize].into()),
            _ => {
                let bits = std::array::from_fn(|index| {
                    match operands.get(index).map(|&value| function[value].ty) {
                        Some(crate::Type::B64) => {
                            u64::from(operand(index)[0]) | u64::from(operand(index)[1]) << 32
                        }
                        _ => operand(index)[0].into(),
                    }
                });
                let result =
                    operands.first().and_then(|&first| evaluate(op, ty, function[first].ty, bits));
                scalar(result.ok_or(Trap::Unsupported(op.name()))?)
            }
        })
    }

    /// Follows the terminator, and gives the phis behind it their values all at once.
    pub fn leave_block(&mut self, function: &Function) -> Result<(), Trap> {
        let source = self.position.0;
        let terminator = &function[source].terminator;
        let Some(target) =
            terminator.target_for(terminator.operand().map_or(0, |value| self.word(value)))
        else {
            self.status = Status::Finished;
            return if *terminator == Terminator::Unreachable {
                Err(Trap::Unreachable)
            } else {
                Ok(())
            };
        };
        let edge = function[target]
            .predecessors
            .iter()
            .position(|&block| block == source)
            .ok_or(Trap::Unreachable)?;
        let inputs: Vec<_> =
            function.phis(target).map(|phi| self.registers[function.operands(phi)[edge]]).collect();
        self.position = (target, inputs.len());
        function.phis(target).zip(inputs).for_each(|(phi, input)| self.registers[phi] = input);
        Ok(())
    }
}
