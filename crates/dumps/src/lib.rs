//! Finds shader dumps among files, folders and archives, and reads them. It never writes to them.
//!
//! Names differ from tool to tool and from version to version, so a file is known by its content
//! wherever its format allows. Records are handed on one at a time, and none is kept.

mod archive;
mod blob;
mod discover;
mod formats;
mod maxwell;
mod passed_over;
mod program;
mod reader;
mod title;
mod walk;

use std::io;
use std::ops::ControlFlow;
use std::path::PathBuf;

use shaderd_guest::Failure;

pub use discover::discover;
pub use passed_over::PassedOver;
pub use program::{Attachment, Program, describe_lack};
pub use reader::{read, read_in_memory};
pub use walk::{Unreadable, walk};

/// What a file, or one record of it, turned out to be.
#[derive(Debug)]
pub struct Found {
    pub origin: Origin,
    pub contents: Contents,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Origin {
    /// An archive stands in it like a folder.
    pub path: PathBuf,
    /// Counts from 1, in a file that holds several programs.
    pub record: Option<u64>,
}

#[derive(Debug)]
pub enum Contents {
    Program(Box<Program>),
    /// What should have been a program.
    Damaged(Failure),
    PassedOver(PassedOver),
    Unreadable(io::Error),
}

/// Takes each find, and may end the search.
pub type Visitor<'a> = dyn FnMut(Found) -> ControlFlow<()> + 'a;

/// Reads all that [`walk`] finds.
pub fn scan(paths: &[PathBuf], visit: &mut Visitor) -> ControlFlow<()> {
    walk(paths).try_for_each(|entry| match entry {
        Ok(path) => read(&path, visit),
        Err(unreadable) => visit(unreadable.into()),
    })
}

impl From<Unreadable> for Found {
    fn from(Unreadable { path, error }: Unreadable) -> Self {
        Self { origin: Origin { path, record: None }, contents: Contents::Unreadable(error) }
    }
}
