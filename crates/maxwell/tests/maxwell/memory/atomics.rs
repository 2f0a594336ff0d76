use super::*;

const U32: u64 = 0;
const S32: u64 = 1;
const U64: u64 = 2;
const F32: u64 = 3;
const F16X2: u64 = 4;
const ADD: u64 = 0;
const MIN: u64 = 1;
const MAX: u64 = 2;
const EXCH: u64 = 8;

/// `ATOM.E R4, [R14 + 4], R2`
fn atom(operation: u64, number: u64) -> u64 {
    0xed01_0000_4027_0e04 | operation << 52 | number << 49
}

/// `RED.E [R14 + offset], R2`
fn red(operation: u64, number: u64, offset: u64) -> u64 {
    0xebf9_0000_0007_0e02 | offset << 28 | operation << 23 | number << 20
}

/// `ATOMS R4, [4], R2`
fn atoms(operation: u64, number: u64) -> u64 {
    0xec00_0000_4027_ff04 | operation << 52 | number << 28
}

/// What the word gives, and what it leaves in the second word of the memory that it works on.
fn run(word: u64, is_shared: bool, old: u32, operands: [u32; 2]) -> [u32; 2] {
    let (load, store, base) = if is_shared { (LDS, STS, RZ) } else { (LDG, STG, 14) };
    let code = [transfer(store, B32, 0, base, 4), word, transfer(load, B32, 5, base, 4)];
    let program = with_memory(&code, &[0; 2]).try_lower().unwrap();
    let registers = program.run(&[old, 0, operands[0], operands[1]]);
    [registers[4], registers[5]]
}

#[test]
fn every_integer_operation_gives_the_old_value_and_leaves_the_new() {
    let minus = |value: u32| value.wrapping_neg();
    let rows = [
        (ADD, S32, 5, minus(7), minus(2)),
        (MIN, U32, 5, minus(7), 5),
        (MIN, S32, 5, minus(7), minus(7)),
        (MAX, U32, 5, minus(7), minus(7)),
        (MAX, S32, 5, minus(7), 5),
        (3, U32, 5, 6, 6),
        (3, U32, 6, 6, 0),
        (3, U32, 9, 6, 0),
        (4, U32, 6, 6, 5),
        (4, U32, 0, 6, 6),
        (4, U32, 9, 6, 6),
        (5, U32, 12, 10, 8),
        (6, U32, 12, 10, 14),
        (7, U32, 12, 10, 6),
        (EXCH, U32, 12, 10, 10),
    ];
    for (operation, number, old, operand, new) in rows {
        let operands = [operand, 0];
        assert_eq!(run(atom(operation, number), false, old, operands), [old, new]);
        assert_eq!(run(atoms(operation, number), true, old, operands), [old, new]);
        if operation != EXCH {
            assert_eq!(run(red(operation, number, 4), false, old, operands), [0, new]);
        }
    }
}

#[test]
fn a_swap_stores_only_over_its_comparand() {
    let [global, shared, telling] =
        [0xeef1_0000_4027_0e04, 0xee40_0000_4027_ff04, 0xee00_0000_4027_ff04];
    for (word, is_shared, zeros_at) in [(global, false, 50), (shared, true, 28)] {
        assert_eq!(run(word, is_shared, 5, [5, 9]), [5, 9]);
        assert_eq!(run(word, is_shared, 6, [5, 9]), [6, 6]);
        assert_eq!(run(word | 1 << zeros_at, is_shared, 5, [5, 9]), [5, 0]);
        assert_eq!(run(word | 2 << zeros_at, is_shared, 0, [5, 9]), [0, 5]);
    }
    assert_eq!(run(telling, true, 5, [5, 9]), [1, 9]);
    assert_eq!(run(telling, true, 6, [5, 9]), [0, 6]);
}

#[test]
fn float_sums_flush_denormals() {
    let sum = |old: u32, operand: u32| run(atom(ADD, F32), false, old, [operand, 0])[1];
    assert_eq!(sum(1.5f32.to_bits(), 2.25f32.to_bits()), 3.75f32.to_bits());
    assert_eq!(sum(0x0040_0000, 0x0040_0000), 0);
    assert_eq!(sum(0x0080_0000, 0x8080_0001), 0x8000_0000);
}

#[test]
fn halves_are_updated_apart() {
    let update = |operation, old, operand| run(atom(operation, F16X2), false, old, [operand, 0]);
    // (1, -2) with (0.5, 3)
    assert_eq!(update(ADD, 0x3c00_c000, 0x3800_4200), [0x3c00_c000, 0x3e00_3c00]);
    assert_eq!(update(MIN, 0x3c00_c000, 0x3800_4200)[1], 0x3800_c000);
    assert_eq!(update(MAX, 0x3c00_c000, 0x3800_4200)[1], 0x3c00_4200);
    // 2048 + 3 rounds to even, and denormals are flushed.
    assert_eq!(update(ADD, 0x6800_0200, 0x4200_0200)[1], 0x6802_0000);
}

#[test]
fn no_update_is_lost_among_many_threads() {
    let code = [red(ADD, U64, 0), red(3, U32, 8), red(ADD, F32, 12) + 2];
    let program = with_memory(&code, &[0; 4]).threads(64).build();
    let (_, machine) = program.run_threads(|_| vec![0, 0, 0xf000_0000, 1, 0.5f32.to_bits()]);
    let [low, high] = halves(64 * 0x1_f000_0000);
    assert_eq!(machine.memory[&BUFFER], [low, high, 64, 32f32.to_bits()]);
}

#[test]
fn what_cannot_be_done_a_word_at_a_time_is_refused() {
    for word in [atom(ADD, U64), red(MAX, U64, 0), atoms(EXCH, U64), 0xeef3_0000_4027_0e04] {
        assert_unsupported(word, "64-bit");
    }
}
