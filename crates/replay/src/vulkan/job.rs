//! A draw or a dispatch with all that it binds, ready to be recorded.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use ash::vk;
use shaderd_guest::{Module, RuntimeValue};

use super::{Commands, DescriptorSets, Gpu, Pass, PushConstants, RenderPass, Resources, pipeline};
use crate::corpus::{Inputs, Work};
use crate::guests::Machine;

pub struct Job<'a> {
    gpu: &'a Gpu,
    pipeline: vk::Pipeline,
    layout: vk::PipelineLayout,
    sets: DescriptorSets,
    private_data: PushConstants,
    launch: Launch,
}

enum Launch {
    Dispatch([u32; 3]),
    Draw { pass: RenderPass, buffer: vk::Buffer, vertices: u32, instances: u32 },
}

impl<'a> Job<'a> {
    pub(super) fn new(
        gpu: &'a Gpu,
        &Pass { modules, guest, work, targets }: &Pass<'_>,
        resources: &mut Resources<'_>,
    ) -> Result<Self> {
        for Module { stage, recipe, .. } in modules {
            let lacking = recipe.features - gpu.host().features;
            ensure!(
                lacking.is_empty(),
                "the {stage} module needs {lacking}, which was not offered"
            );
        }
        let sets = DescriptorSets::new(gpu, modules, guest, resources)?;
        let private_data = private_data(modules, guest);
        let layout = pipeline::layout(gpu, &sets, &private_data)?;
        let (pipeline, launch) = match work {
            Work::Compute { groups } => {
                (pipeline::compute(gpu, layout, modules)?, Launch::Dispatch(groups))
            }
            Work::Graphics { vertices, instances, topology } => {
                let (pass, inputs) = (RenderPass::new(gpu, resources, targets)?, resources.inputs);
                let pipeline =
                    pipeline::graphics(gpu, layout, modules, guest, &pass, topology, inputs)?;
                let buffer = resources.buffer("vertices")?.handle;
                (pipeline, Launch::Draw { pass, buffer, vertices, instances })
            }
        };
        Ok(Self { gpu, pipeline, layout, sets, private_data, launch })
    }

    /// A job for each pass, with the resources already uploaded. They share those, since where a
    /// buffer lies in memory can change a job's time by a half.
    pub fn prepare(gpu: &'a Gpu, passes: &[Pass<'_>], inputs: &Inputs) -> Result<Vec<Self>> {
        let commands = Commands::begin(gpu)?;
        let mut resources = Resources::new(gpu, &commands, inputs);
        let jobs = passes.iter().map(|pass| Self::new(gpu, pass, &mut resources));
        let jobs = jobs.collect::<Result<_>>()?;
        commands.submit_and_wait()?;
        Ok(jobs)
    }

    /// Copies are further instances of a draw, or further layers of a dispatch's groups.
    pub(super) fn record(&self, commands: &Commands<'_>, copies: u32) -> Result<()> {
        let bind = |point| {
            commands.bind(point, self.pipeline, self.layout, &self.sets, &self.private_data)
        };
        match self.launch {
            Launch::Dispatch([x, y, z]) => {
                bind(vk::PipelineBindPoint::COMPUTE);
                commands.dispatch([x, y, z * copies]);
            }
            Launch::Draw { ref pass, buffer, vertices, instances } => {
                bind(vk::PipelineBindPoint::GRAPHICS);
                commands.draw(pass, buffer, vertices, instances * copies)?;
            }
        }
        Ok(())
    }

    /// As many as every device can dispatch.
    pub fn most_copies(&self) -> u32 {
        let (Launch::Dispatch([.., count]) | Launch::Draw { instances: count, .. }) = self.launch;
        u32::from(u16::MAX) / count.max(1)
    }

    /// Runs so many copies, between two of the device's timestamps.
    pub fn time(&self, copies: u32) -> Result<Duration> {
        let (tick, bits) = self.gpu.clock.context("the device has no timestamps")?;
        let commands = Commands::begin(self.gpu)?;
        let pool = commands.between_timestamps(|| self.record(&commands, copies))?;
        commands.submit_and_wait().context("the device did not finish")?;
        let (mut ticks, flags) =
            ([0_u64; 2], vk::QueryResultFlags::TYPE_64 | vk::QueryResultFlags::WAIT);
        // SAFETY: the pool has these two queries, and both were written.
        unsafe { self.gpu.device.get_query_pool_results(pool, 0, &mut ticks, flags)? };
        let elapsed = ticks[1].wrapping_sub(ticks[0]) & u64::MAX >> (64 - bits);
        Ok(Duration::from_nanos((elapsed as f64 * f64::from(tick)) as u64))
    }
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
