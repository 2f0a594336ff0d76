//! What the front end recognises or puts off must give the same results, and in fewer operations.

use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};
use shaderd_guest::Setting;
use shaderd_ir::Op;

use crate::harness::{ALWAYS, NOP, Program, RZ, Snippet, setting};

const IADD: u64 = 0x5c10 << 48;
const CC: u64 = 1 << 47;
const X: u64 = 1 << 43;
/// `ISETP.LT.U32`, to `P0`.
const IS_LESS: u64 = 0x5b62 << 48 | 7 << 39 | 7;
const FLAGS_TO_REGISTER: u64 = 0x38e8 << 48 | 1 << 40 | 0xf << 20 | RZ << 8;
const LDL: u64 = 0xef44 << 48 | RZ << 8;
const STL: u64 = 0xef54 << 48 | RZ << 8;

/// Goes on after the next instruction, from this place in the code.
fn skip_next(index: usize) -> u64 {
    let offset = |index: usize| 8 * (index + index / 3) as u64;
    0xe240 << 48 | (offset(index + 2) - offset(index) - 8) << 20 | 0xf
}

fn count(program: &Program, op: Op) -> usize {
    let function = &program.ir.function;
    function.placed().filter(|&value| function[value].op == op).count()
}

fn with_local_memory(words: &[u64]) -> Snippet {
    Snippet::new(words).fact(setting(Setting::LocalMemorySize, &[16]))
}

/// Runs the instructions that [`guards_and_flags_follow_the_model_in_any_order`] makes.
fn model(words: &[u64], mut registers: [u32; 4]) -> [u32; 4] {
    let (mut predicates, mut flags, mut local) = ([false, false, true], 0, 0);
    let mut words = words.iter();
    while let Some(&word) = words.next() {
        let [d, a, b] = [0, 8, 20].map(|first| (word >> first & 3) as usize);
        let (x, y) = (registers[a], registers[b]);
        match word >> 48 {
            _ if predicates[(word as usize >> 16 & 7).min(2)] == (word >> 19 & 1 != 0) => {}
            0x5c10 => {
                let wide = u64::from(x) + u64::from(y) + u64::from(word & X != 0 && flags & 4 != 0);
                let (sum, carry) = (wide as u32, wide >> 32 != 0);
                let zero = sum == 0 && (word & X == 0 || flags & 1 != 0);
                if word & CC != 0 {
                    let overflow = ((x ^ sum) & (y ^ sum)) >> 31;
                    flags =
                        u32::from(zero) | sum >> 31 << 1 | u32::from(carry) << 2 | overflow << 3;
                }
                registers[d] = sum;
            }
            0x5b62 => predicates[word as usize >> 3 & 1] = x < y,
            0x38e8 => registers[d] = flags,
            0xef44 => registers[d] = local,
            0xef54 => local = registers[d],
            0xe240 => _ = words.next(),
            _ => {}
        }
    }
    registers
}

#[test]
fn guards_and_flags_follow_the_model_in_any_order() {
    const VALUES: [u32; 6] = [0, 1, 7, 0x7fff_ffff, 0x8000_0000, u32::MAX];
    let mut random = TestRng::deterministic_rng(RngAlgorithm::XorShift);
    let mut below = |count: u64| random.next_u64() % count;
    for _ in 0..120 {
        let mut words =
            vec![STL | ALWAYS, IS_LESS | ALWAYS | 1 << 8, IS_LESS | ALWAYS | 2 << 20 | 1 << 3];
        let mut guard = 0;
        for index in 3..18 {
            // Mostly the same as before, or its opposite.
            guard = [guard, guard, guard, guard & 1 | !guard & 8, 7, 0, 1][below(7) as usize];
            let (d, sources) = (below(4), below(4) << 8 | below(4) << 20);
            let word = match below(9) {
                0 | 1 => IADD | sources | d,
                2 => IADD | CC | sources | d,
                3 => IADD | X | (CC * below(2)) | sources | d,
                4 => IS_LESS | sources | below(2) << 3,
                5 => FLAGS_TO_REGISTER | d,
                6 => LDL | d,
                7 => STL | d,
                _ => skip_next(index),
            };
            words.push(word | guard << 16);
        }
        words.push(NOP);
        let program = with_local_memory(&words).try_lower().unwrap();
        for _ in 0..8 {
            let registers = [(); 4].map(|()| VALUES[below(6) as usize]);
            assert_eq!(
                program.run(&registers)[..4],
                model(&words, registers),
                "{words:#x?} of {registers:x?}"
            );
        }
    }
}

#[test]
fn a_run_of_one_guard_has_one_branch_or_one_select() {
    let compare = IS_LESS | ALWAYS | 1 << 8;
    let sums = with_local_memory(&[compare, IADD | 1 << 8, IADD | 2 << 8, IADD | 3 << 8]).build();
    assert_eq!(count(&sums, Op::Select), 1);
    let accesses = with_local_memory(&[compare, LDL, IADD | 1 << 8, STL]).build();
    let blocks = accesses.ir.function.blocks.iter();
    assert_eq!(
        (blocks.filter(|it| it.construct.is_some()).count(), count(&accesses, Op::Select)),
        (1, 0)
    );
}

#[test]
fn a_branch_takes_over_the_selects_of_its_guard() {
    let words = [IS_LESS | ALWAYS | 1 << 8, IADD | 1 << 8, skip_next(2), IADD | ALWAYS | 1 << 8];
    // Both ways add the same, so that nothing is left to choose.
    let program = Snippet::new(&words).build();
    assert_eq!(
        (program.run(&[5, 2])[0], count(&program, Op::Select), count(&program, Op::Phi)),
        (7, 0, 0)
    );
}

#[test]
fn indexed_constants_of_one_vector_share_a_fetch() {
    let ldc = |destination: u64, offset: u64| {
        0xef94 << 48 | ALWAYS | 2 << 36 | offset << 20 | destination
    };
    let fetches = count(&Snippet::new(&[]).build(), Op::Fetch);
    for (shift, more_fetches) in [(4, 1), (3, 2), (2, 3)] {
        let words = [0x3848 << 48 | ALWAYS | shift << 20, ldc(1, 0x14), ldc(2, 0x18), ldc(3, 0x1c)];
        let program = Snippet::new(&words).constants(2, 0, &Vec::from_iter(0..32)).build();
        for index in 0..4 {
            assert_eq!(
                program.run(&[index])[1..4],
                [5, 6, 7].map(|word| word + (index << shift) / 4)
            );
        }
        assert_eq!(count(&program, Op::Fetch), fetches + more_fetches);
    }
}

#[test]
fn denormals_count_as_zero_beside_a_constant() {
    // FSET.GT.FTZ R1, R0, RZ and FMUL32I.FMZ R2, R0, 0.5
    let words = [
        0x5884 << 48 | ALWAYS | 7 << 39 | RZ << 20 | 1,
        0x1e40 << 48 | ALWAYS | u64::from(0.5_f32.to_bits()) << 20 | 2,
    ];
    let program = Snippet::new(&words).build();
    for (x, is_greater, half) in
        [(1e-40, false, 0.0), (-0.0, false, 0.0), (3.0, true, 1.5), (-3.0, false, -1.5_f32)]
    {
        assert_eq!(
            program.run(&[f32::to_bits(x)])[1..3],
            [u32::MAX * u32::from(is_greater), half.to_bits()],
            "{x}"
        );
    }
}
