//! What the streams of programs and of records share.

use std::task::Poll;

use shaderd_client::{BlobStream, CollectionStream, Error, Progress, blocking};
use tokio::sync::Mutex;

use crate::error::{Fault, Result, contain, shaderd_status};
use crate::input::{self, required};
use crate::output::free;

/// Programs or records, in order of first use. Several threads may take from one at once. If the
/// daemon goes it gives `SHADERD_UNAVAILABLE`: open it again.
pub struct shaderd_stream {
    items: Mutex<Items>,
    /// Apart, so that a progress bar never waits for a thread that is taking an item.
    progress: std::sync::Mutex<Progress>,
    /// Its thread feeds the stream.
    _session: shaderd_client::Session,
}

pub enum Items {
    Programs(CollectionStream),
    Records(BlobStream),
    /// gRPC reports an error once, and then an ordinary end.
    Broken(Error),
}

impl Items {
    fn progress(&self) -> Option<Progress> {
        match self {
            Self::Programs(stream) => Some(stream.progress()),
            Self::Records(stream) => Some(stream.progress()),
            Self::Broken(_) => None,
        }
    }
}

impl shaderd_stream {
    pub fn new(session: &shaderd_client::Session, items: Items) -> Self {
        let progress = items.progress().unwrap_or_default().into();
        Self { items: items.into(), progress, _session: session.clone() }
    }
}

/// `take` gives `None` if the stream is of the other kind.
pub fn next<T>(
    stream: Option<&shaderd_stream>,
    wait_us: u32,
    take: impl AsyncFnOnce(&mut Items) -> Option<std::result::Result<Option<T>, Error>>,
) -> Result<T> {
    let stream = required("stream", stream)?;
    let next = async {
        let mut items = stream.items.lock().await;
        if let Items::Broken(error) = &*items {
            return Err(error.clone().into());
        }
        let taken = take(&mut items).await;
        if let (Some(now), Ok(mut progress)) = (items.progress(), stream.progress.lock()) {
            *progress = now;
        }
        let taken = taken.ok_or_else(|| input::invalid("stream", "is of the other kind"))?;
        let item = taken.inspect_err(|error| *items = Items::Broken(error.clone()))?;
        item.ok_or(Fault::Plain(shaderd_status::SHADERD_END, "the stream has ended"))
    };
    match blocking::wait_for(input::patience(wait_us), next) {
        Poll::Ready(item) => item,
        Poll::Pending => Err(Fault::pending()),
    }
}

/// How many items have been taken, and how many the whole stream has. It never waits.
#[unsafe(no_mangle)]
pub extern "C" fn shaderd_stream_progress(
    stream: Option<&shaderd_stream>,
    done: Option<&mut u64>,
    total: Option<&mut u64>,
) {
    let progress = contain(None, || stream?.progress.lock().ok().map(|it| *it)).unwrap_or_default();
    for (place, value) in [(done, progress.done), (total, progress.total)] {
        if let Some(place) = place {
            *place = value;
        }
    }
}

/// Cancels what is left of it. Its items stay valid until they are released.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn shaderd_stream_close(stream: *mut shaderd_stream) {
    // SAFETY: it came from a function that opens one.
    unsafe { free(stream) }
}
