//! A wave's accesses to memory keep their order, though it has no barriers.

use proptest::prelude::RngExt;
use shaderd_ir::Op;

use super::{count, machine, pick, seeded, seeds};

const WORDS: u32 = 1024;

/// Code that puts a word's number in v4, and that number for a lane. No two lanes have the same.
type Address = (&'static str, fn(u32) -> u32);

const ADDRESSES: [Address; 9] = [
    ("v_mov_b32 v4, v0", |lane| lane),
    ("v_sub_nc_u32 v4, 63, v0", |lane| 63 - lane),
    ("v_xor_b32 v4, 41, v0", |lane| lane ^ 41),
    ("v_lshlrev_b32 v4, 1, v0", |lane| 2 * lane),
    ("v_mul_u32_u24 v4, 3, v0", |lane| 3 * lane),
    ("v_lshl_or_b32 v4, v0, 2, 1", |lane| 4 * lane + 1),
    ("v_lshl_add_u32 v4, s15, 6, v0", |lane| lane),
    ("v_add_nc_u32 v4, 9, v0\nv_and_b32 v4, 63, v4", |lane| (lane + 9) % 64),
    ("v_mul_u32_u24 v4, 5, v0\nv_and_b32 v4, 63, v4", |lane| 5 * lane % 64),
];

/// Its name for LDS and for a buffer, the word that it leaves given v1, and whether it gives the old.
type Action = (&'static str, &'static str, fn(u32, u32) -> u32, bool);

const ACTIONS: [Action; 6] = [
    ("ds_read_b32 v5, v4", "buffer_load_dword", |old, _| old, true),
    ("ds_write_b32 v4, v1", "buffer_store_dword", |_, new| new, false),
    ("ds_add_u32 v4, v1", "buffer_atomic_add", u32::wrapping_add, false),
    ("ds_max_u32 v4, v1", "buffer_atomic_umax", u32::max, false),
    ("ds_add_rtn_u32 v5, v4, v1", "buffer_atomic_add", u32::wrapping_add, true),
    ("ds_wrxchg_rtn_b32 v5, v4, v1", "buffer_atomic_swap", |_, new| new, true),
];

/// Copies all words between LDS and the start of memory.
fn copying(read: &str, write: &str) -> String {
    let row = |at| format!("v_lshl_add_u32 v4, v0, 2, {at}\n{read}\n{write}\n");
    format!("s_barrier\n{}s_barrier\n", (0..4 * WORDS).step_by(256).map(row).collect::<String>())
}

fn check(seed: u32) {
    let random = &mut seeded(seed);
    let mut machine = machine(64, 64, pick(random, &[8, 32]));
    machine.memory = (0..WORDS).map(|_| random.random()).collect();
    let threads: Vec<[u32; 1]> = (0..64).map(|_| random.random()).collect();
    let (mut words, mut values) = (machine.memory.clone(), threads.concat());

    let (in_lds, usual, mut source) = (random.random(), pick(random, &ADDRESSES), String::new());
    for _ in 0..6 {
        let other = pick(random, &ADDRESSES);
        let (find, word) = pick(random, &[usual, usual, other]);
        let (shared, buffer, update, returns) = pick(random, &ACTIONS);
        let (offset, first) = (pick(random, &[0, 0, 1, 3, 63, 64, 128]), pick(random, &[0, 0, 20]));
        let glc = if returns && buffer.contains("atomic") { "glc" } else { "" };
        let access = match in_lds {
            true => format!("{shared} offset:{}", 4 * offset),
            false => format!("{buffer} v5, v4, s[0:3], 0 offen offset:{} {glc}", 4 * offset),
        };
        let mix = if returns { "v_xor_b32 v1, v5, v1" } else { "" };
        source += &format!(
            "v_cmpx_le_u32 {first}, v0\n{find}\nv_lshlrev_b32 v4, 2, v4\nv_mov_b32 v5, v1\n{access}
            {mix}\nv_mul_lo_u32 v1, 33, v1\ns_mov_b64 exec, -1\n"
        );
        for (lane, value) in (0..).zip(&mut values).skip(first) {
            let word = &mut words[(word(lane) + offset) as usize];
            let old = std::mem::replace(word, update(*word, *value));
            *value = (*value ^ if returns { old } else { 0 }).wrapping_mul(33);
        }
    }

    let whole = if in_lds {
        let fill = copying("buffer_load_dword v5, v4, s[0:3], 0 offen", "ds_write_b32 v4, v5");
        let drain = copying("ds_read_b32 v5, v4", "buffer_store_dword v5, v4, s[0:3], 0 offen");
        [fill, source.clone(), drain].concat()
    } else {
        source.clone()
    };
    let results = machine.run_threads(&whole, &threads).concat();
    assert!(results == values && machine.memory == words, "seed {seed}:\n{source}");
}

#[test]
fn loads_stores_and_atomics_of_different_lanes_happen_in_program_order() {
    seeds(60).for_each(check);
}

#[test]
fn lanes_that_keep_to_their_own_words_need_no_barrier() {
    let barriers = |stride: u32| {
        let source = format!(
            "v_lshl_add_u32 v1, s15, 6, v0
            v_mul_lo_u32 v1, {stride}, v1
            buffer_load_dwordx3 v[2:4], v1, s[0:3], 0 offen glc
            v_add_nc_u32 v2, v3, v4
            buffer_store_dwordx3 v[2:4], v1, s[0:3], 0 offen
            buffer_store_dwordx3 v[2:4], v1, s[0:3], 0 offen offset:3072"
        );
        count(&machine(64, 64, 8).ir(&source), Op::Barrier)
    };
    assert_eq!([12, 16, 48, 8].map(|stride| barriers(stride) > 0), [false, false, false, true]);
}

#[test]
fn atomics_that_commute_need_no_barrier() {
    let barriers = |second: &str| {
        let source = format!("v_and_b32 v1, 12, v0\nds_add_u32 v1, v0\n{second} v1, v1");
        count(&machine(64, 64, 8).ir(&source), Op::Barrier)
    };
    assert_eq!(["ds_add_u32", "ds_xor_b32"].map(barriers), [0, 1]);
}

#[test]
fn stores_to_more_places_than_are_told_apart_keep_their_order() {
    let store = |word| format!("buffer_store_dword v0, v1, s[0:3], 0 offen offset:{}\n", 4 * word);
    let mut machine = machine(64, 64, 8);
    machine.memory = vec![0; 263];
    machine.run(&format!("v_lshlrev_b32 v1, 2, v0\n{}", (0..200).map(store).collect::<String>()));
    assert_eq!(machine.memory, Vec::from_iter([0; 199].into_iter().chain(0..64)));
}
