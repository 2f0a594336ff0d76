//! The part of an index that is on disk, in sled.

use std::collections::BTreeMap;
use std::panic::{self, AssertUnwindSafe};
use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use bytes::{Buf, BufMut};
use prost::Message;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::filter::Filter;
use super::{Changes, Entry};
use crate::store::files;
use crate::store::pack::Location;

/// No record has an empty key.
const SUMMARY_KEY: &[u8] = b"";

/// All that a start needs to know of an index.
#[derive(Clone, Message)]
pub struct Summary {
    /// How far each pack has been read.
    #[prost(btree_map = "uint32, uint64", tag = "1")]
    pub marks: BTreeMap<u32, u64>,
    /// The bytes of each pack that the index points at, if there are any.
    #[prost(btree_map = "uint32, uint64", tag = "2")]
    pub live: BTreeMap<u32, u64>,
    /// Keys by their first byte.
    #[prost(btree_map = "uint32, uint64", tag = "3")]
    pub counts: BTreeMap<u32, u64>,
    /// Of all entries. sled can lose keys without a word.
    #[prost(fixed64, tag = "4")]
    checksum: u64,
    /// The sound records that have been read of each pack, live or not.
    #[prost(btree_map = "uint32, uint64", tag = "5")]
    pub records: BTreeMap<u32, u64>,
}

impl Summary {
    pub fn replace(&mut self, key: &[u8], old: Option<Location>, new: Option<Location>) {
        for (location, sign) in [(old, -1), (new, 1)] {
            let Some(at) = location else { continue };
            self.checksum ^= entry_checksum(key, at);
            adjust(&mut self.counts, key[0].into(), sign);
            adjust(&mut self.live, at.pack, sign * i64::from(at.length));
        }
    }

    pub fn keys(&self) -> u64 {
        self.counts.values().sum()
    }
}

fn adjust(totals: &mut BTreeMap<u32, u64>, which: u32, by: i64) {
    let total = totals.entry(which).or_default();
    *total = total.saturating_add_signed(by);
    if *total == 0 {
        totals.remove(&which);
    }
}

#[derive(Clone)]
pub struct Saved(sled::Db);

impl Saved {
    pub fn open(directory: &Path) -> Result<(Self, Summary)> {
        guarded(|| {
            let saved = Self::open_sled(directory)?;
            let summary = saved.summary()?;
            Ok((saved, summary))
        })
    }

    pub fn create(directory: &Path) -> Result<Self> {
        files::remove_directory(directory)?;
        files::create_directory(directory)?;
        guarded(|| Self::open_sled(directory))
    }

    fn open_sled(directory: &Path) -> Result<Self> {
        let config = sled::Config::new().path(directory);
        Ok(Self(config.cache_capacity(8 << 20).flush_every_ms(None).open()?))
    }

    fn summary(&self) -> Result<Summary> {
        let bytes = self.0.get(SUMMARY_KEY)?.context("it has no summary")?;
        let mut fields = &bytes[..];
        ensure!(fields.try_get_u64_le()? == xxh3_64(fields), "its summary is damaged");
        Ok(Summary::decode(fields)?)
    }

    /// Walks every entry, and fails unless they are those of the summary.
    pub fn check(&self) -> Result<Filter> {
        guarded(|| {
            let (mut filter, mut checksum) = (Filter::new(), self.summary()?.checksum);
            for entry in self.0.range([0]..) {
                let (key, value) = entry?;
                checksum ^= entry_checksum(&key, decode(&value)?);
                filter.insert(&key);
            }
            ensure!(checksum == 0, "it has lost keys");
            Ok(filter)
        })
    }

    pub fn get(&self, key: &[u8]) -> Result<Option<Location>> {
        guarded(|| self.0.get(key)?.map(|value| decode(&value)).transpose())
    }

    pub fn page(&self, prefix: &[u8], from: &[u8], most: usize) -> Result<Vec<Entry>> {
        guarded(|| {
            let mut entries = Vec::new();
            for entry in self.0.range(from..).take(most) {
                let (key, value) = entry?;
                if !key.starts_with(prefix) {
                    break;
                }
                entries.push(Entry { key: key[..].into(), at: decode(&value)? });
            }
            Ok(entries)
        })
    }

    pub fn write(&self, changes: &Changes, summary: &Summary) -> Result<()> {
        guarded(|| {
            // One by one, because a batch stops every reader of every sled in the process. A crash
            // in between leaves the old checksum, and so a rebuild.
            for (key, change) in changes {
                match change {
                    Some(location) => self.0.insert(key, &encode(*location))?,
                    None => self.0.remove(key)?,
                };
            }
            let fields = summary.encode_to_vec();
            self.0.insert(SUMMARY_KEY, [&xxh3_64(&fields).to_le_bytes(), &fields[..]].concat())?;
            Ok(self.0.flush().map(drop)?)
        })
    }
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
    xxh3_64_with_seed(key, xxh3_64(&encode(location)))
}
