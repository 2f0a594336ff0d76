//! What each scalar operation computes. Folding and the interpreter share it.

use crate::{Op, Type};

/// The result's bits, or `None` if `op` is not arithmetic. `operand_type` is that of the first.
pub(crate) fn evaluate(op: Op, ty: Type, operand_type: Type, operands: [u64; 4]) -> Option<u64> {
    let [a, b, c, _] = operands;
    match op {
        Op::Select => Some(if a != 0 { b } else { c }),
        Op::Pack => Some(a | b << 32),
        Op::Low => Some(a & 0xffff_ffff),
        Op::High => Some(a >> 32),
        Op::HalfOfBits | Op::BitsOfHalf => Some(a & 0xffff),
        Op::BoolNot => Some(a ^ 1),
        Op::BoolAnd => Some(a & b),
        Op::BoolOr => Some(a | b),
        Op::BoolXor => Some(a ^ b),
        _ => integer(op, operands.map(|bits| bits as u32))
            .map(u64::from)
            .or_else(|| float(op, ty, operand_type, operands)),
    }
}

fn integer(op: Op, [a, b, c, d]: [u32; 4]) -> Option<u32> {
    let (signed_a, signed_b) = (a as i32, b as i32);
    let field = |width: u32| !u32::MAX.unbounded_shl(width);
    Some(match op {
        Op::INeg => a.wrapping_neg(),
        Op::IAdd => a.wrapping_add(b),
        Op::ISub => a.wrapping_sub(b),
        Op::IMul => a.wrapping_mul(b),
        Op::UMulHigh => ((u64::from(a) * u64::from(b)) >> 32) as u32,
        Op::SMulHigh => ((i64::from(signed_a) * i64::from(signed_b)) >> 32) as u32,
        Op::UDiv => a.checked_div(b).unwrap_or(ARBITRARY),
        Op::URem => a.checked_rem(b).unwrap_or(ARBITRARY),
        Op::UMin | Op::Confine => a.min(b),
        Op::UMax => a.max(b),
        Op::SMin => signed_a.min(signed_b) as u32,
        Op::SMax => signed_a.max(signed_b) as u32,
        Op::Not => !a,
        Op::And => a & b,
        Op::Or => a | b,
        Op::Xor => a ^ b,
        Op::Shl => a.checked_shl(b).unwrap_or(ARBITRARY),
        Op::UShr => a.checked_shr(b).unwrap_or(ARBITRARY),
        Op::SShr => signed_a.checked_shr(b).map_or(ARBITRARY, |shifted| shifted as u32),
        Op::BitCount => a.count_ones(),
        Op::BitReverse => a.reverse_bits(),
        Op::FindLsb => (a & a.wrapping_neg()).checked_ilog2().unwrap_or(u32::MAX),
        Op::UFindMsb => a.checked_ilog2().unwrap_or(u32::MAX),
        Op::SFindMsb => (a ^ (signed_a >> 31) as u32).checked_ilog2().unwrap_or(u32::MAX),
        Op::BitInsert if c.saturating_add(d) > 32 => ARBITRARY,
        Op::BitInsert => (a & !field(d).unbounded_shl(c)) | (b & field(d)).unbounded_shl(c),
        Op::UBitExtract | Op::SBitExtract if b.saturating_add(c) > 32 => ARBITRARY,
        Op::UBitExtract => a.unbounded_shr(b) & field(c),
        Op::SBitExtract if c == 0 => 0,
        Op::SBitExtract => ((signed_a << (32 - b - c)) >> (32 - c)) as u32,
        Op::IEq => (a == b).into(),
        Op::INe => (a != b).into(),
        Op::ULt => (a < b).into(),
        Op::ULe => (a <= b).into(),
        Op::SLt => (signed_a < signed_b).into(),
        Op::SLe => (signed_a <= signed_b).into(),
        _ => return None,
    })
}

/// The result where any is allowed. It is no guest's answer, so that relying on it shows in tests.
pub(crate) const ARBITRARY: u32 = 0xbad0_bad1;

/// Singles are computed as doubles, which are wide enough that rounding twice changes no sum,
/// product, quotient or root.
fn float(op: Op, ty: Type, operand_type: Type, operands: [u64; 4]) -> Option<u64> {
    let [a, b, c, _] = operands.map(|bits| to_double(operand_type, bits));
    let word = operands[0] as u32;
    let fitting = |fits: bool, integer: u32| Some(if fits { integer } else { ARBITRARY }.into());
    let result = match op {
        Op::FEq => return Some((a == b).into()),
        Op::FNe => return Some((a != b).into()),
        Op::FLt => return Some((a < b).into()),
        Op::FLe => return Some((a <= b).into()),
        Op::IsNan => return Some(a.is_nan().into()),
        Op::FToS => return fitting(a > -2_147_483_649.0 && a < 2_147_483_648.0, a as i32 as u32),
        Op::FToU => return fitting(a > -1.0 && a < 4_294_967_296.0, a as u32),
        Op::FNeg => -a,
        Op::FAbs => a.abs(),
        Op::FAdd => a + b,
        Op::FSub => a - b,
        Op::FMul => a * b,
        Op::FDiv => a / b,
        Op::Fma if ty == Type::B32 => (a as f32).mul_add(b as f32, c as f32).into(),
        Op::Fma => a.mul_add(b, c),
        Op::FMin | Op::FMax if a.is_nan() => b,
        Op::FMin | Op::FMax if b.is_nan() => a,
        // As on GPUs, -0 is less than +0 here.
        Op::FMin => std::cmp::min_by(a, b, f64::total_cmp),
        Op::FMax => std::cmp::max_by(a, b, f64::total_cmp),
        Op::Saturate => {
            if a > 0.0 {
                a.min(1.0)
            } else {
                0.0
            }
        }
        Op::Floor => a.floor(),
        Op::Ceil => a.ceil(),
        Op::Trunc => a.trunc(),
        Op::RoundEven => a.round_ties_even(),
        Op::Fract => a - a.floor(),
        Op::Sqrt => a.sqrt(),
        Op::Rsqrt => a.sqrt().recip(),
        Op::Exp2 => a.exp2(),
        Op::Log2 => a.log2(),
        Op::Sin => a.sin(),
        Op::Cos => a.cos(),
        Op::Tan => a.tan(),
        Op::Asin => a.asin(),
        Op::Acos => a.acos(),
        Op::Atan => a.atan(),
        Op::Sinh => a.sinh(),
        Op::Cosh => a.cosh(),
        Op::Tanh => a.tanh(),

        Op::SToF => (word as i32).into(),
        Op::UToF => word.into(),
        Op::Widen | Op::Narrow | Op::ToHalf | Op::FromHalf => a,
        Op::HalfToF => half::f16::from_bits(word as u16).to_f64(),
        _ => return None,
    };
    Some(match ty {
        Type::B16 => half::f16::from_f64(result).to_bits().into(),
        Type::B64 => result.to_bits(),
        _ => (result as f32).to_bits().into(),
    })
}

pub(crate) fn to_double(ty: Type, bits: u64) -> f64 {
    match ty {
        Type::B16 => half::f16::from_bits(bits as u16).to_f64(),
        Type::B64 => f64::from_bits(bits),
        _ => f32::from_bits(bits as u32).into(),
    }
}
