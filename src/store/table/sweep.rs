//! Removing records that nothing refers to, while writers make new references.

use std::collections::HashSet;
use std::io;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::{Mutex, RwLock, RwLockReadGuard};

use super::Table;

#[derive(Default)]
pub struct Sweeping {
    writers: RwLock<()>,
    /// During a sweep, the keys that have been put since it began.
    spared: Mutex<Option<HashSet<Box<[u8]>>>>,
}

/// Find what is referred to after it has begun, and remove the rest through it.
pub struct Sweep<'a> {
    table: &'a Table,
    rebuilds: u64,
}

impl Table {
    /// Hold this while putting records and others that refer to them. A sweep then finds them all,
    /// or spares them all.
    pub fn writing(&self) -> RwLockReadGuard<'_, ()> {
        self.sweeping.writers.read()
    }

    /// Keeps a sweep that is under way from removing `key`. A put does this too.
    pub fn spare(&self, key: &[u8]) {
        if let Some(spared) = &mut *self.sweeping.spared.lock() {
            spared.insert(key.into());
        }
    }

    /// One at a time.
    pub fn sweep(&self) -> io::Result<Sweep<'_>> {
        self.check_index()?;
        let _writers = self.sweeping.writers.write();
        *self.sweeping.spared.lock() = Some(HashSet::new());
        Ok(Sweep { table: self, rebuilds: self.rebuilds.load(Relaxed) })
    }
}

impl Sweep<'_> {
    /// Says whether the key was there, and has gone.
    pub fn remove(&self, key: &[u8]) -> io::Result<bool> {
        self.table.trust_index(self.rebuilds)?;
        let spared = self.table.sweeping.spared.lock();
        if spared.as_ref().is_some_and(|keys| keys.contains(key)) || !self.table.contains(key) {
            return Ok(false);
        }
        self.table.write(key, None).map(|()| true)
    }
}

impl Drop for Sweep<'_> {
    fn drop(&mut self) {
        *self.table.sweeping.spared.lock() = None;
    }
}
