//! Filling a collection without translating, and streaming one.

use std::io;
use std::sync::Arc;

use bytes::Bytes;
use futures_util::future::join_all;
use prost::Message;
use shaderd_guest::{Context, Digest, Guest, Identity, Request, Shader};
use shaderd_proto::{Batch, Lookup, OpenCollection, Priority, Target, v1};

use super::key::ShaderKey;
use super::sources::targets::{self, Targets};
use super::sources::{Attachments, Collection, Program};
use super::variants::{Variant, stored_modules};
use super::versions::Pinned;
use super::{Cache, Progress, Sink, contain_panic};
use crate::pool::Owner;
use crate::store::{Stored, Table};

/// A batch is sent once it has this many bytes, or this many programs wait for translations.
pub(super) const BATCH_BYTES: usize = 256 << 10;
pub(super) const BATCH_MISSES: usize = 64;

impl Cache {
    /// Says whether the program is new to its collection.
    pub fn store_only(&self, mut lookup: Lookup) -> io::Result<bool> {
        let table = self.source_table()?;
        let keys = lookup.request.shaders.iter().map(|shader| self.key_for_storing(shader));
        let keys = keys.collect::<io::Result<Vec<_>>>()?;
        let at = self.recency.now();
        lookup.omit_output = true;
        // So that the next version tries them: it may need less, or have their front end.
        keys.iter().try_for_each(|key| self.recency.touch_and_save(table, key.group(), at))?;
        self.sources.keep(table, &lookup, &keys, at)
    }

    /// Code that this build cannot identify goes by the digest of all its bytes.
    pub(super) fn key_for_storing(&self, shader: &Shader) -> io::Result<ShaderKey> {
        let &Shader { guest, stage, ref code, .. } = shader;
        if !(1..=shaderd_guest::limits::CODE_BYTES).contains(&code.len()) {
            let message = format!("the {stage} stage has {} bytes of code", code.len());
            return Err(io::Error::new(io::ErrorKind::InvalidInput, message));
        }
        let digest = self.identify(shader).map_or_else(|| Digest::of(code), |it| it.digest);
        Ok(ShaderKey { guest, stage, digest })
    }

    pub(super) fn identify(&self, shader: &Shader) -> Option<Identity> {
        contain_panic(|| self.translator.identify(shader)).ok()?.ok()
    }

    /// What to pre-warm for.
    pub fn targets(&self, guest: Guest) -> Vec<v1::Target> {
        let targets = self.source_table().map(Targets::load).unwrap_or_default();
        let played = Vec::from_iter(targets.played(guest).map(v1::Target::from));
        if played.is_empty() { vec![(&Target::default()).into()] } else { played }
    }

    /// The variant of each stage that holds for a stored program. It reads no modules, and only
    /// the code that a dependency is about.
    pub(super) fn stored_variants(
        &self,
        versions: &Pinned,
        program: &Program,
        target: &Target,
    ) -> Option<Vec<Option<Arc<Variant>>>> {
        let table = self.source_table().ok()?;
        let lists = Vec::from_iter(
            program.keys.iter().map(|&key| self.variants.list(&versions[key.guest], key)),
        );
        let mut stages = program.stages(table)?;
        for (index, key) in program.keys.iter().enumerate() {
            if stages[index].is_read_by_neighbour(&stages) || lists[index].reads_past_extent() {
                stages[index].code = table.get(&key.code_key())?;
            }
        }
        let Target { host, layout } = target;
        let find = |(shader, list): (&Shader, &super::variants::List)| {
            let Shader { stage, code, facts, .. } = shader;
            list.holding(Context { stage: *stage, code, facts, program: &stages, host, layout })
                .ok()
        };
        Some(stages.iter().zip(&lists).map(find).collect())
    }

    /// Looks a stored program up as a client would, in the background.
    pub(super) fn look_up_stored(
        self: &Arc<Self>,
        versions: &Pinned,
        program: &Program,
        open: &OpenCollection,
        owner: &Owner,
    ) -> Option<Progress> {
        if let Some(reply) = self.stored_hit(versions, program, open) {
            return Some(Progress::Answered(reply));
        }
        let Target { host, layout } = open.target.clone();
        let request =
            Request { shaders: program.shaders(self.source_table().ok()?)?, host, layout };
        let mut lookup = Lookup::new(request).with_priority(Priority::Background);
        (lookup.cache_only, lookup.omit_output) = (open.cache_only, open.omit_output);
        Some(self.begin(versions.clone(), lookup, owner, false))
    }

