//! Masks, votes and lanes, on subgroups of any size.

mod branches;
mod model;
mod order;
mod random;

use proptest::prelude::RngExt;
use proptest::test_runner::{RngAlgorithm, TestRng};
use shaderd_guest::{Feature, Stage, SubgroupSizes};
use shaderd_ir::{Construct, Derivative, Module, Op};

use crate::machine::Machine;

fn on_subgroups(mut machine: Machine, size: u32) -> Machine {
    machine.host.subgroup_sizes = SubgroupSizes { min: size, max: size };
    machine
}

fn machine(threads: u32, wave_size: u32, subgroup_size: u32) -> Machine {
    on_subgroups(Machine::compute(threads, wave_size), subgroup_size)
}

fn count(Module { function, .. }: &Module, op: Op) -> usize {
    function.placed().filter(|&value| function[value].op == op).count()
}

fn uses_subgroups(ir: &Module) -> bool {
    ir.modes.subgroup_size.is_some() || count(ir, Op::Ballot) + count(ir, Op::Shuffle) > 0
}

/// `PROPTEST_CASES` asks for a longer run.
fn seeds(usual: u32) -> std::ops::Range<u32> {
    0..std::env::var("PROPTEST_CASES").map_or(usual, |count| count.parse().unwrap())
}

fn seeded(seed: u32) -> TestRng {
    TestRng::from_seed(RngAlgorithm::ChaCha, &seed.to_le_bytes().repeat(8))
}

fn pick<T: Copy>(random: &mut TestRng, choices: &[T]) -> T {
    choices[random.random_range(0..choices.len())]
}

/// Each of 64 threads starts with its number in v1, and must leave `expected` there.
#[track_caller]
fn check(source: &str, wave_size: u32, expected: impl Fn(u32) -> u32) -> Module {
    let runs = [8, 32, 64].map(|size| {
        let threads: Vec<_> = (0..64).map(|thread| [thread]).collect();
        let (results, ir) = machine(64, wave_size, size).run_and_keep(source, &threads);
        assert_eq!(results.concat(), Vec::from_iter((0..64).map(&expected)), "on {size}");
        ir
    });
    runs.into_iter().next().unwrap()
}

#[test]
fn a_mask_that_is_spilled_to_a_vector_lane_comes_back() {
    let source = "
        v_cmp_lt_u32 vcc, 20, v1
        s_and_saveexec_b64 s[20:21], vcc
        v_writelane_b32 v9, exec_lo, 3
        v_writelane_b32 v9, exec_hi, 4
        v_cmpx_gt_u32 40, v1
        v_add_nc_u32 v1, 100, v1
        v_readlane_b32 s22, v9, 3
        v_readlane_b32 s23, v9, 4
        s_mov_b64 exec, s[22:23]
        v_add_nc_u32 v1, 1000, v1
        s_mov_b64 exec, s[20:21]";
    let ir = check(source, 64, |lane| match lane {
        ..=20 => lane,
        21..40 => lane + 1100,
        _ => lane + 1000,
    });
    assert!(!uses_subgroups(&ir));
}

#[test]
fn v_cmpx_revives_no_lane() {
    let source = "
        v_cmpx_lt_u32 9, v1
        v_cmpx_gt_u32 50, v1
        v_add_nc_u32 v1, 100, v1
        v_cmpx_eq_u32 v1, v1
        v_add_nc_u32 v1, 1000, v1
        s_mov_b32 exec_lo, -1";
    check(source, 32, |lane| if (10..50).contains(&lane) { lane + 1100 } else { lane });
}

#[test]
fn a_masked_region_is_a_branch_with_no_select_on_its_writes() {
    let writes = "v_mul_lo_u32 v1, v1, v1\nv_xor_b32 v1, 5, v1\n".repeat(8);
    let source = format!("v_cmpx_lt_u32 9, v1\n{writes}s_mov_b32 exec_lo, -1");
    let written = |lane| (0..8).fold(lane, |x: u32, _| x.wrapping_mul(x) ^ 5);
    let ir = check(&source, 32, |lane| if lane > 9 { written(lane) } else { lane });
    let without = check("", 32, |lane| lane);
    assert!(!uses_subgroups(&ir));
    assert_eq!([count(&ir, Op::Select), count(&ir, Op::Phi)], [count(&without, Op::Select), 1]);
}

