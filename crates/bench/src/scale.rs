//! `shaderd-bench scale`

use std::fs::File;
use std::io;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::Result;
use shaderd_client::{Client, Lookup};
use tempfile::TempDir;
use walkdir::WalkDir;

use crate::daemon::{self, COLLECTION};
use crate::distinct::Distinct;
use crate::processes::Server;
use crate::rows::{Row, Target};
use crate::samples::Samples;
use crate::workload;

/// Small shaders, so that a million fit on any disk and the index is what is measured.
const SPIRV_BYTES: usize = 2048;
const SMALL_STORE_DIVISOR: usize = 100;
/// The stores take turns of this many hits.
const TURN: usize = 100;

#[derive(clap::Args)]
#[group(skip)]
pub struct Options {
    /// Entries in the large store; the small one has a hundredth
    #[arg(long, value_name = "N", default_value = "1000000")]
    store: NonZeroUsize,
}

/// A daemon that has just been started on a full store.
struct Subject {
    entries: usize,
    server: Server,
    client: Client,
    first_reply: Duration,
    /// Of each entry's first hit, and of its second.
    times: [Vec<Duration>; 2],
    _home: TempDir,
}

pub fn run(paths: &[PathBuf], options: &Options) -> Result<Vec<Row>> {
    let items = &workload::load(paths)?;
    let shaders = Distinct::new(items, SPIRV_BYTES)?;
    let sizes = [options.store.get().div_ceil(SMALL_STORE_DIVISOR), options.store.get()];
    daemon::block_on(async {
        let homes = [filled(&shaders, sizes[0]).await?, filled(&shaders, sizes[1]).await?];
        homes.iter().try_for_each(|home| read_all(home.path()))?;
        let mut subjects = Vec::new();
        for (home, entries) in homes.into_iter().zip(sizes) {
            subjects.push(Subject::start(home, entries, &shaders).await?);
        }
        let asked = Vec::from_iter(0..sizes[0].div_ceil(2));
        for pass in 0..2 {
            for turn in asked.chunks(TURN) {
                for subject in &mut subjects {
                    subject.ask(&shaders, pass, turn).await?;
                }
            }
        }
        let figures = subjects.into_iter().map(Subject::report).collect::<Result<Vec<_>>>()?;
        let [[small_first, small_again, ..], [first, again, start, resident]] = figures[..] else {
            unreachable!("there are two stores")
        };
        let row = |what, value, most| {
            Row::new(format!("{} entries: {what}", sizes[1]), value, Target::AtMost(most))
        };
        Ok(vec![
            row(format!("an entry's first hit / that of {}", sizes[0]), first / small_first, 1.5),
            row(format!("a repeated hit / that of {}", sizes[0]), again / small_again, 1.5),
            row("seconds from start to the first reply".into(), start, 0.5),
            row("peak resident MB".into(), resident, 200.0),
        ])
    })
}

async fn filled(shaders: &Distinct, entries: usize) -> Result<TempDir> {
    let home = tempfile::tempdir()?;
    let server = Server::daemon(home.path())?;
    daemon::fill(&Client::connect(&server.socket).await?, shaders, entries).await?;
    println!("filled {entries} entries, with at most {:.0} MB resident", server.peak_megabytes()?);
    server.stop().await?;
    Ok(home)
}

/// Some systems drop idle files from the page cache, and the large store has had longer to idle.
fn read_all(home: &Path) -> Result<()> {
    for entry in WalkDir::new(home) {
        let entry = entry?;
        if entry.file_type().is_file() {
            io::copy(&mut File::open(entry.path())?, &mut io::sink())?;
        }
    }
    Ok(())
}

fn lookup(shaders: &Distinct, number: usize) -> Lookup {
    Lookup::new(shaders.request(number)).in_collection(COLLECTION)
}

impl Subject {
    async fn start(home: TempDir, entries: usize, shaders: &Distinct) -> Result<Self> {
        let start = Instant::now();
        let server = Server::daemon(home.path())?;
        let client = Client::connect(&server.socket).await?;
        daemon::hit(&client, &lookup(shaders, entries - 1)).await?;
        let first_reply = start.elapsed();
        Ok(Self { entries, server, client, first_reply, times: Default::default(), _home: home })
    }

    async fn ask(&mut self, shaders: &Distinct, pass: usize, turn: &[usize]) -> Result<()> {
        /// A prime, which scatters the entries over the store and repeats none.
        const STRIDE: usize = 2_654_435_761;
        for number in turn.iter().map(|index| index * STRIDE % self.entries) {
            let (time, modules) = daemon::hit(&self.client, &lookup(shaders, number)).await?;
            shaders.verify(number, &modules)?;
            self.times[pass].push(time);
        }
        Ok(())
    }

    fn report(self) -> Result<[f64; 4]> {
        let [first, again] = self.times.map(|times| Samples::new(times).percentile(50));
        let (start, resident) = (self.first_reply.as_secs_f64(), self.server.peak_megabytes()?);
        println!(
            "{:8} entries: first hit {first:.1} µs, repeated {again:.1} µs, \
             first reply after {start:.3} s, {resident:.0} MB resident",
            self.entries
        );
        Ok([first, again, start, resident])
    }
}
