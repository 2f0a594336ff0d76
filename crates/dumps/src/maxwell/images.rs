//! From the expression that names an image to what a dump recorded of it.

use std::cell::RefCell;

use shaderd_guest::{Answer, Dimension, ImageShape, Question, Scalar, Source, TexelFormat};
use shaderd_maxwell::Survey;

use super::{Constants, Known, StageState};
use crate::blob::bits;

/// A handle has the index of an image in these low bits, and that of a sampler above them.
const IMAGE_BITS: u32 = 20;

#[derive(Clone, Copy, Debug, Default)]
pub struct Image {
    /// And whether it is an array.
    pub view: Option<(Dimension, bool)>,
    pub scalar: Option<Scalar>,
    pub format: Option<TexelFormat>,
    pub normalized: Option<bool>,
}

#[derive(Clone, Debug)]
pub struct Texture {
    /// Those that its handle is made of.
    pub words: Vec<Word>,
    pub image: Image,
}

#[derive(Clone, Copy, Debug)]
pub struct Word {
    /// `None` is the buffer of bound handles.
    pub slot: Option<u32>,
    pub offset: u32,
}

impl Image {
    /// From the first word and the type of the guest's descriptor.
    pub fn from_descriptor(word: u32, kind: u8, normalized: bool) -> Self {
        use Dimension::*;
        let view = match kind {
            0 | 4 => Some((D1, kind == 4)),
            1 | 5 | 7 => Some((D2, kind == 5)),
            2 => Some((D3, false)),
            3 | 8 => Some((Cube, kind == 8)),
            6 => Some((Buffer, false)),
            _ => None,
        };
        let (layout, first_component) = (bits(word, 0, 7), bits(word, 7, 3));
        let scalar = match (layout, first_component) {
            // Stencil comes first in these, but shaders nearly always read the depth.
            (0x0e | 0x29, _) => None,
            (_, 3) => Some(Scalar::Sint),
            (_, 4) => Some(Scalar::Uint),
            _ => Some(Scalar::Float),
        };
        Self { view, scalar, format: format(layout, first_component), normalized: Some(normalized) }
    }
}

fn format(layout: u32, component: u32) -> Option<TexelFormat> {
    use TexelFormat::*;
    let (normalized, integer, float) = match layout {
        0x01 => (None, Some([Rgba32i, Rgba32ui]), Some(Rgba32f)),
        0x03 => (Some([Rgba16Snorm, Rgba16]), Some([Rgba16i, Rgba16ui]), Some(Rgba16f)),
        0x04 => (None, Some([Rg32i, Rg32ui]), Some(Rg32f)),
        0x08 => (Some([Rgba8Snorm, Rgba8]), Some([Rgba8i, Rgba8ui]), None),
        0x09 => {
            return [(2, Rgb10A2), (4, Rgb10A2ui)]
                .iter()
                .find(|it| it.0 == component)
                .map(|it| it.1);
        }
        0x0c => (Some([Rg16Snorm, Rg16]), Some([Rg16i, Rg16ui]), Some(Rg16f)),
        0x0f => (None, Some([R32i, R32ui]), Some(R32f)),
        0x18 => (Some([Rg8Snorm, Rg8]), Some([Rg8i, Rg8ui]), None),
        0x1b => (Some([R16Snorm, R16]), Some([R16i, R16ui]), Some(R16f)),
        0x1d => (Some([R8Snorm, R8]), Some([R8i, R8ui]), None),
        0x21 => (None, None, Some(R11fG11fB10f)),
        _ => return None,
    };
    match component {
        1 | 2 => normalized.map(|signed_first| signed_first[component as usize - 1]),
        3 | 4 => integer.map(|signed_first| signed_first[component as usize - 3]),
        7 => float,
        _ => None,
    }
}

/// The slot and byte offset of each word of a constant buffer that goes into a handle.
pub(super) fn words_read(source: &Source) -> Vec<(u32, u32)> {
    let Source::Expression(expression) = source else { return Vec::new() };
    let words = RefCell::new(Vec::new());
    let note = |slot, offset| {
        words.borrow_mut().push((slot, offset as u32));
        Some(0)
    };
    expression.evaluate(&Constants(note)).map(|_| words.take()).unwrap_or_default()
}

impl StageState {
    pub fn image_mut(&mut self, handle: u32) -> &mut Image {
        self.images.entry(bits(handle, 0, IMAGE_BITS)).or_default()
    }

    /// What the record leaves open is guessed to be what the instructions expect.
    pub(super) fn describe_image(
        &self,
        texture_slot: u32,
        question: &Question,
        survey: &Survey,
    ) -> Option<Known<Answer>> {
        let image = |source| {
            let by_place = || self.image_by_place(texture_slot, source);
            self.image_by_handle(source).or_else(by_place).unwrap_or_default()
        };
        Some(match question {
            Question::Image(source) => shape(image(source), *survey.shapes.get(source)?),
            Question::Format(source) => Known::recorded(Answer::Format(image(source).format?)),
            Question::Normalized(source) => {
                Known::or_guess(image(source).normalized, true).map(Answer::Flag)
            }
            _ => return None,
        })
    }

    fn image_by_handle(&self, source: &Source) -> Option<Image> {
        let Source::Expression(expression) = source else { return None };
        let handle =
            expression.evaluate(&Constants(|slot, offset| self.word(slot, offset))).ok()?;
        self.images.get(&bits(*handle.first()?, 0, IMAGE_BITS)).copied()
    }

    fn image_by_place(&self, texture_slot: u32, source: &Source) -> Option<Image> {
        let read = words_read(source);
        let is_read =
            |word: &Word| read.contains(&(word.slot.unwrap_or(texture_slot), word.offset));
        let textures = self.textures.iter().filter(|texture| texture.words.iter().all(is_read));
        textures.max_by_key(|texture| texture.words.len()).map(|texture| texture.image)
    }
}

/// No emulator records whether an image is multisampled, but the instruction that reads it says.
fn shape(image: Image, expected: ImageShape) -> Known<Answer> {
    let (dimension, arrayed) = image.view.unwrap_or((expected.dimension, expected.arrayed));
    let multisampled = expected.multisampled && dimension == Dimension::D2;
    let scalar = image.scalar.unwrap_or(expected.scalar);
    Known {
        value: Answer::Image(ImageShape { dimension, arrayed, multisampled, scalar }),
        guessed: image.view.is_none() || image.scalar.is_none() || multisampled,
    }
}
