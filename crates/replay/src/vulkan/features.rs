//! shaderd's [`Host`] from a Vulkan device, and Vulkan's feature structures from a `Host`.

use std::ffi::{CStr, CString};

use anyhow::Result;
use ash::{ext, khr, vk};
use shaderd_guest::{Feature, Features, Host, SpirvVersion, SubgroupSizes};

/// An extension, and the version of Vulkan that absorbed it.
#[derive(Clone, Copy)]
struct Extension(&'static CStr, Option<u32>);

const FLOAT_CONTROLS: Extension =
    Extension(khr::shader_float_controls::NAME, Some(vk::API_VERSION_1_2));
const DEMOTE: Extension =
    Extension(ext::shader_demote_to_helper_invocation::NAME, Some(vk::API_VERSION_1_3));
const SIZE_CONTROL: Extension =
    Extension(ext::subgroup_size_control::NAME, Some(vk::API_VERSION_1_3));
const INDEXING: Extension = Extension(ext::descriptor_indexing::NAME, Some(vk::API_VERSION_1_2));
const ROBUSTNESS: Extension = Extension(ext::robustness2::NAME, None);
const INTERLOCK: Extension = Extension(ext::fragment_shader_interlock::NAME, None);
const CLOCK: Extension = Extension(khr::shader_clock::NAME, None);
const CONSERVATIVE: Extension = Extension(ext::conservative_rasterization::NAME, None);
const LAYER: Extension = Extension(ext::shader_viewport_index_layer::NAME, None);
const FEEDBACK: Extension = Extension(ext::transform_feedback::NAME, None);
const STENCIL: Extension = Extension(ext::shader_stencil_export::NAME, None);

const FLOAT16: Extension = Extension(khr::shader_float16_int8::NAME, Some(vk::API_VERSION_1_2));
const ATOMICS64: Extension = Extension(khr::shader_atomic_int64::NAME, Some(vk::API_VERSION_1_2));
const IMAGE_ATOMICS64: Extension = Extension(ext::shader_image_atomic_int64::NAME, None);
const RECONVERGENCE: Extension = Extension(khr::shader_maximal_reconvergence::NAME, None);
const DERIVATIVES: Extension = Extension(c"VK_KHR_compute_shader_derivatives", None);
const BARYCENTRICS: Extension = Extension(khr::fragment_shader_barycentric::NAME, None);
const SHADING_RATE: Extension = Extension(khr::fragment_shading_rate::NAME, None);

fn extension(feature: Feature) -> Option<Extension> {
    use Feature::*;
    Some(match feature {
        PreserveNan16 | PreserveNan32 | PreserveNan64 | FlushDenormals32 => FLOAT_CONTROLS,
        PreserveDenormals16 | PreserveDenormals32 | PreserveDenormals64 => FLOAT_CONTROLS,
        Float16 => FLOAT16,
        BufferAtomics64 | SharedAtomics64 => ATOMICS64,
        ImageAtomics64 => IMAGE_ATOMICS64,
        Reconvergence => RECONVERGENCE,
        ComputeDerivatives => DERIVATIVES,
        Barycentrics => BARYCENTRICS,
        ShadingRate => SHADING_RATE,
        RobustBuffers | RobustImages => ROBUSTNESS,
        Demote => DEMOTE,
        DynamicIndexing | UnboundedArrays | NonUniformIndexing | NonUniformConstants => INDEXING,
        Interlock => INTERLOCK,
        Clock => CLOCK,
        TransformFeedback | GeometryStreams => FEEDBACK,
        FullyCovered => CONSERVATIVE,
        LayerFromVertex => LAYER,
        StencilExport => STENCIL,
        _ => return None,
    })
}

/// The structures in which a device reports its features, and a client enables them.
#[derive(Default)]
struct Switches {
    core: vk::PhysicalDeviceFeatures,
    draw: vk::PhysicalDeviceShaderDrawParametersFeatures<'static>,
    robust: vk::PhysicalDeviceRobustness2FeaturesEXT<'static>,
    demote: vk::PhysicalDeviceShaderDemoteToHelperInvocationFeatures<'static>,
    interlock: vk::PhysicalDeviceFragmentShaderInterlockFeaturesEXT<'static>,
    clock: vk::PhysicalDeviceShaderClockFeaturesKHR<'static>,
    feedback: vk::PhysicalDeviceTransformFeedbackFeaturesEXT<'static>,
    indexing: vk::PhysicalDeviceDescriptorIndexingFeatures<'static>,
    multiview: vk::PhysicalDeviceMultiviewFeatures<'static>,
    halves: vk::PhysicalDeviceShaderFloat16Int8Features<'static>,
    atomics: vk::PhysicalDeviceShaderAtomicInt64Features<'static>,
    image_atomics: vk::PhysicalDeviceShaderImageAtomicInt64FeaturesEXT<'static>,
    reconvergence: vk::PhysicalDeviceShaderMaximalReconvergenceFeaturesKHR<'static>,
    /// The KHR extension took this structure over.
    derivatives: vk::PhysicalDeviceComputeShaderDerivativesFeaturesNV<'static>,
    barycentrics: vk::PhysicalDeviceFragmentShaderBarycentricFeaturesKHR<'static>,
    shading_rate: vk::PhysicalDeviceFragmentShadingRateFeaturesKHR<'static>,
    size_control: vk::PhysicalDeviceSubgroupSizeControlFeatures<'static>,
}

impl Switches {
    /// Those that a feature stands for: none, if it is only a property or an extension.
    fn of(&mut self, feature: Feature) -> Vec<&mut vk::Bool32> {
        use Feature::*;
        let Self { core, draw, robust, demote, interlock, clock, feedback, indexing, .. } = self;
        match feature {
            Float64 => vec![&mut core.shader_float64],
            RobustBuffers => {
                vec![&mut core.robust_buffer_access, &mut robust.robust_buffer_access2]
            }
            RobustImages => vec![&mut robust.robust_image_access2],
            ReadWithoutFormat => vec![&mut core.shader_storage_image_read_without_format],
            WriteWithoutFormat => vec![&mut core.shader_storage_image_write_without_format],
            ExtendedFormats => vec![&mut core.shader_storage_image_extended_formats],
            GatherExtended => vec![&mut core.shader_image_gather_extended],
            CubeArray => vec![&mut core.image_cube_array],
            VertexStores => vec![&mut core.vertex_pipeline_stores_and_atomics],
            FragmentStores => vec![&mut core.fragment_stores_and_atomics],
            DrawParameters => vec![&mut draw.shader_draw_parameters],
            ClipDistance => vec![&mut core.shader_clip_distance],
            CullDistance => vec![&mut core.shader_cull_distance],
            Geometry => vec![&mut core.geometry_shader],
            Tessellation => vec![&mut core.tessellation_shader],
            GeometryPointSize => vec![&mut core.shader_tessellation_and_geometry_point_size],
            TransformFeedback => vec![&mut feedback.transform_feedback],
            GeometryStreams => vec![&mut feedback.geometry_streams],
            MultiViewport => vec![&mut core.multi_viewport],
            SampleShading => vec![&mut core.sample_rate_shading],
            Demote => vec![&mut demote.shader_demote_to_helper_invocation],
            Clock => vec![&mut clock.shader_subgroup_clock],
            Residency => vec![&mut core.shader_resource_residency],
            MinLod => vec![&mut core.shader_resource_min_lod],
            DynamicIndexing => vec![
                &mut core.shader_uniform_buffer_array_dynamic_indexing,
                &mut core.shader_storage_buffer_array_dynamic_indexing,
                &mut core.shader_sampled_image_array_dynamic_indexing,
                &mut core.shader_storage_image_array_dynamic_indexing,
                &mut indexing.shader_uniform_texel_buffer_array_dynamic_indexing,
                &mut indexing.shader_storage_texel_buffer_array_dynamic_indexing,
            ],
            UnboundedArrays => vec![
                &mut indexing.runtime_descriptor_array,
                &mut indexing.descriptor_binding_partially_bound,
            ],
            NonUniformIndexing => vec![
                &mut indexing.shader_storage_buffer_array_non_uniform_indexing,
                &mut indexing.shader_sampled_image_array_non_uniform_indexing,
                &mut indexing.shader_storage_image_array_non_uniform_indexing,
                &mut indexing.shader_uniform_texel_buffer_array_non_uniform_indexing,
                &mut indexing.shader_storage_texel_buffer_array_non_uniform_indexing,
            ],
            NonUniformConstants => {
                vec![&mut indexing.shader_uniform_buffer_array_non_uniform_indexing]
            }
            Interlock => vec![
                &mut interlock.fragment_shader_pixel_interlock,
                &mut interlock.fragment_shader_sample_interlock,
            ],
            Float16 => vec![&mut self.halves.shader_float16],
            Int64 => vec![&mut core.shader_int64],
            BufferAtomics64 => vec![&mut self.atomics.shader_buffer_int64_atomics],
            SharedAtomics64 => vec![&mut self.atomics.shader_shared_int64_atomics],
            ImageAtomics64 => vec![&mut self.image_atomics.shader_image_int64_atomics],
            Reconvergence => vec![&mut self.reconvergence.shader_maximal_reconvergence],
            ComputeDerivatives => vec![&mut self.derivatives.compute_derivative_group_linear],
            Barycentrics => vec![&mut self.barycentrics.fragment_shader_barycentric],
            ShadingRate => vec![&mut self.shading_rate.primitive_fragment_shading_rate],
            Multiview => vec![
                &mut self.multiview.multiview,
                &mut self.multiview.multiview_geometry_shader,
                &mut self.multiview.multiview_tessellation_shader,
            ],
            PreserveNan16 | PreserveNan32 | PreserveNan64 | FlushDenormals32
            | PreserveDenormals16 | PreserveDenormals32 | PreserveDenormals64 | LayerFromVertex
            | StencilExport | FullyCovered | SubgroupBallot | SubgroupShuffle
            | SubgroupArithmetic | SubgroupQuad | SubgroupsInAllStages => Vec::new(),
        }
    }

    /// Links the structures whose extensions are `present`.
    fn chain(&mut self, present: impl Fn(Extension) -> bool) -> vk::PhysicalDeviceFeatures2<'_> {
        let optional: [(_, &mut dyn vk::ExtendsPhysicalDeviceFeatures2); _] = [
            (ROBUSTNESS, &mut self.robust),
            (DEMOTE, &mut self.demote),
            (INTERLOCK, &mut self.interlock),
            (FEEDBACK, &mut self.feedback),
            (INDEXING, &mut self.indexing),
            (CLOCK, &mut self.clock),
            (SIZE_CONTROL, &mut self.size_control),
            (FLOAT16, &mut self.halves),
            (ATOMICS64, &mut self.atomics),
            (IMAGE_ATOMICS64, &mut self.image_atomics),
            (RECONVERGENCE, &mut self.reconvergence),
            (DERIVATIVES, &mut self.derivatives),
            (BARYCENTRICS, &mut self.barycentrics),
            (SHADING_RATE, &mut self.shading_rate),
        ];
        let chain = vk::PhysicalDeviceFeatures2::default().features(self.core);
        let chain = chain.push_next(&mut self.draw).push_next(&mut self.multiview);
        let offered = optional.into_iter().filter(|&(extension, _)| present(extension));
        offered.fold(chain, |chain, (_, structure)| chain.push_next(structure))
    }
}

