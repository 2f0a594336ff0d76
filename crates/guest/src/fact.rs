//! Questions about guest state, and their answers.

use std::fmt;

use serde::Serialize;
use strum::{Display, VariantArray};

use crate::{
    BufferShape, Capture, Comparison, ImageShape, Scalar, Source, TessDomain, TessOutput,
    TessSpacing, TexelFormat, Topology,
};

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
    /// One word: the number of an RDNA2 buffer's format.
    BufferFormat(Source),
    /// One word: the twelve `DST_SEL` bits of an RDNA2 buffer or storage image.
    Swizzle(Source),
    /// Whether a texture is sampled with coordinates from 0 to 1, rather than in texels.
    Normalized(Source),
    Setting(Setting),
    /// The scalar type that the format of the vertex attribute at a location gives.
    AttributeType(u32),
    /// The scalar type that the format of a render target takes: a float if there is none.
    TargetType(u32),
    /// What transform feedback records: nothing, if it is off.
    Captures,
    /// One word: the `SPI_PS_INPUT_CNTL` of this number.
    Interpolator(u32),
    /// Whether a Direct3D 9 texture has a depth format, so that sampling it compares.
    Shadow(Source),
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
    /// The [`Topology`] that reaches a geometry stage.
    InputTopology,
    /// Three words: a [`TessDomain`], a [`TessSpacing`] and a [`TessOutput`].
    Tessellation,
    /// The [`Comparison`] that alpha must pass against the reference: `Always` if the test is off.
    AlphaTest,
    /// 1 if points are drawn, with a size that the shader does not decide. Otherwise 0.
    FixedPointSize,
    /// 1 if the clip volume's depth runs from -w to w, and 0 if from 0 to w.
    DepthMinusOneToOne,
    /// A bit for each of the eight clip distances that is enabled.
    ClipDistances,
    /// 1 if the window's origin is its lower left corner, and 0 if the upper left.
    LowerLeftOrigin,
    /// 1 if depth and stencil are tested before the fragment stage, whatever it does. Otherwise 0.
    EarlyFragmentTests,
    /// 1 if the fragment stage runs once a sample. Otherwise 0.
    PerSampleShading,
    /// 1 if blending takes a second source colour. Otherwise 0.
    DualSourceBlend,
    /// Which of a geometry stage's four streams is rasterised.
    RasterisedStream,
    /// Lanes in a wave: 32 or 64.
    WaveSize,
    /// Bits 9:0 of RDNA2's `MODE` at the start: rounding, denormals, `DX10_CLAMP` and `IEEE`.
    FloatMode,
    /// How many user registers are loaded: up to 32.
    UserRegisterCount,
    /// Two words: the first vector register that a wave's halves share, and how many they do.
    SharedVectorRegisters,
    /// What follows the user registers. Bits 0 to 2: the group's x, y and z. Bit 3: its size.
    ComputeInputs,
    /// 1 if the vertex stage has the NGG form, and 0 if the legacy one.
    PrimitiveShader,
    /// `PA_CL_VS_OUT_CNTL`.
    VertexOutputs,
    /// `SPI_PS_INPUT_ADDR`.
    PixelInputs,
    /// `SPI_BARYC_CNTL`.
    PixelInputModes,
    /// `DB_SHADER_CONTROL`.
    PixelOutputs,
    /// `SPI_SHADER_COL_FORMAT`.
    ColorExportFormats,
    /// `SPI_SHADER_Z_FORMAT`.
    DepthExportFormat,
    /// 1 if Direct3D 9's fog is enabled, in any mode. Otherwise 0.
    Fog,
    /// 1 if any of Direct3D 9's clip planes is enabled. Otherwise 0.
    ClipPlanes,
    /// 1 if a primitive takes its colours from its first vertex. Otherwise 0.
    FlatShading,
    /// 1 if points are drawn as sprites, whose texture coordinates run across them. Otherwise 0.
    PointSprites,
}

