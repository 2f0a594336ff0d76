//! The reachable extent, and the stack.

use shaderd_guest::{FailureKind, Question, Refusal, Stage};
use shaderd_maxwell::{disassemble, extent};

use crate::harness::{EXIT, NOP};

pub const ALWAYS: u64 = 0x7_000f;
pub const IF_P0: u64 = 0xf;
const SYNC: u64 = 0xf0f8 << 48 | ALWAYS;
const RET: u64 = 0xe320 << 48 | ALWAYS;
const GARBAGE: u64 = u64::MAX;

pub fn offset_of(index: usize) -> i64 {
    8 * (index + index / 3 + 1) as i64
}

/// An instruction at index `from` whose target is the one at index `to`.
pub fn aimed(prefix: u64, low: u64, from: usize, to: usize) -> u64 {
    prefix << 48 | ((offset_of(to) - offset_of(from) - 8) as u64 & 0xff_ffff) << 20 | low
}

pub fn bytes(instructions: &[u64]) -> Vec<u8> {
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
