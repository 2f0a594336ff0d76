//! Moving sources between machines, as the entries of `archive.proto`.

mod export;
mod holdings;
mod import;
mod pull;
mod push;

pub use self::holdings::PackId;
pub use self::pull::Pulled;
