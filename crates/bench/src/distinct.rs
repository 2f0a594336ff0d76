//! Any number of shaders that differ in code and in SPIR-V, so that a store can share nothing.

use std::collections::HashSet;
use std::path::PathBuf;

use anyhow::{Result, anyhow, ensure};
use shaderd_guest::{Guest, Module, Request};

use crate::workload::{Item, spirv_bytes};

/// The low bits of a float that a copy's number goes into.
const NUMBER_BITS: u32 = 20;

/// Real shaders, taken in turn, each time with another value in one float literal.
pub struct Distinct(Vec<Template>);

struct Template {
    request: Request,
    /// Where the literal is in the code.
    offset: usize,
}

impl Distinct {
    /// Only a Direct3D shader is a dump by itself, so others are passed over.
    pub fn new(items: &[Item], most_spirv_bytes: usize) -> Result<Self> {
        let is_direct3d = |item: &&Item| item.request.shaders[0].guest == Guest::D3d;
        let is_small =
            |item: &&Item| item.translate().is_ok_and(|it| spirv_bytes(&it) <= most_spirv_bytes);
        let usable = items.iter().filter(is_direct3d).filter(is_small);
        let mut templates = Vec::from_iter(usable.filter_map(|it| Template::find(&it.request)));
        // Several cases share a shader, or differ only in what a translation ignores.
        let mut seen = HashSet::new();
        templates.retain(|it| seen.insert(it.probe().map(|modules| modules[0].spirv.clone())));
        ensure!(!templates.is_empty(), "no Direct3D shader has a float literal to vary");
        Ok(Self(templates))
    }

    pub fn templates(&self) -> usize {
        self.0.len()
    }

    pub fn request(&self, number: usize) -> Request {
        let turn = number / self.0.len() + 1;
        assert!(turn < 1 << NUMBER_BITS, "there are too few templates for {number} shaders");
        self.0[number % self.0.len()].with(turn as u32)
    }

    /// Fails unless the daemon served what this build translates.
    pub fn verify(&self, number: usize, served: &[Module]) -> Result<()> {
        let expected = translate(self.request(number))?;
        ensure!(served == expected, "the daemon served other modules than this build translates");
        Ok(())
    }
}

pub fn translate(request: Request) -> Result<Vec<Module>> {
    let modules = Item { path: PathBuf::new(), request }.translate();
    modules.map_err(|refusal| anyhow!("a varied shader does not translate: {refusal:?}"))
}

impl Template {
    const PROBE: u32 = 0x5_a5a5;

    /// Tries each word that could be an everyday float, until a change to one shows in the SPIR-V.
    fn find(request: &Request) -> Option<Self> {
        let words = request.shaders[0].code.as_chunks().0.iter().map(|it| u32::from_le_bytes(*it));
        let mut floats = words.enumerate().filter(|it| (0.01..1e4).contains(&f32::from_bits(it.1)));
        floats.find_map(|(index, word)| {
            let template = Self { request: request.clone(), offset: 4 * index };
            let changed = (word ^ Self::PROBE).to_le_bytes();
            template.probe()?[0].spirv.as_chunks().0.contains(&changed).then_some(template)
        })
    }

    fn probe(&self) -> Option<Vec<Module>> {
        translate(self.with(Self::PROBE)).ok()
    }

    fn with(&self, bits: u32) -> Request {
        let mut request = self.request.clone();
        let mut code = request.shaders[0].code.to_vec();
        for (byte, change) in code[self.offset..].iter_mut().zip(bits.to_le_bytes()) {
            *byte ^= change;
        }
        request.shaders[0].code = code.into();
        request
    }
}
