//! Single flight: at most one job for each key is queued or running, and others wait for it.

use std::collections::HashMap;
use std::hash::Hash;
use std::io;
use std::num::NonZeroUsize;
use std::sync::Arc;

use parking_lot::Mutex;
use shaderd_proto::Priority;
use tokio::sync::watch;

use crate::pool::{self, Owner, Pool, Ticket};

struct Flight<T> {
    priority: Priority,
    ticket: Ticket,
    waiters: usize,
    result: watch::Receiver<Option<T>>,
}

type Board<K, T> = Arc<Mutex<HashMap<K, Flight<T>>>>;

/// Each priority has its own workers, so a live job never waits for one to come free of other work.
pub struct Flights<K, T> {
    live: Pool,
    background: Pool,
    board: Board<K, T>,
}

pub struct Landed<T> {
    /// `None` if the job panicked.
    pub result: Option<T>,
    /// Whether it was the caller's job that ran.
    pub own: bool,
}

/// Takes a flight off the board, however its job ends.
struct Landing<K: Eq + Hash, T>(Board<K, T>, K);

impl<K: Eq + Hash, T> Drop for Landing<K, T> {
    fn drop(&mut self) {
        self.0.lock().remove(&self.1);
    }
}

/// The last to give up on a flight that has not begun cancels it.
struct Waiter<'a, K: Eq + Hash, T> {
    flights: &'a Flights<K, T>,
    key: K,
    result: watch::Receiver<Option<T>>,
}

impl<K: Eq + Hash, T> Drop for Waiter<'_, K, T> {
    fn drop(&mut self) {
        let mut board = self.flights.board.lock();
        let own = board.get_mut(&self.key).filter(|it| it.result.same_channel(&self.result));
        let Some(flight) = own else { return };
        flight.waiters -= 1;
        if flight.waiters == 0
            && let Some(_job) = self.flights.pool(flight.priority).withdraw(flight.ticket)
        {
            board.remove(&self.key);
        }
    }
}

impl<K, T> Flights<K, T> {
    pub fn new(workers: NonZeroUsize) -> io::Result<Self> {
        Ok(Self {
            live: Pool::new(workers, pool::Priority::Live)?,
            background: Pool::new(workers, pool::Priority::Background)?,
            board: Arc::default(),
        })
    }

    pub fn pool(&self, priority: Priority) -> &Pool {
        match priority {
            Priority::Live => &self.live,
            Priority::Background => &self.background,
        }
    }

    pub fn pending(&self) -> usize {
        self.board.lock().len()
    }
}

impl<K, T> Flights<K, T>
where
    K: Copy + Eq + Hash + Send + 'static,
    T: Clone + Send + Sync + 'static,
{
    /// Waits for the flight of `key`, or for `job` if there is none.
    pub async fn join_or_start(
        &self,
        key: K,
        owner: &Owner,
        priority: Priority,
        job: impl FnOnce() -> T + Send + 'static,
    ) -> Landed<T> {
        let mut own = false;
        let mut waiter = {
            let mut board = self.board.lock();
            let flight = board.entry(key).or_insert_with(|| {
                own = true;
                self.start(key, owner, priority, job)
            });
            if (priority, flight.priority) == (Priority::Live, Priority::Background)
                && let Some(job) = self.background.withdraw(flight.ticket)
            {
                (flight.priority, flight.ticket) = (priority, self.live.submit(owner, job));
            }
            flight.waiters += 1;
            Waiter { flights: self, key, result: flight.result.clone() }
        };
        let result = waiter.result.wait_for(Option::is_some).await.ok().and_then(|it| it.clone());
        Landed { result, own }
    }

    fn start(
        &self,
        key: K,
        owner: &Owner,
        priority: Priority,
        job: impl FnOnce() -> T + Send + 'static,
    ) -> Flight<T> {
        let ((sender, result), board) = (watch::channel(None), self.board.clone());
        let fly = move || {
            let landing = Landing(board, key);
            let outcome = job();
            // First, so that a waiter who cannot use the outcome may start afresh.
            drop(landing);
            sender.send_replace(Some(outcome));
        };
        let ticket = self.pool(priority).submit(owner, Box::new(fly));
        Flight { priority, ticket, waiters: 0, result }
    }
}