    /// The reply, if every stage has output. The modules are as stored, if they may be.
    fn stored_hit(
        &self,
        versions: &Pinned,
        program: &Program,
        open: &OpenCollection,
    ) -> Option<v1::Reply> {
        let variants = self.stored_variants(versions, program, &open.target)?;
        let variants = variants.into_iter().collect::<Option<Vec<_>>>()?;
        let mut stages = Vec::with_capacity(variants.len());
        for (key, variant) in program.keys.iter().zip(&variants) {
            let (table, hash) =
                (versions[key.guest].output.as_ref()?, variant.result.as_ref().ok()?);
            let identity = Identity { digest: key.digest, extent: variant.extent };
            let mut output = v1::StageOutput::new(key.stage, identity, true);
            if !open.omit_output {
                output.dependencies = variant.encoded_dependencies.clone();
                match stored_modules(table, hash)? {
                    Stored::Zstd { frame, .. } if open.accept_zstd => output.zstd_modules = frame,
                    modules => output.modules = modules.plain()?,
                }
            }
            stages.push(output);
        }
        let at = self.recency.now();
        program
            .keys
            .iter()
            .zip(&variants)
            .for_each(|(key, variant)| self.note_hit(key, variant, at));
        Some(v1::Reply::done(stages))
    }

    /// Streams a collection. Without a store, each is empty.
    pub fn open_collection(
        self: &Arc<Self>,
        open: &OpenCollection,
        sink: &Sink<v1::CollectionBatch>,
    ) -> io::Result<()> {
        let versions = self.versions.pin_all();
        let codegen_versions = versions.iter().map(|version| version.describe()).collect();
        let first = v1::CollectionBatch { codegen_versions, ..Default::default() };
        let Ok(table) = self.source_table() else { return sink.send(first) };
        let collection = Collection::named(&open.collection);
        let entries = collection.in_order(table, |program| program.guest().is_some());
        let total = entries.len() as u64;
        sink.send(v1::CollectionBatch { total, ..first })?;

        let attachments = Attachments::of(table, collection);
        let mut targets = vec![None; versions.iter().len()];
        let mut programs = entries.into_iter().filter_map(|it| Program::read(table, it)).peekable();
        while programs.peek().is_some() {
            let (mut batch, mut bytes, mut misses) = (Vec::new(), 0, 0);
            while bytes < BATCH_BYTES
                && misses < BATCH_MISSES
                && let Some(program) = programs.next()
            {
                let Some(guest) = program.guest() else { continue };
                self.note_target(table, &program, open, &mut targets[guest as usize]);
                let progress = self.look_up_stored(&versions, &program, open, &sink.owner);
                let Some(progress) = progress else { continue };
                let attachments = attachments.read(table, &program);
                bytes += attachments.iter().map(Message::encoded_len).sum::<usize>();
                match &progress {
                    Progress::Answered(reply) => bytes += reply.encoded_len(),
                    Progress::Unfinished(_) => misses += 1,
                }
                let guest = v1::Guest::from(guest).into();
                batch.push(async move {
                    v1::CollectionProgram {
                        guest,
                        reply: Some(progress.reply().await),
                        attachments,
                    }
                });
            }
            let batches = v1::CollectionBatch::carrying(total, sink.wait(join_all(batch))?);
            batches.into_iter().try_for_each(|batch| sink.send(batch))?;
        }
        Ok(())
    }

    /// So that later versions translate the program for this target too. `key` is the target's,
    /// once it has been kept.
    fn note_target(
        &self,
        table: &Table,
        program: &Program,
        open: &OpenCollection,
        key: &mut Option<Bytes>,
    ) {
        let Some(guest) = program.guest().filter(|_| !open.cache_only) else { return };
        self.write(|_| {
            if key.is_none() {
                let (target, at) = ((&open.target).into(), self.recency.now());
                *key = Some(targets::keep(table, guest, target, !open.omit_output, at)?);
            }
            key.iter().try_for_each(|key| self.sources.add_target(table, program, key))
        });
    }
}
