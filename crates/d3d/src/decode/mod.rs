//! Bytes to instructions. Nothing here knows what an instruction does.

mod instruction;
mod opcode;
mod operand;
mod program;

pub use instruction::{Instruction, ViewKind};
pub use opcode::Opcode;
pub use operand::{Index, Operand, Register};
pub use program::Program;
pub use shaderd_direct3d::{Container, Element, SystemValue, Tokens, Version, bits, components};
