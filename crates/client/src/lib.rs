//! Asks the shaderd daemon for the SPIR-V of guest GPU shaders.
//!
//! An emulator holds a [`Session`], and a [`Program`] for each set of linked shaders:
//!
//! ```no_run
//! use std::task::Poll;
//! use std::time::Duration;
//!
//! use shaderd_client::guest::{Guest, Request, Shader, Stage};
//! use shaderd_client::{Lookup, Options, Program, Session};
//!
//! # fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let session = Session::new(&Options::default())?;
//! let shader = Shader::new(Guest::D3d, Stage::Fragment, std::fs::read("pixel.dxbc")?);
//! let program: Program = Program::new(&session, Lookup::new(Request::new(vec![shader])))?;
//!
//! // At each draw. The callback answers questions about guest state: this shader raises none.
//! match program.poll(Duration::from_millis(2), |_stage, _question| None) {
//!     Poll::Ready(Ok(translation)) => {
//!         for binding in &translation.stages[0].modules[0].recipe.bindings {
//!             println!("bind {} at {:?}", binding.source, binding.at);
//!         }
//!     }
//!     Poll::Ready(Err(error)) => println!("use your own translator: {error}"),
//!     Poll::Pending => println!("skip this draw"),
//! }
//! # Ok(())
//! # }
//! ```
//!
//! A session's calls are async on any executor, and [`blocking`] waits for them without one.
//!
//! Beneath it is [`Client`], which has each call of the protocol and nothing more: it runs on the
//! caller's Tokio runtime, keeps no table, and sets no deadline.

mod admin;
mod batches;
mod blobs;
pub mod blocking;
mod client;
mod collections;
mod connect;
mod error;
mod options;
mod platform;
mod remote;
mod resolve;
mod session;
mod stream;

pub use admin::TransferError;
pub use batches::Progress;
pub use blobs::{BlobKey, BlobProgram, BlobPut, BlobStream, BlobVariant, OpenBlobs};
pub use client::Client;
pub use collections::{
    Attachment, CollectionProgram, CollectionStream, OpenCollection, PackedProgram, Target,
    VersionWatch,
};
pub use error::Error;
pub use options::Options;
pub use platform::default_socket_path;
#[doc(hidden)]
pub use platform::{Transport, directories, installed_daemon};
pub use resolve::Supply;
pub use session::{Program, Session, Translation};
pub use shaderd_guest as guest;
pub use shaderd_proto::v1::{CodegenVersion, HelloResponse as DaemonInfo, StatsResponse as Stats};
pub use shaderd_proto::{Lookup, Priority, Reply, StageFailure, StageOutput, StageQuestions};