#[derive(Default)]
struct Properties {
    floats: vk::PhysicalDeviceFloatControlsProperties<'static>,
    subgroups: vk::PhysicalDeviceSubgroupProperties<'static>,
    sizes: vk::PhysicalDeviceSubgroupSizeControlProperties<'static>,
    conservative: vk::PhysicalDeviceConservativeRasterizationPropertiesEXT<'static>,
}

impl Properties {
    fn allow(&self, feature: Feature) -> bool {
        let Self { floats, subgroups, conservative, .. } = self;
        let independent =
            floats.denorm_behavior_independence != vk::ShaderFloatControlsIndependence::NONE;
        let stages = vk::ShaderStageFlags::COMPUTE | vk::ShaderStageFlags::FRAGMENT;
        let subgroups_can = |operation| {
            subgroups.supported_stages.contains(stages)
                && subgroups.supported_operations.contains(operation)
        };
        match feature {
            Feature::PreserveNan32 => floats.shader_signed_zero_inf_nan_preserve_float32 != 0,
            Feature::PreserveNan64 => floats.shader_signed_zero_inf_nan_preserve_float64 != 0,
            Feature::FlushDenormals32 => {
                independent && floats.shader_denorm_flush_to_zero_float32 != 0
            }
            Feature::PreserveDenormals64 => {
                independent && floats.shader_denorm_preserve_float64 != 0
            }
            Feature::PreserveNan16 => floats.shader_signed_zero_inf_nan_preserve_float16 != 0,
            Feature::PreserveDenormals16 => {
                independent && floats.shader_denorm_preserve_float16 != 0
            }
            Feature::PreserveDenormals32 => {
                independent && floats.shader_denorm_preserve_float32 != 0
            }
            Feature::SubgroupArithmetic => subgroups_can(vk::SubgroupFeatureFlags::ARITHMETIC),
            Feature::SubgroupQuad => subgroups_can(vk::SubgroupFeatureFlags::QUAD),
            Feature::SubgroupsInAllStages => {
                subgroups.supported_stages.contains(vk::ShaderStageFlags::ALL_GRAPHICS)
            }
            Feature::FullyCovered => conservative.fully_covered_fragment_shader_input_variable != 0,
            Feature::SubgroupBallot => subgroups_can(vk::SubgroupFeatureFlags::BALLOT),
            Feature::SubgroupShuffle => subgroups_can(vk::SubgroupFeatureFlags::SHUFFLE),
            _ => true,
        }
    }
}

