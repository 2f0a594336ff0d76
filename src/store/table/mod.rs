//! A durable map from keys to values: packs under an index.

mod ahead;
mod commit;
mod compact;
mod sweep;

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::Instant;

use bytes::Bytes;
use parking_lot::{Mutex, MutexGuard, RwLock};
use tracing::warn;

pub use self::compact::Verified;
pub use self::sweep::Sweep;
use self::sweep::Sweeping;
use super::files;
use super::index::{Entry, Index};
use super::ledger::{Counts, Ledger};
use super::pack::{Location, Marks, Packs};
use super::record::{Draft, Record, Stored};

/// A pack that has reached this size gets no more records, unless a table says otherwise.
pub const PACK_BYTES: u64 = if cfg!(test) { 16 << 10 } else { 64 << 20 };
/// What a file system is taken to allocate at a time.
const BLOCK_BYTES: u64 = 4096;

/// A key has 1 to 255 bytes, and the first is its kind. The last record of a key decides.
///
/// A write survives the process at once, and a power cut after the next [`Table::commit`].
pub struct Table {
    directory: PathBuf,
    packs: Packs,
    pack_bytes: u64,
    // Locks are taken in this order.
    sweeping: Sweeping,
    /// Held to save, check or replace the index.
    saving: Mutex<Saving>,
    synced: Mutex<(Marks, Ledger)>,
    appending: Mutex<()>,
    index: RwLock<Index>,
    index_bytes: AtomicU64,
    rebuilds: AtomicU64,
    damaged: AtomicU64,
    /// How much of that damage `verify` has told of.
    verified: AtomicU64,
    deleted: AtomicBool,
}

#[derive(Default)]
struct Saving {
    /// After a failure, so that a full disk is not tried at each commit.
    not_before: Option<Instant>,
}

impl Table {
    /// The directory is made by the first write.
    pub fn open(directory: &Path) -> io::Result<Self> {
        let packs = Packs::open(directory)?;
        // A copy from a backup may have any mode.
        if directory.is_dir() {
            let _ = files::make_directory_private(directory);
        }
        let index_directory = directory.join("index");
        let mut index = commit::load_index(&index_directory, &packs.lengths()?);
        let table = Self {
            directory: directory.to_owned(),
            packs,
            pack_bytes: PACK_BYTES,
            sweeping: Sweeping::default(),
            saving: Mutex::default(),
            synced: Mutex::new((index.summary.marks.clone(), Ledger::open(directory))),
            appending: Mutex::new(()),
            index: RwLock::default(),
            index_bytes: files::disk_bytes(&index_directory).into(),
            rebuilds: AtomicU64::new(0),
            damaged: AtomicU64::new(0),
            verified: AtomicU64::new(0),
            deleted: AtomicBool::new(false),
        };
        let stretches = table.read_tails(&mut index, &table.packs.lengths()?)?;
        let expected = table.synced.lock().1.counts.clone();
        for pack in BTreeSet::from_iter(stretches.keys().chain(expected.keys())) {
            let [stretches, expected, found] = [&stretches, &expected, &index.summary.records]
                .map(|counts| counts.get(pack).copied().unwrap_or(0));
            table.report_damage(stretches.max(expected.saturating_sub(found)), *pack);
        }
        *table.index.write() = index;
        Ok(table)
    }

    /// Smaller packs take less room to compact.
    #[must_use]
    pub fn with_pack_bytes(self, pack_bytes: u64) -> Self {
        Self { pack_bytes, ..self }
    }

    /// Brings `index` up to `ends`, and counts the damaged stretches of each pack.
    fn read_tails(&self, index: &mut Index, ends: &Marks) -> io::Result<Counts> {
        let read = |(&pack, &end)| {
            let start = index.summary.marks.insert(pack, end).unwrap_or(0);
            let damaged = self.packs.scan(pack, start, end, |record, location| {
                index.add(record.key, location, record.is_tombstone());
                Ok(())
            })?;
            Ok((pack, damaged))
        };
        ends.iter().map(read).collect()
    }

    fn report_damage(&self, records: u64, pack: u32) {
        if records > 0 {
            warn!(records, "lost damaged records in pack {pack} of {:?}", self.directory);
            self.damaged.fetch_add(records, Ordering::Relaxed);
        }
    }

    /// A damaged record is counted and forgotten.
    pub fn get(&self, key: &[u8]) -> Option<Bytes> {
        self.find(key, Stored::plain).map(|(value, _)| value)
    }

    /// Like [`Table::get`], without undoing the compression.
    pub fn get_stored(&self, key: &[u8]) -> Option<(Stored, Location)> {
        self.find(key, Some)
    }

    /// The value that an entry had or has. It spares the index, unless the record has moved.
    pub fn read(&self, entry: &Entry) -> Option<Bytes> {
        let value = self.read_at(&entry.key, entry.at).and_then(Stored::plain);
        value.or_else(|| self.get(&entry.key))
    }

    fn find<T>(&self, key: &[u8], decode: impl Fn(Stored) -> Option<T>) -> Option<(T, Location)> {
        loop {
            let at = self.locate(key)?;
            if let Some(value) = self.read_at(key, at).and_then(&decode) {
                return Some((value, at));
            }
            // Otherwise compaction has moved it.
            let mut index = self.index.write();
            if index.get(key) == Some(at) {
                index.set(key, None);
                self.report_damage(1, at.pack);
                return None;
            }
        }
    }

