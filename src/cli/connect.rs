//! Reaching the daemon, and starting one if there is none.

use std::env;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::time::Duration;

use anyhow::{Result, anyhow};
use shaderd_client::{Client, DaemonInfo, Error, Options};
use tokio::time::timeout;

use super::paths;
use super::report::note;
use crate::cache::BuiltIn;
use crate::lock::Lock;
use crate::server::socket;

/// Enough for an old daemon to drain, and for a new one to rebuild a large index.
pub const PATIENCE: Duration = Duration::from_secs(60);
pub const POLL_INTERVAL: Duration = Duration::from_millis(5);

/// The daemon that answers at `socket`, if one does.
pub async fn running(socket: &Path) -> Result<Option<Client>> {
    socket::check_path(socket)?;
    match timeout(PATIENCE, Client::connect(socket)).await {
        Ok(Ok(client)) => Ok(Some(client)),
        Ok(Err(Error::NotRunning { .. } | Error::Unavailable(_))) => Ok(None),
        Ok(Err(error)) => Err(error.into()),
        Err(_) => Err(no_answer(socket)),
    }
}

pub async fn connect_or_start() -> Result<Client> {
    let (socket, store) = (paths::socket()?, paths::store()?);
    socket::check_path(&socket)?;
    let mut options = Options::default();
    options.socket = Some(socket.clone());
    options.store = Some(store.clone());
    options.daemon = Some(env::current_exe()?);
    options.timeout = PATIENCE;
    match Client::open(&options).await {
        Ok(client) => {
            note_surprises(client.daemon(), &store);
            Ok(client)
        }
        Err(Error::Timeout(_)) => Err(no_answer(&socket)),
        Err(error) => Err(error.into()),
    }
}

pub fn no_answer(socket: &Path) -> anyhow::Error {
    let holder = Lock::holder(&socket::lock_path(socket));
    let holder = holder.map_or(format!("the program at {socket:?}"), |it| it.to_string());
    anyhow!("{holder} has not responded in {} seconds", PATIENCE.as_secs())
}

fn note_surprises(daemon: &DaemonInfo, store: &Path) {
    const ADVICE: &str = "`shaderd stop` makes way for a new one";
    let build = crate::build(&BuiltIn);
    if daemon.build != build {
        note(format_args!("the running daemon is build {}, not {build}: {ADVICE}", daemon.build));
    }
    let theirs = Path::new(OsStr::from_bytes(&daemon.store_path));
    let resolved = |path: &Path| path.canonicalize().unwrap_or_else(|_| path.to_owned());
    if resolved(theirs) != resolved(store) {
        note(format_args!("the running daemon has the store {theirs:?}, not {store:?}: {ADVICE}"));
    }
    if let Some(problem) = &daemon.store_problem {
        note(format_args!("the daemon serves uncached, without the store {theirs:?}: {problem}"));
    }
}
