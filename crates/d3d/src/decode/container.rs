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
    code: Option<Tokens<'a>>,
    is_dxil: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Program<'a> {
    pub stage: Stage,
    /// The shader model, major and minor.
    pub model: (u32, u32),
    pub instructions: Tokens<'a>,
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
                b"SHDR" | b"SHEX" => container.code = Some(Tokens::new(body, offset)),
                b"ISGN" | b"ISG1" => container.inputs = Signature::new(tag, body, offset),
                b"OSGN" | b"OSG1" | b"OSG5" => {
                    container.outputs = Signature::new(tag, body, offset)
                }
                b"PCSG" | b"PSG1" => container.patch_constants = Signature::new(tag, body, offset),
                b"DXIL" => container.is_dxil = true,
                _ => {}
            }
        }
        Ok(container)
    }

    pub fn program(&self) -> Result<Program<'a>, Failure> {
        let Some(mut tokens) = self.code else {
            return Err(if self.is_dxil {
                Failure::unsupported("DXIL (Shader Model 6)")
            } else {
                Failure::malformed("the container has no SHDR or SHEX chunk")
            });
        };
        let offset = tokens.offset();
        let version = tokens.read()?;
        let stage = match bits(version, 16, 16) {
            0 => Stage::Fragment,
            1 => Stage::Vertex,
            2 => Stage::Geometry,
            3 => Stage::TessControl,
            4 => Stage::TessEval,
            5 => Stage::Compute,
            other => {
                return Err(Failure::unsupported(format!("program type {other:#x}")).at(offset));
            }
        };
        // The length counts itself and the version.
        let length =
            tokens.read()?.checked_sub(2).filter(|&length| length as usize <= tokens.len());
        let length = length.ok_or_else(|| {
            Failure::malformed("the program's length does not fit its chunk").at(offset)
        })?;
        let model = (bits(version, 4, 4), bits(version, 0, 4));
        Ok(Program { stage, model, instructions: tokens.split_off(length as usize)? })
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
