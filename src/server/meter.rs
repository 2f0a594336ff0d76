//! Charging each call and its large messages to its client, before tonic allocates for them.

use std::future::ready;
use std::mem;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use bytes::Bytes;
use futures_util::FutureExt;
use http_body::Frame;
use parking_lot::Mutex;
use shaderd_proto::MAX_REQUEST_BYTES;
use tonic::Status;
use tonic::body::Body;
use tonic::codegen::http::{HeaderMap, Request, Response, Uri};
use tonic::codegen::{BoxFuture, Service};

use super::connection::Admission;
use super::peer::{Charge, Peer};
use crate::schema;

/// What every call is charged. It covers a message of this size.
const CALL_BYTES: usize = 128 << 10;
/// About what a field takes once it is decoded.
const FIELD_BYTES: usize = 128;
/// gRPC puts a flag and a length before each message.
const PREFIX_BYTES: usize = 5;

type Polled = Poll<Option<Result<Frame<Bytes>, Status>>>;

#[derive(Clone)]
pub struct Meter<S>(pub S);

impl<S> Service<Request<Body>> for Meter<S>
where
    S: Service<
            Request<Body>,
            Response = Response<Body>,
            Future: Send + 'static,
            Error: Send + 'static,
        >,
{
    type Response = Response<Body>;
    type Error = S::Error;
    type Future = BoxFuture<Response<Body>, S::Error>;

    fn poll_ready(&mut self, context: &mut Context<'_>) -> Poll<Result<(), S::Error>> {
        self.0.poll_ready(context)
    }

    fn call(&mut self, mut request: Request<Body>) -> Self::Future {
        let admission = request.extensions().get::<Arc<Admission>>();
        let call = match Call::open(admission.expect("each connection has one"), request.uri()) {
            Ok(call) => call,
            Err(status) => return ready(Ok(status.into_http())).boxed(),
        };
        request.extensions_mut().insert(call.peer.clone());
        let (unread, partial, checked) = Default::default();
        let response = self.0.call(request.map(|body| {
            Body::new(Requests { body, call: call.clone(), unread, partial, checked })
        }));
        async { Ok(response.await?.map(|body| Body::new(Responses { body, call }))) }.boxed()
    }
}

/// It is charged for its largest request until it ends, since tonic keeps that much room.
struct Call {
    peer: Arc<Peer>,
    uri: Uri,
    charges: Mutex<(usize, Vec<Charge>)>,
}

impl Call {
    fn open(admission: &Admission, uri: &Uri) -> Result<Arc<Self>, Status> {
        let peer = match admission {
            Admission::Granted { peer, .. } => peer.clone(),
            Admission::Refused { status, .. } => return Err(status.clone()),
        };
        let call = Self { peer, uri: uri.clone(), charges: Mutex::default() };
        call.cover(CALL_BYTES).map(|()| Arc::new(call))
    }

    fn cover(&self, bytes: usize) -> Result<(), Status> {
        let (covered, charges) = &mut *self.charges.lock();
        if bytes > *covered {
            let more = (bytes - *covered).next_multiple_of(CALL_BYTES);
            charges.push(self.peer.hold(more)?);
            *covered += more;
        }
        Ok(())
    }
}

/// Hands on one whole message at a time.
struct Requests {
    body: Body,
    call: Arc<Call>,
    unread: Bytes,
    /// The start of a message that spans frames.
    partial: Vec<u8>,
    /// A message whose prefix has been handed on.
    checked: Bytes,
}

/// Of the message that `bytes` start with, and its prefix.
fn framed_length(bytes: &[u8]) -> Option<usize> {
    let length = u32::from_be_bytes(*bytes.get(1..)?.first_chunk()?);
    Some(PREFIX_BYTES.saturating_add(length as usize))
}

impl Requests {
    fn next_message(&mut self) -> Result<Option<Bytes>, Status> {
        if self.partial.is_empty()
            && let Some(length) = framed_length(&self.unread)
            && length <= self.unread.len().min(CALL_BYTES)
        {
            return Ok(Some(self.unread.split_to(length)));
        }
        loop {
            let length = framed_length(&self.partial);
            let wanted = length.unwrap_or(PREFIX_BYTES);
            if wanted - PREFIX_BYTES > MAX_REQUEST_BYTES {
                return Err(Status::out_of_range(format!(
                    "the request has {} bytes, and the limit is {MAX_REQUEST_BYTES}",
                    wanted - PREFIX_BYTES
                )));
            }
            self.call.cover(wanted)?;
            if length == Some(self.partial.len()) {
                return self.take_whole().map(Some);
            } else if self.unread.is_empty() {
                return Ok(None);
            }
            let missing = wanted - self.partial.len();
            self.partial.reserve_exact(missing);
            self.partial.extend_from_slice(&self.unread.split_to(missing.min(self.unread.len())));
        }
    }

    fn take_whole(&mut self) -> Result<Bytes, Status> {
        let message = mem::take(&mut self.partial);
        if message.len() > CALL_BYTES {
            let type_name = schema::request_type(self.call.uri.path());
            let fields = schema::count_fields(type_name, &message[PREFIX_BYTES..])
                .map_err(|error| Status::out_of_range(error.to_string()))?;
            self.call.cover(message.len() + fields * FIELD_BYTES)?;
        }
        Ok(message.into())
    }
}

impl http_body::Body for Requests {
    type Data = Bytes;
    type Error = Status;

    fn poll_frame(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Polled {
        loop {
            if !self.checked.is_empty() {
                return Poll::Ready(Some(Ok(Frame::data(mem::take(&mut self.checked)))));
            }
            // Given both at once, tonic would take twice the room: it reserves on top of what it has.
            if let Some(message) = self.next_message()? {
                self.checked = message;
                return Poll::Ready(Some(Ok(Frame::data(self.checked.split_to(PREFIX_BYTES)))));
            }
            match ready!(Pin::new(&mut self.body).poll_frame(context)).transpose()? {
                Some(frame) => self.unread = frame.into_data().unwrap_or_default(),
                None if self.partial.is_empty() => return Poll::Ready(None),
                None => return Poll::Ready(Some(Err(Status::internal("a request is cut short")))),
            }
        }
    }
}

/// A large one stays charged until the client has taken it.
struct Responses {
    body: Body,
    call: Arc<Call>,
}

struct Charged {
    bytes: Bytes,
    _charge: Charge,
}

impl AsRef<[u8]> for Charged {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

impl http_body::Body for Responses {
    type Data = Bytes;
    type Error = Status;

    fn poll_frame(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Polled {
        let frame = ready!(Pin::new(&mut self.body).poll_frame(context)).transpose()?;
        let data = frame.as_ref().and_then(Frame::data_ref);
        let Some(bytes) = data.filter(|bytes| bytes.len() > CALL_BYTES).cloned() else {
            return Poll::Ready(frame.map(Ok));
        };
        Poll::Ready(Some(Ok(match self.call.peer.hold(bytes.len()) {
            Ok(_charge) => Frame::data(Bytes::from_owner(Charged { bytes, _charge })),
            Err(status) => {
                let mut trailers = HeaderMap::new();
                status.add_header(&mut trailers)?;
                self.body = Body::empty();
                Frame::trailers(trailers)
            }
        })))
    }

    fn is_end_stream(&self) -> bool {
        self.body.is_end_stream()
    }
}
