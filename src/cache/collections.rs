//! Filling a collection without translating, and looking its programs up.

use std::io;
use std::sync::Arc;

use bytes::Bytes;
use shaderd_guest::{Context, Digest, Guest, Identity, Request, Shader};
use shaderd_proto::{Lookup, OpenCollection, Priority, Target, v1};

use super::key::ShaderKey;
use super::sources::Program;
use super::sources::targets::Targets;
use super::variants::{Variant, stored_modules};
use super::versions::Pinned;
use super::{Cache, Progress, contain_panic};
use crate::pool::Owner;
use crate::store::{Entry, Stored};

/// A batch is sent once it has this many bytes, or this many programs wait for translations.
pub(super) const BATCH_BYTES: usize = 256 << 10;
pub(super) const BATCH_MISSES: usize = 64;

/// Where a stage of a hit came from.
pub(super) struct StoredStage {
    pub key: ShaderKey,
    pub micros: u32,
    /// The record of its modules and their bytes, if they are sent compressed.
    pub frame: Option<(Entry, Bytes)>,
}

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
        let hit = self.stored_hit(versions, program, open).map(|(it, _)| Progress::Answered(it));
        hit.or_else(|| self.look_up_afresh(versions, program, open, owner))
    }

    /// From its code, which is slower and may translate.
    pub(super) fn look_up_afresh(
        self: &Arc<Self>,
        versions: &Pinned,
        program: &Program,
        open: &OpenCollection,
        owner: &Owner,
    ) -> Option<Progress> {
        let Target { host, layout } = open.target.clone();
        let request =
            Request { shaders: program.shaders(self.source_table().ok()?)?, host, layout };
        let mut lookup = Lookup::new(request).with_priority(Priority::Background);
        (lookup.cache_only, lookup.omit_output) = (open.cache_only, open.omit_output);
        Some(self.begin(versions.clone(), lookup, owner, false))
    }

    /// The reply, if every stage has output. The modules are as stored, if they may be.
    pub(super) fn stored_hit(
        &self,
        versions: &Pinned,
        program: &Program,
        open: &OpenCollection,
    ) -> Option<(v1::Reply, Vec<StoredStage>)> {
        let variants = self.stored_variants(versions, program, &open.target)?;
        let variants = variants.into_iter().collect::<Option<Vec<_>>>()?;
        let (mut outputs, mut stages) = (Vec::with_capacity(variants.len()), Vec::new());
        for (key, variant) in program.keys.iter().zip(&variants) {
            let (table, hash) =
                (versions[key.guest].output.as_ref()?, variant.result.as_ref().ok()?);
            let identity = Identity { digest: key.digest, extent: variant.extent };
            let mut output = v1::StageOutput::new(key.stage, identity, true);
            let mut stage = StoredStage { key: *key, micros: variant.micros, frame: None };
            if !open.omit_output {
                output.dependencies = variant.encoded_dependencies.clone();
                match stored_modules(table, hash)? {
                    (Stored::Zstd { frame, .. }, record) if open.accept_zstd => {
                        output.zstd_modules = frame.clone();
                        stage.frame = Some((record, frame));
                    }
                    (modules, _) => output.modules = modules.plain()?,
                }
            }
            outputs.push(output);
            stages.push(stage);
        }
        let at = self.recency.now();
        stages.iter().for_each(|stage| self.note_hit(stage.key.group(), stage.micros, at));
        Some((v1::Reply::done(outputs), stages))
    }
}
