//! What reaches a pixel shader from a vertex shader.

use super::scene::{COLOR, Scene, check, check_with};
use crate::rig::Rig;

#[test]
fn what_is_not_written_has_direct3d_s_defaults() {
    let old = "vs_2_0; mov oPos, v0; mov oT3.y, v2";
    let new = "vs_3_0; dcl_position o5; mov o5, v0";
    check([
        Scene::new(old, "ps_2_0; dcl v0; mov oC0, v0").gives([1.0; 4]),
        Scene::new(old, "ps_2_0; dcl v1; dcl t3; add oC0, v1, t3").gives([0.0, COLOR[1], 0.0, 2.0]),
        Scene::new(new, "ps_3_0; dcl_color v3; dcl_texcoord7 v1; add oC0, v1, v3").gives([1.0; 4]),
    ]);
}

#[test]
fn semantics_share_registers_and_registers_are_indexed() {
    let packed = "vs_3_0; dcl_position o0; dcl_texcoord9 o1.xy; dcl_normal o1.z; dcl_fog o1.w
        mov o0, v0; mov o1, v2";
    let unpacked = "ps_3_0; dcl_fog v0.w; dcl_texcoord9 v0.xy; dcl_normal v4.z
        mov r0, v0; mov r0.z, v4.z; mov oC0, r0";
    let indexed = "vs_3_0; dcl_position o0; dcl_texcoord o2; dcl_tangent o3; defi i0, 2, 1, 1, 0
        mov o0, v0; loop aL, i0; add o1[aL], v0[aL], v0[aL]; endloop";
    check([
        Scene::new(packed, unpacked).gives(COLOR),
        Scene::new(indexed, "ps_3_0; dcl_tangent v0; dcl_texcoord v1; mul oC0, v0, v1")
            .shows(|u, v| [0.5 * u, v, 0.75, 4.0]),
        // Direct3D 8's shaders declare nothing.
        Scene::whole(
            "vs_1_1; mov oPos, v0; mov oD0, v5; mov oT0, v7",
            "ps_1_4; texcrd r0.xyz, t0
            mov r0.w, v0",
        )
        .shows(|u, v| [u, v, 0.25, COLOR[3]]),
    ]);
}

#[test]
fn only_semantics_with_one_home_make_a_vertex_shader_depend_on_the_pixel_shader() {
    let vertex = |second: &str| {
        let outputs = format!("dcl_position o0; dcl_color2 o1; dcl_{second} o2");
        format!("vs_3_0; {outputs}; mov o0, v0; mov o1, v2; mov o2, v2.wzyx")
    };
    let scenes = |second: &str| {
        let scene = |pixel: String| Scene::new(&vertex(second), &format!("ps_3_0; {pixel}"));
        [
            scene("dcl_color2 v0; mov oC0, v0".into()).gives(COLOR),
            scene(format!("dcl_{second} v0; mov oC0, v0.wzyx")).gives(COLOR),
            scene(format!("dcl_{second} v0; dcl_color2 v1; sub oC0, v0, v1"))
                .gives([0.375, 0.5, -0.5, -0.375]),
        ]
    };
    for (second, vertex_variants) in [("color3", 1), ("color8", 3)] {
        let rig = Rig::new();
        check_with(&rig, &[], &scenes(second));
        assert_eq!(rig.shaderd(&["stats"])["entries"], vertex_variants + 3, "{second}");
    }
}
