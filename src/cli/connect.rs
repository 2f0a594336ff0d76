//! Reaching the daemon: starting one if there is none, and making way for a newer one.

use std::env;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use semver::Version;
use shaderd_client::{Client, DaemonInfo, Error, Options};
use tokio::time::{sleep, timeout};

use super::report::note;
use crate::cache::BuiltIn;
use crate::config::Settings;
use crate::lock::Lock;
use crate::platform::socket;

/// Enough for an old daemon to drain, and for a new one to rebuild a large index.
const PATIENCE: Duration = Duration::from_secs(60);
const POLL_INTERVAL: Duration = Duration::from_millis(5);
/// One thread of the daemon serves a connection, and can keep about this many workers busy.
const WORKERS_PER_CONNECTION: usize = 6;
/// More would take threads from games, and outrun the command's own.
const BULK_CONNECTIONS: usize = 3;

/// The daemon that answers at `socket`, if one does.
async fn running(socket: &Path) -> Result<Option<Client>> {
    socket::check_path(socket)?;
    match timeout(PATIENCE, Client::connect(socket)).await {
        Ok(Ok(client)) => Ok(Some(client)),
        Ok(Err(Error::NotRunning { .. } | Error::Unavailable(_))) => Ok(None),
        Ok(Err(error)) => Err(error.into()),
        Err(_) => Err(no_answer(socket)),
    }
}

pub async fn connect_or_start() -> Result<Client> {
    connect_with(&Settings::load()?).await
}

async fn connect_with(settings: &Settings) -> Result<Client> {
    socket::check_path(&settings.socket)?;
    let mut client = open(settings).await?;
    if retire_if_older(client.daemon(), settings).await? {
        client = open(settings).await?;
    }
    surprises(client.daemon(), &settings.store).into_iter().for_each(note);
    Ok(client)
}

/// Like [`connect_or_start`], with enough connections to keep all workers busy.
pub async fn connect_for_bulk() -> Result<Vec<Client>> {
    let settings = Settings::load()?;
    let mut clients = vec![connect_with(&settings).await?];
    for _ in 1..settings.workers.get().div_ceil(WORKERS_PER_CONNECTION).min(BULK_CONNECTIONS) {
        clients.push(open(&settings).await?);
    }
    Ok(clients)
}

async fn open(Settings { socket, store, .. }: &Settings) -> Result<Client> {
    let mut options = Options::default();
    options.socket = Some(socket.clone());
    options.store = Some(store.clone());
    options.daemon = Some(env::current_exe()?);
    options.timeout = PATIENCE;
    Client::open(&options).await.map_err(|error| match error {
        Error::Timeout(_) => no_answer(socket),
        error => error.into(),
    })
}

/// A daemon that does not answer at once is left for the socket's lock to name.
pub async fn retire_older_daemon(settings: &Settings) -> Result<()> {
    if let Ok(Ok(Some(client))) = timeout(Duration::from_secs(2), running(&settings.socket)).await {
        retire_if_older(client.daemon(), settings).await?;
    }
    Ok(())
}

/// One that the user or the system started is theirs to restart.
async fn retire_if_older(daemon: &DaemonInfo, settings: &Settings) -> Result<bool> {
    let own = Version::parse(crate::RELEASE)?;
    let is_older = Version::parse(&daemon.release).is_ok_and(|theirs| theirs < own);
    let retires = is_older && daemon.started_by_client && has_store(daemon, &settings.store);
    if retires {
        note(format_args!("replacing the running daemon, which is release {}", daemon.release));
        stop(&settings.socket).await?;
    }
    Ok(retires)
}

/// Returns once the daemon has gone, and says whether there was one.
pub async fn stop(socket: &Path) -> Result<bool> {
    let holder = || Lock::holder(&socket::lock_path(socket));
    let deadline = Instant::now() + PATIENCE;
    let (mut daemon, mut asked) = (holder(), false);
    loop {
        // A daemon that holds the lock and does not answer is starting or stopping.
        if !asked && let Some(client) = running(socket).await? {
            daemon = holder();
            match client.stop().await {
                Ok(()) | Err(Error::Unavailable(_)) => asked = true,
                Err(error) => return Err(error.into()),
            }
        }
        // Another holder is a daemon that someone has started since.
        if holder().is_none_or(|holder| asked && Some(holder) != daemon) {
            return Ok(asked || daemon.is_some());
        }
        if Instant::now() > deadline {
            return Err(no_answer(socket));
        }
        sleep(POLL_INTERVAL).await;
    }
}

fn no_answer(socket: &Path) -> anyhow::Error {
    let holder = Lock::holder(&socket::lock_path(socket));
    let holder = holder.map_or(format!("the program at {socket:?}"), |it| it.to_string());
    anyhow!("{holder} has not responded in {} seconds", PATIENCE.as_secs())
}

fn store_of(daemon: &DaemonInfo) -> PathBuf {
    crate::platform::path_from_bytes(&daemon.store_path)
}

fn has_store(daemon: &DaemonInfo, store: &Path) -> bool {
    let resolved = |path: &Path| path.canonicalize().unwrap_or_else(|_| path.to_owned());
    resolved(&store_of(daemon)) == resolved(store)
}

/// How the daemon differs from the one that this command would have started.
pub fn surprises(daemon: &DaemonInfo, store: &Path) -> Vec<String> {
    const ADVICE: &str = "`shaderd stop` makes way for a new one";
    let (build, theirs) = (crate::build(&BuiltIn), store_of(daemon));
    let other_build = (daemon.build != build)
        .then(|| format!("the running daemon is build {}, not {build}: {ADVICE}", daemon.build));
    let other_store = (!has_store(daemon, store))
        .then(|| format!("the running daemon has the store {theirs:?}, not {store:?}: {ADVICE}"));
    let uncached = daemon.store_problem.as_ref().map(|problem| {
        format!("the daemon serves uncached, without the store {theirs:?}: {problem}")
    });
    [other_build, other_store, uncached].into_iter().flatten().collect()
}
