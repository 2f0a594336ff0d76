//! `shaderd export` and `import`

use std::fs::{self, File};
use std::path::{self, Path};

use anyhow::{Context, Result, ensure};
use indicatif::{ProgressBar, ProgressStyle};
use serde::Serialize;
use shaderd_proto::v1;

use super::{Count, Report};
use crate::cli::connect::connect_or_start;
use crate::cli::report::{Format, note};
use crate::platform::files;

fn describe(contents: &v1::Contents) -> String {
    let (programs, shaders) =
        (Count(contents.programs, "program"), Count(contents.shaders, "shader"));
    format!("{programs} with {shaders} in {}", Count(contents.collections, "collection"))
}

#[derive(Serialize)]
struct Exported {
    #[serde(flatten)]
    contents: v1::Contents,
    bytes: u64,
}

/// An earlier file is replaced only by a whole one.
pub async fn export(
    collection: Option<String>,
    out: &Path,
    with_blobs: bool,
    format: Format,
) -> Result<()> {
    let client = connect_or_start().await?;
    let write = async {
        ensure!(fs::metadata(out).ok().is_none_or(|it| it.is_file()), "it is not a regular file");
        // Through a link, not over it.
        let out = fs::canonicalize(out).or_else(|_| path::absolute(out))?;
        let directory = out.parent().context("it is not a regular file")?;
        ensure!(directory.is_dir(), "there is no folder {directory:?}");
        let mut draft =
            tempfile::Builder::new().prefix(".shaderd-export-").tempfile_in(directory)?;
        let contents = tokio::select! {
            contents = client.export(v1::ExportRequest { collection, with_blobs }, &mut draft) => contents?,
            _ = tokio::signal::ctrl_c() => anyhow::bail!("interrupted"),
        };
        draft.as_file().sync_all()?;
        let bytes = draft.persist(&out)?.metadata()?.len();
        files::sync_directory(directory)?;
        Ok(Exported { contents, bytes })
    };
    let response = write.await.with_context(|| format!("cannot export to {out:?}"))?;
    let text = format!(
        "exported {}: {}",
        describe(&response.contents),
        indicatif::HumanBytes(response.bytes)
    );
    format.print(&Report { response, text })
}

pub fn progress_bar() -> Result<ProgressBar> {
    let template = "{wide_bar} {human_pos}/{human_len} programs, {eta} left";
    Ok(ProgressBar::no_length().with_style(ProgressStyle::with_template(template)?))
}

pub async fn import(path: &Path, trust_blobs: bool, format: Format) -> Result<()> {
    let file = File::open(path).with_context(|| format!("cannot read {path:?}"))?;
    let client = connect_or_start().await?;
    let bar = progress_bar()?;
    let show = |report: &v1::ImportResponse| {
        bar.set_length(report.contents.unwrap_or_default().programs);
        bar.set_position(report.translated + report.cached + report.failed + report.skipped);
    };
    let response = client.import(file, trust_blobs, show).await;
    bar.finish_and_clear();
    let response = response.with_context(|| format!("cannot import {path:?}"))?;

    let v1::ImportResponse { added, translated, cached, failed, skipped, contents } = response;
    let contents = contents.unwrap_or_default();
    if contents.blobs > 0 && !trust_blobs {
        let blobs = Count(contents.blobs, "blob");
        note(format_args!("passed over {blobs} of emulators' own output: --trust-blobs takes it"));
    }
    let text = format!(
        "{}, {added} new: {translated} translated, {cached} cached, {failed} failed, {skipped} skipped",
        describe(&contents)
    );
    format.print(&Report { response, text })
}
