//! Finds translations, has the missing ones made, and keeps them: see `docs/daemon.md`.

mod digests;
mod flight;
mod key;
mod lookup;
mod miss;
mod sources;
mod translator;
mod variants;
mod versions;

use std::io;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

use shaderd_guest::Guest;
use shaderd_proto::v1;
use strum::VariantArray;
use tracing::{info, warn};

use self::digests::{Codes, Digests};
use self::flight::Flights;
use self::key::ShaderKey;
pub use self::lookup::{Progress, Unfinished};
use self::miss::Outcome;
pub use self::sources::FACT_SETS_PER_SHADER;
use self::sources::Sources;
pub use self::translator::{BuiltIn, Translation, Translator, contain_panic};
pub use self::variants::VARIANTS_PER_SHADER;
use self::variants::Variants;
use self::versions::Versions;
use crate::pool::Pool;
use crate::store::{Store, Table};

pub struct Cache {
    translator: Box<dyn Translator>,
    /// Without one, everything is translated afresh.
    store: Option<Store>,
    versions: Versions,
    digests: Digests,
    codes: Codes,
    variants: Variants,
    sources: Sources,
    /// By shader and epoch.
    flights: Flights<(ShaderKey, u64), Outcome>,
    counters: Counters,
}

#[derive(Default)]
struct Counters {
    hits: AtomicU64,
    misses: AtomicU64,
    translations: AtomicU64,
    failed_writes: AtomicU64,
    /// So that a full disk is logged once, not for each shader.
    writes_are_failing: AtomicBool,
}

impl Cache {
    pub fn new(store: Option<Store>, translator: Box<dyn Translator>, pool: Pool) -> Self {
        Self {
            versions: Versions::open(store.as_ref(), &*translator),
            translator,
            store,
            digests: Digests::new(),
            codes: Codes::new(),
            variants: Variants::new(),
            sources: Sources::new(),
            flights: Flights::new(pool),
            counters: Counters::default(),
        }
    }

    pub fn codegen_versions(&self) -> Vec<v1::CodegenVersion> {
        self.versions.all().iter().map(|version| version.describe()).collect()
    }

    /// Translations that are queued or running.
    pub fn pending(&self) -> usize {
        self.flights.pending()
    }

    pub fn stats(&self) -> v1::StatsResponse {
        let versions = self.versions.all();
        let outputs = || versions.iter().filter_map(|version| version.output.as_ref());
        let sources = self.store.as_ref().map(Store::sources);
        v1::StatsResponse {
            hit_latency: None,
            miss_latency: None,
            hits: self.counters.hits.load(Relaxed),
            misses: self.counters.misses.load(Relaxed),
            translations: self.counters.translations.load(Relaxed),
            entries: outputs().map(|table| table.count(variants::VARIANT)).sum(),
            guest_shaders: sources.map_or(0, |table| table.count(sources::CODE)),
            pending: self.pending() as u64,
            disk_bytes: self.store.as_ref().map_or(0, Store::disk_bytes),
            damaged_records: outputs().chain(sources).map(Table::damaged).sum(),
            failed_writes: self.counters.failed_writes.load(Relaxed),
        }
    }

    /// Raises the version of one guest, or of all.
    pub fn bump(&self, guest: Option<Guest>) -> io::Result<Vec<v1::CodegenVersion>> {
        let store = self.store()?;
        let guests = guest.as_ref().map_or(Guest::VARIANTS, std::slice::from_ref);
        let versions = self.versions.bump(store, guests)?;
        self.versions.sweep(store);
        Ok(versions)
    }

    /// Makes all that has been written durable, and deletes output that has fallen out of use.
    pub fn flush(&self) -> io::Result<()> {
        let store = self.store()?;
        let mut result = store.sources().commit();
        for version in self.versions.all() {
            result = result.and(version.output.as_ref().map_or(Ok(()), Table::commit));
        }
        self.versions.sweep(store);
        result
    }

    fn store(&self) -> io::Result<&Store> {
        self.store.as_ref().ok_or_else(|| io::Error::other("the daemon runs without its store"))
    }

    /// A write that fails is counted, and fails no request.
    fn write(&self, write: impl FnOnce(&Store) -> io::Result<()>) -> bool {
        let Some(Err(error)) = self.store.as_ref().map(write) else { return true };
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
