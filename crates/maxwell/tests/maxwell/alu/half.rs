use ::half::f16;

use super::*;

const HADD2: u64 = op(0x5d10) | A | B;
const HMUL2: u64 = op(0x5d08) | A | B;

/// Zeros, denormals, ordinary numbers, the greatest, an infinity and a NaN.
const PAIRS: [u32; 6] =
    [0x8000_0000, 0x83ff_0001, 0x3555_3c00, 0xc100_0400, 0x7bff_7c00, 0x4a01_7e00];

fn lane(word: u32, index: u32) -> f32 {
    f16::from_bits((word >> (16 * index)) as u16).into()
}

fn half(x: f32) -> u32 {
    if x.is_nan() { 0x7fff } else { f16::from_f32(x).to_bits().into() }
}

fn flush(x: f32) -> f32 {
    if x.abs() < f16::MIN_POSITIVE.into() { 0f32.copysign(x) } else { x }
}

#[track_caller]
fn check_lanes(word: u64, model: impl Fn([u32; 3], u32) -> u32) {
    check(&[word], &triples(&PAIRS), |input| (model(input, 1) << 16 | model(input, 0)).into());
}

#[test]
fn each_lane_is_swizzled_modified_and_rounded() {
    check_lanes(HADD2 | 1 << 44 | 1 << 31, |[a, b, _], k| half(lane(a, k).abs() - lane(b, k)));
    check_lanes(HMUL2 | 3 << 47 | 2 << 28, |[a, b, _], _| half(lane(a, 1) * lane(b, 0)));
    check_lanes(HADD2 | 1 << 28, |[a, b, _], k| half(lane(a, k) + single(b)));
    check_lanes(op(0x5d00) | A | B | C | 1 << 30 | 3 << 35, |[a, b, c], k| {
        half(lane(a, k).mul_add(lane(b, k), -lane(c, 1)))
    });
    // Immediates: -2 and 0.5.
    let factors = [0.5, -2.0];
    let short = op(0x7900) | A | 0x100 << 30 | 0xe0 << 20;
    for word in [short, op(0x2a00) | A | 0xc000_3800 << 20] {
        check_lanes(word, |[a, ..], k| half(lane(a, k) * factors[k as usize]));
    }
}

#[test]
fn denormals_can_be_flushed() {
    let rounded = |x: f32| half(flush(f16::from_f32(x).into()));
    check_lanes(HADD2 | 1 << 39, |[a, b, _], k| rounded(flush(lane(a, k)) + flush(lane(b, k))));
    check_lanes(HMUL2 | 2 << 39, |[a, b, _], k| {
        let [a, b] = [a, b].map(|word| flush(lane(word, k)));
        if a == 0.0 || b == 0.0 { 0 } else { rounded(a * b) }
    });
}

#[test]
fn one_lane_can_be_merged_or_widened() {
    let (inputs, copy) = (triples(&PAIRS), op(0x5c98) | 0xf << 39 | 6 << 20);
    let sum = |a, b, k| half(lane(a, k) + lane(b, k));
    check(&[copy, HADD2 | 2 << 49], &inputs, |[a, b, c]| (c & !0xffff | sum(a, b, 0)).into());
    check(&[copy, HADD2 | 3 << 49], &inputs, |[a, b, c]| (c & 0xffff | sum(a, b, 1) << 16).into());
    check_with(&[HADD2 | 1 << 49], &inputs, one_nan, |[a, b, _]| of_single(lane(sum(a, b, 0), 0)));
}

#[test]
fn lanes_are_compared() {
    let less = |[a, b, _]: [u32; 3], k| lane(a, k) < lane(b, k);
    let fields = A | B | PT | 1 << 35;
    check_lanes(op(0x5d18) | fields, |input, k| 0xffff * u32::from(less(input, k)));
    check_lanes(op(0x5d1a) | fields, |input, k| half(less(input, k).into()));
    let (hsetp2, inputs) = (op(0x5d20) | fields | 1, triples(&PAIRS));
    check(&[hsetp2, PREDICATES_TO_R0], &inputs, |x| bit(0, less(x, 0)) | bit(1, less(x, 1)));
    check(&[hsetp2 | 1 << 49, PREDICATES_TO_R0], &inputs, |x| {
        2 - u64::from(less(x, 0) && less(x, 1))
    });
}
