//! Worker threads behind two bounded queues. A worker takes background work only when no live
//! work waits.

use std::collections::VecDeque;
use std::num::NonZeroUsize;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;
use std::{io, thread};

use parking_lot::{Condvar, Mutex};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::platform::priority;

/// Jobs that may wait at each priority.
pub const QUEUE_JOBS: usize = 256;
/// As much as a main thread has, so that the daemon can translate what `shaderd translate` can.
const STACK_BYTES: usize = 8 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Priority {
    /// Someone is waiting to draw.
    Live,
    Background,
}

/// A place in a queue.
pub struct Reservation {
    priority: Priority,
    permit: OwnedSemaphorePermit,
}

/// Names a submitted job.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Ticket(u64);

struct Job {
    ticket: Ticket,
    work: Box<dyn FnOnce() + Send>,
    permit: OwnedSemaphorePermit,
}

#[derive(Default)]
struct Queues {
    /// By priority.
    waiting: [VecDeque<Job>; 2],
    submitted: u64,
    closed: bool,
}

impl Queues {
    fn take_background(&mut self, ticket: Ticket) -> Option<Job> {
        let jobs = &mut self.waiting[Priority::Background as usize];
        jobs.remove(jobs.iter().position(|job| job.ticket == ticket)?)
    }
}

#[derive(Default)]
struct Shared {
    queues: Mutex<Queues>,
    changed: Condvar,
}

/// When it is dropped, running jobs finish and waiting ones are dropped.
pub struct Pool {
    shared: Arc<Shared>,
    /// By priority.
    room: [Arc<Semaphore>; 2],
}

impl Pool {
    pub fn new(workers: NonZeroUsize) -> io::Result<Self> {
        Self::start(workers, "worker", || ())
    }

    /// Its workers run only when the machine has nothing else to do. Give them no job that takes a
    /// lock which others need.
    pub fn idle(workers: NonZeroUsize) -> io::Result<Self> {
        Self::start(workers, "idle", || {
            priority::use_cpu_when_idle();
            priority::use_disk_when_idle();
        })
    }

    fn start(workers: NonZeroUsize, name: &str, prepare: fn()) -> io::Result<Self> {
        let room = [(); 2].map(|()| Arc::new(Semaphore::new(QUEUE_JOBS)));
        let pool = Self { shared: Arc::default(), room };
        for number in 0..workers.get() {
            let shared = pool.shared.clone();
            let thread = thread::Builder::new().name(format!("{name}-{number}"));
            thread.stack_size(STACK_BYTES).spawn(move || {
                prepare();
                shared.work();
            })?;
        }
        Ok(pool)
    }

    /// Waits for room. This is apart from [`Pool::submit`] so that a caller can give up here, and
    /// can submit under a lock.
    pub async fn reserve(&self, priority: Priority) -> Reservation {
        let permit = self.room[priority as usize].clone().acquire_owned().await;
        Reservation { priority, permit: permit.expect("the semaphore is never closed") }
    }

    pub fn submit(&self, place: Reservation, work: impl FnOnce() + Send + 'static) -> Ticket {
        let mut queues = self.shared.queues.lock();
        queues.submitted += 1;
        let ticket = Ticket(queues.submitted);
        let job = Job { ticket, work: Box::new(work), permit: place.permit };
        queues.waiting[place.priority as usize].push_back(job);
        self.shared.changed.notify_one();
        ticket
    }

    /// For a pool's only user, who keeps fewer than [`QUEUE_JOBS`] waiting.
    pub fn submit_background(&self, work: impl FnOnce() + Send + 'static) {
        let priority = Priority::Background;
        let permit = self.room[priority as usize].clone().try_acquire_owned();
        self.submit(Reservation { priority, permit: permit.expect("the queue has room") }, work);
    }

    /// Makes a job live, if it is still waiting in the background.
    pub fn promote(&self, ticket: Ticket) {
        let mut queues = self.shared.queues.lock();
        let job = queues.take_background(ticket);
        queues.waiting[Priority::Live as usize].extend(job);
    }

    /// Hands a job back, if it is still waiting in the background.
    pub fn withdraw(&self, ticket: Ticket) -> Option<impl FnOnce() + use<>> {
        self.shared.queues.lock().take_background(ticket).map(|job| job.work)
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        self.shared.queues.lock().closed = true;
        self.shared.changed.notify_all();
    }
}

impl Shared {
    fn work(&self) {
        while let Some(Job { work, permit, .. }) = self.next() {
            drop(permit);
            // The panic hook has reported it, and the worker is still needed.
            let _ = panic::catch_unwind(AssertUnwindSafe(work));
        }
    }

    fn next(&self) -> Option<Job> {
        let mut queues = self.queues.lock();
        while !queues.closed {
            if let Some(job) = queues.waiting.iter_mut().find_map(VecDeque::pop_front) {
                return Some(job);
            }
            self.changed.wait(&mut queues);
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use std::sync::{Barrier, mpsc};

    use futures_util::FutureExt;

    use super::Priority::{Background, Live};
    use super::*;

    fn submit(pool: &Pool, priority: Priority, work: impl FnOnce() + Send + 'static) -> Ticket {
        pool.submit(pool.reserve(priority).now_or_never().expect("there is room"), work)
    }

    /// A pool whose one worker is busy until the sender is dropped.
    fn busy_pool() -> (Pool, mpsc::Sender<()>) {
        let pool = Pool::new(NonZeroUsize::MIN).unwrap();
        let (release, released) = mpsc::channel();
        let (start, started) = mpsc::channel();
        submit(&pool, Live, move || {
            start.send(()).unwrap();
            released.recv().unwrap_err();
        });
        started.recv().unwrap();
        (pool, release)
    }

    #[test]
    fn live_and_promoted_jobs_overtake_background_ones() {
        let (pool, release) = busy_pool();
        let (done, order) = mpsc::channel();
        let tickets = [(Background, 'a'), (Background, 'b'), (Live, 'c'), (Background, 'd')].map(
            |(priority, name)| {
                let done = done.clone();
                submit(&pool, priority, move || done.send(name).unwrap())
            },
        );
        pool.promote(tickets[3]);
        pool.promote(tickets[3]);
        drop((release, done));
        assert_eq!(String::from_iter(order), "cdab");
    }

    #[test]
    fn a_full_background_queue_leaves_room_for_live_work() {
        let (pool, _release) = busy_pool();
        for _ in 0..QUEUE_JOBS {
            submit(&pool, Background, || ());
        }
        assert!(pool.reserve(Background).now_or_never().is_none());
        assert!(pool.reserve(Live).now_or_never().is_some());
    }

    #[test]
    fn all_workers_run_at_once_even_after_panics() {
        let pool = Pool::new(NonZeroUsize::new(3).unwrap()).unwrap();
        for _ in 0..3 {
            submit(&pool, Live, || panic!("on purpose"));
        }
        let (done, leaders) = mpsc::channel();
        let meeting = Arc::new(Barrier::new(3));
        for _ in 0..3 {
            let (meeting, done) = (meeting.clone(), done.clone());
            submit(&pool, Live, move || done.send(meeting.wait().is_leader()).unwrap());
        }
        assert_eq!(leaders.iter().take(3).filter(|&leads| leads).count(), 1);
    }
}
