use shaderd_guest::{Failure, FailureKind, Refusal};

use super::{SUBGROUP_SIZES, host};
use crate::harness::{ALWAYS, REGISTERS, RZ, Snippet};

/// A whole warp, and part of another.
const THREADS: u32 = 44;

/// Checks the registers from `R4` on, in each thread and on each size of subgroup.
fn check(
    words: &[u64],
    threads: u32,
    given: impl Fn(u32) -> Vec<u32>,
    expected: impl Fn(u32) -> Vec<u32>,
) {
    for size in SUBGROUP_SIZES {
        let mut snippet = Snippet::new(words).threads(threads);
        (snippet.host, snippet.subgroup_size) = (host(size), size as usize);
        let results: Vec<[u32; REGISTERS]> = snippet.try_lower().unwrap().run_threads(&given).0;
        for (thread, registers) in (0..).zip(results) {
            let expected = expected(thread);
            assert_eq!(registers[4..][..expected.len()], expected, "thread {thread} on {size}");
        }
    }
}

/// `SEL Rd, RZ, 1, !P0`
fn p0_to(register: u64) -> u64 {
    0x38a0_0400_0010_0000 | ALWAYS | RZ << 8 | register
}

/// `ISETP.NE.AND Pd, PT, Ra, RZ, PT`
fn is_set(predicate: u64, register: u64) -> u64 {
    0x5b6b_0380_0000_0007 | ALWAYS | RZ << 20 | register << 8 | predicate << 3
}

#[test]
fn lane_registers_count_within_a_warp() {
    let numbers = [0, 0x38, 0x39, 0x3a, 0x3b, 0x3c];
    let words: Vec<u64> =
        (4..).zip(numbers).map(|(to, number)| 0xf0c8 << 48 | ALWAYS | number << 20 | to).collect();
    let expected = |thread: u32| {
        let lane = thread % 32;
        let tests = [u32::eq, u32::lt, u32::le, u32::gt, u32::ge];
        let masks = tests.map(|test| (0..32).filter(|x| test(x, &lane)).map(|x| 1 << x).sum());
        [&[lane][..], &masks].concat()
    };
    check(&words, THREADS, |_| Vec::new(), expected);
}

#[test]
fn votes_count_the_active_lanes_of_one_warp() {
    // @P2 VOTE.mode R4, P0, P1
    let vote = |mode: u64| 0x50d8_0080_0002_0004 | mode << 48;
    let is_active = |thread: u32| thread % 5 != 1;
    let choices: [fn(u32) -> bool; 3] = [|t| t < 32, |t| t % 3 == 0, |t| t % 5 != 1 && t != 40];
    for (mode, choice) in (0..3).flat_map(|mode| choices.map(|choice| (mode, choice))) {
        let expected = |thread: u32| {
            let warp = (0..THREADS).filter(|&other| other / 32 == thread / 32 && is_active(other));
            let ballot = warp.clone().filter(|&t| choice(t)).map(|t| 1 << (t % 32)).sum();
            let [all, any] = [warp.clone().all(choice), warp.clone().any(choice)];
            let outcome = [all, any, all || !any][mode as usize];
            if is_active(thread) { vec![ballot, outcome.into()] } else { vec![0, 0] }
        };
        let words = [is_set(1, 0), is_set(2, 1), vote(mode), p0_to(5)];
        check(&words, THREADS, |t| vec![choice(t).into(), is_active(t).into()], expected);
    }
}

/// The rule of PTX's `shfl`. `None` if the lane is out of range.
fn source_lane(mode: u64, lane: u32, step: u32, bounds: u32) -> Option<u32> {
    let [lane, step, clamp, segment] = [lane, step, bounds, bounds >> 8].map(|x| x as i32 & 31);
    let limit = lane & segment | clamp & !segment;
    let source =
        [lane & segment | step & !segment, lane - step, lane + step, lane ^ step][mode as usize];
    (if mode == 1 { source >= limit } else { source <= limit }).then_some(source as u32)
}

#[test]
fn shuffles_obey_their_clamps_and_segments() {
    let fixed = [(1, 0x1c03), (5, 0x181f), (3, 0x1800), (21, 0x101f), (9, 0x0014), (6, 0x0a1f)];
    for mode in 0..4 {
        let varying = |thread: u32| (thread * 7, thread.wrapping_mul(0x9e37_79b9) >> 9);
        // SHFL.mode P0, Rd, R0, R1, R2
        let shuffle = |to: u64| 0xef10 << 48 | ALWAYS | mode << 30 | to;
        let mut words = Vec::new();
        for (to, (step, bounds)) in (4..).step_by(2).zip(&fixed[..]) {
            let operands = 3 << 28 | u64::from(*step) << 20 | u64::from(*bounds) << 34;
            words.extend([shuffle(to) | operands, p0_to(to + 1)]);
        }
        let given = |thread| vec![1000 + thread, varying(thread).0, varying(thread).1];
        let expected = |thread: u32, (step, bounds)| match source_lane(mode, thread, step, bounds) {
            Some(lane) => vec![1000 + thread / 32 * 32 + lane, 1],
            None => vec![1000 + thread, 0],
        };
        check(&words, 64, given, |t| fixed.iter().flat_map(|&form| expected(t, form)).collect());
        let words = [shuffle(4) | 1 << 20 | 2 << 39, p0_to(5)];
        check(&words, 64, given, |t| expected(t, varying(t)));
    }
}

/// `FSWZADD R4, R0, R1, ZPPNNPPP`
const SWIZZLED_ADD: u64 = 0x50f8 << 48 | ALWAYS | 0b11_10_01_00 << 28 | 1 << 20 | 4;

#[test]
fn a_swizzled_add_gives_its_first_lane_the_highest_bits() {
    let given = |_| vec![8_f32.to_bits(), 3_f32.to_bits()];
    let expected = |thread: u32| vec![[3_f32, 5.0, -5.0, 11.0][thread as usize % 4].to_bits()];
    check(&[SWIZZLED_ADD], THREADS, given, expected);
}

#[test]
fn a_swizzled_add_that_rounds_down_is_refused() {
    let refusal = Snippet::new(&[SWIZZLED_ADD | 1 << 39]).try_lower().err();
    assert!(matches!(
        refusal,
        Some(Refusal::Failed(Failure { kind: FailureKind::Unsupported, .. }))
    ));
}
