use shaderd_guest::Descriptor;

use super::*;
use crate::harness::{Program, uses_arena};

/// `IADD Rd.CC, Ra, Rb`, and `IADD.X` on the next registers.
fn add(destination: u64, a: u64, b: u64) -> [u64; 2] {
    let low = 0x5c10 << 48 | ALWAYS | b << 20 | a << 8 | destination;
    [low | 1 << 47, (low + (1 << 20 | 1 << 8 | 1)) | 1 << 43]
}

/// `ISETP.NE P0, PT, Ra, RZ, PT`
fn test(a: u64) -> u64 {
    0x5b6b_0380_0ff7_0007 | a << 8
}

fn if_set(word: u64) -> u64 {
    word & !ALWAYS
}

fn if_clear(word: u64) -> u64 {
    if_set(word) | 1 << 19
}

/// `MOV32I`
fn set(destination: u64, value: u32) -> u64 {
    0x0100_0000_0007_f000 | u64::from(value) << 20 | destination
}

/// Each buffer counts its words, `BUFFER` from 0 and `OTHER` from 1000.
fn two_buffers(code: &[u64]) -> Snippet {
    let [first, second] = [0, 1000].map(|start| Vec::from_iter(start..start + 128));
    with_memory(code, &first).constants(0, 0x110, &halves(OTHER)).memory(OTHER, &second)
}

/// How many buffers come from descriptors, besides the harness's own. `None` for the arena.
fn descriptors(program: &Program) -> Option<usize> {
    let descriptors = program.ir.resources.iter().map(shaderd_ir::Resource::descriptor);
    let buffers = descriptors.filter(|&kind| kind == Some(Descriptor::StorageBuffer)).count();
    (!uses_arena(&program.ir)).then(|| buffers - 1)
}

#[test]
fn a_descriptor_need_not_be_aligned() {
    let code = [transfer(LDG, B32, 0, 14, 4), transfer(LDG, B32, 1, 14, -8)];
    let program = two_buffers(&code).constants(0, 0x100, &halves(BUFFER + 0x114)).build();
    assert_eq!(program.run(&[])[..2], [0x46, 0x43]);
}

#[test]
fn a_short_pointer_has_a_descriptor_of_one_word() {
    let code = [transfer(LDG, B32, 0, 14, 4) & !(1 << 45)];
    let snippet = two_buffers(&code).constants(0, 0x100, &[0x7000, 99]).memory(0x7000, &[5, 6]);
    let program = snippet.build();
    assert_eq!((program.run(&[])[0], descriptors(&program)), (6, Some(1)));
}

#[test]
fn one_of_two_descriptors_is_chosen_by_address() {
    let code = [
        test(0),
        if_set(descriptor(14, 1)),
        transfer(LDG, B64, 2, 14, 0x108),
        transfer(STG, B32, 1, 14, 0),
    ];
    let program = two_buffers(&code).build();
    assert_eq!(descriptors(&program), Some(2));
    for (choice, loaded, firsts) in [(0, [66, 67], [7, 1000]), (1, [1066, 1067], [0, 7])] {
        let (threads, machine) = program.run_threads(|_| vec![choice, 7]);
        assert_eq!(threads[0][2..4], loaded);
        assert_eq!([BUFFER, OTHER].map(|address| machine.memory[&address][0]), firsts);
    }
}

#[test]
fn stale_values_of_guarded_registers_are_no_origins() {
    // MOV from the two words of a descriptor.
    let copy = |to: u64, nth: u64| {
        [0, 1].map(|half| 0x4c98_0780_0007_0000 | (0x40 + 4 * nth + half) << 20 | (to + half))
    };
    let code = [
        &[test(0)][..],
        &copy(2, 1).map(if_set),
        &[if_set(transfer(LDG, B32, 4, 2, 4))],
        &copy(6, 1).map(if_set),
        &copy(6, 0).map(if_clear),
        &[transfer(LDG, B32, 5, 6, 8)],
    ];
    let program = two_buffers(&code.concat()).build();
    assert_eq!(descriptors(&program), Some(2));
    assert_eq!(program.run(&[1])[4..6], [1001, 1002]);
    assert_eq!(program.run(&[0])[4..6], [0, 2]);
}

