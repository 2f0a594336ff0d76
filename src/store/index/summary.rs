//! All that a start needs to know of an index.

use std::collections::BTreeMap;

use super::layer::Change;

#[derive(Clone, prost::Message)]
pub struct Summary {
    /// How far each pack has been read.
    #[prost(btree_map = "uint32, uint64", tag = "1")]
    pub marks: BTreeMap<u32, u64>,
    /// The bytes of each pack that the index points at, if there are any.
    #[prost(btree_map = "uint32, uint64", tag = "2")]
    pub live: BTreeMap<u32, u64>,
    /// Keys by their first byte.
    #[prost(btree_map = "uint32, uint64", tag = "3")]
    pub counts: BTreeMap<u32, u64>,
    /// The sound records that have been read of each pack, live or not.
    #[prost(btree_map = "uint32, uint64", tag = "4")]
    pub records: BTreeMap<u32, u64>,
}

impl Summary {
    pub fn replace(&mut self, key: &[u8], old: Change, new: Change) {
        for (location, sign) in [(old, -1), (new, 1)] {
            let Some(at) = location else { continue };
            adjust(&mut self.counts, key[0].into(), sign);
            adjust(&mut self.live, at.pack, sign * i64::from(at.length));
        }
    }

    pub fn keys(&self) -> u64 {
        self.counts.values().sum()
    }
}

fn adjust(totals: &mut BTreeMap<u32, u64>, which: u32, by: i64) {
    let total = totals.entry(which).or_default();
    *total = total.saturating_add_signed(by);
    if *total == 0 {
        totals.remove(&which);
    }
}
