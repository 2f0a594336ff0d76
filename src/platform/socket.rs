//! Owning the socket's path.

use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::{FileTypeExt, MetadataExt, PermissionsExt};
use std::os::unix::net::SocketAddr;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use tokio::net::{UnixListener, UnixSocket, UnixStream};

use super::files;
use crate::lock::{Holder, Lock, LockError};

/// Room for a few batches of a stream, so that the daemon and the client work at the same time.
const SEND_BUFFER_BYTES: usize = 512 << 10;

/// An accepted Unix or TCP stream that belongs to no runtime yet.
pub type Accepted = std::os::fd::OwnedFd;
pub type Inherited = std::os::unix::net::UnixListener;

#[derive(Debug, thiserror::Error)]
#[error("the socket {socket:?} is in use by {holder}")]
pub struct SocketHeld {
    socket: PathBuf,
    holder: Holder,
}

/// Whoever holds it owns the socket.
pub fn lock_path(socket: &Path) -> PathBuf {
    beside(socket, ".lock")
}

/// Where a daemon that was started automatically logs.
pub fn log_path(socket: &Path) -> PathBuf {
    beside(socket, ".log")
}

fn beside(socket: &Path, suffix: &str) -> PathBuf {
    let mut path = socket.as_os_str().to_owned();
    path.push(suffix);
    path.into()
}

/// Fails unless a socket can have this path.
pub fn check_path(socket: &Path) -> Result<()> {
    ensure!(
        SocketAddr::from_pathname(socket).is_ok(),
        "the socket path {socket:?} is too long at {} bytes: a Unix socket's has about 100 at most. \
         Set SHADERD_SOCKET to a shorter one",
        socket.as_os_str().len()
    );
    if fs::symlink_metadata(socket).is_ok_and(|file| !file.file_type().is_socket()) {
        bail!("the socket path {socket:?} names something that is not a socket");
    }
    Ok(())
}

pub fn create_directory(socket: &Path) -> Result<()> {
    let directory = socket.parent().context("the socket path has no directory")?;
    files::create_private_directory(directory)
        .with_context(|| format!("cannot create the socket's directory {directory:?}"))?;
    check_directory(socket)
}

/// Its owner could swap the socket, or make the lock and the log links to this user's files.
pub fn check_directory(socket: &Path) -> Result<()> {
    let directory = socket.parent().context("the socket path has no directory")?;
    let Ok(owner) = fs::metadata(directory).map(|directory| directory.uid()) else { return Ok(()) };
    ensure!(
        is_trusted(owner),
        "the socket's directory {directory:?} belongs to another user (uid {owner})"
    );
    Ok(())
}

pub fn claim(socket: &Path, holder: &Holder) -> Result<Lock> {
    check_path(socket)?;
    create_directory(socket)?;
    let path = lock_path(socket);
    match Lock::acquire(&path, holder) {
        Ok(lock) => Ok(lock),
        Err(LockError::Held(holder)) => Err(SocketHeld { socket: socket.into(), holder }.into()),
        Err(LockError::Io(error)) => Err(error).with_context(|| format!("cannot lock {path:?}")),
    }
}

/// Replaces a stale socket, which only the holder of its lock may do.
pub async fn listen(socket: &Path, _claim: &Lock) -> Result<UnixListener> {
    match UnixStream::connect(socket).await.map_err(|error| error.kind()) {
        Err(io::ErrorKind::NotFound) => {}
        Err(io::ErrorKind::ConnectionRefused) => fs::remove_file(socket)?,
        Err(kind) => bail!("it cannot be replaced: {kind}"),
        Ok(_) => bail!("another program is listening there"),
    }
    let unbound = UnixSocket::new_stream()?;
    unbound.bind(socket)?;
    // Nobody can connect before `listen`, so there is no moment at which others could.
    fs::set_permissions(socket, Permissions::from_mode(0o600))?;
    Ok(unbound.listen(1024)?)
}

/// The next client, and its process if that is known. Another user is turned away, even if the
/// socket's mode has been changed to let them connect.
pub async fn accept(listener: &UnixListener) -> io::Result<(Accepted, Option<i32>)> {
    loop {
        let (stream, _) = listener.accept().await?;
        if let Some(peer) = stream.peer_cred().ok().filter(|peer| is_trusted(peer.uid())) {
            // It is only slower without.
            let _ = rustix::net::sockopt::set_socket_send_buffer_size(&stream, SEND_BUFFER_BYTES);
            return Ok((stream.into_std()?.into(), peer.pid()));
        }
    }
}

fn is_trusted(user: u32) -> bool {
    user == 0 || user == rustix::process::geteuid().as_raw()
}

/// The listening socket that systemd passes, if it did. No other thread may be running.
pub fn inherited() -> Result<Option<Inherited>> {
    listenfd::ListenFd::from_env().take_unix_listener(0).context("cannot use the inherited socket")
}

pub fn path_of(listener: &Inherited) -> Result<PathBuf> {
    // An abstract socket has no mode, so any user could connect.
    Ok(listener.local_addr()?.as_pathname().context("the inherited socket has no path")?.into())
}

pub fn adopt(listener: Inherited) -> Result<UnixListener> {
    fs::set_permissions(path_of(&listener)?, Permissions::from_mode(0o600))?;
    listener.set_nonblocking(true)?;
    Ok(UnixListener::from_std(listener)?)
}
