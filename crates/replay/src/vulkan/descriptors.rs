//! Descriptor sets, from the recipes' bindings.

use std::collections::BTreeMap;
use std::ops::Range;

use anyhow::{Context, Result, bail, ensure};
use ash::vk;
use shaderd_guest::{
    BindPoint, Binding, Class, Descriptor, Dimension, Feature, ImageShape, Module, Slot, Source,
    Stage, TexelFormat,
};

use super::resources::{Buffer, Resources};
use super::{Gpu, stage_flag};
use crate::corpus::{Address, Compare, Filter, Format, Sampler};
use crate::guests::{Machine, Resource};

pub struct DescriptorSets {
    pub layouts: Vec<vk::DescriptorSetLayout>,
    pub sets: Vec<vk::DescriptorSet>,
}

/// One binding, ready to be written.
struct Entry {
    stages: vk::ShaderStageFlags,
    kind: vk::DescriptorType,
    /// Only a heap has gaps.
    views: Vec<Option<View>>,
}

#[derive(Clone, Copy)]
enum View {
    Buffer(vk::DescriptorBufferInfo),
    Texels(vk::BufferView),
    Image(vk::DescriptorImageInfo),
}

impl DescriptorSets {
    pub fn new(
        gpu: &Gpu,
        modules: &[Module],
        guest: &dyn Machine,
        resources: &mut Resources<'_>,
    ) -> Result<Self> {
        let mut entries = BTreeMap::new();
        for &Module { stage, ref recipe, .. } in modules {
            for binding in &recipe.bindings {
                let entry = entries.entry(binding.at).or_insert_with(|| Entry {
                    stages: vk::ShaderStageFlags::empty(),
                    kind: descriptor_type(binding.descriptor),
                    views: Vec::new(),
                });
                let bound = entry.add(gpu, guest, resources, stage, binding);
                bound.with_context(|| {
                    format!("cannot bind {} of the {stage} stage", binding.source)
                })?;
            }
        }
        let Some((last, _)) = entries.last_key_value() else {
            return Ok(Self { layouts: Vec::new(), sets: Vec::new() });
        };
        let layouts = (0..=last.set).map(|set| set_layout(gpu, &entries, set));
        let layouts = layouts.collect::<Result<Vec<_>>>()?;
        let sets = allocate(gpu, &entries, &layouts)?;
        for (at, entry) in &entries {
            entry.write(gpu, sets[at.set as usize], at.binding);
        }
        Ok(Self { layouts, sets })
    }
}

fn descriptor_type(descriptor: Descriptor) -> vk::DescriptorType {
    use vk::DescriptorType as Type;
    let texels = |shape: ImageShape| shape.dimension == Dimension::Buffer;
    match descriptor {
        Descriptor::UniformBuffer { .. } => Type::UNIFORM_BUFFER,
        Descriptor::StorageBuffer => Type::STORAGE_BUFFER,
        Descriptor::SampledImage { shape } if texels(shape) => Type::UNIFORM_TEXEL_BUFFER,
        Descriptor::SampledImage { .. } => Type::SAMPLED_IMAGE,
        Descriptor::StorageImage { shape, .. } if texels(shape) => Type::STORAGE_TEXEL_BUFFER,
        Descriptor::StorageImage { .. } => Type::STORAGE_IMAGE,
        Descriptor::Sampler => Type::SAMPLER,
    }
}

/// The guest's resource, in the form that the module expects.
fn view(
    gpu: &Gpu,
    resources: &mut Resources<'_>,
    descriptor: Descriptor,
    resource: Resource,
) -> Result<View> {
    match (descriptor, resource) {
        (Descriptor::Sampler, Resource::Sampler(state)) => sampler(gpu, state),
        (Descriptor::UniformBuffer { size }, Resource::Words(words)) => {
            uniform_buffer(gpu, bytes(&words), size)
        }
        (Descriptor::UniformBuffer { size }, Resource::Buffer { name, range, .. }) => {
            uniform_buffer(gpu, slice(resources, &name, &range)?.to_vec(), size)
        }
        (Descriptor::StorageBuffer, Resource::Words(words)) => {
            let buffer = Buffer::new(gpu, &bytes(&words))?;
            Ok(buffer_range(buffer, 0..buffer.size))
        }
        (Descriptor::StorageBuffer, Resource::Buffer { name, range, .. }) => {
            slice(resources, &name, &range)?;
            Ok(buffer_range(resources.buffer(&name)?, range))
        }
        (Descriptor::StorageBuffer, Resource::Joined { header, names }) => {
            let buffer = resources.joined(bytes(&header), &names)?;
            Ok(buffer_range(buffer, 0..buffer.size))
        }
        (Descriptor::SampledImage { shape }, resource) => {
            image(gpu, resources, shape, None, resource)
        }
        (Descriptor::StorageImage { shape, format }, resource) => {
            image(gpu, resources, shape, format, resource)
        }
        (_, resource) => bail!("the recipe wants a {descriptor:?}, and the guest has {resource:?}"),
    }
}

