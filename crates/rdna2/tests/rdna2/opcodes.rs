//! Every opcode either becomes valid SPIR-V or fails by name, as the manual says.

use std::collections::{BTreeMap, BTreeSet};

use shaderd_guest::{FailureKind, Feature, Stage};
use shaderd_rdna2::decode::{Format, Instruction, Opcode, Type};
use shaderd_rdna2::is_translated;

use crate::decode::ENCODINGS;
use crate::llvm;
use crate::machine::Machine;

const MANUAL: &str = include_str!("../../../../docs/guests/rdna2.md");

/// It reads v2 to v7, s20 and s22, and writes from v32 or s32. `dim` is an image's.
fn encode(opcode: Opcode, dim: u64) -> Vec<u8> {
    let row = opcode.row();
    let (_, fixed, places) = ENCODINGS.into_iter().find(|it| it.0 == row.format).unwrap();
    let places = (0..64).filter(|place| places >> place & 1 != 0);
    let mut places: Vec<_> = places.collect();
    places.rotate_left((row.format == Format::Mimg).into());
    let number: u64 = places
        .iter()
        .enumerate()
        .map(|(bit, place)| u64::from(row.number >> bit & 1) << place)
        .sum();
    let carry = if matches!(opcode, Opcode::Vector(it) if it.carries_out()) { 106 << 8 } else { 0 };
    let third = if row.sources.get(2) == Some(&Type::Mask) { 106 } else { 262 };
    let named = |part| row.mnemonic.contains(part);
    let fields: u64 = match row.format {
        _ if named("sendmsg") => 9,
        Format::Sopp => 0,
        Format::Sopk if named("reg_") => 32 << 16 | 0x1801,
        Format::Sopk => 32 << 16,
        Format::Sop2 => 32 << 16 | 22 << 8 | 20,
        Format::Sop1 => 32 << 16 | 20,
        Format::Sopc => 22 << 8 | 20,
        Format::Smem => 0x7d << 57 | 1 << 16 | 32 << 6,
        Format::Vop1 => 32 << 17 | 258,
        Format::Vop2 => 32 << 17 | 4 << 9 | 258,
        Format::Vopc => 4 << 9 | 258,
        Format::Vop3 if named("writelane") => 22 << 41 | 20 << 32 | 32,
        Format::Vop3 if named("lane") => 22 << 50 | 20 << 41 | 258 << 32 | 32,
        Format::Vop3 | Format::Vop3p => third << 50 | 260 << 41 | 258 << 32 | carry | 32,
        Format::Vintrp => 32 << 18 | u64::from(row.number),
        Format::Ds => 32 << 56 | 6 << 48 | 4 << 40 | 2 << 32,
        Format::Mubuf => 128 << 56 | 32 << 40 | 2 << 32 | 1 << 14 | 1 << 12,
        Format::Mtbuf => 128 << 56 | 32 << 40 | 2 << 32 | 57 << 19 | 1 << 12,
        Format::Mimg => 4 << 53 | 2 << 48 | 32 << 40 | 2 << 32 | 1 << 13 | 1 << 8 | dim << 3,
        Format::Flat => 32 << 56 | 0x7d << 48 | 4 << 40 | 18 << 32 | 1 << 16,
        Format::Scratch => 32 << 56 | 0x7d << 48 | 4 << 40 | 2 << 32,
        Format::Global => 32 << 56 | 4 << 48 | 4 << 40 | 2 << 32 | 1 << 16,
        Format::Exp => 0x0504_0302 << 32 | 0xf,
    };
    // Its ninth byte, or its fifth, may be a literal.
    let bytes = [(fixed | number | fields).to_le_bytes(), [0; 8]].concat();
    let i = Instruction::decode(&bytes, 0).unwrap();
    assert_eq!(i.opcode, opcode);
    bytes[..i.end() as usize].to_vec()
}

