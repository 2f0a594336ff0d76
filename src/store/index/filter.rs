//! A Bloom filter over the starts of keys. Most keys of a new shader are absent, and asking a layer
//! on disk about one costs a read.

/// Only this much of a key counts, so that a prefix this long can be ruled out as well.
const KEY_BYTES: usize = 32;
/// It is then wrong about one absent key in 200.
const KEYS_PER_WORD: usize = 4;

#[derive(Clone, prost::Message)]
pub struct Filter {
    #[prost(fixed64, repeated, tag = "1")]
    words: Vec<u64>,
}

impl Filter {
    pub fn with_room_for(keys: usize) -> Self {
        Self { words: vec![0; keys / KEYS_PER_WORD + 1] }
    }

    pub fn insert(&mut self, key: &[u8]) {
        let (word, bits) = self.place(key);
        self.words[word] |= bits;
    }

    pub fn may_hold(&self, key: &[u8]) -> bool {
        let (word, bits) = self.place(key);
        self.words.get(word).is_none_or(|word| word & bits == bits)
    }

    pub fn may_hold_any(&self, prefix: &[u8]) -> bool {
        prefix.len() < KEY_BYTES || self.may_hold(prefix)
    }

    /// A key's bits share a word, so a test touches one cache line.
    fn place(&self, key: &[u8]) -> (usize, u64) {
        let hash = xxhash_rust::xxh3::xxh3_64(&key[..key.len().min(KEY_BYTES)]);
        let bits = [0, 6, 12, 18].iter().fold(0, |bits, shift| bits | 1 << (hash >> shift & 63));
        ((((hash >> 32) * self.words.len() as u64) >> 32) as usize, bits)
    }
}
