//! `shaderd translate`

use std::collections::HashSet;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::{fmt, fs, io, iter};

use anyhow::{Context, Result, ensure};
use serde::Serialize;
use shaderd_dumps::{Contents, Entry, HostOnly, Program, Unreadable};
use shaderd_guest::{Failure, Module, Recipe, Refusal, Request, Stage};

use super::report::{Cause, FailedProgram, Format};
use crate::cache::contain_panic;

#[derive(Default, Serialize)]
struct Report {
    translated: u64,
    failed: u64,
    failures: Vec<FailedProgram>,
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.failures.iter().try_for_each(|failure| writeln!(f, "{failure}"))?;
        write!(f, "{} translated, {} failed", self.translated, self.failed)
    }
}

/// The JSON file beside a program's modules.
#[derive(Serialize)]
struct Recipes<'a> {
    source: String,
    modules: Vec<ModuleRecipe<'a>>,
}

#[derive(Serialize)]
struct ModuleRecipe<'a> {
    file: String,
    stage: Stage,
    recipe: &'a Recipe,
}

pub fn run(paths: &[PathBuf], out: &Path, format: Format) -> Result<ExitCode> {
    fs::create_dir_all(out).with_context(|| format!("cannot create {out:?}"))?;
    // Listed first and in order, so that the output is not read back and its names do not vary.
    let mut entries: Vec<_> = shaderd_dumps::walk(paths).collect();
    entries.sort_by_cached_key(|entry| entry.as_ref().ok().map(|entry| entry.path.clone()));
    let mut folder = Folder { path: out, taken: HashSet::new() };
    let mut report = Report::default();
    for entry in entries {
        let (path, result) = match entry {
            Ok(entry) => match read(&entry) {
                Ok(None) => continue,
                Ok(Some(program)) => {
                    let result = translate(program).map_err(Cause::Shader);
                    let result = result.and_then(|modules| folder.write(&entry.path, &modules));
                    (entry.path, result)
                }
                Err(error) => (entry.path, Err(Cause::io("cannot read it", &error))),
            },
            Err(Unreadable { path, error }) => (path, Err(Cause::io("cannot read it", &error))),
        };
        match result {
            Ok(()) => report.translated += 1,
            Err(cause) => report.failures.push(FailedProgram::new(&path, cause)),
        }
    }
    report.failed = report.failures.len() as u64;
    format.print(&report)?;
    ensure!(report.translated + report.failed > 0, "found no shader dump");
    Ok(if report.failed == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// A file that is no dump fails if it was named, unless it is the SPIR-V that lies among dumps.
fn read(entry: &Entry) -> io::Result<Option<Program>> {
    let refuse = |message| Some(Err(Failure::malformed(message)));
    Ok(match shaderd_dumps::read(&entry.path)? {
        Contents::Program(program) => Some(program),
        Contents::HostOnly(HostOnly::Spirv) => None,
        _ if !entry.named => None,
        Contents::HostOnly(kind) => refuse(format!("it is {kind}, which holds no guest code")),
        Contents::Unknown => refuse("it is no shader dump that this build knows".to_owned()),
    })
}

fn translate(program: Program) -> Result<Vec<Module>, Failure> {
    let request = Request::new(program?);
    let mut modules = Vec::new();
    for shader in &request.shaders {
        match contain_panic(|| shaderd_translate::translate(&request, shader))?.result {
            Ok(translated) => modules.extend(translated),
            Err(Refusal::Failed(failure)) => return Err(failure),
            Err(needs) => {
                return Err(Failure::unsupported(format!("the dump lacks state: it {needs}")));
            }
        }
    }
    Ok(modules)
}

struct Folder<'a> {
    path: &'a Path,
    /// In lower case, since some file systems do not tell the cases apart.
    taken: HashSet<OsString>,
}

impl Folder<'_> {
    fn write(&mut self, source: &Path, modules: &[Module]) -> Result<(), Cause> {
        let write = |name: &OsStr, bytes: &[u8]| {
            let path = self.path.join(name);
            fs::write(&path, bytes)
                .map_err(|error| Cause::io(format!("cannot write {path:?}"), &error))
        };
        let names = self.free_names(source, modules);
        let mut recipes = Recipes { source: source.display().to_string(), modules: Vec::new() };
        for (Module { stage, spirv, recipe }, name) in modules.iter().zip(&names[1..]) {
            write(name, spirv)?;
            let file = name.display().to_string();
            recipes.modules.push(ModuleRecipe { file, stage: *stage, recipe });
        }
        let json = serde_json::to_string_pretty(&recipes).expect("a recipe is plain data");
        write(&names[0], format!("{json}\n").as_bytes())?;
        self.taken.extend(names.iter().map(|name| name.to_ascii_lowercase()));
        Ok(())
    }

    /// A name for the recipes, then one for each module. None replaces this run's output or a dump.
    fn free_names(&self, source: &Path, modules: &[Module]) -> Vec<OsString> {
        let extension = |module: &Module| match modules {
            [_] => "spv".to_owned(),
            _ => format!("{}.spv", module.stage),
        };
        let names = |number: u32| {
            let number = if number == 1 { String::new() } else { format!("-{number}") };
            let name = |extension| {
                let mut name = source.file_stem().unwrap_or_default().to_owned();
                name.push(format!("{number}.{extension}"));
                name
            };
            iter::once("json".to_owned()).chain(modules.iter().map(extension)).map(name).collect()
        };
        let is_free = |name: &OsString| {
            let path = self.path.join(name);
            let is_dump = || matches!(shaderd_dumps::read(&path), Ok(Contents::Program(_)));
            !(self.taken.contains(&name.to_ascii_lowercase()) || path.is_file() && is_dump())
        };
        (1..)
            .map(names)
            .find(|names: &Vec<_>| names.iter().all(is_free))
            .expect("numbers do not end")
    }
}
