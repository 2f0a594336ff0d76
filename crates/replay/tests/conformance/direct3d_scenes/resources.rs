//! Kinds of resource that the corpus's inputs lack, and class linkage.

use shaderd_guest::Feature;
use shaderd_replay::corpus::{ImageKind, Usage};
use shaderd_replay::guests::Resource;

use super::samples::{CLASSES, TILED};
use super::{Scene, floats, texels};

#[test]
fn textures_of_one_dimension_are_loaded_sampled_and_measured() {
    let mut scene = Scene::new();
    for (name, layers) in [("t0", 1), ("t1", 2)] {
        scene.image(name, "R32_FLOAT", Usage::Texture, |image| {
            (image.kind, image.height, image.layers, image.levels) =
                (ImageKind::Line, 1, layers, 2);
            image.texels = texels((10..22_u8).map(f32::from));
        });
    }
    scene.dispatch(
        "cs_5_0; dcl_resource:2 t0, 0x5555; dcl_resource:7 t1, 0x5555; dcl_sampler s0; dcl_uav_raw u0; dcl_thread_group 1, 1, 1;
         ld r0.x, l(1,7,7,1), t0.x; ld r0.y, l(2,1,7,0), t1.x; sample_l r0.z, l(0.9,7.0,0,0), t0.x, s0, l(0);
         sample_d r0.w, l(0.1,1.0,0,0), t1.x, s0, l(0.5,0,0,0), l(0,0,0,0); store_raw u0.xyzw, l(0), r0.xyzw;
         resinfo r0.xyzw, l(1), t1.xyzw; store_raw u0.xyzw, l(16), r0.xyzw; ret",
    );
    scene.expect(&[("dst", &floats(&[15.0, 16.0, 13.0, 20.0, 2.0, 2.0, 0.0, 2.0]))]);
}

#[test]
fn views_of_every_shape_are_written_and_read_at_their_own_address() {
    // The declaration's dimension, the image's kind, height, depth and layers, and where (3, 1, 1) is.
    let shapes = [
        (2, ImageKind::Line, [1, 1, 1], 3),
        (7, ImageKind::Line, [1, 1, 2], 7),
        (8, ImageKind::Flat, [4, 1, 2], 23),
        (5, ImageKind::Volume, [2, 2, 1], 15),
    ];
    for (dimension, kind, extent, place) in shapes {
        let mut scene = Scene::new();
        scene.image("u1", "R32_UINT", Usage::Storage, |image| {
            (image.kind, [image.height, image.depth, image.layers]) = (kind, extent);
        });
        scene.dispatch(&format!(
            "cs_5_0; dcl_uav_raw u0; dcl_uav_typed:{dimension} u1, 0x4444; dcl_thread_group 1, 1, 1; mov r1.xyzw, l(3,1,1,0);
             store_uav_typed u1.xyzw, r1.xyzw, l(40,0,0,0); atomic_iadd u1, r1.xyzw, l(2); ld_uav_typed r0.x, r1.xyzw, u1.x;
             store_raw u0.x, l(0), r0.x; ret"
        ));
        scene.expect(&[("dst", &[42]), ("u1", &[vec![0; place], vec![42]].concat())]);
    }
}

/// Both images are sparse: the lavapipe of Mesa 26.2 crashes when asked for the status of another.
#[test]
fn a_read_says_whether_its_tile_is_mapped_and_keeps_to_its_clamp() {
    let mapped = [floats(&[1.0, 11.0, 20.0]), vec![u32::MAX; 3]].concat();
    for (is_mapped, expected) in [(true, &mapped[..]), (false, &[0; 6])] {
        let mut scene = Scene::new();
        scene.lacking = (Feature::Residency - scene.gpu.host().features).iter().next();
        scene.image("t0", "R32_FLOAT", Usage::Sparse { is_mapped }, |image| {
            image.levels = 2;
            image.texels = texels((1..=20_u8).map(f32::from));
        });
        scene.dispatch(TILED);
        scene.expect(&[("dst", expected)]);
    }
}

#[test]
fn one_module_calls_whichever_classes_are_bound() {
    // Constant buffer, offset, texture, sampler and function table.
    let [adds_4, adds_8, times_5, times_7] =
        [[0, 0, 0, 0, 0], [9, 1, 0, 0, 2], [0, 0, 0, 0, 1], [0, 0, 100, 0, 1]];
    for (instances, expected) in
        [([adds_4, times_7], 49.0), ([times_5, adds_8], 23.0), ([adds_8, adds_4], 15.0)]
    {
        let mut scene = Scene::new();
        let words = instances.iter().flat_map(|instance| instance.iter().copied().chain([0; 3]));
        scene.bind("b16", Resource::Words(words.collect()));
        for (name, word, value) in [("b0", 6, 4.0), ("b9", 10, 8.0)] {
            scene.bind(name, Resource::Words([vec![0; word], floats(&[value, 0.0])].concat()));
        }
        for (name, value) in [("t0", 5.0), ("t100", 7.0)] {
            scene.image(name, "R32_FLOAT", Usage::Texture, |image| {
                image.texels = texels([value; 16])
            });
        }
        scene.dispatch(CLASSES);
        scene.expect(&[("dst", &floats(&[expected]))]);
    }
}

#[test]
fn the_cycle_counter_advances() {
    let mut scene = Scene::new();
    scene.dispatch(
        "cs_5_0; dcl_uav_raw u0; dcl_thread_group 1, 1, 1; mov r0.x, cyclecounter.x;
         loop; imm_atomic_iadd r1.x, u0, l(4), l(1); uge r1.x, r1.x, l(20000); breakc_nz r1.x; endloop;
         ine r0.x, r0.x, cyclecounter.x; store_raw u0.x, l(0), r0.x; ret",
    );
    scene.expect(&[("dst", &[u32::MAX])]);
}