    fn read_at(&self, key: &[u8], at: Location) -> Option<Stored> {
        let bytes = Bytes::from(self.packs.read(at.pack, at.offset, at.length.into()).ok()?);
        Record::parse(&bytes, at.offset).filter(|record| record.key == key)?.stored(&bytes)
    }

    pub fn locate(&self, key: &[u8]) -> Option<Location> {
        self.index.read().get(key)
    }

    pub fn contains(&self, key: &[u8]) -> bool {
        self.locate(key).is_some()
    }

    /// The entries that start with `prefix`, which holds at least a kind, in order of key. The
    /// table may change meanwhile: only a key that is there throughout is sure to come.
    pub fn scan(&self, prefix: &[u8]) -> impl Iterator<Item = Entry> + use<'_> {
        let (prefix, mut from) = (prefix.to_vec(), Some(prefix.to_vec()));
        let next_page = move || {
            let (entries, next) = self.index.read().page(&prefix, from.as_ref()?);
            from = next;
            Some(entries)
        };
        std::iter::from_fn(next_page).flatten()
    }

    /// Like [`Table::scan`], with the record that was written longest ago first.
    pub fn oldest_first(&self, prefix: &[u8]) -> Vec<Entry> {
        let mut entries = Vec::from_iter(self.scan(prefix));
        entries.sort_unstable_by_key(|entry| entry.at);
        entries
    }

    pub fn count(&self, kind: u8) -> u64 {
        self.index.read().summary.counts.get(&kind.into()).copied().unwrap_or(0)
    }

    /// How many damaged records have been met since the table was opened.
    pub fn damaged(&self) -> u64 {
        self.damaged.load(Ordering::Relaxed)
    }

    /// About what `du` would report, without asking the file system.
    pub fn disk_bytes(&self) -> u64 {
        let index = self.index.read();
        let packs = index.summary.marks.values().map(|end| end.next_multiple_of(BLOCK_BYTES));
        let directory_and_ledger = if index.summary.marks.is_empty() { 0 } else { 2 * BLOCK_BYTES };
        packs.sum::<u64>() + directory_and_ledger + self.index_bytes()
    }

    /// What of that is not records: the index, and the ends of blocks.
    pub fn overhead_bytes(&self) -> u64 {
        let records = self.index.read().summary.marks.values().sum();
        self.disk_bytes().saturating_sub(records)
    }

    fn index_bytes(&self) -> u64 {
        self.index_bytes.load(Ordering::Relaxed)
    }

    pub fn put(&self, key: &[u8], value: &[u8]) -> io::Result<()> {
        self.spare(key);
        self.write(key, Some(value))
    }

    /// For a value that must be quick to read.
    pub fn put_plain(&self, key: &[u8], value: &[u8]) -> io::Result<()> {
        self.spare(key);
        let record = Draft::compressed_if(false, key, Some(value))?;
        self.append(&self.appending.lock(), key, record)
    }

    /// Writes nothing if the key has a value. Says whether it wrote.
    pub fn put_new(&self, key: &[u8], value: &[u8]) -> io::Result<bool> {
        self.spare(key);
        if self.contains(key) { Ok(false) } else { self.write(key, Some(value)).map(|()| true) }
    }

    pub fn remove(&self, key: &[u8]) -> io::Result<()> {
        if self.contains(key) { self.write(key, None) } else { Ok(()) }
    }

    fn write(&self, key: &[u8], value: Option<&[u8]>) -> io::Result<()> {
        let record = Draft::new(key, value)?;
        self.append(&self.appending.lock(), key, record)
    }

    fn append(&self, _: &MutexGuard<()>, key: &[u8], record: Draft) -> io::Result<()> {
        if self.deleted.load(Ordering::Relaxed) {
            return Ok(());
        }
        let (pack, offset) = match self.last_pack() {
            Some((pack, end)) if end < self.pack_bytes => (pack, end),
            _ => (self.start_pack()?, 0),
        };
        let is_tombstone = record.is_tombstone();
        let location = self.packs.write(pack, offset, record)?;
        let mut index = self.index.write();
        index.add(key, location, is_tombstone);
        index.summary.marks.insert(pack, location.end());
        Ok(())
    }

    fn last_pack(&self) -> Option<(u32, u64)> {
        self.index.read().summary.marks.last_key_value().map(|(&pack, &end)| (pack, end))
    }

    /// The caller keeps other writers out.
    fn start_pack(&self) -> io::Result<u32> {
        let pack = self.last_pack().map_or(0, |(pack, _)| pack) + 1;
        self.packs.create(pack)?;
        self.index.write().summary.marks.insert(pack, 0);
        Ok(pack)
    }

    /// Deletes the directory. The packs stay open, so whoever holds the table can still read it,
    /// and what they write is dropped.
    pub fn delete(&self) -> io::Result<()> {
        {
            let _writers = (self.saving.lock(), self.appending.lock());
            self.deleted.store(true, Ordering::Relaxed);
        }
        files::remove_directory(&self.directory)
    }
}

#[cfg(test)]
mod tests;
