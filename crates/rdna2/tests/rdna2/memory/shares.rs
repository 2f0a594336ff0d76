//! The ways of addressing that only the data shares have.

use super::numbered;
use crate::machine::Machine;

/// 64 threads, after word n of LDS has been set to n.
fn run<const N: usize>(source: &str) -> Vec<[u32; N]> {
    let fill = |part| {
        format!(
            "v_add_nc_u32 v21, {}, v0\nds_write_b32 v20, v21 offset:{}\n",
            64 * part,
            256 * part
        )
    };
    let fills: String = (0..6).map(fill).collect();
    let mut machine = Machine::compute(64, 32);
    machine.memory = numbered(64);
    machine.run_threads(
        &format!("v_lshlrev_b32 v20, 2, v0\n{fills}s_barrier\n{source}"),
        &[[0; N]; 64],
    )
}

fn each<const N: usize>(model: impl Fn(u32) -> [u32; N]) -> Vec<[u32; N]> {
    (0..64).map(model).collect()
}

#[test]
fn two_offsets_count_elements_or_rows_of_64() {
    let source = "
        ds_read2_b32 v[1:2], v20 offset0:3 offset1:1
        ds_read2st64_b32 v[3:4], v20 offset0:2 offset1:1
        v_lshlrev_b32 v21, 3, v0
        ds_read2st64_b64 v[5:8], v21 offset0:2 offset1:0";
    assert_eq!(
        run(source),
        each(|n| [n + 3, n + 1, n + 128, n + 64, 2 * n + 256, 2 * n + 257, 2 * n, 2 * n + 1])
    );
}

#[test]
fn an_exchange_of_two_reads_its_data_before_it_writes_its_results() {
    let source = "
        v_mov_b32 v1, 7
        v_mov_b32 v2, 8
        ds_wrxchg2st64_rtn_b32 v[1:2], v20, v2, v1 offset0:1 offset1:2
        ds_write2_b32 v20, v1, v2 offset0:0 offset1:192
        ds_read2st64_b32 v[3:4], v20 offset0:1 offset1:2
        ds_read2st64_b32 v[5:6], v20 offset0:0 offset1:3";
    assert_eq!(run(source), each(|n| [n + 64, n + 128, 8, 7, n + 64, n + 128]));
}

#[test]
fn addtid_goes_by_m0_and_the_lane() {
    assert_eq!(run("s_mov_b32 m0, 16\nds_read_addtid_b32 v1 offset:8"), each(|n| [6 + n % 32]));
}

#[test]
fn src2_takes_its_operand_from_memory() {
    let source = ".long 0xda000040, 20 ; ds_add_src2_u32 v20 offset:64\nds_read_b32 v1, v20";
    assert_eq!(run(source), each(|n| [2 * n + 64]));
}

#[test]
fn past_the_end_reads_give_zero_and_writes_do_nothing() {
    let source = "
        ds_write_b32 v20, v0 offset:3968
        ds_read_b32 v1, v20 offset:3968
        ds_add_rtn_u32 v2, v20, v0 offset:3968";
    assert_eq!(run(source), each(|n| [if n < 32 { n } else { 0 }; 2]));
}

#[test]
fn loads_can_go_straight_to_lds() {
    for load in ["buffer_load_dword v20, s[0:3], 0 offen lds", "global_load_dword v20, s[4:5] lds"]
    {
        let source = format!("v_readfirstlane_b32 m0, v20\n{load}\nds_read_b32 v1, v20");
        assert_eq!(run(&source), each(|n| [0x1000 + n]), "{load}");
    }
}

#[test]
fn append_counts_the_active_lanes_once_for_each_wave() {
    let mut machine = Machine::compute(64, 32);
    machine.global_share = numbered(16);
    let source = "
        s_mov_b32 m0, 0x100010
        s_mov_b32 exec_lo, 0xf0
        ds_append v1 offset:4 gds
        s_mov_b32 exec_lo, -1
        v_mov_b32 v2, 1
        ds_add_u32 v1, v2 offset:16 gds";
    let found = machine.run_threads(source, &[[0]; 64]);
    assert_eq!(found, each(|n| [if (4..8).contains(&(n % 32)) { 0x1005 + n / 32 * 4 } else { 0 }]));
    let mut expected = numbered(16);
    expected[5] += 8;
    assert_eq!(machine.global_share, expected, "the sums are past the size in M0");
}
