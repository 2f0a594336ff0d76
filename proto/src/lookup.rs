//! A lookup and its reply, in the shared vocabulary.

use bytes::Bytes;
use shaderd_guest::{Dependency, Digest, Failure, Identity, Module, Question, Request, Stage};

use crate::v1::Attachment;

/// How urgent a translation is. The more urgent sorts first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Priority {
    /// A draw is waiting.
    #[default]
    Live,
    /// Nobody is waiting, as in pre-warming.
    Background,
}

/// A [`Request`], and how to go about it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Lookup {
    pub request: Request,
    /// Stages that travel as a digest alone. Their `code` is not sent, and arrives empty.
    pub digests: Vec<(Stage, Digest)>,
    pub priority: Priority,
    /// Translate nothing: reply [`Reply::Miss`] if the cache lacks a stage.
    pub cache_only: bool,
    /// Leave the modules and dependencies out of [`Reply::Done`].
    pub omit_output: bool,
    /// The collection that the program joins. Empty means the default one.
    pub collection: String,
    pub attachment: Option<Attachment>,
}

impl Lookup {
    /// A live lookup that sends all its code.
    pub fn new(request: Request) -> Self {
        Self { request, ..Self::default() }
    }

    /// A background lookup that only fills the cache.
    pub fn prewarm(request: Request) -> Self {
        Self { priority: Priority::Background, omit_output: true, ..Self::new(request) }
    }

    #[must_use]
    pub fn with_priority(self, priority: Priority) -> Self {
        Self { priority, ..self }
    }

    #[must_use]
    pub fn cache_only(self) -> Self {
        Self { cache_only: true, ..self }
    }

    #[must_use]
    pub fn in_collection(self, name: impl Into<String>) -> Self {
        Self { collection: name.into(), ..self }
    }

    /// Keeps the client's own `data` with the program. `format` says how to read it.
    #[must_use]
    pub fn with_attachment(self, format: impl Into<String>, data: impl Into<Bytes>) -> Self {
        Self { attachment: Some(Attachment { format: format.into(), data: data.into() }), ..self }
    }

    /// Names a stage by the digest from an earlier reply, in place of its code.
    #[must_use]
    pub fn by_digest(mut self, stage: Stage, digest: Digest) -> Self {
        self.digests.retain(|&(named, _)| named != stage);
        self.digests.push((stage, digest));
        self
    }

    /// The digest that stands in for a stage's code, if one does.
    pub fn digest(&self, stage: Stage) -> Option<Digest> {
        self.digests.iter().find(|&&(named, _)| named == stage).map(|&(_, digest)| digest)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reply {
    /// One output for each shader, in the request's order.
    Done(Vec<StageOutput>),
    /// Answer these, and ask again. A stage whose digest was not enough asks for
    /// [`Question::Code`] of length 0.
    Needs(Vec<StageQuestions>),
    Failed(StageFailure),
    /// The lookup was cache-only, and these stages would have to be translated.
    Miss(Vec<Stage>),
}

/// What one shader became.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct StageOutput {
    pub stage: Stage,
    pub identity: Identity,
    /// This request caused no translation: the output was in the cache, or already being made.
    pub hit: bool,
    pub modules: Vec<Module>,
    /// The output is right for this code wherever these hold.
    pub dependencies: Vec<Dependency>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StageQuestions {
    pub stage: Stage,
    pub questions: Vec<Question>,
}

/// The first stage of a program that cannot be translated.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{stage} stage: {failure}")]
pub struct StageFailure {
    pub stage: Stage,
    pub failure: Failure,
}
