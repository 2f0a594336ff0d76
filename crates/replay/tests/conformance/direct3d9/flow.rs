//! Branches, loops, subroutines and predicates.

use serde_json::json;

use super::scene::{BLANK, Scene, check};

/// `r0` starts as zeros and becomes the pixel. `v0.x` is u, and `c0` is (0, 1, 0.5, 0.25).
fn scene(main: &str, subroutines: &str) -> Scene {
    let start = "ps_3_0; dcl_texcoord v0; def c0, 0, 1, 0.5, 0.25; mov r0, c0.x";
    Scene::pixel(&[], &format!("{start}; {main}; mov oC0, r0; ret; {subroutines}"))
}

fn count(holds: bool) -> f32 {
    f32::from(u8::from(holds))
}

#[test]
fn each_comparison_decides_branches_breaks_and_predicates() {
    type Holds = fn(&f32, &f32) -> bool;
    let comparisons: [(_, Holds); 6] = [
        ("gt", f32::gt),
        ("eq", f32::eq),
        ("ge", f32::ge),
        ("lt", f32::lt),
        ("ne", f32::ne),
        ("le", f32::le),
    ];
    check(comparisons.map(|(name, holds)| {
        let main = format!(
            "dcl vPos.xy; def c1, 16, 0, 0, 0; defi i0, 3, 0, 0, 0
            if_{name} vPos.x, c1.x; mov r0.x, c0.y; else; mov r0.x, -c0.y; endif
            rep i0; add r0.y, r0.y, c0.y; break_{name} vPos.x, c1.x; endrep
            setp_{name} p0, vPos.xyxy, c1.x; (p0) mov r0.z, c0.y; (!p0.y) mov r0.w, c0.y"
        );
        scene(&main, "").shows(|u, v| {
            let [across, down] = [u, v].map(|place| count(holds(&place, &0.5)));
            [2.0 * across - 1.0, 3.0 - 2.0 * across, across, 1.0 - down]
        })
    }));
}

#[test]
fn predicates_steer_branches_calls_breaks_and_kills() {
    let halves = "dcl vPos.xy; def c1, 15.5, 0, 0, 0; setp_lt p0.xy, vPos, c1.x";
    let steered = format!(
        "{halves}; if p0.y; mov r0.x, c0.y; endif; callnz l0, !p0.x
        rep i0; add r0.z, r0.z, c0.y; breakp p0.x; add r0.w, r0.w, c0.y; endrep"
    );
    check([
        scene(&steered, "label l0; mov r0.y, c0.z; ret")
            .constants("i0", json!([[4, 0, 0, 0]]))
            .shows(|u, v| {
                let (top, right) = (count(v < 0.5), count(u >= 0.5));
                [top, 0.5 * right, 1.0 + 3.0 * right, 4.0 * right]
            }),
        scene(&format!("{halves}; mov r0, -c0.y; (p0.y) texkill r0"), "")
            .shows(|_, v| if v < 0.5 { BLANK } else { [-1.0; 4] }),
        // Only the components in the mask count.
        scene(
            "dcl vPos.xy; def c1, 8, 16, 0, 0; sub r1.xy, vPos, c1; texkill r1.y; mov r0, c0",
            "",
        )
        .shows(|_, v| if v < 0.5 { BLANK } else { [0.0, 1.0, 0.5, 0.25] }),
    ]);
}

#[test]
fn loops_count_and_subroutines_inherit_the_counter() {
    let rows = json!(Vec::from_iter((0..16).map(|row| [row; 4])));
    let sum = |main: &str, subroutines: &str| {
        let start = "vs_2_x; def c20, 0, 1, 0, 0; mov oPos, v0; mov r0, c20.x";
        let vertex = format!("{start}; {main}; mov oT0, r0; ret; {subroutines}");
        Scene::new(&vertex, "ps_2_0; dcl t0; mov oC0, t0")
            .constants("c0", rows.clone())
            .constants("i0", json!([[3, 9, -2, 0], [2, 1, 0, 0], [0, 5, 1, 0], [-1, 0, 0, 0]]))
            .constants("b4", json!([false, true]))
    };
    let nested = "loop aL, i0; loop aL, i1; add r0.x, r0.x, c0[aL]; endloop
        rep i1; call l1; endrep; add r0.z, r0.z, c1[aL]; endloop";
    let counts = "defi i1, 7, 0, 0, 0; rep i1; add r0.x, r0.x, c20.y; endrep
        loop aL, i2; add r0.y, r0.y, c20.y; endloop; rep i3; add r0.z, r0.z, c20.y; endrep
        rep i0; rep i1; add r0.w, r0.w, c20.y; break; endrep; endrep";
    let calls = "defb b6, true; callnz l0, b4; callnz l0, b5; callnz l0, !b4; callnz l0, b6";
    let early = "label l0; add r0.x, r0.x, c20.y; if b5; ret; endif; mov r0.y, c20.y; ret";
    check([
        sum(nested, "label l1; call l2; ret; label l2; add r0.y, r0.y, c0[aL]; ret")
            .gives([6.0, 42.0, 24.0, 0.0]),
        sum(counts, "").gives([7.0, 0.0, 255.0, 3.0]),
        sum(calls, early).gives([3.0, 0.0, 0.0, 0.0]),
        sum("mov oT0, c2; if b5; ret; endif", "").gives([2.0; 4]),
    ]);
}
