//! Writes that their caller does not wait for.
//!
//! Each is held until the daemon has made it durable, so that one which dies loses none.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use parking_lot::Mutex;
use prost::Message;
use shaderd_proto::MAX_REQUEST_BYTES;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc, oneshot};
use tokio::time::{Instant, timeout_at};

use super::supervisor::Supervisor;
use crate::{BlobPut, Client, Error, Lookup};

/// What all held writes may add up to.
pub(crate) const OUTBOX_BYTES: usize = 128 << 20;
/// What a write costs beyond its data.
const OVERHEAD_BYTES: usize = 256;
/// A batch of puts ends once it has this much.
const BATCH_BYTES: usize = 1 << 20;
/// How soon a write is made durable, or tried again.
const HOLD_TIME: Duration = Duration::from_secs(1);

pub(super) enum Write {
    Put(BlobPut),
    /// A program, with an attachment.
    Store(Lookup),
}

enum Command {
    Write(Box<Held>),
    /// Reports when all that came before it has been sent, and perhaps made durable.
    Barrier {
        durable: bool,
        done: oneshot::Sender<Result<(), Error>>,
    },
}

struct Held {
    write: Write,
    room: OwnedSemaphorePermit,
}

pub(super) struct Outbox {
    commands: mpsc::UnboundedSender<Command>,
    room: Arc<Semaphore>,
    /// How many writes no daemon has yet taken.
    unsent: Arc<AtomicUsize>,
}

impl Outbox {
    /// The future does the sending.
    pub fn new(supervisor: Arc<Supervisor>) -> (Self, impl Future<Output = ()>) {
        let (commands, queue) = mpsc::unbounded_channel();
        let (room, unsent) = (Arc::new(Semaphore::new(OUTBOX_BYTES)), Arc::default());
        let sender =
            Sender { supervisor, room: room.clone(), held: Vec::new(), sent: Mutex::default() };
        (Self { commands, room, unsent: Arc::clone(&unsent) }, sender.run(queue, unsent))
    }

    pub fn push(&self, write: Write) -> Result<(), Error> {
        let bytes = OVERHEAD_BYTES + write.bytes();
        if bytes > MAX_REQUEST_BYTES {
            return Err(Error::TooLarge(bytes));
        }
        let room = self.room.clone().try_acquire_many_owned(bytes as u32);
        let held = Held { write, room: room.map_err(|_| Error::QueueFull)? };
        self.unsent.fetch_add(1, SeqCst);
        self.commands.send(Command::Write(held.into())).map_err(|_| Error::Panic)
    }

    pub fn is_empty(&self) -> bool {
        self.room.available_permits() == OUTBOX_BYTES
    }

    /// Lets a read see the writes before it.
    pub async fn send(&self) -> Result<(), Error> {
        if self.unsent.load(SeqCst) == 0 { Ok(()) } else { self.barrier(false).await }
    }

    pub async fn flush(&self) -> Result<(), Error> {
        self.barrier(true).await
    }

    async fn barrier(&self, durable: bool) -> Result<(), Error> {
        let (done, result) = oneshot::channel();
        let _ = self.commands.send(Command::Barrier { durable, done });
        result.await.unwrap_or(Err(Error::Panic))
    }
}

impl Write {
    fn bytes(&self) -> usize {
        match self {
            Self::Put(put) => put.encoded_len(),
            Self::Store(lookup) => {
                let code = lookup.request.shaders.iter().map(|shader| shader.code.len());
                code.chain(lookup.attachment.iter().map(Message::encoded_len)).sum()
            }
        }
    }
}

struct Sender {
    supervisor: Arc<Supervisor>,
    room: Arc<Semaphore>,
    held: Vec<Held>,
    sent: Mutex<Sent>,
}

#[derive(Default)]
struct Sent {
    /// The connection that has taken the first `count` of the held writes.
    to: Option<Client>,
    count: usize,
    /// Why the daemon refused a write, for the next flush to report.
    refusal: Option<Error>,
}

impl Sender {
    async fn run(mut self, mut queue: mpsc::UnboundedReceiver<Command>, unsent: Arc<AtomicUsize>) {
        let (mut due, mut untaken) = (None, 0);
        loop {
            let mut commands = Vec::new();
            let receive = queue.recv_many(&mut commands, 4096);
            let received = match due {
                Some(due) => timeout_at(due, receive).await.ok(),
                None => Some(receive.await),
            };
            if received == Some(0) {
                return;
            }
            let mut barriers = Vec::new();
            for command in commands {
                match command {
                    Command::Write(held) => {
                        self.held.push(*held);
                        untaken += 1;
                    }
                    Command::Barrier { durable, done } => barriers.push((durable, done)),
                }
            }
            let durable = barriers.iter().any(|&(durable, _)| durable)
                || due.is_some_and(|due| due <= Instant::now())
                || self.room.available_permits() < OUTBOX_BYTES / 2;
            let result = self
                .supervisor
                .call(self.supervisor.timeout(), |to| self.deliver(to, durable))
                .await;
            if result.is_ok() {
                unsent.fetch_sub(std::mem::take(&mut untaken), SeqCst);
            }
            if durable {
                due = None;
                if result.is_ok() {
                    self.held.clear();
                    self.sent.get_mut().count = 0;
                }
            }
            if !self.held.is_empty() {
                due.get_or_insert(Instant::now() + HOLD_TIME);
            }
            let is_asked = result.is_ok() && barriers.iter().any(|&(durable, _)| durable);
            let refusal = self.sent.get_mut().refusal.take_if(|_| is_asked);
            for (durable, done) in barriers {
                let _ = done.send(refusal.clone().filter(|_| durable).map_or(result.clone(), Err));
            }
        }
    }

    /// Fails only if the daemon goes. It may be called again then.
    async fn deliver(&self, client: Client, durable: bool) -> Result<(), Error> {
        let mut next = {
            let mut sent = self.sent.lock();
            if !sent.to.replace(client.clone()).is_some_and(|to| to.is(&client)) {
                sent.count = 0;
            }
            sent.count
        };
        while let Some(first) = self.held.get(next) {
            let (count, result) = match &first.write {
                Write::Store(lookup) => (1, client.store(lookup).await.map(drop)),
                Write::Put(_) => {
                    let puts = batch(&self.held[next..]);
                    (puts.len(), client.put_blobs(puts).await)
                }
            };
            self.note(result)?;
            next += count;
            self.sent.lock().count = next;
        }
        if durable { self.note(client.flush().await) } else { Ok(()) }
    }

    fn note(&self, result: Result<(), Error>) -> Result<(), Error> {
        match result {
            Ok(()) | Err(Error::Unavailable(_)) => return result,
            Err(refusal) => self.sent.lock().refusal = Some(refusal),
        }
        Ok(())
    }
}

/// The puts at the front: the first, and as many more as fit.
fn batch(held: &[Held]) -> Vec<BlobPut> {
    let (mut puts, mut bytes) = (Vec::new(), 0);
    for Held { write, room } in held {
        bytes += room.num_permits();
        match write {
            Write::Put(put) if puts.is_empty() || bytes <= BATCH_BYTES => puts.push(put.clone()),
            _ => break,
        }
    }
    puts
}
