//! A file of keys that are each wiped when their work ends. What a start finds there was under way
//! when an earlier daemon died.

use std::collections::HashMap;
use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use super::files;

const SLOTS: usize = 4096;
/// Older ones are forgotten, so that there is always room.
const LEFT_KEYS: usize = 512;

/// It takes no lock, so threads of idle priority may use it. Writes that fail are passed over.
pub struct Slate<const KEY_BYTES: usize> {
    file: Option<File>,
    taken: Vec<AtomicBool>,
    /// The slot of each key that was left, and whether it is still there.
    left: HashMap<[u8; KEY_BYTES], (usize, AtomicBool)>,
}

/// Wipes its key when it is dropped.
pub struct Note<'a, const KEY_BYTES: usize>(&'a Slate<KEY_BYTES>, usize);

impl<const KEY_BYTES: usize> Drop for Note<'_, KEY_BYTES> {
    fn drop(&mut self) {
        self.0.wipe(self.1);
    }
}

impl<const KEY_BYTES: usize> Slate<KEY_BYTES> {
    pub(super) fn open(path: &Path) -> Self {
        let (file, mut bytes) = (files::private_file().open(path).ok(), Vec::new());
        if let Some(file) = &file {
            let _ = file.take((SLOTS * KEY_BYTES) as u64).read_to_end(&mut bytes);
        }
        let taken = Vec::from_iter((0..SLOTS).map(|_| AtomicBool::new(false)));
        let mut slate = Self { file, taken, left: HashMap::new() };
        let keys = bytes.as_chunks().0.iter().enumerate().rev();
        for (slot, key) in keys.filter(|(_, key)| **key != [0; KEY_BYTES]) {
            if slate.left.len() < LEFT_KEYS && !slate.left.contains_key(key) {
                slate.taken[slot].store(true, Relaxed);
                slate.left.insert(*key, (slot, AtomicBool::new(true)));
            } else {
                slate.wipe(slot);
            }
        }
        slate
    }

    pub fn note(&self, key: &[u8; KEY_BYTES]) -> Option<Note<'_, KEY_BYTES>> {
        let slot = self.taken.iter().position(|taken| !taken.swap(true, Acquire))?;
        self.write(slot, key);
        Some(Note(self, slot))
    }

    pub fn was_left(&self, key: &[u8; KEY_BYTES]) -> bool {
        self.left.get(key).is_some_and(|(_, is_there)| is_there.load(Relaxed))
    }

    pub fn wipe_left(&self, key: &[u8; KEY_BYTES]) {
        if let Some((slot, is_there)) = self.left.get(key)
            && is_there.swap(false, Relaxed)
        {
            self.wipe(*slot);
        }
    }

    fn wipe(&self, slot: usize) {
        self.write(slot, &[0; KEY_BYTES]);
        self.taken[slot].store(false, Release);
    }

    fn write(&self, slot: usize, key: &[u8; KEY_BYTES]) {
        if let Some(file) = &self.file {
            let _ = files::write_at(file, key, (slot * KEY_BYTES) as u64);
        }
    }
}
