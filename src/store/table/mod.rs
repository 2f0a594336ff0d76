//! A durable map from keys to values: packs under an index.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};

use bytes::Bytes;
use parking_lot::{Mutex, RwLock};
use tracing::warn;

use super::index::Index;
use super::pack::{Marks, Packs};
use super::record::{Draft, Record};

/// A key has 1 to 255 bytes, and the first is its kind. The last record of a key decides.
///
/// A write survives the process at once, and a power cut after the next [`Table::commit`].
pub struct Table {
    directory: PathBuf,
    packs: Packs,
    // Locks are taken in this order.
    synced: Mutex<Marks>,
    appending: Mutex<()>,
    index: RwLock<Index>,
    damaged: AtomicU64,
}

impl Table {
    /// The directory is made by the first write.
    pub fn open(directory: &Path) -> io::Result<Self> {
        let packs = Packs::open(directory)?;
        let mut index =
            Index::load(&directory.join("index"), &packs.lengths()?).unwrap_or_else(|error| {
                warn!("rebuilding the index of {directory:?}: {error:#}");
                Index::empty()
            });
        let table = Self {
            directory: directory.to_owned(),
            packs,
            synced: Mutex::new(index.marks.clone()),
            appending: Mutex::new(()),
            index: RwLock::new(Index::empty()),
            damaged: AtomicU64::new(0),
        };
        table.read_tails(&mut index)?;
        *table.index.write() = index;
        Ok(table)
    }

    /// Brings `index` up to the end of each pack.
    fn read_tails(&self, index: &mut Index) -> io::Result<()> {
        for (pack, length) in self.packs.lengths()? {
            let start = index.marks.insert(pack, length).unwrap_or(0);
            let damaged = self.packs.scan(pack, start, length, |record, location| {
                index.set(record.key, (!record.is_tombstone()).then_some(location));
            })?;
            self.report_damage(damaged, pack);
        }
        Ok(())
    }

    fn report_damage(&self, records: u64, pack: u32) {
        if records > 0 {
            warn!(records, "lost damaged records in pack {pack} of {:?}", self.directory);
            self.damaged.fetch_add(records, Ordering::Relaxed);
        }
    }

    /// A damaged record is counted and forgotten.
    pub fn get(&self, key: &[u8]) -> Option<Bytes> {
        let at = self.index.read().get(key)?;
        let bytes = self.packs.read(at.pack, at.offset, at.length.into()).unwrap_or_default();
        let record = Record::parse(&bytes, at.offset).filter(|record| record.key == key);
        let value = record.and_then(|record| record.value());
        if value.is_none() {
            let mut index = self.index.write();
            if index.get(key) == Some(at) {
                index.set(key, None);
                self.report_damage(1, at.pack);
            }
        }
        value
    }

    pub fn contains(&self, key: &[u8]) -> bool {
        self.index.read().get(key).is_some()
    }

    /// The keys that start with `prefix`, which holds at least a kind. The oldest comes first.
    pub fn keys(&self, prefix: &[u8]) -> Vec<Box<[u8]>> {
        self.index.read().keys(prefix)
    }

    pub fn count(&self, kind: u8) -> u64 {
        self.index.read().count(kind)
    }

    /// How many damaged records have been met since the table was opened.
    pub fn damaged(&self) -> u64 {
        self.damaged.load(Ordering::Relaxed)
    }

    pub fn put(&self, key: &[u8], value: &[u8]) -> io::Result<()> {
        self.append(key, Some(value))
    }

    /// Writes nothing if the key has a value.
    pub fn put_new(&self, key: &[u8], value: &[u8]) -> io::Result<()> {
        if self.contains(key) { Ok(()) } else { self.put(key, value) }
    }

    pub fn remove(&self, key: &[u8]) -> io::Result<()> {
        self.append(key, None)
    }

    fn append(&self, key: &[u8], value: Option<&[u8]>) -> io::Result<()> {
        let record = Draft::new(key, value)?;
        let _appending = self.appending.lock();
        let end = self.index.read().marks.last_key_value().map(|(&pack, &end)| (pack, end));
        let location = self.packs.append(end, record)?;
        let mut index = self.index.write();
        index.set(key, value.map(|_| location));
        index.marks.insert(location.pack, location.end());
        Ok(())
    }

    /// Makes every earlier write durable. An index that cannot be saved only slows the next start.
    pub fn commit(&self) -> io::Result<()> {
        let mut synced = self.synced.lock();
        if self.index.read().is_broken() {
            warn!("rebuilding the index of {:?}: sled failed", self.directory);
            let _appending = self.appending.lock();
            let mut index = Index::empty();
            self.read_tails(&mut index)?;
            *self.index.write() = index;
        }
        let checkpoint = self.index.read().checkpoint();
        if checkpoint.marks == *synced && !checkpoint.has_changes() {
            return Ok(());
        }
        for (pack, mark) in &checkpoint.marks {
            if synced.get(pack) != Some(mark) {
                self.packs.sync(*pack)?;
            }
        }
        let has_new_records = *synced != checkpoint.marks;
        synced.clone_from(&checkpoint.marks);
        let saved = checkpoint.save(&self.directory.join("index"));
        if let (Err(error), true) = (&saved, has_new_records) {
            warn!("cannot save the index of {:?}: {error:#}", self.directory);
        }
        self.index.write().settle(&checkpoint, saved.ok());
        Ok(())
    }
}

#[cfg(test)]
mod tests;
