//! Keeping to the size limit: old versions go first, and then the output used longest ago.

use std::collections::{HashMap, HashSet};
use std::io;
use std::sync::atomic::Ordering::Relaxed;

use tracing::info;

use crate::cache::Cache;
use crate::cache::key::{Group, ShaderKey, kind};
use crate::cache::recency::Time;
use crate::cache::variants::modules_named_by;
use crate::cache::versions::Version;
use crate::store::{Entry, Table};

/// Eviction leaves this much of the limit in use, so that it is rare.
const KEPT_PERCENT: u64 = 80;
/// A pack with less than this dead is not worth copying.
pub const DEAD_PERCENT: u64 = 3;

/// Enough of a hash to tell modules apart. Should two collide, one is kept for too long.
fn short(modules_hash: &[u8]) -> u64 {
    modules_hash.first_chunk().copied().map_or(0, u64::from_le_bytes)
}

// All of these need the lock of the chores.
impl Cache {
    pub(in crate::cache) fn keep_to_limit(&self) -> io::Result<()> {
        let room = self.space.limit.saturating_sub(self.space.take_demand());
        if self.output_bytes() <= room {
            return Ok(());
        }
        self.drop_old_versions(|| self.output_bytes() > room)?;
        if self.output_bytes() > room {
            self.space.evictions.fetch_add(1, Relaxed);
            self.evict(self.horizon(self.space.limit / 100 * KEPT_PERCENT)?, DEAD_PERCENT)?;
        }
        self.space.note_freed();
        Ok(())
    }

    pub(in crate::cache) fn drop_old_versions(&self, go_on: impl Fn() -> bool) -> io::Result<()> {
        for (name, _) in self.old_versions().into_iter().take_while(|_| go_on()) {
            info!("deleting the output of {name}");
            self.store()?.drop_output(&name)?;
            self.old_versions();
        }
        Ok(())
    }

    /// Each variant or blob of a table, with the last use of its group.
    fn with_times<'a>(
        &'a self,
        sources: &'a Table,
        table: &'a Table,
    ) -> impl Iterator<Item = (Entry, Group, Time)> {
        let entries = table.scan(&[kind::VARIANT]).chain(table.scan(&[kind::BLOB]));
        let mut last: Option<(Group, Time)> = None;
        entries.filter_map(move |entry| {
            let group = *entry.key.first_chunk()?;
            let look_up = || (group, self.recency.last_use(sources, &group).unwrap_or(0));
            let (_, time) = *last.insert(last.filter(|it| it.0 == group).unwrap_or_else(look_up));
            Some((entry, group, time))
        })
    }

    /// Output last used before this time must go, for the rest to fit in `budget`.
    fn horizon(&self, budget: u64) -> io::Result<Time> {
        let sources = self.source_table()?;
        let (mut sizes, mut overhead) = (Vec::new(), 0);
        self.each_output(|table| {
            overhead += table.overhead_bytes();
            let mut modules = HashMap::<u64, Time>::new();
            for (entry, _, time) in self.with_times(sources, table) {
                sizes.push((time, entry.at.length));
                if let Some(hash) = modules_named_by(table, &entry) {
                    modules
                        .entry(short(&hash))
                        .and_modify(|last| *last = time.max(*last))
                        .or_insert(time);
                }
            }
            let timed = |it: Entry| Some((*modules.get(&short(&it.key[1..]))?, it.at.length));
            sizes.extend(table.scan(&[kind::MODULES]).filter_map(timed));
        });
        sizes.sort_unstable();
        let mut left = budget.saturating_sub(overhead);
        let first_unfit = sizes
            .into_iter()
            .rev()
            .find(|&(_, bytes)| left.checked_sub(bytes.into()).map(|rest| left = rest).is_none());
        Ok(first_unfit.map_or(0, |(time, _)| time + 1))
    }

    /// Removes output last used before `horizon` and modules that no variant names, and compacts
    /// the packs of which more than `dead_percent` is dead.
    pub(in crate::cache) fn evict(&self, horizon: Time, dead_percent: u64) -> io::Result<()> {
        let versions = self.versions.all();
        let outputs = versions.iter().filter_map(|it| Some((it.output.as_ref()?, Some(&**it))));
        let tables =
            Vec::from_iter(outputs.chain(self.blobs().into_iter().map(|table| (table, None))));
        for &(table, version) in &tables {
            self.evict_from(table, version, horizon)?;
            table.compact(dead_percent)?;
        }
        Ok(())
    }

    fn evict_from(
        &self,
        table: &Table,
        version: Option<&Version>,
        horizon: Time,
    ) -> io::Result<()> {
        let sources = self.source_table()?;
        let sweep = table.sweep()?;
        // They would go on serving what is evicted.
        table.scan(&[kind::PLAYLIST]).try_for_each(|entry| table.remove(&entry.key))?;
        let mut named = HashSet::new();
        for (entry, group, time) in self.with_times(sources, table) {
            if time < horizon && sweep.remove(&entry.key)? {
                self.recency.forget(sources, &group)?;
                if let (Some(version), Some(key)) = (version, ShaderKey::parse(&group)) {
                    self.variants.forget(version, key);
                }
            } else {
                named.extend(modules_named_by(table, &entry).map(|hash| short(&hash)));
            }
        }
        let mut unnamed =
            table.scan(&[kind::MODULES]).filter(|it| !named.contains(&short(&it.key[1..])));
        unnamed.try_for_each(|entry| sweep.remove(&entry.key).map(drop))
    }
}
