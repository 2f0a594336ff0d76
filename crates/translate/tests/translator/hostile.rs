//! Damaged and oversized code gets a typed error or valid SPIR-V, and never a panic.

use std::fs;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::Index;
use shaderd_guest::{Failure, FailureKind, Host, Refusal, Stage};
use shaderd_translate::{identify, translate};

use crate::assembler::{assemble, container};
use crate::samples::{CLASSES, PHASES, STREAMS, TILED};
use crate::support::{corpus, d3d_request, seeded, validate};

fn outcome(code: Vec<u8>) -> Result<bytes::Bytes, Failure> {
    let translated = d3d_request(code, Host::default())
        .and_then(|request| translate(&request, &request.shaders[0]).result);
    match translated {
        Ok(modules) => Ok(modules[0].spirv.clone()),
        Err(Refusal::Failed(failure)) => Err(failure),
        Err(needs) => panic!("{needs}"),
    }
}

fn compute(code: &str) -> Vec<u8> {
    assemble(&format!(
        "cs_5_0; dcl_uav_raw u0; dcl_resource_raw t0; dcl_thread_group 64, 1, 1; {code}"
    ))
}

/// `crates/hostile` does the same for the corpus, which has none of what these use.
#[test]
fn mutated_streams_phases_classes_and_tiled_reads_fail_cleanly_or_are_valid() {
    let shaders = [STREAMS, PHASES, CLASSES, TILED].map(assemble);
    let change =
        prop_oneof![4 => (0..32_u32).prop_map(|bit| 1 << bit), 1 => 0..256_u32, 1 => any::<u32>()];
    let mutants = (any::<Index>(), vec((any::<Index>(), change), 1..3));
    let mut runner = proptest::test_runner::TestRunner::new(seeded(300));
    let checked = runner.run(&mutants, |(shader, changes)| {
        let mut code = shader.get(&shaders).clone();
        for (word, change) in changes {
            let word = word.get_mut(code.as_chunks_mut().0);
            *word = (u32::from_le_bytes(*word) ^ change).to_le_bytes();
        }
        _ = shaderd_d3d::disassemble(&code);
        match outcome(code) {
            Ok(spirv) => prop_assert_eq!(validate(&spirv), Ok(())),
            Err(failure) => prop_assert_ne!(failure.kind, FailureKind::Internal, "{}", failure),
        }
        Ok(())
    });
    checked.unwrap();
}

#[test]
fn every_truncation_is_malformed() {
    let code = compute("store_raw u0.x, l(0), l(1); ret");
    for length in 0..code.len() {
        assert_eq!(outcome(code[..length].to_vec()).unwrap_err().kind, FailureKind::Malformed);
    }
}

#[test]
fn neither_the_checksum_nor_trailing_bytes_matter() {
    let code = fs::read(corpus().join("guests/fxc5/basic_compute/compute.bin")).unwrap();
    let mut wrong_checksum = code.clone();
    wrong_checksum[4] ^= 0xff;
    assert_eq!(outcome(wrong_checksum).unwrap(), outcome(code.clone()).unwrap());

    let identity =
        |code| identify(&d3d_request(code, Host::default()).unwrap().shaders[0]).unwrap();
    assert_eq!(identity([&code[..], b"padding"].concat()), identity(code));
}

#[test]
fn failures_name_their_cause_instruction_and_offset() {
    let cases = [
        compute("nop; fcall 0, fp0[0]"),
        compute("emit"),
        compute("mov r0.x, cb3[0].x"),
        compute("store_raw t0.x, l(0), l(0)"),
        compute("deriv_rtx r0.x, r0.x"),
        compute("loop; endif"),
        compute("if_nz r0.x"),
        compute("break"),
        compute("call label0; ret; label label0; call label0; ret"),
        compute("switch r0.x; case l(1); case l(1); endswitch"),
        compute("mov r4096.x, l(0)"),
        assemble("cs_5_0; ret"),
        assemble("cs_5_0; dcl_thread_group 65536, 65536, 1"),
        assemble("cs_5_0; dcl_tgsm_structured g0, 4, 0x40000000"),
        assemble("cs_5_0; dcl_indexableTemp 0, 0xffffffff, 4"),
        assemble("ps_5_2; ret"),
        assemble("ps_5_1; dcl_sampler s0[3][2], 0"),
        assemble("gs_5_0; ret"),
        assemble("gs_5_0; dcl_inputprimitive:17"),
        assemble("gs_5_0; dcl_stream m4"),
        assemble("ds_5_0; ret"),
        assemble(&PHASES.replace("hs_join_phase", "hs_control_point_phase")),
        assemble(&PHASES.replace("instance_count 3", "instance_count 129")),
        assemble(&CLASSES.replace("fcall 0", "fcall 1")),
        assemble("ps_5_0; dcl_interface 200, 1, 0x400000"),
        container(&[(b"DXIL", vec![0; 32])]),
        container(&[(b"RTS0", vec![0; 16])]),
    ];
    let messages = cases.map(|code| outcome(code).unwrap_err().to_string());
    insta::assert_snapshot!(messages.join("\n"));
}

#[test]
fn code_of_another_stage_is_malformed() {
    let mut request = d3d_request(compute("ret"), Host::default()).unwrap();
    request.shaders[0].stage = Stage::Vertex;
    let refusal = translate(&request, &request.shaders[0]).result.unwrap_err();
    assert_eq!(refusal.to_string(), "malformed: the code is a compute shader, not a vertex shader");
}

#[test]
fn oversized_code_is_over_a_limit() {
    let nested = |open: &str, close: &str, depth: usize| {
        compute(&format!("{} {}", open.repeat(depth), close.repeat(depth)))
    };
    // Each subroutine calls the next twice.
    let doubling: String = (0..40)
        .map(|n| format!("label label{n}; call label{0}; call label{0}; ret;", n + 1))
        .collect();
    let cases = [
        nested("if_nz threadid.x;", "endif;", 10_000),
        nested("loop; breakc_nz threadid.x;", "endloop;", 65),
        compute(&format!("call label0; ret; {doubling} label label40; ret")),
        assemble(&format!(
            "cs_5_1; {}",
            (0..5000).map(|n| format!("dcl_sampler s{n}[{n}][{n}], 0;")).collect::<String>()
        )),
        compute(&format!("loop; {} endloop", "breakc_nz threadid.x;".repeat(20_000))),
    ];
    for code in cases {
        assert_eq!(outcome(code).unwrap_err().kind, FailureKind::Limit);
    }
}

#[test]
fn nesting_up_to_the_limit_is_valid() {
    let open = "ld_raw r0.x, r0.x, u0.x; if_nz r0.x;".repeat(1024);
    let spirv =
        outcome(compute(&format!("{open} {}", "store_raw u0.x, l(0), r0.x; endif;".repeat(1024))))
            .unwrap();
    assert_eq!(validate(&spirv), Ok(()));
}
