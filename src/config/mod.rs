//! The settings in force: the environment, over the configuration file, over the defaults.

mod file;
pub mod token;

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::num::NonZeroUsize;
use std::path::{self, PathBuf};
use std::time::Duration;
use std::{env, thread};

use anyhow::{Context, Result, anyhow};
use serde::Serialize;
use tracing::level_filters::LevelFilter;

use self::file::File;
use crate::platform::directories;
use crate::remote;

pub const DEFAULT_MAX_SIZE: u64 = 10 << 30;
const DEFAULT_IDLE_EXIT: Duration = Duration::from_secs(30 * 60);

/// Paths are absolute, for a daemon that runs elsewhere.
pub struct Settings {
    /// Where the file is, or would be.
    pub file: PathBuf,
    pub socket: PathBuf,
    pub store: PathBuf,
    pub max_size: u64,
    pub workers: NonZeroUsize,
    /// `None` is never.
    pub idle_exit: Option<Duration>,
    pub log_level: LevelFilter,
    pub tcp: Option<SocketAddr>,
    pub token_file: PathBuf,
    pub remote: Option<remote::Location>,
    pub remote_options: remote::Options,
    /// By key, for those that do not have their default.
    pub origins: BTreeMap<&'static str, Origin>,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    Environment,
    File,
    Default,
}

/// Picks each setting, and notes from where.
#[derive(Default)]
struct Layers(BTreeMap<&'static str, Origin>);

impl Layers {
    fn pick<T>(&mut self, key: &'static str, environment: Option<T>, file: Option<T>) -> Option<T> {
        let layers = [(environment, Origin::Environment), (file, Origin::File)];
        let (value, origin) =
            layers.into_iter().find_map(|(value, origin)| Some((value?, origin)))?;
        self.0.insert(key, origin);
        Some(value)
    }
}

impl Settings {
    pub fn load() -> Result<Self> {
        // With no home there is no file, which is no fault while the variables say enough.
        let path = directories::config_file().unwrap_or_else(|| "/dev/null".into());
        let file = File::read(&path)?;
        let expand = |written: Option<PathBuf>| written.map(|it| directories::expand(&it, &path));

        let mut layers = Layers::default();
        let socket =
            layers.pick("socket", directories::variable("SHADERD_SOCKET"), expand(file.socket));
        let store =
            layers.pick("store", directories::variable("SHADERD_STORE"), expand(file.store));
        let store = store.or_else(directories::default_store);
        let max_size = parse_variable("SHADERD_MAX_SIZE", file::parse_size)?;
        let token_file = layers.pick("token_file", None, expand(file.token_file));
        let usual = remote::Options::default();
        let remote_options = remote::Options {
            key_file: layers.pick("remote_key_file", None, expand(file.remote_key_file)),
            read_only: layers
                .pick("remote_read_only", None, file.remote_read_only)
                .unwrap_or(usual.read_only),
            sync: layers.pick("remote_sync", None, file.remote_sync).unwrap_or(usual.sync),
            collections: layers
                .pick("remote_collections", None, file.remote_collections)
                .unwrap_or(usual.collections),
            timeout: layers
                .pick("remote_timeout", None, file.remote_timeout)
                .unwrap_or(usual.timeout),
        };
        Ok(Self {
            socket: path::absolute(socket.unwrap_or_else(shaderd_client::default_socket_path))?,
            store: path::absolute(store.context("there is no home directory: set SHADERD_STORE")?)?,
            max_size: layers.pick("max_size", max_size, file.max_size).unwrap_or(DEFAULT_MAX_SIZE),
            workers: layers
                .pick("workers", None, file.workers)
                .map_or_else(thread::available_parallelism, Ok)?,
            idle_exit: layers
                .pick("idle_exit", None, file.idle_exit)
                .unwrap_or(Some(DEFAULT_IDLE_EXIT)),
            log_level: layers.pick("log_level", None, file.log_level).unwrap_or(LevelFilter::INFO),
            tcp: layers.pick("tcp", None, file.tcp),
            token_file: token_file.unwrap_or_else(|| path.with_file_name("token")),
            remote: layers.pick(
                "remote",
                parse_variable("SHADERD_REMOTE", str::parse)?,
                file.remote,
            ),
            remote_options,
            file: path,
            origins: layers.0,
        })
    }
}

fn parse_variable<T>(name: &str, parse: fn(&str) -> Result<T, String>) -> Result<Option<T>> {
    let text = env::var_os(name).filter(|text| !text.is_empty());
    let parsed = text.map(|text| parse(text.to_string_lossy().trim())).transpose();
    parsed.map_err(|problem| anyhow!("{name}: {problem}"))
}
