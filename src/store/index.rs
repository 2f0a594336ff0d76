//! From keys to locations. The packs hold the truth: an index is checked, and may be thrown away.

use std::collections::BTreeMap;
use std::panic::{self, AssertUnwindSafe};
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::{fs, io};

use anyhow::{Context, Result, anyhow, ensure};
use bytes::{Buf, BufMut};

use super::files;
use super::filter::{self, Filter};
use super::pack::{Location, Marks};

/// Holds the checksum and the marks. No record has an empty key.
const CHECKPOINT_KEY: &[u8] = b"";

/// `None` is a removal.
type Changes = BTreeMap<Box<[u8]>, Option<Location>>;

/// Changes wait in memory until their records are synced, so sled never points at bytes that a
/// power cut could take, and a sled that cannot be written loses nothing.
pub struct Index {
    /// While there is none, `recent` holds every key.
    saved: Option<sled::Db>,
    recent: Changes,
    /// Of every key that has been set.
    filter: Filter,
    /// How far each pack has been read.
    pub marks: Marks,
    /// Keys by their first byte.
    counts: [u64; 256],
    /// Of all entries. sled can lose keys without a word.
    checksum: u64,
    broken: AtomicBool,
}

/// What a commit saves, copied so that lookups go on meanwhile.
pub struct Checkpoint {
    saved: Option<sled::Db>,
    changes: Changes,
    pub marks: Marks,
    checksum: u64,
}

impl Index {
    pub fn empty() -> Self {
        Self {
            saved: None,
            recent: Changes::new(),
            filter: Filter::new(),
            marks: Marks::new(),
            counts: [0; 256],
            checksum: 0,
            broken: AtomicBool::new(false),
        }
    }

    /// Fails unless the index is whole, and agrees with the `lengths` of the packs.
    pub fn load(directory: &Path, lengths: &Marks) -> Result<Self> {
        let mut index = Self::empty();
        if !directory.exists() {
            return Ok(index);
        }
        guarded(|| {
            let db = open_sled(directory)?;
            let checkpoint = db.get(CHECKPOINT_KEY)?.context("it has no checkpoint")?;
            let mut fields = &checkpoint[..];
            let expected = fields.try_get_u64_le()?;
            while fields.has_remaining() {
                index.marks.insert(fields.try_get_u32_le()?, fields.try_get_u64_le()?);
            }
            for (pack, mark) in &index.marks {
                ensure!(lengths.get(pack) >= Some(mark), "pack {pack} is missing or cut short");
            }
            for entry in db.range([0]..) {
                let (key, value) = entry?;
                index.checksum ^= entry_checksum(&key, decode(&value)?);
                index.counts[usize::from(key[0])] += 1;
                index.filter.insert(&key);
            }
            ensure!(index.checksum == expected, "it has lost keys");
            index.saved = Some(db);
            Ok(index)
        })
    }

    pub fn get(&self, key: &[u8]) -> Option<Location> {
        match self.recent.get(key) {
            Some(&change) => change,
            None if !self.filter.may_hold(key) => None,
            None => self.read(|db| db.get(key)?.map(|value| decode(&value)).transpose()),
        }
    }

    /// The keys that start with `prefix`, which is not empty, oldest record first.
    pub fn keys(&self, prefix: &[u8]) -> Vec<Box<[u8]>> {
        let mut found = Changes::new();
        if prefix.len() < filter::KEY_BYTES || self.filter.may_hold(prefix) {
            found = self.read(|db| {
                let entries = db.scan_prefix(prefix).map(|entry| {
                    let (key, value) = entry?;
                    Ok((key[..].into(), Some(decode(&value)?)))
                });
                entries.collect()
            });
        }
        let recent = self.recent.range(Box::from(prefix)..);
        let recent = recent.take_while(|(key, _)| key.starts_with(prefix));
        found.extend(recent.map(|(key, &change)| (key.clone(), change)));
        let mut live: Vec<_> = found.into_iter().filter_map(|(key, at)| Some((at?, key))).collect();
        live.sort_unstable();
        live.into_iter().map(|(_, key)| key).collect()
    }

