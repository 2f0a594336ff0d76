//! The output and sources of clients' own translators.
//!
//! Their keys are of kinds of their own and hash the translator's name, so they can shadow nothing.

use std::cmp::Reverse;
use std::io;
use std::sync::atomic::Ordering::Relaxed;

use bytes::Bytes;
use prost::Message;
use shaderd_proto::{Batch, Priority, v1};

use super::collections::BATCH_BYTES;
use super::key::{self, Group, kind, with_hash};
use super::recency::Time;
use super::sources::{self, Attachments, ClientProgram, Collection, Kept, Program, ProgramRecord};
use super::{Cache, FACT_SETS_PER_SHADER, Sink, VARIANTS_PER_SHADER, without_store};
use crate::store::{Entry, Table};

/// Older variants that would make a reply longer are left out.
const REPLY_BYTES: usize = 64 << 20;

/// A translator's name and one of its programs.
pub(super) struct ProgramId([u8; 18]);

impl ProgramId {
    pub fn new(translator: &str, program: &[u8]) -> Self {
        let hash = blake3::hash(&joined(translator, program));
        Self(*hash.as_bytes().first_chunk().expect("a hash has 32 bytes"))
    }

    pub fn of(client: &ClientProgram) -> Self {
        Self::new(&client.translator, &client.program)
    }

    /// The record of a program that is put with `source`, which may be empty.
    pub fn client(key: &v1::BlobKey, source: &[u8]) -> ClientProgram {
        let prefix = Self::new(&key.translator, &key.program).prefix(kind::CLIENT_SOURCE);
        let source =
            if source.is_empty() { Bytes::new() } else { with_hash(&prefix, source).into() };
        ClientProgram { translator: key.translator.clone(), program: key.program.clone(), source }
    }

    /// What the keys of its records of one kind start with.
    pub fn prefix(&self, kind: u8) -> Vec<u8> {
        [&[kind], &self.0[..]].concat()
    }

    pub fn variant_key(&self, key: &v1::BlobKey, variant: &v1::BlobVariant) -> Vec<u8> {
        with_hash(&self.group(&key.version, &key.host), &variant.dependencies)
    }

    fn group(&self, version: &str, host: &[u8]) -> Group {
        let group = with_hash(&self.prefix(kind::BLOB), &joined(version, host));
        group.try_into().expect("an id is as long as makes a group")
    }
}

/// No two pairs give the same bytes, since a name has at most 255.
fn joined(name: &str, digest: &[u8]) -> Vec<u8> {
    [&[name.len() as u8], name.as_bytes(), digest].concat()
}

#[derive(Message)]
pub(super) struct BlobRecord {
    #[prost(string, tag = "1")]
    pub version: String,
    #[prost(bytes = "bytes", tag = "2")]
    pub host: Bytes,
    #[prost(message, required, tag = "3")]
    pub variant: v1::BlobVariant,
    /// The keys of the sources that it was put with. An empty one stands for any.
    #[prost(bytes = "bytes", repeated, tag = "4")]
    pub sources: Vec<Bytes>,
    #[prost(uint64, tag = "5")]
    pub put_at: Time,
}

impl BlobRecord {
    /// Those whose keys start with `prefix`, the latest first.
    pub fn read_all(table: &Table, prefix: &[u8]) -> Vec<Self> {
        let (mut records, mut bytes) = (Vec::new(), 0);
        for entry in table.oldest_first(prefix).into_iter().rev() {
            let Some(value) = table.read(&entry) else { continue };
            bytes += value.len();
            if bytes > REPLY_BYTES {
                break;
            }
            records.extend(Self::decode(value).ok());
        }
        records.sort_by_key(|record| Reverse(record.put_at));
        records
    }

    pub fn is_output_of(&self, client: &ClientProgram) -> bool {
        client.source.is_empty()
            || self.sources.iter().any(|it| it.is_empty() || *it == client.source)
    }
}

impl Cache {
    fn blob_table(&self) -> io::Result<&Table> {
        self.blobs().ok_or_else(without_store)
    }

    /// The put must have been checked. Gives its program, unless that has too many sources.
    pub(super) fn put_blob(
        &self,
        key: &v1::BlobKey,
        put: &v1::BlobPut,
    ) -> io::Result<Option<Kept>> {
        let (table, at) = (self.source_table()?, self.recency.now());
        let client = ProgramId::client(key, &put.source);
        let program = self.keep_client_program(table, client.clone(), put, at)?;
        if let Some(variant) = &put.variant {
            self.put_variant(&client, key, variant.clone())?;
        }
        Ok(program)
    }

    pub fn put_blobs(&self, request: &v1::PutBlobsRequest) -> io::Result<()> {
        let mut puts = request.puts.iter().filter_map(|put| Some((put.key.as_ref()?, put)));
        puts.try_for_each(|(key, put)| self.put_blob(key, put).map(drop))
    }

