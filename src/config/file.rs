//! The configuration file. Each complaint names its key and line.

use std::io::{ErrorKind, Read};
use std::net::SocketAddr;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, fs};

use anyhow::{Context, Result, anyhow, ensure};
use toml::de::{DeTable, DeValue};
use tracing::level_filters::LevelFilter;

use crate::remote::{Location, Scope};

const MAX_BYTES: u64 = 1 << 20;
const MAX_WORKERS: usize = 1024;
/// Below this, a number is surely one whose unit was forgotten.
const LEAST_SIZE: u64 = 1 << 10;
const KEYS: &str = "socket, store, max_size, workers, idle_exit, log_level, tcp, token_file, \
    remote, remote_key_file, remote_read_only, remote_sync, remote_collections and remote_timeout";

#[derive(Debug, Default, PartialEq)]
pub struct File {
    pub socket: Option<PathBuf>,
    pub store: Option<PathBuf>,
    pub max_size: Option<u64>,
    pub workers: Option<NonZeroUsize>,
    pub idle_exit: Option<Option<Duration>>,
    pub log_level: Option<LevelFilter>,
    pub tcp: Option<SocketAddr>,
    pub token_file: Option<PathBuf>,
    pub remote: Option<Location>,
    pub remote_key_file: Option<PathBuf>,
    pub remote_read_only: Option<bool>,
    pub remote_sync: Option<Option<Duration>>,
    pub remote_collections: Option<Scope>,
    pub remote_timeout: Option<Duration>,
}

impl File {
    /// The file may be missing, unless the user named it.
    pub fn read(path: &Path) -> Result<Self> {
        let is_named = env::var_os("SHADERD_CONFIG").is_some_and(|name| !name.is_empty());
        let mut text = String::new();
        match fs::File::open(path).and_then(|file| file.take(MAX_BYTES).read_to_string(&mut text)) {
            Err(error) if error.kind() == ErrorKind::NotFound && !is_named => {}
            result => {
                _ = result.with_context(|| format!("cannot read the configuration {path:?}"))?
            }
        }
        ensure!(text.len() < MAX_BYTES as usize, "the configuration {path:?} is 1 MiB or longer");
        Self::parse(&text).map_err(|problem| anyhow!("{path:?}, {problem}"))
    }

    fn parse(text: &str) -> Result<Self, String> {
        let line =
            |offset: usize| 1 + text.bytes().take(offset).filter(|&byte| byte == b'\n').count();
        let table = DeTable::parse(text).map_err(|error| {
            let line = line(error.span().map_or(0, |span| span.start));
            let written = text.lines().nth(line - 1).unwrap_or_default().trim();
            format!("line {line}: {} in `{written}`", error.message())
        })?;
        let mut file = Self::default();
        for (key, value) in table.get_ref() {
            let blame = |problem| {
                format!("line {}: `{}`: {problem}", line(key.span().start), key.get_ref())
            };
            file.set(key.get_ref(), value.get_ref()).map_err(blame)?;
        }
        Ok(file)
    }

    fn set(&mut self, key: &str, value: &DeValue) -> Result<(), String> {
        let text = || match value {
            DeValue::String(text) if text.trim().is_empty() => Err("it is empty".to_owned()),
            DeValue::String(text) => Ok(text.to_string()),
            DeValue::Integer(number) => Ok(number.to_string()),
            other => Err(format!(
                "it must be text or a whole number, and is of the type {}",
                other.type_str()
            )),
        };
        match key {
            "socket" => self.socket = Some(text()?.into()),
            "store" => self.store = Some(text()?.into()),
            "max_size" => self.max_size = Some(parse_size(text()?.trim())?),
            "workers" => self.workers = Some(parse_workers(text()?.trim())?),
            "idle_exit" => self.idle_exit = Some(parse_time_or_never(text()?.trim())?),
            "log_level" => self.log_level = Some(parse_level(text()?.trim())?),
            "tcp" => self.tcp = Some(parse_loopback(text()?.trim())?),
            "token_file" => self.token_file = Some(text()?.into()),
            "remote" => self.remote = Some(text()?.parse()?),
            "remote_key_file" => self.remote_key_file = Some(text()?.into()),
            "remote_read_only" => {
                let flag =
                    value.as_bool().or_else(|| text().ok()?.trim().to_lowercase().parse().ok());
                self.remote_read_only = Some(flag.ok_or("it must be true or false")?);
            }
            "remote_sync" => self.remote_sync = Some(parse_time_or_never(text()?.trim())?),
            "remote_collections" => {
                let scope = text()?.trim().parse().map_err(|_| "it must be \"all\" or \"local\"");
                self.remote_collections = Some(scope?);
            }
            "remote_timeout" => {
                let time = parse_time_or_never(text()?.trim()).ok().flatten();
                self.remote_timeout = Some(time.ok_or("it must be a time such as 30s")?);
            }
            _ => return Err(format!("there is no such key. The keys are {KEYS}")),
        }
        Ok(())
    }
}

