//! From keys to locations. The packs hold the truth: an index is checked, and may be thrown away.

mod filter;
mod layer;
mod run;
mod saved;
mod summary;
mod tree;

use std::mem;
use std::panic::{self, AssertUnwindSafe};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Result, anyhow, ensure};

use self::layer::{InMemory, Layer};
pub use self::saved::Saved;
pub use self::summary::Summary;
use super::pack::{Location, Marks};

/// A key, and where its record lay when the index was asked.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    pub key: Box<[u8]>,
    pub at: Location,
}

/// Changes wait in memory until their records are synced, so nothing on disk points at bytes that
/// a power cut could take, and an index that cannot be written loses nothing.
#[derive(Default)]
pub struct Index {
    recent: InMemory,
    /// Those that a checkpoint has taken.
    saving: Arc<InMemory>,
    /// While there is none, memory holds every key.
    saved: Option<Saved>,
    /// Parts of `saved` have not been read since it was opened.
    pub is_unchecked: bool,
    pub summary: Summary,
    broken: AtomicBool,
}

/// What a commit saves, while lookups and writes go on.
pub struct Checkpoint {
    saved: Option<Saved>,
    changes: Arc<InMemory>,
    summary: Summary,
}

impl Index {
    /// Its summary must agree with the `lengths` of the packs.
    pub fn load(directory: &Path, lengths: &Marks) -> Result<Self> {
        if !directory.exists() {
            return Ok(Self::default());
        }
        let (saved, mut summary) = guarded(|| Saved::open(directory))?;
        // A compacted pack is deleted after the index is saved.
        summary
            .marks
            .retain(|pack, _| lengths.contains_key(pack) || summary.live.contains_key(pack));
        summary.records.retain(|pack, _| summary.marks.contains_key(pack));
        for (pack, mark) in &summary.marks {
            ensure!(lengths.get(pack) >= Some(mark), "pack {pack} is missing or cut short");
        }
        let last = summary.marks.keys().next_back().copied().unwrap_or(0);
        for pack in lengths.range(..last).map(|(pack, _)| pack) {
            ensure!(summary.marks.contains_key(pack), "it has not read pack {pack}");
        }
        Ok(Self { saved: Some(saved), is_unchecked: true, summary, ..Self::default() })
    }

    /// The saved part, if nobody has yet made sure that it is whole.
    pub fn unchecked(&self) -> Option<Saved> {
        self.saved.clone().filter(|_| self.is_unchecked)
    }

    fn layers(&self) -> impl Iterator<Item = &dyn Layer> {
        let in_memory = [&self.recent as _, &*self.saving as _];
        in_memory.into_iter().chain(self.saved.iter().flat_map(Saved::layers))
    }

    pub fn get(&self, key: &[u8]) -> Option<Location> {
        self.read(|| self.layers().find_map(|layer| layer.change(key).transpose()).transpose())?
    }

    /// In order of key, some entries that start with `prefix` and are not before `from`; and the
    /// key to go on from, if there may be more.
    pub fn page(&self, prefix: &[u8], from: &[u8]) -> (Vec<Entry>, Option<Vec<u8>>) {
        const PAGE: usize = 512;
        self.read(|| {
            let (mut changes, mut entries) =
                (layer::merge(self.layers(), prefix, from), Vec::new());
            for change in changes.by_ref().take(PAGE) {
                let (key, change) = change?;
                entries.extend(change.map(|at| Entry { key, at }));
            }
            Ok((entries, changes.next().transpose()?.map(|(key, _)| key.into())))
        })
    }

    /// A read that fails finds nothing, and marks the index for rebuilding.
    fn read<T: Default>(&self, read: impl FnOnce() -> Result<T>) -> T {
        guarded(read).unwrap_or_else(|_| {
            self.broken.store(true, Ordering::Relaxed);
            T::default()
        })
    }

    /// Takes in the next record of a pack.
    pub fn add(&mut self, key: &[u8], at: Location, is_tombstone: bool) {
        *self.summary.records.entry(at.pack).or_default() += 1;
        self.set(key, (!is_tombstone).then_some(at));
    }

    pub fn set(&mut self, key: &[u8], location: Option<Location>) {
        let previous = self.get(key);
        self.summary.replace(key, previous, location);
        self.recent.insert(key.into(), location);
    }

    pub fn is_broken(&self) -> bool {
        self.broken.load(Ordering::Relaxed)
    }

    pub fn is_saved(&self) -> bool {
        self.saved.is_some()
    }

    pub fn has_changes(&self) -> bool {
        !self.recent.is_empty()
    }

    /// With nothing saved, a removal has nothing to hide. No checkpoint may be under way.
    pub fn forget_removals(&mut self) {
        if self.saved.is_none() {
            self.recent.retain(|_, change| change.is_some());
        }
    }

    /// One at a time, and each must be settled or taken back.
    pub fn checkpoint(&mut self) -> Checkpoint {
        self.saving = mem::take(&mut self.recent).into();
        Checkpoint {
            saved: self.saved.clone(),
            changes: self.saving.clone(),
            summary: self.summary.clone(),
        }
    }

    /// Takes note of how [`Checkpoint::save`] went.
    pub fn settle(&mut self, saved: Option<Saved>) {
        if saved.is_some() {
            (self.saved, self.saving) = (saved, Arc::default());
        } else {
            self.take_back();
            // After one failed write, sled fails them all.
            *self.broken.get_mut() |= self.saved.is_some();
        }
    }

    /// Leaves the checkpoint's changes to the next.
    pub fn take_back(&mut self) {
        let older = Arc::unwrap_or_clone(mem::take(&mut self.saving));
        let newer = mem::replace(&mut self.recent, older);
        self.recent.extend(newer);
    }
}

impl Checkpoint {
    pub fn save(&self, directory: &Path) -> Result<Saved> {
        guarded(|| {
            let mut saved = self.saved.clone().map_or_else(|| Saved::create(directory), Ok)?;
            saved.write(directory, &self.changes, self.summary.clone()).map(|()| saved)
        })
    }
}

/// sled panics on some damage.
fn guarded<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    panic::catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| Err(anyhow!("sled panicked")))
}
