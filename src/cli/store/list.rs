//! `shaderd list`

use std::fmt;

use anyhow::Result;
use indicatif::{HumanBytes, HumanCount};
use serde::Serialize;
use shaderd_guest::{Failure, Guest, Stage};
use shaderd_proto::v1;

use crate::cli::connect::connect_or_start;
use crate::cli::report::{Escaped, Format};

/// Enough of a digest to name one shader among millions.
const DIGEST_DIGITS: usize = 12;

#[derive(Serialize)]
struct Listing {
    collections: Vec<v1::CollectionSummary>,
    failures: Vec<FailureGroup>,
    #[serde(skip_serializing_if = "Option::is_none")]
    shaders: Option<Vec<Shader>>,
    #[serde(skip)]
    shows_failures: bool,
}

#[derive(Serialize)]
struct Shader {
    digest: String,
    guest: Guest,
    stage: Stage,
    translated: bool,
    failure: Option<Failure>,
}

/// The failure's message and offset are those of the example.
#[derive(Serialize)]
struct FailureGroup {
    shaders: u64,
    guest: Guest,
    #[serde(flatten)]
    failure: Failure,
    example: String,
}

impl Shader {
    /// `None` for what only a newer daemon knows.
    fn new(summary: v1::ShaderSummary) -> Option<Self> {
        Some(Self {
            digest: blake3::Hash::from_slice(&summary.digest).ok()?.to_string(),
            guest: summary.guest().try_into().ok()?,
            stage: summary.stage().try_into().ok()?,
            translated: summary.translated,
            failure: summary.failure.and_then(|failure| failure.try_into().ok()),
        })
    }
}

pub async fn run(collection: Option<String>, shows_failures: bool, format: Format) -> Result<()> {
    let with_shaders = collection.is_some() && !shows_failures;
    let list = connect_or_start().await?.list(v1::ListRequest { collection, with_shaders }).await?;
    let group = |group: v1::FailureGroup| {
        let Shader { digest, guest, failure, .. } = Shader::new(group.example?)?;
        Some(FailureGroup { shaders: group.shaders, guest, failure: failure?, example: digest })
    };
    format.print(&Listing {
        collections: list.collections,
        failures: list.failures.into_iter().filter_map(group).collect(),
        shaders: with_shaders.then(|| list.shaders.into_iter().filter_map(Shader::new).collect()),
        shows_failures,
    })
}

/// Free text comes last in each table, so that its width moves no column.
impl fmt::Display for Listing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.shows_failures {
            return self.fmt_failures(f);
        } else if self.collections.is_empty() {
            return f.write_str("the store is empty: play, or see `shaderd prewarm`");
        }
        f.write_str("programs  translated  failed  untranslated  shaders     sources      output  collection")?;
        for it in &self.collections {
            let counts = [it.programs, it.translated, it.failed, it.untranslated, it.shaders];
            let [programs, translated, failed, untranslated, shaders] =
                counts.map(|it| HumanCount(it).to_string());
            let [sources, output] =
                [it.source_bytes, it.output_bytes].map(|it| HumanBytes(it).to_string());
            write!(
                f,
                "\n{programs:>8}  {translated:>10}  {failed:>6}  {untranslated:>12}  {shaders:>7}"
            )?;
            write!(f, "  {sources:>10}  {output:>10}  {}", Escaped(&it.name))?;
        }
        let Some(shaders) = self.shaders.as_ref().filter(|it| !it.is_empty()) else {
            return Ok(());
        };
        f.write_str("\n\ndigest        guest    stage         state")?;
        for Shader { digest, guest, stage, translated, failure } in shaders {
            write!(f, "\n{digest:.DIGEST_DIGITS$}  {guest:<7}  {stage:<12}  ")?;
            match failure {
                Some(failure) => Escaped(failure).fmt(f)?,
                None => f.write_str(if *translated { "translated" } else { "untranslated" })?,
            }
        }
        Ok(())
    }
}

impl Listing {
    fn fmt_failures(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.failures.is_empty() {
            return f.write_str("no stored shader fails");
        }
        f.write_str("shaders  guest    instruction               example       cause")?;
        for FailureGroup { shaders, guest, failure, example } in &self.failures {
            let instruction = Escaped(failure.instruction.as_deref().unwrap_or("-")).to_string();
            write!(f, "\n{shaders:>7}  {guest:<7}  {instruction:<24}  {example:.DIGEST_DIGITS$}")?;
            write!(f, "  {}: {}", failure.kind, Escaped(&failure.message))?;
        }
        Ok(())
    }
}
