//! The layers of an index that are on disk: sled, over sorted runs.
//!
//! sled takes a few changes at a time well. But it loads its whole page table at a start, and is
//! slow to take many keys. So when it is full, or many come at once, they are folded into a run.

use std::path::Path;
use std::sync::Arc;
use std::{fs, iter};

use anyhow::Result;

use super::layer::{self, InMemory, Layer};
use super::run::{self, Run};
use super::summary::Summary;
use super::tree::{self, Root, Tree};
use crate::store::files;

const TREE: &str = "sled";
/// More changes than this in one commit go straight into a run.
const BULK_CHANGES: usize = if cfg!(test) { 250 } else { 2048 };

#[derive(Clone)]
pub struct Saved {
    tree: Tree,
    /// The newest first. Each is more than twice the size of the one before, so there are few.
    runs: Vec<Arc<Run>>,
}

impl Saved {
    pub fn open(directory: &Path) -> Result<(Self, Summary)> {
        let (tree, Root { summary, runs }) = Tree::open(&directory.join(TREE))?;
        let runs = runs.into_iter().map(|id| Run::open(directory, id).map(Arc::new));
        Ok((Self { tree, runs: runs.collect::<Result<_>>()? }, summary))
    }

    pub fn create(directory: &Path) -> Result<Self> {
        files::remove_directory(directory)?;
        Ok(Self { tree: Tree::create(&directory.join(TREE))?, runs: Vec::new() })
    }

    pub fn layers(&self) -> impl Iterator<Item = &dyn Layer> {
        iter::once(&self.tree as _).chain(self.runs.iter().map(|run| &**run as _))
    }

    /// Reads all that opening has not.
    pub fn check(&self) -> Result<()> {
        self.runs.iter().try_for_each(|run| run.check())
    }

    /// Whoever has a clone can still read it, provided that `changes` lie over it.
    pub fn write(&mut self, directory: &Path, changes: &InMemory, summary: Summary) -> Result<()> {
        let root =
            |runs: &[Arc<Run>]| Root { summary, runs: runs.iter().map(|it| it.id).collect() };
        if changes.len() <= BULK_CHANGES.min(tree::MOST_CHANGES.saturating_sub(self.tree.size)) {
            return self.tree.write(changes, &root(&self.runs));
        }
        self.fold(directory, changes)?;
        // sled gives no room back.
        if self.tree.size > 0 {
            self.tree = Tree::create(&directory.join(TREE))?;
        }
        self.tree.write(&InMemory::new(), &root(&self.runs))?;
        self.delete_other_runs(directory)
    }

    /// Makes one run of the changes, the tree and the smaller runs.
    fn fold(&mut self, directory: &Path, changes: &InMemory) -> Result<()> {
        let (mut size, mut taken) = (changes.len() + self.tree.size, 0);
        while let Some(run) = self.runs.get(taken).filter(|run| run.size() <= 2 * size) {
            (size, taken) = (size + run.size(), taken + 1);
        }
        let layers = iter::once(changes as _).chain(self.layers().take(1 + taken));
        // A removal is needed while an older run may have its key.
        let is_oldest = taken == self.runs.len();
        let needed = layer::merge(layers, b"", b"")
            .filter(move |change| !(is_oldest && matches!(change, Ok((_, None)))));
        let run = Run::write(directory, Box::new(needed), size)?;
        self.runs.splice(..taken, [run.into()]);
        Ok(())
    }

    /// Those that were folded, and any that a crash left.
    fn delete_other_runs(&self, directory: &Path) -> Result<()> {
        for name in files::names(directory)? {
            let path = directory.join(&name);
            if name != TREE && !self.runs.iter().any(|it| run::path(directory, it.id) == path) {
                fs::remove_file(path)?;
            }
        }
        Ok(())
    }
}
