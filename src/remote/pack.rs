//! A pack is an export file, whose name says when it was made, what it holds and who made it:
//!
//! ```text
//! packs/COLLECTION/TIME-NONCE-HASH[-TAG].pack
//! ```

use std::fmt::Write;
use std::fs;
use std::io::{Cursor, Read};
use std::time::SystemTime;

use anyhow::{Context, Result, bail, ensure};
use bytes::Bytes;
use object_store::ObjectMeta;
use object_store::path::Path;
use percent_encoding::percent_decode_str;
use prost::Message;
use shaderd_proto::v1::archive_entry::Kind;
use shaderd_proto::{check_membership, v1};

use crate::cache::PackId;
use crate::schema;
use crate::store::archive;

/// The most that a pack may have, as it is and expanded.
pub const LARGEST: u64 = 256 << 20;
const ROOT: &str = "packs";
/// A longer name takes several folders, since a file system allows 255 bytes.
const FOLDER_BYTES: usize = 200;

/// What the machines of a fleet share.
pub struct Key([u8; 32]);

impl Key {
    pub fn read(path: &std::path::Path) -> Result<Self> {
        let mut bytes = Vec::new();
        let read = fs::File::open(path).and_then(|file| file.take(4096).read_to_end(&mut bytes));
        read.with_context(|| format!("cannot read the key {path:?}"))?;
        // An editor's additions make no other key.
        let secret = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes).trim_ascii();
        ensure!(
            (16..=1024).contains(&secret.len()),
            "the key {path:?} must have 16 to 1,024 bytes"
        );
        Ok(Self(blake3::derive_key("shaderd 2026-12 remote pack names", secret)))
    }

    /// It covers the collection too, so a pack cannot be moved to another.
    fn tag(&self, collection: &str, stem: &str) -> blake3::Hash {
        blake3::keyed_hash(&self.0, format!("{stem}/{collection}").as_bytes())
    }
}

/// The name by which the remote knows a collection.
pub fn canonical(collection: &str) -> String {
    if collection.is_empty() { "default".into() } else { collection.to_ascii_lowercase() }
}

/// That of one collection, or of all. It has only what any file system or URL takes as it is.
pub fn folder(collection: Option<&str>) -> Path {
    let mut escaped = String::new();
    for byte in collection.unwrap_or_default().bytes() {
        match byte {
            b'a'..=b'z' | b'0'..=b'9' | b'-' | b'_' => escaped.push(byte.into()),
            _ => _ = write!(escaped, "={byte:02x}"),
        }
    }
    let parts = escaped.as_bytes().chunks(FOLDER_BYTES).flat_map(str::from_utf8);
    [ROOT].into_iter().chain(parts).collect()
}

pub fn now() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as u64
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Pack {
    pub collection: String,
    /// Milliseconds since 1970. It decides only the order of merging.
    pub time: u64,
    /// So that no name comes twice, and a compaction never deletes what another has just written.
    nonce: u64,
    hash: [u8; 32],
    tag: Option<[u8; 32]>,
    pub size: u64,
}

impl Pack {
    pub fn new(collection: &str, time: u64, bytes: &[u8], key: Option<&Key>) -> Result<Self> {
        let mut pack = Self {
            collection: collection.into(),
            time,
            nonce: getrandom::u64()?,
            hash: blake3::hash(bytes).into(),
            tag: None,
            size: bytes.len() as u64,
        };
        pack.tag = key.map(|key| key.tag(collection, &pack.stem()).into());
        Ok(pack)
    }

    /// `None` for whatever else lies there, such as a file that is still being written.
    pub fn parse(object: &ObjectMeta) -> Option<Self> {
        let (folders, name) = object.location.as_ref().strip_prefix(ROOT)?.rsplit_once('/')?;
        let escaped = folders.replace('/', "").replace('=', "%");
        let collection = canonical(&percent_decode_str(&escaped).decode_utf8().ok()?);
        check_membership(&collection, None).ok()?;
        let mut fields = name.strip_suffix(".pack")?.split('-');
        let mut number = || u64::from_str_radix(fields.next()?, 16).ok();
        let (time, nonce) = (number()?, number()?);
        let mut hash = || Some(blake3::Hash::from_hex(fields.next()?).ok()?.into());
        let pack = Self { collection, time, nonce, hash: hash()?, tag: hash(), size: object.size };
        (pack.path() == object.location).then_some(pack)
    }

