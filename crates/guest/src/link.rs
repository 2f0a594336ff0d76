//! What a stage can learn of the others in its program. Maxwell's ask, and a rare vs_3_0.

use serde::Serialize;

use crate::{Context, Digest, Guest, Identity, Shader, Stage};

/// A set of the words that Maxwell's stages hand on. A vertex's are numbered by their address
/// divided by 4, and a patch's likewise from [`Attributes::PATCH`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize)]
pub struct Attributes(pub [u32; 12]);

impl Attributes {
    pub const PATCH: u32 = 256;
    pub const ALL: Self = Self([u32::MAX; 12]);

    pub fn contains(&self, attribute: u32) -> bool {
        self.0.get(attribute as usize / 32).is_some_and(|word| word >> (attribute % 32) & 1 != 0)
    }

    /// Ignores a number that no attribute has.
    pub fn insert(&mut self, attribute: u32) {
        if let Some(word) = self.0.get_mut(attribute as usize / 32) {
            *word |= 1 << (attribute % 32);
        }
    }

    #[must_use]
    pub fn intersection(self, other: Self) -> Self {
        Self(std::array::from_fn(|index| self.0[index] & other.0[index]))
    }

    #[must_use]
    pub fn union(self, other: Self) -> Self {
        Self(std::array::from_fn(|index| self.0[index] | other.0[index]))
    }

    /// What the program header of a stage before the rasteriser lists as its outputs.
    pub fn written_by(stage: Stage, header: &[u8; HEADER_BYTES]) -> Self {
        const OUTPUT_MAP: usize = 50;
        const PATCH_WORDS: usize = 7;
        let mut written = Self::default();
        for (index, &byte) in header[OUTPUT_MAP..].iter().enumerate() {
            written.0[index / 4] |= u32::from(byte) << (8 * (index % 4));
        }
        if stage == Stage::TessControl {
            (0..header[PATCH_WORDS].into()).for_each(|word| written.insert(Self::PATCH + word));
        }
        written
    }
}

/// The length of a Maxwell program header.
pub const HEADER_BYTES: usize = 0x50;

/// Whether a Maxwell geometry stage hands its input primitive on by itself.
pub fn is_passthrough(stage: Stage, header: &[u8; HEADER_BYTES]) -> bool {
    stage == Stage::Geometry && header[3] & 1 != 0
}

impl Shader {
    /// Whether the translation of another stage of `program` may read this one's code.
    pub fn is_read_by_neighbour(&self, program: &[Self]) -> bool {
        // Code that is left out may be anything.
        let may_be_vs_3 = |other: &Self| {
            other.stage == Stage::Vertex && matches!(other.code[..], [] | [_, 3, 0xfe, 0xff, ..])
        };
        match (self.guest, self.stage) {
            (Guest::Maxwell, _) => program.iter().any(|other| other.stage > self.stage),
            (Guest::D3d, Stage::Fragment) => program.iter().any(may_be_vs_3),
            _ => false,
        }
    }
}

impl<'a> Context<'a> {
    pub(crate) fn shader(&self, stage: Stage) -> Option<&'a Shader> {
        self.program.iter().find(|shader| shader.stage == stage)
    }

    /// Whether the program has this code at `stage`, or with `None` nothing.
    pub(crate) fn has_stage(&self, stage: Stage, identity: Option<Identity>) -> bool {
        match (self.shader(stage), identity) {
            // Code that was left out is no prefix of code that is there.
            (Some(shader), Some(Identity { extent: 0, .. })) => shader.code.is_empty(),
            (Some(shader), Some(Identity { digest, extent })) => {
                shader.code.get(..extent as usize).is_some_and(|code| Digest::of(code) == digest)
            }
            (shader, identity) => shader.is_none() && identity.is_none(),
        }
    }

    pub(crate) fn feeds_rasteriser(&self) -> bool {
        !self.program.iter().any(|other| self.stage < other.stage && other.stage < Stage::Fragment)
    }

    /// What reaches `stage`: everything, if no stage is before it. `None` if code is lacking.
    pub(crate) fn written_before(&self, stage: Stage) -> Option<Attributes> {
        let earlier = self.program.iter().filter(|it| (Stage::Vertex..stage).contains(&it.stage));
        let Some(previous) = earlier.max_by_key(|shader| shader.stage) else {
            return Some(Attributes::ALL);
        };
        let header = previous.code.first_chunk()?;
        let written = Attributes::written_by(previous.stage, header);
        if let (Stage::Vertex, Some(first_half)) = (previous.stage, self.shader(Stage::VertexA)) {
            let header = first_half.code.first_chunk()?;
            return Some(written.union(Attributes::written_by(Stage::VertexA, header)));
        } else if is_passthrough(previous.stage, header) {
            return Some(written.union(self.written_before(previous.stage)?));
        }
        Some(written)
    }
}
