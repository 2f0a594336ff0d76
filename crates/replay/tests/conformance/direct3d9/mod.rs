//! Shader Models 1 to 3: the corpus, and assembled scenes for what the corpus cannot show.

mod arithmetic;
mod assembler;
mod decoding;
mod fixed_function;
mod flow;
mod linking;
mod scene;
mod textures;

use shaderd_guest::Stage;

use crate::checks::check_results;
use crate::rig::{Rig, case, cases, spirv_tool};

/// The locations of a module's inputs that have the `Centroid` decoration.
fn centroid_locations(listing: &str) -> Vec<u32> {
    let decorations = || listing.lines().filter_map(|line| line.trim().strip_prefix("OpDecorate "));
    let variables = decorations().filter_map(|line| line.strip_suffix(" Centroid"));
    let mut locations = Vec::from_iter(variables.map(|variable| {
        let start = format!("{variable} Location ");
        decorations().find_map(|line| line.strip_prefix(&start)?.parse().ok()).unwrap()
    }));
    locations.sort_unstable();
    locations
}

#[test]
fn cases_give_their_expected_results_and_keep_their_centroids() {
    let run = check_results(&cases("fxc3"), 23);

    // With one sample in a pixel, a lost centroid does not change the result.
    for (name, locations) in [
        // `dcl_centroid t0` and the colour `v1`, but not `t5`.
        ("hlsl_sm2_centroid", &[0, 9][..]),
        // `texcoord3_centroid`, `color1` and `blendweight2_centroid`, but not `normal`.
        ("hlsl_sm3_centroid", &[3, 9, 25]),
        // Both colours, which ps_1_x does not declare, but neither texture coordinate.
        ("hlsl_ps11_combiners", &[8, 9]),
        ("hlsl_sm3_flow", &[]),
    ] {
        let module = run.module(&format!("fxc3/{name}"), Stage::Fragment);
        let listing = spirv_tool("spirv-dis", &[], &module).unwrap();
        assert_eq!(centroid_locations(&listing), locations, "{name}");
    }
}

#[test]
fn cases_give_the_same_results_with_no_feature_of_the_host() {
    let names = cases("fxc3");
    let run = Rig::new().replay(&names, &["--vulkan", "1.1", "--without", "all"]);
    assert_eq!(run.passed, names, "{:?}", run.failed);
    run.assert_valid("vulkan1.1");
}

#[test]
fn stages_prewarmed_apart_are_hits_as_one_program() {
    let names = ["fxc3/hlsl_sm3_centroid", "fxc3/hlsl_ps11_reflect", "fxc3/hlsl_sm3_textures"];
    let (rig, names) = (Rig::new(), names.map(str::to_owned));
    for name in &names {
        assert_eq!(rig.shaderd(&["prewarm", case(name).to_str().unwrap()])["translated"], 2);
    }
    assert_eq!(rig.replay(&names, &[]).passed, names);
    assert_eq!(rig.shaderd(&["stats"])["translations"], 6);
}
