//! A file is as untrusted as a request: each entry passes the same checks, and gets its keys here.

use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::sync::Arc;
use std::{fmt, io};

use bytes::Bytes;
use futures_util::future::join_all;
use prost::Message;
use shaderd_guest::{Guest, Shader};
use shaderd_proto::v1::archive_entry::Kind;
use shaderd_proto::v1::reply::Outcome;
use shaderd_proto::v1::shader::Content;
use shaderd_proto::{Lookup, OpenCollection, Target, check_membership, v1};
use strum::VariantArray;

use crate::cache::blobs::ProgramId;
use crate::cache::collections::BATCH_MISSES;
use crate::cache::key::ShaderKey;
use crate::cache::sources::targets::{self, Targets};
use crate::cache::sources::{self, ClientProgram, Collection, Kept, Program, TARGETS_PER_PROGRAM};
use crate::cache::{Cache, Sink};
use crate::schema;
use crate::store::{Entry, Table, archive};

/// They stay in memory throughout.
const TARGETS_PER_FILE: usize = 1024;

impl Cache {
    pub fn scratch_file(&self) -> io::Result<File> {
        self.store()?.scratch_file()
    }

    /// If it is cut short, by a client or a crash, the background translates what was merged.
    pub fn import(
        self: &Arc<Self>,
        file: File,
        trust_blobs: bool,
        sink: &Sink<v1::ImportResponse>,
    ) -> io::Result<()> {
        let table = self.source_table()?;
        let mut entries = archive::read(file)?;
        let _no_marks = self.hold_marks();
        self.unmark(Guest::VARIANTS);
        let mut import = Import::new(table, trust_blobs);
        let merged = entries.try_for_each(|entry| {
            sink.check()?;
            import.add(self, table, entry?)
        });
        let result = merged.and_then(|()| {
            self.flush()?;
            self.translate_imported(import, sink)
        });
        result.inspect_err(|_| self.catch_up(Guest::VARIANTS))
    }

    fn translate_imported(
        self: &Arc<Self>,
        import: Import,
        sink: &Sink<v1::ImportResponse>,
    ) -> io::Result<()> {
        let Import { programs, mut contents, added, .. } = import;
        contents.collections = import.collections.len() as u64;
        contents.shaders = (import.code.len() + import.client_sources.len()) as u64;
        let skipped = contents.programs - programs.len() as u64;
        let report =
            v1::ImportResponse { contents: Some(contents), added, skipped, ..Default::default() };
        sink.send(self.translate_merged(&programs, report, sink, |report| report)?)
    }

    /// Sends the report as it goes, and gives it back once all is durable.
    pub(super) fn translate_merged<T>(
        self: &Arc<Self>,
        programs: &[Box<[u8]>],
        mut report: v1::ImportResponse,
        sink: &Sink<T>,
        message: impl Fn(v1::ImportResponse) -> T,
    ) -> io::Result<v1::ImportResponse> {
        let table = self.source_table()?;
        let targets = Targets::load(table);
        for keys in programs.chunks(BATCH_MISSES) {
            sink.send(message(report))?;
            let look_up = async |key: &[u8]| {
                let entry = Entry { at: table.locate(key)?, key: key.into() };
                let program = Program::read(table, entry)?;
                let mut replies = Vec::new();
                for target in targets.of(&program) {
                    let mut open = OpenCollection::new("", target.clone());
                    open.omit_output = true;
                    let versions = program.guest().map(|_| self.versions.pin_all())?;
                    replies.push(
                        self.look_up_stored(&versions, &program, &open, &sink.owner)?
                            .reply()
                            .await
                            .outcome?,
                    );
                }
                Some(replies)
            };
            for outcomes in sink.wait(join_all(keys.iter().map(|key| look_up(key))))? {
                *counter(&mut report, &outcomes.unwrap_or_default()) += 1;
            }
        }
        self.flush().map(|()| report)
    }
}

/// Where a program counts, given what it came to for each of its targets.
fn counter<'a>(report: &'a mut v1::ImportResponse, outcomes: &[Outcome]) -> &'a mut u64 {
    let done = || {
        outcomes
            .iter()
            .filter_map(|it| if let Outcome::Done(done) = it { Some(done) } else { None })
    };
    if outcomes.iter().any(|outcome| matches!(outcome, Outcome::Failed(_))) {
        &mut report.failed
    } else if done().next().is_none() {
        &mut report.skipped
    } else if done().flat_map(|done| &done.stages).all(|stage| stage.hit) {
        &mut report.cached
    } else {
        &mut report.translated
    }
}

/// Entries that make no sense to this build are `None`, and cost the programs that use them.
#[derive(Default)]
pub(super) struct Import {
    trust_blobs: bool,
    local: Targets,
    /// That of an emulator which is waiting for these programs, and may never have played here.
    pub opened: Option<Target>,
    code: Vec<Option<ShaderKey>>,
    targets: Vec<Option<Target>>,
    /// The key of each target that has been kept.
    kept_targets: HashMap<(Guest, Target), Bytes>,
    /// The key of the last program, and which it is if it is a client's.
    pub last: Option<(Vec<u8>, Option<ClientProgram>)>,
    /// The keys of those that shaderd translates.
    pub programs: Vec<Box<[u8]>>,
    collections: HashSet<Collection>,
    client_sources: HashSet<Bytes>,
    pub contents: v1::Contents,
    pub added: u64,
}

/// A stage as a request has it, after the same checks.
fn checked(shaders: Vec<v1::Shader>, collection: String) -> Option<Lookup> {
    v1::LookupRequest { shaders, collection, ..Default::default() }.try_into().ok()
}