impl Setting {
    /// How many words answer it.
    pub fn words(self) -> usize {
        match self {
            Self::WorkgroupSize | Self::Tessellation => 3,
            Self::SharedVectorRegisters => 2,
            _ => 1,
        }
    }

    fn accepts(self, words: &[u32]) -> bool {
        if words.len() != self.words() {
            return false;
        }
        match self {
            Self::WorkgroupSize
            | Self::SharedMemorySize
            | Self::LocalMemorySize
            | Self::TextureBufferSlot
            | Self::VertexOutputs
            | Self::PixelInputs
            | Self::PixelInputModes
            | Self::PixelOutputs
            | Self::ColorExportFormats
            | Self::DepthExportFormat => true,
            Self::WaveSize => matches!(words[0], 32 | 64),
            Self::FloatMode => words[0] <= 0x3ff,
            Self::UserRegisterCount => words[0] <= 32,
            Self::SharedVectorRegisters => words[0].saturating_add(words[1]) <= 256,
            Self::ComputeInputs => words[0] <= 0xf,
            Self::InputTopology => Topology::from_repr(words[0]).is_some(),
            Self::Tessellation => {
                TessDomain::from_repr(words[0]).is_some()
                    && TessSpacing::from_repr(words[1]).is_some()
                    && TessOutput::from_repr(words[2]).is_some()
            }
            Self::AlphaTest => Comparison::from_repr(words[0]).is_some(),
            Self::RasterisedStream => words[0] < Capture::STREAMS,
            Self::ClipDistances => words[0] <= 0xff,
            Self::FixedPointSize
            | Self::DepthMinusOneToOne
            | Self::LowerLeftOrigin
            | Self::EarlyFragmentTests
            | Self::PerSampleShading
            | Self::PrimitiveShader
            | Self::Fog
            | Self::ClipPlanes
            | Self::FlatShading
            | Self::PointSprites
            | Self::DualSourceBlend => words[0] <= 1,
        }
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
    Scalar(Scalar),
    Captures(Vec<Capture>),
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
    /// Whether `answer` has the kind, length and range that this question calls for.
    pub fn accepts(&self, answer: &Answer) -> bool {
        match (self, answer) {
            (Self::ConstantWords { count, .. }, Answer::Words(words)) => {
                words.len() == *count as usize
            }
            (Self::Setting(setting), Answer::Words(words)) => setting.accepts(words),
            (Self::BufferFormat(_), Answer::Words(words)) => matches!(words[..], [..=0x7f]),
            (Self::Swizzle(_), Answer::Words(words)) => matches!(words[..], [..=0xfff]),
            // No guest has it: only a recipe asks for it, of an image of `Rg32ui`.
            (Self::Format(_), Answer::Format(format)) => *format != TexelFormat::R64ui,
            (Self::Interpolator(_), Answer::Words(words)) => words.len() == 1,
            (Self::Captures, Answer::Captures(captures)) => Capture::are_consistent(captures),
            (Self::Normalized(_) | Self::Shadow(_), Answer::Flag(_))
            | (Self::AttributeType(_) | Self::TargetType(_), Answer::Scalar(_))
            | (Self::Image(_), Answer::Image(_))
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
            Self::Shadow(source) => write!(f, "whether {source} is a shadow map"),
            Self::AttributeType(location) => write!(f, "the type of vertex attribute {location}"),
            Self::TargetType(location) => write!(f, "the type of render target {location}"),
            Self::BufferFormat(source) => write!(f, "the format of buffer {source}"),
            Self::Swizzle(source) => write!(f, "the swizzle of {source}"),
            Self::Interpolator(number) => write!(f, "the control of interpolator {number}"),
            Self::Captures => f.write_str("what transform feedback records"),
            Self::Setting(setting) => write!(f, "the setting {setting}"),
            Self::Buffer(source) => write!(f, "the shape of buffer {source}"),
        }
    }
}
