//! All that depends on the operating system. A port replaces this module, and its like in the client.

pub mod detach;
pub mod files;
pub mod priority;
pub mod process;
pub mod socket;

pub use shaderd_client::directories;

/// The inverse of `OsStr::as_encoded_bytes`.
pub fn path_from_bytes(bytes: &[u8]) -> std::path::PathBuf {
    <std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(bytes).into()
}
