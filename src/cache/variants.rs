//! The second level of a lookup: a shader's stored outcomes, and the hot ones among them.

use std::convert::Infallible;
use std::io;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use prost::Message;
use quick_cache::Weighter;
use quick_cache::sync::Cache;
use shaderd_guest::{Context, Dependency, Failure, Match, Module, Question};
use shaderd_proto::{decode_dependencies, encode_dependencies, encode_modules, v1};

use super::key::{ShaderKey, kind, with_hash};
use super::versions::Version;
use crate::store::{Entry, Stored, Table};

/// One more variant of a shader displaces its oldest.
pub const VARIANTS_PER_SHADER: usize = 64;
const HOT_VARIANT_BYTES: u64 = 16 << 20;
const HOT_MODULE_BYTES: u64 = 64 << 20;

#[derive(Message)]
struct VariantRecord {
    #[prost(uint32, tag = "1")]
    extent: u32,
    /// A `DependencyList`.
    #[prost(bytes = "bytes", tag = "2")]
    dependencies: Bytes,
    /// The BLAKE3 hash of a `ModuleList`, unless there is a failure.
    #[prost(bytes = "bytes", tag = "3")]
    modules: Bytes,
    #[prost(message, optional, tag = "4")]
    failure: Option<v1::Failure>,
    #[prost(uint32, tag = "5")]
    micros: u32,
}

/// What a shader becomes wherever the dependencies hold.
pub struct Variant {
    pub extent: u32,
    pub dependencies: Vec<Dependency>,
    pub encoded_dependencies: Bytes,
    /// The hash of the encoded modules.
    pub result: Result<blake3::Hash, Failure>,
    /// How long it took to translate.
    pub micros: u32,
}

/// A variant, ready to send.
#[derive(Clone)]
pub struct Output {
    pub variant: Arc<Variant>,
    /// Empty for a failure.
    pub encoded_modules: Bytes,
}

impl Output {
    pub fn new(
        extent: u32,
        dependencies: Vec<Dependency>,
        result: Result<Vec<Module>, Failure>,
        took: Duration,
    ) -> Self {
        let encoded_modules = result.as_deref().map(encode_modules).unwrap_or_default();
        let variant = Variant {
            extent,
            encoded_dependencies: encode_dependencies(&dependencies),
            dependencies,
            result: result.map(|_| blake3::hash(&encoded_modules)),
            micros: took.as_micros().try_into().unwrap_or(u32::MAX),
        };
        Self { variant: Arc::new(variant), encoded_modules }
    }
}

pub enum Found {
    Hit(Output),
    /// With answers to these, a variant may turn out to hold.
    Undecided(Vec<Question>),
    Nothing,
}

#[derive(Clone)]
struct ByBytes;

/// A shader, and the epoch of its guest.
type ListKey = (ShaderKey, u64);

#[derive(Clone, Default)]
pub struct List(Arc<[Arc<Variant>]>);

impl List {
    /// The variant that holds, or else the questions on which one might.
    pub fn holding(&self, context: Context) -> Result<Arc<Variant>, Option<Vec<Question>>> {
        let mut undecided = None;
        for variant in self.0.iter() {
            match context.check(&variant.dependencies) {
                Match::Holds => return Ok(variant.clone()),
                Match::Undecided(questions) => undecided = undecided.or(Some(questions)),
                Match::Differs => {}
            }
        }
        Err(undecided.map(tables_first))
    }

    /// Whether choosing a variant takes the shader's code.
    pub fn reads_past_extent(&self) -> bool {
        let mut dependencies = self.0.iter().flat_map(|variant| &variant.dependencies);
        dependencies.any(|dependency| matches!(dependency, Dependency::Code { .. }))
    }
}

impl Weighter<ListKey, List> for ByBytes {
    fn weight(&self, _: &ListKey, list: &List) -> u64 {
        let bytes = |variant: &Arc<Variant>| {
            // A decoded fact takes a few times the room of its encoding.
            size_of::<Variant>()
                + size_of_val(&variant.dependencies[..])
                + 4 * variant.encoded_dependencies.len()
        };
        (128 + list.0.iter().map(bytes).sum::<usize>()) as u64
    }
}

impl Weighter<blake3::Hash, Bytes> for ByBytes {
    fn weight(&self, _: &blake3::Hash, modules: &Bytes) -> u64 {
        128 + modules.len() as u64
    }
}

/// Memory holds only what the store does, so output that could not be written is made again.
pub struct Variants {
    lists: Cache<ListKey, List, ByBytes>,
    modules: Cache<blake3::Hash, Bytes, ByBytes>,
}

impl Variants {
    pub fn new() -> Self {
        Self {
            lists: Cache::with_weighter(16 << 10, HOT_VARIANT_BYTES, ByBytes),
            modules: Cache::with_weighter(8 << 10, HOT_MODULE_BYTES, ByBytes),
        }
    }

