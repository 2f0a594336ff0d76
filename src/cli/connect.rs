//! Reaching the daemon, and starting one if there is none.

use std::env;
use std::ffi::OsStr;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail};
use shaderd_client::{Client, DaemonInfo, Error};
use tokio::time::{sleep, timeout};

use super::report::note;
use super::{SOCKET_HELD, paths};
use crate::cache::BuiltIn;
use crate::lock::Lock;
use crate::server::socket;
use crate::store::files;

/// Enough for an old daemon to drain, and for a new one to rebuild a large index.
pub const PATIENCE: Duration = Duration::from_secs(60);
pub const POLL_INTERVAL: Duration = Duration::from_millis(5);
/// A longer log is emptied when a daemon starts.
const LOG_BYTES: u64 = 1 << 20;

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
    let deadline = Instant::now() + PATIENCE;
    let mut started: Option<Started> = None;
    loop {
        if let Some(client) = running(&socket).await? {
            // One that lost may still be trying the lock, and would take over after a `stop`.
            if let Some(mut loser) = started.filter(|it| it.child.id() != client.daemon().pid) {
                loser.child.kill().and_then(|()| loser.child.wait())?;
            }
            note_surprises(client.daemon(), &store);
            return Ok(client);
        }
        // Several commands may start a daemon at once. The lock picks one, which serves them all.
        let is_starting = started.as_mut().map_or(Ok(false), Started::is_alive)?;
        if !is_starting && Lock::holder(&socket::lock_path(&socket)).is_none() {
            started = Some(Started::spawn(&socket, &store).context("cannot start the daemon")?);
        }
        if Instant::now() > deadline {
            return Err(no_answer(&socket));
        }
        sleep(POLL_INTERVAL).await;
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

/// A daemon that this command started.
struct Started {
    child: Child,
    log: File,
    log_start: u64,
}

impl Started {
    fn spawn(socket: &Path, store: &Path) -> Result<Self> {
        socket::create_directory(socket)?;
        let path = socket::log_path(socket);
        let log = files::private_file().append(true).open(&path);
        let log = log.with_context(|| format!("cannot open {path:?}"))?;
        if log.metadata()?.len() > LOG_BYTES {
            log.set_len(0)?;
        }
        let mut command = Command::new(env::current_exe()?);
        command.arg("serve").env("SHADERD_SOCKET", socket).env("SHADERD_STORE", store);
        command
            .current_dir("/")
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(log.try_clone()?);
        detach(&mut command);
        Ok(Self { log_start: log.metadata()?.len(), child: command.spawn()?, log })
    }

    /// Fails with the daemon's last words if it could not start, unless another won the socket.
    fn is_alive(&mut self) -> Result<bool> {
        let Some(status) = self.child.try_wait()? else { return Ok(true) };
        if status.success() || status.code() == Some(SOCKET_HELD.into()) {
            return Ok(false);
        }
        let mut text = Vec::new();
        self.log.seek(SeekFrom::Start(self.log_start))?;
        self.log.read_to_end(&mut text)?;
        match String::from_utf8_lossy(&text).lines().last() {
            Some(line) => {
                bail!("cannot start the daemon: {}", line.trim_start_matches("shaderd: "))
            }
            None => bail!("cannot start the daemon: it ended with {status}"),
        }
    }
}

/// Keeps the child from holding the caller's pipes open, and from sharing its terminal's signals.
#[allow(unsafe_code)]
fn detach(command: &mut Command) {
    close_fds::set_fds_cloexec_threadsafe(3, &[]);
    // SAFETY: `setsid` is async-signal-safe, and the closure allocates nothing.
    unsafe { command.pre_exec(|| Ok(rustix::process::setsid().map(drop)?)) };
}
