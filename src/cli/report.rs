//! Results go to standard output, and all else to standard error.

use std::fmt::{self, Display, Write as _};
use std::io::{self, Write};

use anyhow::{Context, Result};
use serde::Serialize;
use shaderd_dumps::Origin;
use shaderd_guest::Failure;

#[derive(Clone, Copy, clap::Args)]
pub struct Format {
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

impl Format {
    pub fn is_json(self) -> bool {
        self.json
    }

    pub fn render(self, report: &(impl Serialize + Display)) -> Result<String> {
        if !self.json {
            return Ok(report.to_string());
        }
        // JSON lets most of these stand for themselves, and they occur only in its strings.
        let mut text = String::new();
        for character in serde_json::to_string(report)?.chars() {
            if steers_terminal(character) {
                write!(text, "\\u{:04x}", u32::from(character))?;
            } else {
                text.push(character);
            }
        }
        Ok(text)
    }

    pub fn print(self, report: &(impl Serialize + Display)) -> Result<()> {
        match writeln!(io::stdout(), "{}", self.render(report)?) {
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
            result => result.context("cannot write to standard output"),
        }
    }
}

/// A line on standard error.
pub fn note(message: impl Display) {
    let _ = writeln!(io::stderr(), "shaderd: {}", Escaped(message));
}

/// Text from outside, with its control characters made harmless to a terminal.
pub struct Escaped<T>(pub T);

impl<T: Display> Display for Escaped<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.to_string().chars().try_for_each(|character| {
            if steers_terminal(character) {
                character.escape_default().fmt(f)
            } else {
                f.write_char(character)
            }
        })
    }
}

/// A control character, a separator of lines, or a change of the text's direction.
fn steers_terminal(character: char) -> bool {
    character.is_control() || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// A program of a dump that has no translation.
#[derive(Serialize)]
pub struct FailedProgram {
    pub path: String,
    pub record: Option<u64>,
    #[serde(flatten)]
    cause: Cause,
}

#[derive(Serialize)]
#[serde(untagged)]
pub enum Cause {
    Shader(Failure),
    /// Has the keys of a [`Failure`] that make sense for it.
    Io {
        kind: &'static str,
        message: String,
    },
}

impl Cause {
    pub fn io(doing: impl Display, error: &io::Error) -> Self {
        Self::Io { kind: "io", message: format!("{doing}: {error}") }
    }
}

impl FailedProgram {
    pub fn new(origin: &Origin, cause: Cause) -> Self {
        Self { path: origin.path.display().to_string(), record: origin.record, cause }
    }
}

impl Display for FailedProgram {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let cause: &dyn Display = match &self.cause {
            Cause::Shader(failure) => failure,
            Cause::Io { message, .. } => message,
        };
        let record = self.record.map(|number| format!(", record {number}")).unwrap_or_default();
        write!(f, "failed: {}{record}: {}", Escaped(&self.path), Escaped(cause))
    }
}