fn bytes(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

fn slice<'a>(resources: &Resources<'a>, name: &str, range: &Range<u64>) -> Result<&'a [u8]> {
    let bytes = resources.inputs.buffer(name)?.get(range.start as usize..range.end as usize);
    bytes
        .filter(|bytes| !bytes.is_empty())
        .with_context(|| format!("{name} has no bytes {range:?}"))
}

fn buffer_range(buffer: Buffer, Range { start, end }: Range<u64>) -> View {
    View::Buffer(vk::DescriptorBufferInfo {
        buffer: buffer.handle,
        offset: start,
        range: end - start,
    })
}

fn uniform_buffer(gpu: &Gpu, mut contents: Vec<u8>, size_read: u32) -> Result<View> {
    if !gpu.host().features.contains(Feature::RobustBuffers) {
        contents.resize(contents.len().max(size_read as usize), 0);
    }
    let buffer = Buffer::new(gpu, &contents)?;
    Ok(buffer_range(buffer, 0..buffer.size))
}

fn image(
    gpu: &Gpu,
    resources: &mut Resources<'_>,
    shape: ImageShape,
    required: Option<TexelFormat>,
    resource: Resource,
) -> Result<View> {
    let check = |format: Format| match required {
        Some(required) if required != format.texel => {
            bail!("the recipe wants the format {required}, and the guest has {}", format.texel)
        }
        _ => Ok(()),
    };
    match (view_type(shape), resource) {
        (None, Resource::Buffer { name, range, format: Some(format) }) => {
            check(format)?;
            let length = slice(resources, &name, &range)?.len();
            let info = vk::BufferViewCreateInfo::default()
                .buffer(resources.buffer(&name)?.handle)
                .format(format.vulkan)
                .offset(range.start)
                .range(length as u64);
            // SAFETY: the range lies within the buffer.
            Ok(View::Texels(unsafe {
                let view = gpu.device.create_buffer_view(&info, None)?;
                gpu.own(view, ash::Device::destroy_buffer_view)
            }))
        }
        (Some(view_type), Resource::Image { name, layer }) => {
            let image = resources.image(&name)?;
            check(image.info.format)?;
            let info = vk::DescriptorImageInfo::default()
                .image_view(image.view(gpu, view_type, layer)?)
                .image_layout(vk::ImageLayout::GENERAL);
            Ok(View::Image(info))
        }
        (_, resource) => bail!("the recipe wants an {shape:?}, and the guest has {resource:?}"),
    }
}

/// `None` for a texel buffer.
fn view_type(shape: ImageShape) -> Option<vk::ImageViewType> {
    use vk::ImageViewType as Type;
    Some(match (shape.dimension, shape.arrayed) {
        (Dimension::Buffer, _) => return None,
        (Dimension::D1, false) => Type::TYPE_1D,
        (Dimension::D1, true) => Type::TYPE_1D_ARRAY,
        (Dimension::D2, false) => Type::TYPE_2D,
        (Dimension::D2, true) => Type::TYPE_2D_ARRAY,
        (Dimension::D3, _) => Type::TYPE_3D,
        (Dimension::Cube, false) => Type::CUBE,
        (Dimension::Cube, true) => Type::CUBE_ARRAY,
    })
}

fn sampler(gpu: &Gpu, state: Sampler) -> Result<View> {
    let filter = match state.filter {
        Filter::Nearest => vk::Filter::NEAREST,
        Filter::Linear => vk::Filter::LINEAR,
    };
    let mipmap = match state.mipmap {
        Filter::Nearest => vk::SamplerMipmapMode::NEAREST,
        Filter::Linear => vk::SamplerMipmapMode::LINEAR,
    };
    let address = match state.address {
        Address::Repeat => vk::SamplerAddressMode::REPEAT,
        Address::ClampToEdge => vk::SamplerAddressMode::CLAMP_TO_EDGE,
    };
    let compare = state.compare.map(|Compare::LessOrEqual| vk::CompareOp::LESS_OR_EQUAL);
    let info = vk::SamplerCreateInfo::default()
        .mag_filter(filter)
        .min_filter(filter)
        .mipmap_mode(mipmap)
        .address_mode_u(address)
        .address_mode_v(address)
        .address_mode_w(address)
        .compare_enable(compare.is_some())
        .compare_op(compare.unwrap_or_default())
        .max_lod(vk::LOD_CLAMP_NONE);
    // SAFETY: `info` uses no optional feature.
    let sampler =
        unsafe { gpu.own(gpu.device.create_sampler(&info, None)?, ash::Device::destroy_sampler) };
    Ok(View::Image(vk::DescriptorImageInfo::default().sampler(sampler)))
}

