//! Where the socket and the store are. Both come out absolute, for a daemon that runs elsewhere.

use std::env;
use std::path::{self, PathBuf};

use anyhow::{Context, Result};

pub fn socket() -> Result<PathBuf> {
    Ok(path::absolute(shaderd_client::default_socket_path())?)
}

/// Among data, not caches: cleaning tools empty those, and sources cannot be made again.
pub fn store() -> Result<PathBuf> {
    let variable = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    if let Some(store) = variable("SHADERD_STORE") {
        return Ok(path::absolute(store)?);
    }
    let data = variable("XDG_DATA_HOME").filter(|directory| directory.is_absolute());
    let data = data.or_else(|| Some(env::home_dir()?.join(".local/share")));
    let data = data.context("there is no home directory: set SHADERD_STORE")?;
    Ok(path::absolute(data.join("shaderd"))?)
}
