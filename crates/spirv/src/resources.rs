//! Declares resources as they are first used, and lists the bound ones for the recipe.

use rspirv::spirv::{Capability, Decoration, Dim, ImageFormat, Op as Spv, StorageClass, Word};
use shaderd_guest::{
    Binding, Class, Descriptor, Dimension, Failure, Feature, ImageShape, Scalar, Slot, Source,
    Stage, TexelFormat,
};
use shaderd_ir::{Resource, ResourceId, Type, Value};

use crate::body::Writer;

#[derive(Clone, Copy)]
pub(crate) struct Declared {
    pub variable: Word,
    pub class: StorageClass,
    /// The type of an image or a sampler, or of one element of anything else.
    pub element: Word,
    /// The type of all that one descriptor gives.
    pub whole: Word,
    read: bool,
    written: bool,
}

impl Writer<'_, '_> {
    /// Declares the resource that is an instruction's operand, and notes the use.
    pub fn resource(&mut self, user: Value, index: usize) -> Declared {
        let id = self.function.resource(self.function.operands(user)[index]);
        let is_long =
            self.is_long_access(user) && self.module.resources[id].image_shape().is_none();
        let view = usize::from(is_long);
        let mut declared =
            self.resources[id][view].unwrap_or_else(|| self.declare_resource(id, is_long));
        use shaderd_ir::Op::*;
        let op = self.function[user].op;
        declared.read |= matches!(op, Fetch | Load | Atomic | Sample | Gather | QueryLod);
        declared.written |= matches!(op, Store | Atomic);
        *self.resources[id][view].insert(declared)
    }

    fn declare_resource(&mut self, id: ResourceId, is_long: bool) -> Declared {
        let scalar = self.classes.of_resource(id);
        let (class, element, whole, initial) = match &self.module.resources[id] {
            Resource::Shared { words } if is_long => {
                let long = self.declare.long();
                (StorageClass::Workgroup, long, self.declare.array(long, words / 2), None)
            }
            Resource::Bound { descriptor, .. } => {
                let (class, element, whole) = self.descriptor_types(*descriptor, scalar, is_long);
                (class, element, whole, None)
            }
            array @ (Resource::Local { words } | Resource::Shared { words }) => {
                let is_shared = matches!(array, Resource::Shared { .. });
                let class = if is_shared { StorageClass::Workgroup } else { StorageClass::Private };
                let word = self.declare.ty(Type::B32, scalar);
                (class, word, self.declare.array(word, *words), None)
            }
            Resource::Table(words) => {
                let word = self.declare.ty(Type::B32, scalar);
                let array = self.declare.array(word, words.len() as u32);
                let parts: Vec<_> = words
                    .iter()
                    .map(|&bits| self.declare.constant(Type::B32, scalar, bits.into()))
                    .collect();
                (
                    StorageClass::Private,
                    word,
                    array,
                    Some(self.declare.global(Spv::ConstantComposite, array, &parts)),
                )
            }
        };
        let ty = match self.module.resources[id] {
            Resource::Bound { count, .. } => self.descriptor_array(whole, count),
            _ => whole,
        };
        let variable = self.declare.variable(class, ty, initial);
        Declared { variable, class, element, whole, read: false, written: false }
    }

    /// A descriptor's storage class, the type of an element, and that of the whole.
    fn descriptor_types(
        &mut self,
        descriptor: Descriptor,
        scalar: Scalar,
        is_long: bool,
    ) -> (StorageClass, Word, Word) {
        let opaque = |ty| (StorageClass::UniformConstant, ty, ty);
        let (class, ty, length) = match descriptor {
            Descriptor::Sampler => return opaque(self.declare.other_type(Spv::TypeSampler, [])),
            Descriptor::SampledImage { shape } => {
                return opaque(self.image_type(shape, false, None));
            }
            Descriptor::StorageImage { shape, format } => {
                return opaque(self.image_type(shape, true, format));
            }
            Descriptor::UniformBuffer { size } => {
                (StorageClass::Uniform, Type::Vec4, Some(size / 16))
            }
            Descriptor::StorageBuffer => (StorageClass::StorageBuffer, Type::B32, None),
        };
        let (element, stride) = match is_long {
            true => (self.declare.long(), 8),
            false => (self.declare.ty(ty, scalar), 4 * ty.components() as u32),
        };
        (class, element, self.declare.buffer(element, stride, length))
    }

