//! What each capability needs of the host, and of the module.

use rspirv::spirv::Capability;
use shaderd_guest::Feature;

/// `None` for what all of Vulkan 1.1 has, and for what was chosen because the host has it.
pub(crate) fn feature_for(capability: Capability) -> Option<Feature> {
    Some(match capability {
        Capability::Float64 => Feature::Float64,
        Capability::StorageImageReadWithoutFormat => Feature::ReadWithoutFormat,
        Capability::StorageImageWriteWithoutFormat => Feature::WriteWithoutFormat,
        Capability::StorageImageExtendedFormats => Feature::ExtendedFormats,
        Capability::ImageGatherExtended => Feature::GatherExtended,
        Capability::SampledCubeArray | Capability::ImageCubeArray => Feature::CubeArray,
        Capability::DrawParameters => Feature::DrawParameters,
        Capability::ClipDistance => Feature::ClipDistance,
        Capability::CullDistance => Feature::CullDistance,
        Capability::Geometry => Feature::Geometry,
        Capability::Tessellation => Feature::Tessellation,
        Capability::GeometryPointSize | Capability::TessellationPointSize => {
            Feature::GeometryPointSize
        }
        Capability::TransformFeedback => Feature::TransformFeedback,
        Capability::GeometryStreams => Feature::GeometryStreams,
        Capability::MultiViewport => Feature::MultiViewport,
        Capability::ShaderViewportIndexLayerEXT => Feature::LayerFromVertex,
        Capability::SampleRateShading | Capability::InterpolationFunction => Feature::SampleShading,
        Capability::DemoteToHelperInvocation => Feature::Demote,
        Capability::StencilExportEXT => Feature::StencilExport,
        Capability::FragmentFullyCoveredEXT => Feature::FullyCovered,
        Capability::FragmentShaderPixelInterlockEXT
        | Capability::FragmentShaderSampleInterlockEXT => Feature::Interlock,
        Capability::GroupNonUniformBallot => Feature::SubgroupBallot,
        Capability::GroupNonUniformShuffle => Feature::SubgroupShuffle,
        Capability::ShaderClockKHR => Feature::Clock,
        Capability::UniformBufferArrayDynamicIndexing
        | Capability::StorageBufferArrayDynamicIndexing
        | Capability::SampledImageArrayDynamicIndexing
        | Capability::StorageImageArrayDynamicIndexing
        | Capability::UniformTexelBufferArrayDynamicIndexing
        | Capability::StorageTexelBufferArrayDynamicIndexing => Feature::DynamicIndexing,
        Capability::RuntimeDescriptorArray => Feature::UnboundedArrays,
        Capability::StorageBufferArrayNonUniformIndexing
        | Capability::SampledImageArrayNonUniformIndexing
        | Capability::StorageImageArrayNonUniformIndexing
        | Capability::UniformTexelBufferArrayNonUniformIndexing
        | Capability::StorageTexelBufferArrayNonUniformIndexing => Feature::NonUniformIndexing,
        Capability::UniformBufferArrayNonUniformIndexing => Feature::NonUniformConstants,
        Capability::SparseResidency => Feature::Residency,
        Capability::MinLod => Feature::MinLod,
        Capability::Float16 => Feature::Float16,
        Capability::Int64 => Feature::Int64,
        Capability::Int64ImageEXT => Feature::ImageAtomics64,
        Capability::GroupNonUniformArithmetic => Feature::SubgroupArithmetic,
        Capability::GroupNonUniformQuad => Feature::SubgroupQuad,
        Capability::ComputeDerivativeGroupLinearKHR => Feature::ComputeDerivatives,
        Capability::FragmentBarycentricKHR => Feature::Barycentrics,
        Capability::MultiView => Feature::Multiview,
        Capability::FragmentShadingRateKHR => Feature::ShadingRate,
        _ => return None,
    })
}

pub(crate) fn extension_for(capability: Capability) -> Option<&'static str> {
    Some(match capability {
        Capability::SignedZeroInfNanPreserve
        | Capability::DenormFlushToZero
        | Capability::DenormPreserve => "SPV_KHR_float_controls",
        Capability::ShaderViewportIndexLayerEXT => "SPV_EXT_shader_viewport_index_layer",
        Capability::DemoteToHelperInvocation => "SPV_EXT_demote_to_helper_invocation",
        Capability::StencilExportEXT => "SPV_EXT_shader_stencil_export",
        Capability::FragmentFullyCoveredEXT => "SPV_EXT_fragment_fully_covered",
        Capability::FragmentShaderPixelInterlockEXT
        | Capability::FragmentShaderSampleInterlockEXT => "SPV_EXT_fragment_shader_interlock",
        Capability::ShaderClockKHR => "SPV_KHR_shader_clock",
        Capability::Int64ImageEXT => "SPV_EXT_shader_image_int64",
        Capability::ComputeDerivativeGroupLinearKHR => "SPV_KHR_compute_shader_derivatives",
        Capability::FragmentBarycentricKHR => "SPV_KHR_fragment_shader_barycentric",
        Capability::FragmentShadingRateKHR => "SPV_KHR_fragment_shading_rate",
        Capability::ShaderNonUniform
        | Capability::RuntimeDescriptorArray
        | Capability::UniformTexelBufferArrayDynamicIndexing
        | Capability::StorageTexelBufferArrayDynamicIndexing => "SPV_EXT_descriptor_indexing",
        _ => return None,
    })
}
