//! The regular files under some paths.

use std::collections::HashSet;
use std::fs::{self, ReadDir};
use std::io;
use std::path::{Path, PathBuf};

use crate::formats;

#[derive(Debug)]
pub struct Unreadable {
    pub path: PathBuf,
    pub error: io::Error,
}

/// Follows links, and enters each folder once however many lead to it. In a folder, pipes, devices
/// and broken links are passed over. Memory grows with the number of folders, not of files.
pub fn walk(paths: &[PathBuf]) -> impl Iterator<Item = Result<PathBuf, Unreadable>> + '_ {
    Walk { named: paths.iter(), current: None, waiting: Vec::new(), entered: HashSet::new() }
}

struct Walk<'a> {
    named: std::slice::Iter<'a, PathBuf>,
    /// Only one folder is open at a time, so depth costs no file descriptors.
    current: Option<(PathBuf, ReadDir)>,
    waiting: Vec<PathBuf>,
    /// Canonical paths.
    entered: HashSet<PathBuf>,
}

enum Next {
    /// Its folder says that it is a regular file.
    File(PathBuf),
    Listed(PathBuf),
    Named(PathBuf),
}

impl Iterator for Walk<'_> {
    type Item = Result<PathBuf, Unreadable>;

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            let (path, named) = match self.next_path()? {
                Ok(Next::File(path)) => return Some(Ok(path)),
                Ok(Next::Listed(path)) => (path, false),
                Ok(Next::Named(path)) => (path, true),
                Err(unreadable) => return Some(Err(unreadable)),
            };
            let error = match fs::metadata(&path) {
                Ok(file) if file.is_file() => return Some(Ok(path)),
                Ok(file) if file.is_dir() => {
                    self.waiting.push(path);
                    continue;
                }
                Ok(_) if named => io::Error::other("not a regular file or a folder"),
                Err(error) if named || !path.is_symlink() || formats::has_extension(&path) => error,
                _ => continue,
            };
            return Some(Err(Unreadable { path, error }));
        }
    }
}

impl Walk<'_> {
    fn next_path(&mut self) -> Option<Result<Next, Unreadable>> {
        loop {
            if let Some((path, mut entries)) = self.current.take() {
                match entries.next() {
                    Some(Ok(entry)) => {
                        self.current = Some((path, entries));
                        let is_file = entry.file_type().is_ok_and(|it| it.is_file());
                        return Some(Ok(if is_file { Next::File } else { Next::Listed }(
                            entry.path(),
                        )));
                    }
                    Some(Err(error)) => return Some(Err(Unreadable { path, error })),
                    None => {}
                }
            }
            let Some(path) = self.waiting.pop() else {
                return self.named.next().map(|path| Ok(Next::Named(path.clone())));
            };
            match self.enter(&path) {
                Ok(entries) => self.current = entries.map(|entries| (path, entries)),
                Err(error) => return Some(Err(Unreadable { path, error })),
            }
        }
    }

    fn enter(&mut self, folder: &Path) -> io::Result<Option<ReadDir>> {
        let is_new = self.entered.insert(folder.canonicalize()?);
        is_new.then(|| fs::read_dir(folder)).transpose()
    }
}
