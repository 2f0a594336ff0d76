//! The decoder and its listings, against LLVM.

use std::collections::{BTreeSet, HashSet};

use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};
use shaderd_guest::{Failure, FailureKind};
use shaderd_rdna2::decode::{Format, Instruction, Opcode, Operand, Vector, disassemble};

use crate::llvm;

/// Each encoding's fixed bits, and the bits of its opcode from the lowest up.
pub const ENCODINGS: [(Format, u64, u64); 20] = [
    (Format::Sop2, 0x8000_0000, 0x7f << 23),
    (Format::Sopk, 0xb000_0000, 0x1f << 23),
    (Format::Sop1, 0xbe80_0000, 0xff << 8),
    (Format::Sopc, 0xbf00_0000, 0x7f << 16),
    (Format::Sopp, 0xbf80_0000, 0x7f << 16),
    (Format::Smem, 0xf400_0000, 0xff << 18),
    (Format::Vop2, 0, 0x3f << 25),
    (Format::Vop1, 0x7e00_0000, 0xff << 9),
    (Format::Vopc, 0x7c00_0000, 0xff << 17),
    (Format::Vop3, 0xd400_0000, 0x3ff << 16),
    (Format::Vop3p, 0xcc00_0000, 0x7f << 16),
    (Format::Vintrp, 0xc800_0000, 3 << 16),
    (Format::Ds, 0xd800_0000, 0xff << 18),
    (Format::Mubuf, 0xe000_0000, 0xff << 18),
    (Format::Mtbuf, 0xe800_0000, 7 << 16 | 1 << 53),
    (Format::Mimg, 0xf000_0000, 0x7f << 18 | 1),
    (Format::Flat, 0xdc00_0000, 0x7f << 18),
    (Format::Scratch, 0xdc00_4000, 0x7f << 18),
    (Format::Global, 0xdc00_8000, 0x7f << 18),
    (Format::Exp, 0xf800_0000, 0),
];

/// Settings of the other fields, of which at least one is valid for any opcode, and which bits
/// random ones may change. Registers stay aligned, since LLVM would round them down.
fn fields(format: Format) -> (Vec<u64>, u64) {
    let sources = |codes: [u64; 3]| codes[0] << 32 | codes[1] << 41 | codes[2] << 50;
    let [sdwa, dpp16, dpp8] = [0x0606_0602_0000_00f9, 0xff00_e402_0000_00fa, 0x0002_0000_00e9];
    match format {
        Format::Sop2 => (vec![0x04_080c, 0x6a_ff7e, 0x7e_f0c1], 0x3e_3e3e),
        Format::Sopk => (vec![0x1801, 0x7d_8001], 0x3e_ffff),
        Format::Sop1 => (vec![0, 0x04_00ff, 0x6c_00f8], 0x3e_00be),
        Format::Sopc => (vec![0x080c, 0xfdff], 0xbebe),
        Format::Sopp => (vec![0], 0xffff),
        Format::Smem => (vec![0, 0x7d << 57], 0xfe0f_ffff_0001_4c1e),
        Format::Vop2 => {
            (vec![0x4321 << 32 | 0x102, 0xff, 0xf2, sdwa, dpp16, dpp8], 0xffff_ff7f_00fe_fe00)
        }
        Format::Vop1 => {
            (vec![0, 0x102, 0xff, sdwa & !(6 << 56), dpp16, dpp8], 0xffff_ff7f_007e_0000)
        }
        Format::Vopc => (vec![0x102, 0xff, sdwa & !(6 << 40)], 0xffff_ff7f_0000_fe00),
        Format::Vop3 => {
            let forms = [
                [0; 3],
                [258, 0, 0],
                [258, 260, 0],
                [258, 260, 262],
                [258, 4, 0],
                [255, 260, 4],
                [0, 260, 0],
            ];
            let mut forms = forms.map(sources).to_vec();
            forms.extend([sources([258, 260, 0]) | 0x7e, sources([2, 260, 262])]);
            (forms, 0xf800_0000_0000_ff3c)
        }
        Format::Vop3p => {
            let forms =
                [[258, 260, 0], [258, 255, 6]].map(|codes| sources(codes) | 3 << 59 | 1 << 14);
            (forms.into(), 0xf800_0000_0000_ff3c)
        }
        Format::Vintrp => (vec![1], 0x03fc_ffff),
        Format::Ds => (vec![0, 1 << 17], 0x7f7f_7f7f_0002_ffff),
        Format::Mubuf => (vec![0, 1 << 14], 0xbfcf_7f7f_0001_ffff),
        Format::Mtbuf => (vec![22 << 19], 0xbf4f_7f7f_03f8_ffff),
        Format::Mimg => (vec![0x100, 0x338, 0x9f00, 0x10a, 0x114], 0xc1ee_7f7f_0203_bfb8),
        Format::Flat => (vec![0x7d << 48], 0x7f00_7f7f_0003_17ff),
        Format::Scratch => (vec![0x7d << 48, 4 << 48, 0x7f << 48], 0x7f00_7f7f_0003_3fff),
        Format::Global => (vec![0x7d << 48 | 1 << 16, 4 << 48], 0x7f00_7f7f_0003_3fff),
        Format::Exp => (vec![0xf, 0x20f, 0xcf, 0x40f, 0x143, 0x81, 0x90], 0xffff_ffff_0000_187f),
    }
}