    /// A read that fails finds nothing, and marks the index for rebuilding.
    fn read<T: Default>(&self, read: impl FnOnce(&sled::Db) -> Result<T>) -> T {
        let Some(db) = &self.saved else { return T::default() };
        guarded(|| read(db)).unwrap_or_else(|_| {
            self.broken.store(true, Ordering::Relaxed);
            T::default()
        })
    }

    pub fn set(&mut self, key: &[u8], location: Option<Location>) {
        let previous = self.get(key);
        let count = &mut self.counts[usize::from(key[0])];
        *count = (*count + u64::from(location.is_some())).saturating_sub(previous.is_some().into());
        for location in previous.into_iter().chain(location) {
            self.checksum ^= entry_checksum(key, location);
        }
        self.filter.insert(key);
        self.recent.insert(key.into(), location);
    }

    pub fn count(&self, kind: u8) -> u64 {
        self.counts[usize::from(kind)]
    }

    pub fn is_broken(&self) -> bool {
        self.broken.load(Ordering::Relaxed)
    }

    pub fn checkpoint(&self) -> Checkpoint {
        Checkpoint {
            saved: self.saved.clone(),
            changes: self.recent.clone(),
            marks: self.marks.clone(),
            checksum: self.checksum,
        }
    }

    /// Takes note of how [`Checkpoint::save`] went.
    pub fn settle(&mut self, checkpoint: &Checkpoint, saved: Option<sled::Db>) {
        if saved.is_some() {
            self.recent.retain(|key, change| checkpoint.changes.get(key) != Some(change));
            self.saved = saved;
        } else if self.saved.is_some() {
            // After one failed write, sled fails them all.
            *self.broken.get_mut() = true;
        }
    }
}

impl Checkpoint {
    pub fn has_changes(&self) -> bool {
        !self.changes.is_empty()
    }

    pub fn save(&self, directory: &Path) -> Result<sled::Db> {
        guarded(|| {
            let db = self.saved.clone().map_or_else(|| create_sled(directory), Ok)?;
            // One by one, because a batch stops every reader of every sled in the process. A crash
            // in between leaves the old checksum, and so a rebuild.
            for (key, change) in &self.changes {
                match change {
                    Some(location) => db.insert(key, &encode(*location))?,
                    None => db.remove(key)?,
                };
            }
            let mut checkpoint = self.checksum.to_le_bytes().to_vec();
            for (&pack, &mark) in &self.marks {
                checkpoint.put_u32_le(pack);
                checkpoint.put_u64_le(mark);
            }
            db.insert(CHECKPOINT_KEY, checkpoint)?;
            db.flush()?;
            Ok(db)
        })
    }
}

fn open_sled(directory: &Path) -> Result<sled::Db> {
    Ok(sled::Config::new().path(directory).cache_capacity(8 << 20).flush_every_ms(None).open()?)
}

fn create_sled(directory: &Path) -> Result<sled::Db> {
    match fs::remove_dir_all(directory) {
        Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error.into()),
        _ => files::create_private_directory(directory)?,
    }
    open_sled(directory)
}

/// sled panics on some damage.
fn guarded<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    panic::catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| Err(anyhow!("sled panicked")))
}

fn encode(location: Location) -> [u8; 16] {
    let mut bytes = [0; 16];
    let mut fields = &mut bytes[..];
    fields.put_u32_le(location.pack);
    fields.put_u64_le(location.offset);
    fields.put_u32_le(location.length);
    bytes
}

fn decode(mut fields: &[u8]) -> Result<Location> {
    Ok(Location {
        pack: fields.try_get_u32_le()?,
        offset: fields.try_get_u64_le()?,
        length: fields.try_get_u32_le()?,
    })
}

fn entry_checksum(key: &[u8], location: Location) -> u64 {
    xxhash_rust::xxh3::xxh3_64_with_seed(key, xxhash_rust::xxh3::xxh3_64(&encode(location)))
}
