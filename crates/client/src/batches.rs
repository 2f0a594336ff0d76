//! Taking programs one at a time from a stream of batches.

use bytes::{Bytes, BytesMut};
use prost::Message;
use shaderd_proto::Batch;
use tonic::Streaming;

use crate::Error;

/// A bound on what a faulty daemon can make the client hold, far above any real program.
pub(crate) const MAX_PROGRAM_BYTES: usize = 1 << 30;

/// How far a stream has come, in programs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Progress {
    pub done: u64,
    pub total: u64,
}

#[derive(Debug)]
pub(crate) struct Batches<B: Batch> {
    messages: Streaming<B>,
    ready: std::vec::IntoIter<Bytes>,
    chunks: BytesMut,
    pub progress: Progress,
}

pub(crate) async fn next_message<T>(messages: &mut Streaming<T>) -> Result<Option<T>, Error> {
    messages.message().await.map_err(|status| Error::from_status(&status))
}

pub(crate) fn decode<T: Message + Default>(program: Bytes) -> Result<T, Error> {
    T::decode(program).map_err(|error| Error::InvalidReply(error.to_string()))
}

impl<B: Batch> Batches<B> {
    /// Waits for the first batch, which has the total, and shows it to `read_first`.
    pub async fn open(
        mut messages: Streaming<B>,
        read_first: impl FnOnce(&mut B),
    ) -> Result<Self, Error> {
        let first = next_message(&mut messages).await?;
        let mut first = first.ok_or_else(|| Error::InvalidReply("the stream is empty".into()))?;
        read_first(&mut first);
        let (total, programs, _) = first.into_parts();
        let progress = Progress { done: 0, total };
        Ok(Self { messages, ready: programs.into_iter(), chunks: BytesMut::new(), progress })
    }

    pub async fn next(&mut self) -> Result<Option<Bytes>, Error> {
        loop {
            if let Some(program) = self.ready.next() {
                self.progress.done += 1;
                return Ok(Some(program));
            }
            let Some(batch) = next_message(&mut self.messages).await? else { return Ok(None) };
            let (_, mut programs, chunk) = batch.into_parts();
            if let Some(chunk) = chunk {
                self.chunks.extend_from_slice(&chunk.data);
                if self.chunks.len() > MAX_PROGRAM_BYTES {
                    return Err(Error::InvalidReply("a program has no end".into()));
                }
                if chunk.last {
                    programs.push(self.chunks.split().freeze());
                }
            }
            self.ready = programs.into_iter();
        }
    }
}
