//! The `shaderd` command line: see `docs/commands.md`.

mod config;
mod connect;
mod control;
mod doctor;
mod host;
mod manuals;
mod prewarm;
mod report;
mod serve;
mod stats;
mod store;
mod translate;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{CommandFactory, Parser, Subcommand};
use shaderd_guest::Guest;
use strum::VariantArray;

use self::report::{Format, note};
use crate::cache::BuiltIn;
use crate::platform::detach;
use crate::platform::socket::{self, SocketHeld};
use crate::server::Start;

/// `EX_TEMPFAIL`, with which `serve` says that another daemon has the socket.
const SOCKET_HELD: u8 = 75;

const ENVIRONMENT: &str = "\
Environment:
  SHADERD_SOCKET    The daemon's Unix socket [default: $XDG_RUNTIME_DIR/shaderd/socket]
  SHADERD_STORE     The directory that holds the cache [default: $XDG_DATA_HOME/shaderd]
  SHADERD_MAX_SIZE  How much output to keep, such as 500M [default: 10G]
  SHADERD_REMOTE    Where to sync collections: s3://BUCKET/PREFIX or file:///FOLDER [default: nowhere]
  SHADERD_CONFIG    The configuration file [default: $XDG_CONFIG_HOME/shaderd/config.toml]

A command that needs the daemon starts one if none is running.";

/// Translates guest GPU shaders to SPIR-V, and keeps the results for every emulator
#[derive(Parser)]
#[command(name = "shaderd", version, long_version = crate::build(&BuiltIn), after_help = ENVIRONMENT)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run the daemon in the foreground
    Serve {
        /// Run as when a client starts it: detached, logging to a file, and exiting when long idle
        #[arg(long)]
        auto: bool,
    },
    /// Fill the cache from emulators' caches and shader dumps
    Prewarm(prewarm::Options),
    /// Translate dump files to SPIR-V files, without a daemon or store
    Translate(translate::Options),
    /// Show the daemon's counters and the store's contents
    Stats {
        /// Update every second, until interrupted
        #[arg(long)]
        watch: bool,
        #[command(flatten)]
        format: Format,
    },
    /// Raise the codegen version, so that everything is translated again
    Bump {
        /// Raise only this guest's
        #[arg(long, ignore_case = true, value_parser = guest_parser())]
        guest: Option<Guest>,
        #[command(flatten)]
        format: Format,
    },
    #[command(flatten)]
    Store(store::Command),
    /// Print the settings in force, and where each comes from
    Config {
        #[command(flatten)]
        format: Format,
    },
    /// Explain why a client cannot connect
    Doctor {
        #[command(flatten)]
        format: Format,
    },
    /// Write man pages and shell completions into a `share` directory
    #[command(hide = true)]
    Manuals { share: PathBuf },
    /// Translate one stage for a daemon that suspects it of a crash
    #[command(hide = true, name = crate::cache::TRIAL_COMMAND)]
    Trial { stage: shaderd_guest::Stage },
    /// Stop the daemon, and wait until it has gone
    Stop {
        #[command(flatten)]
        format: Format,
    },
}

fn guest_parser() -> impl TypedValueParser<Value = Guest> {
    PossibleValuesParser::new(Guest::VARIANTS.iter().map(Guest::to_string))
        .try_map(|name| name.parse::<Guest>())
}

pub fn main() -> ExitCode {
    run(Arguments::parse().command).unwrap_or_else(|error| {
        note(format_args!("{error:#}"));
        if error.is::<SocketHeld>() { SOCKET_HELD.into() } else { ExitCode::FAILURE }
    })
}

fn run(command: Command) -> Result<ExitCode> {
    let is_detached = matches!(command, Command::Serve { auto: true });
    let starter = is_detached.then(detach::detach).transpose()?;
    let start = match command {
        Command::Serve { auto: false } => {
            socket::inherited()?.map_or(Start::ByUser, Start::BySystem)
        }
        _ => Start::ByClient,
    };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let result = runtime.block_on(async {
        match command {
            Command::Serve { .. } => serve::run(start).await?,
            Command::Prewarm(options) => return prewarm::run(options).await,
            Command::Translate(options) => return translate::run(options),
            Command::Stats { watch, format } => stats::run(watch, format).await?,
            Command::Store(command) => store::run(command).await?,
            Command::Config { format } => config::run(format)?,
            Command::Doctor { format } => return doctor::run(format).await,
            Command::Manuals { share } => manuals::write(Arguments::command(), &share)?,
            Command::Bump { guest, format } => control::bump(guest, format).await?,
            Command::Trial { stage } => crate::cache::stand_trial(stage)?,
            Command::Stop { format } => control::stop(format).await?,
        }
        Ok(ExitCode::SUCCESS)
    });
    runtime.shutdown_background();
    if let (Some(starter), Err(error)) = (starter, &result) {
        starter.tell(error);
    }
    result
}
