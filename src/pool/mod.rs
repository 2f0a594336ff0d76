//! Worker threads of one priority, behind a queue in which the owners of jobs take turns.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::{io, thread};

use parking_lot::{Condvar, Mutex};
use strum::EnumCount;
use tokio::sync::oneshot;

use crate::platform::priority;

/// As much as a main thread has, so that the daemon can translate what `shaderd translate` can.
const STACK_BYTES: usize = 8 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumCount, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Priority {
    /// Someone is waiting to draw.
    Live,
    /// Gives way to a game, but always gets some time.
    Background,
    /// Runs only when the machine has nothing else to do, so it must take no lock that others need.
    Idle,
}

/// Whose jobs they are: a client's process. It knows the round of its next job at each priority.
#[derive(Clone, Default)]
pub struct Owner(Arc<[AtomicU64; Priority::COUNT]>);

/// Names a submitted job, and is its place in the queue.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Ticket {
    round: u64,
    serial: u64,
}

pub type Job = Box<dyn FnOnce() + Send>;

#[derive(Default)]
struct Queue {
    waiting: BTreeMap<Ticket, Job>,
    /// That of the job which began last. Each owner has at most one job in a round.
    round: u64,
    submitted: u64,
    closed: bool,
}

#[derive(Default)]
struct Shared {
    queue: Mutex<Queue>,
    changed: Condvar,
}

/// Owners bound what they queue. When a pool is dropped, running jobs finish and waiting ones are
/// dropped.
pub struct Pool {
    priority: Priority,
    shared: Arc<Shared>,
}

impl Pool {
    pub fn new(workers: NonZeroUsize, priority: Priority) -> io::Result<Self> {
        let pool = Self { priority, shared: Arc::default() };
        for number in 0..workers.get() {
            let shared = pool.shared.clone();
            let thread = thread::Builder::new().name(format!("{priority}-{number}"));
            thread.stack_size(STACK_BYTES).spawn(move || shared.work(priority))?;
        }
        Ok(pool)
    }

    pub fn submit(&self, owner: &Owner, job: Job) -> Ticket {
        let mut queue = self.shared.queue.lock();
        let next_round = &owner.0[self.priority as usize];
        queue.submitted += 1;
        let round = queue.round.max(next_round.load(Relaxed));
        next_round.store(round + 1, Relaxed);
        let ticket = Ticket { round, serial: queue.submitted };
        queue.waiting.insert(ticket, job);
        self.shared.changed.notify_one();
        ticket
    }

    /// Takes a job back, unless it has begun.
    pub fn withdraw(&self, ticket: Ticket) -> Option<Job> {
        self.shared.queue.lock().waiting.remove(&ticket)
    }

    /// `None` if the work panicked. It is withdrawn if the future is dropped.
    pub async fn run<T: Send + 'static>(
        &self,
        owner: &Owner,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Option<T> {
        struct Withdrawal<'a>(&'a Pool, Ticket);
        impl Drop for Withdrawal<'_> {
            fn drop(&mut self) {
                self.0.withdraw(self.1);
            }
        }
        let (sender, result) = oneshot::channel();
        let _withdrawal =
            Withdrawal(self, self.submit(owner, Box::new(|| _ = sender.send(work()))));
        result.await.ok()
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        self.shared.queue.lock().closed = true;
        self.shared.changed.notify_all();
    }
}

impl Shared {
    fn work(&self, priority: Priority) {
        match priority {
            Priority::Live => {}
            Priority::Background => priority::use_cpu_politely(),
            Priority::Idle => {
                priority::use_cpu_when_idle();
                priority::use_disk_when_idle();
            }
        }
        while let Some(job) = self.next() {
            // The panic hook has reported it, and the worker is still needed.
            let _ = panic::catch_unwind(AssertUnwindSafe(job));
        }
    }

    fn next(&self) -> Option<Job> {
        let mut queue = self.queue.lock();
        while !queue.closed {
            if let Some((ticket, job)) = queue.waiting.pop_first() {
                queue.round = ticket.round;
                return Some(job);
            }
            self.changed.wait(&mut queue);
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use std::sync::{Barrier, mpsc};

    use super::*;

    #[test]
    fn owners_take_turns_and_a_withdrawn_job_never_runs() {
        let pool = Pool::new(NonZeroUsize::MIN, Priority::Live).unwrap();
        let [flooder, other] = [(); 2].map(|()| Owner::default());
        let gate = Arc::new(Barrier::new(2));
        let inside = gate.clone();
        let running = pool.submit(&flooder, Box::new(move || _ = [inside.wait(), inside.wait()]));
        gate.wait();

        let (done, order) = mpsc::channel();
        let submit = |name: char| {
            let (owner, done) = (if name.is_lowercase() { &flooder } else { &other }, done.clone());
            pool.submit(owner, Box::new(move || done.send(name).unwrap()))
        };
        let tickets = Vec::from_iter("abcdXY".chars().map(submit));
        assert!(pool.withdraw(tickets[2]).is_some() && pool.withdraw(running).is_none());
        drop(done);
        gate.wait();
        assert_eq!(String::from_iter(order), "XaYbd");
    }

    #[test]
    fn all_workers_run_at_once_even_after_panics() {
        let pool = Pool::new(NonZeroUsize::new(3).unwrap(), Priority::Live).unwrap();
        let owner = Owner::default();
        for _ in 0..3 {
            pool.submit(&owner, Box::new(|| panic!("on purpose")));
        }
        let (done, leaders) = mpsc::channel();
        let meeting = Arc::new(Barrier::new(3));
        for _ in 0..3 {
            let (meeting, done) = (meeting.clone(), done.clone());
            pool.submit(&owner, Box::new(move || done.send(meeting.wait().is_leader()).unwrap()));
        }
        assert_eq!(leaders.iter().take(3).filter(|&leads| leads).count(), 1);
    }
}
