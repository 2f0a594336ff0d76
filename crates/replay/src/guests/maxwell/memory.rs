//! Global memory, and one stage's constant buffers.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use serde::Deserialize;
use shaderd_guest::GuestState;

use crate::corpus::Inputs;
use crate::guests::Resource;

/// A storage buffer starts at its descriptor's address, rounded down to a multiple of this.
const ALIGNMENT: u64 = 256;
const MAX_CONSTANT_BYTES: u32 = 1 << 16;

/// One of the corpus's buffers, at a guest address.
#[derive(Deserialize)]
pub struct Mapping {
    address: u64,
    size: u32,
    input: String,
}

#[derive(Deserialize)]
pub struct ConstantBuffer {
    slot: u32,
    size: u32,
    contents: Vec<Contents>,
}

#[derive(Deserialize)]
struct Contents {
    offset: u32,
    #[serde(default)]
    words: Vec<u32>,
    input: Option<String>,
}

pub struct Memory<'a> {
    inputs: &'a Inputs,
    mappings: &'a [Mapping],
    constants: BTreeMap<u32, Vec<u32>>,
}

impl ConstantBuffer {
    fn words(&self, inputs: &Inputs) -> Result<Vec<u32>> {
        let mut buffer =
            vec![0; self.size.min(MAX_CONSTANT_BYTES).next_multiple_of(16) as usize / 4];
        for Contents { offset, words, input } in &self.contents {
            let file = input.as_ref().map_or(Ok(&[][..]), |name| inputs.buffer(name))?;
            let file = file.as_chunks().0.iter().copied().map(u32::from_le_bytes);
            for (index, word) in (*offset as usize / 4..).zip(words.iter().copied().chain(file)) {
                let overflow = || format!("constant buffer {} is too short", self.slot);
                *buffer.get_mut(index).with_context(overflow)? = word;
            }
        }
        Ok(buffer)
    }
}

impl<'a> Memory<'a> {
    pub fn new(
        inputs: &'a Inputs,
        mappings: &'a [Mapping],
        buffers: &[ConstantBuffer],
    ) -> Result<Self> {
        let constants = buffers.iter().map(|buffer| Ok((buffer.slot, buffer.words(inputs)?)));
        Ok(Self { inputs, mappings, constants: constants.collect::<Result<_>>()? })
    }

    /// The mapping that holds an address, and how far into it that is.
    fn find(&self, address: u64) -> Option<(&Mapping, u64)> {
        self.mappings.iter().find_map(|mapping| {
            let offset = address.checked_sub(mapping.address)?;
            (offset < mapping.size.into()).then_some((mapping, offset))
        })
    }

    pub fn constant_buffer(&self, slot: u32) -> Resource {
        let words = self.constants.get(&slot).filter(|words| !words.is_empty());
        words.cloned().map_or_else(dummy, Resource::Words)
    }

    pub fn buffer_at(&self, address: u64) -> Resource {
        self.find(address - address % ALIGNMENT).map_or_else(dummy, |(mapping, offset)| {
            let range = offset..mapping.size.into();
            Resource::Buffer { name: mapping.input.clone(), range, format: None }
        })
    }

    /// All of memory behind a list of its ranges, for a shader whose pointers may lead anywhere.
    pub fn arena(&self) -> Result<Resource> {
        let mut header = Vec::new();
        let mut start = 16 * (self.mappings.len() as u32 + 1);
        for Mapping { address, size, input } in self.mappings {
            let length = self.inputs.buffer(input)?.len() as u32;
            header.extend([*address as u32, (address >> 32) as u32, length.min(*size), start]);
            start = start.checked_add(length).context("guest memory is too large")?;
        }
        header.extend([0; 4]);
        let names = self.mappings.iter().map(|mapping| mapping.input.clone()).collect();
        Ok(Resource::Joined { header, names })
    }
}

/// What stands in where the guest has bound nothing.
fn dummy() -> Resource {
    Resource::Words(vec![0; 4])
}

impl GuestState for Memory<'_> {
    fn user_register(&self, _: u32) -> Option<u32> {
        None
    }

    fn code_address(&self) -> Option<u64> {
        None
    }

    fn constant_word(&self, slot: u32, offset: u64) -> Option<u32> {
        Some(self.constants.get(&slot)?.get(offset as usize / 4).copied().unwrap_or(0))
    }

    fn load(&self, address: u64) -> Option<u32> {
        let (mapping, offset) = self.find(address)?;
        let bytes = self.inputs.buffer(&mapping.input).ok()?.get(offset as usize..)?;
        bytes.first_chunk().copied().map(u32::from_le_bytes)
    }
}
