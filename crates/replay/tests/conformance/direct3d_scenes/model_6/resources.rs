//! Heaps, kinds of image that the corpus's inputs lack, and a pixel's other outputs.

use shaderd_guest::{Feature, HeapView, Slot};
use shaderd_replay::corpus::Usage;

use shaderd_replay::vulkan::Targets;

use super::super::{floats, texels};
use super::{Scene, words};

#[test]
fn one_heap_holds_counters_and_images_of_several_formats() {
    let name = |view: HeapView, index| Slot { index, ..view.slot() }.to_string();
    let [list, counter] = [HeapView::StorageBuffer, HeapView::Counter].map(|view| name(view, 1));
    let images = [2, 3, 4].map(|index| name(HeapView::StorageImage, index));
    let mut scene = Scene::new();
    scene.buffer(&list, 20);
    scene.buffer(&counter, 4);
    scene.image(&images[0], "R32_UINT", Usage::Storage, |_| {});
    scene.image(&images[1], "R32G32_UINT", Usage::Storage, |_| {});
    scene.image(&images[2], "R32_FLOAT", Usage::Storage, |image| image.texels = texels([1.5; 4]));
    scene.dispatch_dxil("heaps");
    scene.expect(&[
        (&list, &[7, 7, 7, 7, 0]),
        (&counter, &[4]),
        (&images[0], &[0, 6, 0]),
        (&images[1], &[0, 9, 1, 9, 2, 9, 3, 9]),
        (&images[2], &floats(&[2.5; 4])),
        ("dst", &floats(&[1.5; 4])),
    ]);
}

#[test]
fn texels_of_64_bits_are_stored_updated_and_loaded() {
    let mut scene = Scene::new();
    scene.image("u1", "R64_UINT", Usage::Storage, |_| {});
    scene.dispatch_dxil("long_texels");
    scene.expect(&[("dst", &words([0x3_0000_0006, 0x6_0000_0003, 0, 0]))]);
}

#[test]
fn a_shader_that_runs_once_a_sample_knows_the_pattern_and_its_pixel() {
    let mut scene = Scene::new();
    scene.image("target", "R32G32B32A32_FLOAT", Usage::Color, |image| image.samples = 4);
    scene.image("t0", "R32_FLOAT", Usage::Texture, |image| image.samples = 4);
    scene.cover_dxil("samples", Targets::default());
    let pattern = [[-2_i32, -6], [6, -2], [-6, 2], [2, 6]];
    let expected =
        (0..4).flat_map(|sample| [pattern[sample], pattern[3 - sample], [44, 4], [5, 4]]);
    scene.expect(&[("dst", &Vec::from_iter(expected.flatten().map(|word| word as u32)))]);
}

#[test]
fn depth_and_coverage_are_written_and_a_minimum_precision_keeps_its_sign() {
    let mut scene = Scene::new();
    scene.image("target", "R32G32B32A32_SINT", Usage::Color, |_| {});
    scene.image("depth", "D32_FLOAT", Usage::DepthStencil, |_| {});
    scene.cover_dxil("depth", Targets { depth_stencil: Some("depth"), ..Targets::default() });
    scene.expect(&[
        ("target", &[0, 0, 0, 0, !0, 0, 0, 0, 0]),
        ("depth", &floats(&[0.75, 0.75, 0.0, 0.0])),
    ]);
}

#[test]
fn a_read_says_whether_its_tile_is_mapped_and_keeps_to_its_clamp() {
    for (is_mapped, expected) in [(true, [6, 20, 1, 1]), (false, [0; 4])] {
        let mut scene = Scene::new();
        scene.lacking = (Feature::Residency - scene.gpu.host().features).iter().next();
        scene.image("t0", "R32_FLOAT", Usage::Sparse { is_mapped }, |image| {
            image.levels = 2;
            image.texels = texels((1..=20_u8).map(f32::from));
        });
        scene.dispatch_dxil("tiled");
        scene.expect(&[("dst", &expected)]);
    }
}
