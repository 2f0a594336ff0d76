//! Replacing small packs by their union.
//!
//! A pack is deleted only after one with a fresh name and all its entries has been written and read
//! back. So any number of machines may push, pull and compact at once.

use std::io::Cursor;
use std::mem;

use anyhow::{Result, ensure};
use shaderd_proto::v1;
use tracing::warn;

use super::pack::{self, Pack};
use super::union::Union;
use super::visit::{Shelf, Visit};
use crate::store::archive;

/// A pack below this is always merged.
const SMALL_BYTES: u64 = 1 << 20;

impl Visit<'_> {
    pub fn compact(
        &self,
        shelf: &Shelf,
        drop_damaged: bool,
        report: &mut v1::CompactResponse,
    ) -> Result<()> {
        // Without the key, merging a signed pack would strip it of its tag.
        let mut own =
            Vec::from_iter(shelf.packs.iter().filter(|it| it.was_made_with(self.key.as_ref())));
        if drop_damaged {
            let mut damaged = Vec::new();
            self.fetch(&own, |pack, bytes| {
                let is_damaged =
                    pack.size <= pack::LARGEST && bytes.is_some_and(|it| !pack.holds(&it));
                damaged.extend(is_damaged.then(|| pack.clone()));
                Ok(())
            })?;
            self.bucket.delete(damaged.iter().map(Pack::path).collect())?;
            report.dropped_packs += damaged.len() as u64;
            own.retain(|pack| damaged.binary_search(pack).is_err());
        }

        let (mut union, mut merged) = (Union::new()?, Vec::new());
        self.fetch(&worth_merging(own), |pack, bytes| {
            let Some(bytes) = bytes else { return Ok(()) };
            match pack.check(&bytes) {
                Ok(checked)
                    if checked.is_understood && checked.plain_bytes <= pack::LARGEST / 2 =>
                {
                    union.add(archive::read(Cursor::new(bytes))?)?;
                    merged.push(pack.clone());
                }
                checked => {
                    let why = checked
                        .err()
                        .map_or("it is beyond this build".into(), |it| format!("{it:#}"));
                    warn!("leaving the remote's {} as it is: {why}", pack.path());
                    report.unreadable_packs += 1;
                }
            }
            if union.is_full() {
                self.replace(
                    mem::take(&mut merged),
                    mem::replace(&mut union, Union::new()?),
                    report,
                )?;
            }
            Ok(())
        })?;
        self.replace(merged, union, report)
    }

    fn replace(
        &self,
        merged: Vec<Pack>,
        union: Union,
        report: &mut v1::CompactResponse,
    ) -> Result<()> {
        let [oldest, _, ..] = &merged[..] else { return Ok(()) };
        let written = self.write(&oldest.collection, oldest.time, union.finish()?.into())?;
        let mut is_sound = false;
        self.fetch(&[&written], |pack, bytes| {
            ensure!(
                bytes.as_ref().is_none_or(|it| pack.holds(it)),
                "it gives back other bytes than were written"
            );
            is_sound = bytes.is_some();
            Ok(())
        })?;
        report.written_packs += 1;
        report.written_bytes += written.size;
        // Otherwise another compaction has taken it already, or the remote has lost it.
        if is_sound {
            self.bucket.delete(merged.iter().map(Pack::path).collect())?;
            report.merged_packs += merged.len() as u64;
            report.merged_bytes += merged.iter().map(|pack| pack.size).sum::<u64>();
        }
        Ok(())
    }
}

/// Every machine fetches what a compaction writes. So a pack is left alone until the smaller ones
/// add up to half of it, and a byte is rewritten only a few times on its way to a full pack.
fn worth_merging(mut packs: Vec<&Pack>) -> Vec<&Pack> {
    packs.retain(|pack| pack.size < archive::FULL_BYTES / 2);
    packs.sort_by_key(|pack| pack.size);
    let (mut smaller, mut count) = (0, 0);
    for (index, pack) in packs.iter().enumerate() {
        if pack.size < SMALL_BYTES || pack.size <= 2 * smaller {
            count = index + 1;
        }
        smaller += pack.size;
    }
    packs.truncate(if count > 1 { count } else { 0 });
    packs.sort_unstable();
    packs
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_large_pack_is_not_rewritten_for_the_sake_of_a_few_small_ones() {
        let chosen = |kib: &[u64]| {
            let packs = Vec::from_iter((0..).zip(kib).map(|(time, kib)| {
                let mut pack = Pack::new("a", time, b"", None).unwrap();
                pack.size = kib << 10;
                pack
            }));
            Vec::from_iter(worth_merging(packs.iter().collect()).iter().map(|it| it.size >> 10))
        };
        assert_eq!(chosen(&[900, 1, 20]), [900, 1, 20]);
        assert_eq!(chosen(&[3000, 9, 700]), [9, 700]);
        assert_eq!(chosen(&[3000, 900, 700, 8200]), [3000, 900, 700]);
        assert_eq!(chosen(&[2000, 2100]), [2000, 2100]);
        assert!(chosen(&[3000, 9, 8200, 8200]).is_empty());
    }
}
