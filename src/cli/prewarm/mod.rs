//! `shaderd prewarm`

mod report;
mod submit;

use std::num::NonZero;
use std::ops::ControlFlow;
use std::path::PathBuf;
use std::pin::pin;
use std::process::ExitCode;
use std::{env, thread};

use anyhow::{Result, bail, ensure};
use futures_util::{StreamExt, TryStreamExt, stream};
use indicatif::{ProgressBar, ProgressStyle};
use shaderd_dumps::{Contents, Found};
use tokio::sync::{Semaphore, mpsc};

use self::report::Report;
use self::submit::{Step, Submitter};
use super::connect::connect_for_bulk;
use super::host;
use super::report::{Format, note};

/// For each connection: enough to keep its workers busy. With the bytes, it keeps memory flat.
const PROGRAMS_IN_FLIGHT: usize = 256;
const BYTES_IN_FLIGHT: usize = 64 << 20;
const PROGRAMS_READ_AHEAD: usize = 16;
/// What a shell gives a command that SIGINT ended.
const INTERRUPTED: u8 = 130;

#[derive(clap::Args)]
pub struct Options {
    /// Caches, dump files, .zip archives, and folders to search at any depth
    #[arg(required_unless_present = "discover", value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Also search where emulators usually keep their caches, Flatpak's included
    #[arg(long)]
    discover: bool,
    /// Translate for this host and not for those that clients have used; may be repeated
    #[arg(long = "host", value_name = host::VALUE_NAME, long_help = host::HELP)]
    hosts: Vec<PathBuf>,
    /// Put everything in this collection [default: the title id in each dump's path]
    #[arg(long, value_name = "NAME")]
    collection: Option<String>,
    #[command(flatten)]
    format: Format,
}

pub async fn run(options: Options) -> Result<ExitCode> {
    let Options { mut paths, discover, hosts, collection, format } = options;
    let hosts = hosts.iter().map(|name| host::load(name)).collect::<Result<Vec<_>>>()?;
    if discover {
        let places = shaderd_dumps::discover(|name| env::var_os(name));
        let folders = places.iter().filter(|place| place.is_dir());
        folders.for_each(|folder| note(format_args!("searching {folder:?}")));
        paths.extend(places);
        ensure!(!paths.is_empty(), "found no shader dump in the usual places: name its folder");
    }

    let clients = connect_for_bulk().await?;
    let client = clients[0].clone();
    ensure!(client.daemon().store_problem.is_none(), "without a store, nothing can be pre-warmed");
    let failed_writes = client.stats().await?.failed_writes;
    let submitter = Submitter::new(clients, &hosts, collection).await?;
    // Only now: a daemon that this command started must not inherit it.
    crate::platform::process::yield_to_others();

    let style = ProgressStyle::with_template("{wide_bar} {human_pos}/{human_len}, {eta} left")?;
    let progress = ProgressBar::no_length().with_style(style);
    let mut report = Report::default();
    let is_finished = tokio::select! {
        biased;
        _ = tokio::signal::ctrl_c() => false,
        result = fill(&submitter, paths, &mut report, &progress) => result.map(|()| true)?,
    };
    progress.finish_and_clear();
    report.finish(format)?;
    if !is_finished {
        note("interrupted: the same command will do only what is missing");
        return Ok(INTERRUPTED.into());
    }

    ensure!(
        client.stats().await?.failed_writes == failed_writes,
        "the daemon could not write to its store, so some programs are not cached: see its log"
    );
    if report.unreadable > 0 {
        return Ok(ExitCode::FAILURE);
    } else if report.programs == 0 {
        bail!("found no shader dump{}", report.hint.unwrap_or_default());
    }
    Ok(ExitCode::SUCCESS)
}

async fn fill(
    submitter: &Submitter,
    paths: Vec<PathBuf>,
    report: &mut Report,
    progress: &ProgressBar,
) -> Result<()> {
    if !progress.is_hidden() {
        measure(paths.clone(), progress.clone());
    }
    let mut finds = read_ahead(paths);
    let room = Semaphore::new(BYTES_IN_FLIGHT);
    let threads = thread::available_parallelism().map_or(1, NonZero::get).div_ceil(2);
    let outcomes = stream::poll_fn(|context| finds.poll_recv(context))
        .map(|found| submitter.prepare(found))
        .buffered(threads + 1)
        .and_then(|step| submitter.keep_place(step))
        .and_then(|step: Step| async {
            let bytes = step.code_bytes().min(BYTES_IN_FLIGHT) as u32;
            Ok((room.acquire_many(bytes).await?, step))
        })
        .map_ok(|(room, step)| async {
            let _room = room;
            submitter.submit(step).await
        })
        .try_buffer_unordered(PROGRAMS_IN_FLIGHT * submitter.clients.len());
    let mut outcomes = pin!(outcomes);
    while let Some((origin, outcome)) = outcomes.try_next().await? {
        report.add(origin, outcome, progress);
        progress.set_position(report.programs);
    }
    Ok(submitter.client().flush().await?)
}

fn read_ahead(paths: Vec<PathBuf>) -> mpsc::Receiver<Found> {
    let (sender, finds) = mpsc::channel(PROGRAMS_READ_AHEAD);
    thread::spawn(move || {
        shaderd_dumps::scan(&paths, &mut |found| match sender.blocking_send(found) {
            Ok(()) => ControlFlow::Continue(()),
            Err(_) => ControlFlow::Break(()),
        })
    });
    finds
}

/// Reading twice gives the bar its length without keeping a list.
fn measure(paths: Vec<PathBuf>, progress: ProgressBar) {
    thread::spawn(move || {
        let mut programs = 0;
        let _ = shaderd_dumps::scan(&paths, &mut |Found { contents, .. }| {
            programs += u64::from(matches!(contents, Contents::Program(_) | Contents::Damaged(_)));
            ControlFlow::Continue(())
        });
        progress.set_length(programs);
    });
}
