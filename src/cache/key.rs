//! The first level of a lookup, and the pieces from which stored keys are made.

use shaderd_guest::{Digest, Guest, Stage};
use shaderd_proto::v1;

/// Finds a shader's variants.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ShaderKey {
    pub guest: Guest,
    pub stage: Stage,
    pub digest: Digest,
}

// Guests and stages are stored by their numbers in the protocol, which never change.
impl ShaderKey {
    /// The same for every stage that runs this code.
    pub fn code_key(&self, kind: u8) -> Vec<u8> {
        [&[kind, guest_byte(self.guest)], &self.digest.0[..]].concat()
    }

    /// What the keys of this shader's records of one kind start with.
    pub fn prefix(&self, kind: u8) -> Vec<u8> {
        let mut key = self.code_key(kind);
        key.push(v1::Stage::from(self.stage) as u8);
        key
    }
}

pub fn guest_byte(guest: Guest) -> u8 {
    v1::Guest::from(guest) as u8
}

/// `prefix`, then half a BLAKE3 hash of `content`.
pub fn with_hash(prefix: &[u8], content: &[u8]) -> Vec<u8> {
    [prefix, &blake3::hash(content).as_bytes()[..16]].concat()
}
