//! `shaderd remote`

use std::fmt::Write;

use anyhow::{Result, ensure};
use indicatif::{HumanBytes, HumanCount};
use shaderd_client::Client;
use shaderd_proto::v1::{self, RemoteRequest};

use super::transfer::progress_bar;
use super::{Count, Report};
use crate::cli::connect::connect_or_start;
use crate::cli::report::{Escaped, Format, note};
use crate::config::Settings;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Send the remote what it lacks, which includes games' shader code
    Push(Chosen),
    /// Merge what this machine lacks, and translate it
    Pull {
        #[command(flatten)]
        chosen: Chosen,
        /// Also merge the packs that were merged before, to mend a damaged store
        #[arg(long)]
        again: bool,
    },
    /// Show what a push and a pull would move
    Status(Chosen),
    /// Replace the remote's small packs by larger ones
    Compact {
        #[command(flatten)]
        chosen: Chosen,
        /// Read every pack and delete the damaged ones, so that their contents are pushed again
        #[arg(long)]
        drop_damaged: bool,
    },
}

#[derive(clap::Args)]
pub struct Chosen {
    /// Only these collections
    #[arg(value_name = "COLLECTION", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    collections: Vec<String>,
    #[command(flatten)]
    format: Format,
}

pub async fn run(command: Command) -> Result<()> {
    let (Command::Push(chosen)
    | Command::Pull { chosen, .. }
    | Command::Status(chosen)
    | Command::Compact { chosen, .. }) = &command;
    let request = RemoteRequest {
        collections: chosen.collections.clone(),
        expected_url: Settings::load()?.remote.map(|it| it.to_string()).unwrap_or_default(),
        again: matches!(command, Command::Pull { again: true, .. }),
        drop_damaged: matches!(command, Command::Compact { drop_damaged: true, .. }),
    };
    let client = connect_or_start().await?;
    match command {
        Command::Push(_) => push(&client, request, chosen.format).await,
        Command::Pull { .. } => pull(&client, request, chosen.format).await,
        Command::Status(_) => status(&client, request, chosen.format).await,
        Command::Compact { .. } => compact(&client, request, chosen.format).await,
    }
}

fn packs(count: u64, bytes: u64) -> String {
    format!("{} ({})", Count(count, "pack"), HumanBytes(bytes))
}

async fn push(client: &Client, request: RemoteRequest, format: Format) -> Result<()> {
    let response = client.push(request).await?;
    let text = format!(
        "pushed {} in {}",
        Count(response.programs, "program"),
        packs(response.packs, response.bytes)
    );
    format.print(&Report { response, text })
}

async fn pull(client: &Client, request: RemoteRequest, format: Format) -> Result<()> {
    let bar = progress_bar()?;
    let show = |report: &v1::PullResponse| {
        bar.set_length(report.programs);
        bar.set_position(report.translated + report.cached + report.failed + report.skipped);
    };
    let response = client.pull(request, show).await;
    bar.finish_and_clear();
    let response = response?;

    let v1::PullResponse { added, translated, cached, failed, skipped, damaged_packs, .. } =
        response;
    if response.untrusted_blobs > 0 {
        let blobs = Count(response.untrusted_blobs, "blob");
        note(format_args!(
            "passed over {blobs} of emulators' own output, for want of `remote_key_file`"
        ));
    }
    if response.unauthenticated_packs > 0 {
        let packs = Count(response.unauthenticated_packs, "pack");
        note(format_args!("passed over {packs} made with another key, or with none"));
    }
    response.damage.iter().for_each(note);
    let text = format!(
        "pulled {} in {}, {added} new: {translated} translated, {cached} cached, {failed} failed, {skipped} skipped",
        Count(response.programs, "program"),
        packs(response.packs, response.bytes)
    );
    format.print(&Report { response, text })?;
    ensure!(
        damaged_packs == 0,
        "passed over {}: see `shaderd remote compact --drop-damaged`",
        Count(damaged_packs, "unsound pack")
    );
    Ok(())
}

async fn status(client: &Client, request: RemoteRequest, format: Format) -> Result<()> {
    let response = client.compare(request).await?;
    let key = if response.has_key { "with a key" } else { "with no key" };
    let read_only = if response.read_only { ", read-only" } else { "" };
    let mut text = format!("{}, {key}{read_only}\n", Escaped(&response.url));
    text += "   packs        size  packs to pull  programs to push  collection";
    for it in &response.collections {
        let [packs, to_pull, to_push] =
            [it.packs, it.packs_to_pull, it.programs_to_push].map(|it| HumanCount(it).to_string());
        let size = HumanBytes(it.bytes).to_string();
        write!(text, "\n{packs:>8}{size:>12}{to_pull:>15}{to_push:>18}  {}", Escaped(&it.name))?;
        if it.unauthenticated_packs > 0 {
            write!(text, " (and {})", Count(it.unauthenticated_packs, "unauthenticated pack"))?;
        }
    }
    format.print(&Report { response, text })
}

async fn compact(client: &Client, request: RemoteRequest, format: Format) -> Result<()> {
    let response = client.compact(request).await?;
    let mut text = format!(
        "replaced {} by {}",
        packs(response.merged_packs, response.merged_bytes),
        packs(response.written_packs, response.written_bytes)
    );
    if response.dropped_packs > 0 {
        write!(text, ", and deleted {}", Count(response.dropped_packs, "damaged pack"))?;
    }
    if response.unreadable_packs > 0 {
        note(format_args!(
            "left {} alone: see the daemon's log",
            Count(response.unreadable_packs, "unreadable pack")
        ));
    }
    format.print(&Report { response, text })
}
