//! Collections, and reading their programs back.

use std::collections::HashMap;
use std::io;

use bytes::Bytes;
use prost::Message;
use shaderd_guest::{Guest, Shader};
use shaderd_proto::v1;

use crate::cache::key::{self, CODE_KEY_BYTES, Hash, ShaderKey, kind, with_hash, with_kind};
use crate::store::{Entry, Table};

const DEFAULT_NAME: &str = "default";
/// More of a program's attachments would make it too large for a client, and end each stream.
const ATTACHED_BYTES: usize = 32 << 20;
/// A kind, a collection and a hash.
const PROGRAM_KEY_BYTES: usize = 1 + 2 * size_of::<Hash>();

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Collection(Hash);

impl Collection {
    pub const DEFAULT: Self = Self([0; 16]);

    /// Emulators disagree on the letter case of title ids.
    pub fn named(name: &str) -> Self {
        match name.to_ascii_lowercase().as_str() {
            "" | DEFAULT_NAME => Self::DEFAULT,
            name => Self(key::hash(name.as_bytes())),
        }
    }

    /// Fails if there is none of that name. The default one is always there.
    pub fn existing(table: &Table, name: &str) -> io::Result<Self> {
        let found = Self::all(table).into_iter().find(|(_, own)| own.eq_ignore_ascii_case(name));
        let default = Some(Self::named(name)).filter(|&named| named == Self::DEFAULT);
        found.map(|(collection, _)| collection).or(default).ok_or_else(|| {
            let message = format!("there is no collection named {name:?}: see `shaderd list`");
            io::Error::new(io::ErrorKind::NotFound, message)
        })
    }

    /// The one named, or else all that have a program.
    pub fn chosen(table: &Table, name: Option<&str>) -> io::Result<Vec<(Self, String)>> {
        let Some(name) = name else { return Ok(Self::all(table)) };
        let collection = Self::existing(table, name)?;
        Ok(vec![(collection, collection.name(table))])
    }

    /// In order of name. Programs decide, so that a lost name loses none.
    fn all(table: &Table) -> Vec<(Self, String)> {
        let mut all = Vec::from_iter(
            table
                .scan(&[kind::PROGRAM])
                .filter_map({
                    let mut last = None;
                    move |entry| Self::of(&entry.key).filter(|&it| last.replace(it) != Some(it))
                })
                .map(|collection| (collection, collection.name(table))),
        );
        all.sort_by_cached_key(|(_, name)| name.to_ascii_lowercase());
        all
    }

    /// The collection of a program's key.
    pub fn of(key: &[u8]) -> Option<Self> {
        key[1..].first_chunk().copied().map(Self)
    }

    pub fn name(self, table: &Table) -> String {
        match table.get(&self.prefix(kind::NAME)) {
            Some(name) => String::from_utf8_lossy(&name).into_owned(),
            None if self == Self::DEFAULT => DEFAULT_NAME.to_owned(),
            None => format!("unnamed-{:032x}", u128::from_be_bytes(self.0)),
        }
    }

    pub fn prefix(self, kind: u8) -> Vec<u8> {
        [&[kind], &self.0[..]].concat()
    }

    /// The programs that are `wanted`, in order of first use.
    pub fn in_order(self, table: &Table, mut wanted: impl FnMut(&Program) -> bool) -> Vec<Entry> {
        let programs = Program::scan(table, &self.prefix(kind::PROGRAM)).filter(|it| wanted(it));
        let mut timed = Vec::from_iter(programs.map(|it| (it.record.first_used, it.entry)));
        timed.sort_by_key(|&(first_used, _)| first_used);
        timed.into_iter().map(|(_, entry)| entry).collect()
    }
}

/// Stages that were asked for together, or one source of a client's translator.
#[derive(Message)]
pub struct ProgramRecord {
    /// The key of each one's facts.
    #[prost(bytes = "bytes", repeated, tag = "1")]
    pub stages: Vec<Bytes>,
    /// In microseconds since 1970.
    #[prost(uint64, tag = "2")]
    pub first_used: u64,
    /// The keys of the targets that it was given, the latest last.
    #[prost(bytes = "bytes", repeated, tag = "3")]
    pub targets: Vec<Bytes>,
    #[prost(message, optional, tag = "4")]
    pub client: Option<ClientProgram>,
}

