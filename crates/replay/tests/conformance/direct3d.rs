//! Shader Models 4 and 5.

use shaderd_guest::Stage;

use crate::checks::{check_fallbacks, check_results};
use crate::rig::{Rig, case, cases, load, spirv_tool};

/// The `fxc5` cases with or without geometry and tessellation stages.
fn fxc5(with_extra_stages: bool) -> Vec<String> {
    let is_extra = |stage| !matches!(stage, Stage::Vertex | Stage::Fragment | Stage::Compute);
    let mut names = cases("fxc5");
    names.retain(|name| load(name).stages().any(is_extra) == with_extra_stages);
    names
}

#[test]
fn direct3d_cases_give_their_expected_results() {
    let names = fxc5(false);
    let run = check_results(&names, 152);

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
    check_fallbacks(fxc5(false));
}

#[test]
fn geometry_and_tessellation_stages_are_refused_by_name() {
    let names = fxc5(true);
    let run = Rig::new().replay(&names, &[]);
    assert_eq!((names.len(), run.failed.len()), (6, 6));
    for (name, reason) in &run.failed {
        let stage = if name.contains("_gs_") { "geometry" } else { "tess_control" };
        assert!(reason.starts_with(&format!("{stage} stage: unsupported: ")), "{name}: {reason}");
    }
}

#[test]
fn stages_prewarmed_apart_are_hits_as_one_program() {
    let (rig, name) = (Rig::new(), "fxc5/basic_texture".to_owned());
    for file in ["vertex.bin", "fragment.bin"] {
        assert_eq!(
            rig.shaderd(&["prewarm", case(&name).join(file).to_str().unwrap()])["translated"],
            1
        );
    }
    assert_eq!(rig.replay(std::slice::from_ref(&name), &[]).passed, [name]);
    let stats = rig.shaderd(&["stats"]);
    assert_eq!((&stats["hits"], &stats["translations"]), (&2.into(), &2.into()));
}
