//! When output was last used. The times lie among the sources, so every version inherits them.
//!
//! Output that has no time was evicted, and is not made again until a client asks.

use std::collections::HashMap;
use std::io;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::SystemTime;

use parking_lot::Mutex;

use super::key::{Group, kind};
use crate::store::Table;

/// Microseconds since 1970.
pub type Time = u64;
pub const DAY: Time = 24 * 60 * 60 * 1_000_000;

pub fn day(time: Time) -> u64 {
    time / DAY
}

#[derive(Default)]
pub struct Recency {
    clock: AtomicU64,
    /// So that a hit writes nothing.
    unsaved: Mutex<HashMap<Group, Time>>,
    saving: Mutex<()>,
}

impl Recency {
    /// Later than any that it gave before.
    pub fn now(&self) -> Time {
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_micros() as Time;
        self.clock.fetch_max(now, Relaxed);
        self.clock.fetch_add(1, Relaxed)
    }

    pub fn touch(&self, group: Group, at: Time) {
        self.unsaved.lock().insert(group, at);
    }

    /// For new output, which would pass for evicted if its time were lost.
    pub fn touch_and_save(&self, table: &Table, group: Group, at: Time) -> io::Result<()> {
        if saved(table, &group) < Some(at) {
            table.put(&key(&group), &at.to_le_bytes())
        } else {
            Ok(())
        }
    }

    pub fn last_use(&self, table: &Table, group: &Group) -> Option<Time> {
        let unsaved = self.unsaved.lock().get(group).copied();
        unsaved.max(saved(table, group))
    }

    pub fn forget(&self, table: &Table, group: &Group) -> io::Result<()> {
        self.unsaved.lock().remove(group);
        table.remove(&key(group))
    }

    pub fn unsaved(&self) -> usize {
        self.unsaved.lock().len()
    }

    /// A time leaves memory only once it is in the table.
    pub fn save(&self, table: &Table) -> io::Result<()> {
        let _saving = self.saving.lock();
        let times = self.unsaved.lock().clone();
        times.iter().try_for_each(|(group, &at)| self.touch_and_save(table, *group, at))?;
        let mut unsaved = self.unsaved.lock();
        unsaved.retain(|group, at| times.get(group) != Some(at));
        unsaved.shrink_to_fit();
        Ok(())
    }
}

fn key(group: &Group) -> Vec<u8> {
    [&[kind::LAST_USE], &group[..]].concat()
}

fn saved(table: &Table, group: &Group) -> Option<Time> {
    table.get(&key(group))?.first_chunk().copied().map(Time::from_le_bytes)
}
