//! `shaderd-bench all`

use std::path::PathBuf;

use anyhow::{Context, Result};

use crate::rows::Target::{AtLeast, AtMost};
use crate::rows::{Row, Target};
use crate::translation::{self, Beside, Ratios};
use crate::{hit, prewarm, run_time, scale, stream};

#[derive(clap::Args)]
#[group(skip)]
pub struct Options {
    /// The corpus's folder of toolchains
    #[arg(long, value_name = "DIR", default_value = "tests/corpus/guests")]
    guests: PathBuf,
    /// More Direct3D bytecode to translate
    #[arg(long, value_name = "PATH")]
    more_direct3d: Vec<PathBuf>,
    /// A command that times dxbc-spirv, as for `translate --peer`
    #[arg(long, value_name = "COMMAND")]
    dxbc_spirv: Option<String>,
    /// One that times vkd3d-shader
    #[arg(long, value_name = "COMMAND")]
    vkd3d: Option<String>,
    /// One that times yuzu's recompiler
    #[arg(long, value_name = "COMMAND")]
    yuzu: Option<String>,
    #[command(flatten)]
    effort: translation::Effort,
    #[command(flatten)]
    hit: hit::Options,
    #[command(flatten)]
    stream: stream::Options,
    #[command(flatten)]
    prewarm: prewarm::Options,
    #[command(flatten)]
    scale: scale::Options,
    #[command(flatten)]
    run_time: run_time::Options,
}

pub fn run(options: &Options) -> Result<Vec<Row>> {
    let mut rows = options.beside_peers()?;
    rows.extend(options.beside_ourselves()?);
    let served = options.folders(&["fxc5"]);
    rows.extend(section("A warm hit", || hit::run(&served, &options.hit))?);
    rows.extend(section("Streaming", || stream::run(&served, &options.stream))?);
    rows.extend(section("Pre-warming", || prewarm::run(&served, &options.prewarm))?);
    rows.extend(section("A large store", || scale::run(&served, &options.scale))?);
    let games = options.folders(&["fxc3", "fxc5", "dxc", "uam", "nvrtc", "aco", "aco64"]);
    rows.extend(section("Run time", || run_time::run(&games, &options.run_time))?);
    Ok(rows)
}

fn section<T>(title: &str, measure: impl FnOnce() -> Result<T>) -> Result<T> {
    println!("\n## {title}\n");
    measure().with_context(|| title.to_owned())
}

impl Options {
    fn folders(&self, toolchains: &[&str]) -> Vec<PathBuf> {
        toolchains.iter().map(|name| self.guests.join(name)).collect()
    }

    fn compare(&self, title: &str, paths: &[PathBuf], beside: Beside) -> Result<Ratios> {
        let compare = || translation::compare(paths, Some(beside), &self.effort);
        section(&format!("Translation, {title}"), compare)?.context("nothing was compared")
    }

    fn beside_peers(&self) -> Result<Vec<Row>> {
        let direct3d =
            [self.folders(&["fxc3", "fxc5", "fxc51"]), self.more_direct3d.clone()].concat();
        let maxwell = self.folders(&["uam", "nvrtc"]);
        let mut rows = Vec::new();
        for (peer, command, paths, speed, size) in [
            ("dxbc-spirv", &self.dxbc_spirv, &direct3d, AtLeast(4.0), AtMost(1.0)),
            ("vkd3d-shader", &self.vkd3d, &direct3d, Target::None, Target::None),
            ("yuzu", &self.yuzu, &maxwell, AtLeast(2.0), AtMost(0.7)),
        ] {
            let Some(command) = command else {
                println!("no command was given for {peer}, so nothing is compared with it");
                continue;
            };
            let ratios = self.compare(&format!("beside {peer}"), paths, Beside::Peer(command))?;
            rows.push(Row::new(format!("Translation: {peer} / shaderd"), ratios.time, speed));
            rows.push(Row::new(format!("Size: shaderd / {peer}"), ratios.size.recip(), size));
        }
        Ok(rows)
    }

    /// For the guests that no peer translates.
    fn beside_ourselves(&self) -> Result<Vec<Row>> {
        let compare = |(toolchain, twin, most)| {
            let (title, twins) = (format!("{toolchain} / {twin}"), self.guests.join(twin));
            let ratios =
                self.compare(&title, &self.folders(&[toolchain]), Beside::Twins(&twins))?;
            Ok(Row::new(format!("Translation: {title}"), ratios.time.recip(), AtMost(most)))
        };
        [("aco", "uam", 1.5), ("aco64", "uam", 1.5), ("dxc", "fxc5", 2.0)]
            .into_iter()
            .map(compare)
            .collect()
    }
}
