//! The digests of code that was sent lately. Identifying code again would be the largest cost of a
//! warm hit, while comparing it with a copy is nearly free.

use bytes::Bytes;
use quick_cache::Weighter;
use quick_cache::sync::Cache;
use shaderd_guest::{Guest, Identity, Refusal, Shader, Stage};
use xxhash_rust::xxh3::xxh3_64;

use super::key::ShaderKey;

const HOT_CODE_BYTES: u64 = 16 << 20;

/// The hash only finds a candidate: the bytes decide.
type Key = (Guest, Stage, u64);

#[derive(Clone)]
struct ByBytes;

impl Weighter<Key, (Bytes, Identity)> for ByBytes {
    fn weight(&self, _: &Key, (code, _): &(Bytes, Identity)) -> u64 {
        128 + code.len() as u64
    }
}

impl Weighter<ShaderKey, Bytes> for ByBytes {
    fn weight(&self, _: &ShaderKey, code: &Bytes) -> u64 {
        128 + code.len() as u64
    }
}

/// The other way round: the code behind the digests that were sent lately in its place.
pub struct Codes(Cache<ShaderKey, Bytes, ByBytes>);

impl Codes {
    pub fn new() -> Self {
        Self(Cache::with_weighter(8 << 10, HOT_CODE_BYTES, ByBytes))
    }

    pub fn forget_all(&self) {
        self.0.clear();
    }

    pub fn get_or_load(
        &self,
        key: ShaderKey,
        load: impl FnOnce() -> Option<Bytes>,
    ) -> Option<Bytes> {
        self.0.get(&key).or_else(|| load().inspect(|code| self.0.insert(key, code.clone())))
    }
}

pub struct Digests(Cache<Key, (Bytes, Identity), ByBytes>);

impl Digests {
    pub fn new() -> Self {
        Self(Cache::with_weighter(8 << 10, HOT_CODE_BYTES, ByBytes))
    }

    pub fn get_or_identify(
        &self,
        shader: &Shader,
        identify: impl FnOnce() -> Result<Identity, Refusal>,
    ) -> Result<Identity, Refusal> {
        let key = (shader.guest, shader.stage, xxh3_64(&shader.code));
        if let Some((_, identity)) = self.0.get(&key).filter(|(code, _)| *code == shader.code) {
            return Ok(identity);
        }
        let identity = identify()?;
        // A copy, since the request's bytes keep the whole of a network buffer alive.
        self.0.insert(key, (Bytes::copy_from_slice(&shader.code), identity));
        Ok(identity)
    }
}

#[cfg(test)]
mod tests {
    use shaderd_guest::Digest;

    use super::*;

    #[test]
    fn only_the_same_bytes_are_spared_identifying() {
        let digests = Digests::new();
        let shader = Shader::new(Guest::D3d, Stage::Vertex, "code");
        let of = |code: &[u8]| Identity { digest: Digest::of(code), extent: code.len() as u32 };
        let colliding = (Bytes::from("other"), of(b"other"));
        digests.0.insert((Guest::D3d, Stage::Vertex, xxh3_64(b"code")), colliding);
        let digest = Ok(of(b"code"));
        assert_eq!(digests.get_or_identify(&shader, || digest.clone()), digest);
        assert_eq!(digests.get_or_identify(&shader, || unreachable!()), digest);
    }
}
