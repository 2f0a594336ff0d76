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
}

type Board<K, T> = Arc<Mutex<HashMap<K, Flight<T>>>>;

pub struct Flights<K, T> {
    pool: Pool,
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
    /// A job that has been queued runs even if all who wait for it give up.
    pub async fn join_or_start(
        &self,
        key: K,
        priority: Priority,
        job: impl FnOnce() -> T + Send + 'static,
    ) -> Landed<T> {
        // Joining takes no place in the queue, so it never waits for one.
        let mut place = None;
        let (mut result, own) = loop {
            {
                let mut board = self.board.lock();
                if let Some(flight) = board.get(&key) {
                    if priority == Priority::Live {
                        self.pool.promote(flight.ticket);
                    }
                    break (flight.result.clone(), false);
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
                    board.insert(key, Flight { ticket, result: result.clone() });
                    break (result, true);
                }
            }
            place = Some(self.pool.reserve(priority).await);
        };
        drop(place);
        let result = result.wait_for(Option::is_some).await.ok().and_then(|result| result.clone());
        Landed { result, own }
    }
}
