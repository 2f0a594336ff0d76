//! The layer of an index that is in sled: the latest changes, and the root that names the rest.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use bytes::Buf;
use prost::Message;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::filter::Filter;
use super::layer::{self, Change, Changes, InMemory, Layer};
use super::summary::Summary;
use crate::store::files;

/// A start walks them all, at about 2 µs each.
pub const MOST_CHANGES: usize = if cfg!(test) { 300 } else { 32 << 10 };
/// No record has an empty key.
const ROOT_KEY: &[u8] = b"";

#[derive(Message)]
pub struct Root {
    #[prost(message, required, tag = "1")]
    pub summary: Summary,
    /// The newest first.
    #[prost(fixed64, repeated, tag = "2")]
    pub runs: Vec<u64>,
}

/// A clone shares the database, and has its own account of what is in it.
#[derive(Clone)]
pub struct Tree {
    db: sled::Db,
    filter: Arc<Filter>,
    pub size: usize,
    /// Of all the changes. sled can lose keys without a word.
    checksum: u64,
}

impl Tree {
    pub fn create(directory: &Path) -> Result<Self> {
        files::remove_directory(directory)?;
        files::create_directory(directory)?;
        Self::open_sled(directory)
    }

    /// Walks every change, and fails unless they are those that were written with the root.
    pub fn open(directory: &Path) -> Result<(Self, Root)> {
        let mut tree = Self::open_sled(directory)?;
        for entry in tree.db.range([0]..) {
            let (key, value) = entry?;
            tree.account_for(&key, None, &value);
        }
        let root = tree.db.get(ROOT_KEY)?.context("it has no root")?;
        let mut fields = &root[..];
        let checksum = fields.try_get_u64_le()?;
        ensure!(checksum == xxh3_64_with_seed(fields, tree.checksum), "it has lost keys");
        Ok((tree, Root::decode(fields)?))
    }

    fn open_sled(directory: &Path) -> Result<Self> {
        let config = sled::Config::new().path(directory);
        let db = config.cache_capacity(8 << 20).flush_every_ms(None).open()?;
        Ok(Self { db, filter: Filter::with_room_for(MOST_CHANGES).into(), size: 0, checksum: 0 })
    }

    fn account_for(&mut self, key: &[u8], old: Option<&[u8]>, new: &[u8]) {
        Arc::make_mut(&mut self.filter).insert(key);
        self.size += usize::from(old.is_none());
        for value in old.into_iter().chain([new]) {
            self.checksum ^= xxh3_64_with_seed(key, xxh3_64(value));
        }
    }

    /// One by one, because a batch stops every reader of every sled in the process. A crash in
    /// between leaves the old checksum, and so a rebuild.
    pub fn write(&mut self, changes: &InMemory, root: &Root) -> Result<()> {
        for (key, &change) in changes {
            let value = layer::encode(change);
            let old = self.db.insert(key, &value)?;
            self.account_for(key, old.as_deref(), &value);
        }
        let fields = root.encode_to_vec();
        let checksum = xxh3_64_with_seed(&fields, self.checksum);
        self.db.insert(ROOT_KEY, [&checksum.to_le_bytes(), &fields[..]].concat())?;
        Ok(self.db.flush().map(drop)?)
    }
}

fn decode(value: &[u8]) -> Result<Change> {
    Ok(layer::decode(value.try_into()?))
}

impl Layer for Tree {
    fn change(&self, key: &[u8]) -> Result<Option<Change>> {
        if !self.filter.may_hold(key) {
            return Ok(None);
        }
        self.db.get(key)?.as_deref().map(decode).transpose()
    }

    fn changes<'a>(&'a self, prefix: &'a [u8], from: &'a [u8]) -> Option<Changes<'a>> {
        let may_have = self.size > 0 && self.filter.may_hold_any(prefix);
        let entries = may_have.then(|| self.db.range(from.max(&[0][..])..))?;
        let changes = entries.map_while(|entry| match entry {
            Ok((key, value)) => {
                key.starts_with(prefix).then(|| Ok((key[..].into(), decode(&value)?)))
            }
            Err(error) => Some(Err(error.into())),
        });
        Some(Box::new(changes))
    }
}
