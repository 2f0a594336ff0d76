//! Runs modules on a Vulkan device, knowing nothing of them but their recipes.

mod commands;
mod descriptors;
mod features;
mod gpu;
mod job;
mod pipeline;
mod resources;
mod targets;

use anyhow::{Context, Result};
use ash::vk;
use shaderd_guest::{Module, Stage};

use self::commands::Commands;
use self::descriptors::DescriptorSets;
pub use self::gpu::{Gpu, Restrictions};
pub use self::job::Job;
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
    Job::new(gpu, &pass, &mut resources)?.record(&commands, 1)?;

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
    for pass in passes {
        Job::new(gpu, pass, &mut resources)?.record(&commands, 1)?;
    }
    let results =
        results.iter().map(|name| resources.read_back(name)).collect::<Result<Vec<_>>>()?;
    commands.submit_and_wait().context("the device did not finish")?;
    results.iter().map(|result| result.read(gpu)).collect()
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
