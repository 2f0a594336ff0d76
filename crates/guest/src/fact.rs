//! Questions about guest state, and their answers.

use std::fmt;

use serde::Serialize;
use strum::{Display, VariantArray};

use crate::{BufferShape, ImageShape, Source, TexelFormat};

/// Something that a shader's code does not say.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Question {
    /// The code runs past what was sent. The answer is no fact: send at least `length` bytes.
    Code {
        length: u32,
    },
    /// `count` words from a byte offset of a constant buffer, such as a jump table.
    ConstantWords {
        slot: u32,
        offset: u32,
        count: u32,
    },
    /// The shape of an image.
    Image(Source),
    /// The format of a storage image or storage texel buffer.
    Format(Source),
    /// The shape of a buffer.
    Buffer(Source),
    /// Whether a texture is sampled with coordinates from 0 to 1, rather than in texels.
    Normalized(Source),
    Setting(Setting),
}

/// State that the guest keeps in registers, and that a few words describe.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Display, VariantArray)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Setting {
    /// Three words: threads in x, y and z.
    WorkgroupSize,
    /// Bytes for each work group.
    SharedMemorySize,
    /// Bytes for each thread of a compute shader.
    LocalMemorySize,
    /// The constant buffer that holds the handles of bound textures and images.
    TextureBufferSlot,
}

impl Setting {
    /// How many words answer it.
    pub fn words(self) -> usize {
        if self == Self::WorkgroupSize { 3 } else { 1 }
    }
}

/// Guest state reduced to what changes a translation: never an address or a handle.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Answer {
    Words(Vec<u32>),
    Image(ImageShape),
    Format(TexelFormat),
    Buffer(BufferShape),
    Flag(bool),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Fact {
    pub question: Question,
    pub answer: Answer,
    /// The answer was assumed, not seen in a running game. It is matched like any other.
    pub guessed: bool,
}

impl Fact {
    pub fn new(question: Question, answer: Answer) -> Self {
        Self { question, answer, guessed: false }
    }
}

impl Question {
    /// Whether `answer` has the kind and length that this question calls for.
    pub fn accepts(&self, answer: &Answer) -> bool {
        match (self, answer) {
            (Self::ConstantWords { count, .. }, Answer::Words(words)) => {
                words.len() == *count as usize
            }
            (Self::Setting(setting), Answer::Words(words)) => words.len() == setting.words(),
            (Self::Normalized(_), Answer::Flag(_))
            | (Self::Image(_), Answer::Image(_))
            | (Self::Format(_), Answer::Format(_))
            | (Self::Buffer(_), Answer::Buffer(_)) => true,
            _ => false,
        }
    }
}

impl fmt::Display for Question {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Code { length } => write!(f, "{length} bytes of code"),
            Self::ConstantWords { slot, offset, count } => {
                write!(f, "{count} words at {offset:#x} of constant buffer {slot}")
            }
            Self::Image(source) => write!(f, "the shape of image {source}"),
            Self::Format(source) => write!(f, "the format of {source}"),
            Self::Normalized(source) => write!(f, "whether {source} is normalised"),
            Self::Setting(setting) => write!(f, "the setting {setting}"),
            Self::Buffer(source) => write!(f, "the shape of buffer {source}"),
        }
    }
}
