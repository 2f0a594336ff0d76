//! Bytes to chunks, signatures and instructions. Nothing here knows what an instruction does.

mod container;
mod instruction;
mod opcode;
mod operand;
mod signature;
mod tokens;

pub use container::{Container, Program};
pub use instruction::{Instruction, ViewKind};
pub use opcode::Opcode;
pub use operand::{Index, Operand, Register, components};
pub use signature::{Element, Signature, SystemValue};
pub use tokens::{Tokens, bits};
