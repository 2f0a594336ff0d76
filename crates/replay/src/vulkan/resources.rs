//! The corpus's buffers and images on the device, each made when it is first wanted.

use std::collections::HashMap;

use anyhow::{Result, ensure};
use ash::vk;
use shaderd_guest::Feature;

use super::{Commands, Gpu};
use crate::corpus::{self, ImageKind, Inputs, Usage};

/// A buffer fit for any use, which the host can read and write.
#[derive(Clone, Copy)]
pub struct Buffer {
    pub handle: vk::Buffer,
    pub size: u64,
    memory: vk::DeviceMemory,
}

impl Buffer {
    pub fn new(gpu: &Gpu, contents: &[u8]) -> Result<Self> {
        use vk::BufferUsageFlags as Use;
        ensure!(!contents.is_empty(), "a buffer is empty");
        let mut usage = (Use::UNIFORM_BUFFER | Use::UNIFORM_TEXEL_BUFFER)
            | (Use::STORAGE_BUFFER | Use::STORAGE_TEXEL_BUFFER)
            | (Use::TRANSFER_SRC | Use::TRANSFER_DST | Use::VERTEX_BUFFER);
        if gpu.host().features.contains(Feature::TransformFeedback) {
            usage |= Use::TRANSFORM_FEEDBACK_BUFFER_EXT;
        }
        let size = contents.len() as u64;
        let info = vk::BufferCreateInfo::default().size(size).usage(usage);
        let visible =
            vk::MemoryPropertyFlags::HOST_VISIBLE | vk::MemoryPropertyFlags::HOST_COHERENT;
        let device = &gpu.device;
        // SAFETY: the memory meets the buffer's needs, and the copy stays within the mapping.
        unsafe {
            let handle = gpu.own(device.create_buffer(&info, None)?, ash::Device::destroy_buffer);
            let memory = gpu.allocate(device.get_buffer_memory_requirements(handle), visible)?;
            device.bind_buffer_memory(handle, memory, 0)?;
            let mapped = device.map_memory(memory, 0, size, vk::MemoryMapFlags::empty())?;
            mapped.cast::<u8>().copy_from_nonoverlapping(contents.as_ptr(), contents.len());
            device.unmap_memory(memory);
            Ok(Self { handle, size, memory })
        }
    }

    pub fn read(&self, gpu: &Gpu) -> Result<Vec<u8>> {
        // SAFETY: the device is idle between submissions, and the slice is the whole mapping.
        unsafe {
            let mapped = gpu.device.map_memory(self.memory, 0, self.size, Default::default())?;
            let bytes =
                std::slice::from_raw_parts(mapped.cast::<u8>(), self.size as usize).to_vec();
            gpu.device.unmap_memory(self.memory);
            Ok(bytes)
        }
    }
}

/// An image, always in the general layout.
#[derive(Clone, Copy)]
pub struct Image<'a> {
    pub handle: vk::Image,
    pub info: &'a corpus::Image,
}

impl<'a> Image<'a> {
    fn new(gpu: &Gpu, info: &'a corpus::Image) -> Result<Self> {
        use vk::ImageUsageFlags as Use;
        let (image_type, mut flags) = match info.kind {
            ImageKind::Line => (vk::ImageType::TYPE_1D, vk::ImageCreateFlags::empty()),
            ImageKind::Flat => (vk::ImageType::TYPE_2D, vk::ImageCreateFlags::empty()),
            ImageKind::Cube => (vk::ImageType::TYPE_2D, vk::ImageCreateFlags::CUBE_COMPATIBLE),
            ImageKind::Volume => (vk::ImageType::TYPE_3D, vk::ImageCreateFlags::empty()),
        };
        let usage = match info.usage {
            Usage::Texture | Usage::Sparse { .. } => Use::SAMPLED,
            Usage::Storage => Use::SAMPLED | Use::STORAGE,
            Usage::Color => Use::SAMPLED | Use::COLOR_ATTACHMENT,
            Usage::DepthStencil => Use::DEPTH_STENCIL_ATTACHMENT,
        };
        if let Usage::Sparse { .. } = info.usage {
            let is_able = gpu.profile.fixed_function.sparse_residency_image2_d != 0;
            ensure!(is_able, "the device lacks sparse images");
            flags |= vk::ImageCreateFlags::SPARSE_BINDING | vk::ImageCreateFlags::SPARSE_RESIDENCY;
        }
        let create = vk::ImageCreateInfo::default()
            .flags(flags)
            .image_type(image_type)
            .format(info.format.vulkan)
            .extent(extent(info.level_extent(0)))
            .mip_levels(info.levels)
            .array_layers(info.layers)
            .samples(vk::SampleCountFlags::from_raw(info.samples))
            .usage(usage | Use::TRANSFER_SRC | Use::TRANSFER_DST);
        let device = &gpu.device;
        // SAFETY: the memory meets the image's needs.
        unsafe {
            let handle = gpu.own(device.create_image(&create, None)?, ash::Device::destroy_image);
            let needs = device.get_image_memory_requirements(handle);
            let memory = gpu.allocate(needs, Default::default())?;
            match info.usage {
                Usage::Sparse { is_mapped: false } => {}
                Usage::Sparse { is_mapped: true } => {
                    let whole = [vk::SparseMemoryBind::default().size(needs.size).memory(memory)];
                    let binds = [vk::SparseImageOpaqueMemoryBindInfo::default()
                        .image(handle)
                        .binds(&whole)];
                    let binds = [vk::BindSparseInfo::default().image_opaque_binds(&binds)];
                    let queue = device.get_device_queue(gpu.queue_family, 0);
                    device.queue_bind_sparse(queue, &binds, vk::Fence::null())?;
                    device.queue_wait_idle(queue)?;
                }
                _ => device.bind_image_memory(handle, memory, 0)?,
            }
            Ok(Self { handle, info })
        }
    }

