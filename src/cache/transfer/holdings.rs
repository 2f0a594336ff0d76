//! Which packs of a remote this machine has merged or written, and which pack has each record.
//!
//! It names no remote: a record counts as shared only while its pack is listed. So whatever a remote
//! loses, or a new one lacks, is pushed again. It lies among the sources, and so is never ahead of them.

use std::collections::HashSet;
use std::io;

use crate::cache::Cache;
use crate::cache::key::{self, Hash, kind, with_hash};
use crate::cache::sources::Collection;
use crate::store::{Entry, Table};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct PackId(Hash);

impl PackId {
    pub fn of(name: &[u8]) -> Self {
        Self(key::hash(name))
    }
}

pub(super) struct Holdings<'a> {
    pub table: &'a Table,
    pub collection: Collection,
}

impl Holdings<'_> {
    /// `record` is the key of a program, an attachment or a blob.
    pub fn is_shared(&self, record: &[u8], listed: &HashSet<PackId>) -> bool {
        let pack = self.table.get(&self.record_key(record));
        pack.is_some_and(|pack| pack.first_chunk().is_some_and(|&id| listed.contains(&PackId(id))))
    }

    pub fn note_record(&self, record: &[u8], pack: PackId) -> io::Result<()> {
        self.table.put(&self.record_key(record), &pack.0)
    }

    /// A pack that this release could not take whole is merged again by the next.
    pub fn note_pack(&self, pack: PackId, is_whole: bool) -> io::Result<()> {
        self.table.put(&self.pack_key(pack), if is_whole { b"" } else { crate::RELEASE.as_bytes() })
    }

    fn record_key(&self, record: &[u8]) -> Vec<u8> {
        with_hash(&self.collection.prefix(kind::SHARED), record)
    }

    fn pack_key(&self, pack: PackId) -> Vec<u8> {
        [&self.collection.prefix(kind::PACK)[..], &pack.0].concat()
    }

    fn other_packs(&self, listed: &HashSet<PackId>) -> impl Iterator<Item = Entry> {
        let is_other =
            |entry: &Entry| entry.key.last_chunk().is_none_or(|&id| !listed.contains(&PackId(id)));
        self.table.scan(&self.collection.prefix(kind::PACK)).filter(is_other)
    }
}

impl Cache {
    pub(super) fn holdings(&self, collection: &str) -> io::Result<Holdings<'_>> {
        Ok(Holdings { table: self.source_table()?, collection: Collection::named(collection) })
    }

    pub fn collection_names(&self) -> io::Result<Vec<String>> {
        let collections = Collection::chosen(self.source_table()?, None)?;
        Ok(collections.into_iter().map(|(_, name)| name).collect())
    }

    pub fn has_pack(&self, collection: &str, pack: PackId) -> bool {
        let note = self.holdings(collection).ok().and_then(|it| it.table.get(&it.pack_key(pack)));
        note.is_some_and(|release| release.is_empty() || release == crate::RELEASE)
    }

    /// Whether it has any that are no longer listed.
    pub fn has_other_packs(&self, collection: &str, listed: &HashSet<PackId>) -> bool {
        self.holdings(collection)
            .is_ok_and(|holdings| holdings.other_packs(listed).next().is_some())
    }

    pub fn forget_other_packs(&self, collection: &str, listed: &HashSet<PackId>) -> io::Result<()> {
        let holdings = self.holdings(collection)?;
        holdings.other_packs(listed).try_for_each(|entry| holdings.table.remove(&entry.key))
    }
}
