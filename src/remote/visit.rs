//! One turn at the remote: listing it, and pulling, pushing and comparing.

use std::collections::{BTreeMap, HashSet};
use std::slice;

use anyhow::{Context, Result, bail, ensure};
use bytes::Bytes;
use shaderd_proto::{Target, v1};
use tracing::warn;

use super::Remote;
use super::bucket::Bucket;
use super::pack::{self, Key, Pack};
use crate::cache::{PackId, Pulled};

/// Packs are fetched side by side, up to this many or this many bytes.
const BATCH_PACKS: usize = 16;
const BATCH_BYTES: u64 = 16 << 20;
/// How often a pull lists a collection again, because a compaction has taken a pack from under it.
const RELISTINGS: usize = 16;
const REPORTED_DAMAGE: usize = 10;

/// Each collection, by its canonical name.
pub type Listing = BTreeMap<String, Shelf>;

#[derive(Default)]
pub struct Shelf {
    /// Those that this machine would take, the oldest first.
    pub packs: Vec<Pack>,
    pub unauthenticated: u64,
}

pub struct Visit<'a> {
    pub remote: &'a Remote,
    pub bucket: Bucket,
    pub key: Option<Key>,
}

/// What the pulls of one visit have come to.
pub struct Haul<'a> {
    pub programs: Pulled<'a>,
    pub report: v1::PullResponse,
    /// What the emulator that has just opened the collection needs output for.
    pub target: Option<Target>,
    /// Fetch even the packs that were damaged last time.
    pub retries_damaged: bool,
}

impl<'a> Visit<'a> {
    /// These collections, or with none named, all of either side.
    pub fn list(&self, names: &[String]) -> Result<Listing> {
        let local =
            if names.is_empty() { self.remote.cache.collection_names()? } else { names.into() };
        let mut listing =
            Listing::from_iter(local.iter().map(|it| (pack::canonical(it), Shelf::default())));
        let folders = match names {
            [] => vec![None],
            _ => listing.keys().cloned().map(Some).collect(),
        };
        for only in folders {
            let objects = self.bucket.list(&pack::folder(only.as_deref()))?;
            let packs = objects.iter().filter_map(Pack::parse);
            for pack in packs.filter(|it| only.as_ref().is_none_or(|only| *only == it.collection)) {
                let shelf = listing.entry(pack.collection.clone()).or_default();
                if self.key.is_none() || pack.was_made_with(self.key.as_ref()) {
                    shelf.packs.push(pack);
                } else {
                    shelf.unauthenticated += 1;
                }
            }
        }
        listing.values_mut().for_each(|shelf| shelf.packs.sort_unstable());
        Ok(listing)
    }

    /// For a command, in which a name that neither side knows is a slip.
    pub fn check_names(&self, listing: &Listing) -> Result<()> {
        let local = HashSet::<_>::from_iter(
            self.remote.cache.collection_names()?.iter().map(|it| pack::canonical(it)),
        );
        for (name, Shelf { packs, unauthenticated }) in listing {
            let is_known = !packs.is_empty() || *unauthenticated > 0 || local.contains(name);
            ensure!(is_known, "there is no collection named {name:?}, here or on the remote");
        }
        Ok(())
    }

    /// Shows `take` each pack with its bytes, or with none if it has gone.
    pub fn fetch(
        &self,
        mut packs: &[&Pack],
        mut take: impl FnMut(&Pack, Option<Bytes>) -> Result<()>,
    ) -> Result<()> {
        while !packs.is_empty() {
            let (mut objects, mut bytes) = (Vec::new(), 0);
            for pack in packs.iter().take(BATCH_PACKS) {
                if bytes < BATCH_BYTES {
                    // Of one that is too large, the start is enough to fail its check.
                    let size = if pack.size > pack::LARGEST { 0 } else { pack.size };
                    bytes += size;
                    objects.push((pack.path(), size));
                }
            }
            let (batch, rest) = packs.split_at(objects.len());
            for (pack, bytes) in batch.iter().zip(self.bucket.get(&objects)?) {
                self.bucket.go_on()?;
                take(pack, bytes)?;
            }
            packs = rest;
        }
        Ok(())
    }

