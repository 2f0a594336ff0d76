//! Splitting a large reply, so that it neither passes gRPC's size limit nor holds up small ones.

use bytes::Bytes;
use prost::Message;

use crate::v1::{self, lookup_response::Body};

/// A reply that encodes to more than this is sent in chunks of this size.
pub const CHUNK_BYTES: usize = 1 << 20;

/// The messages that carry `reply` on a lookup stream, in order.
pub fn responses(id: u64, reply: v1::Reply) -> impl Iterator<Item = v1::LookupResponse> {
    let (mut whole, mut rest) = if reply.encoded_len() <= CHUNK_BYTES {
        (Some(reply), Bytes::new())
    } else {
        (None, reply.encode_to_vec().into())
    };
    std::iter::from_fn(move || {
        let body = match whole.take() {
            Some(reply) => Body::Reply(reply),
            None if rest.is_empty() => return None,
            None => {
                let data = rest.split_to(rest.len().min(CHUNK_BYTES));
                Body::Chunk(v1::Chunk { data, last: rest.is_empty() })
            }
        };
        Some(v1::LookupResponse { id, body: Some(body) })
    })
}

impl v1::LookupResponse {
    /// Fails one request of a stream, and no other.
    pub fn rejection(id: u64, status: &tonic::Status) -> Self {
        let rejection =
            v1::Rejection { code: status.code().into(), message: status.message().to_owned() };
        Self { id, body: Some(Body::Rejection(rejection)) }
    }
}

impl From<v1::Rejection> for tonic::Status {
    fn from(rejection: v1::Rejection) -> Self {
        Self::new(rejection.code.into(), rejection.message)
    }
}
