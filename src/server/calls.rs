//! Running calls that wait for the disk, off the thread that answers hits.

use std::io::{self, ErrorKind};
use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;
use std::thread;

use futures_util::stream::{self, BoxStream};
use futures_util::{Stream, StreamExt};
use tokio::runtime::Handle;
use tokio::sync::mpsc;
use tonic::{Response, Status};

use super::peer::Peer;
use super::service::Service;
use crate::cache::{Cache, Sink};

pub type Result<T> = std::result::Result<Response<T>, Status>;
pub type Messages<T> = BoxStream<'static, std::result::Result<T, Status>>;

/// How far the making of a stream runs ahead of its sending.
const MESSAGES_AHEAD: usize = 2;
/// For a stream's thread, and those messages.
const STREAM_BYTES: usize = 3 << 20;

fn status(error: io::Error) -> Status {
    let error = match error.downcast() {
        Ok(status) => return status,
        Err(error) => error,
    };
    // The system's own errors are about the store's files, whatever their kind.
    match (error.kind(), error.raw_os_error()) {
        (ErrorKind::InvalidInput, None) => Status::invalid_argument(error.to_string()),
        (ErrorKind::InvalidData, None) => Status::data_loss(error.to_string()),
        (ErrorKind::NotFound, None) => Status::not_found(error.to_string()),
        _ => Status::failed_precondition(format!("cannot use the store: {error}")),
    }
}

impl Service {
    pub async fn on_disk<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Cache) -> io::Result<T> + Send + 'static,
    ) -> Result<T> {
        let cache = self.cache.clone();
        match tokio::task::spawn_blocking(move || work(&cache)).await {
            Ok(result) => result.map(Response::new).map_err(status),
            Err(panic) => Err(Status::internal(panic.to_string())),
        }
    }

    /// Each stream has a thread of its own, so a client that stops reading holds up nobody else.
    pub fn stream_from_disk<T: Send + 'static>(
        &self,
        peer: &Peer,
        work: impl FnOnce(&Arc<Cache>, &Sink<T>) -> io::Result<()> + Send + 'static,
    ) -> Result<Messages<T>> {
        let (messages, mut made) = mpsc::channel(MESSAGES_AHEAD);
        let (cache, charge) = (self.cache.clone(), peer.hold(STREAM_BYTES)?);
        let sink = Sink { messages, runtime: Handle::current(), owner: peer.owner.clone() };
        let make = move || {
            let result = panic::catch_unwind(AssertUnwindSafe(|| work(&cache, &sink)));
            drop((cache, charge));
            if let Err(error) =
                result.unwrap_or_else(|_| Err(io::Error::other("see the daemon's log")))
            {
                let _ = sink.messages.blocking_send(Err(error));
            }
        };
        let started = thread::Builder::new().name("stream".into()).spawn(make);
        started.map_err(|error| Status::resource_exhausted(format!("no thread: {error}")))?;
        self.until_stop(stream::poll_fn(move |it| made.poll_recv(it)).map(|it| it.map_err(status)))
    }

    /// A stream that the daemon's end cuts short must not look whole.
    pub fn until_stop<T: Send + 'static>(
        &self,
        messages: impl Stream<Item = std::result::Result<T, Status>> + Send + 'static,
    ) -> Result<Messages<T>> {
        let state = Some((Box::pin(messages), self.stop.child_token()));
        let messages = stream::unfold(state, |state| async move {
            let (mut messages, stop) = state?;
            match stop.run_until_cancelled(messages.next()).await {
                Some(message) => Some((message?, Some((messages, stop)))),
                None => Some((Err(super::stopping()), None)),
            }
        });
        Ok(Response::new(messages.boxed()))
    }
}
