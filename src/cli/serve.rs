//! `shaderd serve`

use std::io::{self, IsTerminal};
use std::mem;

use anyhow::Result;
use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use super::connect;
use crate::cache::BuiltIn;
use crate::config::{Settings, token};
use crate::platform::{process, socket};
use crate::server::{self, Config, Start, Tcp};

pub async fn run(start: Start) -> Result<()> {
    let settings = Settings::load()?;
    tracing_subscriber::fmt()
        .with_writer(io::stderr)
        .with_ansi(io::stderr().is_terminal())
        .with_target(false)
        .with_max_level(settings.log_level)
        // Otherwise a log that cannot be written makes it panic.
        .log_internal_errors(false)
        .finish()
        // At the finer levels, the libraries log each frame.
        .with(Targets::new().with_target("shaderd", settings.log_level).with_default(Level::INFO))
        .init();

    if matches!(start, Start::ByUser) {
        connect::retire_older_daemon(&settings).await?;
    }
    let stop = process::become_daemon()?;
    let with_token =
        |address| token::read_or_create(&settings.token_file).map(|token| Tcp { address, token });
    let socket = match &start {
        Start::BySystem(listener) => socket::path_of(listener)?,
        _ => settings.socket,
    };
    let config = Config {
        workers: settings.workers,
        max_size: settings.max_size,
        idle_exit: settings.idle_exit.filter(|_| !matches!(start, Start::ByUser)),
        tcp: settings.tcp.map(with_token).transpose()?,
        remote: settings.remote,
        remote_options: settings.remote_options,
        start,
        ..Config::new(socket, settings.store, Box::new(BuiltIn))
    };
    // `shaderd stop` waits for this lock, so leave its release to the end of the process.
    mem::forget(server::serve(config, stop).await?);
    Ok(())
}
