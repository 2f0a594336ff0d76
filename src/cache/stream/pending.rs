//! The encoded programs of a batch that is being made.

use bytes::Bytes;
use futures_util::FutureExt;
use futures_util::future::{BoxFuture, join_all};

use crate::cache::collections::{BATCH_BYTES, BATCH_MISSES};

pub struct Pending {
    /// One program after another. Append to the last, and then end it.
    pub bytes: Vec<u8>,
    ends: Vec<usize>,
    /// The rest of each program that waits for a translation, and its place.
    later: Vec<BoxFuture<'static, (usize, Vec<u8>)>>,
}

impl Default for Pending {
    fn default() -> Self {
        let bytes = Vec::with_capacity(BATCH_BYTES + BATCH_BYTES / 4);
        Self { bytes, ends: Vec::new(), later: Vec::new() }
    }
}

impl Pending {
    pub fn add_later(&mut self, fields: impl Future<Output = Vec<u8>> + Send + 'static) {
        let place = self.ends.len();
        self.later.push(fields.map(move |fields| (place, fields)).boxed());
    }

    pub fn end_program(&mut self) {
        self.ends.push(self.bytes.len());
    }

    pub fn is_full(&self) -> bool {
        self.bytes.len() >= BATCH_BYTES || self.later.len() >= BATCH_MISSES
    }

    pub async fn finish(self) -> Vec<Bytes> {
        let (bytes, mut start) = (Bytes::from(self.bytes), 0);
        let program = |&end| bytes.slice(std::mem::replace(&mut start, end)..end);
        let mut programs = Vec::from_iter(self.ends.iter().map(program));
        for (place, mut fields) in join_all(self.later).await {
            fields.extend_from_slice(&programs[place]);
            programs[place] = fields.into();
        }
        programs
    }
}
