//! deko3d's `.dksh`, which homebrew ships: a table of programs, and a section with their code.

use bytes::Bytes;
use shaderd_guest::{Failure, Guest, Shader, Stage};

use crate::Program;
use crate::blob::Fields;
use crate::maxwell::{Compute, DEKO3D_SLOT, Known, StageState, State, tessellation};
use crate::reader::{Reader, Reading};

const HEADER_BYTES: usize = 24;
const PROGRAM_BYTES: usize = 64;
const MAX_PROGRAMS: usize = 256;
const STAGES: [Stage; 6] = {
    use Stage::*;
    [Vertex, Fragment, Geometry, TessControl, TessEval, Compute]
};

pub fn read(reader: &mut Reader) -> Reading {
    if !reader.head.starts_with(b"DKSH") {
        return Err(Failure::malformed("the file does not start with DKSH").into());
    }
    let file = Bytes::from(reader.whole()?);
    let [control_bytes, code_bytes, table, count] = file.words_at(8).map(|word| word as usize);
    if count > MAX_PROGRAMS {
        return Err(Failure::limit(format!("it has more than {MAX_PROGRAMS} programs")).into());
    }
    let table = file.get(table..table + count * PROGRAM_BYTES);
    let table = table.filter(|_| file.len() >= HEADER_BYTES && count > 0);
    let table = table.ok_or_else(|| Failure::malformed("its table of programs is missing"))?;

    let end = file.len().min(control_bytes + code_bytes);
    let entries = table.chunks(PROGRAM_BYTES);
    let section = Section {
        bytes: file.slice(control_bytes.min(end)..end),
        is_torn: end < control_bytes + code_bytes,
        starts: entries.clone().flat_map(starts).flatten().collect(),
    };
    for (record, entry) in (1..).zip(entries) {
        reader.found((count > 1).then_some(record), section.program(entry))?;
    }
    Ok(())
}

/// Where a program's code, vertex A stage and constants begin.
fn starts(entry: &[u8]) -> [Option<usize>; 3] {
    let [kind, code, _, constants, constant_bytes, _, vertex_a, its_registers] = entry.words_at(0);
    let vertex_a = (kind == 0 && its_registers != 0).then_some(vertex_a);
    [Some(code), vertex_a, (constant_bytes != 0).then_some(constants)]
        .map(|start| start.map(|start| start as usize))
}

struct Section {
    bytes: Bytes,
    is_torn: bool,
    starts: Vec<usize>,
}

impl Section {
    /// No length is stored: each thing runs up to the next.
    fn from(&self, start: usize) -> Result<Bytes, Failure> {
        let next = self.starts.iter().copied().filter(|&next| next > start).min();
        let end = next.or((!self.is_torn).then_some(self.bytes.len()));
        let end = end.filter(|&end| start < end && end <= self.bytes.len());
        let end = end.ok_or_else(|| Failure::malformed("the file ends before the program does"))?;
        Ok(self.bytes.slice(start..end))
    }

    fn program(&self, entry: &[u8]) -> Result<Program, Failure> {
        let kind = entry.u32_at(0);
        let stage = STAGES.get(kind as usize).copied();
        let stage = stage.ok_or_else(|| Failure::malformed(format!("there is no stage {kind}")))?;
        let [code, vertex_a, constants] = starts(entry);
        let mut shaders = Vec::new();
        for (stage, start) in [(Stage::VertexA, vertex_a), (stage, code)] {
            let code = start.map(|start| self.from(start)).transpose()?;
            shaders.extend(code.map(|code| Shader::new(Guest::Maxwell, stage, code)));
        }

        let mut own = StageState::new(stage);
        own.texture_slot = Some(Known::recorded(DEKO3D_SLOT));
        if let Some(start) = constants {
            own.constant_buffer_1 = self.from(start)?;
            own.constant_buffer_1.truncate(entry.u32_at(16) as usize);
        }
        let mut state = State { stages: vec![own], ..State::default() };
        let pipeline = &mut state.pipeline;
        match stage {
            Stage::Fragment => {
                pipeline.early_fragment_tests = Some(entry.u8_at(25) != 0);
                pipeline.per_sample_shading = Some(entry.u8_at(27) != 0);
            }
            Stage::TessEval => pipeline.tessellation = Some(tessellation(entry.u32_at(24))),
            Stage::Compute => {
                let [shared_bytes, positive, negative] = entry.words_at(36);
                let local_bytes = Known::recorded(positive.saturating_add(negative));
                state.compute =
                    Some(Compute { size: entry.words_at(24), shared_bytes, local_bytes });
            }
            _ => {}
        }
        Ok(Program::with_state(shaders, state))
    }
}
