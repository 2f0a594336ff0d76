//! Shader Model 6.

use shaderd_replay::corpus::Work;

use crate::checks::{check_fallbacks, check_results};
use crate::rig::{Rig, cases, load};

fn model_6_cases() -> Vec<String> {
    cases("dxc").into_iter().filter(|name| name.starts_with("dxc/sm6_")).collect()
}

#[test]
fn dxil_cases_give_their_expected_results() {
    check_results(&cases("dxc"), 186);
}

/// Lavapipe 26.2 crashes in its blending code at this width, whatever the shader, so the draws are
/// left out.
#[test]
fn what_shader_model_6_adds_gives_the_same_results_on_subgroups_of_16() {
    let mut names = model_6_cases();
    names.retain(|name| matches!(load(name).program.work, Work::Compute { .. }));
    let run = Rig::new().with_variable("LP_NATIVE_VECTOR_WIDTH", "512").replay(&names, &[]);
    run.assert_no_failure();
    assert_eq!((run.passed.len(), &run.passed), (17, &names));
}

#[test]
fn what_shader_model_6_adds_gives_the_same_results_through_the_fallbacks() {
    let others =
        ["dxc/frag_discard", "dxc/hlsl_doubles", "dxc/hlsl_edge_range", "dxc/hlsl_typed_image"];
    check_fallbacks([model_6_cases(), others.map(String::from).into()].concat());
}
