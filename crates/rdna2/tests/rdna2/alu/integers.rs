//! The model of vector instructions on integers.

use std::cmp::Ordering;

use shaderd_rdna2::decode::Type;

use super::model::{Model, Outcome, Source};
use super::numbers::{extend, mask, width};

pub fn saturate(x: i128, ty: Type) -> i128 {
    let least = if ty.is_signed() { -1 << (width(ty) - 1) } else { 0 };
    x.clamp(least, least + mask(width(ty)) as i128)
}

pub fn compare(test: &str, order: Ordering) -> bool {
    match test {
        "f" => false,
        "t" => true,
        "lt" => order.is_lt(),
        "eq" => order.is_eq(),
        "le" => order.is_le(),
        "gt" => order.is_gt(),
        "ne" | "lg" => order.is_ne(),
        "ge" => order.is_ge(),
        _ => panic!("{test} is no test"),
    }
}

/// How many bits lie above the highest that differs from `filler`, or -1.
pub fn leading(bits: u128, width: u32, filler: u128) -> i128 {
    (0..width).find(|above| bits >> (width - 1 - above) & 1 != filler).map_or(-1, i128::from)
}

pub fn bit_field(x: i128, offset: i128, width: i128, signed: bool) -> i128 {
    if width == 0 { 0 } else { extend((x >> offset) as u128, width as u32, signed) }
}

pub fn outcome(m: &Model, stem: &str, ty: Type, sources: [Source; 3]) -> Option<Outcome> {
    let ([mut x, mut y, z], name) = (sources.map(|source| source.int), m.i.opcode.mnemonic());
    let (signed, bits, carry) = (ty.is_signed(), width(ty), i128::from(m.flag));
    if name.ends_with("24") {
        [x, y] = [x, y].map(|factor| extend(factor as u128, 24, signed));
    }
    let count = |count: i128| count & i128::from(bits - 1);
    let part = |x: i128, size: i128, index: i128| bit_field(x, size * index, size, signed);
    let parts = |x: i128, size: i128| {
        (0..32 / size).map(move |index| (part(x, size, index), part(y, size, index)))
    };
    let distances = |x: i128, size: i128| -> i128 {
        let counted =
            parts(x, size).filter(|&(_, reference)| reference != 0 || !stem.starts_with('m'));
        counted.map(|(x, y)| (x - y).abs()).sum()
    };
    let join = |size: i128, part: &dyn Fn(i128) -> i128| -> i128 {
        (0..i128::from(bits) / size)
            .map(|index| (part(index) & mask(size as u32) as i128) << (size * index))
            .sum()
    };
    let carried = |sum: i128| Outcome::Carried(sum, sum >> bits & 1 != 0);
    let mut sorted = [x, y, z];
    sorted.sort_unstable();

    // The first group saturates with clamp, and the second does not.
    let exact = match stem {
        "add" | "add_nc" => x + y,
        "sub" | "sub_nc" => x - y,
        "subrev_nc" => y - x,
        "mul" | "mad" if m.i.carry_out().is_none() => x * y + z,
        "sad" => distances(x, name.rsplit_once('u')?.1.parse().unwrap()) + z,
        "msad" => distances(x, 8) + z,
        "sad_hi" => (distances(x, 8) << 16) + z,
        "dot2" => x * y + m.sources(1)[0].int * m.sources(1)[1].int + z,
        "dot4" | "dot4c" => parts(x, 8).map(|(x, y)| x * y).sum::<i128>() + z,
        "dot8" => parts(x, 4).map(|(x, y)| x * y).sum::<i128>() + z,
        _ => i128::MAX,
    };
    if exact != i128::MAX {
        return Some(Outcome::Integer(exact));
    }
    let wrapped = match stem {
        "mad" => return Some(carried(x * y + z)),
        "add_co" => return Some(carried(x + y)),
        "sub_co" => return Some(carried(x - y)),
        "subrev_co" => return Some(carried(y - x)),
        "add_co_ci" => return Some(carried(x + y + carry)),
        "sub_co_ci" => return Some(carried(x - y - carry)),
        "subrev_co_ci" => return Some(carried(y - x - carry)),
        "mul_lo" => x * y,
        "mul_hi" => (x * y) >> 32,
        "min" => x.min(y),
        "max" => x.max(y),
        "min3" => sorted[0],
        "med3" => sorted[1],
        "max3" => sorted[2],

        "mov" => x,
        "not" => !x,
        "and" => x & y,
        "or" | "or3" => x | y | z,
        "xor" | "xor3" => x ^ y ^ z,
        "xnor" => !(x ^ y),
        "and_or" => x & y | z,
        "xad" => (x ^ y) + z,
        "add3" => x + y + z,
        "lshl" | "lshl_add" => (x << count(y)) + z,
        "lshl_or" => x << count(y) | z,
        "add_lshl" => (x + y) << count(z),
        "lshr" | "ashr" => x >> count(y),
        "lshlrev" => y << count(x),
        "lshrrev" | "ashrrev" => y >> count(x),
        "alignbit" => (x << 32 | y) >> count(z),
        "alignbyte" => (x << 32 | y) >> (8 * (z & 3)),
        "bfe" => bit_field(x, count(y), count(z), signed),
        "bfi" => x & y | !x & z,
        "bfm" => ((1 << count(x)) - 1) << count(y),
        "bfrev" => (x as u32).reverse_bits().into(),
        "bcnt" => i128::from(x.count_ones()) + y,
        "ffbl" => {
            if x == 0 {
                -1
            } else {
                x.trailing_zeros().into()
            }
        }
        "ffbh" => leading(x as u128, 32, (x < 0).into()),
        "perm" => join(8, &|index| match part(z, 8, index) {
            selector @ ..8 => (x << 32 | y) >> (8 * selector),
            selector @ ..12 => -((x << 32 | y) >> (16 * (selector - 8) + 15) & 1),
            12 => 0,
            _ => 255,
        }),
        "lerp" => {
            join(8, &|index| (part(x, 8, index) + part(y, 8, index) + (part(z, 8, index) & 1)) / 2)
        }
        "qsad_pk" | "mqsad_pk" | "mqsad" => {
            let size = i128::from(bits / 4);
            let limit = if m.i.result_modifiers().clamp { (1 << size) - 1 } else { i128::MAX };
            join(size, &|index| (distances(x >> (8 * index), 8) + part(z, size, index)).min(limit))
        }
        "cvt_pk" => {
            let to = if name.contains("i16") { Type::I16 } else { Type::U16 };
            saturate(x, to) & 0xffff | saturate(y, to) << 16
        }
        "sat_pk" => [0, 16]
            .iter()
            .map(|&first| bit_field(x, first, 16, true).clamp(0, 255) << (first / 2))
            .sum(),
        _ => {
            return Some(Outcome::Flag(compare(
                stem.strip_prefix("cmp")?.split_once('_')?.1,
                x.cmp(&y),
            )));
        }
    };
    Some(Outcome::Bits(wrapped as u128))
}
