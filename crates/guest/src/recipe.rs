//! A translation's output, and how to run it.

use bytes::Bytes;
use serde::Serialize;
use strum::VariantArray;

use crate::{BindPoint, Features, ImageShape, Scalar, Source, Stage, TexelFormat};

/// A SPIR-V module, whose entry point is `main`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Module {
    pub stage: Stage,
    /// Little-endian words.
    pub spirv: Bytes,
    pub recipe: Recipe,
}

/// All that a client must know to run a module. It lists only what the module uses.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Recipe {
    pub bindings: Vec<Binding>,
    pub vertex_inputs: Vec<VertexInput>,
    pub color_outputs: Vec<ColorOutput>,
    pub private_data: Vec<PrivateWord>,
    /// What must be enabled on the device.
    pub features: Features,
    /// The subgroup size that the pipeline must be made with, if it matters.
    pub subgroup_size: Option<u32>,
    /// Compute only.
    pub workgroup_size: Option<[u32; 3]>,
    /// The module writes a position whose y points up: draw with a viewport of negative height.
    pub y_up: bool,
    /// The graphics stage reads lanes of the guest's wave that the host may not run, so its results
    /// may differ from the guest's.
    pub inexact: bool,
}

/// A guest resource, and where the module expects it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Binding {
    #[serde(flatten)]
    pub at: BindPoint,
    pub source: Source,
    pub descriptor: Descriptor,
    /// More than one makes an array, whose element `n` is the slot `n` after the source's.
    pub count: Count,
    pub read: bool,
    pub written: bool,
}

/// How many descriptors a binding has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(untagged)]
pub enum Count {
    Fixed(u32),
    /// As many as the client likes.
    Unbounded,
}

impl Count {
    pub const ONE: Self = Self::Fixed(1);
}

/// A Vulkan descriptor type. An image of [`Dimension::Buffer`](crate::Dimension) is a texel buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Descriptor {
    /// The module reads up to `size` bytes. Without robust buffers, pad a shorter one with zeros.
    UniformBuffer {
        size: u32,
    },
    StorageBuffer,
    SampledImage {
        shape: ImageShape,
    },
    /// With a `format`, the view must have exactly that one.
    StorageImage {
        shape: ImageShape,
        format: Option<TexelFormat>,
    },
    Sampler,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct VertexInput {
    pub location: u32,
    pub scalar: Scalar,
    /// Direct3D only. A console's attribute has the number of its location.
    pub semantic: Option<Semantic>,
}

/// How a Direct3D input layout names an attribute. Names match in any letter case.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Semantic {
    pub name: String,
    pub index: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct ColorOutput {
    pub location: u32,
    pub scalar: Scalar,
}

/// A 32-bit push constant that the client sets for each draw.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct PrivateWord {
    /// Bytes from the start of the push constants.
    pub offset: u32,
    pub value: RuntimeValue,
}

/// State that varies too freely to be a fact.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, VariantArray)]
#[serde(rename_all = "snake_case")]
pub enum RuntimeValue {
    /// The draw's `firstVertex`, or its `vertexOffset` if it is indexed.
    BaseVertex,
    /// The draw's `firstInstance`.
    BaseInstance,
    /// The pipeline's `rasterizationSamples`.
    SampleCount,
    /// A float: what the alpha test compares with.
    AlphaReference,
    /// A float: the render targets' pixels for each of the guest's, along an axis. 1.0 if unscaled.
    RenderScale,
    /// A float: the size of points that the shader does not size, in the render targets' pixels.
    PointSize,
    /// A float: the height that a lower-left window origin counts from, in the guest's pixels.
    WindowHeight,
}

impl RuntimeValue {
    /// Bytes from the start of the private data. It is fixed, so that all stages agree.
    pub fn offset(self) -> u32 {
        4 * self as u32
    }
}
