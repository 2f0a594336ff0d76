//! Ryujinx's dumps: `Full/ShaderNNNN.bin`, and a copy without the header in `Code/`.

use bytes::Bytes;
use shaderd_guest::link::HEADER_BYTES;
use shaderd_guest::{Guest, Shader, Stage};

use crate::blob::{Fields, bits};
use crate::maxwell::State;
use crate::reader::{Reader, Reading};
use crate::{PassedOver, Program};

pub fn has_name(name: &str) -> bool {
    let number = name.strip_prefix("shader").and_then(|rest| rest.strip_suffix(".bin"));
    number.is_some_and(|it| it.len() >= 4 && it.bytes().all(|digit| digit.is_ascii_digit()))
}

pub fn has_header(head: &[u8]) -> bool {
    stage_by_header(head).is_some()
}

/// `None` unless `code` starts as a program header does: with its kind, version 3 and a stage.
pub fn stage_by_header(code: &[u8]) -> Option<Stage> {
    let stage = named_stage(code)?;
    let kind = if stage == Stage::Fragment { 2 } else { 1 };
    (bits(code.u32_at(0), 0, 10) == 3 << 5 | kind).then_some(stage)
}

fn named_stage(header: &[u8]) -> Option<Stage> {
    let number = bits(header.u32_at(0), 10, 4).max(1);
    super::STAGES.get(number as usize).copied()
}

pub fn read(reader: &mut Reader) -> Reading {
    let path = std::path::absolute(reader.path)?;
    let folder = path.parent().unwrap_or(&path);
    if folder.file_name().is_some_and(|name| name.eq_ignore_ascii_case("code")) {
        return Err(PassedOver::Part("the folder Full, which is beside Code").into());
    }
    let code = reader.whole()?;
    let copy = reader.path.parent().zip(reader.path.file_name());
    let copy = copy.map(|(folder, name)| folder.with_file_name("Code").join(name));
    let stage = match copy.and_then(|copy| reader.files.head(&copy, reader.head.len()).ok()) {
        Some(copy) if copy == reader.head => None,
        Some(copy) if code.get(HEADER_BYTES..HEADER_BYTES + reader.head.len()) == Some(&copy) => {
            named_stage(&code)
        }
        _ => stage_by_header(&code),
    };
    reader.found(None, Ok(lone(stage.unwrap_or(Stage::Compute), code, Vec::new())))
}

/// A few bits of a header prove little, so a file of any other name must also decode.
pub fn read_unnamed(reader: &mut Reader) -> Reading {
    let code = reader.whole().map_err(|_| PassedOver::Unknown)?;
    let stage = stage_by_header(&code).ok_or(PassedOver::Unknown)?;
    shaderd_maxwell::extent(&code, stage).map_err(|_| PassedOver::Unknown)?;
    reader.found(None, Ok(lone(stage, code, Vec::new())))
}

/// A stage of which neither the program nor the state is known.
pub fn lone(stage: Stage, code: Vec<u8>, constants: Vec<u8>) -> Program {
    let mut state = State::default();
    state.stage_mut(stage).constant_buffer_1 = Bytes::from(constants);
    Program::with_state(vec![Shader::new(Guest::Maxwell, stage, code)], state)
}
