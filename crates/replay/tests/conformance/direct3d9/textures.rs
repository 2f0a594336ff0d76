//! Sampling, and ps_1_x's addressing. Each texel holds its own coordinates.

use serde_json::json;

use super::scene::{BLANK, Pixel, Scene, check};

/// With these as stages 1 to 3, a matrix instruction turns `COLOR` in `t0` into `NORMAL`.
const MATRIX: [Pixel; 3] = [[1.0, 0.5, 0.0, 0.5], [0.0, 0.5, 0.5, 0.0], [2.0, 0.0, 1.0, 1.0]];
const NORMAL: [f32; 3] = [0.25, 0.5, 1.0];

fn matrix(last: &str) -> Scene {
    let rows = (1..).zip(MATRIX).map(|(stage, [x, y, z, w])| {
        format!("; def c{stage}, {x}, {y}, {z}, {w}; mov oT{stage}, c{stage}")
    });
    let vertex = format!("vs_1_1; mov oPos, v0; mov oT0, v2{}", String::from_iter(rows));
    let pads = "ps_1_3; texcoord t0; texm3x3pad t1, t0; texm3x3pad t2, t0";
    Scene::new(&vertex, &format!("{pads}; {last}; mov r0, t3")).texture("s3", "texcube", json!({}))
}

/// What the cube holds where `eye` goes, once mirrored about `NORMAL`.
fn reflection(eye: [f32; 3]) -> Pixel {
    let dot = |other: [f32; 3]| (0..3).map(|axis| NORMAL[axis] * other[axis]).sum::<f32>();
    let [x, y, z] = [0, 1, 2].map(|axis| 2.0 * dot(eye) / dot(NORMAL) * NORMAL[axis] - eye[axis]);
    let longest = x.abs().max(y.abs()).max(z.abs());
    [x / longest, y / longest, z / longest, 0.0]
}

#[test]
fn ps_1_3_addresses_textures_through_registers_and_matrices() {
    let dependent = |text: &str, texture| {
        Scene::pixel(&[[0.25, 0.75, 0.5, 9.0]], &format!("ps_1_2; texcoord t1; {text}; mov r0, t2"))
            .texture("s2", texture, json!({}))
    };
    check([
        matrix("texm3x3 t3, t0").gives([0.25, 0.5, 1.0, 1.0]),
        matrix("texm3x3tex t3, t0").gives([0.25, 0.5, 1.0, 0.0]),
        matrix("texm3x3vspec t3, t0").gives(reflection([0.5, 0.0, 1.0])),
        matrix("def c0, 0.25, 0.25, 1, 0; texm3x3spec t3, t0, c0")
            .gives(reflection([0.25, 0.25, 1.0])),
        dependent("texreg2rgb t2, t1", "tex3d").gives([0.25, 0.75, 0.5, 0.0]),
        dependent("texreg2gb t2, t1", "tex2d").gives([0.75, 0.5, 0.5, 0.0]),
        // The coordinates count, not what the register has come to hold.
        Scene::pixel(&[[0.5, 0.5, -1.0, 1.0]], "ps_1_1; texcoord t1; texkill t1; mov r0, v0")
            .gives(BLANK),
        Scene::pixel(&[[0.5, 2.0, 0.0, -1.0]], "ps_1_1; texkill t1; texcoord t1; mov r0, t1")
            .gives([0.5, 1.0, 0.0, 1.0]),
    ]);
}

