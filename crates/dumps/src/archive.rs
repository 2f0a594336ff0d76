//! The `.zip` files in which people share caches. An entry's name is only ever text.

use std::cell::Cell;
use std::collections::HashMap;
use std::io::{self, BufReader, Read};
use std::path::{Path, PathBuf};

use zip::ZipArchive;
use zip::result::ZipError;

use crate::PassedOver;
use crate::blob::{Blob, BlobReader};
use crate::reader::{Files, Halt, Reader, Reading, read_from};

/// Archives within archives, the outermost included.
const MAX_DEPTH: u32 = 3;
/// An archive and those in it may unpack to this many bytes, and this many times its size on top.
const FREE_BYTES: u64 = 64 << 20;
const MAX_RATIO: u64 = 100;
const MAX_ENTRY_BYTES: u64 = 4 << 30;
/// A longer entry is unpacked to an unnamed temporary file.
const MEMORY_BYTES: u64 = 1 << 20;

pub fn has_magic(head: &[u8]) -> bool {
    head.starts_with(b"PK\x03\x04")
}

#[derive(Clone, Copy)]
pub struct Allowance<'a> {
    depth: u32,
    bytes: &'a Cell<u64>,
}

pub fn read(reader: &mut Reader) -> Reading {
    if reader.files.allowance().is_some_and(|outer| outer.depth == MAX_DEPTH) {
        let reason = format!("archives are nested more than {MAX_DEPTH} deep");
        return Err(PassedOver::Refused(reason).into());
    }
    let blob = reader.open()?;
    let bytes = Cell::new(FREE_BYTES + MAX_RATIO * blob.length());
    let outer = reader.files.allowance().unwrap_or(Allowance { depth: 0, bytes: &bytes });
    let allowance = Allowance { depth: outer.depth + 1, ..outer };
    let zip = ZipArchive::new(BufReader::new(blob.reader(0))).map_err(|error| {
        PassedOver::Refused(format!("the archive is damaged or incomplete: {error}"))
    })?;

    let mut paths = Vec::new();
    for (index, name) in zip.file_names().enumerate() {
        // Some Windows tools write backslashes.
        let name = name.map_err(describe)?.replace('\\', "/");
        if !name.ends_with('/') && !name.starts_with("__MACOSX/") {
            paths.push((reader.path.join(name.trim_start_matches('/')), index));
        }
    }
    let entries = paths.iter().map(|(path, index)| (path, *index)).collect();
    let mut archive = Archive { zip, entries, allowance };
    for (path, _) in &paths {
        if read_from(&mut archive, path, reader.visit).is_break() {
            return Err(Halt::Stopped);
        } else if allowance.bytes.get() == 0 {
            break;
        }
    }
    Ok(())
}

struct Archive<'a> {
    zip: ZipArchive<BufReader<BlobReader<'a>>>,
    entries: HashMap<&'a PathBuf, usize>,
    allowance: Allowance<'a>,
}

impl Archive<'_> {
    fn index(&self, path: &Path) -> io::Result<usize> {
        self.entries.get(&path.to_owned()).copied().ok_or_else(|| io::ErrorKind::NotFound.into())
    }

    /// Unpacks the first `count` bytes of an entry, which has at least so many.
    fn unpack(&mut self, path: &Path, count: u64, to: &mut impl io::Write) -> io::Result<()> {
        let mut entry = self.zip.by_index(self.index(path)?).map_err(describe)?;
        // Entries may overlap, and a stream may be long and give nothing.
        let (left, cost) = (self.allowance.bytes.get(), count.max(entry.compressed_size()));
        self.allowance.bytes.set(left.saturating_sub(cost));
        if cost >= left {
            return Err(over_limit(format!(
                "the archive unpacks to more than {MAX_RATIO} times its size, so the rest is not read"
            )));
        }
        let copied = io::copy(&mut entry.by_ref().take(count), to).map_err(blame_entry)?;
        // The checksum is tested by the read that meets the end.
        let overruns = count == entry.size() && entry.read(&mut [0]).map_err(blame_entry)? != 0;
        if copied < count || overruns {
            return Err(damaged("its length is not the one stated"));
        }
        Ok(())
    }
}

impl Files for Archive<'_> {
    fn head(&mut self, path: &Path, count: usize) -> io::Result<Vec<u8>> {
        let (count, mut bytes) = (self.length(path)?.min(count as u64), Vec::new());
        self.unpack(path, count, &mut bytes)?;
        Ok(bytes)
    }

    fn length(&mut self, path: &Path) -> io::Result<u64> {
        Ok(self.zip.by_index_raw(self.index(path)?).map_err(describe)?.size())
    }

    fn open(&mut self, path: &Path) -> io::Result<Blob> {
        match self.length(path)? {
            length @ ..=MEMORY_BYTES => self.head(path, length as usize).map(Blob::Memory),
            length @ ..=MAX_ENTRY_BYTES => {
                let mut file = tempfile::tempfile()?;
                self.unpack(path, length, &mut file)?;
                Ok(Blob::File { file, length })
            }
            _ => Err(over_limit(format!("the entry is longer than {MAX_ENTRY_BYTES} bytes"))),
        }
    }

    fn allowance(&self) -> Option<Allowance<'_>> {
        Some(self.allowance)
    }
}

fn over_limit(message: String) -> io::Error {
    io::Error::new(io::ErrorKind::QuotaExceeded, message)
}

fn damaged(cause: impl std::fmt::Display) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, format!("the archive's entry is damaged: {cause}"))
}

/// An error that is not the system's comes from the compressed stream.
fn blame_entry(error: io::Error) -> io::Error {
    if error.raw_os_error().is_some() { error } else { damaged(error) }
}

fn describe(error: ZipError) -> io::Error {
    match error {
        ZipError::Io(error) => blame_entry(error),
        ZipError::InvalidArchive(cause) => damaged(cause),
        other => io::Error::other(format!("{other}: unpack the archive first")),
    }
}
