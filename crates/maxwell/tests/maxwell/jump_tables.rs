//! How long a `BRX`'s table is taken to be.

use shaderd_guest::{
    Answer, Fact, Guest, Question, Recorder, Refusal, Request, Setting, Shader, Stage,
};
use shaderd_maxwell::lift;

use crate::flow::{ALWAYS, IF_P0, aimed, bytes, offset_of};
use crate::harness::{EXIT, NOP, Snippet, setting};

const LESS: u64 = 1;
const GREATER: u64 = 4;
const P0: u64 = 0;
const NOT_P0: u64 = 8;
/// S2R R0, SR_TID.X; S2R R5, SR_CTAID.X
const INPUTS: [u64; 2] = [0xf0c8_0000_0217_0000, 0xf0c8_0000_0257_0005];
/// SHL R6, R5, 2; LDC R6, c[1][R6 + 0x20]; BRX R6
const DISPATCH: [u64; 3] = [
    0x3848 << 48 | 2 << 20 | 0x7_0506,
    0xef94 << 48 | 1 << 36 | 0x20 << 20 | 0x7_0606,
    0xe250 << 48 | 0x600 | ALWAYS,
];

/// ISETP.U32 P0, R5, bound
fn compare(comparison: u64, bound: u64) -> u64 {
    0x3660 << 48 | comparison << 49 | 7 << 39 | bound << 20 | 0x7_0507
}

fn leave(guard: u64) -> u64 {
    0xe300 << 48 | guard << 16 | 0xf
}

/// BFE.U32 R5, R0
fn extract(first: u64, width: u64) -> u64 {
    0x3800 << 48 | (width << 8 | first) << 20 | 0x7_0005
}

/// MOV32I
fn set(register: u64, value: u64) -> u64 {
    0x0100 << 48 | value << 20 | 0x7_f000 | register
}

fn table(count: u32) -> Question {
    Question::ConstantWords { slot: 1, offset: 0x20, count }
}

/// The jump tables that the code asks for, given those in `facts`.
fn tables_asked(code: Vec<u8>, mut facts: Vec<Fact>) -> Result<Vec<Question>, Refusal> {
    facts.push(setting(Setting::WorkgroupSize, &[1024, 1, 1]));
    let request =
        Request::new(vec![Shader { facts, ..Shader::new(Guest::Maxwell, Stage::Compute, code) }]);
    let shader = &request.shaders[0];
    match lift(&shader.code, shader.stage, &mut Recorder::new(request.context(shader))).unwrap_err()
    {
        Refusal::Needs(mut questions) => {
            questions.retain(|question| !matches!(question, Question::Setting(_)));
            Ok(questions)
        }
        failed => Err(failed),
    }
}

fn asked_after(lead_up: &[u64]) -> Result<Vec<Question>, Refusal> {
    tables_asked(bytes(&[&INPUTS, lead_up, &DISPATCH].concat()), vec![])
}

#[test]
fn a_table_is_as_long_as_its_guard_or_clamp_allows_however_far_back_that_is() {
    // IMNMX.U32 R5, R5, 2, PT
    let clamp = 0x3820 << 48 | 7 << 39 | 2 << 20 | 0x7_0505;
    for gap in [0, 100] {
        let asked = |bound: &[u64]| asked_after(&[bound, &vec![NOP; gap]].concat());
        assert_eq!(asked(&[compare(GREATER, 9), leave(P0)]), Ok(vec![table(10)]));
        assert_eq!(asked(&[compare(LESS, 9), leave(NOT_P0)]), Ok(vec![table(9)]));
        assert_eq!(asked(&[clamp]), Ok(vec![table(3)]));
        assert_eq!(asked(&[extract(4, 2)]), Ok(vec![table(4)]));
    }

    // The table's targets lie past the window.
    let known = Fact::new(table(3), Answer::Words(vec![0x100; 3]));
    let asked = tables_asked(bytes(&[&[clamp], &DISPATCH[..]].concat()), vec![known]);
    assert_eq!(asked, Ok(vec![Question::Code { length: 0x138 }]));
}

#[test]
fn a_guard_counts_only_for_an_equal_index() {
    // SHR.U32 R5, R0, 3; LOP32I.AND R5, R5, 7
    let spelled_out = [0x3828 << 48 | 3 << 20 | 0x7_0005, 0x0400 << 48 | 7 << 20 | 0x7_0505];
    let guard = [compare(GREATER, 5), leave(P0)];
    let asked = |index| asked_after(&[&spelled_out[..], &guard, &[index]].concat());
    assert_eq!(asked(extract(3, 3)), Ok(vec![table(6)]));
    assert_eq!(asked(extract(4, 3)), Ok(vec![table(8)]));
    assert_eq!(asked(extract(3, 4)), Ok(vec![table(16)]));
}

#[test]
fn an_index_without_a_bound_is_refused() {
    // MOV R5, R0
    let overwrite = 0x5c98_0780_0007_0005;
    let wrong_way = [compare(GREATER, 9), leave(NOT_P0)];
    for unbounded in [&[NOP][..], &wrong_way, &[compare(GREATER, 9), leave(P0), overwrite]] {
        let refusal = asked_after(unbounded).unwrap_err().to_string();
        assert!(refusal.contains("table cannot be found (BRX"), "{refusal}");
    }
}

/// Until its cases are known, the index seems to be the constant that it starts as.
#[test]
fn a_table_grows_when_its_cases_lead_back_to_it() {
    // IADD32I
    let add = |register: u64, value: u64| {
        0x1c00 << 48 | value << 20 | 0x7_0000 | register << 8 | register
    };
    let mut code = vec![set(5, 0), compare(GREATER, 2), 0];
    code.extend([NOP; 66]);
    code.extend(DISPATCH);
    let (base, mut targets) = (offset_of(code.len() - 1) + 8, Vec::new());
    for digit in [1, 20, 300] {
        targets.push((offset_of(code.len()) - base) as u32);
        code.extend([add(1, digit), add(5, 1), aimed(0xe240, ALWAYS, code.len() + 2, 1)]);
    }
    code[2] = aimed(0xe240, IF_P0, 2, code.len());

    let known = |count| Fact::new(table(count), Answer::Words(targets[..count as usize].to_vec()));
    let asked = |facts| tables_asked(bytes(&[&code[..], &[EXIT]].concat()), facts);
    assert_eq!(asked(vec![]), Ok(vec![table(1)]));
    assert_eq!(asked(vec![known(1)]), Ok(vec![table(3)]));
    let snippet = Snippet::new(&code).fact(known(1)).fact(known(3)).constants(1, 0x20, &targets);
    assert_eq!(snippet.build().run(&[])[1], 321);
}

#[test]
fn the_tables_of_compiled_switches_are_found() {
    let case = concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/../../tests/corpus/guests/nvrtc/cuda_switch_table/compute.bin"
    );
    let asked = tables_asked(std::fs::read(case).unwrap(), vec![]);
    assert_eq!(asked, Ok(vec![Question::ConstantWords { slot: 2, offset: 0, count: 24 }]));
}
