//! The reachable extent, the stack and jump tables.

use shaderd_guest::{
    Answer, Fact, FailureKind, Guest, Question, Recorder, Refusal, Request, Shader, Stage,
};
use shaderd_maxwell::{disassemble, extent, lift};

const ALWAYS: u64 = 0x7_000f;
const IF_P0: u64 = 0xf;
const EXIT: u64 = 0xe300 << 48 | ALWAYS;
const SYNC: u64 = 0xf0f8 << 48 | ALWAYS;
const RET: u64 = 0xe320 << 48 | ALWAYS;
const NOP: u64 = 0x50b0 << 48 | 0x7_0f00;
const GARBAGE: u64 = u64::MAX;

fn offset_of(index: usize) -> i64 {
    8 * (index + index / 3 + 1) as i64
}

/// An instruction at index `from` whose target is the one at index `to`.
fn aimed(prefix: u64, low: u64, from: usize, to: usize) -> u64 {
    prefix << 48 | ((offset_of(to) - offset_of(from) - 8) as u64 & 0xff_ffff) << 20 | low
}

fn bytes(instructions: &[u64]) -> Vec<u8> {
    let words = instructions.chunks(3).flat_map(|bundle| [&[0x7e0][..], bundle].concat());
    words.flat_map(u64::to_le_bytes).collect()
}

fn failure(instructions: &[u64]) -> (FailureKind, String) {
    let Err(Refusal::Failed(failure)) = extent(&bytes(instructions), Stage::Compute) else {
        panic!()
    };
    (failure.kind, failure.instruction.unwrap_or_default())
}

#[test]
fn the_extent_ends_with_the_last_instruction_that_can_run() {
    let end_of = |index| Ok(offset_of(index) as usize + 8);
    let of = |instructions: &[u64]| extent(&bytes(instructions), Stage::Compute);
    assert_eq!(of(&[NOP, EXIT, GARBAGE]), end_of(1));
    assert_eq!(of(&[aimed(0xe240, IF_P0, 0, 3), EXIT, GARBAGE, NOP, EXIT, GARBAGE]), end_of(4));
    assert_eq!(
        of(&[aimed(0xe260, 0x40, 0, 3), aimed(0xe260, 0x40, 1, 3), EXIT, RET, GARBAGE]),
        end_of(3)
    );
    // A place that is pushed counts only if something goes there.
    assert_eq!(of(&[aimed(0xe290, 0, 0, 4), EXIT, GARBAGE, GARBAGE, EXIT]), end_of(1));
    assert_eq!(of(&[aimed(0xe290, 0, 0, 4), SYNC, GARBAGE, GARBAGE, EXIT]), end_of(4));
}

#[test]
fn a_listing_shows_operands_and_goes_past_what_is_no_instruction() {
    let (fmul, load) = (0x3868_103e_0007_0e0e, 0xeed4_2000_0108_0400);
    let listing =
        disassemble(&bytes(&[fmul, load, GARBAGE, aimed(0xe240, IF_P0, 3, 0)]), Stage::Compute);
    let expected = "\
0x0008  3868103e00070e0e       FMUL R14, R14, 0.125
0x0010  eed4200001080400  @!P0 LDG R0, [R4+0x10]
0x0018  ffffffffffffffff       ?
0x0028  e2400ffffd80000f   @P0 BRA 0x8
";
    assert_eq!(listing, expected);
}

#[test]
fn a_short_window_is_asked_to_grow() {
    let needs = |length| Err(Refusal::Needs(vec![Question::Code { length }]));
    assert_eq!(extent(&bytes(&[NOP, NOP, NOP]), Stage::Compute), needs(48));
    assert_eq!(extent(&[], Stage::Fragment), needs(0x60));
}

#[test]
fn broken_control_flow_is_named() {
    assert_eq!(failure(&[SYNC]), (FailureKind::Malformed, "SYNC".into()));
    assert_eq!(
        failure(&[0xe240 << 48 | 0xff_0000 << 20 | ALWAYS]),
        (FailureKind::Malformed, "BRA".into())
    );
    assert_eq!(failure(&[aimed(0xe260, 0x40, 0, 0)]), (FailureKind::Limit, "CAL".into()));
    assert_eq!(failure(&[0xe210 << 48 | ALWAYS]), (FailureKind::Unsupported, "JMP".into()));
}

#[test]
fn calls_that_double_at_each_level_are_over_a_limit() {
    let level = |n: usize| [0, 1].map(|call| aimed(0xe260, 0x40, 3 * n + call, 3 * n + 3));
    let mut code: Vec<u64> =
        (0..40).flat_map(|n| [level(n)[0], level(n)[1], if n == 0 { EXIT } else { RET }]).collect();
    code.push(RET);
    assert_eq!(failure(&code).0, FailureKind::Limit);
}

/// The jump tables that the code asks for, given those in `facts`.
fn tables_asked(code: Vec<u8>, facts: Vec<Fact>) -> Result<Vec<Question>, Refusal> {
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

#[test]
fn a_table_is_as_long_as_its_guard_or_clamp_allows() {
    let compare = |comparison: u64, bound: u64| {
        0x3660 << 48 | comparison << 49 | 7 << 39 | bound << 20 | 0x7_0507
    };
    let leave = |guard: u64| 0xe300 << 48 | guard << 16 | 0xf;
    let clamp = 0x3820 << 48 | 7 << 39 | 2 << 20 | 0x7_0505;
    let dispatch = [
        0x3848 << 48 | 2 << 20 | 0x7_0506,
        0xef94 << 48 | 1 << 36 | 0x20 << 20 | 0x7_0606,
        0xe250 << 48 | 0x600 | ALWAYS,
    ];
    let asked = |bound: &[u64], facts| tables_asked(bytes(&[bound, &dispatch].concat()), facts);
    let table = |count| Question::ConstantWords { slot: 1, offset: 0x20, count };
    assert_eq!(asked(&[compare(4, 9), leave(0)], vec![]), Ok(vec![table(10)]));
    assert_eq!(asked(&[compare(1, 9), leave(8)], vec![]), Ok(vec![table(9)]));
    assert_eq!(asked(&[clamp], vec![]), Ok(vec![table(3)]));

    // The table's targets lie past the window.
    let known = Fact::new(table(3), Answer::Words(vec![0x100; 3]));
    assert_eq!(asked(&[clamp], vec![known]), Ok(vec![Question::Code { length: 0x138 }]));

    let overwrite = 0x0100 << 48 | 0x7_f005;
    for unbounded in [&[NOP][..], &[compare(4, 9), leave(8)], &[compare(4, 9), leave(0), overwrite]]
    {
        assert!(
            asked(unbounded, vec![])
                .unwrap_err()
                .to_string()
                .contains("table cannot be found (BRX")
        );
    }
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