    fn stem(&self) -> String {
        format!("{:012x}-{:016x}-{}", self.time, self.nonce, blake3::Hash::from(self.hash))
    }

    pub fn path(&self) -> Path {
        let tag = self.tag.map(|tag| format!("-{}", blake3::Hash::from(tag))).unwrap_or_default();
        folder(Some(&self.collection)).join(format!("{}{tag}.pack", self.stem()))
    }

    /// A machine that gains a key has yet to take the blobs of the packs that it merged without.
    pub fn id(&self, has_key: bool) -> PackId {
        PackId::of(format!("{} {has_key}", self.path()).as_bytes())
    }

    /// With this key, or with none.
    pub fn was_made_with(&self, key: Option<&Key>) -> bool {
        key.map(|key| key.tag(&self.collection, &self.stem())) == self.tag.map(blake3::Hash::from)
    }

    pub fn holds(&self, bytes: &[u8]) -> bool {
        blake3::hash(bytes) == self.hash
    }

    /// Goes through all of it, so that none of an unsound pack need be merged.
    pub fn check(&self, bytes: &Bytes) -> Result<Checked> {
        ensure!(self.size <= LARGEST, "it has over {} MiB", LARGEST >> 20);
        ensure!(self.holds(bytes), "it is damaged or cut short: its checksum is wrong");
        let mut checked = Checked { plain_bytes: 0, is_understood: true };
        for entry in archive::read(Cursor::new(bytes))? {
            let entry = entry?;
            checked.plain_bytes += 4 + entry.len() as u64;
            ensure!(checked.plain_bytes <= LARGEST, "it expands to over {} MiB", LARGEST >> 20);
            schema::count_fields(".shaderd.v1.ArchiveEntry", &entry)?;
            let decoded = v1::ArchiveEntry::decode(entry.clone()).context("it is malformed")?;
            checked.is_understood &= decoded.encoded_len() == entry.len();
            if let Some(
                Kind::Program(v1::ArchivedProgram { collection, .. })
                | Kind::ClientProgram(v1::BlobPut { collection, .. }),
            ) = decoded.kind
                && canonical(&collection) != self.collection
            {
                bail!("it has a program of another collection");
            }
        }
        Ok(checked)
    }
}

pub struct Checked {
    pub plain_bytes: u64,
    /// It has no kind or field that only a newer build knows.
    pub is_understood: bool,
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn listed(location: Path, size: u64) -> Option<Pack> {
        let last_modified = Default::default();
        Pack::parse(&ObjectMeta { location, size, last_modified, e_tag: None, version: None })
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn any_collection_has_a_harmless_folder_that_names_it(name in r"[./\\%=#A\x00é]{0,4}|.{0,60}") {
            let pack = Pack::new(&canonical(&name), 7, b"bytes", Some(&Key([1; 32]))).unwrap();
            let path = pack.path();
            let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"/=-_".contains(&byte);
            assert!(path.as_ref().strip_suffix(".pack").unwrap().bytes().all(is_plain));
            assert!(path.parts().all(|part| part.as_ref().len() < 250));
            assert_eq!(listed(path, 5), Some(pack));
        }
    }

    #[test]
    fn a_tag_holds_for_one_key_name_and_collection() {
        let (ours, theirs) = (Key([1; 32]), Key([2; 32]));
        let pack = Pack::new("a", 7, b"bytes", Some(&ours)).unwrap();
        assert_eq!(
            [Some(&ours), Some(&theirs), None].map(|it| pack.was_made_with(it)),
            [true, false, false]
        );
        for changed in [
            Pack { collection: "b".into(), ..pack.clone() },
            Pack { hash: blake3::hash(b"other").into(), ..pack.clone() },
            Pack { tag: None, ..pack.clone() },
        ] {
            assert!(!changed.was_made_with(Some(&ours)));
        }
    }
}
