use super::*;

const COUNTS: [u32; 9] = [0, 1, 31, 32, 33, 63, 64, 0x9abc_5678, u32::MAX];

#[test]
fn every_truth_table_is_built_right() {
    for tables in (0..256).collect::<Vec<u64>>().chunks(8) {
        let lop3 = |(table, register): (&u64, u64)| op(0x5be7) | A | B | C | table << 28 | register;
        let words: Vec<u64> = tables.iter().zip(8..).map(lop3).collect();
        let results =
            Snippet::new(&words).try_lower().unwrap().run(&[0, 0, 0xf0, 0, 0xcc, 0, 0xaa]);
        assert!(results[8..].iter().map(|&word| u64::from(word as u8)).eq(tables.iter().copied()));
    }
}

#[test]
fn logic_inverts_and_tests() {
    let lop = op(0x5c40) | A | B;
    check_words(&[lop | 1 << 39 | 1 << 41], |[a, b, _]| !a | b);
    check_words(&[lop | 1 << 40 | 3 << 41], |[_, b, _]| !b);
    check_words(&[lop | 2 << 44 | 2 << 48, PREDICATES_TO_R0], |[a, b, _]| {
        u32::from(a & b == 0) << 2
    });
}

#[test]
fn shifts_clamp_or_wrap() {
    let inputs = triples(&COUNTS);
    for wraps in [false, true] {
        let count = |b: u32, limit: u32| if wraps { b % limit } else { b.min(limit) };
        let low = |x: i128| u64::from(x as u32);
        let fields = A | B | bit(39, wraps);
        check(&[op(0x5c48) | fields], &inputs, |[a, b, _]| low(i128::from(a) << count(b, 32)));
        for signed in [false, true] {
            check(&[op(0x5c28) | fields | bit(48, signed)], &inputs, |[a, b, _]| {
                low(extend(a, 32, signed) >> count(b, 32))
            });
        }
        for (size, limit) in [(0, 32), (2, 64), (3, 64)] {
            let fields = A | B | C | size << 37 | bit(50, wraps);
            let pair = |a, c| extend(c, 32, size == 3) << 32 | i128::from(a);
            check(&[op(0x5bf8) | fields], &inputs, |[a, b, c]| {
                low(pair(a, c) << count(b, limit) >> 32)
            });
            check(&[op(0x5cf8) | fields, op(0x5cf9) | fields | 1], &inputs, |[a, b, c]| {
                (pair(a, c) >> count(b, limit)) as u64
            });
        }
    }
}

#[test]
fn a_funnel_shifts_immediate_count_leaves_out_its_size() {
    for (size, count) in [(0, 7), (2, 7), (2, 40), (3, 40)] {
        let fields = A | C | count << 20 | size << 37;
        let pair = |a, c| extend(c, 32, size == 3) << 32 | i128::from(a);
        check_words(&[op(0x36f8) | fields], |[a, _, c]| (pair(a, c) << count >> 32) as u32);
        check_words(&[op(0x38f8) | fields], |[a, _, c]| (pair(a, c) >> count) as u32);
    }
}

#[test]
fn fields_may_run_past_the_word() {
    let spans = triples(&[0, 1, 8, 31, 32, 33, 90]);
    let with_word = |a: u32| spans.iter().map(move |&[at, width, _]| [a, width << 8 | at, !a]);
    let inputs: Vec<_> = [0x9abc_5678, 0x4321_fedd].into_iter().flat_map(with_word).collect();
    let span = |b: u32| (b & 0xff, (1i128 << (b >> 8)) - 1);
    for signed in [false, true] {
        check(&[op(0x5c00) | A | B | bit(48, signed)], &inputs, |[a, b, _]| {
            let (at, mask) = span(b);
            let field = extend(a, 32, signed) >> at & mask;
            u64::from(if signed && field > mask / 2 { field | !mask } else { field } as u32)
        });
    }
    check(&[op(0x5bf0) | A | B | C], &inputs, |[a, b, c]| {
        let (at, mask) = span(b);
        let mask = (mask << at) as u32;
        (c & !mask | a.unbounded_shl(at) & mask).into()
    });
}

#[test]
fn bits_are_found_and_counted() {
    check_words(&[op(0x5c30) | B], |[_, b, _]| 31u32.wrapping_sub(b.leading_zeros()));
    check_words(&[op(0x5c31) | B | 1 << 41], |[_, b, _]| {
        match b.leading_zeros() + b.leading_ones() {
            32 => u32::MAX,
            count => count,
        }
    });
    check_words(&[op(0x5c08) | B | 1 << 40], |[_, b, _]| b.count_zeros());
}

#[test]
fn bytes_are_permuted_in_every_mode() {
    let inputs = [0x3210, 0x7531, 0x89a2, 0xfedb].map(|b| [0x8372_e150u32, b, 0x17f6_35a4]);
    for mode in 0..7 {
        check(&[op(0x5bc0 | mode) | A | B | C], &inputs, |[a, b, c]| {
            let (bytes, n) = ((u64::from(c) << 32 | u64::from(a)).to_le_bytes(), b as usize & 3);
            let picked = [0, 1, 2, 3].map(|place: usize| {
                let nibble = b as usize >> (4 * place) & 15;
                let from = [
                    nibble,
                    n + place,
                    8 + n - place,
                    n,
                    n.max(place),
                    n.min(place),
                    n % 2 * 2 + place % 2,
                ];
                let byte = bytes[from[mode as usize] % 8];
                if mode == 0 && nibble >= 8 { (byte as i8 >> 7) as u8 } else { byte }
            });
            u32::from_le_bytes(picked).into()
        });
    }
}
