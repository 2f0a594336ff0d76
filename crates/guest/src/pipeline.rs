//! Fixed-function state that answers a question. Each enum's numbers are the words of a setting.

use serde::Serialize;
use strum::{EnumString, FromRepr};

/// The primitives that a geometry stage takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, FromRepr, EnumString)]
#[strum(serialize_all = "snake_case")]
#[repr(u32)]
pub enum Topology {
    Points,
    Lines,
    LinesAdjacency,
    Triangles,
    TrianglesAdjacency,
}

impl Topology {
    pub fn vertices(self) -> u32 {
        match self {
            Self::Points => 1,
            Self::Lines => 2,
            Self::Triangles => 3,
            Self::LinesAdjacency => 4,
            Self::TrianglesAdjacency => 6,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, FromRepr, EnumString)]
#[strum(serialize_all = "snake_case")]
#[repr(u32)]
pub enum TessDomain {
    Isolines,
    Triangles,
    Quads,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, FromRepr, EnumString)]
#[strum(serialize_all = "snake_case")]
#[repr(u32)]
pub enum TessSpacing {
    Equal,
    FractionalOdd,
    FractionalEven,
}

/// A winding has Vulkan's meaning, with an upper-left domain origin.
#[derive(Clone, Copy, Debug, PartialEq, Eq, FromRepr, EnumString)]
#[strum(serialize_all = "snake_case")]
#[repr(u32)]
pub enum TessOutput {
    Points,
    Lines,
    TrianglesCw,
    TrianglesCcw,
}

/// Numbered as `VkCompareOp` is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, FromRepr, EnumString)]
#[strum(serialize_all = "snake_case")]
#[repr(u32)]
pub enum Comparison {
    Never,
    Less,
    Equal,
    LessOrEqual,
    Greater,
    NotEqual,
    GreaterOrEqual,
    Always,
}

/// One word of each vertex that transform feedback records.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Capture {
    /// Which output. Maxwell's number is the attribute's address divided by 4, and Direct3D's is
    /// 4 times the register, plus the component.
    pub attribute: u32,
    pub stream: u32,
    pub buffer: u32,
    /// Bytes from the start of the vertex.
    pub offset: u32,
    /// Bytes from one vertex to the next.
    pub stride: u32,
}

impl Capture {
    pub const BUFFERS: u32 = 4;
    pub const STREAMS: u32 = 4;
    const MAX_STRIDE: u32 = 2048;

    /// Whether each has a word of its own, and those of a buffer agree on its stride and stream.
    pub(crate) fn are_consistent(captures: &[Self]) -> bool {
        captures.iter().enumerate().all(|(index, capture)| {
            let &Self { stream, buffer, offset, stride, .. } = capture;
            let mut earlier = captures[..index].iter().filter(|other| other.buffer == buffer);
            (stream < Self::STREAMS && buffer < Self::BUFFERS)
                && (offset < stride && stride <= Self::MAX_STRIDE && (offset | stride) % 4 == 0)
                && earlier
                    .all(|it| (it.stream, it.stride) == (stream, stride) && it.offset != offset)
        })
    }
}
