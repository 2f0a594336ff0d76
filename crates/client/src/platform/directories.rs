//! The user's own directories, by the XDG specification.

use std::env;
use std::path::{self, Path, PathBuf};

/// A variable that is empty counts as not set.
pub fn variable(name: &str) -> Option<PathBuf> {
    env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}

fn base(name: &str, under_home: &str) -> Option<PathBuf> {
    let named = variable(name).filter(|directory| directory.is_absolute());
    named.or_else(|| Some(env::home_dir()?.join(under_home)))
}

pub fn config_file() -> Option<PathBuf> {
    let default = || Some(base("XDG_CONFIG_HOME", ".config")?.join("shaderd/config.toml"));
    path::absolute(variable("SHADERD_CONFIG").or_else(default)?).ok()
}

/// Among data, not caches: cleaning tools empty those, and sources cannot be made again.
pub fn default_store() -> Option<PathBuf> {
    Some(base("XDG_DATA_HOME", ".local/share")?.join("shaderd"))
}

/// A path as the configuration file gives it: `~` is the home, and the rest count from that file.
pub fn expand(written: &Path, config_file: &Path) -> PathBuf {
    match (written.strip_prefix("~"), env::home_dir()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => config_file.with_file_name("").join(written),
    }
}

/// A client needs no other key, and leaves complaints about the file to the daemon.
pub(crate) fn configured_socket() -> Option<PathBuf> {
    let file = config_file()?;
    let table: toml::Table = std::fs::read_to_string(&file).ok()?.parse().ok()?;
    Some(expand(table.get("socket")?.as_str()?.as_ref(), &file))
}
