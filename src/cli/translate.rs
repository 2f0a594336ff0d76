//! `shaderd translate`

use std::collections::{HashMap, HashSet};
use std::ffi::{OsStr, OsString};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::{fmt, fs, iter};

use anyhow::{Context, Result, ensure};
use serde::Serialize;
use shaderd_dumps::{Contents, Found, Origin, PassedOver, Program, describe_lack};
use shaderd_guest::{Fact, Failure, Host, Module, Recipe, Refusal, Request, Stage};

use super::host;
use super::report::{Cause, FailedProgram, Format, note};
use crate::cache::contain_panic;

#[derive(clap::Args)]
pub struct Options {
    /// Caches, dump files, .zip archives, and folders to search at any depth
    #[arg(required = true, value_name = "FILE")]
    paths: Vec<PathBuf>,
    /// Where to write each module (.spv) and each program's recipes (.json)
    #[arg(long, short, value_name = "DIR")]
    out: PathBuf,
    /// The Vulkan device to translate for
    #[arg(long, default_value = "default", value_name = host::VALUE_NAME, long_help = host::HELP)]
    host: PathBuf,
    #[command(flatten)]
    format: Format,
}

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
    record: Option<u64>,
    facts: Vec<StageFacts<'a>>,
    modules: Vec<ModuleRecipe<'a>>,
}

#[derive(Serialize)]
struct StageFacts<'a> {
    stage: Stage,
    facts: &'a [Fact],
}

#[derive(Serialize)]
struct ModuleRecipe<'a> {
    file: String,
    stage: Stage,
    recipe: &'a Recipe,
}

pub fn run(Options { paths, out, host, format }: Options) -> Result<ExitCode> {
    let host = host::load(&host)?;
    fs::create_dir_all(&out).with_context(|| format!("cannot create {out:?}"))?;
    // Listed first and in order, so that the output is not read back and its names do not vary.
    let mut entries: Vec<_> = shaderd_dumps::walk(&paths).collect();
    entries.sort_by_cached_key(|entry| entry.as_ref().ok().cloned());
    let named = paths.iter().collect();
    let mut folder = Folder { path: &out, taken: HashSet::new(), numbers: HashMap::new() };
    let mut report = Report::default();
    let mut visit = |stem: &OsStr, Found { origin, contents }| {
        let result = match contents {
            Contents::Program(program) => translate(&program, host)
                .map_err(Cause::Shader)
                .and_then(|(request, modules)| folder.write(stem, &origin, &request, &modules)),
            Contents::Damaged(failure) => Err(Cause::Shader(failure)),
            Contents::Unreadable(error) => Err(Cause::io("cannot read it", &error)),
            Contents::PassedOver(reason) => match pass_over(&origin.path, reason, &named) {
                Some(failure) => Err(Cause::Shader(failure)),
                None => return ControlFlow::Continue(()),
            },
        };
        match result {
            Ok(()) => report.translated += 1,
            Err(cause) => report.failures.push(FailedProgram::new(&origin, cause)),
        }
        ControlFlow::Continue(())
    };
    let _ = entries.into_iter().try_for_each(|entry| match entry {
        Ok(path) => {
            let mut stems = Stems { file: &path, entries: 0 };
            shaderd_dumps::read(&path, &mut |found| visit(&stems.of(&found), found))
        }
        Err(unreadable) => visit(OsStr::new(""), unreadable.into()),
    });
    report.failed = report.failures.len() as u64;
    format.print(&report)?;
    ensure!(report.translated + report.failed > 0, "found no shader dump");
    Ok(if report.failed == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// A file that is no dump fails if it was named, unless a `*` over a dump would name it too.
fn pass_over(path: &Path, reason: PassedOver, named: &HashSet<&PathBuf>) -> Option<Failure> {
    let is_named = || named.contains(&path.to_owned());
    match reason {
        PassedOver::Spirv => None,
        PassedOver::Part(_) => {
            if named.len() == 1 && is_named() {
                note(format_args!("passing over {path:?}: {reason}"));
            }
            None
        }
        PassedOver::Refused(reason) => Some(Failure::unsupported(reason)),
        _ => is_named().then(|| Failure::malformed(reason.to_string())),
    }
}

fn translate(program: &Program, host: Host) -> Result<(Request, Vec<Module>), Failure> {
    let lacks = |what| Failure::unsupported(format!("the dump lacks {what}"));
    if let Some(what) = program.incomplete {
        return Err(lacks(what));
    }
    let request = Request { host, ..Request::new(contain_panic(|| program.shaders_with_facts())?) };
    let mut modules = Vec::new();
    for shader in &request.shaders {
        match contain_panic(|| shaderd_translate::translate(&request, shader))?.result {
            Ok(translated) => modules.extend(translated),
            Err(Refusal::Failed(failure)) => return Err(failure),
            Err(Refusal::Needs(questions)) => return Err(lacks(describe_lack(&questions))),
        }
    }
    Ok((request, modules))
}

/// Names the programs of one file on disk.
struct Stems<'a> {
    file: &'a Path,
    entries: u64,
}

impl Stems<'_> {
    /// An archive's programs are counted through: a name from inside it never becomes a path.
    fn of(&mut self, Found { origin, contents }: &Found) -> OsString {
        self.entries += u64::from(matches!(contents, Contents::Program(_)));
        let number = if origin.path == self.file { origin.record } else { Some(self.entries) };
        let mut stem = self.file.file_stem().unwrap_or_default().to_owned();
        stem.push(number.map(|number| format!("-{number:05}")).unwrap_or_default());
        stem
    }
}

