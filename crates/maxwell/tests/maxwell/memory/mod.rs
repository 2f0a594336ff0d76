//! Constant, global, local and shared memory, atomics and barriers.

mod atomics;
mod ordering;
mod pointers;
mod transfers;

use shaderd_guest::{FailureKind, Refusal, Setting};

use crate::harness::{ALWAYS, RZ, Snippet, setting};

const U8: u64 = 0;
const S8: u64 = 1;
const U16: u64 = 2;
const S16: u64 = 3;
const B32: u64 = 4;
const B64: u64 = 5;
const B128: u64 = 6;

/// These two have `.E`.
const LDG: u64 = 0xeed0_2000 << 32;
const STG: u64 = 0xeed8_2000 << 32;
const LDL: u64 = 0xef40 << 48;
const STL: u64 = 0xef50 << 48;
const LDS: u64 = 0xef48 << 48;
const STS: u64 = 0xef58 << 48;

const BAR_SYNC: u64 = 0xf0a8_1b80_0007_0000;

/// `BUFFER` ends where its addresses' low word wraps, and `OTHER` has the same low words.
const BUFFER: u64 = 0x5_ffff_ff00;
const OTHER: u64 = 0x9_ffff_ff00;

fn halves(address: u64) -> [u32; 2] {
    [address as u32, (address >> 32) as u32]
}

fn transfer(opcode: u64, width: u64, data: u64, address: u64, offset: i32) -> u64 {
    opcode | ALWAYS | width << 48 | (offset as u64 & 0xff_ffff) << 20 | address << 8 | data
}

fn ldc(width: u64, destination: u64, slot: u64, index: u64, offset: i16) -> u64 {
    let offset = u64::from(offset as u16);
    0xef90 << 48 | ALWAYS | width << 48 | slot << 36 | offset << 20 | index << 8 | destination
}

/// Loads the `nth` descriptor of constant buffer 0 into a pair of registers.
fn descriptor(destination: u64, nth: i16) -> u64 {
    ldc(B64, destination, 0, RZ, 0x100 + 16 * nth)
}

/// With `R14` pointing to `BUFFER`, which holds `words`, and with 64 bytes of each array.
fn with_memory(code: &[u64], words: &[u32]) -> Snippet {
    Snippet::new(&[&[descriptor(14, 0)], code].concat())
        .constants(0, 0x100, &halves(BUFFER))
        .memory(BUFFER, words)
        .fact(setting(Setting::SharedMemorySize, &[64]))
        .fact(setting(Setting::LocalMemorySize, &[64]))
}

fn assert_unsupported(word: u64, what: &str) {
    match with_memory(&[word], &[0]).threads(64).try_lower() {
        Err(Refusal::Failed(failure)) => {
            assert_eq!(failure.kind, FailureKind::Unsupported, "{failure}");
            assert!(failure.message.contains(what), "{failure}");
        }
        other => panic!("{word:#x} gave {:?}", other.map(drop)),
    }
}

#[test]
fn any_word_of_the_family_is_translated_or_refused() {
    // The top 16 bits of each opcode, and those of them that are free.
    let opcodes: [(u64, u64); 11] = [
        (0x8000, 0x3fff),
        (0xebf0, 0xf),
        (0xec00, 0x1ff),
        (0xee00, 0x7f),
        (0xeed0, 0xf),
        (0xeef0, 0xf),
        (0xef40, 0x1f),
        (0xef60, 0x1f),
        (0xef90, 0x7),
        (0xef98, 0x7),
        (0xf0a8, 0x7),
    ];
    let mut random = 1_u64;
    for (prefix, free) in opcodes {
        let mut translated = 0;
        for round in 0..48 {
            random = random.wrapping_mul(0x5851_f42d_4c95_7f2d).wrapping_add(0x1405_7b7e_f767_814f);
            let mut word = prefix << 48 | (random ^ random >> 32) & (free << 48 | !0 >> 16);
            if round % 2 == 0 {
                // A pointer that can be traced, and no count of threads.
                word = word & !(0xfff << 20 | 0xff << 8) | 1 << 44 | 14 << 8;
            }
            match with_memory(&[word], &[0; 64]).threads(2).try_lower() {
                Ok(program) => translated += program.run_threads(|_| vec![!0; 14]).0.len(),
                Err(Refusal::Failed(failure)) => assert_ne!(failure.kind, FailureKind::Internal),
                Err(needs) => panic!("{word:#x}: {needs}"),
            }
        }
        assert!(translated > 0, "{prefix:#x}");
    }
}
