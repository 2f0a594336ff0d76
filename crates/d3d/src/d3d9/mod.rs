//! Direct3D 9's bytecode: Shader Models 1 to 3, which are bare token streams.

pub mod decode;
mod guess;
mod lift;
mod link;
mod listing;

pub use self::decode::is_bytecode;
pub use self::guess::guesses;
pub(crate) use self::lift::lift;
pub use self::listing::disassemble;
