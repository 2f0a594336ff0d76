//! Guest shaders to SPIR-V: the one entry point, and the order of the passes.

mod fingerprint;
pub mod inspect;

/// Flagged answers to what Direct3D bytecode asks, for a dump that has no state.
pub use shaderd_d3d::d3d9::guesses as d3d_guesses;

use shaderd_guest::{
    Dependency, Digest, Failure, Guest, Identity, Module, Recorder, Refusal, Request, Shader,
    Stage, limits,
};
use shaderd_ir::{passes, structure, waves};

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
    check_length(shader)?;
    let extent = match shader.guest {
        Guest::D3d => shaderd_d3d::extent(&shader.code)?,
        Guest::Dxil => shaderd_dxil::extent(&shader.code)?,
        Guest::Maxwell => shaderd_maxwell::extent(&shader.code, shader.stage)?,
        // Constant data may follow the last instruction.
        Guest::Rdna2 => shader.code.len(),
    };
    Ok(Identity { digest: Digest::of(&shader.code[..extent]), extent: extent as u32 })
}

/// The stage that Direct3D bytecode or DXIL was compiled for, which a dump does not say.
pub fn d3d_stage(code: &[u8]) -> Result<Stage, Failure> {
    match Guest::D3d.of_code(code) {
        Guest::Dxil => shaderd_dxil::stage(code),
        _ => shaderd_d3d::stage(code),
    }
}

/// Translates `shader`, which is one of `request`'s. The request must be valid.
pub fn translate(request: &Request, shader: &Shader) -> Translation {
    if (shader.guest, shader.stage) == (Guest::Maxwell, Stage::VertexA) {
        // It becomes part of the vertex stage's module.
        return Translation {
            dependencies: Vec::new(),
            result: identify(shader).map(|_| Vec::new()),
        };
    }
    let mut recorder = Recorder::new(request.context(shader));
    let result = lower(shader, &mut recorder)
        .and_then(|ir| Ok(vec![shaderd_spirv::write(&ir, &mut recorder)?]));
    Translation { dependencies: recorder.into_dependencies(), result }
}

/// All of a translation but the writing: guest code to structured IR that suits the host.
pub fn lower(shader: &Shader, recorder: &mut Recorder) -> Result<shaderd_ir::Module, Refusal> {
    check_length(shader)?;
    let mut ir = match shader.guest {
        Guest::D3d => shaderd_d3d::lift(&shader.code, shader.stage, recorder)?,
        Guest::Dxil => shaderd_dxil::lift(&shader.code, shader.stage, recorder)?,
        Guest::Maxwell => shaderd_maxwell::lift(&shader.code, shader.stage, recorder)?,
        Guest::Rdna2 => shaderd_rdna2::lift(&shader.code, shader.stage, recorder)?,
    };
    debug_verify(&ir)?;
    passes::optimise(&mut ir.function)?;
    debug_verify(&ir)?;

    passes::choose_formats(&mut ir, recorder)?;
    if !recorder.open_questions().is_empty() {
        return Err(Refusal::Needs(recorder.open_questions().to_vec()));
    }
    passes::simplify_addresses(&mut ir)?;
    debug_verify(&ir)?;
    waves::lower(&mut ir, recorder)?;
    if passes::check_bounds(&mut ir, recorder)? | passes::defer_discard(&mut ir, recorder)? {
        passes::optimise(&mut ir.function)?;
    }

    structure::structurise(&mut ir.function)?;
    passes::reach_uniforms_early(&mut ir);
    debug_verify(&ir)?;
    Ok(ir)
}

fn debug_verify(ir: &shaderd_ir::Module) -> Result<(), Failure> {
    if cfg!(debug_assertions) { shaderd_ir::verify(ir) } else { Ok(()) }
}

fn check_length(shader: &Shader) -> Result<(), Failure> {
    if shader.code.len() > limits::CODE_BYTES {
        return Err(Failure::limit(format!(
            "the code is longer than {} bytes",
            limits::CODE_BYTES
        )));
    }
    Ok(())
}
