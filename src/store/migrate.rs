//! Runs the steps of `migrations/`, so that a crash at any moment leaves a whole store.

use std::path::{Path, PathBuf};
use std::{fs, io};

use tracing::info;
use walkdir::WalkDir;

use super::manifest::Manifest;
use super::{OUTPUT, files};
use crate::migrations::Step;

pub fn newest_format(steps: &[Step]) -> u32 {
    steps.len() as u32 + 1
}

/// Each format's sources have their own directory, so the manifest's rename commits a step.
pub fn sources_directory(root: &Path, format: u32) -> PathBuf {
    root.join(format!("sources-{format}"))
}

/// The oldest format that has sources here: a newer one may be half written.
pub fn format_on_disk(root: &Path) -> io::Result<Option<u32>> {
    let names = files::names(root)?;
    Ok(names.iter().filter_map(|name| name.strip_prefix("sources-")?.parse().ok()).min())
}

pub fn migrate(root: &Path, manifest: &mut Manifest, steps: &[Step]) -> io::Result<()> {
    for (format, step) in (1..).zip(steps).skip(manifest.format.saturating_sub(1) as usize) {
        info!("migrating the store from format {format} to {}", format + 1);
        let [old, new] = [format, format + 1].map(|format| sources_directory(root, format));
        files::remove_directory(&new)?;
        step(&old, &new)?;
        files::create_directory(&new)?;
        for entry in WalkDir::new(&new) {
            match entry?.path() {
                path if path.is_dir() => files::sync_directory(path)?,
                path => files::sync_file(&fs::File::open(path)?, path)?,
            }
        }
        files::remove_directory(&root.join(OUTPUT))?;
        files::sync_directory(root)?;
        manifest.format = format + 1;
        manifest.write(root)?;
    }
    (1..manifest.format)
        .try_for_each(|format| files::remove_directory(&sources_directory(root, format)))
}
