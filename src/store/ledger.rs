//! How many records each pack is known to have had. Packs alone cannot show that one of them has
//! gone or was cut short, nor how many records a damaged stretch held.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use bytes::{Buf, BufMut};

use super::files;

const LONGEST_BYTES: u64 = 16 << 20;

/// By pack.
pub type Counts = BTreeMap<u32, u64>;

/// It counts only synced records, and a damaged ledger counts none. So it raises no false alarm.
pub struct Ledger {
    path: PathBuf,
    pub counts: Counts,
}

impl Ledger {
    pub fn open(directory: &Path) -> Self {
        let (path, mut bytes) = (directory.join("ledger"), Vec::new());
        let _ = File::open(&path).and_then(|it| it.take(LONGEST_BYTES).read_to_end(&mut bytes));
        Self { path, counts: decode(&bytes).unwrap_or_default() }
    }

    /// An older ledger that a power cut brings back is still true, unless a pack has been deleted
    /// since. So only a write that drops one is synced.
    pub fn write(&mut self, counts: Counts) -> io::Result<()> {
        if counts == self.counts {
            return Ok(());
        }
        let mut bytes = Vec::new();
        for (&pack, &records) in &counts {
            bytes.put_u32_le(pack);
            bytes.put_u64_le(records);
        }
        bytes.put_u32_le(crc32fast::hash(&bytes));
        let file = files::private_file().open(&self.path)?;
        files::write_at(&file, &bytes, 0)?;
        file.set_len(bytes.len() as u64)?;
        if !self.counts.keys().all(|pack| counts.contains_key(pack)) {
            files::sync_file(&file, &self.path)?;
        }
        self.counts = counts;
        Ok(())
    }
}

fn decode(bytes: &[u8]) -> Option<Counts> {
    let (mut fields, checksum) = bytes.split_last_chunk()?;
    let is_sound = crc32fast::hash(fields) == u32::from_le_bytes(*checksum);
    let next = || Some((fields.try_get_u32_le().ok()?, fields.try_get_u64_le().ok()?));
    is_sound.then(|| std::iter::from_fn(next).collect())
}
