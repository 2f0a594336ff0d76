//! Every opcode, in every form that LLVM assembles, against the model.

use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};
use shaderd_rdna2::decode::{Format, Instruction, Opcode, Type, Vector};

use super::model::{Model, stem};
use super::numbers::sample;
use super::{FLAG, KEEPING_DENORMALS, Registers, Rig};
use crate::llvm;

/// Sources are in the registers from 0, 2 and 4, and the result in those from 8.
const PLACES: [usize; 3] = [0, 2, 4];
const RESULT: usize = 8;

/// Those that look at other lanes, masks or indexed registers, and those with tests of their own.
fn is_tested_elsewhere(opcode: Opcode) -> bool {
    const PARTS: [&str; 19] = [
        "lane",
        "mbcnt",
        "movrel",
        "swap",
        "div_",
        "trig_",
        "exec",
        "wqm",
        "quadmask",
        "pc_b64",
        "reg_",
        "s_call",
        "s_rfe",
        "s_subvector",
        "s_wait",
        "s_version",
        "s_mov_",
        "s_cmov_",
        "s_cselect",
    ];
    let is_logic = ["not", "and", "or", "xor", "andn2", "orn2", "nand", "nor", "xnor"]
        .contains(&&*stem(opcode));
    opcode.row().sources.is_empty()
        || PARTS.iter().any(|part| opcode.mnemonic().contains(part))
        || is_logic && matches!(opcode, Opcode::Scalar(_))
}

/// An instruction whose sources `change` may rewrite.
fn line(
    opcode: Opcode,
    suffix: &str,
    change: impl Fn(usize, String) -> String,
    rest: &str,
) -> String {
    let (row, is_scalar) = (opcode.row(), matches!(opcode, Opcode::Scalar(_)));
    let register = |first: usize, ty: Type| match (ty, is_scalar) {
        (Type::Mask, _) => "vcc_lo".to_owned(),
        (_, true) => format!("s[{}:{}]", 16 + first, 15 + first + ty.words()),
        _ => format!("v[{first}:{}]", first + ty.words() - 1),
    };
    let mut sources: Vec<_> =
        row.sources.iter().zip(PLACES).map(|(&ty, first)| register(first, ty)).collect();
    let mut results = Vec::from_iter(row.destination.map(|ty| register(RESULT, ty)));
    match (opcode, row.format) {
        (Opcode::Compare(compare), _) if compare.writes_exec() => results.clear(),
        (Opcode::Vector(vector), _) if vector.carries_out() => results.push("vcc_lo".into()),
        (Opcode::Vector(vector), _) if vector.accumulates() => sources.truncate(2),
        (Opcode::Vector(vector), _) => {
            vector.literal_source().into_iter().for_each(|n| sources[n] = "0x3555".into())
        }
        (_, Format::Sop1) => sources.truncate(1),
        (_, Format::Sopk) => sources = vec!["0x8001".into()],
        _ => {}
    }
    if row.format == Format::Sopk && results.is_empty() {
        results.push(register(0, Type::B32));
    }
    results.extend(sources.into_iter().enumerate().map(|(index, source)| change(index, source)));
    format!("{}{suffix} {} {rest}", row.mnemonic, results.join(", "))
}

fn plain(opcode: Opcode, rest: &str) -> String {
    line(opcode, "", |_, source| source, rest)
}

fn opcodes(wanted: impl Fn(Opcode) -> bool) -> impl Iterator<Item = Opcode> {
    let is_alu =
        |opcode| matches!(opcode, Opcode::Scalar(_) | Opcode::Vector(_) | Opcode::Compare(_));
    Opcode::all()
        .filter(move |&opcode| is_alu(opcode) && !is_tested_elsewhere(opcode) && wanted(opcode))
}

/// One test of each type stands for the rest, where the operands are the point.
fn representatives() -> impl Iterator<Item = Opcode> {
    opcodes(|opcode| {
        !stem(opcode).starts_with("cmp") || ["cmp_lt", "cmp_class"].contains(&&*stem(opcode))
    })
}

fn uses_floats(opcode: Opcode) -> bool {
    opcode.row().sources.iter().chain(&opcode.row().destination).any(|ty| ty.is_float())
}

/// Runs the lines that are instructions, and says how many were.
fn check(lines: impl IntoIterator<Item = String>, mode: u32, samples: usize) -> usize {
    let lines: Vec<_> = lines.into_iter().collect();
    let [desktop, console] = ["gfx1030", "gfx1013"].map(|chip| llvm::assemble_each(chip, &lines));
    let encoded = desktop.into_iter().zip(console).filter_map(|(first, second)| first.or(second));
    check_encoded(&encoded.collect::<Vec<_>>(), mode, samples)
}

