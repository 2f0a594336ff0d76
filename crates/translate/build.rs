//! Fingerprints each guest's translator, so that no change to it can meet stale output.

use std::path::PathBuf;
use std::{env, error};

#[path = "build/sources.rs"]
mod sources;

fn main() -> Result<(), Box<dyn error::Error>> {
    let root = PathBuf::from(env::var_os("CARGO_MANIFEST_DIR").ok_or("run by Cargo")?);
    let workspace = sources::Workspace::open(&root.join("../.."))?;
    for guest in sources::GUESTS {
        let fingerprint = workspace.fingerprint(guest)?;
        println!("cargo::rustc-env=SHADERD_FINGERPRINT_{guest}={}", fingerprint.hex);
        for input in fingerprint.inputs {
            println!("cargo::rerun-if-changed={}", input.display());
        }
    }
    Ok(())
}
