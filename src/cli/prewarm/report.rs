//! What came of a pre-warm.

use std::fmt;

use anyhow::Result;
use indicatif::ProgressBar;
use serde::Serialize;
use shaderd_dumps::{Origin, PassedOver};

use super::submit::Outcome;
use crate::cli::report::{Cause, Escaped, FailedProgram, Format, note};

/// The lists stop here, so that memory does not grow with the dump. The counts go on.
const LISTED: usize = 10_000;

#[derive(Default, Serialize)]
pub struct Report {
    pub programs: u64,
    translated: u64,
    cached: u64,
    failed: u64,
    skipped: u64,
    failures: Vec<FailedProgram>,
    skips: Vec<Skips>,
    passed_over: Vec<PassedOverFile>,
    /// Paths, not programs.
    pub unreadable: u64,
    /// What to add if there was no program at all.
    #[serde(skip)]
    pub hint: Option<String>,
}

/// The programs that were skipped for one reason.
#[derive(Serialize)]
struct Skips {
    reason: String,
    count: u64,
    /// The first in order of path.
    path: String,
}

#[derive(Serialize)]
struct PassedOverFile {
    path: String,
    reason: String,
}

impl Report {
    pub fn add(&mut self, origin: Origin, outcome: Outcome, progress: &ProgressBar) {
        let path = &origin.path;
        match outcome {
            Outcome::Translated => self.translated += 1,
            Outcome::Cached => self.cached += 1,
            Outcome::Skipped(lack) => self.skip(path.display().to_string(), lack),
            Outcome::Failed(failure) => {
                self.failed += 1;
                if self.failures.len() < LISTED {
                    self.failures.push(FailedProgram::new(&origin, Cause::Shader(failure)));
                }
            }
            Outcome::PassedOver(PassedOver::Unknown | PassedOver::Spirv) => {}
            Outcome::PassedOver(part @ PassedOver::Part(_)) => {
                self.hint.get_or_insert_with(|| format!(" in {path:?}: {part}"));
            }
            Outcome::PassedOver(reason) => {
                progress.suspend(|| note(format_args!("passing over {path:?}: {reason}")));
                if self.passed_over.len() < LISTED {
                    let (path, reason) = (path.display().to_string(), reason.to_string());
                    self.passed_over.push(PassedOverFile { path, reason });
                }
            }
            Outcome::Unreadable(error) => {
                self.unreadable += 1;
                progress.suspend(|| note(format_args!("cannot read {path:?}: {error}")));
            }
        }
        self.programs = self.translated + self.cached + self.failed + self.skipped;
    }

    fn skip(&mut self, path: String, lack: &str) {
        self.skipped += 1;
        let reason = format!("the dump lacks {lack}");
        match self.skips.iter_mut().find(|skips| skips.reason == reason) {
            Some(skips) => {
                skips.count += 1;
                skips.path = path.min(std::mem::take(&mut skips.path));
            }
            None => self.skips.push(Skips { reason, count: 1, path }),
        }
    }

    pub fn finish(&mut self, format: Format) -> Result<()> {
        self.failures.sort_by(|a, b| (&a.path, a.record).cmp(&(&b.path, b.record)));
        self.skips.sort_by(|a, b| a.reason.cmp(&b.reason));
        self.passed_over.sort_by(|a, b| a.path.cmp(&b.path));
        format.print(self)
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { programs, translated, cached, failed, skipped, failures, skips, .. } = self;
        failures.iter().try_for_each(|failure| writeln!(f, "{failure}"))?;
        if let unlisted @ 1.. = failed - failures.len() as u64 {
            writeln!(f, "failed: {unlisted} more")?;
        }
        for Skips { reason, count, path } in skips {
            let others =
                if *count > 1 { format!(" and {} more", count - 1) } else { String::new() };
            writeln!(f, "skipped: {}{others}: {reason}", Escaped(path))?;
        }
        let plural = if *programs == 1 { "" } else { "s" };
        write!(f, "{programs} program{plural}: {translated} translated, {cached} cached, ")?;
        write!(f, "{failed} failed, {skipped} skipped")
    }
}