/// Whether what follows it might not run, or not in a known mode.
fn must_be_alone(opcode: Opcode) -> bool {
    ["endpgm", "pc_b64", "reg_", "_mode", "s_call", "subvector", "v_interp_p"]
        .iter()
        .any(|part| opcode.mnemonic().contains(part))
}

/// Translates many to a module, with operands that are unknown and results that are used. Gives
/// those that fail, and why.
fn refused(
    stage: Stage,
    dim: u64,
    wanted: impl Fn(Opcode) -> bool,
) -> BTreeMap<&'static str, String> {
    let mut machine =
        if stage == Stage::Compute { Machine::compute(32, 32) } else { Machine::new(stage, 32) };
    machine.registers.spi_ps_input_addr = 2;
    machine.registers.spi_shader_col_format = 9;
    machine.set_user_data(
        8,
        &[0, 22 << 20, 0, (8 + dim as u32) << 28 | 0xfac, 5, 0, 0, 0, 0, 0, 0, 0],
    );
    if stage != Stage::Compute {
        machine.host.features -= Feature::RobustBuffers | Feature::RobustImages;
    }
    let before = "
        buffer_load_dwordx4 v[2:5], off, s[0:3], 0 glc
        buffer_load_dwordx4 v[6:9], off, s[0:3], 16 glc
        buffer_load_dwordx4 v[32:35], off, s[0:3], 32 glc
        s_buffer_load_dwordx4 s[20:23], s[0:3], 0 glc
        s_mov_b32 s32, s23
        s_mov_b32 m0, s22
        v_mov_b32 v18, s4
        v_mov_b32 v19, s5";
    let after = "
        s_mov_b32 exec_lo, s40
        buffer_store_dwordx4 v[32:35], off, s[0:3], 0
        s_cselect_b32 s32, s32, s33
        v_cndmask_b32 v2, s32, v3, vcc_lo
        buffer_store_dword v2, off, s[0:3], 16";
    let [start, before, after, end] =
        ["s_mov_b32 s40, exec_lo\ns_mov_b32 vcc_lo, 0", before, after, "s_endpgm"]
            .map(|source| llvm::assemble(source, 32));

    let (alone, together): (Vec<_>, Vec<_>) = Opcode::all()
        .filter(|&it| wanted(it))
        .partition(|&it| must_be_alone(it) || !is_translated(it));
    let mut batches: Vec<_> = alone.chunks(1).chain(together.chunks(24)).collect();
    let mut refused = BTreeMap::new();
    while let Some(batch) = batches.pop() {
        let (mut code, mut offsets) = (start.clone(), Vec::new());
        for &opcode in batch {
            code.extend(&before);
            offsets.push(Some(code.len() as u32));
            code.extend(encode(opcode, dim).iter().chain(&after));
        }
        match machine.translate(&[code, end.clone()].concat()) {
            Ok(_) => {}
            Err(failure) => {
                let index = offsets.iter().position(|&offset| offset == failure.offset);
                let index = index.unwrap_or_else(|| panic!("among {batch:?}: {failure}"));
                assert_eq!(failure.instruction.as_deref(), Some(batch[index].mnemonic()));
                assert_ne!(failure.kind, FailureKind::Internal, "{failure}");
                refused.insert(batch[index].mnemonic(), failure.message);
                batches.extend(
                    [&batch[..index], &batch[index + 1..]].into_iter().filter(|it| !it.is_empty()),
                );
            }
        }
    }
    refused
}

/// All that is not translated must have been refused, and anything else only for one of `causes`.
#[track_caller]
fn check(stage: Stage, dim: u64, wanted: impl Fn(Opcode) -> bool, causes: &[&str]) {
    let mut refused = refused(stage, dim, &wanted);
    for opcode in Opcode::all().filter(|&it| wanted(it) && !is_translated(it)) {
        assert!(refused.remove(opcode.mnemonic()).is_some(), "{opcode:?} was translated");
    }
    refused.retain(|name, message| {
        !causes.iter().any(|cause| message.contains(cause) || name == cause)
    });
    assert!(refused.is_empty(), "{stage}, dim {dim}: {refused:#?}");
}

