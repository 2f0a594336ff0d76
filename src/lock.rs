//! Lock files that name their holder. The kernel frees them however the holder ends.

use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::path::Path;
use std::time::{Duration, Instant};
use std::{fmt, process, thread};

use crate::platform::files;

/// Long enough for a probe to let go, and for a new holder to write its name.
const PATIENCE: Duration = Duration::from_millis(250);

/// A line for people to read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Holder(String);

impl Holder {
    pub fn this_process(socket: &Path, store: &Path) -> Self {
        Self(format!("shaderd process {} (socket {socket:?}, store {store:?})", process::id()))
    }

    fn named_in(path: &Path) -> Self {
        let text = fs::read_to_string(path).unwrap_or_default();
        let name = text.lines().next().filter(|line| !line.contains(char::is_control));
        Self(name.unwrap_or("another process").to_owned())
    }
}

impl fmt::Display for Holder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

#[derive(Debug, thiserror::Error)]
pub enum LockError {
    #[error("it is in use by {0}")]
    Held(Holder),
    #[error(transparent)]
    Io(#[from] io::Error),
}

/// The file is never deleted: two processes could then each lock a file of that name.
#[derive(Debug)]
pub struct Lock {
    _file: File,
}

impl Lock {
    pub fn acquire(path: &Path, holder: &Holder) -> Result<Self, LockError> {
        let mut file = files::private_file().open(path)?;
        let deadline = Instant::now() + PATIENCE;
        while let Err(error) = file.try_lock() {
            match error {
                TryLockError::Error(error) => return Err(error.into()),
                _ if Instant::now() > deadline => {
                    return Err(LockError::Held(Holder::named_in(path)));
                }
                _ => thread::sleep(PATIENCE / 10),
            }
        }
        // The name is a courtesy, which a full disk may deny.
        let _ = file.set_len(0).and_then(|()| writeln!(file, "{holder}"));
        Ok(Self { _file: file })
    }

    /// Who holds the lock at `path`, if anyone does.
    pub fn holder(path: &Path) -> Option<Holder> {
        let is_held =
            matches!(File::open(path).ok()?.try_lock_shared(), Err(TryLockError::WouldBlock));
        is_held.then(|| Holder::named_in(path))
    }
}
