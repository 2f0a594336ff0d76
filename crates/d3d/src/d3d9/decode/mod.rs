//! Tokens to instructions and declarations. Nothing here knows what an instruction does.

mod declarations;
mod instruction;
mod opcode;
mod operand;
mod program;

pub use declarations::{Declarations, Declared, SAMPLERS, Semantic, Usage, sampler_dimension};
pub use instruction::{Instruction, Operands};
pub use opcode::{Models, Opcode};
pub use operand::{Destination, Modifier, Name, Register, Source};
pub use program::{Program, Version, is_bytecode};
