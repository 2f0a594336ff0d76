//! Measures shaderd beside a peer in the same run. `docs/performance.md` gives the method.

mod draw;
mod hit;
mod peer;
mod processes;
mod samples;
mod translation;
mod workload;

use std::path::PathBuf;

use anyhow::Result;
use clap::Parser;

/// Measures shaderd beside its peers. Build it with --release.
#[derive(Parser)]
#[command(version)]
enum Command {
    /// Times a repeated lookup in the client's own table, beside one in a hash map
    Draw(draw::Options),
    /// Times a warm hit through the daemon, beside a raw Unix socket that moves the same bytes
    Hit(hit::Options),
    /// Times the translation of each shader on one thread, beside another translator
    Translate(translation::Options),
    /// The other end of the raw socket
    #[command(hide = true)]
    Echo { socket: PathBuf },
}

fn main() -> Result<()> {
    let command = Command::parse();
    if cfg!(debug_assertions) && !matches!(command, Command::Echo { .. }) {
        eprintln!("this is a debug build, whose figures mean little");
    }
    match command {
        Command::Draw(options) => draw::run(&options),
        Command::Hit(options) => hit::run(&options),
        Command::Translate(options) => translation::run(&options),
        Command::Echo { socket } => processes::serve_echo(&socket),
    }
}
