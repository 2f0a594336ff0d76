use super::*;

const FADD: u64 = op(0x5c58) | A | B;
const FMUL: u64 = op(0x5c68) | A | B;
const FFMA: u64 = op(0x5980) | A | B | C;

fn specials() -> Vec<[u32; 3]> {
    triples(&[0.0, -0.0, 1e-40, 0.3, -1.5, 3.0, f32::INFINITY, f32::NAN].map(f32::to_bits))
}

#[track_caller]
fn check_singles(word: u64, model: impl Fn([f32; 3]) -> f32) {
    check_with(&[word], &specials(), one_nan, |input| of_single(model(input.map(single))));
}

fn saturate(x: f32) -> f32 {
    if x > 0.0 { x.min(1.0) } else { 0.0 }
}

/// Whole numbers of `precision` bits, among which sums and products cancel, tie and just miss.
fn whole_numbers(precision: u32) -> Vec<[i128; 3]> {
    let top = 1i128 << (precision - 1);
    let mixed = 0x001d_cb97_5313_579b >> (53 - precision);
    let mut inputs = triples(&[1, -3, top + 1, 2 * top - 1, -mixed, mixed << 7, -top << 2]);
    let cancelling = |&[a, b, _]: &[i128; 3]| [a, b, -round(a * b, precision, 0) as i128];
    inputs.extend(inputs.iter().map(cancelling).collect::<Vec<_>>());
    inputs
}

#[test]
fn every_rounding_mode_is_exact() {
    type Exact = fn([i128; 3]) -> i128;
    let (add, multiply, both): (Exact, Exact, Exact) =
        (|[a, b, _]| a + b, |[a, b, _]| a * b, |[a, b, c]| a * b + c);
    for (word, field, precision, exact) in [
        (FADD, 39, 24, add),
        (FMUL, 39, 24, multiply),
        (FFMA, 51, 24, both),
        (op(0x5c70) | A | B, 39, 53, add),
        (op(0x5c80) | A | B, 39, 53, multiply),
        (op(0x5b70) | A | B | C, 50, 53, both),
    ] {
        let encode = |x: f64| if precision == 24 { of_single(x as f32) } else { x.to_bits() };
        let decode =
            |bits| if precision == 24 { single(bits).into() } else { f64::from_bits(bits) };
        let inputs: Vec<_> =
            whole_numbers(precision).iter().map(|input| input.map(|x| encode(x as f64))).collect();
        for mode in MODES {
            check(&[word | mode << field], &inputs, |input| {
                match exact(input.map(|bits| decode(bits) as i128)) {
                    0 if mode == 1 => encode(-0.0),
                    exact => encode(round(exact, precision, mode)),
                }
            });
        }
    }
}

#[test]
fn directed_rounding_tells_overflow_from_infinity() {
    let (max, infinity) = (f32::MAX, f32::INFINITY);
    for (word, field) in [(FADD, 39), (FMUL, 39), (FFMA, 51)] {
        for (a, results) in [(max, [infinity, max, infinity, max]), (infinity, [infinity; 4])] {
            for mode in MODES {
                let input = [a, max, 1.0].map(f32::to_bits);
                check(&[word | mode << field], &[input], |_| of_single(results[mode as usize]));
            }
        }
    }
}

#[test]
fn modifiers_apply_to_the_right_operands() {
    check_singles(FADD | 1 << 46 | 1 << 48, |[a, b, _]| b - a.abs());
    check_singles(FADD | 1 << 49 | 1 << 45 | 1 << 50, |[a, b, _]| saturate(a - b.abs()));
    check_singles(op(0x0800) | A | of_single(0.1) << 20 | 1 << 54 | 1 << 53, |[a, ..]| {
        a.abs() - 0.1
    });
    for (code, scale) in (1..).zip([0.5, 0.25, 0.125, 8.0, 4.0, 2.0]) {
        check_singles(FMUL | code << 41 | 1 << 48, |[a, b, _]| a * scale * -b);
    }
    check_singles(FFMA | 1 << 48, |[a, b, c]| a.mul_add(-b, c));
    check_singles(FFMA | 1 << 49 | 1 << 50, |[a, b, c]| saturate(a.mul_add(b, -c)));
    check_singles(op(0x5080) | A | 4 << 20 | 1 << 46 | 1 << 48, |[a, ..]| -1.0 / a.abs());
}

#[test]
fn zero_can_absorb_infinity() {
    let has_zero = |a, b| flushed(a) == 0.0 || flushed(b) == 0.0;
    check_singles(FMUL | 2 << 44, |[a, b, _]| if has_zero(a, b) { 0.0 } else { a * b });
    check_singles(
        FFMA | 2 << 53,
        |[a, b, c]| if has_zero(a, b) { 0.0 + c } else { a.mul_add(b, c) },
    );
}

#[test]
fn a_nan_loses_to_a_number() {
    let least =
        |a: f32, b: f32| if b.is_nan() || !a.is_nan() && a.total_cmp(&b).is_lt() { a } else { b };
    check_singles(op(0x5c60) | A | B | PT, |[a, b, _]| least(a, b));
    check_singles(op(0x5c60) | A | B | PT | 1 << 42, |[a, b, _]| -least(-a, -b));
}

#[test]
fn every_comparison_orders_and_flushes() {
    let holds = |test: u64, a: f32, b: f32| {
        test >> a.partial_cmp(&b).map_or(3, |order| order as i32 + 1) & 1 != 0
    };
    for test in 0..16 {
        let fset = op(0x5800 | test) | A | B | PT | 1 << 52;
        check_singles(fset | 1 << 43, |[a, b, _]| holds(test, -a, b).into());
        check_singles(op(0x5ba0 | test) | A | B | C | 1 << 47, |[a, b, c]| {
            if holds(test, flushed(c), 0.0) { a } else { b }
        });
    }
    let fsetp = op(0x5bb4) | A | B | PT | 7 | 1 << 7 | 1 << 47;
    check(&[fsetp, PREDICATES_TO_R0], &specials(), |[a, b, _]| {
        (flushed(single(a)).abs() > flushed(single(b))).into()
    });
    // The flags of a float result answer the same tests.
    for test in [1, 2, 6, 8, 13] {
        let words = [FADD | CC, op(0x5098) | test << 8 | PT | 1 << 44];
        check(&words, &specials(), |[a, b, _]| {
            of_single(holds(test, single(a) + single(b), 0.0).into())
        });
    }
}

#[test]
fn only_ordinary_divisions_take_the_fast_path() {
    check(&[op(0x5c88) | A | B, PREDICATES_TO_R0], &specials(), |[a, b, _]| {
        (!single(a).is_normal() || !single(b).is_normal()).into()
    });
}

#[test]
fn a_double_in_a_constant_buffer_may_be_its_high_word_alone() {
    for (word_offset, low) in [(2, 5), (3, 0)] {
        let dadd = op(0x4c70) | RZ << 8 | word_offset << 20;
        let program = Snippet::new(&[dadd]).constants(0, 8, &[5, 0x4000_0000]).build();
        assert_eq!(program.run(&[])[..2], [low, 0x4000_0000]);
    }
}
