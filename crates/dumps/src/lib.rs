//! Finds shader dumps among files and folders, and reads them. It never writes.
//!
//! Names differ from tool to tool and from version to version, so a file is known by its content.

mod d3d;
mod host_only;
mod walk;

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use shaderd_guest::{Failure, Shader};

pub use host_only::HostOnly;
pub use walk::{Entry, Unreadable, walk};

/// Enough of a file to tell its format.
const HEAD_BYTES: u64 = 16;

/// Linked stages, or why they cannot be had from the dump.
pub type Program = Result<Vec<Shader>, Failure>;

#[derive(Debug, PartialEq, Eq)]
pub enum Contents {
    /// A dump, or what should have been one.
    Program(Program),
    HostOnly(HostOnly),
    Unknown,
}

/// Reads no more than the first bytes of a file that is no dump. `path` names a regular file.
pub fn read(path: &Path) -> io::Result<Contents> {
    let mut file = File::open(path)?;
    let mut head = Vec::new();
    file.by_ref().take(HEAD_BYTES).read_to_end(&mut head)?;
    if d3d::has_magic(&head) || d3d::has_extension(path) {
        return d3d::read(head, file).map(Contents::Program);
    }
    Ok(HostOnly::recognise(&head).map_or(Contents::Unknown, Contents::HostOnly))
}