    pub fn haul(&self, retries_damaged: bool) -> Haul<'a> {
        let programs = self.remote.cache.begin_pull();
        Haul { programs, report: Default::default(), target: None, retries_damaged }
    }

    /// Brings `shelf` up to date, if packs have gone from it meanwhile.
    pub fn pull(&self, name: &String, shelf: &mut Shelf, haul: &mut Haul) -> Result<()> {
        let cache = &self.remote.cache;
        let mut damaged = HashSet::new();
        if !haul.retries_damaged {
            damaged
                .extend(self.remote.state.lock().damaged.get(name).into_iter().flatten().cloned());
        }
        for _ in 0..RELISTINGS {
            let is_new =
                |pack: &&Pack| !cache.has_pack(name, self.id(pack)) && !damaged.contains(*pack);
            let (new, mut any_gone) = (Vec::from_iter(shelf.packs.iter().filter(is_new)), false);
            self.fetch(&new, |pack, bytes| {
                any_gone |= bytes.is_none();
                if !bytes.map_or(Ok(true), |bytes| self.merge(pack, bytes, haul))? {
                    damaged.insert(pack.clone());
                }
                Ok(())
            })?;
            if any_gone {
                *shelf = self.list(slice::from_ref(name))?.remove(name).unwrap_or_default();
                continue;
            }
            haul.report.unauthenticated_packs += shelf.unauthenticated;
            damaged.retain(|pack| shelf.packs.binary_search(pack).is_ok());
            self.remote.state.lock().note_refused(name, damaged, shelf.unauthenticated);
            return Ok(cache.forget_other_packs(name, &self.ids(shelf))?);
        }
        bail!("it lists packs of {name:?} that it does not have")
    }

    /// Says whether it was sound.
    fn merge(&self, pack: &Pack, bytes: Bytes, haul: &mut Haul) -> Result<bool> {
        let Haul { programs, report, target, .. } = haul;
        if let Err(error) = pack.check(&bytes) {
            let damage = format!("{}: {error:#}", pack.path());
            warn!("passing over the remote's {damage}");
            report.damaged_packs += 1;
            report.damage.extend((report.damage.len() < REPORTED_DAMAGE).then_some(damage));
            return Ok(false);
        }
        let has_key = self.key.is_some();
        let merged =
            programs.merge(&pack.collection, self.id(pack), bytes, has_key, target.as_ref())?;
        report.packs += 1;
        report.bytes += pack.size;
        report.programs += merged.programs;
        report.added += merged.added;
        report.untrusted_blobs += merged.untrusted_blobs;
        let stats = &mut self.remote.state.lock().stats;
        stats.pulled_packs += 1;
        stats.pulled_bytes += pack.size;
        Ok(true)
    }

    pub fn push_all(&self, listing: &mut Listing) -> Result<v1::PushResponse> {
        let mut report = v1::PushResponse::default();
        listing.iter_mut().try_for_each(|(name, shelf)| self.push(name, shelf, &mut report))?;
        Ok(report)
    }

    fn push(&self, name: &String, shelf: &mut Shelf, report: &mut v1::PushResponse) -> Result<()> {
        let cache = &self.remote.cache;
        // Packs have been compacted or lost. Only those that are there now can say which.
        if cache.has_other_packs(name, &self.ids(shelf)) {
            self.pull(name, shelf, &mut self.haul(false))?;
        }
        let mut time = shelf.packs.last().map_or(0, |pack| pack.time);
        let programs =
            cache.pack_unshared(name, &self.ids(shelf), self.key.is_some(), |bytes| {
                time = pack::now().max(time.saturating_add(1));
                let pack = self.write(name, time, bytes)?;
                report.packs += 1;
                report.bytes += pack.size;
                let stats = &mut self.remote.state.lock().stats;
                stats.pushed_packs += 1;
                stats.pushed_bytes += pack.size;
                anyhow::Ok(self.id(&pack))
            })?;
        report.programs += programs;
        Ok(())
    }

    pub fn write(&self, name: &str, time: u64, bytes: Bytes) -> Result<Pack> {
        let pack = Pack::new(name, time, &bytes, self.key.as_ref())?;
        pack.check(&bytes).context("no machine would take the new pack")?;
        self.bucket.put(&pack.path(), bytes).map(|()| pack)
    }

    pub fn compare(&self, name: &str, shelf: &Shelf) -> Result<v1::RemoteCollection> {
        let (cache, ids) = (&self.remote.cache, self.ids(shelf));
        Ok(v1::RemoteCollection {
            name: name.into(),
            packs: shelf.packs.len() as u64,
            bytes: shelf.packs.iter().fold(0, |sum, pack| pack.size.saturating_add(sum)),
            packs_to_pull: ids.iter().filter(|&&id| !cache.has_pack(name, id)).count() as u64,
            programs_to_push: cache.count_unshared(name, &ids, self.key.is_some())?,
            unauthenticated_packs: shelf.unauthenticated,
        })
    }

    fn id(&self, pack: &Pack) -> PackId {
        pack.id(self.key.is_some())
    }

    fn ids(&self, shelf: &Shelf) -> HashSet<PackId> {
        shelf.packs.iter().map(|pack| self.id(pack)).collect()
    }
}
