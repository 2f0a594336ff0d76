//! Measures shaderd beside a peer in the same run. `docs/performance.md` gives the method.

mod all;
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

/// Measures shaderd beside its peers. Build it with --release.
#[derive(Parser)]
#[command(version)]
enum Command {
    /// Runs every comparison, and ends with a table of ratios and targets
    All(Box<all::Options>),
    /// Times a repeated lookup in the client's own table, beside one in a hash map
    Draw(draw::Options),
    /// Times a warm hit through the daemon, beside a raw Unix socket and Redis
    Hit(Measure<hit::Options>),
    /// Times streaming a collection, beside pipelined Redis and a file per entry
    Stream(Measure<stream::Options>),
    /// Times pre-warming beside one thread's work, and hits meanwhile; and measures the disk
    Prewarm(Measure<prewarm::Options>),
    /// Compares a large store with a small one
    Scale(Measure<scale::Options>),
    /// Times the translation of each shader on one thread, beside another translator
    Translate(translation::Options),
    /// Times translated programs on the Vulkan device, beside their GLSL compiled directly
    Run(Measure<run_time::Options>),
    /// The other end of the raw socket
    #[command(hide = true)]
    Echo { socket: PathBuf },
}

#[derive(clap::Args)]
struct Measure<T: clap::Args> {
    /// Dump files, corpus cases, and folders of them
    #[arg(value_name = "PATH", required = true)]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    options: T,
}

impl<T: clap::Args> Measure<T> {
    fn run(&self, measure: fn(&[PathBuf], &T) -> Result<Vec<Row>>) -> Result<()> {
        measure(&self.paths, &self.options).map(|rows| rows::print(&rows))
    }
}

fn main() -> Result<()> {
    let command = Command::parse();
    if cfg!(debug_assertions) && !matches!(command, Command::Echo { .. }) {
        eprintln!("this is a debug build, whose figures mean little");
    }
    match command {
        Command::All(options) => all::run(&options).map(|rows| rows::print(&rows)),
        Command::Draw(options) => draw::run(&options),
        Command::Hit(measure) => measure.run(hit::run),
        Command::Stream(measure) => measure.run(stream::run),
        Command::Prewarm(measure) => measure.run(prewarm::run),
        Command::Scale(measure) => measure.run(scale::run),
        Command::Translate(options) => translation::run(&options),
        Command::Run(measure) => measure.run(run_time::run),
        Command::Echo { socket } => processes::serve_echo(&socket),
    }
}
