//! The size limit, and how writers of output keep within reach of it.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};
use shaderd_proto::Priority;

use crate::cache::Cache;
use crate::store::{PACK_BYTES, VersionName};

/// How long a writer waits for eviction, before its output goes uncached.
const PATIENCE: Duration = Duration::from_secs(2);

/// Eviction begins at the limit, and writers go on up to 1/8 more. Compaction needs room for one
/// pack, which is 1/16. So the disk never holds 1.25 times the limit.
pub struct Space {
    pub limit: u64,
    /// Of the versions that are not in force.
    old_bytes: AtomicU64,
    /// How often output in force has been evicted.
    pub evictions: AtomicU64,
    state: Mutex<State>,
    demanded: Condvar,
    freed: Condvar,
}

#[derive(Default)]
struct State {
    /// Bytes that are being written.
    reserved: u64,
    /// The largest write that has gone past the limit since the last eviction.
    demand: u64,
    /// A writer has waited in vain, so the next need not.
    is_stuck: bool,
    is_closed: bool,
}

/// Room for one write.
pub struct Room<'a>(&'a Space, u64);

impl Drop for Room<'_> {
    fn drop(&mut self) {
        self.0.state.lock().reserved -= self.1;
        self.0.freed.notify_all();
    }
}

impl Space {
    pub fn new(limit: u64) -> Self {
        Self {
            limit,
            old_bytes: AtomicU64::new(0),
            evictions: AtomicU64::new(0),
            state: Mutex::default(),
            demanded: Condvar::new(),
            freed: Condvar::new(),
        }
    }

    pub fn pack_bytes(&self) -> u64 {
        (self.limit / 16).clamp(8 << 10, PACK_BYTES)
    }

    pub fn take_demand(&self) -> u64 {
        std::mem::take(&mut self.state.lock().demand)
    }

    pub fn note_freed(&self) {
        self.state.lock().is_stuck = false;
        self.freed.notify_all();
    }

    /// False once the daemon is stopping.
    pub fn wait_for_demand(&self, longest: Duration) -> bool {
        let mut state = self.state.lock();
        self.demanded.wait_while_for(&mut state, |it| it.demand == 0 && !it.is_closed, longest);
        !state.is_closed
    }

    pub fn close(&self) {
        self.state.lock().is_closed = true;
        self.demanded.notify_all();
        self.freed.notify_all();
    }
}

impl Cache {
    /// The versions that are not in force, with their sizes, oldest first. It notes their total.
    pub(in crate::cache) fn old_versions(&self) -> Vec<(VersionName, u64)> {
        let Some(store) = self.opened.store.get() else { return Vec::new() };
        let mut old = store.outputs();
        // A version that a bump is just bringing in has this build's fingerprint.
        old.retain(|(name, _)| {
            !name
                .guest
                .parse()
                .is_ok_and(|guest| self.translator.fingerprint(guest) == name.fingerprint)
        });
        self.space.old_bytes.store(old.iter().map(|(_, bytes)| bytes).sum(), Relaxed);
        old
    }

    pub(super) fn bytes_in_force(&self) -> u64 {
        let mut bytes = 0;
        self.each_output(|table| bytes += table.disk_bytes());
        bytes
    }

    pub(super) fn output_bytes(&self) -> u64 {
        self.bytes_in_force() + self.space.old_bytes.load(Relaxed)
    }

    /// Whether this much more would be well short of causing an eviction.
    pub(in crate::cache) fn has_spare_room(&self, bytes: usize) -> bool {
        self.output_bytes() + bytes as u64 <= self.space.limit - self.space.limit / 16
    }

    /// `None` if output of this size is not to be cached.
    pub(in crate::cache) fn room_for(&self, bytes: usize, priority: Priority) -> Option<Room<'_>> {
        let (space, bytes, deadline) = (&self.space, bytes as u64, Instant::now() + PATIENCE);
        if bytes > space.limit / 4 {
            return None;
        }
        // Background work stops short, so that it leaves a live translation no need to wait.
        let slack = space.limit / if priority == Priority::Live { 8 } else { 16 };
        let mut state = space.state.lock();
        loop {
            let after = self.output_bytes() + state.reserved + bytes;
            if after > space.limit {
                state.demand = state.demand.max(bytes.max(1));
                space.demanded.notify_one();
            }
            if after <= space.limit.saturating_add(slack) {
                state.reserved += bytes;
                return Some(Room(space, bytes));
            }
            if state.is_stuck
                || state.is_closed
                || space.freed.wait_until(&mut state, deadline).timed_out()
            {
                state.is_stuck = true;
                return None;
            }
        }
    }
}
