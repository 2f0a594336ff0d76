//! `shaderd stats`

use std::fmt;
use std::io::{self, Write};
use std::time::Duration;

use anyhow::Result;
use console::Term;
use indicatif::{HumanBytes, HumanCount};
use serde::Serialize;
use shaderd_client::{Client, Error, Stats, default_socket_path};
use shaderd_guest::Guest;
use shaderd_proto::v1::{Latency, RemoteStats, VersionSize};

use super::connect;
use super::control::Versions;
use super::report::{Escaped, Format};

const WATCH_INTERVAL: Duration = Duration::from_secs(1);

#[derive(Serialize)]
struct Report {
    #[serde(flatten)]
    stats: Stats,
    /// Null before the first lookup.
    hit_rate: Option<f64>,
    #[serde(flatten)]
    versions: Versions,
}

impl Report {
    async fn fetch(client: &Client) -> Result<Self, Error> {
        let versions = Versions::new(&client.daemon().codegen_versions);
        let stats = client.stats().await?;
        let lookups = stats.hits + stats.misses;
        Ok(Self {
            hit_rate: (lookups > 0).then(|| stats.hits as f64 / lookups as f64),
            stats,
            versions,
        })
    }
}

pub async fn run(watch: bool, format: Format) -> Result<()> {
    let client = connect::connect_or_start().await?;
    if !watch {
        return format.print(&Report::fetch(&client).await?);
    }
    let (terminal, mut lines_shown) = (Term::stdout(), 0);
    let (socket, redraws) = (default_socket_path(), terminal.is_term() && !format.is_json());
    loop {
        let fetch = async { Report::fetch(&Client::connect(&socket).await?).await };
        let text = match fetch.await {
            Ok(report) => format.render(&report)?,
            // It comes back by itself with the next daemon, and must not start one after a `stop`.
            Err(Error::NotRunning { .. } | Error::Unavailable(_)) if redraws => {
                "no daemon is running".to_owned()
            }
            Err(error) => return Err(error.into()),
        };
        if redraws {
            terminal.clear_last_lines(lines_shown)?;
            let width = usize::from(terminal.size().1).max(1);
            lines_shown =
                text.lines().map(|line| line.chars().count().div_ceil(width).max(1)).sum();
        }
        // Nobody is watching once the reader has gone.
        if writeln!(io::stdout(), "{text}").is_err() {
            return Ok(());
        }
        tokio::time::sleep(WATCH_INTERVAL).await;
    }
}

fn time_saved(micros: u64) -> String {
    match Duration::from_micros(micros) {
        time if time.as_secs() < 60 => format!("{time:.1?}"),
        time => humantime::format_duration(Duration::from_secs(time.as_secs())).to_string(),
    }
}

fn percentiles(latency: Option<Latency>) -> String {
    let Some(Latency { p50_nanos, p90_nanos, p99_nanos, max_nanos, .. }) = latency else {
        return "none yet".to_owned();
    };
    let [p50, p90, p99, max] =
        [p50_nanos, p90_nanos, p99_nanos, max_nanos].map(Duration::from_nanos);
    format!("median {p50:.1?}, p90 {p90:.1?}, p99 {p99:.1?}, longest {max:.1?}")
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let stats = &self.stats;
        let rate = self.hit_rate.map_or(String::new(), |rate| format!(" ({:.1}%)", 100.0 * rate));
        let count = |count| HumanCount(count).to_string();
        let output = stats.versions.iter().map(|it| it.bytes).sum::<u64>() + stats.blob_bytes;
        let rows = [
            ("hits", count(stats.hits) + &rate),
            ("misses", count(stats.misses)),
            ("translations", count(stats.translations)),
            ("pending", count(stats.pending)),
            ("time saved", time_saved(stats.saved_micros)),
            ("time to hit", percentiles(stats.hit_latency)),
            ("time to miss", percentiles(stats.miss_latency)),
            ("entries", count(stats.entries)),
            ("guest shaders", count(stats.guest_shaders)),
            ("damaged records", count(stats.damaged_records)),
            ("failed writes", count(stats.failed_writes)),
            ("on disk", HumanBytes(stats.disk_bytes).to_string()),
            ("  sources", HumanBytes(stats.disk_bytes.saturating_sub(output)).to_string()),
            ("  output", format!("{} of {}", HumanBytes(output), HumanBytes(stats.max_size))),
        ];
        for (label, value) in rows {
            writeln!(f, "{label:<17}{value}")?;
        }
        let mut sizes = Vec::from_iter(&stats.versions);
        sizes.sort_by_key(|size| (size.guest, !size.in_force));
        for size @ VersionSize { epoch, fingerprint, in_force, bytes, .. } in sizes {
            let guest = Guest::try_from(size.guest()).map_or("unknown".into(), |it| it.to_string());
            let whose = if *in_force { "in force" } else { "of another build" };
            let (bytes, fingerprint) = (HumanBytes(*bytes), Escaped(fingerprint));
            writeln!(f, "    {guest:<13}{bytes} {whose} (epoch {epoch}, {fingerprint})")?;
        }
        if stats.blob_bytes > 0 {
            writeln!(
                f,
                "    {:<13}{} of clients' translators",
                "blobs",
                HumanBytes(stats.blob_bytes)
            )?;
        }
        stats.remote.iter().try_for_each(|remote| show_remote(remote, f))?;
        self.versions.fmt(f)
    }
}

fn show_remote(remote: &RemoteStats, f: &mut fmt::Formatter<'_>) -> fmt::Result {
    let moved = |packs, bytes| format!("{} ({})", HumanCount(packs), HumanBytes(bytes));
    let state = remote.problem.as_ref().map_or("none".to_owned(), |problem| {
        format!("{problem}; backing off for {} s", remote.backoff_seconds())
    });
    let rows = [
        ("remote", remote.url.clone()),
        ("  packs pushed", moved(remote.pushed_packs, remote.pushed_bytes)),
        ("  packs pulled", moved(remote.pulled_packs, remote.pulled_bytes)),
        ("  packs refused", HumanCount(remote.refused_packs).to_string()),
        ("  failures", HumanCount(remote.failures).to_string()),
        ("  problem", state),
    ];
    rows.iter().try_for_each(|(label, value)| writeln!(f, "{label:<17}{}", Escaped(value)))
}