pub fn parse_size(text: &str) -> Result<u64, String> {
    let size = parse_size::Config::new().with_binary().parse_size(text).ok();
    size.filter(|&size| size >= LEAST_SIZE)
        .ok_or(format!("{text:?} is not a size such as 500M or 10G"))
}

fn parse_workers(text: &str) -> Result<NonZeroUsize, String> {
    let count = text.parse().ok().filter(|count: &NonZeroUsize| count.get() <= MAX_WORKERS);
    count.ok_or(format!("{text:?} is not a number from 1 to {MAX_WORKERS}"))
}

fn parse_time_or_never(text: &str) -> Result<Option<Duration>, String> {
    // In another case, `30M` would be months.
    let lower = text.to_lowercase();
    match humantime::parse_duration(&lower) {
        Ok(time) if !time.is_zero() => Ok(Some(time)),
        _ if lower == "never" => Ok(None),
        _ => Err(format!("{text:?} is neither a time such as 30m or 2h, nor \"never\"")),
    }
}

fn parse_level(text: &str) -> Result<LevelFilter, String> {
    text.parse().map_err(|_| format!("{text:?} is not off, error, warn, info, debug or trace"))
}

/// The connection is not encrypted, so it may not leave the machine.
fn parse_loopback(text: &str) -> Result<SocketAddr, String> {
    let address = text.to_lowercase().replace("localhost:", "127.0.0.1:").parse().ok();
    let address = address.filter(|address: &SocketAddr| address.ip().is_loopback());
    address.ok_or(format!("{text:?} is not a loopback address and port, such as 127.0.0.1:7477"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_from_another_editor_means_the_same() {
        let clean =
            File::parse("max_size = \"1536M\"\nidle_exit = \"30m\"\nworkers = 3\n").unwrap();
        assert_eq!(clean.max_size, Some(1536 << 20));
        assert_eq!(clean.idle_exit, Some(Some(Duration::from_secs(1800))));
        let saved =
            "\u{feff}max_size = '1.5 gb'\r\n\r\n\tidle_exit=\" 30M\" # why\r\nworkers = \"3\"";
        assert_eq!(File::parse(saved), Ok(clean));
    }

    #[test]
    fn each_complaint_names_the_line_and_the_key() {
        for (line, complaint) in [
            (
                "Max_Size = '1G'",
                "`Max_Size`: there is no such key. The keys are socket, store, max_size",
            ),
            ("[daemon]", "`daemon`: there is no such key"),
            ("max_size = 10G", "in `max_size = 10G`"),
            ("max_size = 10", "`max_size`: \"10\" is not a size"),
            ("max_size = '99999999999T'", "`max_size`: \"99999999999T\" is not a size"),
            ("workers = 0", "`workers`: \"0\" is not a number from 1"),
            ("idle_exit = 30", "`idle_exit`: \"30\" is neither a time"),
            ("tcp = '0.0.0.0:7477'", "`tcp`: \"0.0.0.0:7477\" is not a loopback address"),
            ("tcp = true", "`tcp`: it must be text or a whole number, and is of the type boolean"),
            ("remote = 'nas:/shaders'", "`remote`: it must be like s3://"),
            ("remote_read_only = 'yes'", "`remote_read_only`: it must be true or false"),
            ("remote_collections = 'some'", "`remote_collections`: it must be \"all\" or"),
            ("remote_timeout = 'never'", "`remote_timeout`: it must be a time"),
            ("store = ''", "`store`: it is empty"),
            ("log_level = 'info'", "duplicate key in `log_level = 'info'`"),
        ] {
            let problem =
                File::parse(&format!("log_level = 'WARN'\r\n\r\n{line}\r\n")).unwrap_err();
            assert!(problem.starts_with("line 3: ") && problem.contains(complaint), "{problem}");
        }
    }

    #[test]
    fn the_sample_shows_every_key() {
        let sample = include_str!("../../deploy/config.toml");
        assert_eq!(File::parse(sample), Ok(File::default()));
        let keys = sample
            .lines()
            .filter_map(|line| line.strip_prefix('#').filter(|it| !it.starts_with(' ')));
        let all = File::parse(&keys.collect::<Vec<_>>().join("\n")).unwrap();
        assert!(!format!("{all:?}").contains("None"), "{all:?}");
    }
}