#[test]
fn the_bound_texture_decides_type_projection_and_comparison() {
    let tex = |texture, state| {
        Scene::pixel(&[[0.25, 0.5, 0.75, 2.0]], "ps_1_1; tex t1; mov r0, t1")
            .texture("s1", texture, state)
    };
    let shadow = |load: &str| {
        let pixel = format!(
            "ps_3_0; dcl_texcoord v0; dcl_2d s5; def c0, 1, 0.02, 0, 0
            mad r0, v0.yyxw, c0.x, c0.zzyz; {load} oC0, r0, s5"
        );
        Scene::pixel(&[], &pixel).texture("s5", "texshadow", json!({}))
    };
    let lit_below = |limit| move |u: f32, _| [f32::from(u8::from(u + 0.02 <= limit)); 4];
    let bump = json!({
        "projected": true, "bump": { "matrix": [0.5, 0.25, -0.25, 0.5], "scale": 2, "offset": 0.5 }
    });
    check([
        tex("tex2d", json!({})).gives([0.25, 0.5, 0.5, 0.0]),
        tex("tex2d", json!({ "projected": true })).gives([0.125, 0.25, 0.5, 0.0]),
        tex("tex3d", json!({ "projected": true })).gives([0.125, 0.25, 0.375, 0.0]),
        tex("texcube", json!({})).gives([1.0 / 3.0, 2.0 / 3.0, 1.0, 0.0]),
        tex("texshadow", json!({})).gives([0.0; 4]),
        tex("texshadow", json!({ "projected": true })).gives([1.0; 4]),
        shadow("texld").shows(lit_below(0.5)),
        shadow("texldl").shows(lit_below(0.5)),
        shadow("texldp").shows(lit_below(1.0)),
        // The projection comes before the bump.
        Scene::pixel(
            &[[0.5, 0.25, 0.125, 0.0], [0.5, 0.5, 0.0, 2.0]],
            "ps_1_1; texcoord t1; texbeml t2, t1; mov r0, t2",
        )
        .texture("s2", "tex2d", bump)
        .gives([0.4375, 0.5, 0.5, 0.0].map(|channel| 0.75 * channel)),
    ]);
}

#[test]
fn ps_1_4_divides_perturbs_and_reads_again_after_its_phase() {
    let scene = |text: &str| {
        let bump = json!({ "bump": { "matrix": [0.5, 0.25, -0.25, 1], "scale": 0, "offset": 0 } });
        Scene::pixel(&[[0.25, 0.125, 0.5, 0.0]], &format!("ps_1_4; {text}"))
            .texture("s0", "tex2d", json!({}))
            .texture("s2", "tex2d", bump)
    };
    check([
        scene("texcrd r1.xyz, t1; phase; texld r0, r1_dz.xyz").gives([0.5, 0.25, 0.5, 0.0]),
        scene("texcrd r1.xy, t1_dw.xyw; mov r0, v0; mov r0.xy, r1").gives([1.0, 1.0, 0.75, 0.5]),
        scene("texcrd r1.xyz, t1; bem r2.xy, r1, v0; phase; texld r0, r2")
            .gives([0.25, 0.40625, 0.5, 0.0]),
        scene(
            "texcrd r1.xyz, t0; def c0, 0, 0.49, 0, 0; sub r1.xyz, r1, c0; phase; texkill r1
            mov r0, c0",
        )
        .shows(|_, v| if v < 0.49 { BLANK } else { [0.0, 0.49, 0.0, 0.0] }),
    ]);
}

#[test]
fn each_load_finds_its_level() {
    // `v0` moves by one texel of level 0 from column to column.
    let level = |load: &str| {
        let start = "ps_3_0; dcl_texcoord v0; dcl_2d s0; def c0, 0.25, 0, 0, 0";
        Scene::pixel(&[], &format!("{start}; {load}; mov oC0, r0.w")).texture(
            "s0",
            "tex2d",
            json!({}),
        )
    };
    check([
        level("texld r0, v0, s0").gives([0.0; 4]),
        level("texldb r0, v0, s0").gives([2.0; 4]),
        level("add r1, v0, -c0.x; texldl r0, r1.xyzz, s0; texldl r0.w, v0, s0").gives([2.0; 4]),
        level("texldd r0, v0, s0, c0, c0.y").gives([3.0; 4]),
        level("texldp r0, v0.xyzz, s0").gives([2.0; 4]),
    ]);
}
