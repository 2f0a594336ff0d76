//! Floats of three widths as doubles, and the values that tests feed to instructions.

use half::f16;
use proptest::prelude::Rng;
use proptest::test_runner::TestRng;
use shaderd_rdna2::decode::Type;

pub fn width(ty: Type) -> u32 {
    if ty.is_half() { 16 } else { 32 * ty.words() as u32 }
}

pub fn mask(bits: u32) -> u128 {
    u128::MAX >> (128 - bits)
}

pub fn extend(bits: u128, width: u32, signed: bool) -> i128 {
    let raised = bits << (128 - width);
    if signed { raised as i128 >> (128 - width) } else { (raised >> (128 - width)) as i128 }
}

pub fn value(ty: Type, bits: u128) -> f64 {
    match ty {
        Type::F16 => f16::from_bits(bits as u16).to_f64(),
        Type::F32 => f32::from_bits(bits as u32).into(),
        _ => f64::from_bits(bits as u64),
    }
}

/// How many bits the fraction has, and the least normal number.
pub fn precision(ty: Type) -> (u32, f64) {
    match ty {
        Type::F16 => (10, f16::MIN_POSITIVE.to_f64()),
        Type::F32 => (23, f32::MIN_POSITIVE.into()),
        _ => (52, f64::MIN_POSITIVE),
    }
}

pub fn flush(ty: Type, x: f64) -> f64 {
    if x.abs() < precision(ty).1 { 0_f64.copysign(x) } else { x }
}

/// A real number: a double, and what that leaves out.
#[derive(Clone, Copy)]
pub struct Exact(pub f64, pub f64);

impl Exact {
    /// An exact zero is negative when rounding down, unless both terms are positive.
    pub fn sum(x: f64, y: f64, rounding: u32) -> Self {
        let (sum, [small, large]) = (x + y, if x.abs() < y.abs() { [x, y] } else { [y, x] });
        let sum = if sum == 0.0 && rounding == 2 { -(-x - y) } else { sum };
        Self(sum, small - (sum - large))
    }

    /// Searches for the two floats on either side. `rounding` is MODE's: nearest, up, down, zero.
    pub fn round(self, ty: Type, rounding: u32) -> u128 {
        let (sign, digits) = (1 << (width(ty) - 1), precision(ty).0);
        let (infinity, negative) = (sign - (1 << digits), self.0.is_sign_negative());
        let signed = |size: u128| if negative { size | sign } else { size };
        if self.0.is_nan() {
            return sign - 1;
        } else if self.0.is_infinite() {
            return signed(infinity);
        }
        let size = (self.0.abs(), if negative { -self.1 } else { self.1 });
        let guess = match ty {
            Type::F16 => f16::from_f64(size.0).to_bits().into(),
            Type::F32 => (size.0 as f32).to_bits().into(),
            _ => u128::from(size.0.to_bits()),
        };
        let below = if (value(ty, guess), 0.0) > size { guess - 1 } else { guess };
        let (low, high) = (value(ty, below), value(ty, below + 1));
        let gap = if high.is_finite() { high - low } else { low - value(ty, below - 1) };
        let rises = match rounding {
            _ if (low, 0.0) == size => false,
            0 if ty == Type::F64 => guess != below,
            0 if size == (low + gap / 2.0, 0.0) => below & 1 != 0,
            0 => size > (low + gap / 2.0, 0.0),
            1 => !negative,
            2 => negative,
            _ => false,
        };
        signed(below + u128::from(rises))
    }
}

/// An edge case, an ordinary value or any bits. A `tame` float is far from both ends of its range.
pub fn sample(random: &mut TestRng, ty: Type, tame: bool) -> u128 {
    let (choice, noise) = (random.next_u32() as usize, u128::from(random.next_u64()));
    let (kind, index, bits) = (choice % 4, choice >> 8, width(ty));
    if ty.element() != ty {
        return sample(random, ty.element(), tame) | sample(random, ty.element(), tame) << 16;
    } else if !ty.is_float() {
        let top = 1 << (bits - 1);
        let edges = [0, 1, 2, 15, 16, 31, 32, 33, 63, 64, 255, top - 1, top, top + 1, mask(bits)];
        return mask(bits)
            & match kind {
                0 | 1 => edges[index % edges.len()],
                2 if index % 2 == 0 => (noise % 600).wrapping_sub(300),
                // As selectors of bytes, and as offsets and widths.
                2 => noise & 0x0f3f_0f3f_0f3f_0f3f,
                _ => noise << 64 | noise.rotate_left(7) ^ noise,
            };
    }
    let (digits, sign) = (precision(ty).0, 1 << (bits - 1));
    let infinity = sign - (1 << digits);
    let of = |x: f64| Exact(x, 0.0).round(ty, 0);
    let plain = [
        0.0,
        0.5,
        1.0,
        1.5,
        2.0,
        2.5,
        255.5,
        32768.0,
        65504.0,
        65520.0,
        2e9,
        2147483648.0,
        4294967296.0,
    ];
    let (quiet, fraction) = (1 << (digits - 1), mask(digits));
    let extreme = [
        0,
        1,
        fraction,
        fraction + 1,
        of(0.5) - 1,
        infinity - 1,
        infinity,
        infinity + 1,
        infinity + quiet,
    ];
    let size = match kind {
        0 => of(plain[index % plain.len()]),
        1 if !tame => extreme[index % extreme.len()],
        2 if !tame => noise & (sign - 1),
        _ => of(f64::from(1 << (index % 12)) / 64.0) | noise & fraction,
    };
    if choice & 16 != 0 { size | sign } else { size }
}
