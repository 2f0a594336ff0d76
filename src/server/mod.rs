//! The daemon's life, and its gRPC face.

mod admin;
mod burst;
mod calls;
mod collections;
mod connection;
mod door;
mod lane;
mod latency;
mod meter;
mod peer;
mod remote;
mod service;
mod stream;

use std::net::SocketAddr;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;
use std::{fs, io, iter};

use anyhow::{Context, Result, bail};
use futures_util::future::{OptionFuture, join_all, join3};
use shaderd_proto::v1::HelloResponse;
use shaderd_proto::v1::shaderd_server::SERVICE_NAME;
use tokio::net::TcpListener;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;
use tonic_health::ServingStatus;
use tracing::{info, warn};

use self::door::{Door, Password};
use self::lane::Lane;
use self::service::Service;
use crate::cache::{Background, Cache, Translator};
use crate::lock::{Holder, Lock};
use crate::platform::socket::{self, Accepted};
use crate::remote::{Location, Remote};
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
    pub translator: Box<dyn Translator>,
    pub release: String,
    pub start: Start,
    pub workers: NonZeroUsize,
    pub max_size: u64,
    pub idle_exit: Option<Duration>,
    pub tcp: Option<Tcp>,
    pub remote: Option<Location>,
    pub remote_options: crate::remote::Options,
}

/// Who started the daemon.
pub enum Start {
    ByUser,
    ByClient,
    /// The service manager, which keeps the socket when the daemon has gone.
    BySystem(socket::Inherited),
}

pub struct Tcp {
    pub address: SocketAddr,
    pub token: String,
}

impl Config {
    /// With one worker, on the socket alone, and until it is stopped.
    pub fn new(socket: PathBuf, store: PathBuf, translator: Box<dyn Translator>) -> Self {
        Self {
            socket,
            store,
            translator,
            release: crate::RELEASE.into(),
            start: Start::ByUser,
            workers: NonZeroUsize::MIN,
            max_size: crate::config::DEFAULT_MAX_SIZE,
            idle_exit: None,
            tcp: None,
            remote: None,
            remote_options: Default::default(),
        }
    }
}