/// A literal, a list of addresses or else an `s_nop`.
const FILLER: u32 = 0xbf80_0504;

/// Every opcode number of every encoding. The known ones also come with random fields.
fn candidates() -> Vec<Vec<u8>> {
    let mut random = TestRng::deterministic_rng(RngAlgorithm::XorShift);
    let mut pieces = Vec::new();
    for (format, fixed, opcode_bits) in ENCODINGS {
        let (settings, free) = fields(format);
        let subsets = std::iter::successors(Some(0_u64), |&subset| {
            Some(subset.wrapping_sub(opcode_bits) & opcode_bits).filter(|&next| next != 0)
        });
        for word in subsets.flat_map(|opcode| settings.iter().map(move |x| fixed | opcode | x)) {
            let piece = |word: u64| {
                let is_long = word >> 30 & 3 == 3 && format != Format::Vintrp || word >> 32 != 0;
                let second = if is_long { (word >> 32) as u32 } else { FILLER };
                let words = [word as u32, second, FILLER, FILLER];
                words.into_iter().flat_map(u32::to_le_bytes).collect::<Vec<_>>()
            };
            pieces.push(piece(word));
            if Instruction::decode(&piece(word), 0).is_ok_and(|i| i.format == format) {
                for sparseness in [2, 3, 3] {
                    let flips = (0..sparseness).fold(free, |flips, _| flips & random.next_u64());
                    pieces.push(piece(word ^ flips));
                }
            }
        }
    }
    // LLVM crashes on SDWA's reserved values.
    let is_reserved = |failure: Failure| failure.message.contains("reserved");
    pieces.retain(|piece| !Instruction::decode(piece, 0).is_err_and(is_reserved));
    pieces
}