#[test]
fn a_pointer_is_followed_round_a_loop_and_past_a_carry() {
    let [low, high] = add(14, 14, 2);
    // @P0 BRA to the fourth instruction, past two scheduling words.
    let repeat = 0xe240_0fff_fd00_000f;
    let code = [set(2, 0x80), set(3, 0), low, high, transfer(LDG, B32, 4, 14, 0)];
    // ISETP.NE P0, PT, R4, R0, PT
    let program = two_buffers(&[&code[..], &[0x5b6b_0380_0007_0407, repeat]].concat()).build();
    assert_eq!(descriptors(&program), Some(1));
    assert_eq!(program.run(&[96])[14..], halves(BUFFER + 4 * 96));
}

#[test]
fn a_long_constant_offset_is_harmless() {
    let code = [&[descriptor(2, 2)][..], &add(14, 14, 2), &[transfer(LDG, B32, 0, 14, 0)]].concat();
    assert_eq!(two_buffers(&code).constants(0, 0x120, &[0x104, 0]).build().run(&[])[0], 65);
}

#[test]
fn a_pointer_from_memory_goes_through_the_arena() {
    let code = [
        transfer(STG, B64, 0, 14, 8),
        transfer(LDG, B64, 2, 14, 8),
        transfer(LDG, B32, 4, 2, 0x100),
        transfer(STG, U8, 4, 2, 1),
    ];
    let program = two_buffers(&code).build();
    assert_eq!(descriptors(&program), None);
    let (threads, machine) = program.run_threads(|_| halves(OTHER + 4).to_vec());
    assert_eq!((threads[0][4], machine.memory[&OTHER][1]), (1065, 0x29e9));

    let (threads, machine) = program.run_threads(|_| halves(OTHER + (1 << 32)).to_vec());
    assert_eq!((threads[0][4], &machine.memory[&OTHER]), (0, &program.machine.memory[&OTHER]));
}

#[test]
fn a_pointer_that_only_may_come_from_a_descriptor_goes_through_the_arena() {
    let code = [test(0), if_set(descriptor(2, 0)), transfer(LDG, B32, 4, 2, 4)];
    let program = two_buffers(&code).try_lower().unwrap();
    let [low, high] = halves(OTHER);
    assert_eq!([0, 1].map(|choice| program.run(&[choice, 0, low, high])[4]), [1001, 1]);
}

#[test]
fn a_generic_pointer_must_come_from_a_descriptor() {
    let generic = |opcode: u64, data: u64, address: u64| {
        opcode << 61 | 7 << 58 | B32 << 53 | 1 << 52 | 12 << 20 | ALWAYS | address << 8 | data
    };
    let program = two_buffers(&[generic(4, 1, 14), generic(5, 0, 14)]).build();
    let (threads, machine) = program.run_threads(|_| vec![77]);
    assert_eq!((threads[0][1], machine.memory[&BUFFER][3]), (3, 77));
    assert_unsupported(generic(4, 1, 2), "generic address");
}

#[test]
fn a_long_chain_of_sums_is_traced() {
    let mut code = vec![transfer(LDG, B32, 2, 14, 16), set(3, 0)];
    for _ in 0..100 {
        code.extend(add(14, 14, 2));
        code.push(transfer(STG, B32, 0, 14, 0));
    }
    let program = two_buffers(&code).try_lower().unwrap();
    assert_eq!(descriptors(&program), Some(1));
    assert_eq!(program.run_threads(|_| vec![7]).1.memory[&BUFFER][99..102], [7, 7, 101]);
}
