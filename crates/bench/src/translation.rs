//! `shaderd-bench translate`

use std::collections::HashMap;
use std::ffi::OsStr;
use std::num::NonZeroU32;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, ensure};
use rustix::time::ClockId;

use crate::peer;
use crate::samples::{Samples, read_clock};
use crate::workload::{self, Item, spirv_bytes};

#[derive(clap::Args)]
pub struct Options {
    /// Dump files, and folders of them
    #[arg(value_name = "PATH", required = true)]
    paths: Vec<PathBuf>,
    /// A shell command that gets the files as arguments, and prints for each in turn
    /// `NANOSECONDS OUTPUT_BYTES PATH`, or `- - PATH` if it cannot translate it
    #[arg(long, value_name = "COMMAND")]
    peer: Option<String>,
    /// Compare with shaderd's own time for each file's twin in this folder: the file whose last two
    /// path components are the same
    #[arg(long, value_name = "DIR", conflicts_with = "peer")]
    twins: Option<PathBuf>,
    #[command(flatten)]
    effort: Effort,
}

#[derive(clap::Args)]
pub struct Effort {
    /// How often shaderd and the other translator take turns
    #[arg(long, default_value = "3")]
    rounds: NonZeroU32,
    /// Passes over all files in each turn. The peer finds this in SHADERD_BENCH_PASSES
    #[arg(long, default_value = "3")]
    passes: NonZeroU32,
    /// Also list this many of the files that take shaderd longest
    #[arg(long, value_name = "N", default_value_t = 0)]
    slowest: usize,
}

#[derive(Clone, Copy)]
pub enum Beside<'a> {
    Peer(&'a str),
    Twins(&'a Path),
}

/// The other side's total over shaderd's.
pub struct Ratios {
    pub time: f64,
    pub size: f64,
}

/// One file's translation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cost {
    pub time: Duration,
    pub output_bytes: usize,
}

/// The least cost seen for each file. `None` where it does not translate.
type Costs = Vec<Option<Cost>>;

pub fn run(Options { paths, peer, twins, effort }: &Options) -> Result<()> {
    let beside = peer.as_deref().map(Beside::Peer).or(twins.as_deref().map(Beside::Twins));
    compare(paths, beside, effort).map(drop)
}

/// There are ratios if there is another side.
pub fn compare(
    paths: &[PathBuf],
    beside: Option<Beside>,
    effort: &Effort,
) -> Result<Option<Ratios>> {
    let items = workload::load(paths)?;
    let (other, twins) = match beside {
        Some(Beside::Twins(folder)) => ("twins", twins(&items, folder)?),
        _ => ("peer", Vec::new()),
    };
    let (mut ours, mut theirs) = (vec![None; items.len()], vec![None; items.len()]);
    for _ in 0..effort.rounds.get() {
        for _ in 0..effort.passes.get() {
            keep_least(&mut ours, items.iter().map(measure));
            keep_least(&mut theirs, twins.iter().map(|twin| measure(twin.as_ref()?)));
        }
        if let Some(Beside::Peer(command)) = beside {
            keep_least(&mut theirs, peer::measure(command, &items, effort.passes)?);
        }
    }

    let count = |costs: &Costs| costs.iter().flatten().count();
    println!("{} files, of which shaderd translates {}", items.len(), count(&ours));
    if beside.is_some() {
        let translated = count(&theirs);
        let both = |(a, b): (&Option<Cost>, &Option<Cost>)| a.zip(*b).unzip();
        (ours, theirs) = ours.iter().zip(&theirs).map(both).unzip();
        println!("{other}: {translated} translate, and {} on both sides", count(&ours));
    }
    ensure!(count(&ours) > 0, "there is nothing to measure");

    println!(
        "\n{:16}{:>12}{:>12}{:>12}{:>14}",
        "", "total ms", "median µs", "max µs", "output bytes"
    );
    let our_row = summary(&ours);
    print_row("shaderd", our_row, [1, 1, 1, 0]);
    let ratios = beside.map(|_| {
        let their_row = summary(&theirs);
        let ratios = std::array::from_fn(|i| their_row[i] / our_row[i]);
        print_row(other, their_row, [1, 1, 1, 0]);
        print_row(&format!("{other} / shaderd"), ratios, [2; 4]);
        let [time, _, _, size] = ratios;
        Ratios { time, size }
    });
    print_slowest(&items, &ours, effort.slowest);
    Ok(ratios)
}

fn twins(items: &[Item], folder: &Path) -> Result<Vec<Option<Item>>> {
    let name = |item: &Item| Vec::from_iter(item.path.iter().rev().take(2).map(OsStr::to_owned));
    let all = workload::load(&[folder.to_owned()])?;
    let mut by_name: HashMap<_, _> = all.into_iter().map(|item| (name(&item), item)).collect();
    Ok(items.iter().map(|item| by_name.remove(&name(item))).collect())
}

/// Freeing the output counts, as it does for the peer.
fn measure(item: &Item) -> Option<Cost> {
    let start = read_clock(ClockId::ThreadCPUTime);
    let output_bytes = spirv_bytes(&item.translate().ok()?);
    Some(Cost { time: read_clock(ClockId::ThreadCPUTime) - start, output_bytes })
}

fn keep_least(least: &mut Costs, costs: impl IntoIterator<Item = Option<Cost>>) {
    for (least, cost) in least.iter_mut().zip(costs) {
        *least = least.iter().copied().chain(cost).min_by_key(|cost| cost.time);
    }
}

fn summary(costs: &Costs) -> [f64; 4] {
    let times = Samples::new(costs.iter().flatten().map(|cost| cost.time).collect());
    let bytes: usize = costs.iter().flatten().map(|cost| cost.output_bytes).sum();
    [times.total() / 1000.0, times.percentile(50), times.percentile(100), bytes as f64]
}

fn print_row(name: &str, [total, median, max, bytes]: [f64; 4], [a, b, c, d]: [usize; 4]) {
    println!("{name:16}{total:12.a$}{median:12.b$}{max:12.c$}{bytes:14.d$}");
}

fn print_slowest(items: &[Item], costs: &Costs, count: usize) {
    let timed =
        items.iter().zip(costs).filter_map(|(item, cost)| Some((cost.as_ref()?.time, item)));
    let mut timed: Vec<_> = timed.collect();
    timed.sort_by_key(|&(time, _)| std::cmp::Reverse(time));
    for (time, item) in timed.into_iter().take(count) {
        println!("{:>10} µs  {:?}", time.as_micros(), item.path);
    }
}
