//! Arithmetic, modifiers and constants.

use serde_json::json;

use super::scene::{COLOR, Pixel, Scene, check, check_with};
use crate::rig::Rig;

/// Runs rows of (instructions, result), each in a column of its own of one scene. The constants come
/// from the application, so that nothing folds.
fn table(rows: &[(&str, Pixel)]) -> Scene {
    let mut text = "ps_3_0; dcl vPos.xy; def c20, -1, 0, 9, 0; mov r8, vPos.x".to_owned();
    for (instructions, _) in rows {
        text += &format!("; mov r0, c20.z; {instructions}; cmp r9, r8, r0, r9; add r8, r8, c20.x");
    }
    let constants = json!([
        [0, 1, -2, 0.5],
        [2, -3, 4, 0.25],
        [0.5, 0.25, -1.25, 2],
        [1, 2, 3, 4],
        [0, 0, 0, 0]
    ]);
    Scene::pixel(&[], &(text + "; mov oC0, r9"))
        .constants("c0", constants)
        .shows(|u, _| rows[((32.0 * u) as usize).min(rows.len() - 1)].1)
}

#[test]
fn each_instruction_gives_its_documented_result() {
    let instructions = table(&[
        ("sub r0, c0, c1", [-2.0, 4.0, -6.0, 0.25]),
        ("min r0, c0, c1", [0.0, -3.0, -2.0, 0.25]),
        ("max r0, c0, -c1_abs", [0.0, 1.0, -2.0, 0.5]),
        ("slt r0, c0, c0.w", [1.0, 0.0, 1.0, 0.0]),
        ("sge r0, c0, c0.w", [0.0, 1.0, 0.0, 1.0]),
        ("sgn r0, c0, r1, r2", [0.0, 1.0, -1.0, 1.0]),
        ("abs r0, c1", [2.0, 3.0, 4.0, 0.25]),
        ("frc r0, c2", [0.5, 0.25, 0.75, 0.0]),
        ("cmp r0, c0, c1, c3", [2.0, -3.0, 3.0, 0.25]),
        ("lrp r0, c2, c1, c3", [1.5, 0.75, 1.75, -3.5]),
        ("rcp r0.x, c0.z; rcp r0.y, c1; rsq r0.z, -c1.z", [-0.5, 4.0, 0.5, 9.0]),
        ("exp r0.x, c1.y; log r0.y, c0.z; pow r0.zw, c1.y, c1.x", [0.125, 1.0, 9.0, 9.0]),
        ("pow r0.x, c0.x, c0.x; pow r0.y, c0.x, c1.x; expp r0.z, c0.z", [1.0, 0.0, 0.25, 9.0]),
        ("dp2add r0.x, c1, c3, c0.w; dp3 r0.y, c1, c3; dp4 r0.z, c1, c3", [-3.5, 8.0, 9.0, 9.0]),
        ("crs r0.xyz, c1, c3", [-17.0, -2.0, 7.0, 9.0]),
        ("nrm r0, c3.yxyw", [2.0 / 3.0, 1.0 / 3.0, 2.0 / 3.0, 4.0 / 3.0]),
        ("sincos r0.xy, c0.w", [0.5_f32.cos(), 0.5_f32.sin(), 9.0, 9.0]),
        ("sincos r0.y, c0.z, c1, c2", [9.0, -(2.0_f32.sin()), 9.0, 9.0]),
        ("lit r0, c2", [1.0, 0.5, 0.0625, 1.0]),
        ("lit r0, c2.zyxw", [1.0, 0.0, 0.0, 1.0]),
        ("lit r0, c2.xzyw", [1.0, 0.5, 0.0, 1.0]),
        ("dst r0, c1, c3", [1.0, -6.0, 4.0, 4.0]),
        ("m4x4 r0, c3, c0", [-2.0, 9.0, 5.25, 30.0]),
        ("m4x3 r0.xyz, c3, c1", [9.0, 5.25, 30.0, 9.0]),
        ("m3x4 r0, c3, -c0", [4.0, -8.0, 2.75, -14.0]),
        ("m3x2 r0, c3, c0", [-4.0, 8.0, 9.0, 9.0]),
        ("mov r0, c3; m3x3 r0.xyz, r0, c0", [-4.0, 8.0, -2.75, 4.0]),
        (
            "mov r0, c3; mov r0.xy, r0.yxzw; mad_sat_pp r0.zw, r0, c2.y, -c2.x",
            [2.0, 1.0, 0.25, 0.5],
        ),
        ("mul r1, vPos.xyxy, c3; dsx r0.xy, r1; dsy r0.zw, r1", [1.0, 0.0, 0.0, 4.0]),
    ]);
    let zero_times_infinity = [
        "mul r0, r1, c4",
        "mul r0, c4, -r1",
        "mul r0, r1, c20.y",
        "mad r0, c4, r1, c4",
        "dp3 r0, r1, c4",
        "dp4 r0, c4, r1",
        "dp2add r0, r1, c4, c4.x",
        "m4x4 r0, r1, c4",
        "lrp r0, c4, r1, c4",
        "nrm r0, c4",
        "mov r0, c4; crs r0.xyz, r1, c4",
        "dst r0, r1, c4; mov r0, r0.y",
        "mov_sat r2, c4; mul r0, r2, r1",
        "mov_sat r2, c3; add r2, r2, r1; mul r0, r2, c4",
        "cmp r2, c3, c20.x, c20.z; mul r0, r2, c4; mul r0, r0, r1",
        "cmp r2, c3, c20.y, c20.z; mul r0, r2, r1",
        "add r2, c0.y, c20.x; cmp r0, -r2_abs, c4, r1",
        "add r2, c0, c20.z; cmp r0, -r2_abs, r1, c4",
        "sub r1, r1, r1; mul r0, r1, c4",
    ]
    .map(|text| format!("rcp r1, c0.x; {text}"));
    check([instructions, table(&zero_times_infinity.each_ref().map(|it| (&it[..], [0.0; 4])))]);
}

