//! Enumerations, which travel as numbers.

use shaderd_guest::{
    Class, Dimension, FailureKind, Feature, Features, Guest, Operator, RuntimeValue, Scalar,
    Setting, Stage, TexelFormat,
};

use super::{InvalidField, Result};
use crate::v1;

pub(super) trait Numbered: Sized {
    fn number(self) -> i32;
    fn from_number(number: i32) -> Option<Self>;
}

pub(super) fn named<T: Numbered>(name: &str, number: i32) -> Result<T> {
    T::from_number(number).ok_or_else(|| unknown(number).within(name))
}

pub(super) fn unknown(number: i32) -> InvalidField {
    match number {
        0 => InvalidField::new("not set"),
        _ => InvalidField::new(format!("{number} is not a value that this build knows")),
    }
}

pub(super) fn feature_numbers(features: Features) -> Vec<i32> {
    let mut numbers = Vec::with_capacity(features.len());
    numbers.extend(features.iter().map(Feature::number));
    numbers
}

/// For features that the reader can do without.
pub(super) fn known_features(numbers: &[i32]) -> Features {
    numbers.iter().copied().filter_map(Feature::from_number).collect()
}

/// For features that the reader must have.
pub(super) fn all_features(name: &str, numbers: &[i32]) -> Result<Features> {
    numbers.iter().map(|&number| named::<Feature>(name, number)).collect()
}

/// Pairs variants by name. Both matches are exhaustive, so neither side can gain one alone.
macro_rules! same_variants {
    ($($native:ident = $wire:ident { $($variant:ident)* })*) => {$(
        impl From<$native> for v1::$wire {
            #[inline]
            fn from(value: $native) -> Self {
                match value {
                    $($native::$variant => Self::$variant,)*
                }
            }
        }

        impl TryFrom<v1::$wire> for $native {
            type Error = InvalidField;

            fn try_from(value: v1::$wire) -> Result<Self> {
                match value {
                    v1::$wire::Unspecified => Err(unknown(0)),
                    $(v1::$wire::$variant => Ok(Self::$variant),)*
                }
            }
        }

        impl Numbered for $native {
            fn number(self) -> i32 {
                v1::$wire::from(self).into()
            }

            #[inline]
            fn from_number(number: i32) -> Option<Self> {
                match number {
                    $(_ if number == v1::$wire::$variant as i32 => Some(Self::$variant),)*
                    _ => None,
                }
            }
        }
    )*};
}

same_variants! {
    Guest = Guest { D3d Maxwell Rdna2 Dxil }
    Stage = Stage { VertexA Vertex TessControl TessEval Geometry Fragment Compute }
    Class = SlotClass { ConstantBuffer Sampler ReadOnly ReadWrite Counter Heap }
    Dimension = Dimension { Buffer D1 D2 D3 Cube }
    Scalar = Scalar { Float Sint Uint }
    Setting = Setting {
        WorkgroupSize SharedMemorySize LocalMemorySize TextureBufferSlot
        InputTopology Tessellation AlphaTest FixedPointSize DepthMinusOneToOne ClipDistances
        LowerLeftOrigin EarlyFragmentTests PerSampleShading DualSourceBlend RasterisedStream
        WaveSize FloatMode UserRegisterCount SharedVectorRegisters ComputeInputs PrimitiveShader
        VertexOutputs PixelInputs PixelInputModes PixelOutputs ColorExportFormats DepthExportFormat
        Fog ClipPlanes FlatShading PointSprites
    }
    Operator = Operator { Add Subtract Multiply And Or Xor ShiftLeft ShiftRight }
    FailureKind = FailureKind { Malformed Unsupported Limit Internal }
    RuntimeValue = RuntimeValue {
        BaseVertex BaseInstance SampleCount AlphaReference RenderScale PointSize WindowHeight
    }
    Feature = Feature {
        Float64 PreserveNan32 PreserveNan64 FlushDenormals32 PreserveDenormals64 RobustBuffers
        RobustImages ReadWithoutFormat WriteWithoutFormat ExtendedFormats GatherExtended
        CubeArray VertexStores FragmentStores DrawParameters ClipDistance CullDistance
        Geometry Tessellation MultiViewport LayerFromVertex SampleShading Demote StencilExport
        FullyCovered Interlock SubgroupBallot SubgroupShuffle Clock GeometryPointSize
        TransformFeedback GeometryStreams DynamicIndexing UnboundedArrays NonUniformIndexing
        NonUniformConstants Residency MinLod Float16 PreserveNan16 PreserveDenormals16
        PreserveDenormals32 Int64 BufferAtomics64 SharedAtomics64 ImageAtomics64 SubgroupArithmetic
        SubgroupQuad SubgroupsInAllStages Reconvergence ComputeDerivatives Barycentrics Multiview
        ShadingRate
    }
    TexelFormat = TexelFormat {
        Rgba32f Rg32f R32f Rgba16f Rg16f R16f R11fG11fB10f
        Rgba16 Rg16 R16 Rgba8 Rg8 R8 Rgb10A2
        Rgba16Snorm Rg16Snorm R16Snorm Rgba8Snorm Rg8Snorm R8Snorm
        Rgba32i Rg32i R32i Rgba16i Rg16i R16i Rgba8i Rg8i R8i
        Rgba32ui Rg32ui R32ui Rgba16ui Rg16ui R16ui Rgba8ui Rg8ui R8ui Rgb10A2ui R64ui
    }
}
