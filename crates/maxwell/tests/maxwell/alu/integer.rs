use shaderd_ir::Op;

use super::*;

const IADD: u64 = op(0x5c10) | A | B;
const IADD3: u64 = op(0x5cc0) | A | B | C;
const XMAD: u64 = op(0x5b00);
/// Moves the result and the first two sources to the high words of their pairs.
const HIGH: u64 = 1 | 1 << 8 | 1 << 20;

const WIDE: [u64; 8] =
    [0, 1, 0xffff_ffff, 1 << 32, 0x1_8000_0001, i64::MAX as u64, 1 << 63, u64::MAX];

fn wide(x: u64, signed: bool) -> i128 {
    if signed { (x as i64).into() } else { x.into() }
}

#[test]
fn addition_negates_saturates_and_sets_flags() {
    for negation in 0..4 {
        let inputs = |[a, b, _]: [u32; 3]| [[a, b, 0], [a, !b, 1], [!a, b, 1], [a, b, 1]][negation];
        let sum = |input, signed| inputs(input).map(|x| extend(x, 32, signed)).iter().sum::<i128>();
        let word = IADD | (negation as u64) << 48;
        check(&[word | CC, FLAGS_TO_R1], &triples(&EDGES), |input| {
            let (unsigned, signed) = (sum(input, false), sum(input, true));
            let result = unsigned as i32;
            let flags = bit(0, result == 0) | bit(1, result < 0) | bit(2, unsigned >> 32 != 0);
            (flags | bit(3, signed != result.into())) << 32 | u64::from(result as u32)
        });
        check_words(&[word | 1 << 50], |input| {
            sum(input, true).clamp(i32::MIN.into(), i32::MAX.into()) as u32
        });
    }
}

#[test]
fn carries_make_wide_sums() {
    let inputs = triples(&WIDE);
    for (negation, [x, y]) in [[1, 1], [1, -1], [-1, 1]].into_iter().enumerate() {
        let word = IADD | (negation as u64) << 48;
        check(&[word | CC, word | HIGH | 1 << 43], &inputs, |[a, b, _]| {
            (x * wide(a, false) + y * wide(b, false)) as u64
        });
    }
    for negation in 0..7 {
        let word = IADD3 | negation << 49;
        let mut inputs = inputs.clone();
        inputs.extend([[u64::MAX; 3], [u64::MAX, 0, 0], [0, 0, u64::MAX]]);
        check(&[word | CC, word | HIGH | 1 << 39 | 1 << 48], &inputs, |[a, b, c]| {
            let sign = |index: u64| if negation >> index & 1 != 0 { -1 } else { 1 };
            (sign(2) * wide(a, false) + sign(1) * wide(b, false) + sign(0) * wide(c, false)) as u64
        });
    }
    check(&[IADD | CC, IADD3 | HIGH | RZ << 39 | 1 << 48], &inputs, |[a, b, _]| a.wrapping_add(b));
}

#[test]
fn scaled_indices_make_wide_addresses() {
    for (scale, negate) in [(0, false), (3, false), (3, true), (31, true)] {
        let low = op(0x5bd7) | A | B | scale << 39 | bit(45, negate);
        let high = op(0x5bdf) | 1 | A | 5 << 20 | 3 << 39 | scale << 28 | bit(37, negate);
        let scaled = |a: u64| if negate { a.wrapping_neg() << scale } else { a << scale };
        let model = |[a, b, _]: [u64; 3]| b.wrapping_add(scaled(a));
        check(&[low | CC, high | 1 << 38], &triples(&WIDE), model);
        let iscadd = op(0x5c18) | A | B | scale << 39 | bit(49, negate);
        check(&[iscadd | CC, high | 1 << 38], &triples(&WIDE), model);
        check(&[high], &triples(&WIDE), |[a, b, _]| (scaled(a) >> 32).wrapping_add(b >> 32) << 32);
    }
}

