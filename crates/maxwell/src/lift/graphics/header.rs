//! The program header, which stands before a graphics stage's code.

use shaderd_guest::link::{self, HEADER_BYTES};
use shaderd_guest::{Attributes, Stage};
use shaderd_ir::{Interpolation, Strip};

use super::attribute::{COLORS, FOG, GENERICS, TEXTURE_COORDINATES};
use crate::decode::Code;

/// Where the maps start, in bits.
const INPUT_MAP: u32 = 160;
const FRAGMENT_GENERICS: u32 = 192;
const FRAGMENT_COLORS: u32 = 448;
const FRAGMENT_FOG: u32 = 474;
const FRAGMENT_TEXTURE_COORDINATES: u32 = 480;
const TARGETS: u32 = 576;
/// How many attributes a map has a bit for.
const MAPPED: u32 = 240;

#[derive(Clone, Copy)]
pub(super) struct Header([u8; HEADER_BYTES]);

impl Default for Header {
    fn default() -> Self {
        Self([0; HEADER_BYTES])
    }
}

impl Header {
    pub fn of(code: Code) -> Self {
        code.header().try_into().map(Self).unwrap_or_default()
    }

    /// No field crosses a word.
    fn bits(&self, first: u32, count: u32) -> u32 {
        let word = u32::from_le_bytes(self.0.as_chunks().0[first as usize / 32]);
        word >> (first % 32) & ((1 << count) - 1)
    }

    pub fn is_passthrough(&self) -> bool {
        link::is_passthrough(Stage::Geometry, &self.0)
    }

    pub fn local_bytes(&self) -> u32 {
        self.bits(32, 24) + self.bits(64, 24)
    }

    /// A geometry stage's invocations, or the vertices of a control stage's patch.
    pub fn threads(&self) -> u32 {
        self.bits(88, 8)
    }

    pub fn strip(&self) -> Option<Strip> {
        match self.bits(120, 4) {
            1 => Some(Strip::Points),
            6 => Some(Strip::Lines),
            7 => Some(Strip::Triangles),
            _ => None,
        }
    }

    pub fn max_vertices(&self) -> u32 {
        self.bits(128, 12)
    }

    /// For the stages before the rasteriser.
    pub fn reads(&self, attribute: u32) -> bool {
        attribute < MAPPED && self.bits(INPUT_MAP + attribute, 1) != 0
    }

    pub fn outputs(&self, stage: Stage) -> Attributes {
        Attributes::written_by(stage, &self.0)
    }

    /// `None` if a fragment stage does not list the varying.
    pub fn interpolation(&self, attribute: u32) -> Option<Interpolation> {
        let front_colors = COLORS.start..COLORS.start + 8;
        let maps = [
            (GENERICS, FRAGMENT_GENERICS),
            (front_colors, FRAGMENT_COLORS),
            (TEXTURE_COORDINATES, FRAGMENT_TEXTURE_COORDINATES),
        ];
        let Some((range, map)) = maps.into_iter().find(|(range, _)| range.contains(&attribute))
        else {
            let is_fog = attribute == FOG && self.bits(FRAGMENT_FOG, 1) != 0;
            return is_fog.then_some(Interpolation::Perspective);
        };
        match self.bits(map + 2 * (attribute - range.start), 2) {
            1 => Some(Interpolation::Flat),
            2 => Some(Interpolation::Perspective),
            3 => Some(Interpolation::Linear),
            _ => None,
        }
    }

    /// A bit for each component of a render target that is written.
    pub fn target_mask(&self, target: u32) -> u32 {
        self.bits(TARGETS + 4 * target, 4)
    }

    pub fn writes_sample_mask(&self) -> bool {
        self.bits(TARGETS + 32, 1) != 0
    }

    pub fn writes_depth(&self) -> bool {
        self.bits(TARGETS + 33, 1) != 0
    }
}
