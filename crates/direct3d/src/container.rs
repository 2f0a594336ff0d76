//! The `DXBC` container.

use shaderd_guest::{Failure, Stage};

use super::{Signature, Tokens, bits};

const SIZE_FIELD: usize = 24;
const CHUNK_TABLE: usize = 32;
const MAX_CHUNKS: u32 = 1024;

/// The chunks that a translation reads. The checksum is not one of them: games and mods patch
/// bytecode without renewing it.
#[derive(Debug, Default)]
pub struct Container<'a> {
    pub size: usize,
    pub inputs: Signature<'a>,
    pub outputs: Signature<'a>,
    /// A hull shader's outputs, or a domain shader's inputs, that a patch has once.
    pub patch_constants: Signature<'a>,
    /// The code of Shader Models 4 and 5.
    pub dxbc: Option<Chunk<'a>>,
    /// That of Shader Model 6.
    pub dxil: Option<Chunk<'a>>,
}

/// A chunk's body.
#[derive(Clone, Copy, Debug)]
pub struct Chunk<'a> {
    pub bytes: &'a [u8],
    /// Where they start in the container.
    pub offset: u32,
}

impl<'a> Chunk<'a> {
    pub fn tokens(self) -> Tokens<'a> {
        Tokens::new(self.bytes, self.offset)
    }
}

/// What the first word of a program says.
#[derive(Clone, Copy, Debug)]
pub struct Version {
    pub stage: Stage,
    /// The shader model, major and minor.
    pub model: (u32, u32),
}

impl Version {
    pub fn read(tokens: &mut Tokens) -> Result<Self, Failure> {
        let offset = tokens.offset();
        let word = tokens.read()?;
        let refuse = |what: &str| Err(Failure::unsupported(what).at(offset));
        let stage = match bits(word, 16, 16) {
            0 => Stage::Fragment,
            1 => Stage::Vertex,
            2 => Stage::Geometry,
            3 => Stage::TessControl,
            4 => Stage::TessEval,
            5 => Stage::Compute,
            6 => return refuse("a library"),
            7..=12 => return refuse("a ray tracing shader"),
            13 => return refuse("a mesh shader"),
            14 => return refuse("an amplification shader"),
            other => return refuse(&format!("program type {other:#x}")),
        };
        Ok(Self { stage, model: (bits(word, 4, 4), bits(word, 0, 4)) })
    }

    /// As compilers name it, such as `ps_5_0`.
    pub fn profile(self) -> String {
        let prefix = match self.stage {
            Stage::VertexA | Stage::Vertex => "vs",
            Stage::TessControl => "hs",
            Stage::TessEval => "ds",
            Stage::Geometry => "gs",
            Stage::Fragment => "ps",
            Stage::Compute => "cs",
        };
        format!("{prefix}_{}_{}", self.model.0, self.model.1)
    }
}

impl<'a> Container<'a> {
    pub fn parse(bytes: &'a [u8]) -> Result<Self, Failure> {
        let bytes = trim_to_declared_size(bytes)?;
        let mut table = Tokens::new(&bytes[CHUNK_TABLE - 4..], CHUNK_TABLE as u32 - 4);
        let count = table.read()?;
        if count > MAX_CHUNKS {
            return Err(Failure::limit(format!("the container has more than {MAX_CHUNKS} chunks")));
        }
        let mut container = Self { size: bytes.len(), ..Self::default() };
        for start in table.split_off(count as usize)?.iter() {
            let (tag, body) = chunk(bytes, start as usize).ok_or_else(|| {
                Failure::malformed("a chunk runs past the end of the container").at(start)
            })?;
            let offset = start + 8;
            match &tag {
                b"SHDR" | b"SHEX" => container.dxbc = Some(Chunk { bytes: body, offset }),
                b"ISGN" | b"ISG1" => container.inputs = Signature::new(tag, body, offset),
                b"OSGN" | b"OSG1" | b"OSG5" => {
                    container.outputs = Signature::new(tag, body, offset)
                }
                b"PCSG" | b"PSG1" => container.patch_constants = Signature::new(tag, body, offset),
                b"DXIL" => container.dxil = Some(Chunk { bytes: body, offset }),
                _ => {}
            }
        }
        Ok(container)
    }

    /// The signatures as comments of a listing.
    pub fn list_signatures(&self) -> Result<String, Failure> {
        let all =
            [("input", self.inputs), ("output", self.outputs), ("patch", self.patch_constants)];
        all.into_iter().map(|(kind, signature)| signature.list(kind)).collect()
    }
}

fn trim_to_declared_size(bytes: &[u8]) -> Result<&[u8], Failure> {
    if !bytes.starts_with(b"DXBC") {
        return Err(Failure::malformed("not a DXBC container").at(0));
    }
    let size = word(bytes, SIZE_FIELD).map_or(CHUNK_TABLE, |size| size as usize);
    if size < CHUNK_TABLE {
        return Err(Failure::malformed("the container's size is less than its header's")
            .at(SIZE_FIELD as u32));
    }
    bytes.get(..size).ok_or_else(|| {
        let message = format!("the container is truncated: {} of {size} bytes", bytes.len());
        Failure::malformed(message).at(bytes.len() as u32)
    })
}

fn chunk(bytes: &[u8], start: usize) -> Option<([u8; 4], &[u8])> {
    let (tag, rest) = bytes.get(start..)?.split_first_chunk()?;
    let (size, rest) = rest.split_first_chunk()?;
    Some((*tag, rest.get(..u32::from_le_bytes(*size) as usize)?))
}

pub(super) fn word(bytes: &[u8], offset: usize) -> Option<u32> {
    bytes.get(offset..)?.first_chunk().copied().map(u32::from_le_bytes)
}