fn malformed(error: impl fmt::Display) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, format!("the export is malformed: {error}"))
}

impl Import {
    pub fn new(table: &Table, trust_blobs: bool) -> Self {
        Self { local: Targets::load(table), trust_blobs, ..Self::default() }
    }

    pub fn add(&mut self, cache: &Cache, table: &Table, entry: Bytes) -> io::Result<()> {
        schema::count_fields(".shaderd.v1.ArchiveEntry", &entry).map_err(malformed)?;
        match v1::ArchiveEntry::decode(entry).map_err(malformed)?.kind {
            Some(Kind::Code(code)) => {
                let shader =
                    checked(vec![code], String::new()).map(|mut it| it.request.shaders.remove(0));
                let found = shader.and_then(|it| Some((cache.key_for_storing(&it).ok()?, it.code)));
                if let Some((key, code)) = &found {
                    sources::keep_longest_code(table, *key, code)?;
                }
                self.code.push(found.map(|(key, _)| key));
            }
            Some(Kind::Target(_)) if self.targets.len() >= TARGETS_PER_FILE => {}
            Some(Kind::Target(target)) => self.targets.push(target.try_into().ok()),
            Some(Kind::Program(program)) => {
                let kept = self.program(cache, table, program)?;
                self.programs.extend(kept.iter().map(|kept| kept.key[..].into()));
                self.note_program(kept, None);
            }
            Some(Kind::ClientProgram(put)) => {
                let put = v1::BlobPut { variant: None, attachment: None, ..put };
                let Ok(key) = put.check() else {
                    self.note_program(None, None);
                    return Ok(());
                };
                let client = ProgramId::client(key, &put.source);
                self.client_sources.extend(Some(client.source.clone()).filter(|it| !it.is_empty()));
                self.note_program(cache.put_blob(key, &put)?, Some(client));
            }
            Some(Kind::Attachment(attachment)) => {
                self.contents.attachments += 1;
                if let (Some((program, _)), Ok(())) =
                    (&self.last, check_membership("", Some(&attachment)))
                {
                    sources::attach(table, program, &attachment, cache.recency.now())?;
                }
            }
            Some(Kind::Blob(put)) => {
                self.contents.blobs += 1;
                if let (true, Some((_, Some(client))), Ok(key), Some(variant)) =
                    (self.trust_blobs, &self.last, put.check(), &put.variant)
                {
                    let source =
                        if put.source.is_empty() { Bytes::new() } else { client.source.clone() };
                    cache.put_variant(
                        &ClientProgram { source, ..client.clone() },
                        key,
                        variant.clone(),
                    )?;
                }
            }
            None => {}
        }
        Ok(())
    }

    fn note_program(&mut self, kept: Option<Kept>, client: Option<ClientProgram>) {
        self.contents.programs += 1;
        self.added += u64::from(kept.as_ref().is_some_and(|kept| kept.is_new));
        self.collections.extend(kept.as_ref().and_then(|kept| Collection::of(&kept.key)));
        self.last = kept.map(|kept| (kept.key, client));
    }

    fn program(
        &mut self,
        cache: &Cache,
        table: &Table,
        program: v1::ArchivedProgram,
    ) -> io::Result<Option<Kept>> {
        let v1::ArchivedProgram { collection, mut stages, code, targets } = program;
        stages.iter_mut().for_each(|stage| stage.content = Some(Content::Code(Bytes::new())));
        let Some(Lookup { request, collection, .. }) = checked(stages, collection) else {
            return Ok(None);
        };
        let key = |(index, shader): (usize, &Shader)| {
            let key = (*self.code.get(*code.get(index)? as usize)?)?;
            (key.guest == shader.guest).then_some(ShaderKey { stage: shader.stage, ..key })
        };
        let Some(keys) = request.shaders.iter().enumerate().map(key).collect::<Option<Vec<_>>>()
        else {
            return Ok(None);
        };

        let (guest, at) = (keys[0].guest, cache.recency.now());
        let _writing = table.writing();
        let mut target_keys = Vec::new();
        for target in self.targets_here(guest, &targets) {
            let key = match self.kept_targets.get(&(guest, target.clone())) {
                Some(key) => key.clone(),
                None => targets::keep(table, guest, (&target).into(), false, at)?,
            };
            self.kept_targets.insert((guest, target), key.clone());
            target_keys.push(key);
        }
        keys.iter().try_for_each(|key| cache.recency.touch_and_save(table, key.group(), at))?;
        cache.sources.keep_program(table, &collection, &request.shaders, &keys, &target_keys, at)
    }

    /// A layout belongs to an emulator and travels, while a host belongs to a machine. So the
    /// file's layouts get this machine's host, if it has one. The latest comes last.
    fn targets_here(&self, guest: Guest, numbers: &[u32]) -> Vec<Target> {
        let ours = || self.opened.iter().chain(self.local.played(guest));
        let host = ours().next().map(|target| target.host);
        let theirs = numbers.iter().rev().filter_map(|&it| self.targets.get(it as usize)?.clone());
        let theirs = theirs.map(|it| Target { host: host.unwrap_or(it.host), ..it });
        let mut targets = Vec::new();
        for target in self
            .opened
            .iter()
            .cloned()
            .chain(theirs.take(TARGETS_PER_PROGRAM))
            .chain(ours().cloned())
        {
            if targets.len() < TARGETS_PER_PROGRAM && !targets.contains(&target) {
                targets.push(target);
            }
        }
        targets.reverse();
        targets
    }
}
