//! The store's way to its files, and what of them survives a power cut.
//!
//! Each sync and rename is traced, so a log tells what a power cut would have left.

use std::fs::{self, File};
use std::io;
use std::path::Path;

use tracing::{Level, enabled, trace};
use walkdir::WalkDir;

use crate::platform::files;
pub use crate::platform::files::{make_directory_private, private_file, read_at, write_at};

/// Creates `path` and its missing parents, durably.
pub fn create_directory(path: &Path) -> io::Result<()> {
    let missing = path.ancestors().take_while(|ancestor| !ancestor.exists()).count();
    files::create_private_directory(path)?;
    let parents = path.ancestors().skip(1).take(missing);
    parents.filter(|parent| parent.exists()).try_for_each(sync_directory)
}

pub fn sync_file(file: &File, path: &Path) -> io::Result<()> {
    let bytes = file.metadata()?.len();
    file.sync_data().inspect(|()| trace!("synced file {:?}", (path, bytes)))
}

/// Makes the names in a directory durable.
pub fn sync_directory(path: &Path) -> io::Result<()> {
    let names = if enabled!(Level::TRACE) { names(path)? } else { Vec::new() };
    files::sync_directory(path).inspect(|()| trace!("synced directory {:?}", (path, names)))
}

pub fn rename(from: &Path, to: &Path) -> io::Result<()> {
    fs::rename(from, to).inspect(|()| trace!("renamed {:?}", (from, to)))
}

/// The names in a directory, bar those that are not UTF-8 and so not ours. None if it is missing.
pub fn names(directory: &Path) -> io::Result<Vec<String>> {
    if !directory.is_dir() {
        return Ok(Vec::new());
    }
    let entries = fs::read_dir(directory)?.collect::<io::Result<Vec<_>>>()?;
    Ok(entries.into_iter().filter_map(|entry| entry.file_name().into_string().ok()).collect())
}

pub fn remove_directory(path: &Path) -> io::Result<()> {
    allow_missing(fs::remove_dir_all(path))
}

pub fn allow_missing(removal: io::Result<()>) -> io::Result<()> {
    removal
        .or_else(|error| if error.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(error) })
}

/// What `du` would report.
pub fn disk_bytes(path: &Path) -> u64 {
    let entries = WalkDir::new(path).into_iter().flatten();
    entries
        .filter_map(|entry| entry.metadata().ok())
        .map(|file| files::allocated_bytes(&file))
        .sum()
}