fn check_encoded(instructions: &[Vec<u8>], mode: u32, samples: usize) -> usize {
    let (rig, mut random) =
        (Rig::new(mode, RESULT..FLAG + 1), TestRng::deterministic_rng(RngAlgorithm::XorShift));
    let mut faults = Vec::new();
    for bytes in instructions {
        let i = Instruction::decode(bytes, 0).unwrap();
        let inputs: Vec<_> = (0..samples).map(|_| inputs(&mut random, i, mode & 15 != 0)).collect();
        let wrong = inputs.iter().zip(rig.run(bytes, &inputs)).find_map(|(&registers, found)| {
            let model = Model { i, mode, flag: registers[FLAG] != 0, registers, found: &found };
            let expected = model.run().unwrap_or_else(|| panic!("{i} has no model"));
            let [expected, found] = [&expected, &found].map(|registers| &registers[RESULT..=FLAG]);
            (expected != found).then(|| {
                format!("{i}\n  of {:x?}\n  is {expected:x?}\n not {found:x?}", &registers[..=FLAG])
            })
        });
        faults.extend(wrong);
    }
    assert!(faults.is_empty(), "in mode {mode:#x}:\n{}", faults.join("\n"));
    instructions.len()
}

fn inputs(random: &mut TestRng, i: Instruction, tame: bool) -> Registers {
    let mut registers: Registers = std::array::from_fn(|_| random.next_u32());
    let row = i.opcode.row();
    let types = row.sources.iter().zip(PLACES).chain(row.destination.iter().zip([RESULT]));
    for (index, (&ty, first)) in types.enumerate() {
        let is_mixed =
            row.mnemonic.contains("mix") && index < 3 && i.packed_modifiers(index).op_sel[1];
        let ty = match ty {
            _ if is_mixed => Type::PkF16,
            Type::F16 => Type::PkF16,
            Type::U16 | Type::I16 => Type::PkU16,
            other => other,
        };
        let bits = sample(random, ty, tame);
        (0..ty.words()).for_each(|word| registers[first + word] = (bits >> (32 * word)) as u32);
    }
    // Equal and nearly equal operands are rare otherwise.
    if random.next_u32().is_multiple_of(8) && row.sources.get(1) == Some(&row.sources[0]) {
        let first = random.next_u32() as usize % row.sources[0].words();
        registers.copy_within(first..2, 2 + first);
    }
    registers[FLAG] &= 1;
    registers
}

#[test]
fn each_opcode_follows_the_model() {
    let old = [Vector::v_lshr_b32, Vector::v_ashr_i32, Vector::v_lshl_b32].map(Opcode::Vector);
    let lines: Vec<_> =
        opcodes(|opcode| !old.contains(&opcode)).map(|opcode| plain(opcode, "")).collect();
    assert_eq!(check(lines.clone(), KEEPING_DENORMALS, 96), lines.len());
    // v8, v0, v2, with the number that older chips give to v_bcnt_u32_b32 last.
    let numbers = old.map(|opcode| opcode.row().number).into_iter().chain([0x22]);
    let words =
        numbers.map(|number| (u32::from(number) << 25 | 0x0010_0500).to_le_bytes().to_vec());
    check_encoded(&words.collect::<Vec<_>>(), KEEPING_DENORMALS, 32);
}

#[test]
fn abs_and_neg_apply_in_that_order() {
    let forms = |opcode: Opcode| {
        [0, 1].map(|turn| {
            let signed = |index: usize, source: String| match (index + turn) % 3 {
                _ if !opcode.row().sources[index].is_float() => source,
                0 => format!("-|{source}|"),
                1 => format!("-{source}"),
                _ => format!("|{source}|"),
            };
            line(opcode, "", signed, "")
        })
    };
    let floats = representatives().filter(|opcode| opcode.row().sources[0].is_float());
    assert!(check(floats.flat_map(forms), KEEPING_DENORMALS, 12) > 200);
}

#[test]
fn clamp_saturates_floats_and_integers() {
    let lines = representatives().map(|opcode| plain(opcode, "clamp"));
    assert!(check(lines, KEEPING_DENORMALS, 48) > 150);
}

#[test]
fn constants_take_the_operands_type() {
    let constants = ["-7", "-2.0", "0.15915494", "0.15915494309189532", "0xc321", "0xc1234567"];
    let lines = representatives().enumerate().flat_map(|(turn, opcode)| {
        let count = opcode.row().sources.len();
        [0, 2, 4].map(|step| {
            let constant = constants[(turn + step) % constants.len()];
            let change = |index, source| {
                if index == (turn + step / 2) % count { constant.to_owned() } else { source }
            };
            line(opcode, "", change, "")
        })
    });
    assert!(check(lines, KEEPING_DENORMALS, 6) > 500);
}

