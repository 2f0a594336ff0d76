//! Counting what collections hold.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet};
use std::io;

use shaderd_proto::v1;
use xxhash_rust::xxh3::xxh3_64;

use super::describe;
use crate::cache::Cache;
use crate::cache::blobs::ProgramId;
use crate::cache::key::{ShaderKey, kind};
use crate::cache::sources::targets::Targets;
use crate::cache::sources::{Collection, Program};
use crate::cache::variants::modules_key;
use crate::store::Table;

/// The shaders that are worth a line.
struct Shaders {
    keeps_all: bool,
    found: BTreeMap<ShaderKey, v1::ShaderSummary>,
}

/// One collection's figures so far.
#[derive(Default)]
struct Tally {
    summary: v1::CollectionSummary,
    /// Hashes of the keys of the records that have been counted.
    counted: HashSet<u64>,
}

impl Tally {
    /// A record's size the first time, and then `None`.
    fn size(&mut self, table: &Table, key: &[u8]) -> Option<u64> {
        self.counted.insert(xxh3_64(key)).then(|| table.locate(key))?.map(|at| at.length.into())
    }
}

impl Cache {
    pub fn list(&self, request: &v1::ListRequest) -> io::Result<v1::ListResponse> {
        let table = self.source_table()?;
        let targets = Targets::load(table);
        let mut shaders = Shaders { keeps_all: request.with_shaders, found: BTreeMap::new() };
        let mut collections = Vec::new();
        for (collection, name) in Collection::chosen(table, request.collection.as_deref())? {
            let mut tally = Tally::default();
            for entry in table.scan(&collection.prefix(kind::ATTACHMENT)) {
                tally.summary.attachments += 1;
                tally.summary.source_bytes += u64::from(entry.at.length);
            }
            for program in Program::scan(table, &collection.prefix(kind::PROGRAM)) {
                count_sources(table, &program, &mut tally);
                self.count_output(&program, &targets, &mut tally, &mut shaders);
            }
            collections.push(v1::CollectionSummary { name, ..tally.summary });
        }
        let failures = group_failures(shaders.found.values());
        let shaders = shaders.found.into_values().filter(|_| request.with_shaders).collect();
        Ok(v1::ListResponse { collections, failures, shaders })
    }

    fn count_output(
        &self,
        program: &Program,
        targets: &Targets,
        tally: &mut Tally,
        shaders: &mut Shaders,
    ) {
        let (mut is_whole, mut has_failed) = (true, false);
        if program.guest().is_some() {
            let versions = self.versions.pin_all();
            let variants = self.stored_variants(&versions, program, targets.of(program)[0]);
            let mut variants = variants.into_iter().flatten();
            for &key in &program.keys {
                let variant = variants.next().flatten();
                let result = variant.as_ref().map(|variant| variant.result.as_ref());
                let failure = result.and_then(Result::err);
                if let (Some(Ok(hash)), Some(output)) = (result, &versions[key.guest].output) {
                    let bytes = tally.size(output, &modules_key(hash.as_bytes()));
                    tally.summary.output_bytes += bytes.unwrap_or(0);
                }
                is_whole &= result.is_some();
                has_failed |= failure.is_some();
                if shaders.keeps_all || failure.is_some() {
                    let summary = shaders.found.entry(key).or_insert_with(|| describe(key));
                    summary.translated |= matches!(result, Some(Ok(_)));
                    summary.failure = summary.failure.take().or(failure.map(Into::into));
                }
            }
        } else if let (Some(client), Some(blobs)) = (&program.record.client, self.blobs()) {
            is_whole = false;
            for entry in blobs.scan(&ProgramId::of(client).prefix(kind::BLOB)) {
                tally.summary.output_bytes += tally.size(blobs, &entry.key).unwrap_or(0);
                is_whole = true;
            }
        }
        *match (has_failed, is_whole) {
            (true, _) => &mut tally.summary.failed,
            (_, true) => &mut tally.summary.translated,
            _ => &mut tally.summary.untranslated,
        } += 1;
    }
}

fn count_sources(table: &Table, program: &Program, tally: &mut Tally) {
    tally.summary.programs += 1;
    tally.summary.source_bytes += u64::from(program.entry.at.length);
    for part in program.parts() {
        if let Some(bytes) = tally.size(table, &part) {
            tally.summary.source_bytes += bytes;
            tally.summary.shaders += u64::from(part[0] != kind::FACTS);
        }
    }
}

fn group_failures<'a>(
    shaders: impl Iterator<Item = &'a v1::ShaderSummary>,
) -> Vec<v1::FailureGroup> {
    let mut groups = BTreeMap::new();
    for shader in shaders {
        let Some(failure) = &shader.failure else { continue };
        let cause = failure.instruction.as_ref().ok_or(&failure.message);
        let first = || v1::FailureGroup { shaders: 0, example: Some(shader.clone()) };
        groups.entry((shader.guest, failure.kind, cause)).or_insert_with(first).shaders += 1;
    }
    let mut groups = Vec::from_iter(groups.into_values());
    groups.sort_by_key(|group| Reverse(group.shaders));
    groups
}
