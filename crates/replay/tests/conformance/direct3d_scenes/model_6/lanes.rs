//! Waves, quads and derivatives.

use shaderd_guest::{Feature, Features};

use shaderd_replay::guests::Resource;
use shaderd_replay::vulkan::Targets;

use super::super::floats;
use super::{Scene, words};

#[test]
fn waves_combine_integers_of_64_bits() {
    let x = [0x5_ffff_ffff, 0xffff_fff0_0000_0003, 0x5_0000_0007, 0xffff_fff0_ffff_0001_u64];
    let mut scene = Scene::new();
    scene.bind("t0", Resource::Words(words(x)));
    scene.dispatch_dxil("waves");
    let product = |factors: &[u64]| factors.iter().copied().fold(1, u64::wrapping_mul);
    let expected = (0..4).flat_map(|i| {
        [
            product(&x),
            product(&x[..i]),
            x[..i].iter().copied().fold(0, u64::wrapping_add),
            x[2],
            x[1],
            x[0],
            0b0101 << (i % 2),
            if i < 2 { 1 } else { x[i - 2] },
            x.iter().map(|x| x & 0xffff_ffff).sum(),
            x[3 - i],
            2,
        ]
    });
    scene.expect(&[("dst", &words(expected))]);
}

#[test]
fn a_thread_group_has_square_quads_whether_or_not_the_host_takes_derivatives() {
    let expected = Vec::from_iter((0..48).flat_map(|i| {
        let (x, y, z) = (i % 6, i / 6 % 4, i / 24);
        [y, x, 3, 5, 20, 30, (x ^ 1) + 6 * (y ^ 1) + 24 * z, x * y + 100 * z]
    }));
    for hidden in [Features::empty(), Feature::ComputeDerivatives.into()] {
        let mut scene = Scene::without(hidden);
        scene.levels();
        scene.buffer("u0", 48 * 32);
        scene.dispatch_dxil("derivatives");

        scene.expect(&[("u0", &expected)]);
    }
}

#[test]
fn a_compute_shader_finds_its_level_of_detail() {
    let mut scene = Scene::new();
    scene.levels();
    scene.dispatch_dxil("level");
    scene.expect(&[("dst", &[2, 4])]);
}

/// The last pixel of each quad is discarded.
#[test]
fn helpers_count_in_quads_but_not_in_waves_and_leave_their_loops() {
    let mut scene = Scene::new();
    scene.cover_dxil("helpers", Targets::default());
    let expected = (0..16_u8).flat_map(|i| match (i % 2, i / 4 % 2) {
        (1, 1) => [0.0; 4],
        place => [1.0, 0.0, f32::from(i / 4) + 0.5, f32::from(place == (0, 0))],
    });
    scene.expect(&[("target", &floats(&Vec::from_iter(expected)))]);
}
