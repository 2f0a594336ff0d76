//! What the daemon keeps on disk. It knows bytes and keys, not shaders: see `docs/store.md`.

pub mod archive;
mod files;
mod index;
mod ledger;
mod manifest;
mod migrate;
mod pack;
mod record;
mod slate;
mod table;

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::{fmt, io};

use parking_lot::Mutex;
use tracing::warn;

pub use self::index::Entry;
use self::manifest::{Found, Manifest};
pub use self::pack::Location;
pub use self::record::Stored;
pub use self::slate::Slate;
pub use self::table::{PACK_BYTES, Sweep, Table, Verified};
use crate::lock::{Holder, Lock, LockError};
use crate::migrations::{self, Step};

const OUTPUT: &str = "output";
const BLOBS: &str = "blobs";

#[derive(Debug, thiserror::Error)]
pub enum OpenError {
    #[error("it is in use by {0}")]
    Held(Holder),
    #[error("it has format {found}, from a newer shaderd; this one knows formats up to {known}")]
    Newer { found: u32, known: u32 },
    #[error(transparent)]
    Io(#[from] io::Error),
}

/// The right to open a store. Claiming is quick, while opening may rebuild or migrate.
pub struct Claim {
    root: PathBuf,
    steps: &'static [Step],
    lock: Lock,
}

impl Claim {
    pub fn new(root: &Path, holder: &Holder) -> Result<Self, OpenError> {
        Self::with_steps(root, holder, migrations::STEPS)
    }

    fn with_steps(root: &Path, holder: &Holder, steps: &'static [Step]) -> Result<Self, OpenError> {
        // Not even the lock of a newer store is touched.
        read_manifest(root, steps)?;
        files::create_directory(root)?;
        if fs::read_dir(root)?.next().is_none() {
            files::make_directory_private(root)?;
        }
        let lock = Lock::acquire(&root.join("lock"), holder).map_err(|error| match error {
            LockError::Held(holder) => OpenError::Held(holder),
            LockError::Io(error) => OpenError::Io(error),
        })?;
        Ok(Self { root: root.to_owned(), steps, lock })
    }

    pub fn open(self) -> Result<Store, OpenError> {
        let Self { root, steps, lock } = self;
        let (mut manifest, is_saved) = read_manifest(&root, steps)?;
        if !is_saved {
            manifest.write(&root)?;
        }
        migrate::migrate(&root, &mut manifest, steps)?;
        let _ = files::make_directory_private(&root.join(OUTPUT));
        let sources = Table::open(&migrate::sources_directory(&root, manifest.format))?;
        Ok(Store { root, manifest: Mutex::new(manifest), sources, _lock: lock })
    }
}

/// The manifest, and whether both copies on disk hold it.
fn read_manifest(root: &Path, steps: &[Step]) -> Result<(Manifest, bool), OpenError> {
    let known = migrate::newest_format(steps);
    match Manifest::read(root, known)? {
        Found::Manifest { manifest, copies_agree } => Ok((manifest, copies_agree)),
        Found::Newer { format } => Err(OpenError::Newer { found: format, known }),
        // Directory names tell the format. A bump may have been lost, so no output is trusted.
        Found::Nothing => {
            let format = migrate::format_on_disk(root)?.unwrap_or(known);
            if format > known {
                return Err(OpenError::Newer { found: format, known });
            }
            let mut manifest = Manifest { format, epochs: Default::default() };
            for version in versions_on_disk(root)? {
                let epoch = manifest.epochs.entry(version.guest).or_default();
                *epoch = version.epoch.saturating_add(1).max(*epoch);
            }
            Ok((manifest, false))
        }
    }
}

/// Names a directory of output.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct VersionName {
    pub guest: String,
    pub epoch: u64,
    pub fingerprint: String,
}

impl VersionName {
    fn parse(name: &str) -> Option<Self> {
        let (guest, rest) = name.split_once('-')?;
        let (epoch, fingerprint) = rest.split_once('-')?;
        Some(Self {
            guest: guest.into(),
            epoch: epoch.parse().ok()?,
            fingerprint: fingerprint.into(),
        })
    }

    fn directory(&self, root: &Path) -> PathBuf {
        root.join(OUTPUT).join(self.to_string())
    }
}

impl fmt::Display for VersionName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}-{}-{}", self.guest, self.epoch, self.fingerprint)
    }
}

fn versions_on_disk(root: &Path) -> io::Result<Vec<VersionName>> {
    let names = files::names(&root.join(OUTPUT))?;
    Ok(names.iter().filter_map(|name| VersionName::parse(name)).collect())
}

pub struct Store {
    root: PathBuf,
    manifest: Mutex<Manifest>,
    sources: Table,
    _lock: Lock,
}

impl Store {
    /// What cannot be made again.
    pub fn sources(&self) -> &Table {
        &self.sources
    }

    /// A version's output. Open it only once at a time.
    pub fn open_output(&self, version: &VersionName) -> io::Result<Table> {
        Table::open(&version.directory(&self.root))
    }

    /// The output of clients' own translators, which no version or migration touches.
    pub fn open_blobs(&self) -> io::Result<Table> {
        Table::open(&self.root.join(BLOBS))
    }

    /// Open it only once.
    pub fn slate<const KEY_BYTES: usize>(&self) -> Slate<KEY_BYTES> {
        Slate::open(&self.root.join("running"))
    }

    /// A file on the store's disk that goes when it is closed.
    pub fn scratch_file(&self) -> io::Result<File> {
        tempfile::tempfile_in(&self.root)
    }

    pub fn epoch(&self, guest: &str) -> u64 {
        self.manifest.lock().epochs.get(guest).copied().unwrap_or(0)
    }

    /// Raises the epochs durably, or fails and leaves them.
    pub fn bump(&self, guests: &[String]) -> io::Result<()> {
        let mut manifest = self.manifest.lock();
        let mut raised = manifest.clone();
        for guest in guests {
            *raised.epochs.entry(guest.clone()).or_default() += 1;
        }
        raised.write(&self.root)?;
        *manifest = raised;
        Ok(())
    }

    /// Deletes the output of past epochs, which nothing can ask for again. Other builds' output of
    /// the present epoch stays, for whoever goes back to such a build.
    pub fn drop_past_output(&self) {
        for version in versions_on_disk(&self.root).unwrap_or_default() {
            if version.epoch < self.epoch(&version.guest)
                && let Err(error) = self.drop_output(&version)
            {
                warn!("cannot delete the output of {version}: {error}");
            }
        }
    }

    /// The version must not be open.
    pub fn drop_output(&self, version: &VersionName) -> io::Result<()> {
        files::remove_directory(&version.directory(&self.root))
    }

    /// Every version that has output, with its size. The one written longest ago comes first.
    pub fn outputs(&self) -> Vec<(VersionName, u64)> {
        let mut versions = versions_on_disk(&self.root).unwrap_or_default();
        versions.sort_by_cached_key(|version| {
            let files = fs::read_dir(version.directory(&self.root)).into_iter().flatten().flatten();
            files.filter_map(|file| file.metadata().and_then(|it| it.modified()).ok()).max()
        });
        let size = |version: &VersionName| files::disk_bytes(&version.directory(&self.root));
        versions.into_iter().map(|version| (version.clone(), size(&version))).collect()
    }

    /// What `du` would report.
    pub fn disk_bytes(&self) -> u64 {
        files::disk_bytes(&self.root)
    }
}

#[cfg(test)]
mod tests;
