use ::half::f16;

use super::*;

const F2F: u64 = op(0x5ca8) | B;

/// The size fields, from sizes in bits.
fn sizes(from: u32, to: u32) -> u64 {
    u64::from((from / 8).ilog2() << 10 | (to / 8).ilog2() << 8)
}

fn second_sources(values: impl IntoIterator<Item = u64>) -> Vec<[u64; 3]> {
    values.into_iter().map(|b| [0, b, 0]).collect()
}

fn encode(x: f64, bits: u32) -> u64 {
    match bits {
        16 => f16::from_f64(x).to_bits().into(),
        32 => of_single(x as f32),
        _ => x.to_bits(),
    }
}

fn decode(x: u64, bits: u32) -> f64 {
    match bits {
        16 => f16::from_bits(x as u16).into(),
        32 => single(x).into(),
        _ => f64::from_bits(x),
    }
}

fn to_whole(x: f64, mode: u64) -> f64 {
    [x.round_ties_even(), x.floor(), x.ceil(), x.trunc()][mode as usize]
}

fn floats(bits: u32) -> Vec<[u64; 3]> {
    let powers = [-150, -25, -24, -14, -1, 15, 16, 31, 32, 63, 64, 128].map(|n| 2f64.powi(n));
    let near = [1.0, 1.5, 1.0 - 1e-7, 1.0 + 1e-12].map(|factor| powers.map(|power| power * factor));
    let others = [0.0, 2.5, 2049.0, 2049.000001, 65519.9, 65520.0, 1e10 + 0.5, f64::INFINITY];
    let sizes = near.into_iter().flatten().chain(others);
    second_sources(sizes.flat_map(|x| [x, -x]).map(|x| encode(x, bits)))
}

fn range(bits: u32, signed: bool) -> (i128, i128) {
    if signed { (-1 << (bits - 1), (1 << (bits - 1)) - 1) } else { (0, (1 << bits) - 1) }
}

#[test]
fn floats_saturate_to_integers() {
    for (from, to) in [(16, 32), (32, 16), (32, 32), (32, 64), (64, 32), (64, 64)] {
        let mut inputs = floats(from);
        inputs.push([0, encode(f64::NAN, from), 0]);
        for (mode, signed) in [(0, true), (1, true), (2, false), (3, false), (3, true)] {
            let word = op(0x5cb0) | B | sizes(from, to) | bit(12, signed) | mode << 39 | 1 << 45;
            check(&[word], &inputs, |[_, b, _]| {
                let (x, (least, greatest)) = (-decode(b, from), range(to, signed));
                let result = match x.is_nan() {
                    true if from == 64 || to == 64 => 1 << (to - 1),
                    _ => (to_whole(x, mode) as i128).clamp(least, greatest),
                };
                if to == 64 { result as u64 } else { (result as u32).into() }
            });
        }
    }
}

#[test]
fn integers_round_to_floats() {
    let near =
        [24, 31, 32, 53, 62].map(|n| [-1, 0, 1, 3, (1 << (n - 24)) + 1].map(|k| (1i64 << n) + k));
    let values = near.into_iter().flatten().chain([0, 1, 0x80, i64::MAX, i64::MIN]);
    let inputs = second_sources(values.flat_map(|x| [x as u64, x.wrapping_neg() as u64]));
    for (from, to) in [(8, 32), (32, 32), (32, 64), (64, 32), (64, 64)] {
        for (mode, signed) in MODES.into_iter().flat_map(|mode| [(mode, false), (mode, true)]) {
            let negated = mode == 1;
            let modifiers = bit(13, signed) | mode << 39 | bit(45, negated) | bit(49, negated);
            check(&[op(0x5cb8) | B | sizes(from, to) | modifiers], &inputs, |[_, b, _]| {
                let x = match from {
                    64 if signed => (b as i64).into(),
                    64 => b.into(),
                    _ => extend(b as u32, from, signed),
                };
                let precision = if to == 64 { 53 } else { 24 };
                encode(round(if negated { -x.abs() } else { x }, precision, mode), to)
            });
        }
    }
}

/// Searches the floats of a size, which are in the order of their bits.
fn narrowed(x: f64, bits: u32, mode: u64) -> u64 {
    let (infinity, size) = (encode(f64::INFINITY, bits), x.abs());
    let guess = encode(size, bits);
    let below = (guess.saturating_sub(1)..=guess + 1).rfind(|&k| decode(k, bits) <= size).unwrap();
    let step = if below + 1 == infinity { below - 1 } else { below };
    let middle = decode(below, bits) + (decode(step + 1, bits) - decode(step, bits)) / 2.0;
    let outward = match mode {
        0 => size > middle || size == middle && below % 2 == 1,
        _ => size > decode(below, bits) && mode == if x < 0.0 { 1 } else { 2 },
    };
    (below + u64::from(outward)) | bit(bits - 1, x.is_sign_negative())
}

#[test]
fn floats_narrow_in_every_mode() {
    for (from, to) in [(32, 16), (64, 32), (64, 16)] {
        for mode in MODES {
            check(&[F2F | sizes(from, to) | mode << 39], &floats(from), |[_, b, _]| {
                narrowed(decode(b, from), to, mode)
            });
        }
    }
}

#[test]
fn floats_round_to_whole_numbers() {
    for (bits, flush) in [(16, false), (32, true), (64, false)] {
        for mode in MODES {
            let mut inputs = floats(bits);
            inputs.push([0, 1, 0]);
            let word = F2F | sizes(bits, bits) | mode << 39 | 1 << 42 | bit(44, flush);
            check(&[word], &inputs, |[_, b, _]| {
                let x = if flush { flushed(single(b)).into() } else { decode(b, bits) };
                encode(to_whole(x, mode), bits)
            });
        }
    }
}

#[test]
fn integers_are_cut_or_clamped() {
    for (from, byte, to) in [(32, 0, 32), (32, 0, 8), (16, 2, 16), (8, 3, 32)] {
        for choice in 0..8 {
            let [from_signed, to_signed, negated] = [1, 2, 4].map(|mask| choice & mask != 0);
            let types = sizes(from, to) | bit(13, from_signed) | bit(12, to_signed);
            let word = op(0x5ce0) | B | types | byte << 41 | bit(45, negated);
            let inputs = second_sources(EDGES.map(u64::from));
            check(&[word | 1 << 50, word | 1], &inputs, |[_, b, _]| {
                let x = extend((b >> (8 * byte)) as u32, from, from_signed);
                let (x, (least, greatest)) = (if negated { -x } else { x }, range(to, to_signed));
                (extend(x as u32, to, false) as u64) << 32
                    | u64::from(x.clamp(least, greatest) as u32)
            });
        }
    }
}