#[test]
fn ps_1_x_has_its_own_modifiers_and_issues_pairs_at_once() {
    let scene = |text| {
        Scene::pixel(&[], text).constants("c0", json!([[0.25, 0.5, 0.75, 1], [3, -3, 0.5, 0]]))
    };
    check([
        scene("ps_1_1; def c2, -2, 2, 0, 0.5; add r0, c1, c2").gives([0.0, 0.0, 0.5, 0.5]),
        scene("ps_1_1; add_x4 r0, -c0_bias, -v0_bx2").gives([4.0, 2.0, -3.0, -2.0]),
        scene("ps_1_4; add_x8_sat r0, -c0_x2, 1-v0").gives([1.0, 0.0, 0.0, 0.0]),
        scene("ps_1_4; cnd_d4 r0, c0, c0, v0").gives([0.03125, 0.0625, 0.1875, 0.25]),
        // Each half reads what the other overwrites.
        scene("ps_1_1; mov r0, c0; mov r0.xyz, r0.w; + mov r0.w, r0.z")
            .gives([1.0, 1.0, 1.0, 0.75]),
        scene("ps_1_4; mov r0, c0; mov r0.w, r0.x; + mul r0.xyz, r0.w, v0")
            .gives([COLOR[0], COLOR[1], COLOR[2], 0.25]),
        scene("ps_1_3; texcoord t0; mov t0.xyz, c0; add r0, t0, t0").gives([0.5, 1.0, 1.5, 2.0]),
    ]);
}

#[test]
fn definitions_override_constants_however_they_are_addressed() {
    let rows = Vec::from_iter((0..16).map(|row| [row; 4]));
    let read = |definitions: &str| {
        let reads = "mova a0, c20; mov oT0.x, c4[a0.x]; mov oT0.y, c4[a0.y]; mov oT0.z, c4[a0.z]";
        Scene::vertex(&format!("vs_2_0; {definitions}; {reads}; mov oT0.w, c4[a0.w]"))
            .constants("c0", json!(rows))
    };
    let many =
        String::from_iter((3..24).step_by(2).map(|n| format!("def c{n}, -{n}, -{n}, 0, 7;")));
    let scenes = [
        read("def c6, 60, 61, 62, 63")
            .constants("c20", json!([[-1.6, 1.6, 2.4, 0.4]]))
            .gives([2.0, 61.0, 62.0, 4.0]),
        read(&many).constants("c20", json!([[-3, 1, 2, 19]])).gives([1.0, -5.0, 6.0, 7.0]),
        read(&many).constants("c20", json!([[-5, 20, 300, 1e9]])).gives([0.0; 4]),
        Scene::vertex("vs_1_1; mov a0.x, c20.x; mov oT0, c4[a0.x]")
            .constants("c0", json!(rows))
            .constants("c20", json!([[-0.4, 0, 0, 0]]))
            .gives([3.0; 4]),
        Scene::vertex("vs_2_0; mova a0.y, c0.x; m3x2 oT0.xy, c1, c3000[a0.y]; mov oT0.zw, c2048")
            .constants("c0", json!([[1, 0, 0, 0], [1, 1, 1, 1]]))
            .constants("c2048", json!([[5, 6, 7, 8]]))
            .constants("c3000", json!(rows))
            .gives([3.0, 6.0, 7.0, 8.0]),
    ];
    let rig = Rig::new();
    check_with(&rig, &[], &scenes);
    check_with(&rig, &["--without", "robust_buffers"], &scenes);
}
