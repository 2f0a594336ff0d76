//! A miniature emulator: it runs one draw or dispatch of guest shaders, and checks the result.
//!
//! [`replay`] is all that a client of shaderd does, in order. [`corpus`] reads a case, [`guests`]
//! holds what an emulator knows of each guest's state, and [`vulkan`] follows the recipes.

pub mod corpus;
pub mod glsl;
pub mod guests;
#[allow(unsafe_code)]
pub mod vulkan;

use std::path::Path;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use shaderd_client::{Client, Error, Lookup, StageFailure};
use shaderd_guest::{Failure, Feature, Module, Request};

use crate::corpus::Case;
use crate::vulkan::Gpu;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Verdict {
    Pass,
    Fail(String),
    /// The case needs a feature that the device lacks.
    Skip(Feature),
}

/// Runs a case. With `spirv_out`, each module is first written to `SPIRV_OUT.STAGE.spv`.
pub async fn replay(
    client: &Client,
    gpu: &Gpu,
    case: &Case,
    spirv_out: Option<&Path>,
) -> Result<Verdict> {
    let guest = guests::load(case)?;

    let shaders = case.shaders()?.into_iter().map(|whole| guest.first_window(whole));
    let request = Request { host: gpu.host(), ..Request::new(shaders.collect()) };
    let mut lookup = Lookup::new(request);
    let answer = |stage, question: &_| guest.answer(stage, question);
    let outputs = match client.resolve(&mut lookup, answer).await {
        Err(Error::Failed(StageFailure {
            failure: Failure { missing_feature: Some(feature), .. },
            ..
        })) => return Ok(Verdict::Skip(feature)),
        outputs => outputs?,
    };
    let modules: Vec<Module> = outputs.into_iter().flat_map(|output| output.modules).collect();

    if let Some(stem) = spirv_out {
        modules.iter().try_for_each(|module| save(module, stem))?;
    }
    let result = vulkan::execute(gpu, &modules, guest.as_ref(), &case.program, &case.inputs)?;
    Ok(case.program.mismatch(&result).map_or(Verdict::Pass, Verdict::Fail))
}

fn save(module: &Module, stem: &Path) -> Result<()> {
    let mut path = stem.as_os_str().to_owned();
    path.push(format!(".{}.spv", module.stage));
    std::fs::write(&path, &module.spirv).with_context(|| format!("cannot write {path:?}"))
}
