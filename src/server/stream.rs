//! One client's stream of lookups.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::future::{BoxFuture, Either};
use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, Stream, StreamExt, stream};
use prost::Message;
use shaderd_proto::v1::shader::Content;
use shaderd_proto::{Lookup, responses, v1};
use tokio::task::yield_now;
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;
use tonic::{Status, Streaming};

use super::burst::Burst;
use super::latency::Latencies;
use super::peer::{Charge, Peer};
use crate::cache::Cache;

/// With this much waiting for translations, a stream reads no more requests.
const WAITING_LOOKUPS: usize = 256;
const WAITING_BYTES: usize = 64 << 20;
/// While a stream has this many background lookups for each worker, and no live one, its finished
/// lookups are gathered at this interval. Waking for each would take a core from a worker.
const QUEUED_PER_WORKER: usize = 16;
const GATHERING_INTERVAL: Duration = Duration::from_millis(2);

/// Hits are answered as the transport polls for a response, with no task or queue in between.
/// So a client that stops reading stops being read, and holds up nobody else.
pub fn answer(
    cache: Arc<Cache>,
    latencies: Arc<Latencies>,
    peer: Arc<Peer>,
    requests: Streaming<v1::LookupRequest>,
    stop: CancellationToken,
) -> impl Stream<Item = Result<v1::LookupResponse, Status>> {
    let (waiting, burst) = Default::default();
    let session = Session { cache, latencies, peer, requests, stop, end: None, waiting, burst };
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
    waiting: Waiting,
    burst: Burst,
}

/// The lookups that wait for translations.
#[derive(Default)]
struct Waiting {
    answers: FuturesUnordered<BoxFuture<'static, (Place, Answer)>>,
    bytes: usize,
    live: usize,
}

struct Place {
    bytes: usize,
    is_live: bool,
    _charge: Charge,
}

impl Waiting {
    fn has_room(&self) -> bool {
        self.answers.len() < WAITING_LOOKUPS && self.bytes < WAITING_BYTES
    }

    fn add(
        &mut self,
        place: Place,
        id: u64,
        reply: impl Future<Output = v1::Reply> + Send + 'static,
    ) {
        self.bytes += place.bytes;
        self.live += usize::from(place.is_live);
        let answer = move |reply| match reply {
            Ok(reply) => (place, Answer::Reply(id, reply)),
            Err(_) => (place, Answer::End(Status::internal("a lookup panicked"))),
        };
        self.answers.push(AssertUnwindSafe(reply).catch_unwind().map(answer).boxed());
    }

    async fn next(&mut self, workers: usize) -> Option<Answer> {
        let mut finished = None;
        if self.live == 0 && self.answers.len() >= QUEUED_PER_WORKER * workers {
            finished = self.answers.next().now_or_never().flatten();
            if finished.is_none() {
                sleep(GATHERING_INTERVAL).await;
            }
        }
        let (place, answer) = match finished {
            Some(finished) => finished,
            None => self.answers.next().await?,
        };
        self.bytes -= place.bytes;
        self.live -= usize::from(place.is_live);
        Some(answer)
    }
}

impl Session {
    async fn next(&mut self) -> Option<Answer> {
        loop {
            let (is_open, has_room) = (self.end.is_none(), self.waiting.has_room());
            tokio::select! {
                biased;
                Some(answer) = self.waiting.next(self.cache.workers.get()) => return Some(answer),
                () = self.stop.cancelled(), if is_open => self.end = Some(Some(super::stopping())),
                request = self.requests.message(), if is_open && has_room => match request {
                    Ok(Some(request)) => {
                        if let Some(answer) = self.begin(request) {
                            return Some(answer);
                        }
                    }
                    end => self.end = Some(end.err()),
                },
                // Tokio then looks at the sockets without sleeping.
                () = yield_now(), if is_open && self.burst.goes_on(Instant::now()) => {}
                else => return self.end.as_mut()?.take().map(Answer::End),
            }
        }
    }

    fn begin(&mut self, request: v1::LookupRequest) -> Option<Answer> {
        let (id, bytes) = (request.id, waiting_size(&request));
        let is_live = request.priority() == v1::Priority::Live;
        let look_up = |lookup| self.latencies.time(&self.cache, lookup, &self.peer.owner);
        match Lookup::try_from(request).map(look_up) {
            Err(error) => Some(Answer::Rejection(id, error.into())),
            Ok(Either::Left(reply)) => {
                if is_live {
                    self.burst.note_hit(Instant::now());
                }
                Some(Answer::Reply(id, reply))
            }
            Ok(Either::Right(reply)) => match self.peer.hold(bytes) {
                Ok(_charge) => {
                    self.waiting.add(Place { bytes, is_live, _charge }, id, reply);
                    None
                }
                Err(status) => Some(Answer::Rejection(id, status)),
            },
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
