use super::*;

const SATURATE: u64 = 1 << 55;

/// Which part of each source is taken, and whether it is signed.
#[derive(Clone, Copy)]
struct Parts([(u64, bool); 2]);

const PARTS: [Parts; 4] = [
    Parts([(6, false), (6, false)]),
    Parts([(6, true), (6, false)]),
    Parts([(6, true), (6, true)]),
    Parts([(3, false), (5, true)]),
];

impl Parts {
    fn fields(self) -> u64 {
        let [(a, a_signed), (b, b_signed)] = self.0;
        A | B | 1 << 50 | a << 36 | b << 28 | bit(48, a_signed) | bit(49, b_signed)
    }

    fn of(self, a: u32, b: u32) -> [i128; 2] {
        [(a, self.0[0]), (b, self.0[1])].map(|(word, (selector, signed))| match selector {
            3 => extend(word >> 24, 8, signed),
            5 => extend(word >> 16, 16, signed),
            _ => extend(word, 32, signed),
        })
    }
}

fn clamp(x: i128, signed: bool) -> u32 {
    if signed {
        x.clamp(i32::MIN.into(), i32::MAX.into()) as u32
    } else {
        x.clamp(0, u32::MAX.into()) as u32
    }
}

#[test]
fn results_are_clamped_and_joined() {
    for (parts, signed) in PARTS.into_iter().zip([false, false, true, true]) {
        let fields = parts.fields() | C | bit(54, signed);
        check_words(&[op(0x3b00) | fields | 5 << 51], |[a, b, c]| {
            let [a, b] = parts.of(a, b);
            a.max(b).min(extend(c, 32, signed)) as u32
        });
        check_words(&[op(0x2100) | fields | 7 << 51 | SATURATE], |[a, b, _]| {
            let [a, b] = parts.of(a, b);
            clamp(a - b, signed)
        });
        check_words(&[op(0x5400) | fields | 3 << 51 | SATURATE], |[a, b, c]| {
            let [a, b] = parts.of(a, b);
            c & !0xff_0000 | ((a - b).abs().min(if signed { 127 } else { 255 }) as u32) << 16
        });
    }
}

#[test]
fn products_are_scaled_before_they_are_clamped() {
    for parts in PARTS {
        let (vmad, signed) = (op(0x5f00) | parts.fields() | C, parts.0[0].1 || parts.0[1].1);
        check_words(&[vmad | 2 << 51 | 3 << 53 | SATURATE], |[a, b, c]| {
            let [a, b] = parts.of(a, b);
            clamp((a * b + extend(c, 32, signed) + 1) >> 15, signed)
        });
        check_words(&[vmad | 1 << 51 | 1 << 54], |[a, b, c]| {
            let [a, b] = parts.of(a, b);
            ((extend(c, 32, true) - a * b) >> 7) as u32
        });
    }
}

#[test]
fn mixed_signs_are_compared_by_value() {
    for (parts, test) in PARTS.into_iter().zip([1, 3, 5, 6]) {
        let model = |a, b| {
            let [a, b] = parts.of(a, b);
            u32::from(holds(test, a, b))
        };
        let vsetp = op(0x50f0) | parts.fields() | PT | 7 | (test & 3) << 43 | test >> 2 << 47;
        check_words(&[vsetp, PREDICATES_TO_R0], |[a, b, _]| model(a, b));
        let vset = op(0x4000) | parts.fields() | C | test << 54 | 4 << 51;
        check_words(&[vset], |[a, b, c]| c.wrapping_add(model(a, b)));
    }
}
