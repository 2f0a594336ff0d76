//! One shader stage: its function, and all that the function reaches outside itself.

use index_vec::{IndexVec, define_index_type};
use shaderd_guest::{
    Capture, Count, Descriptor, Dimension, ImageShape, Scalar, Semantic, Slot, Source, Stage,
    TessDomain, TessOutput, TessSpacing, Topology,
};

use crate::{Function, Op, Type, Value};

define_index_type! {
    pub struct ResourceId = u32;
    DISPLAY_FORMAT = "@{}";
}

define_index_type! {
    pub struct PortId = u32;
    DISPLAY_FORMAT = "port{}";
}

/// Resources and ports that no instruction uses cost nothing, and reach no recipe.
#[derive(Clone, Debug)]
pub struct Module {
    pub stage: Stage,
    pub function: Function,
    pub resources: IndexVec<ResourceId, Resource>,
    pub ports: IndexVec<PortId, Port>,
    pub modes: Modes,
    /// Geometry and tessellation stages must have their own kind.
    pub primitives: Option<Primitives>,
    /// The outputs that transform feedback records, each a varying of one word.
    pub captures: Vec<(PortId, Capture)>,
}

impl Module {
    pub fn new(stage: Stage) -> Self {
        Self {
            stage,
            function: Function::default(),
            resources: IndexVec::new(),
            ports: IndexVec::new(),
            modes: Modes::default(),
            primitives: None,
            captures: Vec::new(),
        }
    }

    /// The id of a port, which is added unless the module has its equal.
    pub fn port(&mut self, port: Port) -> PortId {
        self.ports.position(|other| *other == port).unwrap_or_else(|| self.ports.push(port))
    }

    /// The built-in that a value reads, whole or one word of it.
    pub(crate) fn built_in(&self, value: Value) -> Option<BuiltIn> {
        let f = &self.function;
        let input = f[if f[value].op == Op::Extract { f.operands(value)[0] } else { value }];
        match (input.op == Op::Input).then(|| &self.ports[input.imm as usize].kind)? {
            &PortKind::BuiltIn(built_in) => Some(built_in),
            _ => None,
        }
    }

    /// How many vertices have a port, if it is not just the one that the invocation works on.
    pub fn vertices(&self, port: &Port) -> Option<u32> {
        use BuiltIn::*;
        let is_per_vertex = matches!(
            port.kind,
            PortKind::Varying { .. }
                | PortKind::BuiltIn(Position | PointSize | ClipDistance | CullDistance)
        );
        match (self.primitives.filter(|_| is_per_vertex)?, port.is_output) {
            (Primitives::Geometry { input, .. }, false) => Some(input.vertices()),
            (_, false) => Some(Primitives::MAX_PATCH_VERTICES),
            (Primitives::Patches { vertices } | Primitives::Hull { vertices, .. }, true) => {
                Some(vertices)
            }
            (_, true) => None,
        }
    }

    /// The lengths of the arrays that a port is, the outer first.
    pub fn dimensions(&self, port: &Port) -> impl DoubleEndedIterator<Item = u32> + use<> {
        self.vertices(port).into_iter().chain(port.array_length)
    }
}

/// What a stage that sees whole primitives takes and makes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Primitives {
    /// A control stage's, which has an invocation for each vertex that it makes.
    Patches {
        vertices: u32,
    },
    /// An evaluation stage's.
    Tessellation {
        domain: TessDomain,
        spacing: TessSpacing,
        output: TessOutput,
    },
    /// Like `Patches`, for a control stage that also sets up the tessellator.
    Hull {
        vertices: u32,
        domain: TessDomain,
        spacing: TessSpacing,
        output: TessOutput,
    },
    /// An evaluation stage's, after a `Hull`.
    Domain(TessDomain),
    Geometry {
        input: Topology,
        output: Strip,
        max_vertices: u32,
        invocations: u32,
    },
}

impl Primitives {
    pub const MAX_PATCH_VERTICES: u32 = 32;
}

/// What a geometry stage's vertices form.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Strip {
    Points,
    Lines,
    Triangles,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Modes {
    /// Compute only.
    pub workgroup_size: Option<[u32; 3]>,
    /// The subgroup size that the module must run with, if it matters.
    pub subgroup_size: Option<u32>,
    /// The width of the guest's waves, if their lanes run in lock step even where none is active.
    pub lock_step: Option<u32>,
    /// Wave lowering has had to leave out lanes that the code reads.
    pub inexact: bool,
    /// Lanes must meet at subgroup operations as the structure says, if the host can promise that.
    pub reconverges: bool,
    /// Each four invocations of a work group in a row are a quad, for derivatives.
    pub quad_derivatives: bool,
    pub early_fragment_tests: bool,
    /// Runs once a sample, even if nothing reads its `SampleId` port, which it must have.
    pub per_sample: bool,
    pub depth_bound: Option<DepthBound>,
    /// The position's y points up.
    pub y_up: bool,
    pub floats: FloatRules,
}

/// How a written depth relates to the fragment's own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DepthBound {
    GreaterOrEqual,
    LessOrEqual,
}

