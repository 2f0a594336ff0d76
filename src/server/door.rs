//! Letting clients in, and noticing when none has come for long.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use tokio::sync::Semaphore;
use tokio::time::sleep;
use tonic::service::Interceptor;
use tonic::{Request, Status};
use tracing::warn;

use super::lane::Lane;
use crate::platform::socket::Accepted;

/// Each listener has its own allowance, since anyone on the machine can open a TCP connection.
const MAX_CONNECTIONS: usize = 256;
const IDLE_CHECK_INTERVAL: Duration = Duration::from_secs(1);

pub struct Door {
    places: Arc<Semaphore>,
    was_used: AtomicBool,
}

impl Door {
    pub fn new() -> Self {
        Self { places: Arc::new(Semaphore::new(MAX_CONNECTIONS)), was_used: AtomicBool::new(false) }
    }

    /// Deals connections to the lanes in turn, for ever.
    pub async fn admit(&self, accept: impl AsyncFn() -> io::Result<Accepted>, lanes: &[Lane]) {
        for lane in lanes.iter().cycle() {
            let Ok(place) = self.places.clone().acquire_owned().await else { return };
            match accept().await {
                Ok(socket) => {
                    self.was_used.store(true, Relaxed);
                    let _ = lane.connections.send((socket, place)).await;
                }
                Err(error) => {
                    // Out of file descriptors, most likely: wait for a client to leave.
                    warn!("cannot accept a connection: {error}");
                    sleep(Duration::from_millis(500)).await;
                }
            }
        }
    }

    /// Whether a client is in, or has been since the last call. One place waits for the next client.
    fn was_in_use(&self) -> bool {
        self.was_used.swap(false, Relaxed) || self.places.available_permits() + 1 < MAX_CONNECTIONS
    }
}

/// Returns once there has been no client and no work for `limit`.
pub async fn idle_for(limit: Duration, doors: &[Door], is_working: impl Fn() -> bool) {
    let mut since = Instant::now();
    loop {
        sleep(IDLE_CHECK_INTERVAL.min(limit / 4)).await;
        if doors.iter().any(Door::was_in_use) || is_working() {
            since = Instant::now();
        } else if since.elapsed() >= limit {
            return;
        }
    }
}

/// What each call must carry. On the socket that is nothing: its mode keeps other users out.
#[derive(Clone, Copy)]
pub struct Password(Option<blake3::Hash>);

impl Password {
    pub const NONE: Self = Self(None);

    pub fn bearer(token: &str) -> Self {
        Self(Some(blake3::hash(format!("Bearer {token}").as_bytes())))
    }
}

impl Interceptor for Password {
    fn call(&mut self, call: Request<()>) -> Result<Request<()>, Status> {
        // These hashes are compared in constant time.
        let shown = || call.metadata().get("authorization").map(|it| blake3::hash(it.as_bytes()));
        if self.0.is_some() && self.0 != shown() {
            return Err(Status::unauthenticated("the token is missing or wrong"));
        }
        Ok(call)
    }
}
