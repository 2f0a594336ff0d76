//! `shaderd serve --auto`: leaving the client that started the daemon.

use std::fs::File;
use std::io::{self, Write};
use std::os::fd::AsFd;

use anyhow::{Context, Result};

use super::files;
use super::socket;

/// A longer log is emptied when a daemon starts.
const LOG_BYTES: u64 = 1 << 20;

/// The standard error that the client gave, from which it learns why a daemon could not start.
pub struct Starter(File);

impl Starter {
    pub fn tell(mut self, error: &anyhow::Error) {
        let _ = writeln!(self.0, "shaderd: {error:#}");
    }
}

/// Lets go of the client's pipes and its terminal's signals, and sends standard error to the log.
/// It must come before any file is opened.
pub fn detach() -> Result<Starter> {
    #[allow(unsafe_code)]
    // SAFETY: nothing in this process owns a descriptor yet.
    unsafe {
        close_fds::close_open_fds(3, &[]);
    }
    // It fails for the leader of a process group, as when this is run from a shell.
    let _ = rustix::process::setsid();

    let socket = std::path::absolute(shaderd_client::default_socket_path())?;
    socket::check_path(&socket)?;
    socket::create_directory(&socket)?;
    let path = socket::log_path(&socket);
    let log = files::private_file().append(true).open(&path);
    let log = log.with_context(|| format!("cannot open {path:?}"))?;
    if log.metadata()?.len() > LOG_BYTES {
        log.set_len(0)?;
    }
    let starter = Starter(io::stderr().as_fd().try_clone_to_owned()?.into());
    rustix::stdio::dup2_stderr(log)?;
    Ok(starter)
}
