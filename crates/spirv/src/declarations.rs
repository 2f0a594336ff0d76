//! Types, constants and capabilities, each declared once and only when first used.

use hashbrown::HashMap;
use rspirv::dr::{self, Operand};
use rspirv::spirv::{AddressingModel, Capability, Decoration, MemoryModel, StorageClass, Word};
use shaderd_guest::{Feature, Features, Scalar, SpirvVersion};
use shaderd_ir::Type;
use strum::VariantArray;

const VERSION: SpirvVersion = SpirvVersion::VULKAN_1_1;

pub(crate) struct Declarations {
    /// Its own search for equal types is linear, so the frequent ones are kept here.
    pub builder: dr::Builder,
    pub features: Features,
    /// By IR type and scalar; 0 until declared.
    types: [[Word; Scalar::VARIANTS.len()]; Type::Handle as usize],
    pointers: HashMap<(StorageClass, Word), Word>,
    sampled_images: HashMap<Word, Word>,
    word_pair: Option<Word>,
    half_pair: Option<Word>,
    long: Option<Word>,
    constants: HashMap<(Word, u64), Word>,
    capabilities: Vec<Capability>,
    extended_instructions: Option<Word>,
}

impl Declarations {
    pub fn new() -> Self {
        let mut builder = dr::Builder::new();
        builder.set_version(VERSION.major, VERSION.minor);
        builder.memory_model(AddressingModel::Logical, MemoryModel::GLSL450);
        Self {
            builder,
            features: Features::empty(),
            types: Default::default(),
            pointers: HashMap::with_capacity(14),
            sampled_images: HashMap::new(),
            word_pair: None,
            half_pair: None,
            long: None,
            constants: HashMap::with_capacity(56),
            capabilities: vec![Capability::Shader],
            extended_instructions: None,
        }
    }

    pub fn id(&mut self) -> Word {
        self.builder.id()
    }

    /// `scalar` matters only to words and vectors.
    #[inline]
    pub fn ty(&mut self, ty: Type, scalar: Scalar) -> Word {
        let scalar = if ty.components() == 0 { Scalar::Float } else { scalar };
        match self.types[ty as usize][scalar as usize] {
            0 => self.new_type(ty, scalar),
            id => id,
        }
    }

    fn new_type(&mut self, ty: Type, scalar: Scalar) -> Word {
        let fresh = Some(self.id());
        let id = match (ty, scalar) {
            (Type::Void | Type::Handle, _) => self.builder.type_void_id(fresh),
            (Type::Bool, _) => self.builder.type_bool_id(fresh),
            (Type::B32, Scalar::Float) => self.builder.type_float_id(fresh, 32, None),
            (Type::B32, _) => self.builder.type_int_id(fresh, 32, (scalar == Scalar::Sint).into()),
            (Type::B16, _) => {
                self.capability(Capability::Float16);
                self.builder.type_float_id(fresh, 16, None)
            }
            (Type::B64, _) => {
                self.capability(Capability::Float64);
                self.builder.type_float_id(fresh, 64, None)
            }
            (Type::Vec2 | Type::Vec3 | Type::Vec4, _) => {
                let component = self.ty(Type::B32, scalar);
                self.builder.type_vector_id(fresh, component, ty.components() as u32)
            }
        };
        self.types[ty as usize][scalar as usize] = id;
        id
    }

    pub fn pointer(&mut self, class: StorageClass, pointee: Word) -> Word {
        *self.pointers.entry((class, pointee)).or_insert_with(|| {
            let id = self.builder.id();
            self.builder.type_pointer(Some(id), class, pointee)
        })
    }

    pub fn sampled_image(&mut self, image: Word) -> Word {
        *self.sampled_images.entry(image).or_insert_with(|| self.builder.type_sampled_image(image))
    }

    /// The struct of a product's low and high words.
    pub fn word_pair(&mut self) -> Word {
        let word = self.ty(Type::B32, Scalar::Uint);
        *self.word_pair.get_or_insert_with(|| self.builder.type_struct([word, word]))
    }

    pub fn half_pair(&mut self) -> Word {
        let half = self.ty(Type::B16, Scalar::Float);
        *self.half_pair.get_or_insert_with(|| self.builder.type_vector(half, 2))
    }

    /// The unsigned integer of 64 bits.
    pub fn long(&mut self) -> Word {
        self.capability(Capability::Int64);
        *self.long.get_or_insert_with(|| self.builder.type_int(64, 0))
    }

    /// An array type without a stride.
    pub fn array(&mut self, element: Word, length: u32) -> Word {
        let length = self.word(length);
        let id = self.id();
        self.builder.type_array_id(Some(id), element, length)
    }

    /// A struct that a buffer can hold, from the types and offsets of its members.
    pub fn block(&mut self, members: &[(Word, u32)]) -> Word {
        let id = self.id();
        self.builder.type_struct_id(Some(id), members.iter().map(|&(ty, _)| ty));
        self.decorate(id, Decoration::Block, None);
        for (index, &(_, offset)) in members.iter().enumerate() {
            self.builder.member_decorate(
                id,
                index as u32,
                Decoration::Offset,
                [Operand::LiteralBit32(offset)],
            );
        }
        id
    }

    pub fn variable(&mut self, class: StorageClass, pointee: Word, initial: Option<Word>) -> Word {
        let pointer = self.pointer(class, pointee);
        self.builder.variable(pointer, None, class, initial)
    }

    pub fn constant(&mut self, ty: Type, scalar: Scalar, bits: u64) -> Word {
        let type_id = self.ty(ty, scalar);
        *self.constants.entry((type_id, bits)).or_insert_with(|| match ty {
            Type::Bool if bits == 0 => self.builder.constant_false(type_id),
            Type::Bool => self.builder.constant_true(type_id),
            Type::B64 => self.builder.constant_bit64(type_id, bits),
            _ => self.builder.constant_bit32(type_id, bits as u32),
        })
    }

    pub fn word(&mut self, value: u32) -> Word {
        self.constant(Type::B32, Scalar::Uint, value.into())
    }

    pub fn decorate(&mut self, target: Word, decoration: Decoration, literal: Option<u32>) {
        self.builder.decorate(target, decoration, literal.map(Operand::LiteralBit32));
    }

    pub fn extended_instructions(&mut self) -> Word {
        *self
            .extended_instructions
            .get_or_insert_with(|| self.builder.ext_inst_import("GLSL.std.450"))
    }

    pub fn capability(&mut self, capability: Capability) {
        if !self.capabilities.contains(&capability) {
            self.capabilities.push(capability);
        }
    }

    /// All of the module but its function, and the features that it needs.
    pub fn finish(mut self) -> (dr::Module, Features) {
        let mut extensions = Vec::new();
        for capability in self.capabilities {
            self.builder.capability(capability);
            self.features.extend(feature_for(capability));
            if let Some(extension) =
                extension_for(capability).filter(|name| !extensions.contains(name))
            {
                extensions.push(extension);
                self.builder.extension(extension);
            }
        }
        (self.builder.module(), self.features)
    }
}

/// `None` for what all of Vulkan 1.1 has, and for what was chosen because the host has it.
fn feature_for(capability: Capability) -> Option<Feature> {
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

fn extension_for(capability: Capability) -> Option<&'static str> {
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
