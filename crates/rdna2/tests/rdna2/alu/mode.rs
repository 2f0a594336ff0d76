//! MODE follows the branches, and what cannot be known is refused.

use shaderd_guest::FailureKind;

use super::{KEEPING_DENORMALS, USUAL_MODE, lift, run, with};

const ONE: u32 = 0x3f80_0000;
const TINY: u32 = 0x2000_0000;

#[test]
fn a_mode_holds_only_on_the_path_that_set_it() {
    let source = "
        s_cmp_eq_u32 s18, 0
        s_cbranch_scc1 usual
        s_round_mode 1
        v_add_f32 v8, v0, v1
        s_branch end
        usual: v_add_f32 v8, v0, v1
        end: s_round_mode 2
        v_sub_f32 v9, v0, v1";
    let found = run(KEEPING_DENORMALS, source, &[0, 1].map(|path| with(&[ONE, TINY, path])));
    assert_eq!([&found[0][8..10], &found[1][8..10]], [[ONE, ONE - 1], [ONE + 1, ONE - 1]]);
}

#[test]
fn a_mode_can_be_saved_and_restored_through_a_register() {
    let source = "
        s_getreg_b32 s40, hwreg(HW_REG_MODE, 0, 8)
        s_movk_i32 s41, 1
        s_setreg_b32 hwreg(HW_REG_MODE, 0, 2), s41
        s_denorm_mode 0
        loop: v_add_f32 v8, v0, v1
        v_add_f32 v9, v3, v3
        s_sub_u32 s18, s18, 1
        s_cbranch_scc0 loop
        s_setreg_b32 hwreg(HW_REG_MODE, 0, 8), s40
        v_add_f32 v10, v0, v1
        v_add_f32 v11, v3, v3
        v_mov_b32 v0, s40";
    let found = run(KEEPING_DENORMALS, source, &[with(&[ONE, TINY, 2, 3])])[0];
    assert_eq!((&found[8..12], found[0]), (&[ONE + 1, 0, ONE, 6][..], 0xf0));
}

#[test]
fn an_unknown_mode_is_refused_where_it_matters() {
    let setters = [
        "s_setreg_b32 hwreg(HW_REG_MODE, 0, 2), s4",
        "s_cmp_eq_u32 s4, 0\ns_cbranch_scc1 1\ns_round_mode 1",
    ];
    for setter in setters {
        let after = |line: &str| lift(USUAL_MODE, &format!("{setter}\n{line}\ns_endpgm"));
        after("v_add_f16 v0, v1, v2\nv_cndmask_b32 v0, v1, v2").unwrap();
        for line in ["v_add_f32 v0, v1, v2", "s_getreg_b32 s0, hwreg(HW_REG_MODE)"] {
            let Err(failure) = after(line) else { panic!("{line} was lifted") };
            assert_eq!(failure.kind, FailureKind::Unsupported);
            assert_eq!(failure.instruction.as_deref(), line.split(' ').next());
        }
    }
}

#[test]
fn the_host_flushes_singles_only_if_every_instruction_does() {
    for (mode, setter, flushes) in [
        (USUAL_MODE, "", true),
        (USUAL_MODE, "s_denorm_mode 15", false),
        (KEEPING_DENORMALS, "", false),
        (KEEPING_DENORMALS, "s_denorm_mode 12", true),
    ] {
        let rules =
            lift(mode, &format!("{setter}\nv_add_f32 v0, v1, v2\ns_endpgm")).unwrap().modes.floats;
        assert_eq!([rules.flush_denormals32], [flushes], "{mode:#x} {setter}");
    }
}
