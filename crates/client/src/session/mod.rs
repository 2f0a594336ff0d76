//! What an emulator holds for as long as it runs.

mod conditions;
mod flights;
mod outbox;
mod program;
mod supervisor;
mod table;

use std::sync::Arc;
use std::thread::{self, JoinHandle};

use shaderd_guest::Guest;
use shaderd_proto::{InvalidField, check_membership};
use tokio::runtime::{self, Handle};
use tokio::sync::oneshot;

pub(crate) use self::outbox::OUTBOX_BYTES;
use self::outbox::{Outbox, Write};
pub use self::program::Program;
use self::supervisor::Supervisor;
use crate::{
    Attachment, BlobKey, BlobPut, BlobStream, BlobVariant, Client, CollectionStream, DaemonInfo,
    Error, Lookup, OpenBlobs, OpenCollection, Options, StageOutput, blocking,
};

/// A connection to the daemon that looks after itself. Clones share it, and any thread may use it.
///
/// It starts the daemon if need be, gives each call a deadline, and repeats one that a restart cut
/// short. While no daemon can be had its calls fail at once, and it keeps trying by itself.
///
/// It has a thread of its own, so its futures run on any executor, or under [`blocking::wait`].
#[derive(Clone)]
pub struct Session(Arc<Inner>);

struct Inner {
    supervisor: Arc<Supervisor>,
    outbox: Outbox,
    runtime: Handle,
    /// The thread ends when the sender is dropped.
    thread: Option<(oneshot::Sender<()>, JoinHandle<()>)>,
}

/// A program's output for one state of the guest.
#[derive(Clone, Debug)]
pub struct Translation {
    /// In the order of the program's shaders.
    pub stages: Vec<StageOutput>,
    lookup: Arc<Lookup>,
}

impl Session {
    /// Returns at once, and connects in the background.
    pub fn new(options: &Options) -> Result<Self, Error> {
        let supervisor = Arc::new(Supervisor::new(options.route()?));
        let (outbox, sending) = Outbox::new(supervisor.clone());
        let (stop, stopped) = oneshot::channel();
        let start = || {
            let runtime = runtime::Builder::new_current_thread().enable_all().build()?;
            let (handle, supervisor) = (runtime.handle().clone(), supervisor.clone());
            handle.spawn(async move { supervisor.maintain().await });
            handle.spawn(sending);
            let thread = thread::Builder::new().name("shaderd-client".into());
            Ok((handle, thread.spawn(move || drop(runtime.block_on(stopped)))?))
        };
        let (runtime, thread) = start().map_err(|cause| Error::Thread(Arc::new(cause)))?;
        Ok(Self(Arc::new(Inner { supervisor, outbox, runtime, thread: Some((stop, thread)) })))
    }

    /// Waits for the connection, and tries afresh if the last attempt failed. No other call needs
    /// this first: it is for showing the user whether the daemon can be had.
    pub async fn connect(&self) -> Result<DaemonInfo, Error> {
        self.supervisor().retry();
        Ok(self.supervisor().client().await?.daemon().clone())
    }

    /// Rises when the guest's codegen version changes, which empties the tables of its programs.
    pub fn generation(&self, guest: Guest) -> u64 {
        self.supervisor().generation(guest)
    }

    /// Queues the emulator's own data, such as a pipeline's state, to be kept with the program in
    /// its collection. It never waits.
    pub fn attach(&self, translation: &Translation, attachment: Attachment) -> Result<(), Error> {
        check_membership(&translation.lookup.collection, Some(&attachment)).map_err(invalid)?;
        let mut lookup = Lookup::clone(&translation.lookup);
        lookup.attachment = Some(attachment);
        self.0.outbox.push(Write::Store(lookup))
    }

    /// See [`Client::open_collection`]. If the daemon goes, the stream fails: open it again.
    pub async fn open_collection(&self, open: OpenCollection) -> Result<CollectionStream, Error> {
        self.call(open, |client, open| async move { client.open_collection(&open).await }).await
    }

    /// Queues the output or source of the emulator's own translator. It never waits, and holds the
    /// put until a daemon has made it durable.
    pub fn put(&self, put: BlobPut) -> Result<(), Error> {
        put.check().map_err(invalid)?;
        self.0.outbox.push(Write::Put(put))
    }

    /// Every variant under `key`, the latest first, those of this session's earlier puts included.
    pub async fn get(&self, key: BlobKey) -> Result<Vec<BlobVariant>, Error> {
        self.call(key, |client, key| async move { client.get_blobs(&key).await }).await
    }

    /// See [`Client::open_blobs`]. If the daemon goes, the stream fails: open it again.
    pub async fn open_blobs(&self, open: OpenBlobs) -> Result<BlobStream, Error> {
        self.call(open, |client, open| async move { client.open_blobs(open).await }).await
    }

    /// Returns once all earlier lookups, puts and attachments are durable. It fails if the daemon
    /// has refused one of those since the last flush.
    pub async fn flush(&self) -> Result<(), Error> {
        self.supervisor().retry();
        self.0.outbox.flush().await
    }

    /// A read, which sees this session's writes.
    async fn call<A, T, F>(&self, argument: A, call: fn(Client, A) -> F) -> Result<T, Error>
    where
        A: Clone + Send + Sync + 'static,
        T: Send + 'static,
        F: Future<Output = Result<T, Error>> + Send + 'static,
    {
        self.0.outbox.send().await?;
        let supervisor = self.supervisor().clone();
        let task = self.0.runtime.spawn(async move {
            supervisor.call(supervisor.timeout(), |client| call(client, argument.clone())).await
        });
        task.await.unwrap_or(Err(Error::Panic))
    }

    fn supervisor(&self) -> &Arc<Supervisor> {
        &self.0.supervisor
    }

    fn spawn(&self, task: impl Future<Output = ()> + Send + 'static) {
        self.0.runtime.spawn(task);
    }
}

fn invalid(field: InvalidField) -> Error {
    Error::InvalidRequest(field.to_string())
}

/// Gives queued writes until the deadline to become durable.
impl Drop for Inner {
    fn drop(&mut self) {
        let Some((stop, thread)) = self.thread.take() else { return };
        if thread.thread().id() != thread::current().id() {
            if !self.outbox.is_empty() {
                let _ = blocking::wait_for(self.supervisor.timeout(), self.outbox.flush());
            }
            drop(stop);
            let _ = thread.join();
        }
    }
}