/// What will be enabled on a device.
pub struct Profile {
    pub host: Host,
    /// The subgroup size of a pipeline that asks for none.
    pub default_subgroup_size: u32,
    /// The stages that may ask for one.
    pub sizable_stages: vk::ShaderStageFlags,
    /// The features that matter to no shader, as far as the device has them.
    pub fixed_function: vk::PhysicalDeviceFeatures,
    version: u32,
}

impl Profile {
    /// All that `device` offers as Vulkan `version`, bar the `hidden` features.
    ///
    /// # Safety
    /// `device` is one of `instance`'s, and both have that version.
    pub unsafe fn query(
        instance: &ash::Instance,
        device: vk::PhysicalDevice,
        version: u32,
        hidden: Features,
    ) -> Result<Self> {
        // SAFETY: the caller vouches for the device.
        let listed = unsafe { instance.enumerate_device_extension_properties(device)? };
        let listed: Vec<CString> =
            listed.iter().filter_map(|e| Some(e.extension_name_as_c_str().ok()?.into())).collect();
        let present = |extension: Extension| {
            extension.is_core(version) || listed.iter().any(|name| **name == *extension.0)
        };

        let mut switches = Switches::default();
        let mut chain = switches.chain(present);
        // SAFETY: the chain holds only structures that the device knows.
        unsafe { instance.get_physical_device_features2(device, &mut chain) };
        switches.core = chain.features;

        let mut properties = Properties::default();
        let mut chain =
            vk::PhysicalDeviceProperties2::default().push_next(&mut properties.subgroups);
        if present(FLOAT_CONTROLS) {
            chain = chain.push_next(&mut properties.floats);
        }
        if present(SIZE_CONTROL) {
            chain = chain.push_next(&mut properties.sizes);
        }
        if present(CONSERVATIVE) {
            chain = chain.push_next(&mut properties.conservative);
        }
        // SAFETY: likewise.
        unsafe { instance.get_physical_device_properties2(device, &mut chain) };

        let offered = |&feature: &Feature| {
            // Before Vulkan 1.2 its extension would need others.
            (feature != Feature::ShadingRate || version >= vk::API_VERSION_1_2)
                && extension(feature).is_none_or(present)
                && properties.allow(feature)
                && switches.of(feature).into_iter().all(|switch| *switch != 0)
        };
        let features = (!hidden).iter().filter(offered).collect();

        let (size, sizes) = (properties.subgroups.subgroup_size, properties.sizes);
        let sizable_stages = match switches.size_control.subgroup_size_control {
            vk::FALSE => vk::ShaderStageFlags::empty(),
            _ => sizes.required_subgroup_size_stages,
        };
        let subgroup_sizes = if sizable_stages.contains(vk::ShaderStageFlags::COMPUTE) {
            SubgroupSizes { min: sizes.min_subgroup_size, max: sizes.max_subgroup_size }
        } else {
            SubgroupSizes { min: size, max: size }
        };
        let spirv_version = match vk::api_version_minor(version) {
            ..=1 => SpirvVersion::VULKAN_1_1,
            2 => SpirvVersion::VULKAN_1_2,
            3.. => SpirvVersion::VULKAN_1_3,
        };
        Ok(Self {
            host: Host { spirv_version, features, subgroup_sizes },
            default_subgroup_size: size,
            sizable_stages,
            fixed_function: vk::PhysicalDeviceFeatures {
                dual_src_blend: switches.core.dual_src_blend,
                independent_blend: switches.core.independent_blend,
                sparse_binding: switches.core.sparse_binding,
                sparse_residency_image2_d: switches.core.sparse_residency_image2_d,
                ..Default::default()
            },
            version,
        })
    }