/// What the guest promises of floats. Each is asked of the host, if the host offers it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct FloatRules {
    /// NaNs, infinities and the sign of zero behave as IEEE 754 says.
    pub preserve_specials: bool,
    pub flush_denormals32: bool,
    pub preserve_denormals16: bool,
    pub preserve_denormals32: bool,
    pub preserve_denormals64: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Resource {
    /// Something that the client binds.
    Bound {
        slot: Slot,
        source: Source,
        descriptor: Descriptor,
        /// With any but one, it is reached through [`Builder::element`](crate::Builder::element).
        count: Count,
        /// Its stores must reach other invocations at a barrier.
        coherent: bool,
    },
    /// Words private to an invocation, undefined at first.
    Local { words: u32 },
    /// Words shared by a work group, undefined at first.
    Shared { words: u32 },
    /// Constant words.
    Table(Vec<u32>),
}

impl Resource {
    /// Whatever the guest has bound to a slot.
    pub fn at_slot(slot: Slot, descriptor: Descriptor) -> Self {
        let source = Source::Slot(slot);
        Self::Bound { slot, source, descriptor, count: Count::ONE, coherent: false }
    }

    pub fn descriptor(&self) -> Option<Descriptor> {
        match self {
            Self::Bound { descriptor, .. } => Some(*descriptor),
            _ => None,
        }
    }

    /// Whether it is an array that a driver would keep in registers, given constant addresses:
    /// up to 32 words, and one that takes stray stores.
    pub fn fits_registers(&self) -> bool {
        matches!(self, Self::Local { words: ..=33 })
    }

    pub fn image_shape(&self) -> Option<ImageShape> {
        match self.descriptor()? {
            Descriptor::SampledImage { shape } | Descriptor::StorageImage { shape, .. } => {
                Some(shape)
            }
            _ => None,
        }
    }

    /// The type of its [`Op::Size`](crate::Op::Size), and of its addresses.
    pub fn address_type(&self) -> Type {
        Type::of_words(self.image_shape().map_or(1, |shape| {
            let axes = match shape.dimension {
                Dimension::Buffer | Dimension::D1 => 1,
                Dimension::D2 | Dimension::Cube => 2,
                Dimension::D3 => 3,
            };
            axes + usize::from(shape.arrayed)
        }))
    }
}

/// A stage's input or output.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Port {
    pub kind: PortKind,
    pub is_output: bool,
    pub ty: Type,
    pub scalar: Scalar,
    pub array_length: Option<u32>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum PortKind {
    /// A vertex stage's input.
    Attribute {
        location: u32,
        semantic: Option<Semantic>,
    },
    /// Between two stages.
    Varying {
        location: u32,
        component: u32,
        interpolation: Interpolation,
        sampling: Sampling,
    },
    /// Between the tessellation stages, once for a patch.
    Patch {
        location: u32,
        component: u32,
    },
    /// The second source of the first render target's blending.
    SecondColor,
    /// A fragment stage's output.
    Color {
        location: u32,
    },
    BuiltIn(BuiltIn),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Interpolation {
    #[default]
    Perspective,
    Linear,
    Flat,
    /// An array of the values at the three vertices.
    PerVertex,
}

/// Where in the pixel an input is interpolated.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Sampling {
    #[default]
    Center,
    Centroid,
    Sample,
}

/// Each has the meaning of its Vulkan namesake.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BuiltIn {
    Position,
    PointSize,
    ClipDistance,
    CullDistance,
    Layer,
    ViewportIndex,
    PrimitiveId,
    VertexIndex,
    InstanceIndex,
    BaseVertex,
    BaseInstance,
    InvocationId,
    PatchVertices,
    TessLevelOuter,
    TessLevelInner,
    TessCoord,
    PointCoord,
    HelperInvocation,
    FragCoord,
    FrontFacing,
    FullyCovered,
    SampleId,
    SampleMask,
    FragDepth,
    FragStencilRef,
    WorkgroupId,
    GlobalInvocationId,
    LocalInvocationId,
    LocalInvocationIndex,
    SubgroupSize,
    SubgroupLocalInvocationId,
    ViewIndex,
    /// `BaryCoordKHR`, and its twin without perspective.
    Barycentrics,
    LinearBarycentrics,
    /// A fragment's, or as an output a primitive's.
    ShadingRate,
}

impl Port {
    /// An array whose length is free starts with 1.
    pub fn built_in(built_in: BuiltIn, is_output: bool) -> Self {
        use BuiltIn::*;
        let (ty, scalar) = match built_in {
            Position | FragCoord => (Type::Vec4, Scalar::Float),
            PointSize | ClipDistance | CullDistance | FragDepth => (Type::B32, Scalar::Float),
            TessLevelOuter | TessLevelInner => (Type::B32, Scalar::Float),
            TessCoord | Barycentrics | LinearBarycentrics => (Type::Vec3, Scalar::Float),
            PointCoord => (Type::Vec2, Scalar::Float),
            FrontFacing | FullyCovered | HelperInvocation => (Type::Bool, Scalar::Uint),
            WorkgroupId | GlobalInvocationId | LocalInvocationId => (Type::Vec3, Scalar::Uint),
            _ => (Type::B32, Scalar::Uint),
        };
        let array_length = match built_in {
            ClipDistance | CullDistance | SampleMask => Some(1),
            TessLevelInner => Some(2),
            TessLevelOuter => Some(4),
            _ => None,
        };
        Self { kind: PortKind::BuiltIn(built_in), is_output, ty, scalar, array_length }
    }
}
