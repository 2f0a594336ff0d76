//! DPP together with the ALU's own modifiers, masks and partial results.

use crate::machine::Machine;

/// Runs a wave in which v1 is the lane less 10.5, v2 is 100 and v3 is all ones, and gives v3 and v4.
fn run(source: &str) -> Vec<[u32; 2]> {
    let lanes: Vec<_> =
        (0..32).map(|lane| [own(lane).to_bits(), 100_f32.to_bits(), !0, 0]).collect();
    let found = Machine::compute(32, 32).run_threads(source, &lanes);
    found.into_iter().map(|[.., result, flag]| [result, flag]).collect()
}

fn own(lane: u32) -> f32 {
    lane as f32 - 10.5
}

fn each(model: impl Fn(u32) -> [u32; 2]) -> Vec<[u32; 2]> {
    (0..32).map(model).collect()
}

#[test]
fn abs_and_neg_apply_to_the_other_lanes_value() {
    let expected = each(|lane| [(100.0 - own(lane ^ 15).abs()).to_bits(), 0]);
    assert_eq!(run("v_sub_f32_dpp v3, -|v1|, -v2 row_mirror row_mask:0xf bank_mask:0xf"), expected);
}

#[test]
fn an_accumulator_is_the_lanes_own() {
    let expected = each(|lane| [(own(lane ^ 7) * 100.0 + own(lane)).to_bits(), 0]);
    assert_eq!(run("v_mov_b32 v3, v1\nv_fmac_f32_dpp v3, v1, v2 dpp8:[7,6,5,4,3,2,1,0]"), expected);
}

#[test]
fn a_half_keeps_the_rest_of_its_register_and_a_masked_row_all_of_it() {
    let half = |lane| u32::from(half::f16::from_f32(own(lane)).to_bits());
    let expected = each(|lane| [if lane < 16 { !0 } else { 0xffff_0000 | half(lane ^ 1) }, 0]);
    assert_eq!(
        run("v_cvt_f16_f32_dpp v3, v1 quad_perm:[1,0,3,2] row_mask:0x2 bank_mask:0xf"),
        expected
    );
}

#[test]
fn a_carry_comes_from_the_lane_itself_and_goes_back_to_it() {
    let source = "
        v_cmp_gt_u32 vcc_lo, 8, v0
        v_add_co_ci_u32_dpp v3, vcc_lo, v0, v3, vcc_lo row_shr:1 row_mask:0xf bank_mask:0xf bound_ctrl:1
        v_cndmask_b32 v4, 0, 1, vcc_lo";
    let expected = each(|lane| {
        let addend = if lane % 16 == 0 { 0 } else { lane - 1 } + u32::from(lane < 8);
        [addend.wrapping_sub(1), u32::from(addend > 0)]
    });
    assert_eq!(run(source), expected);
}