struct Folder<'a> {
    path: &'a Path,
    /// In lower case, since some file systems do not tell the cases apart.
    taken: HashSet<OsString>,
    /// The last number that each stem was given.
    numbers: HashMap<OsString, u32>,
}

impl Folder<'_> {
    fn write(
        &mut self,
        stem: &OsStr,
        source: &Origin,
        request: &Request,
        modules: &[Module],
    ) -> Result<(), Cause> {
        let names = self.free_names(stem, modules);
        let write = |name: &OsStr, bytes: &[u8]| {
            let path = self.path.join(name);
            fs::write(&path, bytes)
                .map_err(|error| Cause::io(format!("cannot write {path:?}"), &error))
        };
        let facts =
            request.shaders.iter().map(|it| StageFacts { stage: it.stage, facts: &it.facts });
        let mut recipes = Recipes {
            source: source.path.display().to_string(),
            record: source.record,
            facts: facts.collect(),
            modules: Vec::new(),
        };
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
    fn free_names(&mut self, stem: &OsStr, modules: &[Module]) -> Vec<OsString> {
        let extension = |module: &Module| match modules {
            [_] => "spv".to_owned(),
            _ => format!("{}.spv", module.stage),
        };
        let names = |number: u32| {
            let number = if number == 1 { String::new() } else { format!("-{number}") };
            let name = |extension| {
                let mut name = stem.to_owned();
                name.push(format!("{number}.{extension}"));
                name
            };
            iter::once("json".to_owned()).chain(modules.iter().map(extension)).map(name).collect()
        };
        let is_free = |name: &OsString| {
            let path = self.path.join(name);
            !(self.taken.contains(&name.to_ascii_lowercase()) || is_dump(&path))
        };
        let number = self.numbers.entry(stem.to_ascii_lowercase()).or_default();
        loop {
            *number += 1;
            let names: Vec<_> = names(*number);
            if names.iter().all(is_free) {
                return names;
            }
        }
    }
}

fn is_dump(path: &Path) -> bool {
    let mut stop_at_dump = |found: Found| match found.contents {
        Contents::Program(_) | Contents::Damaged(_) => ControlFlow::Break(()),
        _ => ControlFlow::Continue(()),
    };
    shaderd_dumps::read(path, &mut stop_at_dump).is_break()
}
