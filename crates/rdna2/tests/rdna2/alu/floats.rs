//! The model of vector instructions that read or make floats.

use std::cmp::Ordering::{Equal, Greater, Less};
use std::f64::consts::TAU;

use shaderd_rdna2::decode::Type;

use super::integers::{compare, saturate};
use super::model::{Model, Outcome, Source};
use super::numbers::{Exact, extend, flush, precision, value, width};

pub fn outcome(m: &Model, stem: &str, ty: Type, sources: [Source; 3]) -> Option<Outcome> {
    let (from, rounding) = (m.i.opcode.row().sources[0].element(), m.rounding(ty));
    if !from.is_float() && !ty.is_float() {
        return None;
    }
    let ([x, y, z], [a, b, c]) = (sources.map(|source| source.float), sources);
    let plain = |x: f64| Outcome::Float(Exact(x, 0.0));
    let rounded = |exact: Exact| value(Type::F32, exact.round(Type::F32, m.rounding(Type::F32)));
    let product = |x: f64, y: f64| Exact(x * y, x.mul_add(y, -(x * y)));
    let fused = |x: f64, y: f64, z: f64| match ty {
        Type::F64 => Exact(x.mul_add(y, z), 0.0),
        _ => Exact::sum(x * y, z, rounding),
    };
    let [legacy_x, legacy_y] = if x == 0.0 || y == 0.0 { [0.0; 2] } else { [x, y] };
    let integer = |x: f64| Outcome::Integer(saturate(x as i128, ty));
    let pack =
        |convert: &dyn Fn(f64) -> u128| Outcome::Bits(convert(x) & 0xffff | convert(y) << 16);
    let pick = |wanted, a: Source, b: Source| match (a.float, b.float) {
        _ if m.is_ieee() && (a.signals || b.signals) => {
            Source { float: f64::NAN, ..Source::default() }
        }
        (x, y) if y.is_nan() || !x.is_nan() && x.total_cmp(&y) == wanted => {
            Source { signals: false, ..a }
        }
        _ => Source { signals: false, ..b },
    };
    Some(match stem {
        "cndmask" => Outcome::Bits(if m.flag { b.bits } else { a.bits }),
        "add" => Outcome::Float(Exact::sum(x, y, rounding)),
        "sub" => Outcome::Float(Exact::sum(x, -y, rounding)),
        "subrev" => Outcome::Float(Exact::sum(y, -x, rounding)),
        "mul" => Outcome::Float(product(x, y)),
        "mul_legacy" => Outcome::Float(product(legacy_x, legacy_y)),
        "fma" | "fmac" | "fmamk" | "fmaak" => Outcome::Float(fused(x, y, z)),
        "fma_legacy" | "fmac_legacy" => Outcome::Float(fused(legacy_x, legacy_y, z)),
        "mad" | "mac" | "madmk" | "madak" => {
            let [x, y, z] = [x, y, z].map(|x| flush(ty, x));
            plain(flush(ty, rounded(Exact::sum(flush(ty, rounded(product(x, y))), z, rounding))))
        }
        "mullit" if y > f32::MIN.into() && z > 0.0 => Outcome::Float(product(legacy_x, legacy_y)),
        "mullit" => plain(f32::MIN.into()),
        "fma_mix" | "fma_mixlo" | "fma_mixhi" => {
            plain(rounded(Exact::sum(m.mixed(0) * m.mixed(1), m.mixed(2), m.rounding(Type::F32))))
        }
        "dot2" | "dot2c" => {
            let [high_x, high_y, _] = m.sources(1).map(|source| source.float);
            let [neg, abs] = m.i.packed_modifiers(2).neg;
            let z = if abs { z.abs() } else { z } * if neg { -1.0 } else { 1.0 };
            Outcome::Float(fused(high_x, high_y, rounded(fused(x, y, z))))
        }

        "min" => plain(pick(Less, a, b).float),
        "max" => plain(pick(Greater, a, b).float),
        "max3" => plain(pick(Greater, pick(Greater, a, b), c).float),
        "med3" if ![x, y, z].iter().any(|x| x.is_nan()) => {
            let mut sorted = [x, y, z];
            sorted.sort_by(f64::total_cmp);
            plain(sorted[1])
        }
        "min3" | "med3" => plain(pick(Less, pick(Less, a, b), c).float),

        "floor" => plain(x.floor()),
        "ceil" => plain(x.ceil()),
        "trunc" => plain(x.trunc()),
        "rndne" => plain(x.round_ties_even()),
        "fract" => {
            let (rest, limit) = (
                Exact::sum(x, -x.floor(), rounding),
                1.0 - 0.5_f64.powi(precision(ty).0 as i32 + 1),
            );
            if rest.0 > limit { plain(limit) } else { Outcome::Float(rest) }
        }
        "rcp" | "rcp_iflag" => Outcome::About(x.recip()),
        "rsq" => Outcome::About(x.sqrt().recip()),
        "sqrt" => Outcome::About(x.sqrt()),
        "exp" => Outcome::About(x.exp2()),
        "log" => Outcome::About(x.log2()),
        "sin" => Outcome::About((x.fract() * TAU).sin()),
        "cos" => Outcome::About((x.fract() * TAU).cos()),
        "ldexp" => plain(ldexp(x, b.int, ty)),
        "frexp_mant" => plain(frexp(x).0),
        "frexp_exp" => Outcome::Integer(frexp(x).1),
        "cubeid" | "cubesc" | "cubetc" | "cubema" => {
            let face = if z.abs() >= x.abs() && z.abs() >= y.abs() {
                if z < 0.0 { [5.0, -x, -y, z] } else { [4.0, x, -y, z] }
            } else if y.abs() >= x.abs() {
                if y < 0.0 { [3.0, x, -z, y] } else { [2.0, x, z, y] }
            } else if x < 0.0 {
                [1.0, z, -y, x]
            } else {
                [0.0, -z, -y, x]
            };
            let part = ["cubeid", "cubesc", "cubetc"].iter().position(|&name| name == stem);
            plain(part.map_or(2.0 * face[3], |part| face[part]))
        }

        "cvt" if !from.is_float() => plain(a.int as f64),
        "cvt" if ty.is_float() => plain(x),
        "cvt" => integer(x),
        "cvt_flr" => integer(x.floor()),
        "cvt_rpi" => integer((x + 0.5).floor()),
        "cvt_off" => plain(extend(a.bits, 4, true) as f64 / 16.0),
        "cvt_ubyte0" | "cvt_ubyte1" | "cvt_ubyte2" | "cvt_ubyte3" => {
            plain(a.bits.to_le_bytes()[stem[9..].parse::<usize>().unwrap()].into())
        }
        "cvt_norm" | "cvt_pknorm" => {
            let is_signed = m.i.opcode.mnemonic().contains("i16");
            let (least, scale) = if is_signed { (-1.0, 32767.0) } else { (0.0, 65535.0) };
            pack(&|x| ((x as f32).clamp(least, 1.0) * scale).round_ties_even() as i32 as u128)
        }
        "cvt_pkrtz" => pack(&|x| match Exact(x, 0.0).round(Type::F16, 3) {
            _ if x.is_nan() => 0x7e00 | u128::from(x.is_sign_negative()) << 15,
            half if m.denormals(Type::F16) & 2 == 0 && half & 0x7c00 == 0 => half & 0x8000,
            half => half,
        }),
        "cvt_pk" => {
            let mut bytes = c.bits.to_le_bytes();
            let whole =
                [x.round_ties_even(), x.ceil(), x.floor(), x][m.rounding(Type::F32) as usize];
            bytes[b.bits as usize % 4] = whole as u8;
            Outcome::Bits(u128::from_le_bytes(bytes))
        }
        "pack" => {
            let is_kept = |half: u128| m.denormals(Type::F16) == 3 || half & 0x7c00 != 0;
            let [low, high] =
                [a.bits, b.bits].map(|half| if is_kept(half) { half } else { half & 0x8000 });
            Outcome::Bits(low | high << 16)
        }

        "cmp_class" | "cmpx_class" => {
            let x = value(from, a.bits);
            let kind = [x != 0.0, x.abs() >= precision(from).1, x.is_infinite()]
                .into_iter()
                .filter(|&is| is)
                .count();
            let bit = match a.bits >> (width(from) - 1) {
                _ if x.is_nan() => usize::from(!a.signals),
                0 => 6 + kind,
                _ => 5 - kind,
            };
            Outcome::Flag(b.bits >> bit & 1 != 0)
        }
        _ => {
            let (test, order) = (stem.strip_prefix("cmp")?.split_once('_')?.1, x.partial_cmp(&y));
            let holds = |test| order.is_some_and(|order| compare(test, order));
            Outcome::Flag(match test {
                "o" => order.is_some(),
                "u" => order.is_none(),
                "tru" => true,
                "neq" => order != Some(Equal),
                _ => test.strip_prefix('n').map_or_else(|| holds(test), |test| !holds(test)),
            })
        }
    })
}

fn frexp(mut x: f64) -> (f64, i128) {
    let mut power = 0;
    while x.is_finite() && x != 0.0 && !(0.5..1.0).contains(&x.abs()) {
        (x, power) = if x.abs() < 0.5 { (x * 2.0, power - 1) } else { (x / 2.0, power + 1) };
    }
    (x, power)
}

/// Exact for a narrow type, as far as its rounding can tell. A double is rounded once.
fn ldexp(x: f64, power: i128, ty: Type) -> f64 {
    let ((significand, own), reach) = (frexp(x), if ty == Type::F64 { 1100 } else { 300 });
    let total = (own + power).clamp(-reach, reach) as i32;
    significand * 2_f64.powi(total / 2) * 2_f64.powi(total - total / 2)
}
