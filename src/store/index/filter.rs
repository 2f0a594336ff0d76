//! A Bloom filter over the starts of keys. Most keys of a new shader are absent, and asking sled
//! about one reads a page of the index.

/// Only this much of a key counts, so that a prefix this long can be ruled out as well.
pub const KEY_BYTES: usize = 32;
/// Wrong about one absent key in a hundred at a million keys. Pages never set cost no memory.
const WORDS: usize = 1 << 18;

pub struct Filter(Vec<u64>);

impl Filter {
    pub fn new() -> Self {
        Self(vec![0; WORDS])
    }

    pub fn insert(&mut self, key: &[u8]) {
        let (word, bits) = place(key);
        self.0[word] |= bits;
    }

    pub fn may_hold(&self, key: &[u8]) -> bool {
        let (word, bits) = place(key);
        self.0[word] & bits == bits
    }
}

/// A key's bits share a word, so a test touches one cache line.
fn place(key: &[u8]) -> (usize, u64) {
    let hash = xxhash_rust::xxh3::xxh3_64(&key[..key.len().min(KEY_BYTES)]);
    let bits = [0, 6, 12].map(|shift| 1 << (hash >> shift & 63));
    ((hash >> 32) as usize % WORDS, bits[0] | bits[1] | bits[2])
}