#[test]
fn each_scalar_opcode_is_valid_or_refused() {
    let is_scalar = |opcode| matches!(opcode, Opcode::Control(_) | Opcode::Scalar(_));
    check(Stage::Vertex, 0, |opcode| matches!(opcode, Opcode::Control(_)), &["s_sendmsg"]);
    check(
        Stage::Compute,
        0,
        is_scalar,
        &["s_sendmsg", "s_setpc_b64", "s_swappc_b64", "a wave of 64"],
    );
}

#[test]
fn each_vector_opcode_is_valid_or_refused() {
    check(
        Stage::Compute,
        0,
        |opcode| matches!(opcode, Opcode::Vector(_) | Opcode::Compare(_)),
        &[],
    );
    check(
        Stage::Fragment,
        0,
        |opcode| matches!(opcode, Opcode::Interp(_) | Opcode::Export),
        &["v_interp_p1_f32", "v_interp_p2_f32"],
    );
}

#[test]
fn each_memory_opcode_is_valid_or_refused() {
    let is_memory =
        |opcode| matches!(opcode, Opcode::Smem(_) | Opcode::Buffer(_) | Opcode::Flat(_));
    check(
        Stage::Compute,
        0,
        |opcode| is_memory(opcode) || matches!(opcode, Opcode::Ds(_)),
        &["64-bit atomic"],
    );
    check(
        Stage::Fragment,
        0,
        |opcode| is_memory(opcode) && !matches!(opcode, Opcode::Flat(_)),
        &["64-bit atomic"],
    );
}

#[test]
fn each_image_opcode_is_valid_or_refused_for_each_shape() {
    let is_image = |opcode| matches!(opcode, Opcode::Image(_));
    // A store's level must be traced, and these come from a buffer.
    let level = "the T# or the level";
    for (dim, stage) in
        (0..8).zip([Stage::Fragment, Stage::Fragment, Stage::Compute].into_iter().cycle())
    {
        check(
            stage,
            dim,
            is_image,
            &[
                level,
                [
                    "1D or 3D",
                    level,
                    "1D or 3D",
                    level,
                    "1D or 3D",
                    level,
                    "multisampled",
                    "multisampled",
                ][dim as usize],
            ],
        );
    }
}

/// The opcodes that the second column of the table under a heading names, where `*` is any text.
fn listed_under(heading: &str) -> BTreeSet<&'static str> {
    let section =
        MANUAL.split("\n#").find(|section| section.lines().next() == Some(heading)).unwrap();
    let rows = section.lines().filter(|line| line.starts_with('|')).skip(2);
    let patterns =
        rows.flat_map(|row| row.split('|').nth(2).unwrap().split('`').skip(1).step_by(2));
    let expand = |pattern: &'static str| {
        let fits = move |name: &&str| match pattern.split_once('*') {
            Some((start, end)) => name.starts_with(start) && name.ends_with(end),
            None => *name == pattern,
        };
        let names: Vec<_> = Opcode::all().map(Opcode::mnemonic).filter(fits).collect();
        assert!(!names.is_empty(), "{pattern} names no opcode");
        names
    };
    patterns.flat_map(expand).collect()
}

#[test]
fn the_manual_counts_each_table_and_names_what_is_not_translated() {
    let missing = Opcode::all().filter(|&opcode| !is_translated(opcode));
    assert_eq!(listed_under("## Not translated"), missing.map(Opcode::mnemonic).collect());
    let rows = ENCODINGS.map(|(format, ..)| {
        let all = Opcode::all().filter(|opcode| opcode.row().format == format);
        let (known, translated) = all
            .fold((0, 0), |(known, done), it| (known + 1, done + usize::from(is_translated(it))));
        format!("| {} | {known} | {translated} |", format!("{format:?}").to_uppercase())
    });
    assert!(
        rows.iter().all(|row| MANUAL.contains(row)),
        "the manual should have\n{}",
        rows.join("\n")
    );
}
