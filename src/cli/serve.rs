//! `shaderd serve`

use std::io::{self, IsTerminal};
use std::{mem, thread};

use anyhow::Result;
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

use super::paths;
use crate::cache::BuiltIn;
use crate::server::{self, Config};

pub async fn run() -> Result<()> {
    tracing_subscriber::fmt()
        .with_writer(io::stderr)
        .with_ansi(io::stderr().is_terminal())
        .with_target(false)
        // Otherwise a log that cannot be written makes it panic.
        .log_internal_errors(false)
        .init();

    // For the files that sled creates.
    rustix::process::umask(0o077.into());

    let stop = CancellationToken::new();
    for kind in [SignalKind::terminate(), SignalKind::interrupt()] {
        let (mut signal, stop) = (signal(kind)?, stop.clone());
        tokio::spawn(async move {
            signal.recv().await;
            stop.cancel();
        });
    }
    // With a handler, a write past `ulimit -f` fails instead of killing the daemon.
    drop(signal(SignalKind::from_raw(rustix::process::Signal::XFSZ.as_raw()))?);

    let config = Config {
        socket: paths::socket()?,
        store: paths::store()?,
        workers: thread::available_parallelism()?,
        translator: Box::new(BuiltIn),
    };
    // `shaderd stop` waits for this lock, so leave its release to the end of the process.
    mem::forget(server::serve(config, stop).await?);
    Ok(())
}
