//! Measures shaderd beside a peer in the same run. `docs/performance.md` gives the method.

mod cases;
mod daemon;
mod distinct;
mod draw;
mod hit;
mod peer;
mod prewarm;
mod processes;
mod redis;
mod rows;
mod run_time;
mod samples;
mod scale;
mod stream;
mod translation;
mod workload;

use std::path::PathBuf;

use anyhow::Result;
use clap::Parser;

use crate::rows::Row;
use crate::workload::Item;

/// Measures shaderd beside its peers. Build it with --release.
#[derive(Parser)]
#[command(version)]
enum Command {
    /// Times a repeated lookup in the client's own table, beside one in a hash map
    Draw(draw::Options),
    /// Times a warm hit through the daemon, beside a raw Unix socket and Redis
    Hit(Serving<hit::Options>),
    /// Times streaming a collection, beside pipelined Redis and a file per entry
    Stream(Serving<stream::Options>),
    /// Times pre-warming beside one thread's work, and hits meanwhile; and measures the disk
    Prewarm(Serving<prewarm::Options>),
    /// Compares a large store with a small one
    Scale(Serving<scale::Options>),
    /// Times the translation of each shader on one thread, beside another translator
    Translate(translation::Options),
    /// Times translated programs on the Vulkan device, beside their GLSL compiled directly
    Run(run_time::Options),
    /// The other end of the raw socket
    #[command(hide = true)]
    Echo { socket: PathBuf },
}

#[derive(clap::Args)]
struct Serving<T: clap::Args> {
    /// Dump files, and folders of them, from which the workload is made
    #[arg(value_name = "PATH", required = true)]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    options: T,
}

impl<T: clap::Args> Serving<T> {
    fn run(&self, measure: fn(&[Item], &T) -> Result<Vec<Row>>) -> Result<()> {
        let rows = measure(&workload::load(&self.paths)?, &self.options)?;
        println!();
        rows.iter().for_each(|row| println!("{row}"));
        Ok(())
    }
}

fn main() -> Result<()> {
    let command = Command::parse();
    if cfg!(debug_assertions) && !matches!(command, Command::Echo { .. }) {
        eprintln!("this is a debug build, whose figures mean little");
    }
    match command {
        Command::Draw(options) => draw::run(&options),
        Command::Hit(serving) => serving.run(hit::run),
        Command::Stream(serving) => serving.run(stream::run),
        Command::Prewarm(serving) => serving.run(prewarm::run),
        Command::Scale(serving) => serving.run(scale::run),
        Command::Translate(options) => translation::run(&options),
        Command::Run(options) => run_time::run(&options),
        Command::Echo { socket } => processes::serve_echo(&socket),
    }
}
