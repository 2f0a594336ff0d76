//! Listings and refusals. These need no daemon and no device.

use std::fs;

use shaderd_d3d::d3d9::disassemble;
use shaderd_guest::{FailureKind, Guest, Refusal, Request, Shader};
use shaderd_translate::{d3d_guesses, d3d_stage, identify, translate};

use super::assembler::assemble;
use crate::rig::{case, cases};

fn corpus() -> Vec<Vec<u8>> {
    let files = |name: String| ["vertex.bin", "fragment.bin"].map(|file| case(&name).join(file));
    cases("fxc3").into_iter().flat_map(files).map(|path| fs::read(path).unwrap()).collect()
}

/// The code without its comments.
fn stripped(code: &[u8]) -> Vec<u8> {
    let (version, mut rest) = code.split_at(4);
    while let &[0xfe, 0xff, low, high, ..] = rest {
        rest = &rest[4 + 4 * usize::from(u16::from_le_bytes([low, high]))..];
    }
    [version, rest].concat()
}

/// As a dump of it would be translated.
fn spirv(code: Vec<u8>) -> Result<Vec<u8>, Refusal> {
    let facts = d3d_guesses(&code);
    let request =
        Request::new(vec![Shader { facts, ..Shader::new(Guest::D3d, d3d_stage(&code)?, code) }]);
    request.validate().unwrap();
    Ok(translate(&request, &request.shaders[0]).result?.remove(0).spirv.into())
}

#[test]
fn every_listing_assembles_to_the_code_that_it_came_from() {
    for code in corpus() {
        let listing = disassemble(&code).unwrap();
        let text = Vec::from_iter(listing.lines().map(|line| line.split_once("  ").unwrap().1));
        assert!(assemble(&text.join("\n")) == stripped(&code), "{listing}");
    }
}

#[test]
fn a_listing_has_the_offsets_that_failures_name() {
    let code =
        assemble("ps_1_4; texld r0, t0_dw.xyww; mul_x2_sat r0.xyz, 1-r0, c1.w; + mov r9.w, v2");
    let listing = "0x0000  ps_1_4\n0x0004  texld r0, t0_dw.xyww\n\
        0x0010  mul_x2_sat r0.xyz, 1-r0, c1.w\n0x0020  + mov r9.w, v2\n";
    assert_eq!(disassemble(&code).unwrap(), listing);
    let failure = "malformed: ps_1_4 has no register v2 (mov at offset 0x20)";
    assert_eq!(spirv(code).unwrap_err().to_string(), failure);
}

#[test]
fn the_extent_ends_with_the_end_token_and_every_shorter_code_is_malformed() {
    // The bits of the end token, as a constant, end nothing.
    for profile in ["vs_1_1", "vs_2_0"] {
        let code = assemble(&format!("{profile}; def c0, 9.1834e-41, 0, 0, 0; mov oPos, c0"));
        assert_eq!(code[12..16], [0xff, 0xff, 0, 0]);
        let extent = |code: &[u8]| {
            identify(&Shader::new(Guest::D3d, shaderd_guest::Stage::Vertex, code.to_vec()))
        };
        assert_eq!(extent(&[&code[..], b"more"].concat()).unwrap().extent as usize, code.len());
        for length in 0..code.len() {
            let refusal = extent(&code[..length]).unwrap_err();
            assert!(matches!(refusal, Refusal::Failed(it) if it.kind == FailureKind::Malformed));
        }
    }
}

#[test]
fn code_that_breaks_the_rules_is_refused_with_its_cause() {
    let doubling = (0..40).map(|n| format!("label l{n}; call l{0}; call l{0}; ret;", n + 1));
    let doubling = format!("vs_3_0; call l0; ret; {} label l40; ret", String::from_iter(doubling));
    for (text, cause) in [
        ("vs_1_1; texkill r0", "vs_1_1 has no such instruction (texkill at offset 0x4)"),
        ("ps_2_0; mov oC0, t0", "t0 is not declared"),
        ("ps_3_0; dcl_color v0; mov v0, c0", "v0 cannot be used here"),
        ("ps_3_0; mov oC4, c0", "ps_3_0 has no register oC4"),
        ("ps_3_0; texld r0, c0, s16", "s16 cannot be used here"),
        ("ps_1_1; tex t0; texm3x3pad t1, t0; texm3x3tex t2, t0", "number of pad instructions"),
        ("vs_2_0; add a0.x, c0, c0", "only a move can write a0"),
        ("vs_2_0; mov r0, c0[aL]", "aL is used outside a loop"),
        ("vs_2_0; rep i0; endloop", "does not match the construct"),
        ("vs_2_0; if b0", "the routine ends inside an if"),
        ("vs_3_0; rep i0; call l0; endrep; ret; label l0; break; ret", "does not match"),
        ("vs_2_0; call l3", "there is no label l3"),
        ("vs_2_0; call l0; ret; label l0; call l0; ret", "subroutine l0 calls itself"),
        ("vs_2_0; mov oPos, c4096", "over a limit: c4096 is past c4095"),
        (&format!("vs_3_0; {}", "if b0;".repeat(300)), "over a limit: control flow nests"),
        (&doubling, "over a limit: "),
    ] {
        let refusal = spirv(assemble(text)).unwrap_err().to_string();
        assert!(refusal.contains(cause), "{text}: {refusal}");
    }
}
