//! Words to instructions. Nothing here knows what an instruction does.

mod code;
mod instruction;
mod opcode;

pub use code::Code;
pub use instruction::{Instruction, Predicate, Register};
pub use opcode::{Form, Opcode};
