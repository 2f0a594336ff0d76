//! vkd3d, vkd3d-proton and DXVK write each shader's bytecode, unchanged, to a file of its own.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use shaderd_guest::{Failure, Guest, Shader, limits};

use crate::Program;

const EXTENSIONS: [&str; 5] = ["dxbc", "dxil", "dxso", "d3dbc", "sm3_dxbc"];

/// A container, or the version token of a vertex or pixel shader of models 1 to 3.
pub fn has_magic(head: &[u8]) -> bool {
    matches!(head, [b'D', b'X', b'B', b'C', ..] | [0..=4 | 0xff, 1..=3, 0xfe | 0xff, 0xff, ..])
}

/// A file of such a name was meant to be a dump, so it is a failure if it is none.
pub fn has_extension(path: &Path) -> bool {
    path.extension().is_some_and(|it| EXTENSIONS.iter().any(|known| it.eq_ignore_ascii_case(known)))
}

/// `code` is what has been read of `file`.
pub fn read(mut code: Vec<u8>, file: File) -> io::Result<Program> {
    if has_magic(&code) {
        let length = file.metadata()?.len();
        if length > limits::CODE_BYTES as u64 {
            let message = format!("the file is longer than {} bytes", limits::CODE_BYTES);
            return Ok(Err(Failure::limit(message)));
        }
        code.reserve(length as usize);
        file.take(length).read_to_end(&mut code)?;
    } else if code.is_empty() {
        return Ok(Err(Failure::malformed("the file is empty")));
    }
    let stage = shaderd_translate::d3d_stage(&code);
    let facts = shaderd_translate::d3d_guesses(&code);
    Ok(stage.map(|stage| vec![Shader { facts, ..Shader::new(Guest::D3d, stage, code) }]))
}
