//! Finds translations, has the missing ones made, and keeps them: see `docs/daemon.md`.

mod admin;
mod background;
mod blobs;
mod collections;
mod digests;
mod flight;
mod key;
mod lookup;
mod miss;
mod opening;
mod quarantine;
mod recency;
mod sink;
mod sources;
mod stream;
mod transfer;
mod translator;
mod variants;
mod versions;

use std::io;
use std::num::NonZeroUsize;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

use parking_lot::Mutex;
use shaderd_guest::Guest;
use shaderd_proto::v1;
use strum::VariantArray;
use tokio::sync::watch;
use tracing::{info, warn};

pub use self::background::Background;
use self::background::{Backlog, Space};
use self::digests::{Codes, Digests};
use self::flight::Flights;
use self::key::{ShaderKey, kind};
pub use self::lookup::Progress;
use self::miss::Outcome;
pub use self::opening::OpenStore;
use self::opening::Opened;
pub use self::quarantine::{Crash, TRIAL_COMMAND, stand_trial};
use self::recency::Recency;
pub use self::sink::Sink;
pub use self::sources::FACT_SETS_PER_SHADER;
use self::sources::Sources;
pub use self::transfer::{PackId, Pulled};
pub use self::translator::{BuiltIn, Translation, Translator, contain_panic};
pub use self::variants::VARIANTS_PER_SHADER;
use self::variants::Variants;
use self::versions::Versions;
use crate::store::{Store, Table};

pub struct Cache {
    translator: Arc<dyn Translator>,
    pub workers: NonZeroUsize,
    opened: Opened,
    versions: Versions,
    /// Held to change a variant among the blobs.
    putting: Mutex<()>,
    digests: Digests,
    codes: Codes,
    variants: Variants,
    sources: Sources,
    recency: Recency,
    /// By shader and epoch.
    flights: Flights<(ShaderKey, u64), Outcome>,
    space: Space,
    backlog: Backlog,
    /// Held to remove a collection, or to note that it has all of a remote's pack.
    removing: Mutex<()>,
    /// Held to sweep, compact or verify. No request waits for it.
    chores: Mutex<()>,
    counters: Counters,
}

#[derive(Default)]
struct Counters {
    hits: AtomicU64,
    misses: AtomicU64,
    translations: AtomicU64,
    saved_micros: AtomicU64,
    failed_writes: AtomicU64,
    /// So that a full disk is logged once, not for each shader.
    writes_are_failing: AtomicBool,
}

impl Cache {
    /// Output is kept to about `max_size` bytes once [`Background`] runs.
    pub fn new(
        open: OpenStore,
        translator: Box<dyn Translator>,
        workers: NonZeroUsize,
        max_size: u64,
    ) -> io::Result<Self> {
        let space = Space::new(max_size);
        let cache = Self {
            versions: Versions::new(&*translator, space.pack_bytes()),
            translator: translator.into(),
            workers,
            opened: Opened::new(open),
            putting: Mutex::new(()),
            digests: Digests::new(),
            codes: Codes::new(),
            variants: Variants::new(),
            sources: Sources::new(),
            recency: Recency::default(),
            flights: Flights::new(workers)?,
            space,
            backlog: Backlog::default(),
            removing: Mutex::new(()),
            chores: Mutex::new(()),
            counters: Counters::default(),
        };
        // It logs what is wrong, and is tried again.
        let _ = cache.open_store();
        Ok(cache)
    }

    pub fn codegen_versions(&self) -> Vec<v1::CodegenVersion> {
        self.watch_versions().borrow().clone()
    }

    pub fn watch_versions(&self) -> watch::Receiver<Vec<v1::CodegenVersion>> {
        self.versions.watch()
    }

    /// Translations that clients have asked for, and that are queued or running.
    pub fn in_flight(&self) -> usize {
        self.flights.pending()
    }

    /// Those, and the programs that the background has yet to go through.
    pub fn pending(&self) -> usize {
        self.in_flight() + self.programs_behind()
    }

