//! One command buffer, in which each step waits for all before it.

use std::ptr::null;

use anyhow::{Context, Result};
use ash::vk;

use super::resources::{Buffer, Image};
use super::{DescriptorSets, Gpu, PushConstants, RenderPass};
use crate::corpus::Usage;

const LAYOUT: vk::ImageLayout = vk::ImageLayout::GENERAL;
const ANY_ACCESS: vk::AccessFlags = vk::AccessFlags::from_raw(
    vk::AccessFlags::MEMORY_READ.as_raw() | vk::AccessFlags::MEMORY_WRITE.as_raw(),
);

/// It is recording for as long as it exists, and the [`Gpu`] keeps every handle alive.
pub struct Commands<'a> {
    gpu: &'a Gpu,
    handle: vk::CommandBuffer,
}

impl<'a> Commands<'a> {
    pub fn begin(gpu: &'a Gpu) -> Result<Self> {
        let device = &gpu.device;
        let info = vk::CommandPoolCreateInfo::default().queue_family_index(gpu.queue_family);
        // SAFETY: the pool is for the device's one queue, and gives one new buffer.
        unsafe {
            let pool = device.create_command_pool(&info, None)?;
            let pool = gpu.own(pool, ash::Device::destroy_command_pool);
            let info = vk::CommandBufferAllocateInfo::default().command_pool(pool);
            let handle = device.allocate_command_buffers(&info.command_buffer_count(1))?[0];
            device.begin_command_buffer(handle, &vk::CommandBufferBeginInfo::default())?;
            Ok(Self { gpu, handle })
        }
    }

    /// Gives a new image its layout, and its texels unless it is multisampled or unmapped.
    pub fn upload(&self, texels: Buffer, image: Image<'_>) {
        let transition = vk::ImageMemoryBarrier::default()
            .dst_access_mask(ANY_ACCESS)
            .old_layout(vk::ImageLayout::UNDEFINED)
            .new_layout(LAYOUT)
            .src_queue_family_index(vk::QUEUE_FAMILY_IGNORED)
            .dst_queue_family_index(vk::QUEUE_FAMILY_IGNORED)
            .image(image.handle)
            .subresource_range(image.subresources(None));
        self.barrier(&[transition]);
        if image.info.samples > 1 || image.info.usage == (Usage::Sparse { is_mapped: false }) {
            return;
        }
        let (device, regions) = (&self.gpu.device, image.regions());
        // SAFETY: the buffer holds all of the image's levels.
        unsafe {
            device.cmd_copy_buffer_to_image(
                self.handle,
                texels.handle,
                image.handle,
                LAYOUT,
                &regions,
            );
        }
    }

    pub fn download(&self, image: Image<'_>, texels: Buffer) {
        self.barrier(&[]);
        let (device, regions) = (&self.gpu.device, image.regions());
        // SAFETY: the buffer has room for all of the image's levels.
        unsafe {
            device.cmd_copy_image_to_buffer(
                self.handle,
                image.handle,
                LAYOUT,
                texels.handle,
                &regions,
            );
        }
    }

    pub fn bind(
        &self,
        point: vk::PipelineBindPoint,
        pipeline: vk::Pipeline,
        layout: vk::PipelineLayout,
        sets: &DescriptorSets,
        constants: &PushConstants,
    ) {
        let (device, stages) = (&self.gpu.device, vk::ShaderStageFlags::ALL);
        // SAFETY: the pipeline has this layout, which was made for these sets and constants.
        unsafe {
            device.cmd_bind_pipeline(self.handle, point, pipeline);
            if !sets.sets.is_empty() {
                device.cmd_bind_descriptor_sets(self.handle, point, layout, 0, &sets.sets, &[]);
            }
            for (&offset, word) in constants {
                device.cmd_push_constants(self.handle, layout, stages, offset, &word.to_ne_bytes());
            }
        }
    }

    pub fn dispatch(&self, [x, y, z]: [u32; 3]) {
        self.barrier(&[]);
        // SAFETY: a compute pipeline is bound.
        unsafe { self.gpu.device.cmd_dispatch(self.handle, x, y, z) };
    }

