//! The command: runs each case in a process of its own, and reports.

mod isolate;
mod options;

use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::Parser;
use shaderd_client::{Client, default_socket_path};
use shaderd_replay::corpus::Case;
use shaderd_replay::vulkan::Gpu;
use shaderd_replay::{Verdict, replay};

use crate::options::Options;

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    let options = Options::parse();
    let result = if options.child { run_child(&options).await } else { run_all(&options).await };
    result.unwrap_or_else(|error| {
        eprintln!("shaderd-replay: {}", printable(&format!("{error:#}")));
        ExitCode::FAILURE
    })
}

async fn run_all(options: &Options) -> Result<ExitCode> {
    // What would fail every case is said once.
    eprintln!("device: {}", printable(Gpu::open(options.restrictions())?.name()));
    let mut daemon = shaderd_client::Options::default();
    (daemon.socket, daemon.timeout) = (Some(default_socket_path()), options.time_limit());
    Client::open(&daemon).await?;
    if let Some(directory) = &options.spirv_out {
        std::fs::create_dir_all(directory).with_context(|| format!("cannot make {directory:?}"))?;
    }

    let (mut passed, mut failed, mut skipped) = (0, 0, 0);
    for (case, verdict) in options.cases.iter().zip(isolate::start_all(options)?) {
        let case = case.display();
        let (count, line) = match verdict.await? {
            Verdict::Pass => (&mut passed, format!("PASS {case}")),
            Verdict::Fail(reason) => (&mut failed, format!("FAIL {case}: {reason}")),
            Verdict::Skip(feature) => {
                (&mut skipped, format!("SKIP {case}: the device lacks {feature}"))
            }
        };
        *count += 1;
        writeln!(io::stdout(), "{}", printable(&line))?;
    }
    writeln!(io::stdout(), "{passed} passed, {failed} failed, {skipped} skipped")?;
    Ok(if failed == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

async fn run_child(options: &Options) -> Result<ExitCode> {
    let verdict = run_case(options, &options.cases[0]).await;
    isolate::report(&verdict.unwrap_or_else(|error| Verdict::Fail(format!("{error:#}"))))?;
    Ok(ExitCode::SUCCESS)
}

async fn run_case(options: &Options, directory: &Path) -> Result<Verdict> {
    let case = Case::load(directory)?;
    let client = Client::connect(default_socket_path()).await?;
    let gpu = Gpu::open(options.restrictions())?;
    replay(&client, &gpu, &case, options.spirv_out.as_deref()).await
}

/// Keeps a name from breaking its line, or from steering the terminal.
fn printable(text: &str) -> String {
    let escape =
        |c: char| if c.is_control() { c.escape_default().collect() } else { c.to_string() };
    text.chars().map(escape).collect()
}
