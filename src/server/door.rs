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

use super::connection::Admission;
use super::lane::Lane;
use super::peer::Peers;
use crate::platform::socket::Accepted;

/// Connections that are being told why they are refused. Further ones are just closed.
const REFUSALS: usize = 64;
const IDLE_CHECK_INTERVAL: Duration = Duration::from_secs(1);

/// Each listener has its own limits, since anyone on the machine can open a TCP connection.
pub struct Door {
    peers: Peers,
    refusals: Arc<Semaphore>,
    was_used: AtomicBool,
}

impl Door {
    pub fn new() -> Self {
        let refusals = Arc::new(Semaphore::new(REFUSALS));
        Self { peers: Peers::default(), refusals, was_used: AtomicBool::new(false) }
    }

    /// Deals connections to the lanes in turn, for ever. `accept` also gives the client's process.
    pub async fn admit(
        &self,
        accept: impl AsyncFn() -> io::Result<(Accepted, Option<i32>)>,
        lanes: &[Lane],
    ) {
        for lane in lanes.iter().cycle() {
            match accept().await {
                Ok((socket, process)) => {
                    self.was_used.store(true, Relaxed);
                    if let Some(admission) = self.decide(process) {
                        let _ = lane.connections.send((socket, admission)).await;
                    }
                }
                Err(error) => {
                    // Out of file descriptors, most likely: wait for a client to leave.
                    warn!("cannot accept a connection: {error}");
                    sleep(Duration::from_millis(500)).await;
                }
            }
        }
    }

    fn decide(&self, process: Option<i32>) -> Option<Admission> {
        let peer = self.peers.get(process);
        Some(match peer.connect() {
            Ok(_place) => Admission::Granted { peer, _place },
            Err(status) => Admission::Refused {
                status,
                _place: self.refusals.clone().try_acquire_owned().ok()?,
            },
        })
    }

    /// Whether a client is in, or has been since the last call.
    fn was_in_use(&self) -> bool {
        self.was_used.swap(false, Relaxed) || self.peers.connections() > 0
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
