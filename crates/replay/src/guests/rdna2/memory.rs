//! Guest memory: the corpus's buffers and images, descriptor tables, and code.

use anyhow::{Context, Result};
use serde::Deserialize;

use crate::corpus::Inputs;
use crate::guests::Resource;

#[derive(Deserialize)]
pub struct Region {
    address: u64,
    input: Option<String>,
    #[serde(default)]
    hex: String,
}

struct Mapping {
    address: u64,
    input: Option<String>,
    /// Empty for an image, whose address only names it.
    bytes: Vec<u8>,
}

pub struct Memory<'a> {
    inputs: &'a Inputs,
    mappings: Vec<Mapping>,
}

impl<'a> Memory<'a> {
    pub fn new(inputs: &'a Inputs, regions: Vec<Region>) -> Result<Self> {
        let mapping = |Region { address, input, hex }| {
            let bytes = match &input {
                Some(name) => inputs.buffer(name).unwrap_or_default().to_vec(),
                None => hex::decode(hex).with_context(|| format!("the memory at {address:#x}"))?,
            };
            Ok(Mapping { address, input, bytes })
        };
        Ok(Self { inputs, mappings: regions.into_iter().map(mapping).collect::<Result<_>>()? })
    }

    pub fn map(&mut self, address: u64, bytes: Vec<u8>) {
        self.mappings.push(Mapping { address, input: None, bytes });
    }

    /// The mapping that holds an address, and how far into it that is.
    fn find(&self, address: u64) -> Option<(&Mapping, usize)> {
        self.mappings.iter().find_map(|mapping| {
            let offset = usize::try_from(address.checked_sub(mapping.address)?).ok()?;
            (offset < mapping.bytes.len()).then_some((mapping, offset))
        })
    }

    pub fn load(&self, address: u64) -> Option<u32> {
        let (mapping, offset) = self.find(address)?;
        mapping.bytes[offset..].first_chunk().copied().map(u32::from_le_bytes)
    }

    /// As much as is mapped there, up to `most` bytes.
    pub fn buffer(&self, address: u64, most: u32) -> Resource {
        let Some((mapping, start)) = self.find(address).filter(|_| most > 0) else {
            return Resource::Words(vec![0; 4]);
        };
        let end = mapping.bytes.len().min(start.saturating_add(most as usize));
        match mapping.input.clone() {
            Some(name) => Resource::Buffer { name, range: start as u64..end as u64, format: None },
            None => {
                let words = mapping.bytes[start..end].as_chunks().0.iter().copied();
                Resource::Words(words.map(u32::from_le_bytes).collect())
            }
        }
    }

    pub fn image(&self, address: u64) -> Result<Resource> {
        let mapping = self.mappings.iter().find(|mapping| mapping.address == address);
        let name = mapping.and_then(|mapping| mapping.input.clone());
        let name = name.with_context(|| format!("there is no image at {address:#x}"))?;
        self.inputs.image(&name)?;
        Ok(Resource::Image { name, layer: None })
    }
}