    pub fn list(&self, version: &Version, key: ShaderKey) -> List {
        let Some(table) = &version.output else { return List::default() };
        // A `forget` in between discards this load, so a list in memory is never out of date.
        let load = || Ok::<_, Infallible>(load_list(table, key));
        let Ok(list) = self.lists.get_or_insert_with(&(key, version.name.epoch), load);
        list
    }

    /// For when the shader's variants in the store have changed.
    pub fn forget(&self, version: &Version, key: ShaderKey) {
        self.lists.remove(&(key, version.name.epoch));
    }

    pub fn forget_all(&self) {
        self.lists.clear();
    }

    /// Modules that must be read from the store stay in memory if `keep_hot`.
    pub fn find(
        &self,
        version: &Version,
        key: ShaderKey,
        context: Context,
        keep_hot: bool,
    ) -> Found {
        let Some(table) = &version.output else { return Found::Nothing };
        let variant = match self.list(version, key).holding(context) {
            Ok(variant) => variant,
            Err(questions) => return questions.map_or(Found::Nothing, Found::Undecided),
        };
        let modules = match &variant.result {
            Ok(hash) => self.modules(table, hash, keep_hot),
            Err(_) => Some(Bytes::new()),
        };
        modules.map_or(Found::Nothing, |encoded_modules| {
            Found::Hit(Output { variant, encoded_modules })
        })
    }

    fn modules(&self, table: &Table, hash: &blake3::Hash, keep_hot: bool) -> Option<Bytes> {
        self.modules.get(hash).or_else(|| {
            let modules = table.get(&modules_key(hash.as_bytes()))?;
            if keep_hot {
                self.modules.insert(*hash, modules.clone());
            }
            Some(modules)
        })
    }

    pub fn insert(&self, version: &Version, key: ShaderKey, output: &Output) -> io::Result<()> {
        let table = version.output.as_ref().ok_or(io::Error::other("the store is not open"))?;
        let result = write(table, key, output);
        self.forget(version, key);
        result
    }
}

/// A jump table decides which code runs. The other questions of a variant may concern code that
/// this guest never reaches, and so have no answer: they wait until the tables agree.
fn tables_first(mut questions: Vec<Question>) -> Vec<Question> {
    let is_table = |question: &Question| matches!(question, Question::ConstantWords { .. });
    if questions.iter().any(is_table) {
        questions.retain(is_table);
    }
    questions
}

pub type ModulesKey = [u8; 1 + blake3::OUT_LEN];

pub fn modules_key(hash: &[u8]) -> Vec<u8> {
    [&[kind::MODULES], hash].concat()
}

pub fn stored_modules(table: &Table, hash: &blake3::Hash) -> Option<(Stored, Entry)> {
    let key = modules_key(hash.as_bytes());
    table.get_stored(&key).map(|(modules, at)| (modules, Entry { key: key.into(), at }))
}

/// The hash of an entry's modules, if it is a variant that has any.
pub fn modules_named_by(table: &Table, entry: &Entry) -> Option<Bytes> {
    let value = (entry.key[0] == kind::VARIANT).then(|| table.read(entry))??;
    Some(VariantRecord::decode(value).ok()?.modules).filter(|hash| !hash.is_empty())
}

fn load_list(table: &Table, key: ShaderKey) -> List {
    let load = |entry: Entry| {
        let record = VariantRecord::decode(table.read(&entry)?).ok()?;
        Some(Arc::new(Variant {
            extent: record.extent,
            micros: record.micros,
            dependencies: decode_dependencies(&record.dependencies).ok()?,
            encoded_dependencies: record.dependencies,
            result: match record.failure {
                Some(failure) => Err(failure.try_into().ok()?),
                None => Ok(blake3::Hash::from_slice(&record.modules).ok()?),
            },
        }))
    };
    List(table.oldest_first(&key.group()).into_iter().filter_map(load).collect())
}

fn write(table: &Table, key: ShaderKey, output: &Output) -> io::Result<()> {
    let (variant, _writing) = (&output.variant, table.writing());
    let mut record = VariantRecord {
        micros: variant.micros,
        extent: variant.extent,
        dependencies: variant.encoded_dependencies.clone(),
        ..VariantRecord::default()
    };
    match &variant.result {
        Ok(hash) => {
            table.put_new(&modules_key(hash.as_bytes()), &output.encoded_modules)?;
            record.modules = Bytes::copy_from_slice(hash.as_bytes());
        }
        Err(failure) => record.failure = Some(failure.into()),
    }
    let prefix = key.group();
    table.put(&with_hash(&prefix, &record.dependencies), &record.encode_to_vec())?;
    let variants = table.oldest_first(&prefix);
    variants.iter().rev().skip(VARIANTS_PER_SHADER).try_for_each(|oldest| table.remove(&oldest.key))
}
