//! Giving back the room of dead and damaged records, while the table is in use.
//!
//! A pack's live records are copied to the end and made durable before the pack is deleted. A crash
//! in between leaves equal records twice, of which the later counts.

use std::collections::BTreeSet;
use std::io;
use std::ops::AddAssign;
use std::sync::atomic::Ordering::Relaxed;

use super::{Saving, Table};
use crate::store::record::Draft;

/// sled gives no room back. Past this much for each key, a fresh index is far smaller.
const INDEX_BYTES_PER_KEY: u64 = 1024;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Verified {
    /// Records, the damaged ones included.
    pub checked: u64,
    pub damaged: u64,
}

impl AddAssign for Verified {
    fn add_assign(&mut self, other: Self) {
        self.checked += other.checked;
        self.damaged += other.damaged;
    }
}

impl Table {
    /// Rewrites each pack of which more than `percent` is dead. One call at a time.
    pub fn compact(&self, percent: u64) -> io::Result<()> {
        self.check_index()?;
        let summary = self.index.read().summary.clone();
        let live = |pack: &u32| summary.live.get(pack).copied().unwrap_or(0);
        let is_wasteful =
            |&(pack, end): &(&u32, &u64)| 100 * end.saturating_sub(live(pack)) > percent * end;
        self.rewrite(&summary.marks.iter().filter(is_wasteful).map(|(&pack, _)| pack).collect())?;

        let mut saving = self.saving.lock();
        self.index.write().forget_removals();
        let keys = self.index.read().summary.keys();
        if self.index_bytes() > INDEX_BYTES_PER_KEY * keys && !self.deleted.load(Relaxed) {
            self.rebuild_index(&saving)?;
        }
        self.save_index(&mut saving)
    }

    /// The bytes of the packs that hold no live record.
    pub fn dead_bytes(&self) -> u64 {
        let summary = &self.index.read().summary;
        summary.marks.values().sum::<u64>().saturating_sub(summary.live.values().sum())
    }

    /// Reads every record, and rewrites the packs that have damage without it. Not during a
    /// [`Table::compact`].
    pub fn verify(&self) -> io::Result<Verified> {
        self.check_index()?;
        let mut verified = Verified::default();
        let marks = self.index.read().summary.marks.clone();
        for (pack, end) in marks {
            let length = self.packs.length(pack)?;
            let stretches = self.packs.scan(pack, 0, end.min(length), |record, at| {
                verified.checked += u64::from(self.locate(record.key) == Some(at));
                Ok(())
            })?;
            if stretches > 0 || length < end || self.packs.is_unlinked(pack) {
                // The index knows how many records a stretch held, unless it had forgotten them.
                let damaged = self.rewrite(&[pack].into())?.max(stretches);
                verified += Verified { checked: damaged, damaged };
            }
        }
        // A start or a read may have found the loss of records that left nothing behind.
        let known = self.damaged();
        let unseen = (known - self.verified.swap(known, Relaxed)).saturating_sub(verified.damaged);
        verified += Verified { checked: unseen, damaged: unseen };
        Ok(verified)
    }

    /// Gives the number of live records that could not be read.
    fn rewrite(&self, packs: &BTreeSet<u32>) -> io::Result<u64> {
        let marks = {
            let _appending = self.appending.lock();
            if self.deleted.load(Relaxed) {
                return Ok(0);
            }
            let marks = self.index.read().summary.marks.clone();
            if marks.keys().next_back().is_some_and(|last| packs.contains(last)) {
                self.start_pack()?;
            }
            marks
        };
        // A tombstone is needed while an older pack may hold a value of its key.
        let (mut keep_tombstones, mut lost) = (false, 0);
        for (pack, end) in marks {
            if !packs.contains(&pack) {
                keep_tombstones |= self.live_bytes(pack) < end;
                continue;
            }
            self.copy_forward(pack, end, keep_tombstones)?;
            let mut saving = self.saving.lock();
            if self.deleted.load(Relaxed) {
                break;
            }
            lost += self.drop_pack(&mut saving, pack)?;
        }
        Ok(lost)
    }

    fn live_bytes(&self, pack: u32) -> u64 {
        self.index.read().summary.live.get(&pack).copied().unwrap_or(0)
    }

    fn copy_forward(&self, pack: u32, end: u64, keep_tombstones: bool) -> io::Result<()> {
        let rebuilds = self.rebuilds.load(Relaxed);
        self.packs.scan(pack, 0, end.min(self.packs.length(pack)?), |record, at| {
            let appending = self.appending.lock();
            let is_needed = match self.locate(record.key) {
                Some(location) => location == at,
                None => record.is_tombstone() && keep_tombstones,
            };
            if is_needed {
                self.append(&appending, record.key, Draft::copy(record))
            } else {
                Ok(())
            }
        })?;
        self.trust_index(rebuilds)
    }

    /// Whatever the index still has in the pack is damaged.
    fn drop_pack(&self, saving: &mut Saving, pack: u32) -> io::Result<u64> {
        let mut lost = 0;
        if self.live_bytes(pack) > 0 {
            let kinds = self.index.read().summary.counts.clone().into_keys();
            for entry in kinds.flat_map(|kind| self.scan(&[kind as u8])) {
                let appending = self.appending.lock();
                if entry.at.pack == pack && self.locate(&entry.key) == Some(entry.at) {
                    self.append(&appending, &entry.key, Draft::new(&entry.key, None)?)?;
                    lost += 1;
                }
            }
            self.report_damage(lost, pack);
        }
        self.index.write().summary.records.remove(&pack);
        self.sync()?;
        self.save_index(saving)?;
        self.packs.delete(pack)?;
        self.index.write().summary.marks.remove(&pack);
        Ok(lost)
    }
}
