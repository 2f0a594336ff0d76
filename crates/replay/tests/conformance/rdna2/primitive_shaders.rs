//! The corpus's vertex shaders behind the start of a primitive shader (NGG), as on the console.

#[path = "../../../../rdna2/tests/rdna2/llvm.rs"]
#[expect(dead_code, reason = "only the assembler is needed here")]
mod llvm;

use crate::changed::Changed;
use crate::rig::Rig;

/// Asks for room, hands on the primitives, and leaves the lanes that have a vertex active. `MASK`
/// sets EXEC to as many lanes as s30 says.
const START: &str = "
    s_bfe_u32 s30, s3, 0x40018
    s_cmp_eq_u32 s30, 0
    s_cbranch_scc0 allocated
    s_bfe_u32 s30, s2, 0x9000c
    s_bfe_u32 s31, s2, 0x90016
    s_lshl_b32 s31, s31, 12
    s_or_b32 m0, s30, s31
    s_sendmsg sendmsg(MSG_GS_ALLOC_REQ)
    allocated: s_bfe_u32 s30, s3, 0x80008
    MASK
    exp prim v0, off, off, off done
    s_and_b32 s30, s3, 0xff
    MASK
    v_mov_b32 v0, v5
    v_mov_b32 v3, v8
";

#[test]
fn a_plain_primitive_shader_draws_what_a_vertex_shader_does() {
    let rig = Rig::new();
    for (toolchain, wave_size, mask) in [
        ("aco", 32, "s_bfm_b64 s[32:33], s30, 0\ns_mov_b32 exec_lo, s32"),
        ("aco64", 64, "s_sub_i32 s30, 64, s30\ns_lshr_b64 exec, -1, s30"),
    ] {
        let user_data = (0..8).map(|n| format!("s_mov_b32 s{n}, s{}\n", n + 8));
        let start = llvm::assemble(
            &(START.replace("MASK", mask) + &String::from_iter(user_data)),
            wave_size,
        );
        for program in ["basic_triangles", "vertex_instancing", "game_skinning"] {
            Changed::new(&format!("{toolchain}/{program}"))
                .case(|json| json["stages"][0]["state"]["ngg"] = true.into())
                .code("vertex", |code| *code = [&start[..], code].concat())
                .assert_passes(&rig);
        }
    }
}