    fn image_type(
        &mut self,
        shape: ImageShape,
        is_storage: bool,
        format: Option<TexelFormat>,
    ) -> Word {
        let (dimension, capabilities) = match shape.dimension {
            Dimension::Buffer => {
                (Dim::DimBuffer, Some([Capability::SampledBuffer, Capability::ImageBuffer]))
            }
            Dimension::D1 => (Dim::Dim1D, Some([Capability::Sampled1D, Capability::Image1D])),
            Dimension::D2 => (Dim::Dim2D, None),
            Dimension::D3 => (Dim::Dim3D, None),
            Dimension::Cube => (
                Dim::DimCube,
                shape.arrayed.then_some([Capability::SampledCubeArray, Capability::ImageCubeArray]),
            ),
        };
        if let Some(capabilities) = capabilities {
            self.declare.capability(capabilities[usize::from(is_storage)]);
        }
        let (format, is_extended) = format.map_or((ImageFormat::Unknown, false), image_format);
        if is_extended {
            self.declare.capability(Capability::StorageImageExtendedFormats);
        }
        let texel = if format == ImageFormat::R64ui {
            self.declare.capability(Capability::Int64ImageEXT);
            self.declare.long()
        } else {
            self.declare.ty(Type::B32, shape.scalar)
        };
        let usage = 1 + u32::from(is_storage);
        let [arrayed, multisampled] = [shape.arrayed, shape.multisampled].map(Word::from);
        let operands = [texel, dimension as Word, 0, arrayed, multisampled, usage, format as Word];
        self.declare.other_type(Spv::TypeImage, operands)
    }

    /// Decorates the bound resources, now that all their uses are known.
    pub fn finish_resources(&mut self) -> Result<Vec<Binding>, Failure> {
        let mut bindings = Vec::new();
        for (resource, views) in
            self.module.resources.iter().zip(std::mem::take(&mut self.resources))
        {
            let (
                &Resource::Bound { slot, ref source, descriptor, count, coherent },
                [Some(_), _] | [_, Some(_)],
            ) = (resource, views)
            else {
                continue;
            };
            let at = self.recorder.bind_point(slot)?;
            let mut binding = Binding {
                at,
                source: source.clone(),
                descriptor,
                count,
                read: false,
                written: false,
            };
            for declared in views.into_iter().flatten() {
                self.declare.decorate(declared.variable, Decoration::DescriptorSet, Some(at.set));
                self.declare.decorate(declared.variable, Decoration::Binding, Some(at.binding));
                if matches!(descriptor, Descriptor::StorageBuffer | Descriptor::StorageImage { .. })
                {
                    self.describe_access(declared, descriptor, coherent);
                    // Another variable may stand for the same memory.
                    if views.iter().all(Option::is_some) || slot.class == Class::Heap {
                        self.declare.decorate(declared.variable, Decoration::Aliased, None);
                    }
                }
                binding.read |= declared.read;
                binding.written |= declared.written;
            }
            bindings.push(binding);
        }
        bindings.sort_by_key(|binding| binding.at);
        let is_heap =
            |it: &Binding| matches!(it.source, Source::Slot(Slot { class: Class::Heap, .. }));
        match bindings.windows(2).find(|pair| pair[0].at == pair[1].at && !pair.iter().all(is_heap))
        {
            Some([a, b]) => Err(Failure::unsupported(format!(
                "the layout gives {} and {} the same binding",
                a.source, b.source
            ))),
            _ => Ok(bindings),
        }
    }

    fn describe_access(
        &mut self,
        Declared { variable, read, written, .. }: Declared,
        descriptor: Descriptor,
        coherent: bool,
    ) {
        let decorations = [
            (Decoration::NonReadable, !read),
            (Decoration::NonWritable, !written),
            (Decoration::Coherent, coherent),
        ];
        for (decoration, _) in decorations.into_iter().filter(|&(_, applies)| applies) {
            self.declare.decorate(variable, decoration, None);
        }
        if let Descriptor::StorageImage { format: None, .. } = descriptor {
            let needs = [
                (Capability::StorageImageReadWithoutFormat, read),
                (Capability::StorageImageWriteWithoutFormat, written),
            ];
            needs
                .into_iter()
                .filter(|&(_, used)| used)
                .for_each(|(capability, _)| self.declare.capability(capability));
        }
        match self.module.stage {
            Stage::Compute => {}
            _ if !written => {}
            Stage::Fragment => self.declare.features |= Feature::FragmentStores,
            _ => self.declare.features |= Feature::VertexStores,
        }
    }
}

/// The SPIR-V format, and whether it is one of the extended ones.
fn image_format(format: TexelFormat) -> (ImageFormat, bool) {
    macro_rules! same_names {
        (basic: $($basic:ident)*; extended: $($extended:ident)*) => {
            match format {
                $(TexelFormat::$basic => (ImageFormat::$basic, false),)*
                $(TexelFormat::$extended => (ImageFormat::$extended, true),)*
                TexelFormat::Rgb10A2ui => (ImageFormat::Rgb10a2ui, true),
                TexelFormat::R64ui => (ImageFormat::R64ui, false),
            }
        };
    }
    same_names! {
        basic: Rgba32f Rgba16f R32f Rgba8 Rgba8Snorm Rgba32i Rgba16i Rgba8i R32i Rgba32ui Rgba16ui Rgba8ui R32ui;
        extended: Rg32f Rg16f R16f R11fG11fB10f Rgba16 Rg16 R16 Rg8 R8 Rgb10A2 Rgba16Snorm Rg16Snorm R16Snorm
            Rg8Snorm R8Snorm Rg32i Rg16i R16i Rg8i R8i Rg32ui Rg16ui R16ui Rg8ui R8ui
    }
}
