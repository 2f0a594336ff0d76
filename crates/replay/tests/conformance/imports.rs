//! What a pre-warm made of an emulator's cache is what a running game then gets.

use crate::rig::{Rig, case};

const COMPUTE: [&str; 5] =
    ["basic_compute", "array_constant", "group_ids_3d", "image_store", "texture_compute"];
const GRAPHICS: [&str; 7] = [
    "basic_triangles",
    "basic_texture",
    "texture_size",
    "frag_discard",
    "game_shadow_pcf",
    "geometry_amplify",
    "tess_triangles",
];

/// The cases that draw rightly, but only after a translation.
fn misses_after(sample: &str, programs: &[&'static str]) -> Vec<&'static str> {
    let rig = Rig::new();
    // So that the device's own host is in use. This case is in no sample.
    rig.replay(&["uam/int_logic".to_owned()], &[]).assert_no_failure();
    let report = rig.shaderd(&["prewarm", case("../dumps").join(sample).to_str().unwrap()]);
    assert_eq!(report["failed"], 0, "{report}");

    let misses = || rig.shaderd(&["stats"])["misses"].clone();
    let is_missed = |name: &&str| {
        let (before, run) = (misses(), rig.replay(&[format!("uam/{name}")], &[]));
        run.assert_no_failure();
        assert_eq!(run.passed.len(), 1);
        misses() != before
    };
    programs.iter().copied().filter(is_missed).collect()
}

fn assert_all_hit(sample: &str) {
    assert_eq!(misses_after(sample, &[&COMPUTE[..], &GRAPHICS].concat()), [""; 0], "{sample}");
}

#[test]
fn ryujinxs_caches_are_hits() {
    assert_all_hit("ryujinx-cache/brotli");
    assert_all_hit("ryujinx-cache/deflate");
}

#[test]
fn the_yuzu_familys_vulkan_caches_are_hits() {
    for fork in ["yuzu", "sudachi", "eden"] {
        assert_all_hit(&format!("yuzu-cache/{fork}/vulkan.bin"));
    }
}

#[test]
fn the_yuzu_familys_opengl_caches_are_hits() {
    for fork in ["yuzu", "eden"] {
        assert_all_hit(&format!("yuzu-cache/{fork}/opengl.bin"));
    }
}

#[test]
fn stages_that_were_dumped_alone_are_hits_where_the_guesses_are_right() {
    assert_eq!(misses_after("ryujinx-dump", &GRAPHICS), ["texture_size"]);
    assert_eq!(misses_after("dksh", &COMPUTE), ["image_store"]);
}
