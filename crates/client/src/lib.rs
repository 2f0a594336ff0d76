//! Asks the shaderd daemon for the SPIR-V of guest GPU shaders.
//!
//! ```no_run
//! use shaderd_client::guest::{Guest, Request, Shader, Stage};
//! use shaderd_client::{Client, Lookup, default_socket_path};
//!
//! # async fn example() -> Result<(), Box<dyn std::error::Error>> {
//! let client = Client::connect(default_socket_path()).await?;
//! let shader = Shader::new(Guest::D3d, Stage::Fragment, std::fs::read("pixel.dxbc")?);
//! let mut lookup = Lookup::new(Request::new(vec![shader]));
//!
//! // The callback answers questions about guest state. This shader raises none.
//! for output in client.resolve(&mut lookup, |_stage, _question| None).await? {
//!     for module in output.modules {
//!         println!("{}: {} bytes of SPIR-V", module.stage, module.spirv.len());
//!         for binding in module.recipe.bindings {
//!             println!("bind {} at {:?}", binding.source, binding.at);
//!         }
//!     }
//! }
//! # Ok(())
//! # }
//! ```
//!
//! The client runs on Tokio. It sets no deadline: wrap a call in `tokio::time::timeout`.

mod admin;
mod batches;
mod blobs;
mod client;
mod collections;
mod connect;
mod error;
mod options;
mod platform;
mod resolve;
mod stream;

pub use admin::TransferError;
pub use batches::Progress;
pub use blobs::{BlobKey, BlobProgram, BlobPut, BlobStream, BlobVariant, OpenBlobs};
pub use client::Client;
pub use collections::{
    Attachment, CollectionProgram, CollectionStream, OpenCollection, Target, VersionWatch,
};
pub use error::Error;
pub use options::Options;
pub use platform::default_socket_path;
#[doc(hidden)]
pub use platform::{Transport, directories, installed_daemon};
pub use resolve::Supply;
pub use shaderd_guest as guest;
pub use shaderd_proto::v1::{CodegenVersion, HelloResponse as DaemonInfo, StatsResponse as Stats};
pub use shaderd_proto::{Lookup, Priority, Reply, StageFailure, StageOutput, StageQuestions};
