//! The disassembler, and the manual's table of instructions.

use std::collections::BTreeSet;
use std::fs;

use shaderd_d3d::decode::Opcode;
use shaderd_d3d::disassemble;
use strum::VariantArray;

use crate::assembler::{assemble, assemble_with};
use crate::samples::CLASSES;
use crate::support::corpus;

#[test]
fn listings_show_signatures_declarations_and_offsets() {
    let files = [
        "fxc5/hlsl_tess_isoline_points/tess_control",
        "fxc51/hlsl_sm51_nonuniform_textures/fragment",
    ];
    let files = files.map(|name| fs::read(corpus().join(format!("guests/{name}.bin"))).unwrap());
    let modifiers = "ps_5_0; dcl_input_ps_siv:4 v0.xy, 1; dcl_uav_raw:60 u1; if_z v0.x; mad_sat:100 o0.xz, -|v0.yxyx|, icb[r0.x+2].x, l(0.5,-1,0x7fc00000,7);
                     else; dmov r0.xy, d(1.5,2); sync:a; endif";
    let others = [assemble(CLASSES), assemble_with(modifiers, &[("A\x1b", 2, 0, 3)], &[])];
    let listings: Vec<_> =
        files.iter().chain(&others).map(|code| disassemble(code).unwrap()).collect();
    insta::assert_snapshot!(listings.join("\n"));
}

#[test]
fn the_manual_lists_every_opcode() {
    let manual = fs::read_to_string(corpus().join("../../docs/guests/direct3d.md")).unwrap();
    let section =
        manual.split("\n## ").find(|section| section.starts_with("Instructions")).unwrap();
    let listed: BTreeSet<_> =
        section.split('`').skip(1).step_by(2).flat_map(str::split_whitespace).collect();
    let known: BTreeSet<_> = Opcode::VARIANTS.iter().map(|opcode| opcode.mnemonic()).collect();
    assert_eq!(listed.symmetric_difference(&known).collect::<Vec<_>>(), [&""; 0]);
}

/// The manual says that all are translated, so some stage must take each further than its name.
#[test]
fn every_opcode_has_a_place_in_some_stage() {
    let starts = [
        "ps_5_0",
        "cs_5_0; dcl_thread_group 1, 1, 1",
        "gs_5_0; dcl_inputprimitive:1",
        "hs_5_0; dcl_tessellator_domain:1; dcl_tessellator_partitioning:1; dcl_tessellator_output_primitive:1",
    ];
    for opcode in Opcode::VARIANTS {
        let site = if *opcode == Opcode::Fcall { "0, " } else { "" };
        let operands = site.to_owned() + &vec!["r0.x"; opcode.operand_count() + 1].join(", ");
        let has_place = |start: &&str| {
            let request = crate::interface::request(assemble(&format!(
                "{start}; {} {operands}",
                opcode.mnemonic()
            )));
            let refusal = shaderd_translate::translate(&request, &request.shaders[0]).result.err();
            refusal
                .map(|it| it.to_string())
                .is_none_or(|why| !why.contains("no place") && !why.contains("unsupported"))
        };
        assert!(starts.iter().any(has_place), "{opcode:?}");
    }
}
