//! shaderd's gRPC protocol.
//!
//! [`v1`] is generated from `shaderd/v1/*.proto`. Its messages convert from the types of
//! [`shaderd_guest`] with `From`, and to them with `TryFrom`, whose [`InvalidField`] names the
//! field at fault. [`Lookup`] and [`Reply`] are the checked forms of a request and its reply.

mod chunk;
mod collection;
mod convert;
mod lookup;

pub use chunk::{Batch, CHUNK_BYTES, responses};
pub use collection::{CollectionProgram, OpenCollection, Target};
pub use convert::{
    InvalidField, check_membership, decode_dependencies, decode_modules, encode_dependencies,
    encode_modules,
};
pub use lookup::{Lookup, Priority, Reply, StageFailure, StageOutput, StageQuestions};

/// The messages and the service. `StageOutput` holds its modules and dependencies still encoded:
/// see [`encode_modules`] and [`encode_dependencies`]. So does a [`Batch`] its programs.
#[allow(clippy::large_enum_variant)]
pub mod v1 {
    tonic::include_proto!("shaderd.v1");
}

/// The protocol's encoded descriptors, for gRPC reflection.
pub const FILE_DESCRIPTOR_SET: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/descriptors.bin"));

/// The largest encoded request that the daemon reads. A larger one ends its stream.
pub const MAX_REQUEST_BYTES: usize = 32 << 20;
