//! Waiting for a [`Session`](crate::Session)'s futures on a thread that runs no executor.

use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

struct Unpark(Thread);

impl Wake for Unpark {
    fn wake(self: Arc<Self>) {
        self.0.unpark();
    }
}

/// Runs a future on this thread until it is ready.
pub fn wait<F: Future>(future: F) -> F::Output {
    match wait_for(Duration::MAX, future) {
        Poll::Ready(output) => output,
        Poll::Pending => unreachable!("there is no deadline"),
    }
}

/// Gives up after `patience`, which may be zero, or far below a millisecond.
pub fn wait_for<F: Future>(patience: Duration, future: F) -> Poll<F::Output> {
    let mut future = pin!(future);
    // A repeated lookup ends here, without a look at the clock.
    let first = future.as_mut().poll(&mut Context::from_waker(Waker::noop()));
    if first.is_ready() || patience.is_zero() {
        return first;
    }
    let deadline = Instant::now().checked_add(patience);
    let waker = Waker::from(Arc::new(Unpark(thread::current())));
    loop {
        let polled = future.as_mut().poll(&mut Context::from_waker(&waker));
        match deadline.map(|deadline| deadline.saturating_duration_since(Instant::now())) {
            _ if polled.is_ready() => return polled,
            Some(Duration::ZERO) => return Poll::Pending,
            Some(left) => thread::park_timeout(left),
            None => thread::park(),
        }
    }
}
