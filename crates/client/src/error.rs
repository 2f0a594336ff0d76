use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use shaderd_guest::{Question, Stage};
use shaderd_proto::{InvalidField, MAX_REQUEST_BYTES, StageFailure};
use tonic::Code;

#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// There is no socket, or nothing listens on it.
    #[error("no daemon is listening at {socket:?}")]
    NotRunning { socket: PathBuf },
    #[error("cannot connect to {socket:?}: {cause}")]
    Connect { socket: PathBuf, cause: Arc<io::Error> },
    /// Whoever listens would see the guest's code, and choose what the GPU runs.
    #[error("{socket:?} is served by another user (uid {uid})")]
    ForeignUser { socket: PathBuf, uid: u32 },
    #[error("cannot start the daemon: {0}")]
    Start(String),
    #[error("the daemon has not answered in {0:?}")]
    Timeout(Duration),
    /// The [`Options`](crate::Options), or the variables that stand in for them, make no sense.
    #[error("invalid options: {0}")]
    InvalidOptions(String),
    /// The daemon has gone or is stopping. The next call connects afresh, and a lookup is safe to
    /// repeat.
    #[error("the daemon is unavailable: {0}")]
    Unavailable(String),
    /// The request makes no sense, whatever its code holds.
    #[error("invalid request: {0}")]
    InvalidRequest(String),
    #[error("the request has {0} bytes, and the limit is {MAX_REQUEST_BYTES}")]
    TooLarge(usize),
    /// The daemon could not carry out a sound request.
    #[error("the daemon reports: {0}")]
    Daemon(String),
    #[error("the daemon's reply makes no sense: {0}")]
    InvalidReply(String),
    /// The daemon has not kept up with a session's writes, or cannot be reached.
    #[error("{} MiB of writes are waiting for the daemon", crate::session::OUTBOX_BYTES >> 20)]
    QueueFull,
    #[error("cannot start the client's thread: {0}")]
    Thread(Arc<io::Error>),
    #[error("the client's thread has panicked")]
    Panic,
    /// A stage cannot be translated.
    #[error(transparent)]
    Failed(StageFailure),
    /// The callback had no answer.
    #[error("the {stage} stage needs {question}")]
    Unanswered { stage: Stage, question: Question },
    /// A cache-only lookup lacks these stages.
    #[error("the program is not in the cache")]
    Miss(Vec<Stage>),
}

impl Error {
    pub(crate) fn from_status(status: &tonic::Status) -> Self {
        let message = status.message().to_owned();
        // A status that the daemon sent has no source. One with a source is the transport's.
        let from_transport = std::error::Error::source(status).is_some();
        match status.code() {
            _ if from_transport => Self::Unavailable(message),
            Code::Unavailable | Code::Cancelled => Self::Unavailable(message),
            Code::InvalidArgument => Self::InvalidRequest(message),
            code if message.is_empty() => Self::Daemon(code.description().to_owned()),
            _ => Self::Daemon(message),
        }
    }

    pub(crate) fn from_field(field: InvalidField) -> Self {
        Self::InvalidReply(field.to_string())
    }
}
