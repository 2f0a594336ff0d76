//! Translating stored programs for a new version, the most recently used first.
//!
//! The workers have idle priority, and a busy machine may leave them waiting for long. So they take
//! part in no flight and touch no table, and nobody else ever waits for them. This thread reads and
//! writes for them.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap};
use std::io;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, mpsc};
use std::time::Duration;

use shaderd_guest::{Guest, Request};
use shaderd_proto::{Priority, Target};
use tracing::{info, warn};

use crate::cache::Cache;
use crate::cache::key::{ShaderKey, kind};
use crate::cache::miss::{Outcome, translate};
use crate::cache::recency::Time;
use crate::cache::sources::Program;
use crate::cache::sources::targets::Targets;
use crate::cache::versions::Pinned;
use crate::platform::priority;
use crate::pool::{self, Owner, Pool};
use crate::store::{Entry, Table};

/// A pass ends here, short of where eviction would undo its work.
const FULL_PERCENT: u64 = 95;
/// How often a pass that waits for its workers asks whether to go on.
const POLL_INTERVAL: Duration = Duration::from_millis(20);

impl Cache {
    pub(super) fn retranslate(&self) {
        priority::use_disk_when_idle();
        while let Some(guests) = self.backlog.begin_pass(|| self.programs()) {
            let failed_writes = self.counters.failed_writes.load(Relaxed);
            let result = Pass::new(self).and_then(|mut pass| pass.run(&guests));
            if let Some(error) = result.as_ref().err().filter(|it| it.kind() != INTERRUPTED) {
                warn!("cannot translate in the background: {error}");
            }
            let all_written = self.counters.failed_writes.load(Relaxed) == failed_writes;
            self.backlog.end_pass(result.is_ok() && all_written);
        }
    }
}

const INTERRUPTED: io::ErrorKind = io::ErrorKind::Interrupted;

struct Pass<'a> {
    cache: &'a Cache,
    sources: &'a Table,
    versions: Pinned,
    /// Started by the first miss.
    pool: Option<Pool>,
    /// The shaders that the workers have, and the time that each one's output inherits.
    running: HashMap<ShaderKey, Time>,
    sender: mpsc::Sender<(ShaderKey, Outcome)>,
    outcomes: mpsc::Receiver<(ShaderKey, Outcome)>,
    translations: u64,
}

impl<'a> Pass<'a> {
    fn new(cache: &'a Cache) -> io::Result<Self> {
        let (sender, outcomes) = mpsc::channel();
        let (sources, versions) = (cache.source_table()?, cache.versions.pin_all());
        let running = HashMap::new();
        Ok(Self {
            cache,
            sources,
            versions,
            pool: None,
            running,
            sender,
            outcomes,
            translations: 0,
        })
    }

    fn run(&mut self, guests: &BTreeSet<Guest>) -> io::Result<()> {
        let Cache { space, backlog, .. } = self.cache;
        self.sources.check_index()?;
        let programs = self.plan(guests)?;
        let targets = Targets::load(self.sources);
        let evictions = space.evictions.load(Relaxed);
        for (done, (_, entry)) in programs.iter().enumerate() {
            self.go_on()?;
            backlog.left.store(programs.len() - done + self.running.len(), Relaxed);
            if self.cache.bytes_in_force() >= space.limit / 100 * FULL_PERCENT
                || space.evictions.load(Relaxed) != evictions
            {
                info!("the size limit leaves {} programs untranslated", programs.len() - done);
                break;
            }
            let Some(program) = Program::read(self.sources, entry.clone()) else { continue };
            targets.of(&program).into_iter().try_for_each(|it| self.translate(&program, it))?;
        }
        self.wait_while(|running| !running.is_empty())?;
        if self.translations > 0 {
            info!("translated {} shaders in the background", self.translations);
        }
        Ok(())
    }

    fn go_on(&self) -> io::Result<()> {
        if self.cache.backlog.is_interrupted() { Err(INTERRUPTED.into()) } else { Ok(()) }
    }

    fn last_use(&self, key: &ShaderKey) -> Option<Time> {
        self.cache.recency.last_use(self.sources, &key.group())
    }

    /// A use of a program is one of all its stages, so the earliest of their times is the nearest
    /// to its own.
    fn plan(&self, guests: &BTreeSet<Guest>) -> io::Result<Vec<(Time, Entry)>> {
        let mut programs = Vec::new();
        for program in Program::scan(self.sources, &[kind::PROGRAM]) {
            self.go_on()?;
            if program.keys.iter().any(|key| guests.contains(&key.guest)) {
                let time = program.keys.iter().filter_map(|key| self.last_use(key)).min();
                programs.extend(time.map(|time| (time, program.entry)));
            }
        }
        programs.sort_unstable_by_key(|&(time, _)| Reverse(time));
        Ok(programs)
    }

    /// Starts on each stage that lacks output, and was not evicted.
    fn translate(&mut self, program: &Program, target: &Target) -> io::Result<()> {
        let variants = self.cache.stored_variants(&self.versions, program, target);
        if variants.is_none_or(|it| it.iter().all(Option::is_some)) {
            return Ok(());
        }
        let Some(shaders) = program.shaders(self.sources) else { return Ok(()) };
        let request =
            Arc::new(Request { shaders, host: target.host, layout: target.layout.clone() });
        let most = 2 * self.cache.workers.get();
        for (index, (shader, stored)) in request.shaders.iter().zip(&program.keys).enumerate() {
            let version = self.versions[stored.guest].clone();
            let Some(time) = self.last_use(stored).filter(|_| version.output.is_some()) else {
                continue;
            };
            // This build may find another extent, and so another digest.
            let Some(identity) = self.cache.identify(shader) else { continue };
            let key = ShaderKey { digest: identity.digest, ..*stored };
            self.wait_while(|running| running.len() >= most || running.contains_key(&key))?;
            if self.cache.variants.list(&version, key).holding(request.context(shader)).is_ok() {
                continue;
            }
            let (translator, request) = (self.cache.translator.clone(), request.clone());
            let (sender, slate) = (self.sender.clone(), self.cache.opened.slate.get().cloned());
            let job = move || {
                let shader = &request.shaders[index];
                let outcome = translate(&*translator, slate.as_ref(), &request, shader, identity);
                let _ = sender.send((key, outcome));
            };
            self.pool()?.submit(&Owner::default(), Box::new(job));
            self.running.insert(key, time);
        }
        Ok(())
    }

    fn pool(&mut self) -> io::Result<&Pool> {
        let pool = self
            .pool
            .take()
            .map_or_else(|| Pool::new(self.cache.workers, pool::Priority::Idle), Ok)?;
        Ok(self.pool.insert(pool))
    }

    /// Stores what the workers finish meanwhile.
    fn wait_while(&mut self, busy: impl Fn(&HashMap<ShaderKey, Time>) -> bool) -> io::Result<()> {
        while busy(&self.running) {
            let Ok((key, outcome)) = self.outcomes.recv_timeout(POLL_INTERVAL) else {
                self.go_on()?;
                continue;
            };
            self.translations += 1;
            self.cache.counters.translations.fetch_add(1, Relaxed);
            if let (Some(time), Outcome::Translated(output)) = (self.running.remove(&key), outcome)
            {
                let version = &self.versions[key.guest];
                self.cache.keep_output(version, key, &output, time, Priority::Background);
            }
        }
        Ok(())
    }
}
