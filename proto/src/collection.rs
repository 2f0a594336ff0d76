//! Opening a collection, in the shared vocabulary.

use shaderd_guest::{Guest, Host, Layout};

use crate::Reply;
use crate::v1::Attachment;

/// What output is made for.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Target {
    pub host: Host,
    pub layout: Layout,
}

/// Which collection to stream, and how.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct OpenCollection {
    /// Empty means the default collection.
    pub collection: String,
    pub target: Target,
    /// Translate nothing: a program that the cache lacks comes as [`Reply::Miss`].
    pub cache_only: bool,
    /// Leave the modules and dependencies out of [`Reply::Done`].
    pub omit_output: bool,
    /// Modules may travel compressed, as they are stored.
    pub accept_zstd: bool,
}

impl OpenCollection {
    /// All of a collection's output, translating what the cache lacks.
    pub fn new(collection: impl Into<String>, target: Target) -> Self {
        Self { collection: collection.into(), target, accept_zstd: true, ..Self::default() }
    }
}

/// One program of a collection.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct CollectionProgram {
    pub guest: Guest,
    /// What a lookup with the stored code and facts gets, with the stages in pipeline order.
    pub reply: Reply,
    /// In order of first use.
    pub attachments: Vec<Attachment>,
}
