//! The secret that clients show over TCP, where the system cannot say who they are.

use std::fs;
use std::io::{ErrorKind, Write};
use std::path::Path;

use anyhow::{Context, Result, ensure};

use crate::platform::files;
use crate::platform::process;

const LENGTH: std::ops::RangeInclusive<usize> = 16..=1024;

pub fn read(path: &Path) -> Result<String> {
    let cannot_read = || format!("cannot read the token {path:?}");
    let is_private = process::is_private(&fs::metadata(path).with_context(cannot_read)?);
    ensure!(is_private, "other users can read the token {path:?}: delete it to get a new one");
    let text = fs::read_to_string(path).with_context(cannot_read)?;
    let token = text.trim_start_matches('\u{feff}').trim();
    ensure!(
        LENGTH.contains(&token.len()) && token.bytes().all(|byte| byte.is_ascii_graphic()),
        "the token {path:?} must be one word of 16 to 1,024 ASCII characters"
    );
    Ok(token.to_owned())
}

pub fn read_or_create(path: &Path) -> Result<String> {
    let mut secret = [0; 32];
    getrandom::fill(&mut secret)?;
    let created = files::create_private_directory(&path.with_file_name(""))
        .and_then(|()| files::private_file().create_new(true).open(path))
        .and_then(|mut file| writeln!(file, "{}", blake3::Hash::from(secret)).and(file.sync_all()));
    match created {
        Err(error) if error.kind() != ErrorKind::AlreadyExists => {
            Err(error).with_context(|| format!("cannot create the token {path:?}"))
        }
        _ => read(path),
    }
}
