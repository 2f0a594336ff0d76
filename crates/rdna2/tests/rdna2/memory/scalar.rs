//! Scalar memory, and data that follows the code.

use shaderd_guest::{Descriptor, FailureKind};

use super::numbered;
use crate::machine::{CODE_ADDRESS, Machine, RAW, descriptor};

/// One thread, and a V# of ten words in s[8:11].
fn machine(threads: u32) -> Machine {
    let mut machine = Machine::compute(threads, 32);
    machine.set_user_data(8, &descriptor(8, 0, 40, RAW));
    machine.memory = numbered(80);
    machine
}

/// Copies s20 to s23 to v1 to v4.
const RESULTS: &str = "v_mov_b32 v1, s20\nv_mov_b32 v2, s21\nv_mov_b32 v3, s22\nv_mov_b32 v4, s23";

#[test]
fn a_load_through_a_pointer_adds_both_offsets() {
    // The second offset is known to the client, and then only to the shader.
    for offset in ["s_movk_i32 s16, 0xf3", "v_readfirstlane_b32 s16, v1"] {
        let source = format!("{offset}\ns_load_dwordx8 s[16:23], s[4:5], s16 offset:-8\n{RESULTS}");
        assert_eq!(
            machine(1).run_threads(&source, &[[0xf3; 4]]),
            [[0x103e, 0x103f, 0x1040, 0x1041]]
        );
    }
}

#[test]
fn a_load_from_a_buffer_checks_each_word() {
    let source = format!(
        "v_readfirstlane_b32 s16, v1\ns_buffer_load_dwordx4 s[20:23], s[8:11], s16 offset:4\n{RESULTS}"
    );
    for (offset, expected) in
        [(0, [0x1003, 0x1004, 0x1005, 0x1006]), (28, [0x100a, 0x100b, 0, 0]), (0x7fff_fff0, [0; 4])]
    {
        assert_eq!(machine(1).run_threads(&source, &[[offset; 4]]), [expected]);
    }
}

#[test]
fn stores_are_seen_by_later_loads() {
    let source = format!(
        "
        s_mov_b32 s16, 5
        s_mov_b32 s17, 6
        .long 0xf4440402, 0xfa000004 ; s_store_dwordx2 s[16:17], s[4:5], 4
        .long 0xf4640404, 0xfa000024 ; s_buffer_store_dwordx2 s[16:17], s[8:11], 36
        s_load_dwordx4 s[20:23], s[4:5], 0
        {RESULTS}"
    );
    let mut machine = machine(1);
    assert_eq!(machine.run_threads(&source, &[[0; 4]]), [[0x1000, 5, 6, 0x1003]]);
    assert_eq!(machine.memory[10..13], [0x100a, 5, 0x100c]);
}

#[test]
fn an_atomic_runs_once_for_each_wave_whatever_exec_holds() {
    for subgroup in [8, 32] {
        let mut machine = machine(70);
        (machine.host.subgroup_sizes.min, machine.host.subgroup_sizes.max) = (subgroup, subgroup);
        let source = "
            s_mov_b32 s21, exec_lo
            s_mov_b32 exec_lo, 0
            s_mov_b32 s20, 10
            .long 0xf6090502, 0xfa000000 ; s_atomic_add s20, s[4:5], 0 glc
            s_mov_b32 exec_lo, s21
            v_mov_b32 v1, s20";
        let found = machine.run_threads(source, &[[0]; 70]);
        let expected: Vec<_> = (0..70).map(|thread| 0x1000 + thread / 32 * 10).collect();
        assert_eq!((found.as_flattened(), machine.memory[0]), (&expected[..], 0x1000 + 30));
    }
}

#[test]
fn data_after_the_code_becomes_part_of_the_module() {
    let source = "
        s_getpc_b64 s[16:17]
        here: s_add_u32 s16, s16, table - here
        s_addc_u32 s17, s17, 0
        s_load_dword s20, s[16:17], 4
        v_lshlrev_b32 v4, 2, v0
        global_load_dword v1, v4, s[16:17]
        s_and_b32 s17, s17, 0xffff
        s_mov_b32 s18, 8
        s_mov_b32 s19, 0x31014fac
        buffer_load_dword v2, v4, s[16:19], 0 offen
        v_mov_b32 v3, s20
        s_branch end
        table: .long 11, 22, 33
        end:";
    let mut machine = machine(3);
    assert_eq!(
        machine.run_threads(source, &[[0; 3]; 3]),
        [[11, 11, 22], [22, 22, 22], [33, 0, 22]]
    );
    let code =
        machine.assemble(&format!("{source}\nbuffer_store_dwordx3 v[1:3], v4, s[0:3], 0 offen"));
    let bindings = machine.translate(&code).unwrap().recipe.bindings;
    assert_eq!(bindings.iter().filter(|it| it.descriptor == Descriptor::StorageBuffer).count(), 1);
}

#[test]
fn the_program_counter_is_a_guest_address() {
    let found = machine(1)
        .run_threads(&format!("s_getpc_b64 s[20:21]\ns_getpc_b64 s[22:23]\n{RESULTS}"), &[[0; 4]])
        [0];
    assert_eq!([found[0] & !0xff, found[1], found[2] - found[0]], [CODE_ADDRESS as u32, 0x34, 4]);
}

#[test]
fn a_pointer_that_a_lane_loads_is_refused_with_its_origin() {
    let failure = machine(1)
        .failure("buffer_load_dwordx2 v[2:3], v0, s[0:3], 0 offen\nflat_store_dword v[2:3], v0");
    assert_eq!((failure.kind, failure.offset), (FailureKind::Unsupported, Some(8)));
    assert!(failure.message.contains("buffer_load_dwordx2 at offset 0x0"), "{failure}");
}
