//! How much work a cache may cause. Its tables can name one stream any number of times.

use std::cell::Cell;
use std::io::{self, Read};

use shaderd_guest::Failure;

/// A cache may have this many bytes read and unpacked, and this many times its size on top.
/// Programs share shaders, which count at each use.
const FREE_BYTES: u64 = 256 << 20;
const MAX_RATIO: u64 = 2000;

pub struct Budget(Cell<u64>);

impl Budget {
    pub fn new() -> Self {
        Self(Cell::new(FREE_BYTES))
    }

    pub fn add_file(&self, length: u64) {
        self.0.update(|left| left.saturating_add(length.saturating_mul(MAX_RATIO)));
    }

    pub fn spend(&self, bytes: usize) {
        self.0.update(|left| left.saturating_sub(bytes as u64));
    }

    pub fn check(&self) -> Result<(), Failure> {
        if self.0.get() > 0 {
            return Ok(());
        }
        Err(Failure::limit(format!(
            "the cache unpacks to more than {MAX_RATIO} times its size, so the rest is not read"
        )))
    }
}

/// Pays for what is read through it, and ends when it cannot.
pub struct Metered<'a, R>(pub R, pub &'a Budget);

impl<R: Read> Read for Metered<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = if self.1.0.get() > 0 { self.0.read(buffer)? } else { 0 };
        self.1.spend(count);
        Ok(count)
    }
}
