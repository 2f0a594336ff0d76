use shaderd_guest::Question;
use shaderd_ir::Op;

use super::*;

const WORDS: [u32; 8] = [0x80f1_7f02, 0x1234_8765, 3, 4, 5, 6, 7, 8];
/// A width, a byte offset into `WORDS`, and what is there.
const READS: [(u64, i32, &[u32]); 9] = [
    (U8, 2, &[0xf1]),
    (S8, 1, &[0x7f]),
    (S8, 3, &[0xffff_ff80]),
    (U16, 2, &[0x80f1]),
    (S16, 4, &[0xffff_8765]),
    (S16, 6, &[0x1234]),
    (B32, 12, &[4]),
    (B64, 24, &[7, 8]),
    (B128, 16, &[5, 6, 7, 8]),
];

#[test]
fn every_width_loads_from_every_space() {
    for (load, store, base) in [(LDG, STG, 14), (LDL, STL, RZ), (LDS, STS, RZ)] {
        for (width, offset, expected) in READS {
            let fill = [0, 4].map(|first| transfer(store, B128, first, base, 4 * first as i32));
            let code = [fill[0], fill[1], transfer(load, width, 8, base, offset)];
            let registers = with_memory(&code, &[0; 8]).try_lower().unwrap().run(&WORDS);
            assert_eq!(&registers[8..][..expected.len()], expected, "{:#x}", code[2]);
        }
    }
}

#[test]
fn constants_load_at_fixed_and_indexed_addresses() {
    for (width, offset, expected) in READS.into_iter().filter(|read| read.0 != B128) {
        let code = [ldc(width, 2, 3, RZ, offset as i16), ldc(width, 4, 3, 0, -40)];
        let program = Snippet::new(&code).constants(3, 0, &WORDS).try_lower().unwrap();
        let registers = program.run(&[offset as u32 + 40]);
        assert_eq!([2, 4].map(|first| &registers[first..][..expected.len()]), [expected; 2]);
    }
}

#[test]
fn an_address_can_choose_the_constant_buffer() {
    let [linear, segmented, limited] = [1, 2, 3].map(|mode| ldc(B32, mode, 2, 0, 8) | mode << 44);
    let program = Snippet::new(&[linear, segmented, limited])
        .constants(3, 0, &[30, 31, 32, 33])
        .constants(4, 0, &[40, 41])
        .constants(15, 8, &[150])
        .build();
    assert_eq!(program.run(&[0x1_0004])[1..4], [33; 3]);
    assert_eq!(program.run(&[0x1_fffc])[1..4], [41, 0, 0]);
    assert_eq!(program.run(&[0xd_0000])[1..4], [150, 150, 0]);
    assert_eq!(program.run(&[0x40_0000])[1..4], [0; 3]);
}

#[test]
fn narrow_stores_keep_the_rest_of_their_word() {
    for (load, store, base) in [(LDG, STG, 14), (LDL, STL, RZ), (LDS, STS, RZ)] {
        let code = [
            transfer(store, B64, 0, base, 0),
            transfer(store, U8, 2, base, 1),
            transfer(store, S16, 2, base, 6),
            transfer(load, B64, 4, base, 0),
        ];
        let registers = with_memory(&code, &[0; 2]).build().run(&[0x1111_1111, 0x2222_2222, !0x54]);
        assert_eq!(registers[4..6], [0x1111_ab11, 0xffab_2222]);
    }
}

#[test]
fn neighbouring_lanes_store_bytes_of_one_word() {
    let code = [transfer(STS, U8, 1, 0, 0), BAR_SYNC, transfer(LDS, B64, 2, RZ, 56)];
    let program = with_memory(&code, &[0]).threads(64).build();
    let (threads, _) = program.run_threads(|thread| vec![thread, 0x100 + thread]);
    assert_eq!(threads[0][2..4], [0x3b3a_3938, 0x3f3e_3d3c]);
}

#[test]
fn addresses_outside_an_array_stay_inside_it() {
    for (load, store) in [(LDL, STL), (LDS, STS)] {
        let code = [transfer(store, B128, 4, 0, 0), transfer(load, B32, 1, RZ, 60)];
        let program = with_memory(&code, &[0]).try_lower().unwrap();
        for address in [64, 0x7fff_fff0, 0xffff_fff0] {
            assert_eq!(program.run(&[address, 0, 0, 0, 9, 9, 9, 9])[1], 9);
        }
    }
}

#[test]
fn only_the_sizes_of_arrays_in_use_are_asked_for() {
    let needs = |code: &[u64]| Snippet::new(code).try_lower().err();
    let sizes = [Setting::LocalMemorySize, Setting::SharedMemorySize].map(Question::Setting);
    let code = [transfer(LDL, B32, 0, RZ, 0), transfer(LDS, B32, 1, RZ, 0)];
    assert_eq!(needs(&[]), None);
    assert_eq!(needs(&code[1..]), Some(Refusal::Needs(sizes[1..].to_vec())));
    assert_eq!(needs(&code), Some(Refusal::Needs(sizes.to_vec())));
}

#[test]
fn a_stack_frame_keeps_what_may_be_read() {
    // `R13` is the stack pointer, and `R12` an index from it in words: `ISCADD R12, R0, R13, 2`.
    let start = [ldc(B32, 13, 0, RZ, 0x20), 0x5c18 << 48 | 2 << 39 | 13 << 20 | ALWAYS | 12];
    let fill = [transfer(STL, B128, 4, 13, -64), transfer(STL, B32, 8, 13, -4)];
    let run = |load: u64| {
        let code = [&start[..], &fill, &[load]].concat();
        let program = with_memory(&code, &[0]).constants(0, 0x20, &[64]).build();
        let (f, resources) = (&program.ir.function, &program.ir.resources);
        let stores = f.placed().filter(|&it| f[it].op == Op::Store);
        let arrays = stores.map(|it| &resources[f.accessed(it)]);
        let count = arrays.filter(|it| it.descriptor().is_none()).count();
        (program.run(&[-14_i32 as u32, 0, 0, 0, 40, 50, 60, 70, 80])[1], count)
    };
    assert_eq!(run(transfer(LDL, B32, 1, 13, -60)), (50, 1));
    assert_eq!(run(transfer(LDL, B32, 1, 12, -4)), (50, 5), "an index may be negative");
    assert_eq!(run(transfer(LDL, B32, 1, RZ, 60)), (80, 5), "one address is absolute");
}

#[test]
fn only_plain_barriers_of_the_whole_group_are_translated() {
    assert!(with_memory(&[BAR_SYNC | 64 << 20], &[0]).threads(64).try_lower().is_ok());
    assert_unsupported(BAR_SYNC | 32 << 20, "part of a work group");
    assert_unsupported(BAR_SYNC | 1 << 32, ".ARV");
    assert_unsupported(0xf0a8_1b82_0007_0000 & !(1 << 39), ".RED");
}
