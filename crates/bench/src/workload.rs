//! The shaders to measure with.

use std::ops::ControlFlow;
use std::path::PathBuf;

use anyhow::{Result, anyhow, ensure};
use shaderd_dumps::{Contents, Found, Origin};
use shaderd_guest::{Module, Refusal, Request};

use crate::cases;

/// One program of a dump, as a request for the default host and layout.
pub struct Item {
    pub path: PathBuf,
    pub request: Request,
}

/// Every readable dump among these files and folders, and each stage of a console's corpus cases,
/// in order of path.
pub fn load(paths: &[PathBuf]) -> Result<Vec<Item>> {
    let (mut items, mut others) = (Vec::new(), Vec::new());
    for path in paths {
        let found = cases::console_stages(path)?;
        others.extend(found.is_empty().then(|| path.clone()));
        items.extend(found);
    }
    let mut unreadable = None;
    let _ = shaderd_dumps::scan(&others, &mut |Found { origin: Origin { path, .. }, contents }| {
        match contents {
            Contents::Program(program) if program.incomplete.is_none() => {
                items.push(Item { path, request: Request::new(program.shaders_with_facts()) });
            }
            Contents::Unreadable(error) => {
                unreadable = Some(anyhow!("cannot read {path:?}: {error}"));
                return ControlFlow::Break(());
            }
            _ => {}
        }
        ControlFlow::Continue(())
    });
    unreadable.map_or(Ok(()), Err)?;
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
