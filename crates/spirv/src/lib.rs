//! Writes structured IR as SPIR-V, with the recipe that goes with it.
//!
//! Every module is SPIR-V 1.3, with extensions for what came later. All of Vulkan 1.1 to 1.4
//! accepts that, so a host's version never makes a variant.

mod arithmetic;
mod arrays;
mod body;
mod booleans;
mod capabilities;
mod classes;
mod declarations;
mod entry_point;
mod images;
mod longs;
mod memory;
mod ports;
mod primitives;
mod residency;
mod resources;
mod subgroups;
mod words;

use rspirv::binary::Disassemble;
use shaderd_guest::{Failure, Recipe, Recorder};
use shaderd_ir::Module;

use crate::body::Writer;

/// The function must be structured, and free of variables.
pub fn write(module: &Module, recorder: &mut Recorder) -> Result<shaderd_guest::Module, Failure> {
    let mut writer = Writer::new(module, recorder);
    let main = writer.function()?;
    writer.entry_point(main);
    let bindings = writer.finish_resources()?;

    let Writer { declare, code, recorder, mut recipe, .. } = writer;
    let features = declare.features;
    features.iter().try_for_each(|feature| recorder.require(feature))?;
    recipe.vertex_inputs.sort_unstable_by_key(|input| input.location);
    recipe.color_outputs.sort_unstable_by_key(|output| output.location);
    let recipe = Recipe {
        bindings,
        features,
        subgroup_size: module.modes.subgroup_size,
        workgroup_size: module.modes.workgroup_size,
        y_up: module.modes.y_up,
        inexact: module.modes.inexact,
        ..recipe
    };

    Ok(shaderd_guest::Module { stage: module.stage, spirv: declare.assemble(&code).into(), recipe })
}

/// A module as text.
pub fn disassemble(spirv: &[u8]) -> Result<String, Failure> {
    let module = rspirv::dr::load_bytes(spirv);
    Ok(module.map_err(|error| Failure::malformed(error.to_string()))?.disassemble())
}
