//! Words to instructions. Nothing here knows what an instruction does.

mod alu;
mod format;
mod instruction;
mod memory;
mod operand;
mod tables;
mod text;

pub use alu::{Dpp, PackedModifiers, ResultModifiers, Select, SourceModifiers, Unused};
pub use format::Format;
pub use instruction::{Extension, Instruction};
pub use memory::{
    BufferFields, DsFields, ExportFields, FlatFields, ImageFields, InterpFields, SmemFields,
};
pub use operand::{Operand, Type};
pub use tables::{
    Buffer, Compare, Control, Ds, Flat, Image, Interp, Opcode, Row, Scalar, Smem, Vector,
};
pub use text::disassemble;
