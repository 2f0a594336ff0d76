//! The commands that show and look after what the store holds.

mod inspect;
mod list;
mod remote;
mod transfer;
mod upkeep;

use std::fmt;
use std::path::PathBuf;

use anyhow::Result;
use indicatif::HumanCount;

use self::inspect::Section;
use super::report::Format;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Show the collections, or the shaders of one
    List {
        /// A name from `shaderd list`
        collection: Option<String>,
        /// Group the shaders that fail by instruction, the commonest first
        #[arg(long)]
        failures: bool,
        #[command(flatten)]
        format: Format,
    },
    /// Show a stored shader's facts, guest code, IR, SPIR-V and recipe
    Inspect {
        /// Its digest, or the start of that, from `shaderd list COLLECTION`
        digest: String,
        /// Show only these
        #[arg(long, value_delimiter = ',', ignore_case = true, value_name = "SECTIONS")]
        show: Vec<Section>,
        /// Which of the shader's programs, counted from the newest
        #[arg(long, default_value = "1", value_name = "N")]
        program: std::num::NonZeroU32,
        #[command(flatten)]
        format: Format,
    },
    /// Check every record of the store, and drop the damaged ones
    Verify {
        #[command(flatten)]
        format: Format,
    },
    /// Give back the room of all that is dead or over the size limit
    Gc {
        /// Also delete the output of other builds of shaderd
        #[arg(long)]
        old_versions: bool,
        #[command(flatten)]
        format: Format,
    },
    /// Write the sources of all collections, or of one, to a file
    Export {
        /// A name from `shaderd list`
        collection: Option<String>,
        /// The file to write
        #[arg(long, short, value_name = "FILE")]
        out: PathBuf,
        /// Include the output of emulators' own translators
        #[arg(long)]
        blobs: bool,
        #[command(flatten)]
        format: Format,
    },
    /// Merge an exported file into the store, and translate it
    Import {
        /// A file from `shaderd export`
        file: PathBuf,
        /// Take the output of emulators' own translators too, which nothing can check
        #[arg(long)]
        trust_blobs: bool,
        #[command(flatten)]
        format: Format,
    },
    /// Sync collections with other machines, through S3 or a shared folder
    #[command(subcommand)]
    Remote(remote::Command),
    /// Delete a collection, and the sources that nothing else uses
    Remove {
        /// A name from `shaderd list`
        #[arg(value_parser = clap::builder::NonEmptyStringValueParser::new())]
        collection: String,
        #[command(flatten)]
        format: Format,
    },
}

pub async fn run(command: Command) -> Result<()> {
    match command {
        Command::List { collection, failures, format } => {
            list::run(collection, failures, format).await
        }
        Command::Inspect { digest, show, program, format } => {
            inspect::run(digest, program.get() - 1, &show, format).await
        }
        Command::Verify { format } => upkeep::verify(format).await,
        Command::Gc { old_versions, format } => upkeep::gc(old_versions, format).await,
        Command::Export { collection, out, blobs, format } => {
            transfer::export(collection, &out, blobs, format).await
        }
        Command::Import { file, trust_blobs, format } => {
            transfer::import(&file, trust_blobs, format).await
        }
        Command::Remote(command) => remote::run(command).await,
        Command::Remove { collection, format } => upkeep::remove(&collection, format).await,
    }
}

/// A number and its noun, such as "1 program" or "1,200 programs".
struct Count(u64, &'static str);

impl fmt::Display for Count {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}{}", HumanCount(self.0), self.1, if self.0 == 1 { "" } else { "s" })
    }
}

/// A response of the daemon as it is in JSON, and a sentence about it otherwise.
#[derive(serde::Serialize)]
struct Report<T> {
    #[serde(flatten)]
    response: T,
    #[serde(skip)]
    text: String,
}

impl<T> fmt::Display for Report<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}
