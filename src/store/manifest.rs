//! The store's format number and each guest's epoch.
//!
//! Every format keeps this file's name, its checksum line and its `format` key, so that any build
//! can tell a store that is too new for it.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, Write};
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::files;

const COPIES: [&str; 2] = ["manifest", "manifest.copy"];

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Manifest {
    pub format: u32,
    /// A guest that is not here is at epoch 0.
    pub epochs: BTreeMap<String, u64>,
}

pub enum Found {
    /// No copy is sound: the store is new, or both were damaged.
    Nothing,
    Newer {
        format: u32,
    },
    Manifest {
        manifest: Manifest,
        copies_agree: bool,
    },
}

impl Manifest {
    pub fn read(root: &Path, newest_format: u32) -> io::Result<Found> {
        #[derive(Deserialize)]
        struct Format {
            format: u32,
        }
        let mut copies: Vec<Self> = Vec::new();
        for name in COPIES {
            let bytes = match fs::read(root.join(name)) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
                result => result?,
            };
            let Some(json) = checked(&bytes) else { continue };
            let Format { format } = serde_json::from_str(json)?;
            if format > newest_format {
                return Ok(Found::Newer { format });
            }
            copies.push(serde_json::from_str(json)?);
        }
        // The first copy is replaced first, so it is never the older.
        let copies_agree = copies.len() == COPIES.len() && copies[0] == copies[1];
        let first = copies.into_iter().next();
        Ok(first.map_or(Found::Nothing, |manifest| Found::Manifest { manifest, copies_agree }))
    }

    /// Returns once both copies are durable. Neither is replaced until both are written.
    pub fn write(&self, root: &Path) -> io::Result<()> {
        let json = serde_json::to_string(self)?;
        let text = format!("{json}\n{:08x}\n", crc32fast::hash(json.as_bytes()));
        let draft = |name| root.join(format!("{name}.new"));
        for name in COPIES {
            let mut file = files::private_file().truncate(true).open(draft(name))?;
            file.write_all(text.as_bytes())?;
            files::sync_file(&file, &draft(name))?;
        }
        for name in COPIES {
            files::rename(&draft(name), &root.join(name))?;
            files::sync_directory(root)?;
        }
        Ok(())
    }
}

/// The first line, if the second is its CRC-32.
fn checked(bytes: &[u8]) -> Option<&str> {
    let mut lines = str::from_utf8(bytes).ok()?.lines();
    let json = lines.next()?;
    (lines.next()? == format!("{:08x}", crc32fast::hash(json.as_bytes()))).then_some(json)
}
