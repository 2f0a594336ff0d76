//! An index is a stack of layers. The newest one that knows of a key decides.

use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::iter;
use std::ops::Bound;

use anyhow::Result;

use crate::store::pack::Location;

pub const CHANGE_BYTES: usize = 16;

/// Where a key's record now lies. `None` is a removal.
pub type Change = Option<Location>;
/// In order of key.
pub type Changes<'a> = Box<dyn Iterator<Item = Result<(Box<[u8]>, Change)>> + 'a>;
pub type InMemory = BTreeMap<Box<[u8]>, Change>;

pub trait Layer {
    fn change(&self, key: &[u8]) -> Result<Option<Change>>;

    /// Those whose keys start with `prefix`, and are not before `from`. `None` if it is sure to
    /// have none.
    fn changes<'a>(&'a self, prefix: &'a [u8], from: &'a [u8]) -> Option<Changes<'a>>;
}

impl Layer for InMemory {
    fn change(&self, key: &[u8]) -> Result<Option<Change>> {
        Ok(self.get(key).copied())
    }

    fn changes<'a>(&'a self, prefix: &'a [u8], from: &'a [u8]) -> Option<Changes<'a>> {
        let range = self.range::<[u8], _>((Bound::Included(from), Bound::Unbounded));
        let mut changes = range.take_while(move |(key, _)| key.starts_with(prefix)).peekable();
        changes.peek()?;
        Some(Box::new(changes.map(|(key, &change)| Ok((key.clone(), change)))))
    }
}

/// The changes that decide. The newest layer comes first.
pub fn merge<'a>(
    layers: impl Iterator<Item = &'a dyn Layer>,
    prefix: &'a [u8],
    from: &'a [u8],
) -> Changes<'a> {
    let merged = layers.filter_map(|layer| layer.changes(prefix, from)).reduce(overlay);
    merged.unwrap_or_else(|| Box::new(iter::empty()))
}

fn overlay<'a>(newer: Changes<'a>, older: Changes<'a>) -> Changes<'a> {
    let (mut newer, mut older) = (newer.peekable(), older.peekable());
    Box::new(iter::from_fn(move || match (newer.peek(), older.peek()) {
        (Some(Ok((new, _))), Some(Ok((old, _)))) => match new.cmp(old) {
            Ordering::Less => newer.next(),
            Ordering::Equal => older.next().and(newer.next()),
            Ordering::Greater => older.next(),
        },
        (None, _) | (_, Some(Err(_))) => older.next(),
        _ => newer.next(),
    }))
}

/// No record is empty, so a length of 0 is a removal.
pub fn encode(change: Change) -> [u8; CHANGE_BYTES] {
    change.map(Location::to_bytes).unwrap_or_default()
}

pub fn decode(bytes: &[u8; CHANGE_BYTES]) -> Change {
    Some(Location::from_bytes(bytes)).filter(|at| at.length > 0)
}