    /// All levels, of one layer or of all.
    pub fn subresources(&self, layer: Option<u32>) -> vk::ImageSubresourceRange {
        vk::ImageSubresourceRange {
            aspect_mask: match self.info.format.vulkan {
                vk::Format::D32_SFLOAT => vk::ImageAspectFlags::DEPTH,
                vk::Format::S8_UINT => vk::ImageAspectFlags::STENCIL,
                _ => vk::ImageAspectFlags::COLOR,
            },
            base_mip_level: 0,
            level_count: self.info.levels,
            base_array_layer: layer.unwrap_or(0),
            layer_count: layer.map_or(self.info.layers, |_| 1),
        }
    }

    /// Where each level lies in a tightly packed buffer.
    pub fn regions(&self) -> Vec<vk::BufferImageCopy> {
        let mut offset = 0;
        let region = |level| {
            let layers = vk::ImageSubresourceLayers::default()
                .aspect_mask(self.subresources(None).aspect_mask)
                .mip_level(level)
                .layer_count(self.info.layers);
            let start = offset;
            offset += self.info.level_bytes(level);
            vk::BufferImageCopy::default()
                .buffer_offset(start)
                .image_subresource(layers)
                .image_extent(extent(self.info.level_extent(level)))
        };
        (0..self.info.levels).map(region).collect()
    }

    pub fn view(
        &self,
        gpu: &Gpu,
        view_type: vk::ImageViewType,
        layer: Option<u32>,
    ) -> Result<vk::ImageView> {
        ensure!(layer.is_none_or(|layer| layer < self.info.layers), "the image has no such layer");
        let info = vk::ImageViewCreateInfo::default()
            .image(self.handle)
            .view_type(view_type)
            .format(self.info.format.vulkan)
            .subresource_range(self.subresources(layer));
        // SAFETY: the view has the image's own format, and lies within it.
        Ok(unsafe {
            gpu.own(gpu.device.create_image_view(&info, None)?, ash::Device::destroy_image_view)
        })
    }
}

fn extent([width, height, depth]: [u32; 3]) -> vk::Extent3D {
    vk::Extent3D { width, height, depth }
}

pub struct Resources<'a> {
    gpu: &'a Gpu,
    commands: &'a Commands<'a>,
    pub inputs: &'a Inputs,
    buffers: HashMap<String, Buffer>,
    /// The joined buffer, and where each of its parts starts.
    joined: Option<(Buffer, HashMap<String, usize>)>,
    images: HashMap<String, Image<'a>>,
}

impl<'a> Resources<'a> {
    /// Uploads are recorded in `commands`.
    pub fn new(gpu: &'a Gpu, commands: &'a Commands<'a>, inputs: &'a Inputs) -> Self {
        Self {
            gpu,
            commands,
            inputs,
            buffers: HashMap::new(),
            joined: None,
            images: HashMap::new(),
        }
    }

    pub fn buffer(&mut self, name: &str) -> Result<Buffer> {
        if !self.buffers.contains_key(name) {
            self.buffers.insert(name.into(), Buffer::new(self.gpu, self.inputs.buffer(name)?)?);
        }
        Ok(self.buffers[name])
    }

    /// A buffer with `contents`, and then copies of the named buffers. All stages share it.
    pub fn joined(&mut self, mut contents: Vec<u8>, names: &[String]) -> Result<Buffer> {
        if let Some((buffer, _)) = self.joined {
            return Ok(buffer);
        }
        let mut parts = HashMap::new();
        for name in names {
            let start = contents.len();
            contents.extend(self.inputs.buffer(name)?);
            parts.insert(name.clone(), start);
        }
        Ok(self.joined.insert((Buffer::new(self.gpu, &contents)?, parts)).0)
    }

    /// The joined buffer, and the byte at which it has a copy of the named one.
    pub fn joined_copy(&self, name: &str) -> Option<(Buffer, usize)> {
        let (buffer, parts) = self.joined.as_ref()?;
        Some((*buffer, *parts.get(name)?))
    }

    pub fn image(&mut self, name: &str) -> Result<Image<'a>> {
        if !self.images.contains_key(name) {
            let image = Image::new(self.gpu, self.inputs.image(name)?)?;
            self.commands.upload(Buffer::new(self.gpu, &image.info.texels)?, image);
            self.images.insert(name.into(), image);
        }
        Ok(self.images[name])
    }

    /// A buffer that holds a buffer's or image's contents once the commands have run.
    pub fn read_back(&mut self, name: &str) -> Result<Buffer> {
        let Ok(info) = self.inputs.image(name) else { return self.buffer(name) };
        let (image, copy) = (self.image(name)?, Buffer::new(self.gpu, &info.texels)?);
        self.commands.download(image, copy);
        Ok(copy)
    }
}
