//! One stage of a record: its code, and all that yuzu's translator looked up for it.

use std::io;

use shaderd_guest::link::HEADER_BYTES;
use shaderd_guest::{Dimension, Guest, Scalar, Shader, Stage, TexelFormat, limits};

use crate::blob::{Blob, Fields};
use crate::maxwell::{Compute, DEKO3D_SLOT, Image, Known, State};

const WORDS: usize = 7;
pub const LONGEST_HEAD: usize = 8 * (1 + Table::WITH_COMPONENTS.len()) + 4 * WORDS;
const MAX_TABLE_ENTRIES: u64 = 1 << 16;
const PASSTHROUGH_MASK_BYTES: usize = 32;
/// What deko3d reserves for the call stack.
const DEKO3D_STACK_BYTES: u32 = 0x800;
const STAGES: [Stage; 7] = {
    use Stage::*;
    [Vertex, TessControl, TessEval, Geometry, Fragment, Compute, VertexA]
};

#[derive(Clone, Copy)]
enum Table {
    Types,
    Components,
    Formats,
    Constants,
    Replacements,
}

impl Table {
    const USUAL: &[Self] = &[Self::Types, Self::Formats, Self::Constants, Self::Replacements];
    /// Some builds of Citron wrote this, even into files that others had begun.
    const WITH_COMPONENTS: &[Self] =
        &[Self::Types, Self::Components, Self::Formats, Self::Constants, Self::Replacements];

    fn entry_bytes(self) -> usize {
        match self {
            Self::Components => 5,
            Self::Types | Self::Formats => 8,
            Self::Constants | Self::Replacements => 12,
        }
    }
}

pub struct Environment {
    pub stage: Stage,
    local_bytes: u32,
    texture_slot: u32,
    code_offset: u64,
    code_bytes: usize,
    /// Each with its length in bytes.
    tables: Vec<(Table, usize)>,
}

impl Environment {
    /// `head` is what lies at `offset`. `None` if its fields contradict each other.
    pub fn measure(head: &[u8], offset: u64) -> Option<Self> {
        [Table::USUAL, Table::WITH_COMPONENTS].into_iter().find_map(|tables| {
            let words_offset = 8 * (1 + tables.len());
            let head = head.get(..words_offset + 4 * WORDS)?;
            let [local_bytes, texture_slot, start, lowest, highest, _, stage] =
                head.words_at::<WORDS>(words_offset);
            let code_bytes = u64::from(highest.checked_sub(lowest)?) + 8;
            let counts = (1..=tables.len()).map(|index| head.u64_at(8 * index));
            let is_sound = (head.u64_at(0), start) == (code_bytes, lowest)
                && (16..=limits::CODE_BYTES as u64).contains(&code_bytes)
                && counts.clone().all(|count| count <= MAX_TABLE_ENTRIES);
            let sized =
                |(&table, count): (&Table, u64)| (table, table.entry_bytes() * count as usize);
            Some(Self {
                stage: *STAGES.get(stage as usize).filter(|_| is_sound)?,
                local_bytes,
                texture_slot,
                code_offset: offset + head.len() as u64,
                code_bytes: code_bytes as usize,
                tables: tables.iter().zip(counts).map(sized).collect(),
            })
        })
    }

    /// Of all that follows the code.
    fn rest_bytes(&self) -> usize {
        let trailer = match self.stage {
            Stage::Compute => 16,
            Stage::Geometry => HEADER_BYTES + PASSTHROUGH_MASK_BYTES,
            _ => HEADER_BYTES,
        };
        self.tables.iter().map(|&(_, bytes)| bytes).sum::<usize>() + trailer
    }

    pub fn end(&self) -> u64 {
        self.code_offset + (self.code_bytes + self.rest_bytes()) as u64
    }

