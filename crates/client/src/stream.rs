//! Many lookups at once on one gRPC stream, matched to their replies by id.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use bytes::BytesMut;
use prost::Message;
use shaderd_proto::v1::lookup_response::Body;
use shaderd_proto::v1::{LookupRequest, LookupResponse, Reply};
use tokio::sync::{mpsc, oneshot};
use tokio_stream::wrappers::ReceiverStream;
use tonic::{Status, Streaming};

use crate::Error;
use crate::connect::Service;

/// Requests not yet written. Beyond this many, callers wait.
const QUEUE_LENGTH: usize = 64;

/// A bound on what a faulty daemon can make the client hold, far above any real reply.
const MAX_REPLY_BYTES: usize = 1 << 30;

/// Dropping it ends the stream.
#[derive(Debug)]
pub(crate) struct LookupStream {
    requests: mpsc::Sender<LookupRequest>,
    waiters: Arc<Waiters>,
}

impl LookupStream {
    pub async fn open(mut service: Service) -> Result<Self, Error> {
        let (requests, queue) = mpsc::channel(QUEUE_LENGTH);
        let call = service.lookup(ReceiverStream::new(queue)).await;
        let responses = call.map_err(|status| Error::from_status(&status))?.into_inner();
        let waiters = Arc::new(Waiters::default());
        tokio::spawn(Receiver { responses, waiters: waiters.clone() }.run());
        Ok(Self { requests, waiters })
    }

    pub fn is_open(&self) -> bool {
        !self.waiters.lock().closed && !self.requests.is_closed()
    }

    pub async fn call(&self, request: LookupRequest) -> Result<Reply, Error> {
        let ended = || Error::Unavailable("the lookup stream has ended".into());
        let (sender, reply) = oneshot::channel();
        let ticket = self.waiters.add(sender).ok_or_else(ended)?;
        self.requests
            .send(LookupRequest { id: ticket.id, ..request })
            .await
            .map_err(|_| ended())?;
        reply.await.map_err(|_| ended())?
    }
}

/// Hands each response to its caller.
struct Receiver {
    responses: Streaming<LookupResponse>,
    waiters: Arc<Waiters>,
}

impl Receiver {
    async fn run(mut self) {
        loop {
            match self.responses.message().await {
                Ok(Some(response)) => self.waiters.deliver(response),
                Ok(None) => return,
                Err(status) => return self.waiters.fail_all(&status),
            }
        }
    }
}

/// However the task ends, even with its runtime, nobody is left waiting.
impl Drop for Receiver {
    fn drop(&mut self) {
        self.waiters.fail_all(&Status::unavailable("it ended the lookup stream"));
    }
}

#[derive(Debug, Default)]
struct Waiters(Mutex<Table>);

#[derive(Debug, Default)]
struct Table {
    by_id: HashMap<u64, Waiter>,
    last_id: u64,
    closed: bool,
}

#[derive(Debug)]
struct Waiter {
    sender: oneshot::Sender<Result<Reply, Error>>,
    chunks: BytesMut,
}

/// A caller's place in the table, which it gives up if it is cancelled.
struct Ticket<'a> {
    id: u64,
    waiters: &'a Waiters,
}

impl Drop for Ticket<'_> {
    fn drop(&mut self) {
        self.waiters.lock().by_id.remove(&self.id);
    }
}

impl Waiters {
    fn lock(&self) -> MutexGuard<'_, Table> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn add(&self, sender: oneshot::Sender<Result<Reply, Error>>) -> Option<Ticket<'_>> {
        let mut table = self.lock();
        if table.closed {
            return None;
        }
        table.last_id += 1;
        let id = table.last_id;
        table.by_id.insert(id, Waiter { sender, chunks: BytesMut::new() });
        Some(Ticket { id, waiters: self })
    }

    fn deliver(&self, LookupResponse { id, body }: LookupResponse) {
        let mut table = self.lock();
        // Its caller may have been cancelled.
        let Some(mut waiter) = table.by_id.remove(&id) else { return };
        let result = match body {
            Some(Body::Reply(reply)) => Ok(reply),
            Some(Body::Rejection(rejection)) => Err(Error::from_status(&rejection.into())),
            Some(Body::Chunk(chunk))
                if waiter.chunks.len() > MAX_REPLY_BYTES - chunk.data.len() =>
            {
                Err(Error::InvalidReply(format!("it is longer than {MAX_REPLY_BYTES} bytes")))
            }
            Some(Body::Chunk(chunk)) => {
                waiter.chunks.extend_from_slice(&chunk.data);
                if !chunk.last {
                    table.by_id.insert(id, waiter);
                    return;
                }
                Reply::decode(waiter.chunks.freeze())
                    .map_err(|error| Error::InvalidReply(error.to_string()))
            }
            None => Err(Error::InvalidReply("it has no body".into())),
        };
        drop(table);
        let _ = waiter.sender.send(result);
    }

    fn fail_all(&self, status: &Status) {
        let mut table = self.lock();
        table.closed = true;
        for (_, waiter) in table.by_id.drain() {
            let _ = waiter.sender.send(Err(Error::from_status(status)));
        }
    }
}
