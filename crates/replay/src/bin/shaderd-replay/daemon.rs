use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use shaderd_client::{Client, Error, default_socket_path};
use tokio::process::Command;
use tokio::time::timeout;

/// If no daemon answers, has `shaderd` start one as it does for its own commands.
pub async fn ensure_running(patience: Duration) -> Result<()> {
    let socket = default_socket_path();
    let connected = timeout(patience, Client::connect(&socket)).await;
    let silent = |_| anyhow!("the daemon at {socket:?} has not answered in {patience:?}");
    let absent = match connected.map_err(silent)? {
        Ok(_) => return Ok(()),
        Err(absent @ Error::NotRunning { .. }) => absent,
        Err(error) => return Err(error.into()),
    };
    let beside = std::env::current_exe()?.with_file_name("shaderd");
    let program = if beside.is_file() { beside } else { PathBuf::from("shaderd") };
    let status = Command::new(program).arg("stats").stdout(Stdio::null()).status().await;
    let status = status.with_context(|| {
        format!("{absent}, and shaderd is neither beside this program nor on PATH")
    })?;
    ensure!(status.success(), "{absent}, and shaderd could not start one");
    Ok(())
}
