//! Making writes durable, and keeping the index sound.

use std::io;
use std::path::Path;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use tracing::warn;

use super::{Saving, Table};
use crate::store::files;
use crate::store::index::{Index, Summary};
use crate::store::pack::Marks;

/// A smaller table is scanned at each start, in milliseconds, and is spared sled's least size.
const INDEXED_BYTES: u64 = if cfg!(test) { 1 } else { 8 << 20 };
/// An index of more keys is checked later, so that a start does not wait for it.
const CHECKED_AT_ONCE: u64 = if cfg!(test) { 1000 } else { 50_000 };
const RETRY_INTERVAL: Duration = Duration::from_secs(if cfg!(test) { 0 } else { 30 });

pub fn load_index(directory: &Path, lengths: &Marks) -> Index {
    let load = || {
        let mut index = Index::load(directory, lengths)?;
        if let Some(saved) = index.unchecked().filter(|_| index.summary.keys() <= CHECKED_AT_ONCE) {
            saved.check()?;
            index.is_unchecked = false;
        }
        anyhow::Ok(index)
    };
    load().unwrap_or_else(|error| {
        warn!("rebuilding the index {directory:?}: {error:#}");
        Index::default()
    })
}

impl Table {
    /// Makes every earlier write durable. An index that cannot be saved only slows the next start.
    pub fn commit(&self) -> io::Result<()> {
        self.sync()?;
        // A check or a rebuild may take seconds, and the changes can wait in memory.
        self.saving.try_lock().map_or(Ok(()), |mut saving| self.save_index(&mut saving))
    }

    pub(super) fn sync(&self) -> io::Result<()> {
        let (synced, ledger) = &mut *self.synced.lock();
        let Summary { marks, records, .. } = self.index.read().summary.clone();
        for (pack, mark) in marks {
            if synced.get(&pack) < Some(&mark) {
                self.packs.sync(pack)?;
                synced.insert(pack, mark);
            }
        }
        // It only serves to count damage, and the next sync tries again.
        if !self.deleted.load(Relaxed) {
            let _ = ledger.write(records);
        }
        Ok(())
    }

    pub(super) fn save_index(&self, saving: &mut Saving) -> io::Result<()> {
        if self.deleted.load(Relaxed) {
            return Ok(());
        }
        if self.index.read().is_broken() {
            warn!("rebuilding the index of {:?}: it could not be read or written", self.directory);
            self.rebuild_index(saving)?;
        }
        if saving.not_before.is_some_and(|time| Instant::now() < time) {
            return Ok(());
        }
        let checkpoint = {
            let mut index = self.index.write();
            let is_small = index.summary.marks.values().sum::<u64>() < INDEXED_BYTES;
            if !index.has_changes() || is_small && !index.is_saved() {
                return Ok(());
            }
            index.checkpoint()
        };
        self.sync().inspect_err(|_| self.index.write().take_back())?;
        let directory = self.directory.join("index");
        let saved = checkpoint.save(&directory);
        if let (Err(error), true) = (&saved, self.index.read().is_saved()) {
            warn!("cannot save the index of {:?}: {error:#}", self.directory);
        }
        saving.not_before = saved.is_err().then(|| Instant::now() + RETRY_INTERVAL);
        self.index.write().settle(saved.ok());
        self.index_bytes.store(files::disk_bytes(&directory), Relaxed);
        Ok(())
    }

    /// Makes sure that the index has every key, and rebuilds it if not. Only the first call works.
    ///
    /// Until then a lost key is just a miss, but nothing may be deleted on the index's word.
    pub fn check_index(&self) -> io::Result<()> {
        let mut saving = self.saving.lock();
        let unchecked = self.index.read().unchecked();
        let Some(unchecked) = unchecked else {
            let is_broken = self.index.read().is_broken();
            return if is_broken { self.save_index(&mut saving) } else { Ok(()) };
        };
        match unchecked.check() {
            Ok(()) => self.index.write().is_unchecked = false,
            Err(error) if !self.deleted.load(Relaxed) => {
                warn!("rebuilding the index of {:?}: {error:#}", self.directory);
                self.rebuild_index(&saving)?;
            }
            Err(_) => {}
        }
        self.save_index(&mut saving)
    }

    /// Fails if the index may have passed over keys since it had been rebuilt `rebuilds` times.
    pub(super) fn trust_index(&self, rebuilds: u64) -> io::Result<()> {
        if self.index.read().is_broken() || self.rebuilds.load(Relaxed) != rebuilds {
            return Err(io::Error::other("an index failed, and is rebuilt: try again"));
        }
        Ok(())
    }

    /// Writers wait only while what they wrote meanwhile is read.
    pub(super) fn rebuild_index(&self, _held: &Saving) -> io::Result<()> {
        let mut index = Index::default();
        let ends = || self.index.read().summary.marks.clone();
        self.read_tails(&mut index, &ends())?;
        let old = {
            let _appending = self.appending.lock();
            self.read_tails(&mut index, &ends())?;
            self.rebuilds.fetch_add(1, Relaxed);
            std::mem::replace(&mut *self.index.write(), index)
        };
        drop(old);
        self.index_bytes.store(0, Relaxed);
        files::remove_directory(&self.directory.join("index"))
    }
}
