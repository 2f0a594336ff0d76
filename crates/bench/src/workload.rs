//! The shaders to measure with.

use std::path::PathBuf;

use anyhow::{Context, Result, anyhow, ensure};
use shaderd_dumps::{Contents, Unreadable};
use shaderd_guest::{Module, Refusal, Request};

/// One dump file, as a request for the default host and layout.
pub struct Item {
    pub path: PathBuf,
    pub request: Request,
}

/// Every readable dump among these files and folders, in order of path.
pub fn load(paths: &[PathBuf]) -> Result<Vec<Item>> {
    let mut items = Vec::new();
    for entry in shaderd_dumps::walk(paths) {
        let unreadable = |Unreadable { path, error }| anyhow!("cannot read {path:?}: {error}");
        let path = entry.map_err(unreadable)?.path;
        let contents =
            shaderd_dumps::read(&path).with_context(|| format!("cannot read {path:?}"))?;
        if let Contents::Program(Ok(shaders)) = contents {
            items.push(Item { path, request: Request::new(shaders) });
        }
    }
    ensure!(!items.is_empty(), "found no shader dump");
    items.sort_by(|a, b| a.path.cmp(&b.path));
    Ok(items)
}

impl Item {
    /// What a miss does, from hashing the code to having the modules.
    pub fn translate(&self) -> Result<Vec<Module>, Refusal> {
        let mut modules = Vec::new();
        for shader in &self.request.shaders {
            std::hint::black_box(shaderd_translate::identify(shader)?);
            modules.extend(shaderd_translate::translate(&self.request, shader).result?);
        }
        Ok(modules)
    }
}

pub fn spirv_bytes(modules: &[Module]) -> usize {
    modules.iter().map(|module| module.spirv.len()).sum()
}