fn set_layout(
    gpu: &Gpu,
    entries: &BTreeMap<BindPoint, Entry>,
    set: u32,
) -> Result<vk::DescriptorSetLayout> {
    let binding = |(at, entry): (&BindPoint, &Entry)| {
        vk::DescriptorSetLayoutBinding::default()
            .binding(at.binding)
            .descriptor_type(entry.kind)
            .descriptor_count(entry.views.len() as u32)
            .stage_flags(entry.stages)
    };
    let bindings: Vec<_> = entries.iter().filter(|(at, _)| at.set == set).map(binding).collect();
    let info = vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings);
    // SAFETY: the binding numbers are distinct.
    Ok(unsafe {
        let layout = gpu.device.create_descriptor_set_layout(&info, None)?;
        gpu.own(layout, ash::Device::destroy_descriptor_set_layout)
    })
}

fn allocate(
    gpu: &Gpu,
    entries: &BTreeMap<BindPoint, Entry>,
    layouts: &[vk::DescriptorSetLayout],
) -> Result<Vec<vk::DescriptorSet>> {
    let size = |entry: &Entry| vk::DescriptorPoolSize {
        ty: entry.kind,
        descriptor_count: entry.views.len() as u32,
    };
    let sizes: Vec<_> = entries.values().map(size).collect();
    let info =
        vk::DescriptorPoolCreateInfo::default().max_sets(layouts.len() as u32).pool_sizes(&sizes);
    // SAFETY: the pool has room for exactly these sets.
    unsafe {
        let pool = gpu.device.create_descriptor_pool(&info, None)?;
        let pool = gpu.own(pool, ash::Device::destroy_descriptor_pool);
        let info =
            vk::DescriptorSetAllocateInfo::default().descriptor_pool(pool).set_layouts(layouts);
        Ok(gpu.device.allocate_descriptor_sets(&info)?)
    }
}

impl Entry {
    /// The default layout gives each stage its own bindings, but all of them the same heaps. A
    /// recipe lists a heap once for each shape in which the module sees it.
    fn add(
        &mut self,
        gpu: &Gpu,
        guest: &dyn Machine,
        resources: &mut Resources<'_>,
        stage: Stage,
        binding: &Binding,
    ) -> Result<()> {
        let all = match binding.source {
            Source::Slot(Slot { class: Class::Heap, .. }) => guest.heap(stage, binding)?,
            _ => {
                ensure!(self.views.is_empty(), "the recipes use {:?} twice", binding.at);
                guest.resources(stage, binding)?.into_iter().map(Some).collect()
            }
        };
        self.stages |= stage_flag(stage);
        self.views.resize(self.views.len().max(all.len()), None);
        for (place, resource) in self.views.iter_mut().zip(all) {
            if let Some(resource) = resource {
                *place = Some(view(gpu, resources, binding.descriptor, resource)?);
            }
        }
        Ok(())
    }

    /// No shader reads a gap, so any other descriptor can fill it.
    fn write(&self, gpu: &Gpu, set: vk::DescriptorSet, binding: u32) {
        let Some(filler) = self.views.iter().flatten().next() else { return };
        for (element, view) in (0..).zip(&self.views) {
            let view = view.as_ref().unwrap_or(filler);
            let write = vk::WriteDescriptorSet::default()
                .dst_set(set)
                .dst_binding(binding)
                .dst_array_element(element)
                .descriptor_type(self.kind);
            let write = match view {
                View::Buffer(info) => write.buffer_info(std::slice::from_ref(info)),
                View::Texels(view) => write.texel_buffer_view(std::slice::from_ref(view)),
                View::Image(info) => write.image_info(std::slice::from_ref(info)),
            };
            // SAFETY: the view was made for this type of descriptor, and the set is not yet in use.
            unsafe { gpu.device.update_descriptor_sets(&[write], &[]) };
        }
    }
}
