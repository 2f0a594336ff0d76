//! The only way in which a store's format changes: one step for each format after the first.
//!
//! Beside the steps lies a small frozen store of each released format, which tests open.

use std::io;
use std::path::Path;

/// Writes to `new`, which does not exist, the next format of the sources in `old`, which it leaves
/// as they are. Output is never migrated, since it can be made again.
pub type Step = fn(old: &Path, new: &Path) -> io::Result<()>;

/// `STEPS[0]` leads from format 1 to format 2, and so on.
pub const STEPS: &[Step] = &[];
