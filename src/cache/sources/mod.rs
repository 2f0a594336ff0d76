//! Keeps what clients supply, from which all output can be made again.

mod collection;
pub mod targets;

use std::hash::{BuildHasher, Hash, Hasher, RandomState};
use std::io;

use bytes::Bytes;
use parking_lot::Mutex;
use prost::Message;
use quick_cache::sync::Cache;
use shaderd_guest::Shader;
use shaderd_proto::{Lookup, v1};

pub use self::collection::{
    AttachmentRecord, Attachments, ClientProgram, Collection, Program, ProgramRecord,
    attachment_key,
};
use super::key::{ShaderKey, kind, with_hash, with_kind};
use super::recency::{Time, day};
use crate::store::Table;

// Further ones are used, but not kept.
pub const FACT_SETS_PER_SHADER: usize = 256;
const ATTACHMENTS_PER_PROGRAM: usize = 1024;
/// One more displaces the oldest.
pub const TARGETS_PER_PROGRAM: usize = 8;

/// A program that is in a collection.
pub struct Kept {
    pub key: Vec<u8>,
    pub is_new: bool,
}

pub struct Sources {
    /// Hashes of requests that were kept today, so that a warm hit need not ask the store.
    kept: Cache<u64, ()>,
    /// The same for targets, which many requests share, with their keys.
    targets: Cache<u64, Bytes>,
    hasher: RandomState,
    /// Held to change a program's record.
    updating: Mutex<()>,
}

impl Sources {
    pub fn new() -> Self {
        Self {
            kept: Cache::new(64 << 10),
            targets: Cache::new(64),
            hasher: RandomState::new(),
            updating: Mutex::new(()),
        }
    }

    /// Keeps all of a lookup that came `at` that time, and says whether its program is new.
    /// `keys` has one for each shader.
    pub fn keep(
        &self,
        table: &Table,
        lookup: &Lookup,
        keys: &[ShaderKey],
        at: Time,
    ) -> io::Result<bool> {
        let Lookup { request, collection, attachment, omit_output, .. } = lookup;
        let mut hasher = self.hasher.build_hasher();
        (day(at), keys[0].guest, &request.host, &request.layout, omit_output).hash(&mut hasher);
        let target_hash = hasher.finish();
        (keys, collection, attachment).hash(&mut hasher);
        for shader in &request.shaders {
            (shader.code.is_empty(), &shader.facts).hash(&mut hasher);
        }
        let hash = hasher.finish();
        if self.kept.get(&hash).is_some() {
            return Ok(false);
        }

        let _writing = table.writing();
        let keep_target = || {
            let (host, layout) = (Some((&request.host).into()), Some((&request.layout).into()));
            targets::keep(table, keys[0].guest, v1::Target { host, layout }, !omit_output, at)
        };
        let target = self.targets.get_or_insert_with(&target_hash, keep_target)?;
        table.spare(&target);
        let program =
            self.keep_program(table, collection, &request.shaders, keys, &[target], at)?;
        if let (Some(program), Some(attachment)) = (&program, attachment) {
            attach(table, &program.key, attachment, at)?;
        }
        self.kept.insert(hash, ());
        Ok(program.is_some_and(|program| program.is_new))
    }

    /// For when records have gone, which the next request must put back.
    pub fn forget_kept(&self) {
        self.kept.clear();
        self.targets.clear();
    }

    /// `None` if a stage's code is neither given nor in the store, or it has too many sets of facts.
    pub fn keep_program(
        &self,
        table: &Table,
        collection: &str,
        shaders: &[Shader],
        keys: &[ShaderKey],
        targets: &[Bytes],
        at: Time,
    ) -> io::Result<Option<Kept>> {
        keep_code(table, shaders, keys)?;
        let mut stages = Vec::new();
        for (shader, &key) in shaders.iter().zip(keys) {
            table.spare(&key.code_key());
            if !shader.code.is_empty() || table.contains(&key.code_key()) {
                stages.extend(keep_facts(table, key, shader)?);
            }
        }
        if stages.len() < keys.len() {
            return Ok(None);
        }
        stages.sort_unstable();
        let key = with_hash(&Collection::named(collection).prefix(kind::PROGRAM), &stages.concat());
        let record =
            ProgramRecord { stages, first_used: at, targets: targets.into(), client: None };
        self.join(table, collection, key, &record).map(Some)
    }