/// LLVM's text and ours must assemble to the same bytes. That holds every field to LLVM's reading,
/// and leaves the spelling free.
#[test]
fn every_table_agrees_with_llvm() {
    let (mut pieces, mut faults) = (candidates(), Vec::new());
    let mut confirmed = HashSet::new();
    for chip in ["gfx1030", "gfx1013"] {
        let listed = llvm::disassemble_each(chip, &pieces);
        let (known, unknown): (Vec<_>, Vec<_>) =
            pieces.into_iter().zip(listed).partition(|(_, listed)| !listed.is_empty());
        pieces = unknown.into_iter().map(|(piece, _)| piece).collect();
        let texts: Vec<_> = known.iter().map(|(_, listed)| listed[0].0.clone()).collect();
        let ours: Vec<_> = known.iter().map(|(piece, _)| Instruction::decode(piece, 0)).collect();
        let our_texts: Vec<_> =
            ours.iter().map(|i| i.as_ref().map_or(String::new(), Instruction::to_string)).collect();
        let [expected, found] = [&texts, &our_texts].map(|lines| llvm::assemble_each(chip, lines));
        for (index, (piece, listed)) in known.iter().enumerate() {
            // LLVM lists more than it assembles, and drops some bits that mean something.
            let is_valid = expected[index].as_ref().is_some_and(|bytes| piece.starts_with(bytes));
            match &ours[index] {
                _ if !is_valid => {}
                Ok(i)
                    if i.end() as usize == listed[0].1.len() && found[index] == expected[index] =>
                {
                    confirmed.insert((i.opcode, i.format as usize));
                }
                _ => {
                    faults.push(format!("{piece:02x?}\n  {}\n  {}", texts[index], our_texts[index]))
                }
            }
        }
    }
    assert!(
        faults.is_empty(),
        "{} differ:\n{}",
        faults.len(),
        faults[..faults.len().min(20)].join("\n")
    );

    let unconfirmed: BTreeSet<_> = Opcode::all()
        .filter(|&opcode| {
            // LLVM's text has no way to say the VOP3 form of what has no operands.
            let long =
                opcode.row().vop3_number().and(opcode.row().destination).and(Some(Format::Vop3));
            let mut formats = long.into_iter().chain([opcode.row().format]);
            !formats.all(|format| confirmed.contains(&(opcode, format as usize)))
        })
        .map(Opcode::mnemonic)
        .collect();
    // No RDNA target of LLVM's has these three, which are older chips'.
    assert_eq!(unconfirmed, ["v_ashr_i32", "v_lshl_b32", "v_lshr_b32"].into());
}

#[test]
fn the_console_keeps_v_mac_f32() {
    let i = Instruction::decode(&0x3e26_1221_u32.to_le_bytes(), 0).unwrap();
    assert_eq!(i.opcode, Opcode::Vector(Vector::v_mac_f32));
    assert_eq!(i.to_string(), "v_mac_f32 v19, s33, v9");
    assert_eq!(i.source(2), Operand::Vector(19));
}

#[test]
fn a_listing_has_offsets_targets_and_data() {
    let source = "
        start: v_mul_f32 v1, 0x40490fdb, v0
        s_waitcnt vmcnt(0)
        s_cbranch_execnz start
        .long 0xffffffff
        s_endpgm
        s_code_end
        s_code_end
        .long 0xbf810000";
    let expected = "\
0x0000  v_mul_f32 v1, 0x40490fdb, v0
0x0008  s_waitcnt vmcnt(0)
0x000c  s_cbranch_execnz -4  ; to 0x0000
0x0010  .long 0xffffffff
0x0014  s_endpgm
0x0018  s_code_end  ; 2 words
0x0020  .long 0xbf810000
";
    assert_eq!(disassemble(&llvm::assemble(source, 32)).unwrap(), expected);
    assert_eq!(disassemble(&[0; 6]).unwrap_err().kind, FailureKind::Malformed);
}

#[test]
fn an_instruction_that_is_cut_off_is_named() {
    let code = llvm::assemble("s_nop 0\nv_fma_f32 v0, v1, v2, 0x12345", 32);
    for length in 8..code.len() {
        let failure = Instruction::decode(&code[..length], 4).unwrap_err();
        assert_eq!((failure.offset, failure.instruction.as_deref()), (Some(4), Some("v_fma_f32")));
    }
}

#[test]
fn any_words_are_listed_once_each() {
    let mut code = vec![0; 1 << 17];
    TestRng::deterministic_rng(RngAlgorithm::XorShift).fill_bytes(&mut code);
    let mut next = 0;
    for line in disassemble(&code).unwrap().lines() {
        assert!(line.starts_with(&format!("{next:#06x}  ")), "{line}");
        next = Instruction::decode(&code, next).map_or(next + 4, Instruction::end);
    }
    assert_eq!(next as usize, code.len());
}
