//! Render states.

use serde_json::{Value, json};

use super::scene::{BLANK, COLOR, DEPTH, Pixel, Scene, check, check_with};
use crate::rig::Rig;

/// Runs scenes that share their shaders, and counts the modules that are kept.
fn variants(scenes: &[Scene]) -> Value {
    let rig = Rig::new();
    check_with(&rig, &[], scenes);
    rig.shaderd(&["stats"])["entries"].clone()
}

#[test]
fn the_alpha_test_has_a_variant_for_each_comparison_and_none_for_its_reference() {
    let scene = |comparison: &str, reference: f32, steps: f32, passes: fn(f32) -> bool| {
        let test = json!({ "comparison": comparison, "reference": reference, "steps": steps });
        Scene::pixel(&[], "ps_3_0; dcl vPos.xy; def c0, 0.03125, 0, 0, 0; mul oC0, vPos.x, c0.x")
            .render_states(json!({ "alpha_test": test }))
            .shows(|u, _| if passes(u) { [u; 4] } else { BLANK })
    };
    let scenes = [
        scene("never", 0.5, 0.0, |_| false),
        scene("less", 0.5, 0.0, |alpha| alpha < 0.5),
        scene("equal", 0.5, 0.0, |alpha| alpha == 0.5),
        scene("less_or_equal", 0.5, 0.0, |alpha| alpha <= 0.5),
        scene("greater", 0.5, 0.0, |alpha| alpha > 0.5),
        scene("not_equal", 0.5, 0.0, |alpha| alpha != 0.5),
        scene("greater_or_equal", 0.5, 0.0, |alpha| alpha >= 0.5),
        scene("always", 0.5, 0.0, |_| true),
        // In eight bits, a quarter is 64.
        scene("equal", 64.0 / 255.0, 255.0, |alpha| alpha == 0.25),
        scene("equal", 64.0 / 255.0, 0.0, |_| false),
    ];
    assert_eq!(variants(&scenes), 1 + 8);
}

#[test]
fn fog_of_every_mode_is_one_variant() {
    const FOG: [f32; 3] = [1.0, 0.5, 0.0];
    // w is 2, and the vertex's own fog is 0.75.
    let vertex = "vs_1_1; add oPos, v0, v0; mov oD0, v2; mov oFog, v2.z";
    let scene = |vertex, pixel, mut fog: Value, visibility: f32| {
        fog["color"] = json!(FOG);
        let [r, g, b] = [0, 1, 2].map(|it| FOG[it] + visibility * (COLOR[it] - FOG[it]));
        Scene::new(vertex, pixel).render_states(json!({ "fog": fog })).gives([r, g, b, COLOR[3]])
    };
    let mode = |fog, visibility| scene(vertex, "ps_1_1; mov r0, v0", fog, visibility);
    let scenes = [
        mode(json!({}), 0.75),
        mode(json!({ "table_mode": "linear", "start": 0.125, "end": 0.625 }), 0.75),
        mode(json!({ "table_mode": "linear", "start": 1, "end": 3, "uses_w": true }), 0.5),
        mode(json!({ "table_mode": "linear", "start": 0, "end": 1, "uses_w": true }), 0.0),
        mode(json!({ "table_mode": "exp", "density": 3 }), (-3.0 * DEPTH).exp()),
        mode(json!({ "table_mode": "exp2", "density": 0.25, "uses_w": true }), (-0.25_f32).exp()),
    ];
    assert_eq!(variants(&scenes), 2);

    check([
        scene(vertex, "ps_2_0; dcl v0; mov oC0, v0", json!({}), 0.75),
        scene(vertex, "ps_3_0; dcl_color v0; mov oC0, v0", json!({}), 1.0),
        scene("vs_1_1; mov oPos, v0; mov oD0, v2", "ps_1_1; mov r0, v0", json!({}), 1.0),
    ]);
}

#[test]
fn any_set_of_clip_planes_is_one_variant() {
    let scene = |planes: Value, is_kept: fn(f32, f32) -> bool| {
        Scene::pixel(&[], "ps_1_1; mov r0, v0")
            .render_states(json!({ "clip_planes": planes }))
            .shows(|u, v| if is_kept(u, v) { COLOR } else { BLANK })
    };
    let (off, right, top) = ([0.0; 4], [1.0, 0.0, 0.0, 0.03], [0.0, 1.0, 0.0, -0.53]);
    let scenes = [
        scene(json!([right]), |u, _| u >= 0.5),
        scene(json!([off, right, off, off, off, top]), |u, v| u >= 0.5 && v < 0.25),
    ];
    assert_eq!(variants(&scenes), 2);
}

#[test]
fn points_take_their_size_and_sprites_their_coordinates() {
    // It lies between the four pixels in the middle.
    let point = [[-1.0 / 32.0, 1.0 / 32.0, DEPTH, 1.0], [0.5, 0.25, 0.0, 12.0], COLOR];
    let scene = |vertex: &str, states: Value, size: f32, pixel: fn(f32, f32) -> Pixel| {
        Scene::new(vertex, "ps_2_0; dcl t0; mov oC0, t0")
            .vertices("points", &[point])
            .render_states(states)
            .shows(|u, v| {
                let [s, t] = [u, v].map(|place| (32.0 * place - 15.5) / size + 0.5);
                if [s, t].iter().all(|it| (0.0..1.0).contains(it)) { pixel(s, t) } else { BLANK }
            })
    };
    let plain = "vs_1_1; mov oPos, v0; mov oT0, v2";
    let sized = "vs_1_1; mov oPos, v0; mov oT0, v2; mov oPts, v1.w";
    let declared = "vs_3_0; dcl_position o0; dcl_texcoord o1; dcl_psize o2
        mov o0, v0; mov o1, v2; mov o2, v1.w";
    let size = |sizes: [u32; 3]| json!({ "point_size": sizes });
    let sprites = json!({ "point_size": [8, 1, 64], "point_sprites": true });
    check([
        scene(plain, size([6, 1, 64]), 6.0, |_, _| COLOR),
        scene(sized, size([6, 1, 64]), 12.0, |_, _| COLOR),
        scene(sized, size([6, 16, 64]), 16.0, |_, _| COLOR),
        scene(declared, size([6, 1, 10]), 10.0, |_, _| COLOR),
        scene(plain, sprites, 8.0, |s, t| [s, t, 0.0, 0.0]),
    ]);
}

#[test]
fn flat_shading_takes_colours_from_the_first_vertex() {
    let vertex =
        "vs_1_1; def c0, 0.125, 0.5, 0, 0; mov oPos, v0; mad oD1, v1, c0.x, c0.y; mov oT0, v1";
    let scene = |is_flat: bool| {
        Scene::new(vertex, "ps_2_0; dcl v1; dcl t0; mov r0, t0; mov r0.zw, v1.xyxy; mov oC0, r0")
            .render_states(json!({ "flat_shading": is_flat }))
            .shows(|u, v| {
                let [z, w] = if is_flat { [-0.5; 2] } else { [u, v] }.map(|it| it / 8.0 + 0.5);
                [u, v, z, w]
            })
    };
    check([scene(true), scene(false)]);
}
