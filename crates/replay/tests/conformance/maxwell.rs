//! Maxwell code from both of its compilers.

use std::fs;

use serde_json::Value;

use crate::changed::Changed;
use crate::checks::{check_fallbacks, check_results};
use crate::rig::{Rig, case, cases, load};

/// A case whose code does not do what its source does.
struct Miscompiled {
    name: &'static str,
    failure: &'static str,
    /// Offsets in the last stage's file, and the words that should be there.
    repairs: &'static [(usize, u64)],
}

const MISCOMPILED: [Miscompiled; 4] = [
    // It drops a factor of 1/8 when it merges products, and negates once for twice.
    Miscompiled {
        name: "uam/random_006",
        failure: "word 16: expected 60035.0, got 22828.0",
        repairs: &[
            (0xfa0, 0x3868_103e_0007_0e0e),
            (0xfa8, 0x5c61_1380_00e7_0d0d),
            (0xfb8, 0x5c58_1000_00d7_0000),
            (0xfc8, 0x5cb2_1180_0007_0a00),
            (0x2df8, 0x5c10_0000_0007_ff00),
        ],
    },
    // It negates once for twice.
    Miscompiled {
        name: "uam/random_011",
        failure: "word 135: expected 0xbde85965, got 0x6c1baec0",
        repairs: &[(0x20f0, 0x5c10_0000_00e7_ff0e)],
    },
    // It has no `EXIT`: the end of `main`, and the `PRET` of an early return, lead to the start.
    Miscompiled {
        name: "uam/random_012",
        failure: "compute stage: over a limit: calls and branches nest",
        repairs: &[(0x3ea8, 0xe300_0000_0007_000f), (0x8, 0xe270_0003_e980_0000)],
    },
    // It negates once for twice.
    Miscompiled {
        name: "uam/random_026",
        failure: "word 0: expected 51775.0, got 63487.0",
        repairs: &[(0x2b40, 0x5c10_0000_00d7_ff0d)],
    },
];

#[test]
fn uam_cases_give_their_expected_results() {
    let mut names = cases("uam");
    names.retain(|name| MISCOMPILED.iter().all(|wrong| name != wrong.name));
    check_results(&names, 134);
}

#[test]
fn miscompiled_cases_fail_until_their_code_is_repaired() {
    let rig = Rig::new();
    for Miscompiled { name, failure, repairs } in MISCOMPILED {
        let failed = rig.replay(&[name.to_owned()], &[]).failed;
        assert!(matches!(&failed[..], [(_, why)] if why.starts_with(failure)), "{failed:?}");
        assert_passes_patched(&rig, name, repairs);
    }
}

/// Runs a copy of a case, with other instructions at some offsets of its last stage.
fn assert_passes_patched(rig: &Rig, name: &str, patches: &[(usize, u64)]) {
    let patch = |code: &mut Vec<u8>| {
        for &(offset, word) in patches {
            code[offset..][..8].copy_from_slice(&word.to_le_bytes());
        }
    };
    Changed::new(name)
        .code(&load(name).stages().last().unwrap().to_string(), patch)
        .assert_passes(rig);
}

#[test]
fn nvrtc_cases_give_their_expected_results() {
    check_results(&cases("nvrtc"), 123);
}

#[test]
fn maxwell_cases_give_the_same_results_through_the_fallbacks() {
    let mut names = [cases("uam"), cases("nvrtc")].concat();
    names.retain(|name| !name.contains("/random_"));
    check_fallbacks(names);
}

#[test]
fn two_jump_tables_give_two_correct_variants_and_an_unread_constant_none() {
    let with_table = |change: fn(&mut Vec<Value>)| {
        Changed::new("nvrtc/cuda_switch_table").case(|json| {
            let table = json.pointer_mut("/stages/0/state/constant_buffers/1/contents/0/words");
            change(table.unwrap().as_array_mut().unwrap());
        })
    };
    let (original, longer) = (with_table(|_| {}), with_table(|table| table.push(12345.into())));
    // Threads 22 and 49 take entry 0, which now leads to `dst[i] = ~src[256 + i]`.
    let src = fs::read(case("../inputs/src.bin")).unwrap();
    let turned = with_table(|table| table[0] = table[10].clone()).expected(|dst| {
        for byte in [22, 49].into_iter().flat_map(|thread| 4 * thread..4 * thread + 4) {
            dst[byte] = !src[1024 + byte];
        }
    });

    let rig = Rig::new();
    for (case, entries) in [(&original, 1), (&longer, 1), (&turned, 2), (&original, 2)] {
        case.assert_passes(&rig);
        let stats = rig.shaderd(&["stats"]);
        assert_eq!([&stats["guest_shaders"], &stats["entries"]], [1, entries]);
    }
}

#[test]
fn a_pointer_without_a_descriptor_reaches_memory_through_the_arena() {
    /// `MOV32I R3, 5`: the high word of the address of `src`, which was read from its descriptor.
    const LITERAL: u64 = 0x0100_0000_0057_f003;
    assert_passes_patched(&Rig::new(), "nvrtc/basic_compute", &[(0x50, LITERAL)]);
}