    fn keep_client_program(
        &self,
        table: &Table,
        client: ClientProgram,
        put: &v1::BlobPut,
        at: Time,
    ) -> io::Result<Option<Kept>> {
        let _writing = table.writing();
        let id = ProgramId::of(&client);
        // A program's sources lie side by side in a collection, so a put without one finds them.
        let prefix =
            [&Collection::named(&put.collection).prefix(kind::PROGRAM)[..], &id.0[..10]].concat();
        let mut key = [&prefix[..], &key::hash(&client.source)[..6]].concat();
        if client.source.is_empty() {
            key = table.scan(&prefix).next().map_or(key, |entry| entry.key.into());
        } else {
            let sources = || table.scan(&id.prefix(kind::CLIENT_SOURCE)).count();
            if !table.contains(&client.source) && sources() >= FACT_SETS_PER_SHADER {
                return Ok(None);
            }
            table.put_new(&client.source, &put.source)?;
        }
        let record = ProgramRecord { first_used: at, client: Some(client), ..Default::default() };
        let program = self.sources.join(table, &put.collection, key, &record)?;
        put.attachment.iter().try_for_each(|it| sources::attach(table, &program.key, it, at))?;
        Ok(Some(program))
    }

    /// Only the `version` and `host` of `key` count.
    pub(super) fn put_variant(
        &self,
        client: &ClientProgram,
        key: &v1::BlobKey,
        variant: v1::BlobVariant,
    ) -> io::Result<()> {
        let (table, put_at) = (self.blob_table()?, self.recency.now());
        let Some(_room) = self.room_for(variant.encoded_len(), Priority::Live) else {
            return Ok(());
        };
        let group = ProgramId::of(client).group(&key.version, &key.host);
        self.recency.touch_and_save(self.source_table()?, group, put_at)?;

        let _putting = self.putting.lock();
        let stored_key = ProgramId::of(client).variant_key(key, &variant);
        let replaced = table.get(&stored_key).and_then(|bytes| BlobRecord::decode(bytes).ok());
        let mut sources = replaced.map(|record| record.sources).unwrap_or_default();
        sources.retain(|source| *source != client.source);
        sources.insert(0, client.source.clone());
        sources.truncate(FACT_SETS_PER_SHADER);
        let (version, host) = (key.version.clone(), key.host.clone());
        table.put(
            &stored_key,
            &BlobRecord { version, host, variant, sources, put_at }.encode_to_vec(),
        )?;
        let variants = table.oldest_first(&group);
        variants.iter().rev().skip(VARIANTS_PER_SHADER).try_for_each(|it| table.remove(&it.key))
    }

    pub fn get_blobs(&self, key: &v1::BlobKey) -> Vec<v1::BlobVariant> {
        let group = ProgramId::new(&key.translator, &key.program).group(&key.version, &key.host);
        self.use_variants(group, |_| true)
    }

    fn use_variants(
        &self,
        group: Group,
        wanted: impl Fn(&BlobRecord) -> bool,
    ) -> Vec<v1::BlobVariant> {
        let records =
            self.blobs().into_iter().flat_map(|table| BlobRecord::read_all(table, &group));
        let variants = Vec::from_iter(records.filter(wanted).map(|record| record.variant));
        if variants.is_empty() {
            self.counters.misses.fetch_add(1, Relaxed);
        } else {
            self.counters.hits.fetch_add(1, Relaxed);
            self.recency.touch(group, self.recency.now());
        }
        variants
    }

    pub fn open_blobs(
        &self,
        open: &v1::OpenBlobsRequest,
        sink: &Sink<v1::BlobBatch>,
    ) -> io::Result<()> {
        let (Ok(table), Some(blobs)) = (self.source_table(), self.blobs()) else {
            return sink.send(v1::BlobBatch::default());
        };
        let group = |client: &ClientProgram| ProgramId::of(client).group(&open.version, &open.host);
        let lacks_output = |client: &ClientProgram| {
            !client.source.is_empty()
                && !BlobRecord::read_all(blobs, &group(client))
                    .iter()
                    .any(|it| it.is_output_of(client))
        };
        let is_wanted = |program: &Program| {
            let own = program.record.client.as_ref().filter(|it| it.translator == open.translator);
            own.is_some_and(|client| !open.lacking_output || lacks_output(client))
        };
        let collections = match &open.collection {
            Some(name) => vec![(Collection::named(name), Collection::named(name).name(table))],
            None => Collection::chosen(table, None)?,
        };
        let entries: Vec<Vec<Entry>> = collections
            .iter()
            .map(|(collection, _)| collection.in_order(table, is_wanted))
            .collect();
        let total = entries.iter().map(Vec::len).sum::<usize>() as u64;
        sink.send(v1::BlobBatch { total, ..Default::default() })?;

        let send = |batch| {
            v1::BlobBatch::carrying(total, batch).into_iter().try_for_each(|it| sink.send(it))
        };
        let (mut batch, mut bytes) = (Vec::new(), 0);
        for ((collection, name), entries) in collections.into_iter().zip(entries) {
            let attachments = Attachments::of(table, collection);
            for program in entries.into_iter().filter_map(|entry| Program::read(table, entry)) {
                let Some(client) = &program.record.client else { continue };
                let mut message = v1::BlobProgram {
                    program: client.program.clone(),
                    collection: name.clone(),
                    attachments: attachments.read(table, &program.entry),
                    ..Default::default()
                };
                if !open.lacking_output {
                    message.variants =
                        self.use_variants(group(client), |it| it.is_output_of(client));
                }
                if message.variants.is_empty() && !client.source.is_empty() {
                    let Some(source) = table.get(&client.source) else { continue };
                    message.source = source;
                }
                bytes += message.encoded_len();
                batch.push(Bytes::from(message.encode_to_vec()));
                if bytes >= BATCH_BYTES {
                    send(std::mem::take(&mut batch))?;
                    bytes = 0;
                }
            }
        }
        send(batch)
    }
}
