//! Which guests' output is behind their sources, now and across restarts.
//!
//! A guest has caught up if its output has a mark, and the sources have one that names that output.
//! Another build, a bump and a deleted directory each break the pair.

use std::collections::BTreeSet;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::{Condvar, Mutex};
use shaderd_guest::Guest;

use crate::cache::Cache;
use crate::cache::key::{guest_byte, kind};
use crate::cache::versions::Version;
use crate::store::Table;

#[derive(Default)]
pub struct Backlog {
    state: Mutex<State>,
    changed: Condvar,
    /// Programs left of the pass that is under way.
    pub left: AtomicUsize,
}

#[derive(Default)]
struct State {
    /// Guests for which a pass must begin.
    wanted: BTreeSet<Guest>,
    /// Those, and the guests whose last pass has not ended well.
    behind: BTreeSet<Guest>,
    holds: usize,
    is_closed: bool,
}

impl Backlog {
    /// Waits for guests to go through. `None` once the daemon is stopping.
    pub fn begin_pass(&self, programs: impl Fn() -> usize) -> Option<BTreeSet<Guest>> {
        let mut state = self.state.lock();
        self.changed.wait_while(&mut state, |it| it.wanted.is_empty() && !it.is_closed);
        self.left.store(programs(), Relaxed);
        state.wanted.clear();
        (!state.is_closed).then(|| state.behind.clone())
    }

    /// Whether the pass should give way to another, or to the daemon's end.
    pub fn is_interrupted(&self) -> bool {
        let state = self.state.lock();
        state.is_closed || !state.wanted.is_empty()
    }

    pub fn end_pass(&self, is_complete: bool) {
        let mut state = self.state.lock();
        self.left.store(0, Relaxed);
        if is_complete {
            state.behind = state.wanted.clone();
        }
    }

    pub fn close(&self) {
        self.state.lock().is_closed = true;
        self.changed.notify_all();
    }
}

/// While there is one, no guest is marked as having caught up.
pub struct Hold<'a>(&'a Backlog);

impl Drop for Hold<'_> {
    fn drop(&mut self) {
        self.0.state.lock().holds -= 1;
    }
}

fn mark_key(guest: Guest) -> [u8; 2] {
    [kind::CAUGHT_UP, guest_byte(guest)]
}

fn is_marked(sources: &Table, version: &Version) -> bool {
    let key = mark_key(version.guest);
    version.output.as_ref().is_some_and(|output| output.contains(&key))
        && sources.get(&key).is_some_and(|name| name == version.name.to_string())
}

impl Cache {
    /// At the start.
    pub(in crate::cache) fn find_backlog(&self) {
        let Ok(sources) = self.source_table() else { return };
        let is_behind = |version: &Version| {
            sources.scan(&[kind::CODE, guest_byte(version.guest)]).next().is_some()
                && !is_marked(sources, version)
        };
        let behind = self.versions.all().into_iter().filter(|version| is_behind(version));
        self.catch_up(&Vec::from_iter(behind.map(|version| version.guest)));
    }

    /// Has the background go through all programs of these guests.
    pub(in crate::cache) fn catch_up(&self, guests: &[Guest]) {
        let mut state = self.backlog.state.lock();
        state.wanted.extend(guests);
        state.behind.extend(guests);
        self.unmark(guests);
        self.backlog.changed.notify_all();
    }

    pub(in crate::cache) fn hold_marks(&self) -> Hold<'_> {
        self.backlog.state.lock().holds += 1;
        Hold(&self.backlog)
    }

    /// Should the daemon end before the marks are back, the next one goes through these guests.
    pub(in crate::cache) fn unmark(&self, guests: &[Guest]) {
        self.write(|sources| guests.iter().try_for_each(|&it| sources.remove(&mark_key(it))));
    }

    pub(in crate::cache) fn mark_caught_up(&self) {
        let Ok(sources) = self.source_table() else { return };
        let state = self.backlog.state.lock();
        for version in self.versions.all() {
            let Some(output) = &version.output else { continue };
            let key = mark_key(version.guest);
            let has_code = || sources.scan(&[kind::CODE, key[1]]).next().is_some();
            let is_due = state.holds == 0 && !state.behind.contains(&version.guest);
            if is_due && !is_marked(sources, &version) && has_code() {
                // Without the marks, the next start only looks everything over.
                let name = version.name.to_string();
                let _ = output.put_new(&key, b"").and_then(|_| sources.put(&key, name.as_bytes()));
            }
        }
    }

    /// Until a pass has picked its programs, it counts them all.
    pub(in crate::cache) fn programs_behind(&self) -> usize {
        let state = self.backlog.state.lock();
        if state.wanted.is_empty() { self.backlog.left.load(Relaxed) } else { self.programs() }
    }

    pub(super) fn programs(&self) -> usize {
        self.source_table().map_or(0, |sources| sources.count(kind::PROGRAM) as usize)
    }
}
