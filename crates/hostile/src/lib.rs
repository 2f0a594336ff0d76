//! Damaged and oversized input, and what must hold of it. See `docs/reliability.md`.
//!
//! A [`Target`] takes any bytes, and panics if shaderd mishandles them. The fuzzers in `fuzz/` and
//! the seeded tests call the same targets. [`large`] writes shaders and dumps of any size.

mod checks;
pub mod large;
mod mutate;
mod rewrite;
mod seeds;
mod state;

use std::io::Write;
use std::process::{Command, Stdio};

use shaderd_guest::{Guest, Module};
use strum::{Display, EnumString, VariantArray};

pub use self::checks::shader::settle;
pub use self::mutate::mutants;
pub use self::seeds::corpus;
pub use self::state::State;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumString, VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum Target {
    Dxbc,
    D3d9,
    Dxil,
    Maxwell,
    Rdna2,
    /// Every dump reader, and `.zip` archives.
    Dumps,
    /// From protobuf to the shared vocabulary.
    Request,
    /// The reader of the store's records.
    Pack,
}

impl Target {
    /// Gives the modules that `input` was translated to.
    pub fn check(self, input: &[u8]) -> Vec<Module> {
        match self {
            Self::Dxbc | Self::D3d9 | Self::Dxil => checks::shader::check(Guest::D3d, input),
            Self::Maxwell => checks::shader::check(Guest::Maxwell, input),
            Self::Rdna2 => checks::shader::check(Guest::Rdna2, input),
            Self::Dumps => checks::dump::check(input),
            Self::Request => checks::request::check(input),
            Self::Pack => checks::pack::check(input),
        }
    }

    /// Also runs `spirv-val`, which is too slow for a fuzzer's loop. Says whether there was a module.
    pub fn check_and_validate(self, input: &[u8]) -> bool {
        let modules = self.check(input);
        modules.iter().for_each(|module| validate(&module.spirv));
        !modules.is_empty()
    }
}

pub fn validate(spirv: &[u8]) {
    let mut command = Command::new("spirv-val");
    command.args(["--target-env", "vulkan1.3", "-"]).stdin(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().expect("spirv-val is missing: use scripts/test");
    child.stdin.take().unwrap().write_all(spirv).unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}