    pub fn stats(&self) -> v1::StatsResponse {
        // First, so that when it is 0 the other figures are final.
        let pending = self.pending() as u64;
        let versions = self.versions.all();
        let outputs = || versions.iter().filter_map(|it| it.output.as_ref()).chain(self.blobs());
        let sources = self.opened.store.get().map(Store::sources);
        v1::StatsResponse {
            hit_latency: None,
            miss_latency: None,
            hits: self.counters.hits.load(Relaxed),
            misses: self.counters.misses.load(Relaxed),
            translations: self.counters.translations.load(Relaxed),
            entries: outputs().map(|it| it.count(kind::VARIANT) + it.count(kind::BLOB)).sum(),
            guest_shaders: sources.map_or(0, |table| table.count(kind::CODE)),
            pending,
            disk_bytes: self.opened.store.get().map_or(0, Store::disk_bytes),
            damaged_records: outputs().chain(sources).map(Table::damaged).sum(),
            failed_writes: self.counters.failed_writes.load(Relaxed),
            saved_micros: self.counters.saved_micros.load(Relaxed),
            versions: self.version_sizes(),
            blob_bytes: self.blobs().map_or(0, Table::disk_bytes),
            max_size: self.space.limit,
            remote: None,
        }
    }

    fn version_sizes(&self) -> Vec<v1::VersionSize> {
        let outputs = self.opened.store.get().map(Store::outputs).unwrap_or_default().into_iter();
        let sizes = outputs.filter_map(|(name, bytes)| {
            let guest = name.guest.parse::<Guest>().ok()?;
            Some(v1::VersionSize {
                guest: v1::Guest::from(guest).into(),
                in_force: self.versions.pin(guest).name == name,
                epoch: name.epoch,
                fingerprint: name.fingerprint,
                bytes,
            })
        });
        sizes.collect()
    }

    /// Raises the version of one guest, or of all.
    pub fn bump(&self, guest: Option<Guest>) -> io::Result<Vec<v1::CodegenVersion>> {
        let guests = guest.as_ref().map_or(Guest::VARIANTS, std::slice::from_ref);
        let versions = {
            let _no_marks = self.hold_marks();
            let versions = self.versions.bump(self.store()?, guests)?;
            self.catch_up(guests);
            versions
        };
        self.old_versions();
        Ok(versions)
    }

    /// Makes all that has been written durable.
    pub fn flush(&self) -> io::Result<()> {
        self.mark_caught_up();
        let mut result = self.source_table()?.commit();
        self.each_output(|table| {
            result = std::mem::replace(&mut result, Ok(())).and(table.commit())
        });
        result
    }

    /// A flush that also saves the times of the latest hits.
    pub fn flush_all(&self) -> io::Result<()> {
        self.write(|sources| self.recency.save(sources));
        self.flush()
    }

    fn each_output(&self, visit: impl FnMut(&Table)) {
        let versions = self.versions.all();
        versions.iter().filter_map(|it| it.output.as_ref()).chain(self.blobs()).for_each(visit);
    }

    fn store(&self) -> io::Result<&Store> {
        self.opened.store.get().ok_or_else(without_store)
    }

    fn blobs(&self) -> Option<&Table> {
        self.opened.blobs.get()
    }

    fn source_table(&self) -> io::Result<&Table> {
        self.store().map(Store::sources)
    }

    /// A write that fails is counted, and fails no request. It is given the sources.
    fn write(&self, write: impl FnOnce(&Table) -> io::Result<()>) -> bool {
        let Some(Err(error)) = self.opened.store.get().map(Store::sources).map(write) else {
            return true;
        };
        self.counters.failed_writes.fetch_add(1, Relaxed);
        if !self.counters.writes_are_failing.swap(true, Relaxed) {
            warn!("cannot write to the store, so new output is not cached: {error}");
        }
        false
    }

    fn note_output_written(&self) {
        if self.counters.writes_are_failing.swap(false, Relaxed) {
            info!("the store can be written again");
        }
    }
}

fn without_store() -> io::Error {
    io::Error::other("the daemon runs without its store")
}
