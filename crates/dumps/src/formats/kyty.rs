//! Kyty writes raw RDNA2 words to `N_new_shader_STAGE_ID.bin`, and nothing of the guest's state.

use shaderd_guest::{Failure, Guest, Shader, Stage};

use crate::Program;
use crate::reader::{Reader, Reading};

/// `None` if the name is not Kyty's.
pub fn stage(name: &str) -> Option<Stage> {
    let (_, rest) = name.strip_suffix(".bin")?.split_once("_new_shader_")?;
    match rest.split_once('_')?.0 {
        "vs" => Some(Stage::Vertex),
        "ps" => Some(Stage::Fragment),
        "cs" => Some(Stage::Compute),
        _ => None,
    }
}

pub fn read(reader: &mut Reader) -> Reading {
    let stage = stage(&reader.name).expect("the name chose this reader");
    let code = reader.whole()?;
    if !code.len().is_multiple_of(4) {
        return Err(Failure::malformed("the file ends inside a word").into());
    }
    reader.found(None, Ok(Program::new(vec![Shader::new(Guest::Rdna2, stage, code)])))
}