/// Serves until `stop` is cancelled, by the caller or by a client, and then drains and flushes.
/// Gives back the socket's lock, whose release tells others that the daemon has gone.
pub async fn serve(config: Config, stop: CancellationToken) -> Result<Lock> {
    let Config { socket, store: store_path, translator, start, workers, .. } = config;
    let holder = Holder::this_process(&socket, &store_path);
    let lock = socket::claim(&socket, &holder)?;
    let claim = Claim::new(&store_path, &holder);
    if let Err(OpenError::Held(holder)) = claim {
        bail!("the store {store_path:?} is in use by {holder}");
    }
    // Clients queue here while the store is migrated or its index rebuilt.
    let (started_by_client, owns_socket) =
        (matches!(start, Start::ByClient), !matches!(start, Start::BySystem(_)));
    let listener = match start {
        Start::BySystem(inherited) => socket::adopt(inherited),
        _ => socket::listen(&socket, &lock).await,
    };
    let listener = listener.with_context(|| format!("cannot listen on {socket:?}"))?;
    let tcp = listen_on_tcp(config.tcp).await;

    let greeting = HelloResponse {
        build: crate::build(&*translator),
        release: config.release,
        pid: std::process::id(),
        started_by_client,
        store_path: store_path.as_os_str().as_encoded_bytes().to_vec().into(),
        tcp_address: tcp.as_ref().and_then(|(it, _)| Some(it.local_addr().ok()?.to_string())),
        ..HelloResponse::default()
    };
    let (mut claim, root) = (Some(claim), store_path.clone());
    let open = move || claim.take().unwrap_or_else(|| Claim::new(&root, &holder))?.open();
    let cache = Arc::new(Cache::new(Box::new(open), translator, workers, config.max_size)?);
    let background = Background::start(&cache)?;
    info!(
        workers,
        tcp = greeting.tcp_address,
        "shaderd {} serves {socket:?} from {store_path:?}",
        greeting.build
    );

    let remote =
        config.remote.map(|it| Arc::new(Remote::new(it, config.remote_options, cache.clone())));
    let syncing = remote.clone().map(|remote| remote.keep_in_sync(stop.clone()));
    let service = Service {
        cache: cache.clone(),
        remote,
        greeting,
        latencies: Arc::default(),
        stop: stop.clone(),
    };
    let (routes, health) = lane::routes(service).await?;
    let hang_up = CancellationToken::new();
    let local = workers.get().min(MAX_LANES);
    let passwords = iter::repeat_n(Password::NONE, local).chain(tcp.as_ref().map(|tcp| tcp.1));
    let spawn = |(number, password)| Lane::spawn(number, routes.clone(), password, hang_up.clone());
    let lanes = passwords.enumerate().map(spawn).collect::<Result<Vec<_>>>()?;
    drop(routes);

    let doors = [Door::new(), Door::new()];
    let on_socket = doors[0].admit(async move || socket::accept(&listener).await, &lanes[..local]);
    let on_tcp = tcp.map(|(listener, _)| {
        doors[1].admit(async move || accept_tcp(&listener).await, &lanes[local..])
    });
    let idling = config.idle_exit.map(async |limit| {
        door::idle_for(limit, &doors, || cache.pending() > 0).await;
        info!("no client has come for {}", humantime::format_duration(limit));
        stop.cancel();
    });
    let chores =
        join3(flush_regularly(&cache), OptionFuture::from(idling), OptionFuture::from(syncing));
    stop.run_until_cancelled(join3(on_socket, OptionFuture::from(on_tcp), chores)).await;

    info!("stopping");
    if owns_socket {
        remove_socket(&socket);
    }
    for service in ["", SERVICE_NAME] {
        health.set_service_status(service, ServingStatus::NotServing).await;
    }
    background.stop();
    drain(&cache, &background, lanes, &hang_up).await;
    flush(&cache, Cache::flush_all).await.context("cannot flush the store")?;
    Ok(lock)
}

/// A port that is taken does not keep the socket's clients from being served.
async fn listen_on_tcp(tcp: Option<Tcp>) -> Option<(TcpListener, Password)> {
    let Tcp { address, token } = tcp?;
    let listener = TcpListener::bind(address).await;
    let listener = listener.inspect_err(|error| warn!("cannot listen on {address}: {error}"));
    Some((listener.ok()?, Password::bearer(&token)))
}

async fn accept_tcp(listener: &TcpListener) -> io::Result<(Accepted, Option<i32>)> {
    let (stream, _) = listener.accept().await?;
    stream.set_nodelay(true)?;
    Ok((stream.into_std()?.into(), None))
}

async fn flush(cache: &Arc<Cache>, how: fn(&Cache) -> io::Result<()>) -> io::Result<()> {
    if !cache.has_store() {
        return Ok(());
    }
    let cache = cache.clone();
    tokio::task::spawn_blocking(move || how(&cache)).await?
}

async fn flush_regularly(cache: &Arc<Cache>) {
    let mut was_failing = false;
    loop {
        sleep(FLUSH_INTERVAL).await;
        let result = flush(cache, Cache::flush).await;
        if let (Err(error), false) = (&result, was_failing) {
            warn!("cannot flush the store: {error}");
        }
        was_failing = result.is_err();
    }
}

/// Lets the lookups in hand finish. A client that is idle or stuck cannot make this last.
async fn drain(
    cache: &Cache,
    background: &Background,
    lanes: Vec<Lane>,
    hang_up: &CancellationToken,
) {
    let mut ended = join_all(lanes.into_iter().map(|lane| lane.ended));
    let translated = async {
        while cache.in_flight() > 0 || !background.has_ended() {
            sleep(Duration::from_millis(5)).await;
        }
    };
    if timeout(DRAIN_TIME, translated).await.is_err() {
        warn!("abandoning {} translations, and any upkeep", cache.in_flight());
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