#[test]
fn a_scalar_that_a_skipped_region_writes_keeps_the_vote() {
    let source = "
        s_mov_b32 s20, 1
        v_cmpx_eq_u32 40, v1
        s_cbranch_execz past
        s_mov_b32 s20, 2
    past:
        s_mov_b32 exec_lo, -1
        v_mov_b32 v1, s20";
    check(source, 32, |lane| 1 + lane / 32);
}

#[test]
fn a_loop_swaps_two_registers_and_shows_the_counter_before_its_last() {
    let source = "
        v_mov_b32 v2, 1000
        v_mov_b32 v3, 2000
        s_mov_b32 s20, 0
    top:
        v_swap_b32 v2, v3
        v_mov_b32 v4, s20
        s_add_u32 s20, s20, 1
        v_cmpx_le_u32 s20, v1
        s_cbranch_execnz top
        s_mov_b32 exec_lo, -1
        v_add_nc_u32 v1, v2, v4";
    let ir = check(source, 32, |lane| lane + [2000, 1000][lane as usize % 2]);
    assert!(!uses_subgroups(&ir));
}

#[test]
fn a_graphics_stage_that_reads_a_lane_which_may_not_run_says_so() {
    let recipe = |stage, read: &str, subgroup_size| {
        let mut machine = on_subgroups(Machine::new(stage, 32), subgroup_size);
        machine.registers.spi_ps_input_addr = 1 << 8;
        machine.registers.spi_shader_col_format = 9;
        let target = if stage == Stage::Vertex { "pos0" } else { "mrt0" };
        let source = format!("{read}\nexp {target} v1, v1, v1, v1 done");
        machine.translate(&machine.assemble(&source)).unwrap().recipe
    };
    let named = "v_readlane_b32 s20, v0, 17\nv_mov_b32 v1, s20";
    let first = "v_readfirstlane_b32 s20, v0\nv_mov_b32 v1, s20";
    let in_quad = "v_mov_b32_dpp v1, v0 quad_perm:[3,2,1,0]";
    for size in [8, 32] {
        for (read, in_vertices, in_pixels) in
            [(named, true, true), (in_quad, true, false), (first, false, false)]
        {
            let inexact =
                [Stage::Vertex, Stage::Fragment].map(|stage| recipe(stage, read, size).inexact);
            assert_eq!(inexact, [in_vertices, in_pixels], "{read} on {size}");
        }
    }
    let plain = recipe(Stage::Fragment, "v_mov_b32 v1, v0", 8);
    assert!(!plain.inexact && !plain.features.contains(Feature::SubgroupBallot));
}

#[test]
fn a_difference_across_a_quad_is_a_derivative_only_if_it_is_of_one_value() {
    let mut machine = Machine::new(Stage::Fragment, 32);
    (machine.registers.spi_ps_input_addr, machine.registers.spi_shader_col_format) = (3 << 8, 9);
    let derivatives = |near: &str, of: &str, far: &str| {
        let ir = machine.ir(&format!(
            "v_mov_b32_dpp v2, v0 quad_perm:{near} bound_ctrl:1
            v_sub_f32_dpp v2, {of}, v2 quad_perm:{far} bound_ctrl:1
            exp mrt0 v2, off, off, off done vm"
        ));
        let f = &ir.function;
        let found = f.placed().find(|&value| f[value].op == Op::Derivative);
        assert_eq!(found.is_none(), uses_subgroups(&ir));
        let is_negated = |value| f[f.operands(value)[0]].op == Op::FNeg;
        found.map(|value| (Derivative::from_repr(f[value].imm).unwrap(), is_negated(value)))
    };
    use Derivative::*;
    assert_eq!(derivatives("[0,0,0,0]", "v0", "[1,1,1,1]"), Some((CoarseX, false)));
    assert_eq!(derivatives("[2,2,2,2]", "v0", "[0,0,0,0]"), Some((CoarseY, true)));
    assert_eq!(derivatives("[0,0,2,2]", "v0", "[1,1,3,3]"), Some((FineX, false)));
    assert_eq!(derivatives("[0,1,0,1]", "v0", "[2,3,2,3]"), Some((FineY, false)));
    for (of, far) in [("v1", "[1,1,1,1]"), ("-v0", "[1,1,1,1]"), ("v0", "[3,3,3,3]")] {
        assert_eq!(derivatives("[0,0,0,0]", of, far), None);
    }
}