    /// The record must lie within the file.
    pub fn read(&self, blob: &Blob, state: &mut State) -> io::Result<Shader> {
        let code = blob.read(self.code_offset, self.code_bytes)?;
        let rest = blob.read(self.code_offset + self.code_bytes as u64, self.rest_bytes())?;
        let (own, mut rest) = (state.stage_mut(self.stage), &rest[..]);
        own.texture_slot = Some(Known::recorded(self.texture_slot));
        for &(table, bytes) in &self.tables {
            let entries;
            (entries, rest) = rest.split_at(bytes);
            for entry in entries.chunks(table.entry_bytes()) {
                let [key, value, word] = entry.words_at(0);
                match table {
                    Table::Types => set_type(own.image_mut(key), value),
                    Table::Components => own.image_mut(key).scalar = component(entry.u8_at(4)),
                    Table::Formats => set_format(own.image_mut(key), value),
                    Table::Constants => drop(own.constant_words.insert((value, key), word)),
                    Table::Replacements => {}
                }
            }
        }
        if self.stage == Stage::Compute {
            let (size, shared_bytes) = (rest.words_at(0), rest.u32_at(12));
            state.compute =
                Some(Compute { size, shared_bytes, local_bytes: self.own_local_bytes() });
        }
        Ok(Shader::new(Guest::Maxwell, self.stage, code))
    }

    /// yuzu records only the sum of local memory and the call stack.
    fn own_local_bytes(&self) -> Known<u32> {
        let stack = if self.texture_slot == DEKO3D_SLOT { DEKO3D_STACK_BYTES } else { 0 };
        Known::guessed(self.local_bytes.checked_sub(stack).unwrap_or(self.local_bytes))
    }
}

fn set_type(image: &mut Image, number: u32) {
    use Dimension::*;
    const RECTANGLE: u32 = 8;
    image.view = match number {
        0 | 1 => Some((D1, number == 1)),
        2 | 3 | RECTANGLE => Some((D2, number == 3)),
        4 => Some((D3, false)),
        5 | 6 => Some((Cube, number == 6)),
        7 => Some((Buffer, false)),
        _ => None,
    };
    image.normalized = matches!(number, 2 | RECTANGLE).then_some(number != RECTANGLE);
}

/// Depth and stencil are left open: which of them a shader reads is not recorded.
fn component(number: u8) -> Option<Scalar> {
    [Scalar::Float, Scalar::Sint, Scalar::Uint].get(usize::from(number)).copied()
}

/// `number` is a place in yuzu's list of formats, on whose start all forks agree.
#[rustfmt::skip]
fn set_format(image: &mut Image, number: u32) {
    use TexelFormat::*;
    const AGREED: u32 = 95;
    image.format = match number {
        0 => Some(Rgba8), 1 => Some(Rgba8Snorm), 2 => Some(Rgba8i), 3 => Some(Rgba8ui),
        7 => Some(Rgb10A2), 8 => Some(Rgb10A2ui), 21 => Some(R11fG11fB10f),
        12 => Some(R8), 13 => Some(R8Snorm), 14 => Some(R8i), 15 => Some(R8ui),
        16 => Some(Rgba16f), 17 => Some(Rgba16), 18 => Some(Rgba16Snorm),
        19 => Some(Rgba16i), 20 => Some(Rgba16ui),
        22 => Some(Rgba32ui), 35 => Some(Rgba32f), 36 => Some(Rgba32i),
        37 => Some(Rg32f), 38 => Some(Rg32i), 56 => Some(Rg32ui),
        39 => Some(R32f), 58 => Some(R32ui), 59 => Some(R32i),
        40 => Some(R16f), 41 => Some(R16), 42 => Some(R16Snorm), 43 => Some(R16ui), 44 => Some(R16i),
        45 => Some(Rg16), 46 => Some(Rg16f), 47 => Some(Rg16ui), 48 => Some(Rg16i),
        49 => Some(Rg16Snorm),
        52 => Some(Rg8), 53 => Some(Rg8Snorm), 54 => Some(Rg8i), 55 => Some(Rg8ui),
        _ => None,
    };
    if number < AGREED {
        image.scalar = Some(image.format.map_or(Scalar::Float, TexelFormat::scalar));
    }
}
