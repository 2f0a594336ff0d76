//! The daemon's life, and its gRPC face.

mod lane;
mod service;
pub mod socket;
mod stream;

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;
use std::{fs, io};

use anyhow::{Context, Result, bail};
use futures_util::future::{join, join_all};
use shaderd_proto::v1::shaderd_server::SERVICE_NAME;
use tokio::net::UnixListener;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;
use tonic_health::ServingStatus;
use tracing::{info, warn};

use self::lane::Lane;
use self::service::Service;
use crate::cache::{Cache, Translator};
use crate::lock::{Holder, Lock};
use crate::pool::Pool;
use crate::store::{Claim, OpenError};

const MAX_LANES: usize = 8;
/// How soon after a write it is made durable.
const FLUSH_INTERVAL: Duration = Duration::from_secs(1);
/// How long a stopping daemon waits for translations, and then for clients to leave.
const DRAIN_TIME: Duration = Duration::from_secs(5);
const LEAVE_TIME: Duration = Duration::from_millis(500);

pub struct Config {
    pub socket: PathBuf,
    pub store: PathBuf,
    pub workers: NonZeroUsize,
    pub translator: Box<dyn Translator>,
}

#[derive(Debug, thiserror::Error)]
#[error("the socket {socket:?} is in use by {holder}")]
pub struct SocketHeld {
    socket: PathBuf,
    holder: Holder,
}

/// Serves until `stop` is cancelled, by the caller or by a client, and then drains and flushes.
/// Gives back the socket's lock, whose release tells others that the daemon has gone.
pub async fn serve(config: Config, stop: CancellationToken) -> Result<Lock> {
    let Config { socket, store: store_path, workers, translator } = config;
    let holder = Holder::this_process(&socket, &store_path);
    let lock = socket::claim(&socket, &holder)?;
    let claim = Claim::new(&store_path, &holder);
    if let Err(OpenError::Held(holder)) = claim {
        bail!("the store {store_path:?} is in use by {holder}");
    }
    // Clients queue here while the store is migrated or its index rebuilt.
    let listener = socket::listen(&socket, &lock).await;
    let listener = listener.with_context(|| format!("cannot listen on {socket:?}"))?;

    let store = claim.and_then(Claim::open);
    let store_problem = store.as_ref().err().map(OpenError::to_string);
    if let Some(problem) = &store_problem {
        warn!("serving uncached, without the store {store_path:?}: {problem}");
    }
    let build = crate::build(&*translator);
    let has_store = store.is_ok();
    let cache = Arc::new(Cache::new(store.ok(), translator, Pool::new(workers)?));
    info!(workers, "shaderd {build} serves {socket:?} from {store_path:?}");

    let service =
        Service { cache: cache.clone(), build, store_path, store_problem, stop: stop.clone() };
    let (routes, health) = lane::routes(service).await?;
    let hang_up = CancellationToken::new();
    let lanes = (0..workers.get().min(MAX_LANES))
        .map(|number| Lane::spawn(number, routes.clone(), hang_up.clone()))
        .collect::<Result<Vec<_>>>()?;
    drop(routes);
    let flushing = async {
        if has_store {
            flush_regularly(&cache).await;
        }
    };
    stop.run_until_cancelled(join(accept(listener, &lanes), flushing)).await;

    info!("stopping");
    remove_socket(&socket);
    for service in ["", SERVICE_NAME] {
        health.set_service_status(service, ServingStatus::NotServing).await;
    }
    drain(&cache, lanes, &hang_up).await;
    if has_store {
        flush(&cache).await.context("cannot flush the store")?;
    }
    Ok(lock)
}

async fn accept(listener: UnixListener, lanes: &[Lane]) {
    for lane in lanes.iter().cycle() {
        match listener.accept().await.and_then(|(connection, _)| connection.into_std()) {
            Ok(connection) => drop(lane.connections.send(connection).await),
            Err(error) => {
                // Out of file descriptors, most likely: wait for a client to leave.
                warn!("cannot accept a connection: {error}");
                sleep(Duration::from_millis(500)).await;
            }
        }
    }
}

async fn flush(cache: &Arc<Cache>) -> io::Result<()> {
    let cache = cache.clone();
    tokio::task::spawn_blocking(move || cache.flush()).await?
}

async fn flush_regularly(cache: &Arc<Cache>) {
    let mut was_failing = false;
    loop {
        sleep(FLUSH_INTERVAL).await;
        let result = flush(cache).await;
        if let (Err(error), false) = (&result, was_failing) {
            warn!("cannot flush the store: {error}");
        }
        was_failing = result.is_err();
    }
}

/// Lets the lookups in hand finish. A client that is idle or stuck cannot make this last.
async fn drain(cache: &Cache, lanes: Vec<Lane>, hang_up: &CancellationToken) {
    let mut ended = join_all(lanes.into_iter().map(|lane| lane.ended));
    let translated = async {
        while cache.pending() > 0 {
            sleep(Duration::from_millis(5)).await;
        }
    };
    if timeout(DRAIN_TIME, translated).await.is_err() {
        warn!("abandoning {} translations", cache.pending());
    }
    if timeout(LEAVE_TIME, &mut ended).await.is_err() {
        hang_up.cancel();
        ended.await;
    }
}

fn remove_socket(socket: &Path) {
    if let Err(error) = fs::remove_file(socket) {
        warn!("cannot remove {socket:?}: {error}");
    }
}

fn stopping() -> tonic::Status {
    tonic::Status::unavailable("the daemon is stopping")
}
