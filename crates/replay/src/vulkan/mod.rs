//! Runs modules on a Vulkan device, knowing nothing of them but their recipes.

mod commands;
mod descriptors;
mod features;
mod gpu;
mod pipeline;
mod resources;
mod targets;

use anyhow::{Context, Result, ensure};
use ash::vk;
use shaderd_guest::{Module, RuntimeValue, Stage};

use self::commands::Commands;
use self::descriptors::DescriptorSets;
pub use self::gpu::{Gpu, Restrictions};
use self::pipeline::PushConstants;
use self::resources::Resources;
use self::targets::RenderPass;
pub use self::targets::Targets;
use crate::corpus::{Inputs, Program, Work};
use crate::guests::Machine;

/// One draw or dispatch.
pub struct Pass<'a> {
    pub modules: &'a [Module],
    pub guest: &'a dyn Machine,
    pub work: Work,
    pub targets: Targets<'a>,
}

/// Draws or dispatches once, and returns the bytes of the program's result.
pub fn execute(
    gpu: &Gpu,
    modules: &[Module],
    guest: &dyn Machine,
    program: &Program,
    inputs: &Inputs,
) -> Result<Vec<u8>> {
    let commands = Commands::begin(gpu)?;
    let mut resources = Resources::new(gpu, &commands, inputs);
    let pass = Pass { modules, guest, work: program.work, targets: Targets::default() };
    record(gpu, &commands, &mut resources, &pass)?;

    let result = resources.read_back(&program.result)?;
    let copy = resources.joined_copy(&program.result);
    commands.submit_and_wait().context("the device did not finish")?;
    let mut bytes = result.read(gpu)?;
    if let Some((joined, start)) = copy {
        // One stage may have written the copy, and another the buffer itself.
        let versions =
            inputs.buffer(&program.result)?.iter().zip(joined.read(gpu)?.split_off(start));
        for (byte, (&old, new)) in bytes.iter_mut().zip(versions) {
            *byte = if old == new { *byte } else { new };
        }
    }
    Ok(bytes)
}

/// Runs passes in turn, and returns the bytes of the named buffers and images.
pub fn execute_all(
    gpu: &Gpu,
    passes: &[Pass<'_>],
    inputs: &Inputs,
    results: &[&str],
) -> Result<Vec<Vec<u8>>> {
    let commands = Commands::begin(gpu)?;
    let mut resources = Resources::new(gpu, &commands, inputs);
    passes.iter().try_for_each(|pass| record(gpu, &commands, &mut resources, pass))?;
    let results =
        results.iter().map(|name| resources.read_back(name)).collect::<Result<Vec<_>>>()?;
    commands.submit_and_wait().context("the device did not finish")?;
    results.iter().map(|result| result.read(gpu)).collect()
}

fn record(
    gpu: &Gpu,
    commands: &Commands<'_>,
    resources: &mut Resources<'_>,
    &Pass { modules, guest, work, targets }: &Pass<'_>,
) -> Result<()> {
    for Module { stage, recipe, .. } in modules {
        let lacking = recipe.features - gpu.host().features;
        ensure!(lacking.is_empty(), "the {stage} module needs {lacking}, which was not offered");
    }

    let sets = DescriptorSets::new(gpu, modules, guest, resources)?;
    let private_data = private_data(modules, guest);
    let layout = pipeline::layout(gpu, &sets, &private_data)?;

    match work {
        Work::Compute { groups } => {
            let pipeline = pipeline::compute(gpu, layout, modules)?;
            commands.bind(vk::PipelineBindPoint::COMPUTE, pipeline, layout, &sets, &private_data);
            commands.dispatch(groups);
        }
        Work::Graphics { vertices, instances, topology } => {
            let pass = RenderPass::new(gpu, resources, targets)?;
            let pipeline =
                pipeline::graphics(gpu, layout, modules, guest, &pass, topology, resources.inputs)?;
            let vertex_buffer = resources.buffer("vertices")?;
            commands.bind(vk::PipelineBindPoint::GRAPHICS, pipeline, layout, &sets, &private_data);
            commands.draw(&pass, vertex_buffer.handle, vertices, instances)?;
        }
    }
    Ok(())
}

/// The values that the recipes ask for. Every draw here starts at 0.
fn private_data(modules: &[Module], guest: &dyn Machine) -> PushConstants {
    let words = modules.iter().flat_map(|module| &module.recipe.private_data);
    let plain = |value| match value {
        RuntimeValue::BaseVertex | RuntimeValue::BaseInstance => 0,
        RuntimeValue::SampleCount => 1,
        RuntimeValue::RenderScale | RuntimeValue::PointSize => 1.0_f32.to_bits(),
        RuntimeValue::AlphaReference | RuntimeValue::WindowHeight => 0,
    };
    let value = |value| guest.runtime_value(value).unwrap_or_else(|| plain(value));
    words.map(|word| (word.offset, value(word.value))).collect()
}

fn stage_flag(stage: Stage) -> vk::ShaderStageFlags {
    match stage {
        Stage::VertexA | Stage::Vertex => vk::ShaderStageFlags::VERTEX,
        Stage::TessControl => vk::ShaderStageFlags::TESSELLATION_CONTROL,
        Stage::TessEval => vk::ShaderStageFlags::TESSELLATION_EVALUATION,
        Stage::Geometry => vk::ShaderStageFlags::GEOMETRY,
        Stage::Fragment => vk::ShaderStageFlags::FRAGMENT,
        Stage::Compute => vk::ShaderStageFlags::COMPUTE,
    }
}
