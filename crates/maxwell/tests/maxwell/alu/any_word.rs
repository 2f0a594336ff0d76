//! Whatever its fields hold, an instruction gives valid code or is refused by name.

use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};
use shaderd_guest::Refusal;
use shaderd_maxwell::decode::{Instruction, Opcode};

use crate::harness::Snippet;

/// The opcodes that touch only registers start with these.
const FAMILIES: &str = "MOV SEL PRMT P2R R2P CSET PSET IADD ISC LEA IMUL IMAD XMAD IMNMX ICMP ISET \
    LOP SHL SHR SHF. BF FLO POPC FADD FMUL FFMA FMNMX FCMP FSET FCHK MUFU RRO DADD DMUL DFMA \
    DMNMX DSET H F2 I2 VADD VABS VM VSET";

fn is_arithmetic(opcode: Opcode) -> bool {
    shaderd_maxwell::is_translated(opcode)
        && FAMILIES.split(' ').any(|family| opcode.mnemonic().starts_with(family))
}

#[test]
fn random_fields_give_valid_code_or_a_refusal() {
    let mut random = TestRng::deterministic_rng(RngAlgorithm::ChaCha);
    let mut accepted = Vec::new();
    for prefix in (0..1 << 16).step_by(8) {
        // The destination stays among the registers that are stored, so that nothing is dead.
        let word = prefix << 48 | random.next_u64() >> 13 & !0xf0;
        let Ok(i) = Instruction::decode(word, 0) else { continue };
        if !is_arithmetic(i.opcode) {
            continue;
        }
        let word = word & !0xf00f_f000 | super::ALWAYS;
        match Snippet::new(&[word]).try_lower() {
            Ok(_) => accepted.push(word),
            Err(refusal @ Refusal::Needs(_)) => panic!("{word:#x}: {refusal}"),
            Err(refusal) => assert!(refusal.to_string().contains(i.opcode.mnemonic()), "{refusal}"),
        }
    }
    assert!(accepted.len() > 500);
    for words in accepted.chunks(64) {
        Snippet::new(words).build().run(&super::EDGES);
    }
}
