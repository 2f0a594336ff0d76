//! Guest shaders to SPIR-V: the one entry point, and the order of the passes.

mod fingerprint;

/// The stage that Direct3D bytecode was compiled for, which a dump does not say.
pub use shaderd_d3d::stage as d3d_stage;
use shaderd_guest::{
    Dependency, Digest, Failure, Guest, Identity, Module, Refusal, Request, Shader, limits,
};

pub use self::fingerprint::fingerprint;

/// What became of one shader.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Translation {
    /// Wherever these hold, the same code gives the same result, be it a failure.
    pub dependencies: Vec<Dependency>,
    pub result: Result<Vec<Module>, Refusal>,
}

/// Finds where a shader ends, and hashes it. This costs far less than translating.
pub fn identify(shader: &Shader) -> Result<Identity, Refusal> {
    if shader.code.len() > limits::CODE_BYTES {
        let message = format!("the code is longer than {} bytes", limits::CODE_BYTES);
        return Err(Failure::limit(message).into());
    }
    let extent = match shader.guest {
        Guest::D3d => shaderd_d3d::extent(&shader.code)?,
        other => return Err(no_front_end(other).into()),
    };
    Ok(Identity { digest: Digest::of(&shader.code[..extent]), extent: extent as u32 })
}

/// Translates `shader`, which is one of `request`'s. The request must be valid.
pub fn translate(_request: &Request, shader: &Shader) -> Translation {
    Translation { dependencies: Vec::new(), result: Err(no_front_end(shader.guest).into()) }
}

fn no_front_end(guest: Guest) -> Failure {
    Failure::unsupported(format!("this build does not translate {guest} shaders"))
}
