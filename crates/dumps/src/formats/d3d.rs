//! vkd3d, vkd3d-proton and DXVK write each shader's bytecode, unchanged, to a file of its own.

use shaderd_guest::{Guest, Shader};

use crate::Program;
use crate::reader::{Reader, Reading};

/// A container, or the version token of a vertex or pixel shader of models 1 to 3.
pub fn has_magic(head: &[u8]) -> bool {
    matches!(head, [b'D', b'X', b'B', b'C', ..] | [0..=4 | 0xff, 1..=3, 0xfe | 0xff, 0xff, ..])
}

pub fn read(reader: &mut Reader) -> Reading {
    let is_garbage = !reader.head.is_empty() && !has_magic(&reader.head);
    let code = if is_garbage { reader.head.clone() } else { reader.whole()? };
    let stage = shaderd_translate::d3d_stage(&code)?;
    let facts = shaderd_translate::d3d_guesses(&code);
    let shader = Shader { facts, ..Shader::new(Guest::D3d, stage, code) };
    reader.found(None, Ok(Program::new(vec![shader])))
}
