//! Any modifiers, on any image, give valid SPIR-V or a failure that says why.

use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};
use shaderd_guest::link::HEADER_BYTES;
use shaderd_guest::{
    Dimension, FailureKind, Guest, Host, ImageShape, Scalar, Shader, Stage, TexelFormat,
};
use shaderd_maxwell::decode::Instruction;
use strum::VariantArray;

use super::probe::*;
use crate::harness::{self, ALWAYS, EXIT, Snippet, assemble};

/// Each opcode's bits, and the lowest of those that it fixes.
#[rustfmt::skip]
const OPCODES: [(u64, u32); 20] = [
    (0xc000, 59), (0xde80, 54), (0xd000, 57), (0xd800, 57), (0xdc00, 57), (0xd200, 57),
    (0xda00, 57), (0xc800, 58), (0xdec0, 54), (0xdf00, 54), (0xdf80, 54), (0xde00, 55),
    (0xdf48, 51), (0xdf50, 51), (0xdf58, 51), (0xdf60, 51), (0xeb00, 53), (0xeb20, 53),
    (0xeb40, 53), (0xea00, 56),
];
/// Each module holds this many, since the validator is slow to start.
const BATCH: usize = 12;

fn pick<T: Copy>(random: &mut TestRng, all: &[T]) -> T {
    all[random.next_u32() as usize % all.len()]
}

fn client(random: &mut TestRng) -> Client {
    let (dimension, format) = (
        pick(random, Dimension::VARIANTS),
        pick(random, &TexelFormat::VARIANTS[..TexelFormat::R64ui as usize]),
    );
    let format = pick(random, &[format, TexelFormat::single(format.scalar())]);
    let [arrayed, multisampled, is_normalized] = [(); 3].map(|()| pick(random, &[false, true]));
    let shape = ImageShape {
        dimension,
        arrayed: arrayed && !matches!(dimension, Dimension::Buffer | Dimension::D3),
        multisampled: multisampled && dimension == Dimension::D2,
        scalar: pick(random, &[Scalar::Float, format.scalar()]),
    };
    let format = if format.scalar() == shape.scalar { format } else { TexelFormat::Rg16f };
    Client { shape, format, is_normalized }
}

/// Its sources are constants, so that any of them is a handle, and a store keeps its results alive.
fn instruction(random: &mut TestRng, (opcode, lowest): (u64, u32)) -> Vec<u64> {
    let mut word =
        opcode << 48 | random.next_u64() & ((1 << lowest) - 1) & !0xf_ffff | ALWAYS | 4 << 8;
    if opcode < 0xeb00 {
        word = word & !(0xff << 20) | 8 << 20;
    }
    match opcode {
        0xdf48 | 0xdf50 => word = word & !(0xff << 20) | pick(random, &[1, 1, 2, 5]) << 22,
        0xea00.. => word = word & !(0xff << 39) | 4 << 39,
        _ => {}
    }
    // STG.E.128 [R252], R0
    let keep = 0xeede_2000_0000_fc00 | ALWAYS;
    let loads = (4..12).map(|register| mov_constant(register, 3, 4 * register));
    let decodes = Instruction::decode(word, 0).is_ok();
    loads.chain([word, keep]).filter(|_| decodes).collect()
}

/// Only a fragment stage has implicit levels.
fn shader(words: &[u64], stage: Stage) -> Shader {
    let header = match stage {
        Stage::Compute => return Snippet::new(words).shader(),
        _ => vec![0; HEADER_BYTES],
    };
    // LDC.64 R252, c[17][0]
    let words = [&[0xef95_0110_0007_fffc], words, &[EXIT]].concat();
    Shader::new(Guest::Maxwell, stage, [header, assemble(&words)].concat())
}

#[test]
fn every_modifier_gives_valid_spirv_or_a_typed_failure() {
    let mut random = TestRng::from_seed(RngAlgorithm::ChaCha, &[7; 32]);
    let mut translated = [0; OPCODES.len()];
    let rounds = std::env::var("PROPTEST_CASES").map_or(60, |count| count.parse().unwrap());
    for round in 0..rounds {
        let client = client(&mut random);
        let host = pick(&mut random, &[Host::default as fn() -> Host, Host::minimal])();
        let stage = pick(&mut random, &[Stage::Compute, Stage::Fragment]);
        let mut batch = Vec::new();
        for index in (BATCH * round..BATCH * (round + 1)).map(|index| index % OPCODES.len()) {
            let words = instruction(&mut random, OPCODES[index]);
            match client.translate(shader(&words, stage), |s| harness::lower(s, &host)) {
                Ok(_) => {
                    translated[index] += usize::from(!words.is_empty());
                    batch.extend(words);
                }
                Err(failure) => assert_ne!(failure.kind, FailureKind::Internal, "{words:x?}"),
            }
        }
        let shader = shader(&batch, stage);
        if let Err(failure) = client.translate(shader, |s| harness::translate(s, &host)) {
            assert!(failure.to_string().contains("host"), "{batch:x?}: {failure}");
        }
    }
    assert!(translated.iter().all(|&count| count > 0), "{translated:?}");
}
