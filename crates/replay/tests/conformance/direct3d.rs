//! Shader Models 4 and 5.

use std::collections::HashSet;

use shaderd_guest::Stage;

use crate::checks::{check_fallbacks, check_results};
use crate::rig::{Rig, case, cases, load, spirv_tool};

#[test]
fn direct3d_cases_give_their_expected_results() {
    let names = cases("fxc5");
    let run = check_results(&names, 158);

    // With one sample in a pixel, a lost centroid does not change the result.
    let centroid = names.iter().filter(|name| load(name).program.tags.contains(&"centroid".into()));
    let centroid: Vec<_> = centroid.filter(|name| run.passed.contains(name)).collect();
    assert!(!centroid.is_empty());
    for name in centroid {
        let text = spirv_tool("spirv-dis", &[], &run.module(name, Stage::Fragment)).unwrap();
        let decorates = |line: &str| line.contains("Decorate") && line.ends_with(" Centroid");
        assert!(text.lines().any(decorates), "{name} has no Centroid decoration");
    }
}

#[test]
fn direct3d_cases_give_the_same_results_through_the_fallbacks() {
    check_fallbacks([cases("fxc5"), cases("fxc51")].concat());
}

#[test]
fn ranges_give_their_expected_results_and_mark_what_is_not_uniform() {
    let run = check_results(&cases("fxc51"), 8);
    for name in &run.passed {
        let case = load(name);
        let text = spirv_tool("spirv-dis", &[], &run.module(name, case.stages().last().unwrap()));
        let marked = check_non_uniform(&text.unwrap());
        assert_eq!(marked > 0, case.program.tags.contains(&"nonuniform".into()), "{name}");
    }
}

/// Every pointer, image and sampler that is made from a marked value must be marked. Returns how
/// many values are.
fn check_non_uniform(listing: &str) -> usize {
    let lines: Vec<Vec<_>> =
        listing.lines().map(|line| line.split_whitespace().collect()).collect();
    let (mut marked, mut opaque) = (HashSet::new(), HashSet::new());
    for line in &lines {
        match line[..] {
            ["OpDecorate", id, "NonUniform"] => _ = marked.insert(id),
            [
                id,
                "=",
                "OpTypePointer" | "OpTypeImage" | "OpTypeSampler" | "OpTypeSampledImage",
                ..,
            ] => {
                opaque.insert(id);
            }
            [id, "=", _, ty, ref operands @ ..] if opaque.contains(ty) => {
                let inherits = operands.iter().any(|operand| marked.contains(operand));
                assert_eq!(marked.contains(id), inherits, "{line:?}");
            }
            _ => {}
        }
    }
    marked.len()
}

#[test]
fn stages_prewarmed_apart_are_hits_as_one_program() {
    for name in
        ["fxc5/hlsl_tess_quads", "fxc5/hlsl_gs_stream", "fxc51/hlsl_sm51_nonuniform_textures"]
    {
        let (rig, stages) = (Rig::new(), load(name).stages().collect::<Vec<_>>());
        for stage in &stages {
            let file = case(name).join(format!("{stage}.bin"));
            assert_eq!(rig.shaderd(&["prewarm", file.to_str().unwrap()])["translated"], 1);
        }
        assert_eq!(rig.replay(&[name.to_owned()], &[]).passed, [name]);
        let stats = rig.shaderd(&["stats"]);
        assert_eq!([&stats["hits"], &stats["translations"]], [stages.len(); 2], "{name}");
    }
}
