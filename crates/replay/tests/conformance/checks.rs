//! What every guest's cases must do.

use std::collections::BTreeSet;

use crate::rig::{Rig, Run, report_skipped};

/// No translation can do without these. Every other feature must have a fallback.
const ESSENTIAL: &[&str] = &[
    // Vulkan has a fragment's primitive id only with this.
    "geometry",
    "float64",
    "cube_array",
    "gather_extended",
    "clip_distance",
    "cull_distance",
    "sample_shading",
    "vertex_stores",
    "fragment_stores",
    "tessellation",
    "dynamic_indexing",
    "unbounded_arrays",
    "non_uniform_indexing",
    "non_uniform_constants",
    // Direct3D 12 offers these only where the device has them.
    "int64",
    "buffer_atomics64",
    "shared_atomics64",
    "subgroup_arithmetic",
    "subgroup_ballot",
    "subgroup_quad",
    "subgroup_shuffle",
];

pub fn check_results(names: &[String], count: usize) -> Run {
    assert_eq!(names.len(), count);
    let run = Rig::new().replay(names, &[]);
    run.assert_no_failure();
    report_skipped(&run.skipped);
    run.assert_valid("vulkan1.3");
    run
}

/// Starts from Vulkan 1.1 with no feature, and gives back only those that cases are skipped for.
pub fn check_fallbacks(mut names: Vec<String>) {
    let rig = Rig::new();
    let mut shown = BTreeSet::new();
    while !names.is_empty() {
        let hidden = shaderd_guest::Features::all().iter().map(|feature| feature.to_string());
        let hidden: Vec<_> = hidden.filter(|feature| !shown.contains(feature)).collect();
        let run = rig.replay(&names, &["--vulkan", "1.1", "--without", &hidden.join(",")]);
        run.assert_no_failure();
        run.assert_valid("vulkan1.1");

        let (lacking, wanted): (Vec<_>, Vec<_>) =
            run.skipped.into_iter().partition(|(_, feature)| shown.contains(feature));
        report_skipped(&lacking);
        for (name, feature) in &wanted {
            assert!(ESSENTIAL.contains(&feature.as_str()), "{name} has no fallback for {feature}");
        }
        shown.extend(wanted.iter().map(|(_, feature)| feature.clone()));
        names = wanted.into_iter().map(|(name, _)| name).collect();
    }
    assert!(shown.contains("float64"), "hiding a feature had no effect");
}
