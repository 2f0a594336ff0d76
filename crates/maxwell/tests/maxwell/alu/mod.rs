//! Arithmetic instructions against models. Sources are `R2`, `R4` and `R6`, each the start of a
//! pair, and the result is `R0`.

mod any_word;
mod bits;
mod convert;
mod float;
mod half;
mod integer;
mod video;

use std::fmt::Debug;

use crate::harness::{ALWAYS, RZ, Snippet};

const A: u64 = 2 << 8;
const B: u64 = 4 << 20;
const C: u64 = 6 << 39;
const CC: u64 = 1 << 47;
/// `PT`, as the predicate that an outcome is joined with or that chooses a minimum.
const PT: u64 = 7 << 39;

/// Zero, sign, carry and overflow, from bit 0 up: `P2R R1, CC, RZ, 0xf`.
const FLAGS_TO_R1: u64 = op(0x38e8) | 1 << 40 | 0xf << 20 | RZ << 8 | 1;
/// `P2R R0, PR, RZ, 0x7f`
const PREDICATES_TO_R0: u64 = op(0x38e8) | 0x7f << 20 | RZ << 8;

const EDGES: [u32; 10] =
    [0, 1, 31, 32, 0x8000, 0x7fff_ffff, 0x8000_0000, 0xffff_0000, 0x9abc_5678, u32::MAX];

const fn op(top: u64) -> u64 {
    top << 48 | ALWAYS
}

fn bit(index: u32, set: bool) -> u64 {
    u64::from(set) << index
}

fn extend(word: u32, bits: u32, signed: bool) -> i128 {
    let top = word << (32 - bits);
    if signed { (top as i32 >> (32 - bits)).into() } else { (top >> (32 - bits)).into() }
}

/// The integer test with this number.
fn holds(test: u64, x: i128, y: i128) -> bool {
    test >> (x.cmp(&y) as i32 + 1) & 1 != 0
}

/// Every pair of values, each with some third one.
fn triples<T: Copy>(values: &[T]) -> Vec<[T; 3]> {
    let n = values.len();
    (0..n * n)
        .map(|at| [at / n, at % n, (at / n * 2 + at * 3 + 1) % n].map(|k| values[k]))
        .collect()
}

/// Compares `R1:R0` with the model, for which a NaN that is computed has been made `canonical`.
#[track_caller]
fn check_with<T: Copy + Debug + Into<u64>>(
    words: &[u64],
    inputs: &[[T; 3]],
    canonical: impl Fn(u64) -> u64,
    model: impl Fn([T; 3]) -> u64,
) {
    let program = Snippet::new(words).threads(inputs.len() as u32).try_lower().unwrap();
    let (results, _) = program.run_threads(|thread| {
        let pairs = [0].into_iter().chain(inputs[thread as usize].map(Into::into));
        pairs.flat_map(|pair| [pair as u32, (pair >> 32) as u32]).collect()
    });
    for (&input, result) in inputs.iter().zip(results) {
        let actual = canonical(u64::from(result[1]) << 32 | u64::from(result[0]));
        let expected = canonical(model(input));
        assert!(actual == expected, "{words:x?} of {input:x?} is {actual:#x}, not {expected:#x}");
    }
}

#[track_caller]
fn check<T: Copy + Debug + Into<u64>>(
    words: &[u64],
    inputs: &[[T; 3]],
    model: impl Fn([T; 3]) -> u64,
) {
    check_with(words, inputs, |bits| bits, model);
}

#[track_caller]
fn check_words(words: &[u64], model: impl Fn([u32; 3]) -> u32) {
    check(words, &triples(&EDGES), |input| model(input).into());
}

/// Nearest, down, up and toward zero, by their numbers.
const MODES: [u64; 4] = [0, 1, 2, 3];

/// The integer with at most `precision` significant bits that `exact` rounds to.
fn round(exact: i128, precision: u32, mode: u64) -> f64 {
    let step = 1 << (128 - exact.unsigned_abs().leading_zeros()).saturating_sub(precision);
    let rest = exact.rem_euclid(step);
    let below = exact - rest;
    let up = match mode {
        0 => 2 * rest > step || 2 * rest == step && below / step % 2 != 0,
        _ => rest != 0 && (mode == 2 || mode == 3 && exact < 0),
    };
    (below + i128::from(up) * step) as f64
}

fn single(bits: impl Into<u64>) -> f32 {
    f32::from_bits(bits.into() as u32)
}

fn of_single(x: f32) -> u64 {
    x.to_bits().into()
}

fn one_nan(bits: u64) -> u64 {
    if single(bits).is_nan() { bits | 0xffff_ffff } else { bits }
}

fn flushed(x: f32) -> f32 {
    if x.is_subnormal() { 0f32.copysign(x) } else { x }
}