#[derive(Clone, Message)]
pub struct ClientProgram {
    #[prost(string, tag = "1")]
    pub translator: String,
    #[prost(bytes = "bytes", tag = "2")]
    pub program: Bytes,
    /// The key of its source, if it has one.
    #[prost(bytes = "bytes", tag = "3")]
    pub source: Bytes,
}

pub struct Program {
    pub entry: Entry,
    pub record: ProgramRecord,
    /// One for each of the record's stages, which are put in pipeline order.
    pub keys: Vec<ShaderKey>,
}

impl Program {
    pub fn read(table: &Table, entry: Entry) -> Option<Self> {
        let mut record = ProgramRecord::decode(table.read(&entry)?).ok()?;
        record.stages.sort_by_key(|key| key.get(CODE_KEY_BYTES).copied());
        let keys = record.stages.iter().map(|key| ShaderKey::parse(key)).collect::<Option<_>>()?;
        Some(Self { entry, record, keys })
    }

    pub fn scan<'a>(table: &'a Table, prefix: &[u8]) -> impl Iterator<Item = Self> + use<'a> {
        table.scan(prefix).filter_map(|entry| Self::read(table, entry))
    }

    /// `None` for a client's translator.
    pub fn guest(&self) -> Option<Guest> {
        self.keys.first().map(|key| key.guest)
    }

    /// The keys of the records that it is made of.
    pub fn parts(&self) -> impl Iterator<Item = Vec<u8>> {
        let facts = self.record.stages.iter().filter(|key| has_facts(key));
        let source = self.record.client.iter().map(|it| &it.source).filter(|key| !key.is_empty());
        self.keys.iter().map(ShaderKey::code_key).chain(facts.chain(source).map(|key| key.to_vec()))
    }

    /// The stages with their facts and no code. `None` if a record is lost.
    pub fn stages(&self, table: &Table) -> Option<Vec<Shader>> {
        let stage = |(facts, key): (&Bytes, &ShaderKey)| {
            let mut shader = Shader::new(key.guest, key.stage, Bytes::new());
            if has_facts(facts) {
                let facts = v1::Shader::decode(table.get(facts)?).ok()?.facts.into_iter();
                shader.facts = facts.map(TryInto::try_into).collect::<Result<_, _>>().ok()?;
            }
            Some(shader)
        };
        self.record.stages.iter().zip(&self.keys).map(stage).collect()
    }

    /// The stages with their facts and code.
    pub fn shaders(&self, table: &Table) -> Option<Vec<Shader>> {
        let mut shaders = self.stages(table)?;
        for (shader, key) in shaders.iter_mut().zip(&self.keys) {
            shader.code = table.get(&key.code_key())?;
        }
        Some(shaders)
    }
}

/// An empty set of facts has a key, and no record.
fn has_facts(key: &[u8]) -> bool {
    static NONE: std::sync::LazyLock<Hash> = std::sync::LazyLock::new(|| key::hash(&[]));
    !key.ends_with(&*NONE)
}

#[derive(Message)]
pub struct AttachmentRecord {
    #[prost(message, required, tag = "1")]
    pub attachment: v1::Attachment,
    #[prost(uint64, tag = "2")]
    pub first_used: u64,
}

pub fn attachment_key(program: &[u8], attachment: &v1::Attachment) -> Vec<u8> {
    with_hash(&with_kind(kind::ATTACHMENT, program), &attachment.encode_to_vec())
}

/// Where a collection's attachments lie, by their programs' keys.
pub struct Attachments(HashMap<Vec<u8>, Vec<Entry>>);

impl Attachments {
    pub fn of(table: &Table, collection: Collection) -> Self {
        let mut by_program = HashMap::<_, Vec<_>>::new();
        for entry in table.scan(&collection.prefix(kind::ATTACHMENT)) {
            let Some(program) = entry.key.get(..PROGRAM_KEY_BYTES) else { continue };
            by_program.entry(with_kind(kind::PROGRAM, program)).or_default().push(entry);
        }
        Self(by_program)
    }

    /// In order of first use.
    pub fn read(&self, table: &Table, program: &Entry) -> Vec<v1::Attachment> {
        let entries = self.0.get(&program.key[..]).into_iter().flatten();
        let mut bytes = 0;
        let values = entries.filter_map(|entry| table.read(entry)).take_while(|value| {
            bytes += value.len();
            bytes <= ATTACHED_BYTES
        });
        let mut records = Vec::from_iter(values.flat_map(AttachmentRecord::decode));
        records.sort_by_key(|record| record.first_used);
        records.into_iter().map(|record| record.attachment).collect()
    }
}
