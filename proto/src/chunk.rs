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
            None => Body::Chunk(next_chunk(&mut rest)),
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

/// A message of a stream of encoded programs, in which a large program travels in chunks.
pub trait Batch: Message + Default {
    fn new(total: u64, programs: Vec<Bytes>, chunk: Option<v1::Chunk>) -> Self;
    fn into_parts(self) -> (u64, Vec<Bytes>, Option<v1::Chunk>);

    /// The messages that carry `programs`, in order. None is much longer than [`CHUNK_BYTES`].
    fn carrying(total: u64, programs: Vec<Bytes>) -> Vec<Self> {
        let (mut batches, mut batch, mut bytes) = (Vec::new(), Vec::new(), 0);
        for mut program in programs {
            let length = program.len();
            if bytes + length > CHUNK_BYTES && !batch.is_empty() {
                batches.push(Self::new(total, std::mem::take(&mut batch), None));
                bytes = 0;
            }
            if length <= CHUNK_BYTES {
                bytes += length;
                batch.push(program);
                continue;
            }
            while !program.is_empty() {
                batches.push(Self::new(total, Vec::new(), Some(next_chunk(&mut program))));
            }
        }
        batches.extend((!batch.is_empty()).then(|| Self::new(total, batch, None)));
        batches
    }
}

fn next_chunk(rest: &mut Bytes) -> v1::Chunk {
    let data = rest.split_to(rest.len().min(CHUNK_BYTES));
    v1::Chunk { data, last: rest.is_empty() }
}

macro_rules! batch {
    ($batch:ty) => {
        impl Batch for $batch {
            #[allow(clippy::needless_update)]
            fn new(total: u64, programs: Vec<Bytes>, chunk: Option<v1::Chunk>) -> Self {
                Self { total, programs, chunk, ..Self::default() }
            }

            fn into_parts(self) -> (u64, Vec<Bytes>, Option<v1::Chunk>) {
                (self.total, self.programs, self.chunk)
            }
        }
    };
}

batch!(v1::CollectionBatch);
batch!(v1::BlobBatch);
