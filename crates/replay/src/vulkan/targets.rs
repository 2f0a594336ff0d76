//! What a draw writes to, apart from what its shaders bind.

use anyhow::{Context, Result, ensure};
use ash::vk;
use shaderd_guest::ColorOutput;

use super::{Gpu, Resources};

/// Names are those of the inputs. The images must agree in size, layers and samples.
#[derive(Clone, Copy, Debug)]
pub struct Targets<'a> {
    pub colors: &'a [&'a str],
    /// A fragment passes if its depth is the greater, and then leaves its depth or stencil value.
    pub depth_stencil: Option<&'a str>,
    /// The first target gets the product of the two source colours.
    pub dual_source: bool,
    /// The buffers of transform feedback.
    pub streams: &'a [&'a str],
}

impl Default for Targets<'_> {
    /// The corpus's.
    fn default() -> Self {
        Self { colors: &["target"], depth_stencil: None, dual_source: false, streams: &[] }
    }
}

/// Draws over what the targets hold.
pub struct RenderPass {
    pub handle: vk::RenderPass,
    pub framebuffer: vk::Framebuffer,
    pub area: vk::Rect2D,
    pub samples: vk::SampleCountFlags,
    pub streams: Vec<vk::Buffer>,
    colors: u32,
    dual_source: bool,
}

impl RenderPass {
    pub fn new(gpu: &Gpu, resources: &mut Resources<'_>, targets: Targets<'_>) -> Result<Self> {
        let Targets { colors, depth_stencil, dual_source, streams } = targets;
        ensure!(
            !dual_source || gpu.profile.fixed_function.dual_src_blend != 0,
            "the device lacks dualSrcBlend"
        );
        let streams =
            streams.iter().map(|name| Ok(resources.buffer(name)?.handle)).collect::<Result<_>>()?;
        let layout = vk::ImageLayout::GENERAL;
        let (mut first, mut views, mut attachments) = (None, Vec::new(), Vec::new());
        for name in colors.iter().chain(&depth_stencil) {
            let image = resources.image(name)?;
            first.get_or_insert(image.info);
            views.push(image.view(gpu, vk::ImageViewType::TYPE_2D_ARRAY, None)?);
            let attachment = vk::AttachmentDescription::default().format(image.info.format.vulkan);
            let samples = vk::SampleCountFlags::from_raw(image.info.samples);
            attachments
                .push(attachment.samples(samples).initial_layout(layout).final_layout(layout));
        }
        let first = first.context("a draw needs a target")?;
        let references: Vec<_> = (0..views.len() as u32)
            .map(|attachment| vk::AttachmentReference { attachment, layout })
            .collect();
        let mut subpass =
            vk::SubpassDescription::default().color_attachments(&references[..colors.len()]);
        if let Some(reference) = references.get(colors.len()) {
            subpass = subpass.depth_stencil_attachment(reference);
        }
        let subpasses = [subpass];
        let info =
            vk::RenderPassCreateInfo::default().attachments(&attachments).subpasses(&subpasses);
        // SAFETY: the pass and the framebuffer both describe the targets.
        unsafe {
            let handle = gpu.device.create_render_pass(&info, None)?;
            let handle = gpu.own(handle, ash::Device::destroy_render_pass);
            let info = vk::FramebufferCreateInfo::default().render_pass(handle).attachments(&views);
            let info = info.width(first.width).height(first.height).layers(first.layers);
            let framebuffer = gpu.device.create_framebuffer(&info, None)?;
            Ok(Self {
                handle,
                framebuffer: gpu.own(framebuffer, ash::Device::destroy_framebuffer),
                area: vk::Extent2D { width: first.width, height: first.height }.into(),
                samples: attachments[0].samples,
                streams,
                colors: colors.len() as u32,
                dual_source,
            })
        }
    }

    /// Vulkan leaves garbage in an attachment that is enabled and not written.
    pub fn blending(&self, outputs: &[&ColorOutput]) -> Vec<vk::PipelineColorBlendAttachmentState> {
        let attachment = |location| {
            let written = match outputs.iter().any(|output| output.location == location) {
                true => vk::ColorComponentFlags::RGBA,
                false => vk::ColorComponentFlags::empty(),
            };
            let state = vk::PipelineColorBlendAttachmentState::default().color_write_mask(written);
            match self.dual_source {
                true => state
                    .blend_enable(true)
                    .src_color_blend_factor(vk::BlendFactor::SRC1_COLOR)
                    .src_alpha_blend_factor(vk::BlendFactor::SRC1_ALPHA),
                false => state,
            }
        };
        (0..self.colors).map(attachment).collect()
    }

    /// A test without an attachment does nothing.
    pub fn tests() -> vk::PipelineDepthStencilStateCreateInfo<'static> {
        let replace = vk::StencilOpState::default().pass_op(vk::StencilOp::REPLACE);
        let stencil = replace.compare_op(vk::CompareOp::ALWAYS).write_mask(0xff);
        vk::PipelineDepthStencilStateCreateInfo::default()
            .depth_test_enable(true)
            .depth_write_enable(true)
            .depth_compare_op(vk::CompareOp::GREATER)
            .stencil_test_enable(true)
            .front(stencil)
            .back(stencil)
    }
}
