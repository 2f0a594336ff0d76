//! Ryujinx's disk cache. `shared.*` lists programs with their state, and `guest.*` their shaders.

mod block;
mod budget;
pub mod dump;
mod guest;
mod state;

use shaderd_guest::{Failure, Guest, Shader, Stage};

use self::block::Block;
use self::budget::Budget;
use self::guest::GuestFiles;
use crate::blob::{Blob, Fields};
use crate::maxwell::{Known, StageState, State, guess_texture_slot};
use crate::reader::{Reader, Reading};
use crate::{Attachment, PassedOver, Program, title};

const HEADER_BYTES: u64 = 32;
const WITHOUT_PIPELINE_STATE: u32 = 0x1_0001;
const NEWEST: u32 = 0x1_0002;
/// How many programs are searched for a sign of the game's driver.
const SAMPLED_PROGRAMS: u64 = 256;
const STAGES: [Stage; 6] = {
    use Stage::*;
    [VertexA, Vertex, TessControl, TessEval, Geometry, Fragment]
};

pub fn is_part(name: &str) -> bool {
    matches!(name, "guest.toc" | "guest.data" | "shared.toc" | "shared.data")
}

/// A table of contents gets here only without its magic number.
pub fn read_part(reader: &Reader) -> Reading {
    if reader.name.ends_with(".toc") && !reader.head.is_empty() {
        return Err(refused("its header is damaged").into());
    }
    Err(PassedOver::Part("its folder").into())
}

/// Starts from `shared.toc`.
pub fn read_programs(reader: &mut Reader) -> Reading {
    let version = check_version(&reader.head, WITHOUT_PIPELINE_STATE..=NEWEST)?;
    let (toc, data, budget) = (reader.open()?, part(reader, "shared.data")?, &Budget::new());
    budget.add_file(toc.length() + data.length());
    let shared = SharedFiles { toc, data, version, budget };
    let guest = GuestFiles::open(reader, budget)?;

    let count = shared.toc.length().saturating_sub(HEADER_BYTES).div_ceil(8);
    let sample = (0..count.min(SAMPLED_PROGRAMS)).filter_map(|index| shared.record(index).ok());
    let slot = guess_texture_slot(sample.flat_map(|record| record.state.bound_handles()));
    visit(reader, budget, (0..count).map(|index| shared.record(index)?.program(&guest, slot)))
}

/// Starts from `guest.toc`, and gives its shaders one by one if no list of programs is beside it.
pub fn read_lone_shaders(reader: &mut Reader) -> Reading {
    if reader.beside("shared.toc")?.is_some() {
        return Err(PassedOver::Part("its folder").into());
    }
    let budget = &Budget::new();
    let guest = GuestFiles::open(reader, budget)?;
    let program = |index| {
        let (code, constants) = guest.shader(index)?;
        Ok(dump::lone(dump::stage_by_header(&code).unwrap_or(Stage::Compute), code, constants))
    };
    visit(reader, budget, (0..guest.count()).map(program))
}

fn visit(
    reader: &mut Reader,
    budget: &Budget,
    programs: impl Iterator<Item = Result<Program, Failure>>,
) -> Reading {
    let title = title::find(reader.path);
    for (number, program) in (1..).zip(programs) {
        budget.check()?;
        reader.found(Some(number), program.map(|it| Program { title: title.clone(), ..it }))?;
    }
    Ok(())
}

fn refused(reason: impl std::fmt::Display) -> PassedOver {
    PassedOver::Refused(format!("it is a Ryujinx cache, but {reason}"))
}

fn part(reader: &mut Reader, name: &str) -> Reading<Blob> {
    Ok(reader.beside(name)?.ok_or_else(|| refused(format_args!("{name} is not beside it")))?)
}

fn check_version(head: &[u8], known: std::ops::RangeInclusive<u32>) -> Result<u32, PassedOver> {
    match head.u32_at(4) {
        version if known.contains(&version) => Ok(version),
        version => Err(refused(format_args!(
            "of version {}.{} ({version:#x}), which this build does not know",
            version >> 16,
            version & 0xffff
        ))),
    }
}

struct SharedFiles<'a> {
    toc: Blob,
    data: Blob,
    version: u32,
    budget: &'a Budget,
}

struct Record {
    /// Each stage's place in `guest.toc`.
    shaders: Vec<(Stage, u32)>,
    state: State,
    attachment: Attachment,
}

impl SharedFiles<'_> {
    fn record(&self, index: u64) -> Result<Record, Failure> {
        let entry = self.toc.read(HEADER_BYTES + 8 * index, 8).unwrap_or_default();
        if entry.len() < 8 {
            return Err(Failure::malformed("shared.toc ends inside the record"));
        }
        let mut block = Block::open(&self.data, "shared.data", entry.u64_at(0), self.budget)?;
        let stages = match block.u32()? {
            0 => vec![Stage::Compute],
            mask @ ..64 => (0..6).filter(|bit| mask >> bit & 1 != 0).map(|it| STAGES[it]).collect(),
            mask => return Err(Failure::malformed(format!("{mask:#x} is no set of stages"))),
        };
        let shaders = stages.iter().map(|&stage| Ok((stage, block.u32()?)));
        let shaders = shaders.collect::<Result<_, Failure>>()?;

        block.take_bytes_read();
        let state = state::read(&mut block, &stages, self.version != WITHOUT_PIPELINE_STATE)?;
        let format = format!("ryujinx-specialization-1.{}", self.version & 0xffff);
        Ok(Record {
            shaders,
            state,
            attachment: Attachment { format, bytes: block.take_bytes_read() },
        })
    }
}

impl Record {
    fn program(mut self, guest: &GuestFiles, slot: Known<u32>) -> Result<Program, Failure> {
        let mut shaders = Vec::new();
        for (stage, index) in self.shaders {
            let (code, constants) = guest.shader(index.into())?;
            shaders.push(Shader::new(Guest::Maxwell, stage, code));
            let StageState { texture_slot, constant_buffer_1, .. } = self.state.stage_mut(stage);
            *texture_slot = Some(slot);
            // The halves of a vertex stage share the buffer, and each has as much as it read.
            if constants.len() > constant_buffer_1.len() {
                *constant_buffer_1 = constants.into();
            }
        }
        Ok(Program {
            attachment: Some(self.attachment),
            ..Program::with_state(shaders, self.state)
        })
    }
}