#[test]
fn op_sel_picks_halves() {
    let forms = [
        "op_sel:[1,0,1]",
        "op_sel:[0,1,0,1]",
        "op_sel:[1,0,1,0]",
        "op_sel:[0,1] op_sel_hi:[0,1] neg_lo:[1,0] neg_hi:[0,1]",
        "op_sel:[1,0,1] op_sel_hi:[0,1,1]",
        "op_sel:[0,1,1] op_sel_hi:[1,1,0] neg_lo:[0,1,1] neg_hi:[1,0,0]",
    ];
    let lines = representatives()
        .filter(|opcode| opcode.mnemonic().contains("16") || opcode.mnemonic().contains("mix"))
        .flat_map(|opcode| {
            let can_negate = opcode.row().sources[0].is_float();
            forms
                .into_iter()
                .filter(move |form| can_negate || !form.contains("neg"))
                .map(move |form| plain(opcode, form))
        });
    assert!(check(lines, KEEPING_DENORMALS, 12) > 100);
}

#[test]
fn sdwa_reads_and_writes_parts() {
    const SELECTS: [&str; 7] =
        ["BYTE_0", "WORD_1", "BYTE_2", "DWORD", "BYTE_3", "WORD_0", "BYTE_1"];
    let lines =
        representatives().flat_map(|opcode| [opcode; 2]).enumerate().map(|(turn, opcode)| {
            let (row, unused) = (opcode.row(), ["PAD", "SEXT", "PRESERVE"][turn % 3]);
            let mut fields = match row.destination {
                Some(Type::Mask) => String::new(),
                // A part of a NaN could not be told from a wrong number.
                Some(Type::F32) => "dst_sel:DWORD".to_owned(),
                Some(Type::F16) => format!("dst_sel:WORD_{} dst_unused:UNUSED_{unused}", turn % 2),
                _ => format!("dst_sel:{} dst_unused:UNUSED_{unused}", SELECTS[turn % 7]),
            };
            for index in 0..row.sources.len().min(2) {
                fields += &format!(" src{index}_sel:{}", SELECTS[(turn / (index + 2) + index) % 7]);
            }
            let change = |index: usize, source| match row.sources[index] {
                _ if index > 1 || (turn + index).is_multiple_of(2) => source,
                ty if ty.is_float() => format!("-|{source}|"),
                _ if turn % 5 == 0 => format!("sext(s{})", 16 + PLACES[index]),
                _ => format!("sext({source})"),
            };
            line(opcode, "_sdwa", change, &fields)
        });
    assert!(check(lines, KEEPING_DENORMALS, 12) > 150);
}

#[test]
fn omod_scales_only_what_is_flushed_outside_ieee_mode() {
    let forms = ["mul:2", "clamp mul:4", "div:2"];
    let floats =
        || representatives().filter(|&opcode| opcode.row().destination.is_some_and(Type::is_float));
    let lines = || floats().zip(forms.iter().cycle()).map(|(opcode, form)| plain(opcode, form));
    assert!(check(lines(), 0x100, 12) > 70);
    for mode in [KEEPING_DENORMALS, 0x300] {
        assert!(check(lines().step_by(8), mode, 12) > 5);
    }
}

#[test]
fn denormal_modes_flush_sources_and_results() {
    for mode in [0x100, 0x190, 0x160] {
        let lines =
            representatives().filter(|&opcode| uses_floats(opcode)).map(|opcode| plain(opcode, ""));
        assert!(check(lines, mode, 32) > 100);
    }
}

#[test]
fn each_rounding_mode_applies_to_its_widths() {
    // The model has no directed fused operation on doubles.
    let rounds = |&opcode: &Opcode| {
        let stems = ["add", "sub", "mul", "fma", "mad", "cvt", "fract"];
        uses_floats(opcode)
            && stems.iter().any(|start| stem(opcode).starts_with(start))
            && opcode.mnemonic() != "v_fma_f64"
    };
    for rounding in [0b1001, 0b1110, 0b0111] {
        let lines = representatives().filter(rounds).map(|opcode| plain(opcode, ""));
        assert!(check(lines, KEEPING_DENORMALS | rounding, 24) > 60);
    }
}

#[test]
fn ieee_mode_dx10_clamp_and_fp16_overflow_change_the_specials() {
    let named = |parts: &'static [&str], rest| {
        let is_named = |opcode: Opcode| parts.iter().any(|part| opcode.mnemonic().contains(part));
        opcodes(move |opcode| uses_floats(opcode) && is_named(opcode))
            .map(move |opcode| plain(opcode, rest))
    };
    assert!(check(named(&["min", "max", "med3"], ""), KEEPING_DENORMALS | 0x200, 256) > 10);
    assert!(check(named(&["add"], "clamp"), KEEPING_DENORMALS & !0x100, 64) > 3);
    assert!(check(named(&["mul_f16", "cvt_f16"], ""), KEEPING_DENORMALS | 1 << 23, 64) > 3);
}
