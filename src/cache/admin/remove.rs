//! Deleting a collection, and what nothing else uses.
//!
//! The programs go last, so a removal that was cut short can be asked for again.

use std::collections::BTreeSet;
use std::io;

use shaderd_proto::v1;

use crate::cache::Cache;
use crate::cache::background::DEAD_PERCENT;
use crate::cache::blobs::ProgramId;
use crate::cache::key::{kind, parse_code_key, with_kind};
use crate::cache::sources::{Collection, Program};
use crate::store::{Sweep, Table};

impl Cache {
    pub fn remove(&self, name: &str) -> io::Result<v1::RemoveResponse> {
        let _others = (self.removing.lock(), self.chores.lock());
        let table = self.source_table()?;
        self.recency.save(table)?;
        let removed =
            self.sweep_collection(table, &table.sweep()?, Collection::existing(table, name)?);
        self.sources.forget_kept();
        self.variants.forget_all();
        self.codes.forget_all();
        let removed = removed?;
        self.flush()?;
        self.evict(0, DEAD_PERCENT)?;
        table.compact(0)?;
        self.flush().map(|()| removed)
    }

    fn sweep_collection(
        &self,
        table: &Table,
        sweep: &Sweep,
        collection: Collection,
    ) -> io::Result<v1::RemoveResponse> {
        let mut removed = v1::RemoveResponse::default();
        // First, so that a pull brings back whatever has gone.
        let holdings = [kind::PACK, kind::SHARED].map(|kind| table.scan(&collection.prefix(kind)));
        holdings.into_iter().flatten().try_for_each(|entry| table.remove(&entry.key))?;
        for key in unused_without(table, collection) {
            match key[0] {
                kind::BLOB => self.remove_output(table, self.blobs(), &key)?,
                _ if !sweep.remove(&key)? => {}
                kind::CODE => {
                    removed.shaders += 1;
                    let version = parse_code_key(&key).map(|(guest, _)| self.versions.pin(guest));
                    let output = version.as_ref().and_then(|version| version.output.as_ref());
                    self.remove_output(table, output, &with_kind(kind::VARIANT, &key))?;
                }
                kind::CLIENT_SOURCE => removed.shaders += 1,
                _ => {}
            }
        }
        for entry in table.scan(&collection.prefix(kind::ATTACHMENT)) {
            sweep.remove(&entry.key)?;
        }
        for entry in table.scan(&collection.prefix(kind::PROGRAM)) {
            removed.programs += u64::from(sweep.remove(&entry.key)?);
        }
        sweep.remove(&collection.prefix(kind::NAME))?;
        Ok(removed)
    }

    /// Removes the variants whose keys start with `prefix`, and their times.
    fn remove_output(
        &self,
        sources: &Table,
        output: Option<&Table>,
        prefix: &[u8],
    ) -> io::Result<()> {
        let remove_all =
            |table: &Table, prefix| table.scan(prefix).try_for_each(|it| table.remove(&it.key));
        output.map_or(Ok(()), |output| remove_all(output, prefix))?;
        remove_all(sources, &[&[kind::LAST_USE], prefix].concat())
    }
}

/// The keys of the sources, and the prefixes of the blobs, that only this collection uses.
fn unused_without(table: &Table, collection: Collection) -> BTreeSet<Vec<u8>> {
    let uses = |program: &Program| {
        let blobs = program.record.client.iter().map(|it| ProgramId::of(it).prefix(kind::BLOB));
        Vec::from_iter(program.parts().chain(blobs))
    };
    let own = Program::scan(table, &collection.prefix(kind::PROGRAM));
    let mut unused = BTreeSet::from_iter(own.flat_map(|program| uses(&program)));
    if collection == Collection::DEFAULT {
        // It also has whatever is in no program.
        let kinds = [kind::CODE, kind::FACTS, kind::CLIENT_SOURCE].into_iter();
        unused.extend(kinds.flat_map(|kind| table.scan(&[kind])).map(|entry| entry.key.into()));
    }
    let programs = table.scan(&[kind::PROGRAM]);
    let others = programs.filter(|entry| Collection::of(&entry.key) != Some(collection));
    for used in others.filter_map(|entry| Program::read(table, entry)).flat_map(|it| uses(&it)) {
        unused.remove(&used);
    }
    unused
}
