//! Finding the daemon's Unix socket, and connecting to it.

use std::env;
use std::ffi::OsString;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use shaderd_guest::Digest;
use tokio::net::UnixStream;

use super::directories;
use crate::{Error, Transport};

/// Where the daemon listens: `$SHADERD_SOCKET`, else the configuration file's `socket`, else
/// `$XDG_RUNTIME_DIR/shaderd/socket`, else `/tmp/shaderd-UID/socket`.
///
/// The socket has a directory to itself, so that a sandbox can be given just that. Another user
/// could make the one in `/tmp` first, which is why a client checks who answers.
pub fn default_socket_path() -> PathBuf {
    let explicit = directories::variable("SHADERD_SOCKET").or_else(directories::configured_socket);
    socket_path(explicit.map(Into::into), env::var_os("XDG_RUNTIME_DIR"), own_uid())
}

/// The socket of the daemon that serves a private store, whose path is absolute.
pub(crate) fn private_socket_path(store: &Path) -> PathBuf {
    let store = PathBuf::from_iter(store.components());
    let name = Digest::of(store.as_os_str().as_encoded_bytes()).to_string();
    default_socket_path().with_file_name(format!("private-{}", &name[..16]))
}

fn socket_path(explicit: Option<OsString>, runtime_dir: Option<OsString>, uid: u32) -> PathBuf {
    if let Some(path) = explicit.filter(|path| !path.is_empty()) {
        return path.into();
    }
    // The XDG specification says to ignore a relative path.
    match runtime_dir.map(PathBuf::from).filter(|dir| dir.is_absolute()) {
        Some(dir) => dir.join("shaderd/socket"),
        None => format!("/tmp/shaderd-{uid}/socket").into(),
    }
}

fn own_uid() -> u32 {
    rustix::process::geteuid().as_raw()
}

pub(crate) async fn connect(socket: &Path) -> Result<Transport, Error> {
    connect_to_user(socket, own_uid()).await
}

async fn connect_to_user(socket: &Path, expected_uid: u32) -> Result<Transport, Error> {
    let failed = |cause: io::Error| match cause.kind() {
        ErrorKind::NotFound | ErrorKind::ConnectionRefused => {
            Error::NotRunning { socket: socket.to_owned() }
        }
        _ => Error::Connect { socket: socket.to_owned(), cause: cause.into() },
    };
    let stream = UnixStream::connect(socket).await.map_err(failed)?;
    match stream.peer_cred().map_err(failed)?.uid() {
        uid if uid == expected_uid => stream.into_std().and_then(Transport::new).map_err(failed),
        uid => Err(Error::ForeignUser { socket: socket.to_owned(), uid }),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_variable_comes_first_and_tmp_last() {
        let path = |explicit: Option<&str>, runtime_dir: Option<&str>| {
            socket_path(explicit.map(Into::into), runtime_dir.map(Into::into), 1000)
        };
        assert_eq!(path(Some("my socket"), Some("/run/u")), Path::new("my socket"));
        assert_eq!(path(Some(""), Some("/run/u")), Path::new("/run/u/shaderd/socket"));
        for unusable in [None, Some(""), Some("run")] {
            assert_eq!(path(None, unusable), Path::new("/tmp/shaderd-1000/socket"));
        }
    }

    #[tokio::test]
    async fn a_listener_of_another_user_is_refused() {
        let dir = tempfile::tempdir().unwrap();
        let socket = dir.path().join("socket");
        let _listener = tokio::net::UnixListener::bind(&socket).unwrap();
        assert!(connect_to_user(&socket, own_uid()).await.is_ok());
        let refused = connect_to_user(&socket, own_uid() + 1).await;
        assert!(matches!(refused, Err(Error::ForeignUser { uid, .. }) if uid == own_uid()));
    }
}