    /// A program that is there already gains only the record's targets.
    pub fn join(
        &self,
        table: &Table,
        collection: &str,
        key: Vec<u8>,
        record: &ProgramRecord,
    ) -> io::Result<Kept> {
        let named = Collection::named(collection);
        if named != Collection::DEFAULT {
            table.put_new(&named.prefix(kind::NAME), collection.as_bytes())?;
        }
        let _updating = self.updating.lock();
        table.spare(&key);
        let is_new = !add_targets(table, &key, &record.targets)?;
        if is_new {
            table.put(&key, &record.encode_to_vec())?;
        }
        Ok(Kept { key, is_new })
    }

    pub fn add_target(&self, table: &Table, program: &Program, target: &Bytes) -> io::Result<()> {
        if program.record.targets.contains(target) {
            return Ok(());
        }
        let _writing = table.writing();
        let _updating = self.updating.lock();
        // This brings back no program that a removal has begun on, and saves one that it has not.
        program.parts().for_each(|part| table.spare(&part));
        if program.parts().all(|part| table.contains(&part)) {
            add_targets(table, &program.entry.key, std::slice::from_ref(target))?;
        }
        Ok(())
    }
}

/// Says whether there is such a program.
fn add_targets(table: &Table, key: &[u8], targets: &[Bytes]) -> io::Result<bool> {
    let record = table.get(key).and_then(|bytes| ProgramRecord::decode(bytes).ok());
    let Some(mut record) = record else { return Ok(false) };
    let new = Vec::from_iter(targets.iter().filter(|it| !record.targets.contains(it)).cloned());
    if !new.is_empty() {
        record.targets.extend(new);
        record.targets.drain(..record.targets.len().saturating_sub(TARGETS_PER_PROGRAM));
        table.put(key, &record.encode_to_vec())?;
    }
    Ok(true)
}

pub fn attach(table: &Table, program: &[u8], new: &v1::Attachment, at: Time) -> io::Result<()> {
    let key = attachment_key(program, new);
    let has_room =
        || table.scan(&with_kind(kind::ATTACHMENT, program)).count() < ATTACHMENTS_PER_PROGRAM;
    table.spare(&key);
    if !table.contains(&key) && has_room() {
        let record = AttachmentRecord { attachment: new.clone(), first_used: at };
        table.put(&key, &record.encode_to_vec())?;
    }
    Ok(())
}

/// A shader that came as a digest has no code.
pub fn keep_code(table: &Table, shaders: &[Shader], keys: &[ShaderKey]) -> io::Result<()> {
    let mut sent = shaders.iter().zip(keys).filter(|(shader, _)| !shader.code.is_empty());
    sent.try_for_each(|(shader, key)| table.put_new(&key.code_key(), &shader.code).map(drop))
}

/// Keeps the longest window that a translation was given: it may have read past the extent.
pub fn keep_longest_code(table: &Table, key: ShaderKey, window: &[u8]) -> io::Result<()> {
    table.spare(&key.code_key());
    match table.get(&key.code_key()) {
        Some(kept) if kept.len() >= window.len() => Ok(()),
        _ => table.put(&key.code_key(), window),
    }
}

/// The record's key, unless the shader has too many.
fn keep_facts(table: &Table, key: ShaderKey, shader: &Shader) -> io::Result<Option<Bytes>> {
    let mut facts: Vec<_> = shader.facts.iter().map(v1::Fact::from).collect();
    facts.sort_by_cached_key(Message::encode_to_vec);
    let record = v1::Shader { facts, ..v1::Shader::default() }.encode_to_vec();
    let prefix = key.prefix(kind::FACTS);
    let key = with_hash(&prefix, &record);
    table.spare(&key);
    if !record.is_empty() && !table.contains(&key) {
        if table.scan(&prefix).count() >= FACT_SETS_PER_SHADER {
            return Ok(None);
        }
        table.put(&key, &record)?;
    }
    Ok(Some(key.into()))
}
