//! The shapes that branches on EXEC come out in.

use shaderd_ir::{Module, Op};

use super::{check, count, machine, uses_subgroups};

/// Selects, phis and branches, beyond those of an empty program.
fn shape(ir: &Module) -> [usize; 3] {
    let counts = |ir: &Module| {
        let blocks = ir.function.blocks.iter();
        let branches = blocks.filter(|block| block.terminator.operand().is_some()).count();
        [count(ir, Op::Select), count(ir, Op::Phi), branches]
    };
    let (own, empty) = (counts(ir), counts(&check("", 32, |lane| lane)));
    std::array::from_fn(|n| own[n] - empty[n])
}

#[test]
fn an_if_and_its_else_are_one_choice_whichever_of_them_can_be_skipped() {
    for (skips, expected) in [
        ([false, false], [1, 0, 0]),
        ([true, false], [0, 1, 1]),
        ([false, true], [0, 1, 1]),
        ([true, true], [0, 1, 1]),
    ] {
        let skip =
            |arm: usize| if skips[arm] { format!("s_cbranch_execz past{arm}") } else { "".into() };
        let source = format!(
            "v_mul_lo_u32 v2, v1, v1
            s_mov_b32 s20, exec_lo
            v_cmpx_lt_u32 9, v1
            {}
            v_add_nc_u32 v2, 100, v1
            v_xor_b32 v2, 1, v2
        past0:
            s_andn2_b32 exec_lo, s20, exec_lo
            {}
            v_add_nc_u32 v2, 200, v1
        past1:
            s_mov_b32 exec_lo, s20
            v_mov_b32 v1, v2",
            skip(0),
            skip(1)
        );
        let ir = check(&source, 32, |lane| if lane > 9 { (lane + 100) ^ 1 } else { lane + 200 });
        assert_eq!(shape(&ir), expected, "{skips:?}");
    }
}

#[test]
fn a_lane_that_is_read_by_another_shows_what_it_holds_and_not_what_it_would_have_written() {
    let source = "
        v_mov_b32 v2, v1
        v_cmpx_lt_u32 8, v1
        v_add_nc_u32 v2, 100, v2
        v_mov_b32 v1, v2 quad_perm:[0,0,0,0] fi:1
        s_mov_b32 exec_lo, -1";
    let held = |lane| if lane > 8 { lane + 100 } else { lane };
    check(source, 32, |lane| if lane > 8 { held(lane & !3) } else { lane });
}

/// s21 is no mask until an arm has written it, and it decides who leaves the loop.
#[test]
fn a_boolean_that_both_arms_make_in_a_loop_needs_no_vote() {
    let source = "
        s_mov_b32 s21, 77
        s_mov_b32 s24, exec_lo
    top:
        v_add_nc_u32 v1, 7, v1
        v_cmp_lt_u32 s22, 90, v1
        v_cmp_gt_u32 vcc_lo, 40, v1
        s_and_saveexec_b32 s20, vcc_lo
        s_cbranch_execz otherwise
        v_add_nc_u32 v1, 1, v1
        s_mov_b32 s21, 0
    otherwise:
        s_andn2_b32 exec_lo, s20, exec_lo
        s_cbranch_execz joined
        s_and_b32 s21, s22, exec_lo
    joined:
        s_andn2_b32 exec_lo, s20, s21
        s_cbranch_execnz top
        s_mov_b32 exec_lo, s24";
    let ir = check(source, 32, |mut x| {
        while x <= 90 {
            x += 7 + u32::from(x + 7 < 40);
        }
        x
    });
    assert!(!uses_subgroups(&ir));
}

/// Walking the whole loop for each of these would use up the proofs' budget.
#[test]
fn a_loop_with_thousands_of_ways_out_needs_no_vote() {
    let way_out = "v_add_nc_u32 v1, 1, v1\nv_cmpx_gt_u32 5000, v1\ns_cbranch_execz past\n";
    let source =
        format!("top:\n{}s_branch top\npast:\ns_mov_b32 exec_lo, -1", way_out.repeat(2000));
    let (results, ir) = machine(32, 32, 8).run_and_keep(&source, &[[4990]; 32]);
    assert_eq!(results, [[5000]; 32]);
    assert!(!uses_subgroups(&ir));
}

#[test]
fn ways_out_of_a_loop_by_a_further_jump_are_breaks() {
    let with = |leave: fn(u32) -> String| {
        let way_out = |n| format!("v_add_nc_u32 v1, 1, v1\nv_cmpx_gt_u32 70, v1\n{}\n", leave(n));
        let ways: String = (0..3).map(way_out).collect();
        shape(&check(
            &format!("top:\n{ways}s_branch top\npast:\ns_mov_b32 exec_lo, -1"),
            32,
            |_| 70,
        ))
    };
    let far = with(|n| format!("s_cbranch_execnz stay{n}\ns_branch past\nstay{n}:"));
    assert_eq!(far, with(|_| "s_cbranch_execz past".into()));
}

#[test]
fn a_branch_may_land_on_a_wait() {
    let source = "
        v_cmpx_lt_u32 9, v1
        s_cbranch_execz past
        v_add_nc_u32 v1, 100, v1
        s_nop 0
    past:
        s_waitcnt 0
        s_mov_b32 exec_lo, -1
        s_mov_b32 s20, 0
        s_nop 0
    top:
        s_nop 0
        v_add_nc_u32 v1, 1, v1
        s_add_u32 s20, s20, 1
        s_cmp_lt_u32 s20, 3
        s_cbranch_scc1 top";
    check(source, 32, |lane| lane + 3 + if lane > 9 { 100 } else { 0 });
}

#[test]
fn calls_that_multiply_are_refused_before_they_are_lifted() {
    let pair = |depth: u32| format!("s[{}:{}]", 20 + 2 * depth, 21 + 2 * depth);
    let call = |depth| format!("s_call_b64 {}, level{depth}\n", pair(depth));
    let subroutine = |depth| {
        let calls = call(depth + 1).repeat(if depth < 15 { 4 } else { 0 });
        format!("level{depth}:\n{calls}s_setpc_b64 {}\n", pair(depth))
    };
    let subroutines: String = (0..16).map(subroutine).collect();
    let failure = machine(32, 32, 8).failure(&format!("{}s_endpgm\n{subroutines}", call(0)));
    assert_eq!(failure.message, "the shader has more than 131072 blocks");
}
