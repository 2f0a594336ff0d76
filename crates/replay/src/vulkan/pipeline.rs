//! Pipelines, from modules and their recipes.

use std::collections::BTreeMap;
use std::io::Cursor;

use anyhow::{Context, Result, bail, ensure};
use ash::vk;
use shaderd_guest::Module;

use super::{DescriptorSets, Gpu, RenderPass, stage_flag};
use crate::corpus::{Inputs, Topology};
use crate::guests::Machine;

/// Words by their byte offset. All stages see them.
pub type PushConstants = BTreeMap<u32, u32>;

pub fn layout(
    gpu: &Gpu,
    sets: &DescriptorSets,
    constants: &PushConstants,
) -> Result<vk::PipelineLayout> {
    let range = constants.last_key_value().map(|(last, _)| vk::PushConstantRange {
        stage_flags: vk::ShaderStageFlags::ALL,
        offset: 0,
        size: last + 4,
    });
    let info = vk::PipelineLayoutCreateInfo::default()
        .set_layouts(&sets.layouts)
        .push_constant_ranges(range.as_slice());
    // SAFETY: the set layouts are this device's.
    Ok(unsafe {
        let layout = gpu.device.create_pipeline_layout(&info, None)?;
        gpu.own(layout, ash::Device::destroy_pipeline_layout)
    })
}

/// A module on the device.
struct Shader {
    handle: vk::ShaderModule,
    stage: vk::ShaderStageFlags,
    subgroup_size: Option<vk::PipelineShaderStageRequiredSubgroupSizeCreateInfo<'static>>,
}

impl Shader {
    fn new(gpu: &Gpu, module: &Module) -> Result<Self> {
        let stage = stage_flag(module.stage);
        let subgroup_size = match module.recipe.subgroup_size {
            Some(size) if gpu.profile.sizable_stages.contains(stage) => {
                let info = vk::PipelineShaderStageRequiredSubgroupSizeCreateInfo::default();
                Some(info.required_subgroup_size(size))
            }
            Some(size) if size != gpu.profile.default_subgroup_size => {
                bail!("the device cannot run a {} stage in subgroups of {size}", module.stage)
            }
            _ => None,
        };
        let words = ash::util::read_spv(&mut Cursor::new(&module.spirv))
            .with_context(|| format!("the {} module is not SPIR-V", module.stage))?;
        let info = vk::ShaderModuleCreateInfo::default().code(&words);
        // SAFETY: the daemon promises valid SPIR-V. Should it err, only this case's process ends.
        let handle = unsafe {
            let handle = gpu.device.create_shader_module(&info, None)?;
            gpu.own(handle, ash::Device::destroy_shader_module)
        };
        Ok(Self { handle, stage, subgroup_size })
    }

    fn info(&mut self) -> vk::PipelineShaderStageCreateInfo<'_> {
        let info = vk::PipelineShaderStageCreateInfo::default();
        let info = info.stage(self.stage).module(self.handle).name(c"main");
        match &mut self.subgroup_size {
            Some(size) => info.push_next(size),
            None => info,
        }
    }
}

pub fn compute(gpu: &Gpu, layout: vk::PipelineLayout, modules: &[Module]) -> Result<vk::Pipeline> {
    let [module] = modules else { bail!("a dispatch needs one module, not {}", modules.len()) };
    let mut shader = Shader::new(gpu, module)?;
    ensure!(shader.stage == vk::ShaderStageFlags::COMPUTE, "a dispatch needs a compute stage");
    let info = vk::ComputePipelineCreateInfo::default().stage(shader.info()).layout(layout);
    // SAFETY: the layout was made from this module's recipe.
    unsafe { own(gpu, gpu.device.create_compute_pipelines(Default::default(), &[info], None)) }
}

