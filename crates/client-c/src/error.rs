//! Statuses, the last error, and the barrier that stops a panic.

use std::cell::RefCell;
use std::ffi::c_char;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr;

use shaderd_client::{Error, StageFailure};

use crate::enums::{Numbered, shaderd_failure_kind, shaderd_feature, shaderd_stage};
use crate::output::Arena;

/// After any but `SHADERD_OK`, `shaderd_last_error` says more. Treat one that you do not know as
/// `SHADERD_UNAVAILABLE`.
#[repr(u32)]
#[derive(Clone, Copy)]
pub enum shaderd_status {
    SHADERD_OK = 0,
    /// The time that you gave is up. The work goes on: call again.
    SHADERD_PENDING = 1,
    /// The cache does not have it.
    SHADERD_MISS = 2,
    /// The stream has no more.
    SHADERD_END = 3,
    /// A stage cannot be translated.
    SHADERD_FAILED = 4,
    /// A question that the translation needs got no answer.
    SHADERD_UNANSWERED = 5,
    /// No daemon can be reached or started. The client keeps trying in the background.
    SHADERD_UNAVAILABLE = 6,
    /// The daemon has not answered within `shaderd_options::timeout_ms`.
    SHADERD_TIMEOUT = 7,
    /// Too many writes are waiting for the daemon. This one was dropped.
    SHADERD_QUEUE_FULL = 8,
    /// An argument or an answer makes no sense, or is over a limit.
    SHADERD_INVALID_ARGUMENT = 9,
    /// The daemon could not do it, as when its disk is full.
    SHADERD_DAEMON_ERROR = 10,
    /// A fault in this library.
    SHADERD_INTERNAL_ERROR = 11,
}

/// Fields that do not apply are zero.
#[repr(C)]
pub struct shaderd_error {
    pub status: shaderd_status,
    /// For `SHADERD_FAILED` and `SHADERD_UNANSWERED`.
    pub stage: shaderd_stage,
    /// All of it in one line, for people. Never `NULL`.
    pub message: *const c_char,
    pub failure_kind: shaderd_failure_kind,
    /// The feature for want of which the shader is unsupported.
    pub missing_feature: shaderd_feature,
    /// The mnemonic of the instruction at fault.
    pub instruction: *const c_char,
    /// Bytes from the start of the shader's code to the fault, if `has_offset`.
    pub offset: u32,
    pub has_offset: bool,
}

pub type Result<T = ()> = std::result::Result<T, Fault>;

/// Every outcome but success. It becomes text only if the caller asks, since it may recur at each draw.
pub enum Fault {
    Client(Error),
    Argument(String),
    Plain(shaderd_status, &'static str),
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self::Client(error)
    }
}

impl Fault {
    pub fn pending() -> Self {
        Self::Plain(shaderd_status::SHADERD_PENDING, "the daemon has not answered yet")
    }

    fn status(&self) -> shaderd_status {
        use shaderd_status::*;
        match self {
            Self::Plain(status, _) => *status,
            Self::Argument(_) => SHADERD_INVALID_ARGUMENT,
            Self::Client(error) => match error {
                Error::Miss(_) => SHADERD_MISS,
                Error::Failed(_) => SHADERD_FAILED,
                Error::Unanswered { .. } => SHADERD_UNANSWERED,
                Error::Timeout(_) => SHADERD_TIMEOUT,
                Error::QueueFull => SHADERD_QUEUE_FULL,
                Error::InvalidOptions(_) | Error::InvalidRequest(_) | Error::TooLarge(_) => {
                    SHADERD_INVALID_ARGUMENT
                }
                Error::Daemon(_) | Error::InvalidReply(_) => SHADERD_DAEMON_ERROR,
                Error::Thread(_) | Error::Panic => SHADERD_INTERNAL_ERROR,
                _ => SHADERD_UNAVAILABLE,
            },
        }
    }

    pub fn view(&self, arena: &mut Arena) -> *const shaderd_error {
        let message = match self {
            Self::Client(error) => arena.text(&error.to_string()),
            Self::Argument(message) => arena.text(message),
            Self::Plain(_, message) => arena.text(message),
        };
        let (stage, failure) = match self {
            Self::Client(Error::Failed(StageFailure { stage, failure })) => {
                (stage.number(), Some(failure))
            }
            Self::Client(Error::Unanswered { stage, .. }) => (stage.number(), None),
            _ => (0, None),
        };
        let instruction = failure.and_then(|failure| failure.instruction.as_ref());
        let offset = failure.and_then(|failure| failure.offset);
        let error = shaderd_error {
            status: self.status(),
            stage,
            message,
            failure_kind: failure.map_or(0, |failure| failure.kind.number()),
            missing_feature: failure.and_then(|it| it.missing_feature).map_or(0, Numbered::number),
            instruction: instruction.map_or(ptr::null(), |mnemonic| arena.text(mnemonic)),
            offset: offset.unwrap_or(0),
            has_offset: offset.is_some(),
        };
        arena.one(error)
    }
}

struct LastError {
    fault: Fault,
    view: Option<(*const shaderd_error, Arena)>,
}

thread_local! {
    static LAST_ERROR: RefCell<LastError> = const {
        let fault = Fault::Plain(shaderd_status::SHADERD_OK, "no call has failed");
        RefCell::new(LastError { fault, view: None })
    };
}

/// Runs the body of an exported function.
pub fn guard(body: impl FnOnce() -> Result) -> shaderd_status {
    let panicked = Fault::Plain(shaderd_status::SHADERD_INTERNAL_ERROR, "libshaderd has panicked");
    let Err(fault) = catch_unwind(AssertUnwindSafe(body)).unwrap_or(Err(panicked)) else {
        return shaderd_status::SHADERD_OK;
    };
    let status = fault.status();
    let _ = LAST_ERROR.try_with(|last| last.replace(LastError { fault, view: None }));
    status
}

/// The same, for one that has no status to return.
pub fn contain<T>(fallback: T, body: impl FnOnce() -> T) -> T {
    catch_unwind(AssertUnwindSafe(body)).unwrap_or(fallback)
}

struct Forgotten(shaderd_error);

// SAFETY: it is never written, and points only to a static string.
unsafe impl Sync for Forgotten {}

/// For a C++ destructor that runs after those of its thread's variables.
static FORGOTTEN: Forgotten = Forgotten(shaderd_error {
    status: shaderd_status::SHADERD_INTERNAL_ERROR,
    stage: 0,
    message: c"an ending thread keeps no error".as_ptr(),
    failure_kind: 0,
    missing_feature: 0,
    instruction: ptr::null(),
    offset: 0,
    has_offset: false,
});

/// About this thread's last status other than `SHADERD_OK`, and valid until its next. Never `NULL`.
#[unsafe(no_mangle)]
pub extern "C" fn shaderd_last_error() -> *const shaderd_error {
    let view = |last: &RefCell<LastError>| {
        let LastError { fault, view } = &mut *last.borrow_mut();
        let make = || {
            let mut arena = Arena::default();
            (fault.view(&mut arena), arena)
        };
        view.get_or_insert_with(make).0
    };
    contain(None, || LAST_ERROR.try_with(view).ok()).unwrap_or(&FORGOTTEN.0)
}
