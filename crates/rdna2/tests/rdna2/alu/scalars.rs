//! The model of scalar instructions.

use super::integers::{bit_field, compare, leading};
use super::model::{Model, Outcome, Source};
use super::numbers::{extend, mask, width};

pub fn outcome(m: &Model, stem: &str, [a, b, _]: [Source; 3]) -> Option<Outcome> {
    let (row, x, y, carry) = (m.i.opcode.row(), a.int, b.int, i128::from(m.flag));
    let (from, signed) = (width(row.sources[0]), row.sources[0].is_signed());
    let to = row.destination.map_or(from, width);
    let count = |count: i128| count & i128::from(to - 1);
    let sum = |sum: i128| Outcome::Carried(sum, sum != extend(sum as u128, 32, signed));
    let nonzero = |result: i128| Outcome::Carried(result, result as u128 & mask(to) != 0);
    let positions = |value: u128| (0..from).filter(move |bit| a.bits >> bit & 1 == value);
    let lowest = |value| positions(value).next().map_or(-1, i128::from);
    let keeping_scc = match stem {
        "add" | "addk" => return Some(sum(x + y)),
        "sub" => return Some(sum(x - y)),
        "addc" => return Some(sum(x + y + carry)),
        "subb" => return Some(sum(x - y - carry)),
        "lshl1_add" | "lshl2_add" | "lshl3_add" | "lshl4_add" => {
            return Some(sum((x << stem[4..5].parse::<u32>().unwrap()) + y));
        }
        "min" => return Some(Outcome::Carried(x.min(y), x < y)),
        "max" => return Some(Outcome::Carried(x.max(y), x > y)),
        "abs" | "absdiff" => return Some(nonzero(extend((x - y) as u128, 32, true).abs())),
        "lshl" => return Some(nonzero(x << count(y))),
        "lshr" | "ashr" => return Some(nonzero(x >> count(y))),
        "bfe" => return Some(nonzero(bit_field(x, count(y), y >> 16 & 127, signed))),
        "bcnt0" => return Some(nonzero(positions(0).count() as i128)),
        "bcnt1" => return Some(nonzero(positions(1).count() as i128)),
        "bitcmp0" => return Some(Outcome::Flag(x >> count(y) & 1 == 0)),
        "bitcmp1" => return Some(Outcome::Flag(x >> count(y) & 1 == 1)),

        "movk" => x,
        "cmovk" => {
            if m.flag {
                x
            } else {
                y
            }
        }
        "mul" | "mulk" => x * y,
        "mul_hi" => (x * y) >> 32,
        "bfm" => ((1 << count(x)) - 1) << count(y),
        "brev" => positions(1).map(|bit| 1 << (from - 1 - bit)).sum(),
        "bitreplicate" => positions(1).map(|bit| 3 << (2 * bit)).sum(),
        "bitset0" => y & !(1 << count(x)),
        "bitset1" => y | 1 << count(x),
        "ff0" => lowest(0),
        "ff1" => lowest(1),
        "flbit" => leading(a.bits, from, (x < 0).into()),
        "sext" => extend(a.bits, if row.mnemonic.ends_with("i8") { 8 } else { 16 }, true),
        "pack_ll" => x & 0xffff | y << 16,
        "pack_lh" => x & 0xffff | y >> 16 << 16,
        "pack_hh" => x >> 16 | y >> 16 << 16,
        _ => {
            return Some(Outcome::Flag(compare(
                stem.strip_prefix("cmp")?.split_once('_')?.1,
                x.cmp(&y),
            )));
        }
    };
    Some(Outcome::Bits(keeping_scc as u128))
}
