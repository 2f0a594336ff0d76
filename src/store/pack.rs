//! A directory's numbered, append-only files of records.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::RwLock;

use super::files;
use super::record::{Draft, Record};

/// Where a record lies. Later records compare greater.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Location {
    pub pack: u32,
    pub offset: u64,
    pub length: u32,
}

impl Location {
    pub fn end(self) -> u64 {
        self.offset + u64::from(self.length)
    }

    pub fn to_bytes(self) -> [u8; 16] {
        (u128::from(self.pack) | u128::from(self.offset) << 32 | u128::from(self.length) << 96)
            .to_le_bytes()
    }

    pub fn from_bytes(bytes: &[u8; 16]) -> Self {
        let bits = u128::from_le_bytes(*bytes);
        Self { pack: bits as u32, offset: (bits >> 32) as u64, length: (bits >> 96) as u32 }
    }
}

/// An offset for each pack: how long it is, or how far it has been read or synced.
pub type Marks = BTreeMap<u32, u64>;

pub struct Packs {
    directory: PathBuf,
    files: RwLock<BTreeMap<u32, Arc<File>>>,
}

impl Packs {
    /// Creates nothing: the first record does.
    pub fn open(directory: &Path) -> io::Result<Self> {
        let packs = Self { directory: directory.to_owned(), files: RwLock::default() };
        for name in files::names(directory)? {
            let number = name.strip_suffix(".pack").and_then(|stem| stem.parse().ok());
            if let Some(number) = number.filter(|&number| name == file_name(number)) {
                packs.open_pack(number)?;
            }
        }
        Ok(packs)
    }

    fn open_pack(&self, number: u32) -> io::Result<()> {
        let file = Arc::new(files::private_file().open(self.path(number))?);
        self.files.write().insert(number, file);
        Ok(())
    }

    fn path(&self, number: u32) -> PathBuf {
        self.directory.join(file_name(number))
    }

    /// Someone else has deleted it, so its records last only while it is open.
    pub fn is_unlinked(&self, pack: u32) -> bool {
        matches!(self.path(pack).try_exists(), Ok(false))
    }

    fn file(&self, number: u32) -> io::Result<Arc<File>> {
        self.files.read().get(&number).cloned().ok_or(io::ErrorKind::NotFound.into())
    }

    pub fn lengths(&self) -> io::Result<Marks> {
        self.files.read().iter().map(|(&pack, file)| Ok((pack, file.metadata()?.len()))).collect()
    }

    pub fn length(&self, pack: u32) -> io::Result<u64> {
        Ok(self.file(pack)?.metadata()?.len())
    }

    pub fn create(&self, pack: u32) -> io::Result<()> {
        files::create_directory(&self.directory)?;
        self.open_pack(pack)?;
        files::sync_directory(&self.directory)
    }

    pub fn delete(&self, pack: u32) -> io::Result<()> {
        files::allow_missing(fs::remove_file(self.path(pack)))?;
        // Closing it frees its blocks, which readers should not wait for.
        let _file = self.files.write().remove(&pack);
        files::sync_directory(&self.directory)
    }

    /// `offset` is the pack's end.
    pub fn write(&self, pack: u32, offset: u64, mut record: Draft) -> io::Result<Location> {
        let (bytes, file) = (record.at(offset), self.file(pack)?);
        // The part that fitted on a full disk would pass for damage.
        files::write_at(&file, bytes, offset).inspect_err(|_| _ = file.set_len(offset))?;
        Ok(Location { pack, offset, length: bytes.len() as u32 })
    }

    pub fn read(&self, pack: u32, offset: u64, length: u64) -> io::Result<Vec<u8>> {
        files::read_at(&*self.file(pack)?, offset, length as usize)
    }

    /// A pack that has been deleted needs none.
    pub fn sync(&self, pack: u32) -> io::Result<()> {
        self.file(pack).map_or(Ok(()), |file| files::sync_file(&file, &self.path(pack)))
    }

    /// Visits each sound record from `start` to `end`, and counts the damaged stretches between.
    pub fn scan(
        &self,
        pack: u32,
        start: u64,
        end: u64,
        mut visit: impl FnMut(&Record, Location) -> io::Result<()>,
    ) -> io::Result<u64> {
        let bytes = self.read(pack, start, end - start)?;
        Record::scan(&bytes, start, |record, offset| {
            visit(record, Location { pack, offset, length: record.length() as u32 })
        })
    }
}

fn file_name(number: u32) -> String {
    format!("{number:08}.pack")
}
