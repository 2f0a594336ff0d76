//! Syncs collections with other machines, through object storage: see `docs/fleet.md`.
//!
//! Its calls block, and no lookup makes one.

mod aws;
mod background;
mod backoff;
mod bucket;
mod compact;
mod location;
mod pack;
mod union;
mod visit;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use parking_lot::Mutex;
use shaderd_proto::{Target, v1};
use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;

use self::backoff::Backoff;
use self::bucket::{Bucket, Cancelled};
pub use self::location::Location;
use self::pack::{Key, Pack};
use self::visit::{Haul, Listing, Visit};
use crate::cache::{Cache, Sink};

#[derive(Clone, Debug)]
pub struct Options {
    pub key_file: Option<PathBuf>,
    pub read_only: bool,
    /// How often the background pulls and pushes. `None` is never.
    pub sync: Option<Duration>,
    pub collections: Scope,
    /// How long the remote may take to answer.
    pub timeout: Duration,
}

impl Default for Options {
    fn default() -> Self {
        let (collections, timeout) = (Scope::All, Duration::from_secs(30));
        Self { key_file: None, read_only: false, sync: None, collections, timeout }
    }
}

/// Which collections the background pulls.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumString)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Scope {
    All,
    /// Those that this machine has.
    Local,
}

pub struct Remote {
    location: Location,
    options: Options,
    cache: Arc<Cache>,
    /// Held for a visit.
    turn: Mutex<()>,
    state: Mutex<State>,
    /// Tells the background that the state has changed.
    changed: Notify,
}

#[derive(Default)]
struct State {
    stats: v1::RemoteStats,
    /// Apart, so that a remote which is full can still be pulled from.
    reading: Backoff,
    writing: Backoff,
    /// Collections that have been opened, and have yet to be pulled. `None` stands for all.
    opened: BTreeMap<Option<String>, Option<Target>>,
    // What the latest pull of each collection passed over.
    damaged: HashMap<String, HashSet<Pack>>,
    unauthenticated: HashMap<String, u64>,
}

impl State {
    fn note_refused(&mut self, collection: &str, damaged: HashSet<Pack>, unauthenticated: u64) {
        if damaged.is_empty() && unauthenticated == 0 {
            self.damaged.remove(collection);
            self.unauthenticated.remove(collection);
        } else {
            self.damaged.insert(collection.into(), damaged);
            self.unauthenticated.insert(collection.into(), unauthenticated);
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Direction {
    Reading,
    Writing,
}

impl Remote {
    /// Touches no network.
    pub fn new(location: Location, options: Options, cache: Arc<Cache>) -> Self {
        Self {
            location,
            options,
            cache,
            turn: Mutex::new(()),
            state: Mutex::default(),
            changed: Notify::new(),
        }
    }

    pub fn url(&self) -> String {
        self.location.to_string()
    }

    pub fn stats(&self) -> v1::RemoteStats {
        let state = self.state.lock();
        let failing = [&state.reading, &state.writing].into_iter().find_map(Backoff::problem);
        let damaged = state.damaged.values().map(|packs| packs.len() as u64);
        v1::RemoteStats {
            url: self.url(),
            refused_packs: damaged.chain(state.unauthenticated.values().copied()).sum(),
            failures: state.reading.failures + state.writing.failures,
            problem: failing.map(|(problem, _)| problem.to_owned()),
            backoff_seconds: failing.map(|(_, left)| left.as_secs()),
            ..state.stats.clone()
        }
    }

    pub fn push(&self, names: &[String], cancel: CancellationToken) -> Result<v1::PushResponse> {
        self.command(Direction::Writing, names, cancel, |visit, listing| visit.push_all(listing))
    }

    /// Translates what it has brought, after it has let go of the remote.
    pub fn pull(
        &self,
        request: &v1::RemoteRequest,
        cancel: CancellationToken,
        sink: &Sink<v1::PullResponse>,
    ) -> Result<()> {
        let Haul { programs, report, .. } =
            self.command(Direction::Reading, &request.collections, cancel, |visit, listing| {
                let mut haul = visit.haul(true);
                for (name, shelf) in listing {
                    if request.again {
                        self.cache.forget_other_packs(name, &HashSet::new())?;
                    }
                    visit.pull(name, shelf, &mut haul)?;
                }
                Ok(haul)
            })?;
        Ok(programs.translate(report.programs, sink, |done| {
            let v1::ImportResponse { translated, cached, failed, skipped, .. } = done;
            v1::PullResponse { translated, cached, failed, skipped, ..report.clone() }
        })?)
    }

    pub fn compare(
        &self,
        names: &[String],
        cancel: CancellationToken,
    ) -> Result<v1::CompareResponse> {
        self.command(Direction::Reading, names, cancel, |visit, listing| {
            let collections = listing.iter().map(|(name, shelf)| visit.compare(name, shelf));
            Ok(v1::CompareResponse {
                url: self.url(),
                has_key: visit.key.is_some(),
                read_only: self.options.read_only,
                collections: collections.collect::<Result<_>>()?,
            })
        })
    }

    pub fn compact(
        &self,
        names: &[String],
        drop_damaged: bool,
        cancel: CancellationToken,
    ) -> Result<v1::CompactResponse> {
        self.command(Direction::Writing, names, cancel, |visit, listing| {
            let mut report = v1::CompactResponse::default();
            listing
                .values()
                .try_for_each(|shelf| visit.compact(shelf, drop_damaged, &mut report))?;
            Ok(report)
        })
    }

    fn command<'a, T>(
        &'a self,
        direction: Direction,
        names: &[String],
        cancel: CancellationToken,
        work: impl FnOnce(&Visit<'a>, &mut Listing) -> Result<T>,
    ) -> Result<T> {
        let writes = direction == Direction::Writing;
        ensure!(
            !writes || !self.options.read_only,
            "this machine is read-only: see `remote_read_only`"
        );
        let _turn = self.turn.lock();
        let (visit, mut listing) = self.attempt(Direction::Reading, || {
            let visit = self.visit(writes, cancel)?;
            visit.list(names).map(|listing| (visit, listing))
        })?;
        visit.check_names(&listing)?;
        self.attempt(direction, || work(&visit, &mut listing))
    }

    /// The key and the credentials are read anew each time, so they may change under a daemon.
    fn visit(&self, writes: bool, cancel: CancellationToken) -> Result<Visit<'_>> {
        ensure!(self.cache.has_store(), "the daemon runs without its store");
        let key = self.options.key_file.as_deref().map(Key::read).transpose()?;
        Ok(Visit {
            remote: self,
            bucket: Bucket::open(&self.location, self.options.timeout, writes, cancel)?,
            key,
        })
    }

    /// Lets its outcome set the back-off.
    fn attempt<T>(&self, direction: Direction, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let result = work();
        let mut state = self.state.lock();
        let backoff = match direction {
            Direction::Reading => &mut state.reading,
            Direction::Writing => &mut state.writing,
        };
        match &result {
            Ok(_) => backoff.succeed(),
            Err(error) if error.is::<Cancelled>() => {}
            Err(error) => backoff.fail(format!("{error:#}")),
        }
        self.changed.notify_one();
        result.with_context(|| format!("the remote {}", self.url()))
    }
}
