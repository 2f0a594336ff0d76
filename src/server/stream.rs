//! One client's stream of lookups.

use std::sync::Arc;

use futures_util::future::Either;
use futures_util::{Stream, StreamExt, stream};
use prost::Message;
use shaderd_proto::v1::shader::Content;
use shaderd_proto::{Lookup, responses, v1};
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;
use tonic::{Status, Streaming};

use super::latency::Latencies;
use super::peer::{Charge, Peer};
use crate::cache::Cache;

/// With this much waiting for translations, a stream reads no more requests.
const WAITING_LOOKUPS: usize = 256;
const WAITING_BYTES: usize = 64 << 20;

/// Hits are answered as the transport polls for a response, with no task or queue in between.
/// So a client that stops reading stops being read, and holds up nobody else.
pub fn answer(
    cache: Arc<Cache>,
    latencies: Arc<Latencies>,
    peer: Arc<Peer>,
    requests: Streaming<v1::LookupRequest>,
    stop: CancellationToken,
) -> impl Stream<Item = Result<v1::LookupResponse, Status>> {
    let session = Session {
        cache,
        latencies,
        peer,
        requests,
        stop,
        end: None,
        waiting: JoinSet::new(),
        waiting_bytes: 0,
    };
    let answers = stream::unfold(Box::new(session), |mut session| async move {
        Some((session.next().await?, session))
    });
    answers.flat_map(|answer| {
        let (chunks, single) = match answer {
            Answer::Reply(id, reply) => (Some(responses(id, reply).map(Ok)), None),
            Answer::Rejection(id, status) => {
                (None, Some(Ok(v1::LookupResponse::rejection(id, &status))))
            }
            Answer::End(status) => (None, Some(Err(status))),
        };
        stream::iter(chunks.into_iter().flatten().chain(single))
    })
}

enum Answer {
    Reply(u64, v1::Reply),
    Rejection(u64, Status),
    End(Status),
}

struct Session {
    cache: Arc<Cache>,
    latencies: Arc<Latencies>,
    peer: Arc<Peer>,
    requests: Streaming<v1::LookupRequest>,
    stop: CancellationToken,
    /// Once no more will be read: the error, if any, to end with when all are answered.
    end: Option<Option<Status>>,
    /// Each gives its request's id, size and charge, and the reply.
    waiting: JoinSet<(u64, usize, Charge, v1::Reply)>,
    waiting_bytes: usize,
}

impl Session {
    async fn next(&mut self) -> Option<Answer> {
        loop {
            let is_open = self.end.is_none();
            let has_room =
                self.waiting.len() < WAITING_LOOKUPS && self.waiting_bytes < WAITING_BYTES;
            tokio::select! {
                biased;
                Some(finished) = self.waiting.join_next() => {
                    let Ok((id, bytes, _charge, reply)) = finished else {
                        return Some(Answer::End(Status::internal("a lookup panicked")));
                    };
                    self.waiting_bytes -= bytes;
                    return Some(Answer::Reply(id, reply));
                }
                () = self.stop.cancelled(), if is_open => self.end = Some(Some(super::stopping())),
                request = self.requests.message(), if is_open && has_room => match request {
                    Ok(Some(request)) => {
                        if let Some(answer) = self.begin(request) {
                            return Some(answer);
                        }
                    }
                    end => self.end = Some(end.err()),
                },
                else => return self.end.as_mut()?.take().map(Answer::End),
            }
        }
    }

    fn begin(&mut self, request: v1::LookupRequest) -> Option<Answer> {
        let (id, bytes) = (request.id, waiting_size(&request));
        let look_up = |lookup| self.latencies.time(&self.cache, lookup, &self.peer.owner);
        match Lookup::try_from(request).map(look_up) {
            Err(error) => Some(Answer::Rejection(id, error.into())),
            Ok(Either::Left(reply)) => Some(Answer::Reply(id, reply)),
            Ok(Either::Right(waiting)) => {
                let charge = match self.peer.hold(bytes) {
                    Ok(charge) => charge,
                    Err(status) => return Some(Answer::Rejection(id, status)),
                };
                self.waiting_bytes += bytes;
                self.waiting.spawn(async move { (id, bytes, charge, waiting.await) });
                None
            }
        }
    }
}

/// About the memory that a lookup takes while it waits. All but its opaque bytes grow when decoded.
fn waiting_size(request: &v1::LookupRequest) -> usize {
    let code = |shader: &v1::Shader| match &shader.content {
        Some(Content::Code(code)) => code.len(),
        _ => 0,
    };
    let attached = request.attachment.as_ref().map_or(0, |attachment| attachment.data.len());
    let opaque = request.shaders.iter().map(code).sum::<usize>() + attached;
    (16 << 10) + opaque + 16 * (request.encoded_len() - opaque)
}