#[test]
fn three_terms_can_be_halved_and_shifted() {
    let sum = |a, b| u64::from(a) + u64::from(b);
    check_words(&[IADD3 | 1 << 37], |[a, b, c]| c.wrapping_add((sum(a, b) >> 16) as u32));
    check_words(&[IADD3 | 2 << 37], |[a, b, c]| c.wrapping_add((sum(a, b) << 16) as u32));
    check_words(&[IADD3 | 1 << 35 | 2 << 33 | 1 << 31 | 1 << 50], |[a, b, c]| {
        ((a & 0xffff) + (c & 0xffff)).wrapping_sub(b >> 16)
    });
}

#[test]
fn products_take_each_factor_signed_or_not() {
    for signs in 0..4 {
        let [first, second] = [signs & 1 != 0, signs & 2 != 0];
        let product = |a, b| extend(a, 32, first) * extend(b, 32, second);
        let imul = op(0x5c38) | A | B | 1 << 39 | signs << 40;
        check_words(&[imul], |[a, b, _]| (product(a, b) >> 32) as u32);
        let imad = op(0x5a00) | A | B | C | bit(48, first) | bit(53, second);
        let words = [imad | 1 << 52 | CC, imad | 1 << 52 | 1 | 1 << 39 | 1 << 54 | 1 << 49];
        check(&words, &triples(&EDGES), |[a, b, c]| (i128::from(c) - product(a, b)) as u64);
        let xmad = XMAD | A | B | C | signs << 48 | 1 << 53;
        check_words(&[xmad | 2 << 50], |[a, b, c]| {
            (extend(a >> 16, 16, first) * extend(b, 16, second) + i128::from(c >> 16)) as u32
        });
    }
}

#[test]
fn halves_of_other_factors_or_signs_are_no_multiply() {
    let (low, merged) = (XMAD | 8 | A | C, XMAD | 9 | A | B | 1 << 35 | 1 << 37);
    let last = XMAD | 9 << 20 | 8 << 39 | 1 << 35 | 1 << 36 | 4 << 50 | 1 << 53;
    let (half, signed) = (|x: u32| x & 0xffff, |x: u32| x as i16 as u32);
    // Each has the first product, the second one's addend, and the last one's first factor.
    let sum = |b: u32, a: u32, first: u32, addend: u32, last: u32| {
        let cross = (half(a) * (b >> 16)).wrapping_add(addend).wrapping_add((last >> 16) * half(b));
        (cross << 16).wrapping_add(first)
    };
    let usual = |a, b, c: u32| c.wrapping_add(half(a) * half(b));
    let plain = merged | RZ << 39;
    check_words(&[low | 6 << 20, plain, last | A], |[a, b, c]| sum(b, a, usual(a, c, c), 0, a));
    check_words(&[low | B, merged | C, last | A], |[a, b, c]| sum(b, a, usual(a, b, c), c, a));
    check_words(&[low | B, plain, last | 6 << 8], |[a, b, c]| sum(b, a, usual(a, b, c), 0, c));
    check_words(&[low | B | 1 << 48, plain, last | A], |[a, b, c]| {
        sum(b, a, signed(a).wrapping_mul(half(b)).wrapping_add(c), 0, a)
    });
}

#[test]
fn a_multiply_by_halves_becomes_one_multiply() {
    let by_register = [
        XMAD | 8 | A | B | C,
        XMAD | 9 | A | B | RZ << 39 | 1 << 35 | 1 << 37,
        XMAD | A | 9 << 20 | 8 << 39 | 1 << 35 | 1 << 36 | 4 << 50 | 1 << 53,
    ];
    let immediate = op(0x3600) | A | 0x9876 << 20;
    let by_immediate = [immediate | 8 | C, immediate | 8 << 39 | 1 << 36 | 1 << 53];
    let after_constant = |register: u64| {
        [&[op(0x0100) | 0xf << 12 | 0x9e37_79b9 << 20 | register], &by_register[..]].concat()
    };
    for (words, [x, y]) in [
        (by_register.to_vec(), [None, None]),
        (by_immediate.to_vec(), [None, Some(0x9876)]),
        (after_constant(2), [Some(0x9e37_79b9), None]),
        (after_constant(4), [None, Some(0x9e37_79b9)]),
    ] {
        check_words(&words, |[a, b, c]| {
            x.unwrap_or(a).wrapping_mul(y.unwrap_or(b)).wrapping_add(c)
        });
        // The partial products are dead once their registers are cleared.
        let clear = [8, 9].map(|register| op(0x5c98) | 0xf << 39 | RZ << 20 | register);
        let function = Snippet::new(&[&words[..], &clear].concat()).build().ir.function;
        let values = function.blocks.iter().flat_map(|block| &block.insts);
        assert_eq!(
            values.filter(|&&value| function[value].op == Op::IMul).count(),
            1,
            "{words:x?}"
        );
    }
}

