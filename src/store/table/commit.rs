//! Making writes durable, and keeping the index sound.

use std::io;
use std::path::Path;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::MutexGuard;
use tracing::warn;

use super::Table;
use crate::store::files;
use crate::store::index::Index;
use crate::store::pack::Marks;

/// A smaller table is scanned at each start, in milliseconds, and is spared sled's least size.
const INDEXED_BYTES: u64 = if cfg!(test) { 1 } else { 8 << 20 };
/// An index of more keys is checked later, so that a start does not wait for it.
const CHECKED_AT_ONCE: u64 = if cfg!(test) { 1000 } else { 50_000 };

pub fn load_index(directory: &Path, lengths: &Marks) -> Index {
    let load = || {
        let mut index = Index::load(directory, lengths)?;
        if let Some(saved) = index.unchecked().filter(|_| index.summary.keys() <= CHECKED_AT_ONCE) {
            index.note_checked(saved.check()?);
        }
        anyhow::Ok(index)
    };
    load().unwrap_or_else(|error| {
        warn!("rebuilding the index {directory:?}: {error:#}");
        Index::empty()
    })
}

impl Table {
    /// Makes every earlier write durable. An index that cannot be saved only slows the next start.
    pub fn commit(&self) -> io::Result<()> {
        let marks = self.index.read().summary.marks.clone();
        self.sync(&marks)?;
        // A check or a rebuild may take seconds, and the changes can wait in memory.
        self.saving.try_lock().map_or(Ok(()), |saving| self.save_index(&saving))
    }

    pub(super) fn sync(&self, marks: &Marks) -> io::Result<()> {
        let mut synced = self.synced.lock();
        for (&pack, &mark) in marks {
            if synced.get(&pack) < Some(&mark) {
                self.packs.sync(pack)?;
                synced.insert(pack, mark);
            }
        }
        Ok(())
    }

    pub(super) fn save_index(&self, saving: &MutexGuard<()>) -> io::Result<()> {
        if self.deleted.load(Relaxed) {
            return Ok(());
        }
        if self.index.read().is_broken() {
            warn!("rebuilding the index of {:?}: sled failed", self.directory);
            self.rebuild_index(saving)?;
        }
        let checkpoint = {
            let index = self.index.read();
            let is_small = index.summary.marks.values().sum::<u64>() < INDEXED_BYTES;
            if !index.has_changes() || is_small && !index.is_saved() {
                return Ok(());
            }
            index.checkpoint()
        };
        self.sync(&checkpoint.summary.marks)?;
        let directory = self.directory.join("index");
        let saved = checkpoint.save(&directory);
        if let (Err(error), true) = (&saved, self.index.read().is_saved()) {
            warn!("cannot save the index of {:?}: {error:#}", self.directory);
        }
        self.index.write().settle(&checkpoint, saved.ok());
        self.index_bytes.store(files::disk_bytes(&directory), Relaxed);
        Ok(())
    }

    /// Makes sure that the index has every key, and rebuilds it if not. Only the first call works.
    ///
    /// Until then a lost key is just a miss, but nothing may be deleted on the index's word.
    pub fn check_index(&self) -> io::Result<()> {
        let saving = self.saving.lock();
        let unchecked = self.index.read().unchecked();
        match unchecked.map(|saved| saved.check()) {
            Some(Ok(filter)) => self.index.write().note_checked(filter),
            Some(Err(error)) if !self.deleted.load(Relaxed) => {
                warn!("rebuilding the index of {:?}: {error:#}", self.directory);
                self.rebuild_index(&saving)?;
            }
            _ => {}
        }
        self.save_index(&saving)
    }

    /// Fails if the index may have passed over keys since it had been rebuilt `rebuilds` times.
    pub(super) fn trust_index(&self, rebuilds: u64) -> io::Result<()> {
        if self.index.read().is_broken() || self.rebuilds.load(Relaxed) != rebuilds {
            return Err(io::Error::other("an index failed, and is rebuilt: try again"));
        }
        Ok(())
    }

    /// Writers wait only while what they wrote meanwhile is read.
    pub(super) fn rebuild_index(&self, _saving: &MutexGuard<()>) -> io::Result<()> {
        let mut index = Index::empty();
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