#[test]
fn lds_is_checked_only_where_a_thread_may_stray() {
    // Thread 63 has the last word of the 4 KiB, or else the one after it.
    let [inside, outside] = [3840, 3844].map(|offset| {
        let source = format!(
            "v_lshlrev_b32 v2, 2, v0\nds_write_b32 v2, v1 offset:{offset}
            s_barrier\nds_read_b32 v1, v2 offset:{offset}"
        );
        check(&source, 32, |lane| if offset + 4 * lane < 4096 { lane } else { 0 })
    });
    assert_eq!([&inside, &outside].map(|ir| count(ir, Op::ULt) > 0), [false, true]);
}

/// Each turn passes the words of LDS to the next lane, with no barrier.
fn passing_round(limit: u32) -> String {
    format!(
        "v_lshlrev_b32 v2, 2, v0
        v_add_nc_u32 v3, 4, v2
        v_and_b32 v3, 255, v3
        v_mov_b32 v4, v0
        ds_write_b32 v2, v1
        turn:
        v_cmpx_gt_u32 {limit}, v4
        s_cbranch_execz done
        ds_read_b32 v1, v3
        ds_write_b32 v2, v1
        v_add_nc_u32 v4, 64, v4
        s_branch turn
        done:
        s_mov_b64 exec, -1"
    )
}

#[test]
fn a_loop_that_all_lanes_leave_together_needs_no_vote() {
    let even = check(&passing_round(128), 64, |lane| (lane + 2) % 64);
    let uneven = check(&passing_round(100), 64, |lane| (lane + 1 + u32::from(lane < 36)) % 64);
    assert_eq!([&even, &uneven].map(|ir| count(ir, Op::Atomic)), [0, 1]);
}

#[test]
fn checked_stores_in_a_row_share_a_barrier() {
    let source = "
        v_lshlrev_b32 v2, 3, v1
        ds_write2_b32 v2, v1, v1 offset1:1
        v_xor_b32 v3, 504, v2
        ds_read_b32 v4, v3
        ds_write_b32 v2, v4
        ds_write_b32 v2, v1 offset:4
        ds_read_b32 v1, v3";
    assert_eq!(count(&check(source, 64, |lane| lane), Op::Barrier), 3);
}

#[test]
fn an_exchange_between_subgroups_takes_one_barrier() {
    let source = "
        v_readlane_b32 s20, v1, 63
        v_add_nc_u32 v1, s20, v1
        v_readlane_b32 s20, v1, 1
        v_add_nc_u32 v1, s20, v1
        v_readlane_b32 s20, v1, 40
        v_add_nc_u32 v1, s20, v1";
    assert_eq!(count(&check(source, 64, |lane| lane + 294), Op::Barrier), 3);
}

#[test]
fn a_loop_carries_nothing_of_a_stretch_in_lock_step_within_it() {
    let source = "
        v_lshlrev_b32 v2, 2, v0
        v_xor_b32 v3, 128, v2
        ds_write_b32 v2, v1
        s_mov_b32 s20, 0
        turn:
        v_cmpx_gt_u32 48, v0
        s_cbranch_execz next
        ds_read_b32 v4, v3
        ds_write_b32 v2, v4
        next:
        s_mov_b64 exec, -1
        s_add_u32 s20, s20, 1
        s_cmp_lt_u32 s20, 3
        s_cbranch_scc1 turn
        ds_read_b32 v1, v2";
    let Module { function: f, .. } = check(source, 64, |lane| match lane {
        ..48 => lane ^ 32,
        _ => lane,
    });
    let headers =
        f.blocks.indices().filter(|&it| matches!(f[it].construct, Some(Construct::Loop { .. })));
    assert_eq!(headers.map(|header| f.phis(header).count()).collect::<Vec<_>>(), [1]);
}
