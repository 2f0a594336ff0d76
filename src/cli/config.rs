//! `shaderd config`

use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;

use anyhow::Result;
use serde::{Serialize, Serializer};
use serde_json::{Value, json};

use super::report::{Escaped, Format};
use crate::config::{Origin, Settings};

struct Report {
    file: String,
    exists: bool,
    rows: Vec<Row>,
}

struct Row {
    key: &'static str,
    /// As the file would spell it, if that differs from the JSON.
    spelt: Option<String>,
    value: Value,
    origin: Origin,
}

pub fn run(format: Format) -> Result<()> {
    let settings = Settings::load()?;
    let path = |path: &Path| json!(path.display().to_string());
    let time = |time: Option<_>| {
        json!(time.map_or("never".to_owned(), |it| humantime::format_duration(it).to_string()))
    };
    let remote = &settings.remote_options;
    let rows = [
        ("socket", path(&settings.socket), None),
        ("store", path(&settings.store), None),
        ("max_size", json!(settings.max_size), Some(spell_size(settings.max_size))),
        ("workers", json!(settings.workers), None),
        ("idle_exit", time(settings.idle_exit), None),
        ("log_level", json!(settings.log_level.to_string()), None),
        ("tcp", json!(settings.tcp), None),
        ("token_file", path(&settings.token_file), None),
        ("remote", json!(settings.remote.as_ref().map(ToString::to_string)), None),
        ("remote_key_file", json!(remote.key_file.as_deref().map(path)), None),
        ("remote_read_only", json!(remote.read_only), None),
        ("remote_sync", time(remote.sync), None),
        ("remote_collections", json!(remote.collections.to_string()), None),
        ("remote_timeout", time(Some(remote.timeout)), None),
    ];
    let origin = |key| settings.origins.get(key).copied().unwrap_or(Origin::Default);
    let rows = rows.map(|(key, value, spelt)| Row { key, spelt, value, origin: origin(key) });
    let (file, exists) = (settings.file.display().to_string(), settings.file.exists());
    format.print(&Report { file, exists, rows: rows.into() })
}

/// In the largest unit that leaves it exact.
fn spell_size(bytes: u64) -> String {
    let power = (bytes.trailing_zeros() / 10).min(4);
    format!("{}{}", bytes >> (10 * power), ["", "K", "M", "G", "T"][power as usize])
}

impl Serialize for Report {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let origins: BTreeMap<_, _> = self.rows.iter().map(|row| (row.key, row.origin)).collect();
        let about =
            [("file", json!(self.exists.then_some(&self.file))), ("origins", json!(origins))];
        serializer
            .collect_map(self.rows.iter().map(|row| (row.key, row.value.clone())).chain(about))
    }
}

/// It can be saved as a configuration file: JSON's strings and numbers are TOML's too.
impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "# {}{}", Escaped(&self.file), if self.exists { "" } else { " does not exist" })?;
        for Row { key, spelt, value, origin } in &self.rows {
            let origin = match origin {
                Origin::Environment => format!("SHADERD_{}", key.to_uppercase()),
                Origin::File => "the file".to_owned(),
                Origin::Default => "default".to_owned(),
            };
            match spelt.as_deref().map_or(value.clone(), Value::from) {
                Value::Null => write!(f, "\n# {key} is not set")?,
                value => write!(f, "\n{:<60} # {origin}", format!("{key} = {value}"))?,
            }
        }
        Ok(())
    }
}
