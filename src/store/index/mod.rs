//! From keys to locations. The packs hold the truth: an index is checked, and may be thrown away.

mod filter;
mod saved;

use std::collections::BTreeMap;
use std::ops::Bound;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Result, ensure};

use self::filter::Filter;
pub use self::saved::{Saved, Summary};
use super::pack::{Location, Marks};

/// `None` is a removal.
type Changes = BTreeMap<Box<[u8]>, Option<Location>>;

/// A key, and where its record lay when the index was asked.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    pub key: Box<[u8]>,
    pub at: Location,
}

/// Changes wait in memory until their records are synced, so sled never points at bytes that a
/// power cut could take, and a sled that cannot be written loses nothing.
pub struct Index {
    /// While there is none, `recent` holds every key.
    saved: Option<Saved>,
    recent: Changes,
    /// Of every key that has been set. There is none until `saved` has been checked.
    filter: Option<Filter>,
    pub summary: Summary,
    broken: AtomicBool,
}

/// What a commit saves, copied so that lookups go on meanwhile.
pub struct Checkpoint {
    saved: Option<Saved>,
    changes: Changes,
    summary: Summary,
}

impl Index {
    pub fn empty() -> Self {
        Self {
            saved: None,
            recent: Changes::new(),
            filter: Some(Filter::new()),
            summary: Summary::default(),
            broken: AtomicBool::new(false),
        }
    }

    /// Reads only the summary, which must agree with the `lengths` of the packs.
    pub fn load(directory: &Path, lengths: &Marks) -> Result<Self> {
        if !directory.exists() {
            return Ok(Self::empty());
        }
        let (saved, mut summary) = Saved::open(directory)?;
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
        Ok(Self { saved: Some(saved), filter: None, summary, ..Self::empty() })
    }

    /// The saved part, if nobody has yet made sure that it is whole.
    pub fn unchecked(&self) -> Option<Saved> {
        self.saved.clone().filter(|_| self.filter.is_none())
    }

    /// Takes the filter that [`Saved::check`] made. Nothing may have been saved since.
    pub fn note_checked(&mut self, mut filter: Filter) {
        self.recent.keys().for_each(|key| filter.insert(key));
        self.filter = Some(filter);
    }

    fn may_hold(&self, key: &[u8]) -> bool {
        self.filter.as_ref().is_none_or(|filter| filter.may_hold(key))
    }

    pub fn get(&self, key: &[u8]) -> Option<Location> {
        match self.recent.get(key) {
            Some(&change) => change,
            None if !self.may_hold(key) => None,
            None => self.read(|saved| saved.get(key)),
        }
    }

    /// In order of key, some entries that start with `prefix` and are not before `from`; and the
    /// key to go on from, if there may be more.
    pub fn page(&self, prefix: &[u8], from: &[u8]) -> (Vec<Entry>, Option<Vec<u8>>) {
        const PAGE: usize = 256;
        let mut saved = Vec::new();
        if prefix.len() < filter::KEY_BYTES || self.may_hold(prefix) {
            saved = self.read(|saved| saved.page(prefix, from, PAGE));
        }
        let recent = self.recent.range::<[u8], _>((Bound::Included(from), Bound::Unbounded));
        let recent =
            Vec::from_iter(recent.take_while(|(key, _)| key.starts_with(prefix)).take(PAGE));
        // Past the end of a full page of one part, the other cannot be merged with it.
        let ends = [saved.get(PAGE - 1).map(|it| &it.key), recent.get(PAGE - 1).map(|it| it.0)];
        let end = ends.into_iter().flatten().min().cloned();

        let mut entries = saved;
        if !recent.is_empty() {
            entries.retain(|entry| recent.binary_search_by_key(&&entry.key, |it| it.0).is_err());
            let live = recent.into_iter().filter_map(|(key, at)| Some((key.clone(), (*at)?)));
            entries.extend(live.map(|(key, at)| Entry { key, at }));
            entries.retain(|entry| end.as_ref().is_none_or(|end| entry.key <= *end));
            entries.sort_by(|a, b| a.key.cmp(&b.key));
        }
        (entries, end.map(|end| [&end[..], &[0]].concat()))
    }

    /// A read that fails finds nothing, and marks the index for rebuilding.
    fn read<T: Default>(&self, read: impl FnOnce(&Saved) -> Result<T>) -> T {
        self.saved.as_ref().map_or(Ok(T::default()), read).unwrap_or_else(|_| {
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
        if let Some(filter) = &mut self.filter {
            filter.insert(key);
        }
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

    pub fn checkpoint(&self) -> Checkpoint {
        Checkpoint {
            saved: self.saved.clone(),
            changes: self.recent.clone(),
            summary: self.summary.clone(),
        }
    }

    /// Takes note of how [`Checkpoint::save`] went.
    pub fn settle(&mut self, checkpoint: &Checkpoint, saved: Option<Saved>) {
        if saved.is_some() {
            self.recent.retain(|key, change| checkpoint.changes.get(key) != Some(change));
            self.saved = saved;
        } else if self.saved.is_some() {
            // After one failed write, sled fails them all.
            *self.broken.get_mut() = true;
        }
    }
}

impl Checkpoint {
    pub fn save(&self, directory: &Path) -> Result<Saved> {
        let saved = self.saved.clone().map_or_else(|| Saved::create(directory), Ok)?;
        saved.write(&self.changes, &self.summary)?;
        Ok(saved)
    }
}
