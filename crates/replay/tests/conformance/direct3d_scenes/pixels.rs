//! A pixel shader's targets and samples.

use shaderd_guest::{Answer, Fact, Question, Setting};
use shaderd_replay::corpus::{Topology, Usage, Work};
use shaderd_replay::vulkan::Targets;

use super::assembler::{assemble, assemble_with};
use super::{COVER, SIDE, Scene, floats};

/// The standard pattern of four samples, from the pixel's centre.
const SAMPLES: [[f32; 2]; 4] = [[-0.125, -0.375], [0.375, -0.125], [-0.375, 0.125], [0.125, 0.375]];

#[test]
fn each_target_gets_its_own_register_and_type() {
    let mut scene = Scene::new();
    scene.image("unwritten", "R32_FLOAT", Usage::Color, |_| {});
    scene.image("signed", "R32G32_SINT", Usage::Color, |_| {});
    let text = "ps_5_0; dcl_output o0.xyzw; dcl_output o2.xy; mov o0.xyzw, l(1.0,2.0,3.0,4.0); mov o2.xy, l(-7,9,0,0); ret";
    scene.add(
        vec![assemble(COVER), assemble_with(text, &[], &[("SV_Target", 2, 2, 3)])],
        Work::Graphics { vertices: 3, instances: 1, topology: Topology::Triangles },
        Targets { colors: &["target", "unwritten", "signed"], ..Targets::default() },
    );
    scene.expect(&[
        ("target", &floats(&[1.0, 2.0, 3.0, 4.0])),
        ("unwritten", &[0]),
        ("signed", &[-7_i32 as u32, 9]),
    ]);
}

#[test]
fn the_second_output_is_the_second_source_of_blending() {
    let mut scene = Scene::new();
    scene
        .facts
        .push(Fact::new(Question::Setting(Setting::DualSourceBlend), Answer::Words(vec![1])));
    scene.cover(
        "ps_5_0; dcl_output o0.xyzw; dcl_output o1.xyzw; mov o0.xyzw, l(1.0,1.0,0.5,0.5); mov o1.xyzw, l(0.5,0.25,0.25,1.0); ret",
        Targets { dual_source: true, ..Targets::default() },
    );
    scene.expect(&[("target", &floats(&[0.5, 0.25, 0.125, 0.5]))]);
}

fn with_depth_stencil(format: &str) -> (Scene, Targets<'static>) {
    let mut scene = Scene::new();
    scene.image("depth", format, Usage::DepthStencil, |_| {});
    (scene, Targets { depth_stencil: Some("depth"), ..Targets::default() })
}

#[test]
fn each_depth_output_replaces_the_depth() {
    for (register, start) in
        [("depth", 0.25), ("depthgreaterequal", 0.5), ("depthlessequal", 0.125)]
    {
        let (mut scene, targets) = with_depth_stencil("D32_FLOAT");
        scene.cover(
            &format!("ps_5_0; dcl_input_ps_siv:4 v0.x, 1; dcl_output {register}; mad {register}, v0.x, l(0.0625), l({start}); ret"),
            targets,
        );
        scene.expect(&[("depth", &floats(&[0.5, 1.5, 2.5, 3.5].map(|x| x / 16.0 + start)))]);
    }
}

#[test]
fn the_stencil_output_is_the_reference() {
    let (mut scene, targets) = with_depth_stencil("S8_UINT");
    scene.cover("ps_5_0; dcl_input_ps_siv:4 v0.x, 1; dcl_output stencilref; ftou r0.x, v0.x; iadd stencilref, r0.x, l(0x41); ret", targets);
    scene.expect(&[("depth", &[0x4443_4241])]);
}

#[test]
fn a_pixel_that_fails_the_depth_test_runs_unless_the_test_is_early() {
    for (flags, runs) in [(0, 2), (4, 1)] {
        let (mut scene, targets) = with_depth_stencil("D32_FLOAT");
        let text = format!(
            "ps_5_0; dcl_globalFlags:{flags}; dcl_uav_raw u0; atomic_iadd u0, l(0), l(1); ret"
        );
        (0..2).for_each(|_| scene.cover(&text, targets));
        scene.expect(&[("dst", &[runs * (SIDE * SIDE) as u32])]);
    }
}

/// Draws with each pixel shader into four samples, and expects those of pixel (1, 2).
#[track_caller]
fn check_samples(vertex: &str, shaders: &[&str], expected: [[f32; 4]; 4]) {
    let mut scene = Scene::new();
    scene.image("t0", "R32G32B32A32_FLOAT", Usage::Color, |image| image.samples = 4);
    let targets = Targets { colors: &["t0"], ..Targets::default() };
    scene.cover("ps_5_0; dcl_output o0.xyzw; mov o0.xyzw, l(0,0,0,0); ret", targets);
    shaders.iter().for_each(|text| scene.draw(&[vertex, text], Topology::Triangles, 3, targets));
    scene.dispatch(
        "cs_5_0; dcl_resource:4 t0, 0x5555; dcl_uav_raw u0; dcl_thread_group 4, 1, 1;
         ldms r0.xyzw, l(1,2,0,0), t0.xyzw, threadid.x; ishl r1.x, threadid.x, l(4); store_raw u0.xyzw, r1.x, r0.xyzw;
         sampleinfo:1 r0.x, t0.x; resinfo:2 r0.yz, l(0), t0.xxyx; store_raw u0.xyz, l(64), r0.xyzx; ret",
    );
    scene.expect(&[(
        "dst",
        &[floats(expected.as_flattened()), vec![4, SIDE as u32, SIDE as u32]].concat(),
    )]);
}

