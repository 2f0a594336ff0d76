//! The Vulkan device that will run the output.

use std::fmt;

use enumset::{EnumSet, EnumSetType};
use serde::{Deserialize, Serialize};
use strum::Display;

use crate::InvalidRequest;

/// Something that a client has enabled on its device. Names in backticks are Vulkan's.
#[derive(Debug, Hash, EnumSetType, Serialize, Deserialize, Display)]
#[enumset(serialize_repr = "list")]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Feature {
    /// `shaderFloat64`
    Float64,
    /// `shaderSignedZeroInfNanPreserveFloat32`
    PreserveNan32,
    /// `shaderSignedZeroInfNanPreserveFloat64`
    PreserveNan64,
    /// `shaderDenormFlushToZeroFloat32`, with a `denormBehaviorIndependence` other than none
    FlushDenormals32,
    /// `shaderDenormPreserveFloat64`, with a `denormBehaviorIndependence` other than none
    PreserveDenormals64,
    /// `robustBufferAccess2`
    RobustBuffers,
    /// `robustImageAccess2`
    RobustImages,
    /// `shaderStorageImageReadWithoutFormat`
    ReadWithoutFormat,
    /// `shaderStorageImageWriteWithoutFormat`
    WriteWithoutFormat,
    /// `shaderStorageImageExtendedFormats`
    ExtendedFormats,
    /// `shaderImageGatherExtended`
    GatherExtended,
    /// `imageCubeArray`
    CubeArray,
    /// `vertexPipelineStoresAndAtomics`
    VertexStores,
    /// `fragmentStoresAndAtomics`
    FragmentStores,
    /// `shaderDrawParameters`
    DrawParameters,
    /// `shaderClipDistance`
    ClipDistance,
    /// `shaderCullDistance`
    CullDistance,
    /// `geometryShader`
    Geometry,
    /// `tessellationShader`
    Tessellation,
    /// `multiViewport`
    MultiViewport,
    /// `VK_EXT_shader_viewport_index_layer`, or `shaderOutputLayer` and `shaderOutputViewportIndex`
    LayerFromVertex,
    /// `sampleRateShading`
    SampleShading,
    /// `shaderDemoteToHelperInvocation`
    Demote,
    /// `VK_EXT_shader_stencil_export`
    StencilExport,
    /// `fullyCoveredFragmentShaderInputVariable`
    FullyCovered,
    /// `fragmentShaderPixelInterlock` and `fragmentShaderSampleInterlock`
    Interlock,
    /// `VK_SUBGROUP_FEATURE_BALLOT_BIT`, in compute and fragment stages
    SubgroupBallot,
    /// `VK_SUBGROUP_FEATURE_SHUFFLE_BIT`, in compute and fragment stages
    SubgroupShuffle,
    /// `shaderSubgroupClock`
    Clock,
    /// `shaderTessellationAndGeometryPointSize`
    GeometryPointSize,
    /// `transformFeedback`
    TransformFeedback,
    /// `geometryStreams`
    GeometryStreams,
    /// `shader*ArrayDynamicIndexing`, for buffers, texel buffers and images of both kinds
    DynamicIndexing,
    /// `runtimeDescriptorArray` and `descriptorBindingPartiallyBound`
    UnboundedArrays,
    /// `shader*ArrayNonUniformIndexing`, for storage buffers, texel buffers and images
    NonUniformIndexing,
    /// `shaderUniformBufferArrayNonUniformIndexing`
    NonUniformConstants,
    /// `shaderResourceResidency`
    Residency,
    /// `shaderResourceMinLod`
    MinLod,
    /// `shaderFloat16`
    Float16,
    /// `shaderSignedZeroInfNanPreserveFloat16`
    PreserveNan16,
    /// `shaderDenormPreserveFloat16`, with a `denormBehaviorIndependence` other than none
    PreserveDenormals16,
    /// `shaderDenormPreserveFloat32`, with a `denormBehaviorIndependence` other than none
    PreserveDenormals32,
    /// `shaderInt64`
    Int64,
    /// `shaderBufferInt64Atomics`
    BufferAtomics64,
    /// `shaderSharedInt64Atomics`
    SharedAtomics64,
    /// `shaderImageInt64Atomics`
    ImageAtomics64,
    /// `VK_SUBGROUP_FEATURE_ARITHMETIC_BIT`, in compute and fragment stages
    SubgroupArithmetic,
    /// `VK_SUBGROUP_FEATURE_QUAD_BIT`, in compute and fragment stages
    SubgroupQuad,
    /// `subgroupSupportedStages` has the vertex, tessellation and geometry stages too
    SubgroupsInAllStages,
    /// `shaderMaximalReconvergence`
    Reconvergence,
    /// `computeDerivativeGroupLinear`, of `VK_KHR_compute_shader_derivatives`
    ComputeDerivatives,
    /// `fragmentShaderBarycentric`
    Barycentrics,
    /// `multiview`, `multiviewGeometryShader` and `multiviewTessellationShader`
    Multiview,
    /// `primitiveFragmentShadingRate`
    ShadingRate,
}

pub type Features = EnumSet<Feature>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct SpirvVersion {
    pub major: u8,
    pub minor: u8,
}

impl SpirvVersion {
    pub const VULKAN_1_1: Self = Self { major: 1, minor: 3 };
    pub const VULKAN_1_2: Self = Self { major: 1, minor: 5 };
    pub const VULKAN_1_3: Self = Self { major: 1, minor: 6 };
}

impl fmt::Display for SpirvVersion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.major, self.minor)
    }
}

/// The subgroup sizes that the client can choose from. Equal where it has no choice.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct SubgroupSizes {
    pub min: u32,
    pub max: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Host {
    /// The newest version that the device accepts.
    pub spirv_version: SpirvVersion,
    pub features: Features,
    pub subgroup_sizes: SubgroupSizes,
}

impl Host {
    /// Vulkan 1.1 with no optional feature.
    pub fn minimal() -> Self {
        Self {
            spirv_version: SpirvVersion::VULKAN_1_1,
            features: Features::empty(),
            ..Self::default()
        }
    }

    pub fn validate(&self) -> Result<(), InvalidRequest> {
        if self.spirv_version < SpirvVersion::VULKAN_1_1 {
            return Err(InvalidRequest::OldSpirv(self.spirv_version));
        }
        let SubgroupSizes { min, max } = self.subgroup_sizes;
        if !(min.is_power_of_two() && max.is_power_of_two() && min <= max && max <= 128) {
            return Err(InvalidRequest::SubgroupSizes);
        }
        Ok(())
    }
}

impl Default for Host {
    /// A desktop Vulkan 1.3 device. Denormal controls are left out: drivers differ on them, and
    /// nearly every shader would then depend on the difference.
    fn default() -> Self {
        Self {
            spirv_version: SpirvVersion::VULKAN_1_3,
            features: !(Feature::FlushDenormals32
                | Feature::PreserveDenormals16
                | Feature::PreserveDenormals32
                | Feature::PreserveDenormals64),
            subgroup_sizes: SubgroupSizes { min: 32, max: 32 },
        }
    }
}
