//! Reads cases, in the format that `tests/corpus/README.md` describes.

mod format;
mod inputs;
mod program;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use shaderd_guest::{Guest, Shader, Stage};

pub use format::Format;
pub use inputs::{Address, Compare, Filter, Image, ImageKind, Inputs, Sampler, Usage};
pub use program::{Program, Topology, Work};

/// One program, as one toolchain compiled it for a guest.
#[derive(Debug)]
pub struct Case {
    pub guest: Guest,
    pub program: Program,
    pub program_directory: PathBuf,
    pub inputs: Inputs,
    stages: Vec<StageFile>,
    directory: PathBuf,
}

#[derive(Debug)]
struct StageFile {
    stage: Stage,
    file: PathBuf,
}

/// The keys of `case.json` that all guests share.
#[derive(Deserialize)]
struct CaseJson {
    program: String,
    guest: String,
    stages: Vec<StageJson>,
}

#[derive(Deserialize)]
struct StageJson {
    stage: String,
    file: PathBuf,
}

impl Case {
    pub fn load(directory: &Path) -> Result<Self> {
        let json: CaseJson = read_json(&directory.join("case.json"))?;
        let stage_file = |StageJson { stage, file }| {
            let stage = stage.parse().map_err(|_| anyhow!("unknown stage {stage:?}"))?;
            Ok(StageFile { stage, file })
        };
        let root = directory.join("../../..");
        let program_directory = root.join("programs").join(&json.program);
        Ok(Self {
            guest: json.guest.parse().map_err(|_| anyhow!("unknown guest {:?}", json.guest))?,
            program: Program::load(&program_directory)?,
            program_directory,
            inputs: Inputs::load(&root.join("inputs"))?,
            stages: json.stages.into_iter().map(stage_file).collect::<Result<_>>()?,
            directory: directory.to_owned(),
        })
    }

    /// The stages, in the order of `case.json`.
    pub fn stages(&self) -> impl Iterator<Item = Stage> {
        self.stages.iter().map(|entry| entry.stage)
    }

    /// The file of each of [`Self::stages`].
    pub fn files(&self) -> impl Iterator<Item = PathBuf> {
        self.stages.iter().map(|entry| self.directory.join(&entry.file))
    }

    /// Where a stage is among [`Self::stages`].
    pub fn position(&self, stage: Stage) -> Result<usize> {
        let index = self.stages().position(|other| other == stage);
        index.with_context(|| format!("there is no {stage} stage"))
    }

    /// The guest's code, which only the daemon looks into.
    pub fn shaders(&self) -> Result<Vec<Shader>> {
        let shader = |entry: &StageFile| {
            Ok(Shader::new(self.guest, entry.stage, read(&self.directory.join(&entry.file))?))
        };
        self.stages.iter().map(shader).collect()
    }

    /// The guest's own keys of `case.json`.
    pub fn state<T: DeserializeOwned>(&self) -> Result<T> {
        read_json(&self.directory.join("case.json"))
    }
}

pub(crate) fn read(path: &Path) -> Result<Vec<u8>> {
    fs::read(path).with_context(|| format!("cannot read {path:?}"))
}

fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T> {
    let bytes = read(path)?;
    let json = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
    serde_json::from_slice(json).with_context(|| format!("cannot understand {path:?}"))
}