/// The corpus's rasteriser, which culls nothing.
pub fn graphics(
    gpu: &Gpu,
    layout: vk::PipelineLayout,
    modules: &[Module],
    guest: &dyn Machine,
    pass: &RenderPass,
    topology: Topology,
    inputs: &Inputs,
) -> Result<vk::Pipeline> {
    let recipes = || modules.iter().map(|module| &module.recipe);
    let shaders = modules.iter().map(|module| Shader::new(gpu, module));
    let mut shaders = shaders.collect::<Result<Vec<_>>>()?;
    let stages: Vec<_> = shaders.iter_mut().map(Shader::info).collect();
    let has_vertex_stage = stages.iter().any(|info| info.stage == vk::ShaderStageFlags::VERTEX);
    ensure!(has_vertex_stage, "a draw needs a vertex stage");

    let attributes = attributes(modules, guest)?;
    let vertex_buffers =
        [vk::VertexInputBindingDescription::default().stride(inputs.vertex_stride)];
    let vertex_input = vk::PipelineVertexInputStateCreateInfo::default()
        .vertex_binding_descriptions(&vertex_buffers)
        .vertex_attribute_descriptions(&attributes);
    let assembly = vk::PipelineInputAssemblyStateCreateInfo::default().topology(match topology {
        Topology::Points => vk::PrimitiveTopology::POINT_LIST,
        Topology::Triangles => vk::PrimitiveTopology::TRIANGLE_LIST,
        Topology::TrianglesAdjacency => vk::PrimitiveTopology::TRIANGLE_LIST_WITH_ADJACENCY,
        Topology::Patches => vk::PrimitiveTopology::PATCH_LIST,
    });
    let tessellation = vk::PipelineTessellationStateCreateInfo::default().patch_control_points(3);

    let y_up = recipes().any(|recipe| recipe.y_up);
    let viewports = [viewport(pass.area.extent, y_up, guest.viewport_offset())];
    let scissors = [pass.area];
    let viewport =
        vk::PipelineViewportStateCreateInfo::default().viewports(&viewports).scissors(&scissors);
    let front = match guest.front_is_counter_clockwise() {
        true => vk::FrontFace::COUNTER_CLOCKWISE,
        false => vk::FrontFace::CLOCKWISE,
    };
    let rasteriser =
        vk::PipelineRasterizationStateCreateInfo::default().front_face(front).line_width(1.0);
    let multisample =
        vk::PipelineMultisampleStateCreateInfo::default().rasterization_samples(pass.samples);

    let tests = RenderPass::tests();
    let attachments =
        pass.blending(&recipes().flat_map(|recipe| &recipe.color_outputs).collect::<Vec<_>>());
    let blend = vk::PipelineColorBlendStateCreateInfo::default().attachments(&attachments);

    let info = vk::GraphicsPipelineCreateInfo::default()
        .stages(&stages)
        .vertex_input_state(&vertex_input)
        .input_assembly_state(&assembly)
        .tessellation_state(&tessellation)
        .viewport_state(&viewport)
        .rasterization_state(&rasteriser)
        .multisample_state(&multisample)
        .depth_stencil_state(&tests)
        .color_blend_state(&blend)
        .layout(layout)
        .render_pass(pass.handle);
    // SAFETY: the layout and the attributes were made from these modules' recipes.
    unsafe { own(gpu, gpu.device.create_graphics_pipelines(Default::default(), &[info], None)) }
}

fn attributes(
    modules: &[Module],
    guest: &dyn Machine,
) -> Result<Vec<vk::VertexInputAttributeDescription>> {
    let inputs = modules.iter().flat_map(|module| &module.recipe.vertex_inputs);
    let attributes = inputs.map(|input| {
        let (location, attribute) = (input.location, guest.attribute(input)?);
        let scalar = attribute.format.texel.scalar();
        ensure!(
            scalar == input.scalar,
            "vertex input {location} is {}, not {scalar}",
            input.scalar
        );
        let (format, offset) = (attribute.format.vulkan, attribute.offset);
        Ok(vk::VertexInputAttributeDescription { location, binding: 0, format, offset })
    });
    attributes.collect()
}

fn viewport(extent: vk::Extent2D, y_up: bool, offset: f32) -> vk::Viewport {
    let (width, height) = (extent.width as f32, extent.height as f32);
    let (y, height) = if y_up { (height, -height) } else { (0.0, height) };
    vk::Viewport { x: offset, y: y + offset, width, height, min_depth: 0.0, max_depth: 1.0 }
}

/// # Safety
/// `created` is the result of making one pipeline on `gpu`.
unsafe fn own(
    gpu: &Gpu,
    created: Result<Vec<vk::Pipeline>, (Vec<vk::Pipeline>, vk::Result)>,
) -> Result<vk::Pipeline> {
    let pipelines =
        created.map_err(|(_, error)| error).context("the driver refused the pipeline")?;
    // SAFETY: as the caller promises.
    Ok(unsafe { gpu.own(pipelines[0], ash::Device::destroy_pipeline) })
}
