//! Corpus cases, whose state comes from the conformance runner's guests.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use shaderd_client::Supply;
use shaderd_guest::{Fact, Guest, Module, Refusal, Request};
use shaderd_replay::corpus::Case;
use shaderd_replay::guests::{self, Machine};

use crate::workload::Item;

/// The folder itself if it is a case, and otherwise the cases directly in it.
pub fn find(path: &Path) -> Vec<PathBuf> {
    let children = fs::read_dir(path).into_iter().flatten().flatten().map(|entry| entry.path());
    let mut folders: Vec<_> = children.chain([path.to_owned()]).collect();
    folders.retain(|folder| folder.join("case.json").is_file());
    folders.sort();
    folders
}

/// Console code is no dump by itself. Each stage becomes a request of its own, with its facts.
pub fn console_stages(path: &Path) -> Result<Vec<Item>> {
    let mut items = Vec::new();
    for folder in find(path) {
        let case = Case::load(&folder)?;
        if !matches!(case.guest, Guest::Maxwell | Guest::Rdna2) {
            return Ok(Vec::new());
        }
        let guest = guests::load(&case)?;
        for (path, shader) in case.files().zip(case.shaders()?) {
            let mut request = Request::new(vec![shader]);
            // One that fails is counted as such when it is measured.
            let _ = translate(&mut request, guest.as_ref());
            items.push(Item { path, request });
        }
    }
    Ok(items)
}

/// Adds the guest's answers to the request until nothing is asked.
pub fn translate(request: &mut Request, guest: &dyn Machine) -> Result<Vec<Module>> {
    let mut modules = Vec::new();
    for index in 0..request.shaders.len() {
        loop {
            let questions =
                match shaderd_translate::translate(request, &request.shaders[index]).result {
                    Ok(translated) => break modules.extend(translated),
                    Err(Refusal::Needs(questions)) => questions,
                    Err(failed) => return Err(failed.into()),
                };
            let shader = &mut request.shaders[index];
            for question in questions {
                match guest
                    .answer(shader.stage, &question)
                    .with_context(|| format!("nothing answers {question:?}"))?
                {
                    Supply::Answer(answer) | Supply::Guess(answer) => {
                        shader.facts.push(Fact::new(question, answer))
                    }
                    _ => bail!("the {} stage runs past its file", shader.stage),
                }
            }
        }
    }
    Ok(modules)
}
