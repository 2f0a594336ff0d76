//! `shaderd prewarm`

use std::fmt;
use std::path::PathBuf;
use std::pin::pin;
use std::process::ExitCode;

use anyhow::{Context, Result, bail, ensure};
use futures_util::{StreamExt, stream};
use indicatif::{ProgressBar, ProgressStyle};
use serde::Serialize;
use shaderd_client::{Client, Lookup, Reply};
use shaderd_dumps::{Contents, Entry, HostOnly, Unreadable};
use shaderd_guest::{Failure, Request};
use tokio::sync::{Semaphore, mpsc};

use super::connect::connect_or_start;
use super::report::{Cause, FailedProgram, Format, note};

/// Enough to keep every worker busy. With the bytes, it keeps memory flat.
const PROGRAMS_IN_FLIGHT: usize = 128;
const BYTES_IN_FLIGHT: usize = 64 << 20;
const FILES_READ_AHEAD: usize = 8;

type File = Result<(PathBuf, Contents), Unreadable>;

/// What came of one file.
enum Outcome {
    Translated,
    Cached,
    /// The dump lacks state that the translation needs.
    Skipped,
    Failed(PathBuf, Failure),
    HostOnly(PathBuf, HostOnly),
    Unreadable(Unreadable),
    NoDump,
}

#[derive(Default, Serialize)]
struct Report {
    programs: u64,
    translated: u64,
    cached: u64,
    failed: u64,
    skipped: u64,
    failures: Vec<FailedProgram>,
    /// Paths, not programs.
    unreadable: u64,
}

impl Report {
    fn add(&mut self, outcome: Outcome, progress: &ProgressBar) {
        match outcome {
            Outcome::Translated => self.translated += 1,
            Outcome::Cached => self.cached += 1,
            Outcome::Skipped => self.skipped += 1,
            Outcome::Failed(path, failure) => {
                self.failed += 1;
                self.failures.push(FailedProgram::new(&path, Cause::Shader(failure)));
            }
            Outcome::NoDump | Outcome::HostOnly(_, HostOnly::Spirv) => {}
            Outcome::HostOnly(path, kind) => progress
                .suspend(|| note(format_args!("{path:?} is {kind}, which holds no guest code"))),
            Outcome::Unreadable(Unreadable { path, error }) => {
                self.unreadable += 1;
                progress.suspend(|| note(format_args!("cannot read {path:?}: {error}")));
            }
        }
        self.programs = self.translated + self.cached + self.failed + self.skipped;
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { programs, translated, cached, failed, skipped, failures, .. } = self;
        failures.iter().try_for_each(|failure| writeln!(f, "{failure}"))?;
        let plural = if *programs == 1 { "" } else { "s" };
        write!(f, "{programs} program{plural}: {translated} translated, {cached} cached, ")?;
        write!(f, "{failed} failed, {skipped} skipped")
    }
}

pub async fn run(paths: Vec<PathBuf>, format: Format) -> Result<ExitCode> {
    let client = connect_or_start().await?;
    ensure!(client.daemon().store_problem.is_none(), "without a store, nothing can be pre-warmed");
    let failed_writes = client.stats().await?.failed_writes;

    let style =
        ProgressStyle::with_template("{wide_bar} {human_pos}/{human_len} files, {eta} left")?;
    let progress = ProgressBar::no_length().with_style(style);
    let mut files = read_ahead(paths, progress.clone());
    let room = Semaphore::new(BYTES_IN_FLIGHT);
    let outcomes = stream::poll_fn(|context| files.poll_recv(context))
        .then(|file| async { (room.acquire_many(code_bytes(&file)).await, file) })
        .map(|(room, file)| async {
            let _room = room;
            submit(&client, file).await
        })
        .buffer_unordered(PROGRAMS_IN_FLIGHT);
    let mut outcomes = pin!(outcomes);
    let mut report = Report::default();
    while let Some(outcome) = outcomes.next().await {
        report.add(outcome?, &progress);
        progress.inc(1);
    }
    client.flush().await?;
    progress.finish_and_clear();

    report.failures.sort_by(|a, b| a.path.cmp(&b.path));
    format.print(&report)?;
    ensure!(
        client.stats().await?.failed_writes == failed_writes,
        "the daemon could not write to its store, so some programs are not cached: see its log"
    );
    if report.unreadable > 0 {
        return Ok(ExitCode::FAILURE);
    }
    ensure!(report.programs > 0, "found no shader dump");
    Ok(ExitCode::SUCCESS)
}

fn read_ahead(paths: Vec<PathBuf>, progress: ProgressBar) -> mpsc::Receiver<File> {
    let (sender, files) = mpsc::channel(FILES_READ_AHEAD);
    std::thread::spawn(move || {
        // Walking twice gives the bar its length without keeping a list.
        if !progress.is_hidden() {
            progress.set_length(shaderd_dumps::walk(&paths).count() as u64);
        }
        let read = |Entry { path, .. }| match shaderd_dumps::read(&path) {
            Ok(contents) => Ok((path, contents)),
            Err(error) => Err(Unreadable { path, error }),
        };
        let mut files = shaderd_dumps::walk(&paths).map(|entry| entry.and_then(read));
        files.try_for_each(|file| sender.blocking_send(file)).is_ok()
    });
    files
}

fn code_bytes(file: &File) -> u32 {
    let Ok((_, Contents::Program(Ok(shaders)))) = file else { return 0 };
    shaders.iter().map(|shader| shader.code.len()).sum::<usize>().min(BYTES_IN_FLIGHT) as u32
}

async fn submit(client: &Client, file: File) -> Result<Outcome> {
    let (path, shaders) = match file {
        Ok((path, Contents::Program(Ok(shaders)))) => (path, shaders),
        Ok((path, Contents::Program(Err(failure)))) => return Ok(Outcome::Failed(path, failure)),
        Ok((path, Contents::HostOnly(kind))) => return Ok(Outcome::HostOnly(path, kind)),
        Ok((_, Contents::Unknown)) => return Ok(Outcome::NoDump),
        Err(unreadable) => return Ok(Outcome::Unreadable(unreadable)),
    };
    let reply = client.lookup(&Lookup::prewarm(Request::new(shaders))).await;
    Ok(match reply.with_context(|| format!("cannot pre-warm {path:?}"))? {
        Reply::Done(stages) if stages.iter().all(|stage| stage.hit) => Outcome::Cached,
        Reply::Done(_) => Outcome::Translated,
        Reply::Needs(_) => Outcome::Skipped,
        Reply::Failed(failed) => Outcome::Failed(path, failed.failure),
        Reply::Miss(_) => bail!("the daemon did not translate {path:?}"),
    })
}