    pub fn draw(
        &self,
        pass: &RenderPass,
        buffer: vk::Buffer,
        vertices: u32,
        instances: u32,
    ) -> Result<()> {
        let feedback = (!pass.streams.is_empty())
            .then(|| self.gpu.transform_feedback().context("the device lacks transform feedback"));
        let (feedback, offsets) = (feedback.transpose()?, vec![0; pass.streams.len()]);
        self.barrier(&[]);
        let device = &self.gpu.device;
        let begin = vk::RenderPassBeginInfo::default()
            .render_pass(pass.handle)
            .framebuffer(pass.framebuffer)
            .render_area(pass.area);
        // SAFETY: a graphics pipeline for this pass is bound, and each stream has an offset.
        unsafe {
            device.cmd_begin_render_pass(self.handle, &begin, vk::SubpassContents::INLINE);
            device.cmd_bind_vertex_buffers(self.handle, 0, &[buffer], &[0]);
            if let Some(feedback) = &feedback {
                let (count, buffers) = (offsets.len() as u32, pass.streams.as_ptr());
                let bind = feedback.cmd_bind_transform_feedback_buffers_ext;
                bind(self.handle, 0, count, buffers, offsets.as_ptr(), null());
                (feedback.cmd_begin_transform_feedback_ext)(self.handle, 0, 0, null(), null());
            }
            device.cmd_draw(self.handle, vertices, instances, 0, 0);
            if let Some(feedback) = &feedback {
                (feedback.cmd_end_transform_feedback_ext)(self.handle, 0, 0, null(), null());
            }
            device.cmd_end_render_pass(self.handle);
        }
        Ok(())
    }

    /// Gives a pool whose two queries will hold the times before and after what `record` adds.
    pub fn between_timestamps(&self, record: impl FnOnce() -> Result<()>) -> Result<vk::QueryPool> {
        let (device, stage) = (&self.gpu.device, vk::PipelineStageFlags::BOTTOM_OF_PIPE);
        let info = vk::QueryPoolCreateInfo::default().query_type(vk::QueryType::TIMESTAMP);
        // SAFETY: each query is reset and then written once, outside any render pass.
        unsafe {
            let pool = device.create_query_pool(&info.query_count(2), None)?;
            let pool = self.gpu.own(pool, ash::Device::destroy_query_pool);
            device.cmd_reset_query_pool(self.handle, pool, 0, 2);
            device.cmd_write_timestamp(self.handle, stage, pool, 0);
            record()?;
            device.cmd_write_timestamp(self.handle, stage, pool, 1);
            Ok(pool)
        }
    }

    /// Afterwards the host can read all that was written.
    pub fn submit_and_wait(self) -> Result<()> {
        self.barrier(&[]);
        let (device, buffers) = (&self.gpu.device, [self.handle]);
        // SAFETY: recording ends here, and only this thread uses the queue.
        unsafe {
            device.end_command_buffer(self.handle)?;
            let queue = device.get_device_queue(self.gpu.queue_family, 0);
            let submit = vk::SubmitInfo::default().command_buffers(&buffers);
            device.queue_submit(queue, &[submit], vk::Fence::null())?;
            Ok(device.queue_wait_idle(queue)?)
        }
    }

    /// Makes all earlier writes visible to all later commands, and to the host.
    fn barrier(&self, images: &[vk::ImageMemoryBarrier<'_>]) {
        let before = vk::PipelineStageFlags::ALL_COMMANDS;
        let after = before | vk::PipelineStageFlags::HOST;
        let memory = [vk::MemoryBarrier::default()
            .src_access_mask(vk::AccessFlags::MEMORY_WRITE)
            .dst_access_mask(ANY_ACCESS | vk::AccessFlags::HOST_READ)];
        let (device, flags) = (&self.gpu.device, vk::DependencyFlags::empty());
        // SAFETY: no render pass is open between steps.
        unsafe {
            device.cmd_pipeline_barrier(self.handle, before, after, flags, &memory, &[], images)
        };
    }
}
