//! LLVM 3.7 bitcode to types, constants, metadata and instructions, in one pass. Nothing here
//! knows what an instruction does.
//!
//! A number that refers to something else is checked where it is followed, since most may point
//! forward.

mod attributes;
mod bits;
mod constants;
mod entry;
mod function;
mod instruction;
mod metadata;
mod module;
mod operation;
pub mod stream;
#[cfg(test)]
mod tests;
mod types;

use shaderd_direct3d::{Container, Version};
use shaderd_guest::Failure;

pub use self::attributes::{Attributes, Denormals};
pub use self::constants::{Constant, Definition};
pub use self::entry::{Element, Entry, Hull, Range, Semantic, ViewKind, scalar_of};
pub use self::function::Body;
pub use self::instruction::{Binary, Cast, Instruction, Kind, Update};
pub use self::metadata::Metadata;
pub use self::module::{Bitcode, Function, Global, Span};
pub use self::operation::Operation;
pub use self::types::{Type, TypeId};

type Decoded<T = ()> = Result<T, Failure>;

/// The `DXIL` chunk, with its bitcode not yet read.
#[derive(Clone, Copy, Debug)]
pub struct Program<'a> {
    pub version: Version,
    pub bitcode: &'a [u8],
    offset: u32,
}

impl<'a> Program<'a> {
    pub fn of(container: &Container<'a>) -> Decoded<Self> {
        /// The bitcode's offset counts from the magic, which follows the version and a length.
        const MAGIC_AT: usize = 8;
        let chunk =
            container.dxil.ok_or_else(|| Failure::malformed("the container has no DXIL chunk"))?;
        let mut tokens = chunk.tokens();
        let version = Version::read(&mut tokens)?;
        let header = tokens.split_off(5)?;
        let [magic, start, length] = [1, 3, 4].map(|word| header.peek(word).unwrap_or(0) as usize);
        let bitcode = chunk.bytes[MAGIC_AT..].get(start..).and_then(|rest| rest.get(..length));
        let bitcode = bitcode
            .filter(|_| (magic as u32).to_le_bytes() == *b"DXIL")
            .ok_or_else(|| Failure::malformed("the DXIL header is damaged").at(chunk.offset))?;
        Ok(Self { version, bitcode, offset: chunk.offset + (MAGIC_AT + start) as u32 })
    }

    pub fn read(&self) -> Decoded<Bitcode> {
        Bitcode::read(self.bitcode, self.offset)
    }
}
