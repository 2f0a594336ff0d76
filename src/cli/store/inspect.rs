//! `shaderd inspect`
//!
//! The daemon gives the sources, and this process translates them: IR is never stored.

use std::fmt;

use anyhow::{Context, Result};
use serde::Serialize;
use shaderd_guest::{Dependency, Fact, Failure, Guest, Question, Recipe, Refusal, Stage};
use shaderd_proto::{Lookup, v1};
use shaderd_translate::{Translation, inspect};

use crate::cache::contain_panic;
use crate::cli::connect::connect_or_start;
use crate::cli::report::{Escaped, Format};

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Section {
    Facts,
    Disassembly,
    Ir,
    Spirv,
    Recipe,
}

/// A section is null if it was not asked for, or if the translation did not get that far.
#[derive(Serialize)]
struct Inspection {
    digest: String,
    guest: Guest,
    stage: Stage,
    code_bytes: usize,
    collections: Vec<String>,
    program: u32,
    programs: u32,
    failure: Option<Failure>,
    /// Questions that the stored facts do not answer.
    needs: Vec<Question>,
    facts: Option<Vec<Fact>>,
    dependencies: Option<Vec<Dependency>>,
    disassembly: Option<String>,
    ir: Option<String>,
    spirv: Option<String>,
    /// One for each module.
    recipes: Option<Vec<Recipe>>,
}

pub async fn run(digest: String, program: u32, sections: &[Section], format: Format) -> Result<()> {
    let found =
        connect_or_start().await?.find_shader(v1::FindShaderRequest { digest, program }).await?;
    let stage = Stage::try_from(found.stage())?;
    let request = Lookup::try_from(found.request.unwrap_or_default())?.request;
    let shader = request.shaders.iter().find(|shader| shader.stage == stage);
    let shader = shader.context("the daemon's reply lacks the shader")?;

    let Translation { dependencies, result } =
        contain_panic(|| shaderd_translate::translate(&request, shader)).unwrap_or_else(
            |failure| Translation { dependencies: Vec::new(), result: Err(failure.into()) },
        );
    let (modules, failure, needs) = match result {
        Ok(modules) => (Some(modules), None, Vec::new()),
        Err(Refusal::Failed(failure)) => (None, Some(failure), Vec::new()),
        Err(Refusal::Needs(questions)) => (None, None, questions),
    };
    let shows = |section| sections.is_empty() || sections.contains(&section);
    let modules_for = |section| modules.as_ref().filter(|_| shows(section));
    let disassemble = || contain_panic(|| inspect::disassembly(shader)).ok()?.ok();
    let lower = || contain_panic(|| inspect::ir(&request, shader)).ok()?.ok();
    let spirv = modules_for(Section::Spirv)
        .map(|it| it.iter().map(|it| inspect::spirv(&it.spirv)).collect());
    format.print(&Inspection {
        digest: blake3::Hash::from_slice(&found.digest)?.to_string(),
        guest: shader.guest,
        stage,
        code_bytes: shader.code.len(),
        collections: found.collections,
        program: found.programs.min(program + 1),
        programs: found.programs,
        failure,
        needs,
        facts: shows(Section::Facts).then(|| shader.facts.clone()),
        dependencies: shows(Section::Facts).then_some(dependencies),
        disassembly: shows(Section::Disassembly).then(disassemble).flatten(),
        ir: shows(Section::Ir).then(lower).flatten(),
        spirv: Option::<Result<String, _>>::transpose(spirv)?,
        recipes: modules_for(Section::Recipe)
            .map(|it| it.iter().map(|it| it.recipe.clone()).collect()),
    })
}

fn json(value: &impl Serialize) -> String {
    serde_json::to_string(value).unwrap_or_default()
}

/// Names in a shader come from the guest, so each line is escaped.
fn section(f: &mut fmt::Formatter<'_>, title: &str, text: Option<&str>) -> fmt::Result {
    let Some(text) = text.filter(|text| !text.is_empty()) else { return Ok(()) };
    write!(f, "\n\n== {title}")?;
    text.lines().try_for_each(|line| write!(f, "\n{}", Escaped(line)))
}

impl fmt::Display for Inspection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { digest, guest, stage, code_bytes, program, programs, .. } = self;
        write!(f, "{digest}\n{guest} {stage} shader, {code_bytes} bytes")?;
        if *programs > 0 {
            write!(
                f,
                ", program {program} of {programs}, in {}",
                Escaped(self.collections.join(", "))
            )?;
        }
        self.failure.iter().try_for_each(|failure| write!(f, "\nfails: {}", Escaped(failure)))?;
        self.needs.iter().try_for_each(|question| write!(f, "\nneeds: {}", Escaped(question)))?;

        let fact = |fact: &Fact| {
            let guessed = if fact.guessed { " (guessed)" } else { "" };
            format!("{}: {}{guessed}\n", fact.question, json(&fact.answer))
        };
        section(f, "facts", Some(&self.facts.iter().flatten().map(fact).collect::<String>()))?;
        let dependencies = self.dependencies.iter().flatten().map(|it| json(it) + "\n");
        section(f, "dependencies", Some(&dependencies.collect::<String>()))?;
        section(f, "guest code", self.disassembly.as_deref())?;
        section(f, "IR", self.ir.as_deref())?;
        section(f, "SPIR-V", self.spirv.as_deref())?;
        let mut recipes = self.recipes.iter().flatten();
        recipes.try_for_each(|it| {
            section(f, "recipe", serde_json::to_string_pretty(it).ok().as_deref())
        })
    }
}
