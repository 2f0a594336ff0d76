//! `shaderd stats`, `bump` and `stop`

use std::fmt;
use std::time::Instant;

use anyhow::Result;
use indicatif::HumanBytes;
use serde::Serialize;
use shaderd_client::{CodegenVersion, Error, Stats};
use shaderd_guest::Guest;
use tokio::time::sleep;

use super::connect::{self, PATIENCE, POLL_INTERVAL};
use super::paths;
use super::report::{Escaped, Format};
use crate::lock::Lock;
use crate::server::socket;

#[derive(Serialize)]
struct Versions {
    codegen_versions: Vec<Version>,
}

#[derive(Serialize)]
struct Version {
    guest: Guest,
    epoch: u64,
    fingerprint: String,
}

impl Versions {
    /// Leaves out guests that only a newer daemon knows.
    fn new(versions: &[CodegenVersion]) -> Self {
        let known = |version: &CodegenVersion| {
            let (guest, fingerprint) = (version.guest().try_into().ok()?, &version.fingerprint);
            Some(Version { guest, epoch: version.epoch, fingerprint: fingerprint.clone() })
        };
        Self { codegen_versions: versions.iter().filter_map(known).collect() }
    }
}

impl fmt::Display for Versions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let lines = self.codegen_versions.iter().map(|Version { guest, epoch, fingerprint }| {
            format!("{guest:<17}epoch {epoch}, fingerprint {}", Escaped(fingerprint))
        });
        f.write_str(&lines.collect::<Vec<_>>().join("\n"))
    }
}

#[derive(Serialize)]
struct StatsReport {
    #[serde(flatten)]
    stats: Stats,
    #[serde(flatten)]
    versions: Versions,
}

impl fmt::Display for StatsReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let stats = &self.stats;
        let rows: [(&str, &dyn fmt::Display); 9] = [
            ("hits", &stats.hits),
            ("misses", &stats.misses),
            ("translations", &stats.translations),
            ("pending", &stats.pending),
            ("entries", &stats.entries),
            ("guest shaders", &stats.guest_shaders),
            ("on disk", &HumanBytes(stats.disk_bytes)),
            ("damaged records", &stats.damaged_records),
            ("failed writes", &stats.failed_writes),
        ];
        for (label, value) in rows {
            writeln!(f, "{label:<17}{value}")?;
        }
        self.versions.fmt(f)
    }
}

pub async fn stats(format: Format) -> Result<()> {
    let client = connect::connect_or_start().await?;
    let versions = Versions::new(&client.daemon().codegen_versions);
    format.print(&StatsReport { stats: client.stats().await?, versions })
}

pub async fn bump(guest: Option<Guest>, format: Format) -> Result<()> {
    let client = connect::connect_or_start().await?;
    format.print(&Versions::new(&client.bump(guest).await?))
}

#[derive(Serialize)]
struct StopReport {
    stopped: bool,
}

impl fmt::Display for StopReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if self.stopped { "the daemon has stopped" } else { "no daemon is running" })
    }
}

pub async fn stop(format: Format) -> Result<()> {
    let socket = paths::socket()?;
    let holder = || Lock::holder(&socket::lock_path(&socket));
    let deadline = Instant::now() + PATIENCE;
    let (mut daemon, mut asked) = (holder(), false);
    loop {
        // A daemon that holds the lock and does not answer is starting or stopping.
        if !asked && let Some(client) = connect::running(&socket).await? {
            daemon = holder();
            match client.stop().await {
                Ok(()) | Err(Error::Unavailable(_)) => asked = true,
                Err(error) => return Err(error.into()),
            }
        }
        // Another holder is a daemon that someone has started since.
        if holder().is_none_or(|holder| asked && Some(holder) != daemon) {
            return format.print(&StopReport { stopped: asked || daemon.is_some() });
        }
        if Instant::now() > deadline {
            return Err(connect::no_answer(&socket));
        }
        sleep(POLL_INTERVAL).await;
    }
}
