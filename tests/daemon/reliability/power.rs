//! What a power cut could leave of a store, going by the syncs that its daemon traced.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use fastrand::Rng;
use serde::de::DeserializeOwned;

use super::{Image, restore};
use crate::sandbox::{Sandbox, snapshot};
use crate::served::log;

const SECTOR_BYTES: usize = 512;

pub const TRACING: &str = "log_level = 'trace'";

/// What is sure to be on the disk. Paths count from the store.
#[derive(Default)]
pub struct Durable {
    pub lengths: HashMap<PathBuf, usize>,
    names: HashSet<PathBuf>,
    /// Replaced by a rename that is not durable yet.
    replaced: HashSet<PathBuf>,
}

fn event<T: DeserializeOwned>(line: &str, name: &str) -> Option<(PathBuf, T)> {
    let pair = line.split_once(name)?.1.strip_prefix(" (")?.strip_suffix(')')?;
    serde_json::from_str(&format!("[{pair}]")).ok()
}

impl Durable {
    /// `before` is the store as the daemon found it.
    pub fn read(sandbox: &Sandbox, before: &Image) -> Self {
        let mut durable = Self::default();
        for (path, bytes) in before {
            durable.lengths.insert(path.clone(), bytes.len());
            durable.names.extend(path.ancestors().map(Path::to_owned));
        }
        let store = sandbox.store();
        let inside = |path: PathBuf| path.strip_prefix(&store).unwrap().to_owned();
        for line in log(sandbox).lines().filter(|line| line.contains("my store")) {
            if let Some((file, length)) = event(line, "synced file") {
                durable.lengths.insert(inside(file), length);
            } else if let Some((from, to)) = event::<PathBuf>(line, "renamed") {
                let length = durable.lengths.remove(&inside(from)).unwrap_or(0);
                durable.lengths.insert(inside(to.clone()), length);
                durable.replaced.insert(inside(to));
            } else if let Some((path, names)) = event::<Vec<String>>(line, "synced directory")
                && path.starts_with(&store)
            {
                let directory = inside(path);
                durable.names.retain(|name| name.parent() != Some(&directory));
                durable.replaced.retain(|name| name.parent() != Some(&directory));
                durable.names.extend(names.iter().map(|name| directory.join(name)));
            }
        }
        durable
    }

    fn has_name(&self, path: &Path) -> bool {
        path.ancestors().all(|part| self.names.contains(part))
    }
}

/// Drops, at random, what the killed daemon had not synced. Gives the number of files changed.
pub fn cut(sandbox: &Sandbox, before: &Image, random: &mut Rng) -> usize {
    let (durable, written) = (Durable::read(sandbox, before), snapshot(&sandbox.store()));
    // Deletions that were not synced are undone.
    let mut left = before.clone();
    left.retain(|path, _| durable.has_name(path));
    for (path, new) in &written {
        let old = before.get(path).map_or(&[][..], Vec::as_slice);
        let is_undone = !durable.has_name(path) || durable.replaced.contains(path);
        if is_undone && random.bool() {
            continue;
        }
        let name = path.file_name().unwrap().to_str().unwrap();
        let bytes = if name.ends_with(".pack") || name.starts_with("manifest") {
            let synced = durable.lengths.get(path).copied().unwrap_or(0).min(new.len());
            mix(&new[..synced], new, random)
        } else {
            // These are written in place, and sled does not sync at all.
            mix(old, new, random)
        };
        left.insert(path.clone(), bytes);
    }
    fs::remove_dir_all(sandbox.store()).unwrap();
    restore(sandbox, &left);
    written.iter().filter(|&(path, bytes)| left.get(path) != Some(bytes)).count()
}

/// A file that was `old` on the disk and `new` in memory. Sectors are written in any order.
fn mix(old: &[u8], new: &[u8], random: &mut Rng) -> Vec<u8> {
    if random.bool() || old == new {
        return old.to_vec();
    }
    let mut bytes = old.to_vec();
    bytes.resize(random.usize(old.len().min(new.len())..=new.len()), 0);
    for (sector, written) in bytes.chunks_mut(SECTOR_BYTES).zip(new.chunks(SECTOR_BYTES)) {
        if random.u8(..4) > 0 {
            sector.copy_from_slice(&written[..sector.len()]);
        }
    }
    bytes
}
