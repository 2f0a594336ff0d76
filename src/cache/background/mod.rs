//! What the cache does with no client asking: it catches up with a new version, and keeps to its
//! size.

mod backlog;
mod evict;
mod retranslate;
mod space;

use std::collections::HashMap;
use std::io;
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use shaderd_guest::Guest;
use tracing::warn;

pub(super) use self::backlog::{Backlog, Hold};
pub(super) use self::evict::DEAD_PERCENT;
pub(super) use self::space::Space;
use super::Cache;
use crate::store::Table;

const CHORE_INTERVAL: Duration = Duration::from_secs(5);
/// Times of hits are saved when they are this old or this many.
const UNSAVED_TIME: Duration = Duration::from_secs(10 * 60);
const UNSAVED_TIMES: usize = 50_000;
/// A table is compacted unasked when it is half dead, and this much of it is.
const DEAD_BYTES: u64 = 4 << 20;

/// Its threads end soon after [`Background::stop`]. Whatever they are doing is safe to cut short.
pub struct Background {
    cache: Arc<Cache>,
    threads: Vec<JoinHandle<()>>,
}

impl Background {
    pub fn start(cache: &Arc<Cache>) -> io::Result<Self> {
        let jobs = [("upkeep", Cache::keep_up as fn(&Cache)), ("retranslate", Cache::retranslate)];
        let mut background = Self { cache: cache.clone(), threads: Vec::new() };
        for (name, job) in jobs {
            let cache = cache.clone();
            background
                .threads
                .push(thread::Builder::new().name(name.into()).spawn(move || job(&cache))?);
        }
        Ok(background)
    }

    pub fn stop(&self) {
        self.cache.space.close();
        self.cache.backlog.close();
    }

    pub fn has_ended(&self) -> bool {
        self.threads.iter().all(JoinHandle::is_finished)
    }
}

impl Drop for Background {
    fn drop(&mut self) {
        self.stop();
    }
}

impl Cache {
    fn keep_up(&self) {
        let (mut upkeep, mut was_failing) = (Upkeep::default(), false);
        loop {
            if self.open_store().is_ok() {
                let result = self.do_chores(&mut upkeep);
                if let (Err(error), false) = (&result, was_failing) {
                    warn!("cannot look after the store: {error}");
                }
                was_failing = result.is_err();
            }
            if !self.space.wait_for_demand(CHORE_INTERVAL) {
                return;
            }
        }
    }

    /// One that fails does not keep the others from being done.
    fn do_chores(&self, upkeep: &mut Upkeep) -> io::Result<()> {
        let (sources, _chores) = (self.source_table()?, self.chores.lock());
        let mut results = vec![self.keep_to_limit()];
        let saved = upkeep.times_saved.get_or_insert_with(Instant::now);
        if saved.elapsed() > UNSAVED_TIME || self.recency.unsaved() > UNSAVED_TIMES {
            *saved = Instant::now();
            results.push(self.recency.save(sources));
        }
        self.each_output(|table| results.push(tidy(table)));
        results.push(tidy(sources));
        for version in self.versions.all() {
            let damaged = version.output.as_ref().map_or(0, Table::damaged);
            if damaged > upkeep.mended.insert(version.guest, damaged).unwrap_or(0) {
                results.push(self.mend(&version, true));
            }
        }
        results.into_iter().collect()
    }
}

#[derive(Default)]
struct Upkeep {
    times_saved: Option<Instant>,
    /// How much damage each guest's output had at the last look.
    mended: HashMap<Guest, u64>,
}

fn tidy(table: &Table) -> io::Result<()> {
    table.check_index()?;
    let is_wasteful = table.dead_bytes() > DEAD_BYTES.max(table.disk_bytes() / 2);
    if is_wasteful { table.compact(10) } else { Ok(()) }
}
