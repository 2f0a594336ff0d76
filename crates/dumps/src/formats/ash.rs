//! The yuzu family's `.ash`: Maxwell code without its header. Only the name gives the stage.

use shaderd_guest::link::HEADER_BYTES;
use shaderd_guest::{Failure, Guest, Shader, Stage};

use crate::reader::{Reader, Reading};
use crate::{Program, title};

const NO_HEADER: &str = "the program header, which an .ash file leaves out";

pub fn read(reader: &mut Reader) -> Reading {
    let (stage, title) = parse_name(&reader.name).ok_or_else(|| {
        Failure::malformed("an .ash file's stage is in its name, and this name has none")
    })?;
    let mut code = reader.whole()?;
    // The padding is no instruction: code that runs into it was cut short, not damaged.
    while code.ends_with(&[0; 8]) {
        code.truncate(code.len() - 8);
    }
    if code.is_empty() {
        return Err(Failure::malformed("the file holds only zeros").into());
    }
    let incomplete = (stage != Stage::Compute).then_some(NO_HEADER);
    if incomplete.is_some() {
        // A blank header keeps each instruction at its offset.
        code.splice(..0, [0; HEADER_BYTES]);
    }
    let program = Program::new(vec![Shader::new(Guest::Maxwell, stage, code)]);
    reader.found(None, Ok(Program { title, incomplete, ..program }))
}

/// `STAGEHASH`, `PIPELINE_STAGE_HASH` or `TITLE_HASH_STAGE`.
fn parse_name(name: &str) -> Option<(Stage, Option<String>)> {
    let stage = |text: &str| match text.get(..2)? {
        "va" => Some(Stage::VertexA),
        "vb" | "vs" => Some(Stage::Vertex),
        "tc" => Some(Stage::TessControl),
        "te" => Some(Stage::TessEval),
        "gs" => Some(Stage::Geometry),
        "fs" => Some(Stage::Fragment),
        "cs" => Some(Stage::Compute),
        _ => None,
    };
    let parts: Vec<_> = name.split('_').collect();
    let position = parts.iter().position(|part| stage(part).is_some())?;
    let title = (position == 2 && title::is_id(parts[0])).then(|| parts[0].to_owned());
    Some((stage(parts[position])?, title))
}
