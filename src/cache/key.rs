//! The first level of a lookup, and the pieces from which stored keys are made.

use shaderd_guest::{Digest, Guest, Stage};
use shaderd_proto::v1;

/// The first byte of each key. `docs/store.md` has the rest, and the values.
pub mod kind {
    // Among the sources.
    pub const ATTACHMENT: u8 = b'a';
    pub const CODE: u8 = b'c';
    pub const FACTS: u8 = b'f';
    pub const PACK: u8 = b'k';
    pub const NAME: u8 = b'n';
    pub const PROGRAM: u8 = b'p';
    pub const SHARED: u8 = b'r';
    pub const CLIENT_SOURCE: u8 = b's';
    pub const TARGET: u8 = b't';
    pub const LAST_USE: u8 = b'u';
    // In a version's output.
    pub const PLAYLIST: u8 = b'l';
    pub const MODULES: u8 = b'm';
    pub const VARIANT: u8 = b'v';
    // In both.
    pub const CAUGHT_UP: u8 = b'g';
    // Among the blobs.
    pub const BLOB: u8 = b'b';
}

/// A kind, a guest and a digest.
pub const CODE_KEY_BYTES: usize = 34;

pub type Hash = [u8; 16];

/// What the keys of all variants under one lookup start with. They are used and evicted together.
pub type Group = [u8; CODE_KEY_BYTES + 1];

/// Finds a shader's variants.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ShaderKey {
    pub digest: Digest,
    pub guest: Guest,
    pub stage: Stage,
}

// Guests and stages are stored by their numbers in the protocol, which never change.
impl ShaderKey {
    /// The same for every stage that runs this code.
    pub fn code_key(&self) -> Vec<u8> {
        self.prefix(kind::CODE)[..CODE_KEY_BYTES].to_vec()
    }

    /// What the keys of this shader's records of one kind start with.
    pub fn prefix(&self, kind: u8) -> Group {
        let mut key = [kind; size_of::<Group>()];
        key[1] = guest_byte(self.guest);
        key[2..CODE_KEY_BYTES].copy_from_slice(&self.digest.0);
        key[CODE_KEY_BYTES] = v1::Stage::from(self.stage) as u8;
        key
    }

    pub fn group(&self) -> Group {
        self.prefix(kind::VARIANT)
    }

    pub fn is_of(group: &Group, guest: Guest) -> bool {
        group[1] == guest_byte(guest)
    }

    /// The shader whose [`ShaderKey::prefix`] starts `key`.
    pub fn parse(key: &[u8]) -> Option<Self> {
        let (guest, digest) = parse_code_key(key)?;
        let stage = v1::Stage::try_from(i32::from(*key.get(CODE_KEY_BYTES)?)).ok()?;
        Some(Self { guest, digest, stage: stage.try_into().ok()? })
    }
}

pub fn parse_code_key(key: &[u8]) -> Option<(Guest, Digest)> {
    let guest = v1::Guest::try_from(i32::from(*key.get(1)?)).ok()?.try_into().ok()?;
    Some((guest, Digest(*key[2..].first_chunk()?)))
}

pub fn guest_byte(guest: Guest) -> u8 {
    v1::Guest::from(guest) as u8
}

/// Half a BLAKE3 hash.
pub fn hash(content: &[u8]) -> Hash {
    *blake3::hash(content).as_bytes().first_chunk().expect("a hash has 32 bytes")
}

pub fn with_hash(prefix: &[u8], content: &[u8]) -> Vec<u8> {
    [prefix, &hash(content)].concat()
}

/// The same key for another kind of record.
pub fn with_kind(kind: u8, key: &[u8]) -> Vec<u8> {
    [&[kind], &key[1..]].concat()
}
