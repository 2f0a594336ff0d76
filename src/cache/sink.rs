//! Where a thread that reads the store puts the messages of a long reply.

use std::io;

use tokio::runtime::Handle;
use tokio::sync::mpsc;

use crate::pool::Owner;

/// Its calls block, and fail once nobody listens: so `?` is how a reply is cancelled.
pub struct Sink<T> {
    pub messages: mpsc::Sender<io::Result<T>>,
    pub runtime: Handle,
    /// Of the translations that the reply needs.
    pub owner: Owner,
}

impl<T> Sink<T> {
    pub fn send(&self, message: T) -> io::Result<()> {
        self.messages.blocking_send(Ok(message)).map_err(|_| cancelled())
    }

    pub fn check(&self) -> io::Result<()> {
        if self.messages.is_closed() { Err(cancelled()) } else { Ok(()) }
    }

    pub fn wait<F: Future>(&self, future: F) -> io::Result<F::Output> {
        self.runtime.block_on(async {
            tokio::select! {
                biased;
                () = self.messages.closed() => Err(cancelled()),
                output = future => Ok(output),
            }
        })
    }
}

fn cancelled() -> io::Error {
    io::ErrorKind::BrokenPipe.into()
}
