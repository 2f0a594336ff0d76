//! Each step of a translation as text, for people.

use shaderd_guest::{Failure, Guest, Recorder, Refusal, Request, Shader};
pub use shaderd_spirv::disassemble as spirv;

/// The guest's instructions, with the offsets that failures name.
pub fn disassembly(shader: &Shader) -> Result<String, Failure> {
    crate::check_length(shader)?;
    match shader.guest {
        Guest::D3d => shaderd_d3d::disassemble(&shader.code),
        Guest::Dxil => shaderd_dxil::disassemble(&shader.code),
        Guest::Maxwell => Ok(shaderd_maxwell::disassemble(&shader.code, shader.stage)),
        Guest::Rdna2 => shaderd_rdna2::disassemble(&shader.code),
    }
}

/// The structured IR from which the SPIR-V is written. `shader` is one of `request`'s.
pub fn ir(request: &Request, shader: &Shader) -> Result<String, Refusal> {
    Ok(crate::lower(shader, &mut Recorder::new(request.context(shader)))?.to_string())
}
