//! Single flight: at most one job for each key is queued or running, and others wait for it.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::watch;

use crate::pool::{Pool, Priority, Ticket};

struct Flight<T> {
    ticket: Ticket,
    result: watch::Receiver<Option<T>>,
    waiters: usize,
}

type Board<K, T> = Arc<Mutex<HashMap<K, Flight<T>>>>;

pub struct Flights<K, T> {
    pool: Pool,
    board: Board<K, T>,
}

pub struct Landed<T> {
    /// `None` if the job panicked, or was just being withdrawn.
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

/// One caller's interest in a flight.
struct Waiter<'a, K: Eq + Hash, T>(&'a Flights<K, T>, K, Ticket);

impl<K: Eq + Hash, T> Drop for Waiter<'_, K, T> {
    fn drop(&mut self) {
        let Self(flights, key, ticket) = self;
        let mut board = flights.board.lock();
        let Some(flight) = board.get_mut(key).filter(|it| it.ticket == *ticket) else { return };
        flight.waiters -= 1;
        let unwanted = (flight.waiters == 0).then(|| flights.pool.withdraw(*ticket));
        // In this order, since the job holds the flight's `Landing`.
        drop(board);
        drop(unwanted);
    }
}

impl<K, T> Flights<K, T>
where
    K: Copy + Eq + Hash + Send + 'static,
    T: Clone + Send + Sync + 'static,
{
    pub fn new(pool: Pool) -> Self {
        Self { pool, board: Arc::default() }
    }

    pub fn pending(&self) -> usize {
        self.board.lock().len()
    }

    /// Waits for the flight of `key`, or for `job` if there is none.
    /// If all who wait for a queued job give up, it runs only if it is live.
    pub async fn join_or_start(
        &self,
        key: K,
        priority: Priority,
        job: impl FnOnce() -> T + Send + 'static,
    ) -> Landed<T> {
        // Joining takes no place in the queue, so it never waits for one.
        let mut place = None;
        let (mut result, ticket, own) = loop {
            {
                let mut board = self.board.lock();
                if let Some(flight) = board.get_mut(&key) {
                    if priority == Priority::Live {
                        self.pool.promote(flight.ticket);
                    }
                    flight.waiters += 1;
                    break (flight.result.clone(), flight.ticket, false);
                }
                if let Some(place) = place.take() {
                    let (sender, result) = watch::channel(None);
                    let landing = Landing(self.board.clone(), key);
                    let ticket = self.pool.submit(place, move || {
                        let outcome = job();
                        // First, so that a waiter who cannot use the outcome may start afresh.
                        drop(landing);
                        sender.send_replace(Some(outcome));
                    });
                    board.insert(key, Flight { ticket, result: result.clone(), waiters: 1 });
                    break (result, ticket, true);
                }
            }
            place = Some(self.pool.reserve(priority).await);
        };
        drop(place);
        let _waiter = Waiter(self, key, ticket);
        let result = result.wait_for(Option::is_some).await.ok().and_then(|result| result.clone());
        Landed { result, own }
    }
}