    /// Makes a device with one queue of `family`, and of the shaders' features exactly the host's.
    ///
    /// # Safety
    /// `instance` and `device` are those that were queried, and the device has that family.
    pub unsafe fn create_device(
        &self,
        instance: &ash::Instance,
        device: vk::PhysicalDevice,
        family: u32,
    ) -> Result<ash::Device> {
        let mut switches = Switches { core: self.fixed_function, ..Switches::default() };
        let mut extensions = Vec::new();
        for feature in self.host.features {
            switches.of(feature).into_iter().for_each(|switch| *switch = vk::TRUE);
            extensions.extend(extension(feature));
        }
        if !self.sizable_stages.is_empty() {
            switches.size_control.subgroup_size_control = vk::TRUE;
            extensions.push(SIZE_CONTROL);
        }
        extensions.sort_by_key(|extension| extension.0);
        extensions.dedup_by_key(|extension| extension.0);

        let mut chain = switches.chain(|wanted| extensions.iter().any(|used| used.0 == wanted.0));
        let names = extensions.iter().filter(|extension| !extension.is_core(self.version));
        let names: Vec<_> = names.map(|extension| extension.0.as_ptr()).collect();
        let queue = vk::DeviceQueueCreateInfo::default()
            .queue_family_index(family)
            .queue_priorities(&[1.0]);
        let info = vk::DeviceCreateInfo::default()
            .queue_create_infos(std::slice::from_ref(&queue))
            .enabled_extension_names(&names)
            .push_next(&mut chain);
        // SAFETY: the device offered all that is enabled here.
        Ok(unsafe { instance.create_device(device, &info, None)? })
    }
}

impl Extension {
    fn is_core(self, version: u32) -> bool {
        self.1.is_some_and(|since| version >= since)
    }
}
