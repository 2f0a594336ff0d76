//! The steps of a division, in the sequence that compilers emit.

use proptest::test_runner::{RngAlgorithm, TestRng};
use shaderd_rdna2::decode::Type;

use super::numbers::{Exact, precision, sample, value};
use super::{KEEPING_DENORMALS, run, with};

/// Divides the operand at 0 by that at 2, into 8. `T` is the type, and `R` starts a register.
const DIVIDE: &str = "
    v_div_scale_T R20, vcc_lo, R2, R2, R0
    v_rcp_T R22, R20
    v_fma_T R24, -R20, R22, 1.0
    v_fma_T R22, R24, R22, R22
    v_div_scale_T R26, vcc_lo, R0, R2, R0
    v_mul_T R28, R26, R22
    v_fma_T R24, -R20, R28, R26
    v_fma_T R28, R24, R22, R28
    v_fma_T R24, -R20, R28, R26
    v_div_fmas_T R28, R24, R22, R28
    v_div_fixup_T R8, R28, R2, R0";

fn check(ty: Type, source: &str) {
    let mut random = TestRng::deterministic_rng(RngAlgorithm::XorShift);
    let operands: Vec<_> =
        (0..1500).map(|_| [(); 2].map(|()| sample(&mut random, ty, false))).collect();
    let inputs: Vec<_> = operands
        .iter()
        .map(|&[x, y]| with(&[x as u32, (x >> 32) as u32, y as u32, (y >> 32) as u32]))
        .collect();
    for (operands, found) in operands.iter().zip(run(KEEPING_DENORMALS, source, &inputs)) {
        let [x, y] = operands.map(|bits| value(ty, bits));
        let expected = value(ty, Exact(x / y, 0.0).round(ty, 0));
        let found = value(ty, u128::from(found[9]) << 32 | u128::from(found[8]));
        // A denormal quotient is rounded twice.
        let (digits, least) = precision(ty);
        let is_close =
            expected.abs() < least && (expected - found).abs() <= least / (1_u64 << digits) as f64;
        let is_same = expected.to_bits() == found.to_bits() || expected.is_nan() && found.is_nan();
        assert!(
            is_same || is_close && expected != found,
            "{x:e} / {y:e} is {expected:e}, not {found:e}"
        );
    }
}

#[test]
fn singles_divide_exactly_over_the_whole_range() {
    check(Type::F32, &DIVIDE.replace('T', "f32").replace('R', "v"));
}

#[test]
fn doubles_divide_exactly_over_the_whole_range() {
    let pair = |text: String, first: u32| {
        text.replace(&format!("R{first}"), &format!("v[{first}:{}]", first + 1))
    };
    check(Type::F64, &(0..30).rev().fold(DIVIDE.replace('T', "f64"), pair));
}

#[test]
fn halves_divide_by_way_of_singles() {
    let source = "
        v_cvt_f32_f16 v20, v2
        v_rcp_f32 v20, v20
        v_fma_mixlo_f16 v20, v0, v20, 0 op_sel_hi:[1,0,0]
        v_div_fixup_f16 v8, v20, v2, v0";
    let cases = [
        [0x4600, 0xc000, 0xc200], // 6 / -2
        [0x3c00, 0x8000, 0xfc00], // 1 / -0
        [0x8000, 0x3c00, 0x8000], // -0 / 1
        [0x3c00, 0xfc00, 0x8000], // 1 / -infinity
        [0x0000, 0x0000, 0x7e00],
        [0x7c00, 0x7c00, 0x7e00],
    ];
    let found = run(KEEPING_DENORMALS, source, &cases.map(|[x, y, _]| with(&[x, 0, y])));
    assert!(found.iter().map(|registers| registers[8]).eq(cases.map(|case| case[2])), "{found:x?}");
}

#[test]
fn trig_preop_gives_the_digits_of_two_over_pi() {
    let digits = |angle: f64, segment: u32| {
        let registers = with(&[0, (angle.to_bits() >> 32) as u32, segment]);
        let found = run(KEEPING_DENORMALS, "v_trig_preop_f64 v[8:9], v[0:1], v2", &[registers])[0];
        f64::from_bits(u64::from(found[9]) << 32 | u64::from(found[8]))
    };
    // The nearest double to 2/π lies above it, by 3.935735335036497e-17.
    let (first, second) = (digits(1.0, 0), digits(1.0, 1));
    assert_eq!(first, std::f64::consts::FRAC_2_PI.next_down());
    assert!((first - std::f64::consts::FRAC_2_PI + second + 3.935735335036497e-17).abs() < 1e-31);
    // Each doubling past 2^54 skips a digit, and from 2^945 the result is raised by 2^128.
    assert_eq!(digits(2_f64.powi(54 + 53), 0), second);
    assert_eq!(digits(2_f64.powi(54 + 17 * 53), 0), digits(1.0, 17) * 2_f64.powi(128));
    assert_eq!(digits(f64::MAX, 31), 0.0);
}
