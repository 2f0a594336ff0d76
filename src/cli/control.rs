//! `shaderd bump` and `stop`

use std::{fmt, path};

use anyhow::Result;
use serde::Serialize;
use shaderd_client::CodegenVersion;
use shaderd_guest::Guest;

use super::connect;
use super::report::{Escaped, Format};

#[derive(Serialize)]
pub struct Versions {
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
    pub fn new(versions: &[CodegenVersion]) -> Self {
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
    // It needs no other setting, so a broken configuration does not keep a daemon alive.
    let socket = path::absolute(shaderd_client::default_socket_path())?;
    format.print(&StopReport { stopped: connect::stop(&socket).await? })
}