#[test]
fn an_input_declared_for_each_sample_is_interpolated_there() {
    let text = "ps_5_0; dcl_input_ps_siv:7 v0.xy, 1; dcl_input_ps:6 v1.xy; dcl_output o0.xyzw; mov o0.xy, v0.xyxx; mov o0.zw, v1.xxxy; ret";
    check_samples(COVER, &[text], SAMPLES.map(|[x, y]| [1.5 + x, 2.5 + y, 1.5 + x, 2.5 + y]));
}

#[test]
fn the_sample_index_runs_each_sample_but_leaves_the_position_at_the_centre() {
    let text = "ps_5_0; dcl_input_ps_siv:4 v0.x, 1; dcl_input_ps_sgv:1 v2.x, 10; dcl_output o0.xyzw;
                samplepos o0.xy, rasterizer.xyzw, v2.x; mov o0.z, v0.x; sampleinfo o0.w, rasterizer.x; ret";
    check_samples(COVER, &[text], SAMPLES.map(|[x, y]| [x, y, 1.5, 4.0]));
}

#[test]
fn an_input_can_be_pulled_at_a_sample_or_an_offset() {
    let text = "ps_5_0; dcl_input_ps:2 v1.xy; dcl_output o0.xyzw; eval_sample_index o0.xy, v1.xyxx, l(1); eval_snapped o0.zw, v1.xxxy, l(-8,3,0,0); ret";
    check_samples(COVER, &[text], [[1.875, 2.375, 1.0, 2.6875]; 4]);
}

#[test]
fn coverage_comes_in_goes_out_and_keeps_the_centroid_inside() {
    // The left edge is at x = 1.75, so that of pixel (1, 2) only sample 1 is covered.
    let shifted = COVER.replace("l(-1.0,1.0,0,0)", "l(-0.125,1.0,0,0)");
    let text = "ps_5_0; dcl_input_ps:2 v1.xy; dcl_output o0.xyzw; utof o0.x, inputcoverage.x; mov o0.y, v1.x;
                eval_centroid o0.zw, v1.xxxy; ret";
    check_samples(&shifted, &[text], [[0.0; 4], [2.0, -0.25, 0.125, 2.375], [0.0; 4], [0.0; 4]]);
    let text = "ps_5_0; dcl_input_ps:3 v1.x; dcl_output o0.xyzw; mov o0.xyzw, v1.xxxx; ret";
    check_samples(&shifted, &[text], [[0.0; 4], [0.125; 4], [0.0; 4], [0.0; 4]]);

    let text = "ps_5_0; dcl_output o0.xyzw; dcl_output outputcoverage; utof o0.xyzw, inputcoverage.x; mov outputcoverage, l(5); ret";
    check_samples(COVER, &[text], [[15.0; 4], [0.0; 4], [15.0; 4], [0.0; 4]]);
}

#[test]
fn an_ordered_view_sees_overlapping_pixels_in_the_order_of_their_triangles() {
    const TRIANGLES: u32 = 50;
    let mut scene = Scene::new();
    let text = "ps_5_0; dcl_uav_structured:40 u0, 4; dcl_input_ps_siv:4 v0.xy, 1; dcl_input_ps_sgv:1 v2.x, 7;
                ieq r1.x, v2.x, l(7); retc_nz r1.x; ftou r0.xy, v0.xyxx; imad r0.x, r0.y, l(4), r0.x;
                ld_structured r0.y, r0.x, l(0), u0.x; imad r0.y, r0.y, l(31), v2.x; store_structured u0.x, r0.x, l(0), r0.y; ret";
    scene.draw(&[COVER, text], Topology::Triangles, 3 * TRIANGLES, Targets::default());
    let hash = (0..TRIANGLES)
        .filter(|&id| id != 7)
        .fold(0_u32, |hash, id| hash.wrapping_mul(31).wrapping_add(id));
    scene.expect(&[("dst", &[hash; SIDE * SIDE])]);
}

#[test]
fn a_multisampled_array_is_read_by_layer_and_sample() {
    let mut scene = Scene::new();
    scene.image("t0", "R32_FLOAT", Usage::Color, |image| (image.samples, image.layers) = (4, 2));
    let vertex = |n| format!("mov o0.xyzw, v[{n}][0].xyzw; mov o1.x, gsinstanceid; emit;");
    let geometry = format!(
        "gs_5_0; dcl_input_siv v[3][0].xyzw, 1; dcl_inputprimitive:3; dcl_gsinstances 2; dcl_outputtopology:5; dcl_maxout 3;
         dcl_output_siv o0.xyzw, 1; dcl_output_siv o1.x, 4; {} ret",
        [0, 1, 2].map(vertex).concat()
    );
    let pixel = "ps_5_0; dcl_input_ps_siv:1 v1.x, 4; dcl_input_ps_sgv:1 v2.x, 10; dcl_output o0.x; imad r0.x, v1.x, l(10), v2.x; utof o0.x, r0.x; ret";
    let targets = Targets { colors: &["t0"], ..Targets::default() };
    scene.draw(&[COVER, &geometry, pixel], Topology::Triangles, 3, targets);
    scene.dispatch(
        "cs_5_0; dcl_resource:9 t0, 0x5555; dcl_uav_raw u0; dcl_thread_group 1, 1, 1;
         ldms r0.x, l(1,2,0,0), t0.x, l(2); ldms r0.y, l(1,2,1,0), t0.x, l(3); resinfo r0.z, l(0), t0.z; store_raw u0.xyz, l(0), r0.xyzx; ret",
    );
    scene.expect(&[("dst", &floats(&[2.0, 13.0, 2.0]))]);
}
