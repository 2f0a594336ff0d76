//! Keeps what clients supply, from which all output can be made again.

use std::hash::{BuildHasher, Hash, Hasher, RandomState};
use std::io;
use std::time::SystemTime;

use bytes::Bytes;
use prost::Message;
use quick_cache::sync::Cache;
use shaderd_guest::{Guest, Request, Shader};
use shaderd_proto::v1;

use super::key::{ShaderKey, guest_byte, with_hash};
use crate::store::Table;

/// Further sets of facts about a shader are used, but not kept.
pub const FACT_SETS_PER_SHADER: usize = 256;
const DEFAULT_COLLECTION: [u8; 16] = [0; 16];
const SECONDS_PER_DAY: u64 = 24 * 60 * 60;

/// Kinds of record among the sources.
pub const CODE: u8 = b'c';
const FACTS: u8 = b'f';
const PROGRAM: u8 = b'p';
const TARGET: u8 = b't';

/// Stages that were asked for together.
#[derive(Message)]
struct ProgramRecord {
    /// The key of each one's facts.
    #[prost(bytes = "vec", repeated, tag = "1")]
    stages: Vec<Vec<u8>>,
    /// In milliseconds since 1970.
    #[prost(uint64, tag = "2")]
    first_used: u64,
}

/// What a client translated for.
#[derive(Message)]
struct TargetRecord {
    #[prost(message, optional, tag = "1")]
    host: Option<v1::Host>,
    #[prost(message, optional, tag = "2")]
    layout: Option<v1::Layout>,
    /// In days since 1970.
    #[prost(uint64, tag = "3")]
    last_used: u64,
}

pub struct Sources {
    /// Hashes of requests that were kept today, so that a warm hit need not ask the store.
    kept: Cache<u64, ()>,
    hasher: RandomState,
}

impl Sources {
    pub fn new() -> Self {
        Self { kept: Cache::new(64 << 10), hasher: RandomState::new() }
    }

    /// `keys` has one for each shader of `request`. A shader that came as a digest has no code.
    pub fn keep(&self, table: &Table, request: &Request, keys: &[ShaderKey]) -> io::Result<()> {
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        let today = now.as_secs() / SECONDS_PER_DAY;
        let mut hasher = self.hasher.build_hasher();
        (today, keys, &request.host, &request.layout).hash(&mut hasher);
        for shader in &request.shaders {
            (shader.code.is_empty(), &shader.facts).hash(&mut hasher);
        }
        let hash = hasher.finish();
        if self.kept.get(&hash).is_none() {
            keep_program(table, request, keys, now.as_millis() as u64)?;
            keep_target(table, keys[0].guest, request, today)?;
            self.kept.insert(hash, ());
        }
        Ok(())
    }
}

pub fn code(table: &Table, key: ShaderKey) -> Option<Bytes> {
    table.get(&key.code_key(CODE))
}

/// Keeps the longest window that a translation was given: it may have read past the extent.
pub fn keep_translated_code(table: &Table, key: ShaderKey, window: &[u8]) -> io::Result<()> {
    match code(table, key) {
        Some(kept) if kept.len() >= window.len() => Ok(()),
        _ => table.put(&key.code_key(CODE), window),
    }
}

fn keep_program(table: &Table, request: &Request, keys: &[ShaderKey], now: u64) -> io::Result<()> {
    let mut stages = Vec::new();
    for (shader, &key) in request.shaders.iter().zip(keys) {
        if !shader.code.is_empty() {
            table.put_new(&key.code_key(CODE), &shader.code)?;
        }
        if table.contains(&key.code_key(CODE)) {
            stages.extend(keep_facts(table, key, shader)?);
        }
    }
    if stages.len() < keys.len() {
        return Ok(());
    }
    stages.sort_unstable();
    let key = with_hash(&[&[PROGRAM], &DEFAULT_COLLECTION[..]].concat(), &stages.concat());
    table.put_new(&key, &ProgramRecord { stages, first_used: now }.encode_to_vec())
}

/// The record's key, unless the shader has too many.
fn keep_facts(table: &Table, key: ShaderKey, shader: &Shader) -> io::Result<Option<Vec<u8>>> {
    let mut facts: Vec<_> = shader.facts.iter().map(v1::Fact::from).collect();
    facts.sort_by_cached_key(Message::encode_to_vec);
    let record = v1::Shader { facts, ..v1::Shader::default() }.encode_to_vec();
    let prefix = key.prefix(FACTS);
    let key = with_hash(&prefix, &record);
    if !table.contains(&key) {
        if table.keys(&prefix).len() >= FACT_SETS_PER_SHADER {
            return Ok(None);
        }
        table.put(&key, &record)?;
    }
    Ok(Some(key))
}

fn keep_target(table: &Table, guest: Guest, request: &Request, today: u64) -> io::Result<()> {
    let mut record = TargetRecord {
        host: Some((&request.host).into()),
        layout: Some((&request.layout).into()),
        last_used: 0,
    };
    let key = with_hash(&[TARGET, guest_byte(guest)], &record.encode_to_vec());
    record.last_used = today;
    let record = record.encode_to_vec();
    if table.get(&key).is_some_and(|kept| kept == record) {
        Ok(())
    } else {
        table.put(&key, &record)
    }
}
