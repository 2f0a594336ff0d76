//! The key that ends a graphics record: the pipeline's fixed-function state.

use std::array;

use shaderd_guest::{Capture, Comparison, Scalar, TessDomain, TessOutput};

use crate::blob::{Fields, bits};
use crate::maxwell::{FeedbackBuffer, Known, Pipeline, captures};

/// A key starts with a hash for each graphics stage, which is zero if the stage is absent.
pub const HASH_BYTES: usize = 48;

pub fn stage_count(hashes: &[u8]) -> usize {
    hashes.chunks(8).filter(|hash| hash.u64_at(0) != 0).count()
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Layout {
    OpenGl,
    Vulkan,
    /// With depth bounds and line stipple at the end.
    Eden12,
    /// And with the driver's id in the middle.
    Eden18,
}

impl Layout {
    /// Those that some fork wrote under a version, the likeliest first.
    pub fn candidates(version: u32, is_named_opengl: bool) -> Vec<Self> {
        let known = [
            (Self::Vulkan, 10..=13),
            (Self::Eden12, 12..=17),
            (Self::Eden18, 18..=18),
            (Self::OpenGl, 9..=15),
        ];
        let known = known.into_iter().filter(|(_, versions)| versions.contains(&version));
        let mut layouts: Vec<_> = known.map(|(layout, _)| layout).collect();
        layouts.sort_by_key(|&layout| (layout == Self::OpenGl) != is_named_opengl);
        // Vulkan's version 9 is older than OpenGL's, and laid out in another way.
        layouts.retain(|_| version > 9 || is_named_opengl);
        layouts
    }

    pub fn bytes(self) -> usize {
        match self {
            Self::OpenGl => 624,
            Self::Vulkan => 1032,
            Self::Eden12 => 1048,
            Self::Eden18 => 1056,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::OpenGl => "yuzu-opengl-key",
            Self::Vulkan => "yuzu-vulkan-key",
            Self::Eden12 => "eden-vulkan-key-12",
            Self::Eden18 => "eden-vulkan-key-18",
        }
    }

    pub fn pipeline(self, key: &[u8]) -> Pipeline {
        let [first, second] = key.words_at(HASH_BYTES);
        let flag = |word, bit| bits(word, bit, 1) != 0;
        if self == Self::OpenGl {
            return Pipeline {
                captures: Some(feedback(flag(first, 0), &key[64..])),
                early_fragment_tests: Some(flag(first, 1)),
                topology: Some(bits(first, 2, 4)),
                tessellation: Some(tessellation(first >> 6)),
                ..Pipeline::default()
            };
        }
        let later = &key[if self == Self::Eden18 { 8 } else { 0 }..];
        let (has_dynamic_blend, has_dynamic_input) = (flag(first, 3), flag(first, 5));
        Pipeline {
            captures: Some(feedback(flag(first, 6), &later[472..])),
            depth_minus_one_to_one: Some(flag(first, 7)),
            tessellation: Some(tessellation(first >> 10)),
            topology: Some(bits(first, 24, 4)),
            alpha_test: Comparison::from_repr(bits(second, 1, 3)),
            early_fragment_tests: Some(flag(second, 4)),
            lower_left_origin: Some(flag(second, 11)),
            target_types: Some(array::from_fn(|index| target_type(key[56 + index]))),
            attribute_types: Some(array::from_fn(|index| match has_dynamic_input {
                true => dynamic_attribute_type(later.u64_at(104) >> (2 * index)),
                false => attribute_type(later.u32_at(152 + 4 * index)),
            })),
            dual_source_blend: match has_dynamic_blend {
                false => Some(blends_two_sources(later.u32_at(120))),
                true => (self == Self::Eden18).then_some(flag(first, 21)),
            },
            ..Pipeline::default()
        }
    }
}

/// Of the output primitive, a key has only whether it is a clockwise triangle.
fn tessellation(fields: u32) -> Known<[u32; 3]> {
    let [domain, spacing] = [0, 2].map(|first| bits(fields, first, 2));
    let with = |output: TessOutput| [domain, spacing, output as u32];
    match bits(fields, 4, 1) {
        1 => Known::recorded(with(TessOutput::TrianglesCw)),
        _ if domain == TessDomain::Isolines as u32 => Known::guessed(with(TessOutput::Lines)),
        _ => Known::guessed(with(TessOutput::TrianglesCcw)),
    }
}

fn feedback(is_on: bool, fields: &[u8]) -> Vec<Capture> {
    let buffers: [_; 4] = array::from_fn(|index| {
        let [stream, count, stride] = fields.words_at(12 * index);
        FeedbackBuffer::new(stream, stride, count, &fields[48 + 128 * index..])
    });
    captures(if is_on { &buffers } else { &[] })
}

/// From the guest's number for a render target's format.
fn target_type(format: u8) -> Scalar {
    match format {
        0xc1 | 0xc4 | 0xc8 | 0xcc | 0xd8 | 0xdc | 0xe3 | 0xec | 0xf0 | 0xf5 => Scalar::Sint,
        0xc2 | 0xc5 | 0xc9 | 0xcd | 0xd2 | 0xd9 | 0xdd | 0xe4 | 0xed | 0xf1 | 0xf6 => Scalar::Uint,
        _ => Scalar::Float,
    }
}

fn dynamic_attribute_type(fields: u64) -> Scalar {
    [Scalar::Float, Scalar::Float, Scalar::Sint, Scalar::Uint][fields as usize & 3]
}

fn attribute_type(attribute: u32) -> Scalar {
    match (attribute & 1 != 0, bits(attribute, 20, 3)) {
        (true, 3) => Scalar::Sint,
        (true, 4) => Scalar::Uint,
        _ => Scalar::Float,
    }
}

fn blends_two_sources(attachment: u32) -> bool {
    let factors = [10, 15, 20, 25].map(|first| bits(attachment, first, 5));
    bits(attachment, 30, 1) != 0 && factors.iter().any(|factor| (11..=14).contains(factor))
}