#[test]
fn comparisons_work_on_words_and_pairs() {
    for (test, signed) in (0..8).flat_map(|test| [(test, false), (test, true)]) {
        let fields = test << 49 | bit(48, signed) | A | B;
        let isetp = op(0x5b60) | fields | PT | 1;
        check_words(&[isetp, PREDICATES_TO_R0], |[a, b, _]| {
            if holds(test, extend(a, 32, signed), extend(b, 32, signed)) { 1 } else { 2 }
        });
        let words = [IADD | RZ | 1 << 48 | CC, op(0x5b50) | fields | HIGH | PT | 1 << 43];
        check(&words, &triples(&WIDE), |[a, b, _]| {
            u64::from(holds(test, wide(a, signed), wide(b, signed))) * (0xffff_ffff << 32)
        });
    }
    check_words(&[op(0x5b43) | A | B | C], |[a, b, c]| if (c as i32) < 0 { a } else { b });
}

#[test]
fn wide_extremes_follow_their_high_words() {
    for (greatest, signed) in [(false, false), (false, true), (true, false), (true, true)] {
        let imnmx = op(0x5c20) | A | B | PT | bit(42, greatest);
        let words = [imnmx | HIGH | 3 << 43 | bit(48, signed) | CC, imnmx | 1 << 43];
        check(&words, &triples(&WIDE), |[a, b, _]| {
            if (wide(a, signed) < wide(b, signed)) == greatest { b } else { a }
        });
    }
}

#[test]
fn predicates_and_flags_move_to_and_from_registers() {
    let r2p = op(0x5cf0) | A | B;
    check_words(&[r2p | 3 << 41, PREDICATES_TO_R0], |[a, b, _]| a >> 24 & b & 0x7f);
    check(&[r2p | 1 << 40, FLAGS_TO_R1], &triples(&EDGES), |[a, b, _]| u64::from(a & b & 15) << 32);
    let load = op(0x38f0) | A | 0x7f << 20;
    check_words(&[load, op(0x38e8) | 4 << 8 | 0x35 << 20 | 1 << 41], |[a, b, _]| {
        b & !0x3500 | (a & 0x35) << 8
    });
    // PSETP.OR.XOR P3, P4, P0, !P1, P2
    let psetp = op(0x5090) | 4 | 3 << 3 | 1 << 24 | 9 << 29 | 2 << 39 | 2 << 45;
    let inputs: Vec<_> = (0..8u32).map(|bits| [bits, 0, 0]).collect();
    check(&[load, psetp, PREDICATES_TO_R0], &inputs, |[bits, ..]| {
        let [p, q, r] = [1, 2, 4].map(|mask| bits & mask != 0);
        u64::from(bits) | bit(3, (p || !q) != r) | bit(4, (!p || !q) != r)
    });
    // CSET.BF.LT after a subtraction
    check_words(&[IADD | 1 << 48 | CC, op(0x5098) | 1 << 8 | PT | 1 << 44], |[a, b, _]| {
        f32::from((a as i32) < b as i32).to_bits()
    });
}

#[test]
fn no_primitive_is_ever_trivially_accepted_or_rejected() {
    for (test, holds) in (24..).zip([false, false, true].repeat(2)) {
        check_words(&[op(0x5098) | test << 8 | PT], |_| if holds { u32::MAX } else { 0 });
    }
}

#[test]
fn a_masked_move_writes_only_its_lanes_of_each_quad() {
    let program = Snippet::new(&[op(0x5c98) | B | 0b0110 << 39]).threads(8).build();
    let (results, _) = program.run_threads(|_| vec![7, 0, 0, 0, 9]);
    assert!(results.iter().map(|registers| registers[0]).eq([7, 9, 9, 7, 7, 9, 9, 7]));
}
