//! Conversions. Direct3D defines every case that SPIR-V leaves open.

use shaderd_ir::{Builder, Op, Value};

use super::alu::Compute::One;
use super::alu::Rule;
use super::registers::Number;
use crate::decode::Opcode;

pub(super) fn rule(opcode: Opcode) -> Option<Rule> {
    let (sources, compute) = match opcode {
        Opcode::Ftoi => (Number::Float, One(|b, x| to_signed(b, x[0]))),
        Opcode::Ftou => (Number::Float, One(|b, x| to_unsigned(b, x[0]))),
        Opcode::F32tof16 => (Number::Float, One(|b, x| to_half(b, x[0]))),
        Opcode::Itof => (Number::Integer, One(|b, x| b.op(Op::SToF, x))),
        Opcode::Utof => (Number::Integer, One(|b, x| b.op(Op::UToF, x))),
        Opcode::F16tof32 => (Number::Integer, One(|b, x| b.op(Op::HalfToF, x))),
        _ => return None,
    };
    Some(Rule { sources, compute })
}

/// Saturates, and takes NaN to 0.
pub(super) fn to_signed(b: &mut Builder, x: Value) -> Value {
    let saturated = saturating(b, Op::FToS, x, i32::MIN.into(), i32::MAX as u32);
    let (is_nan, zero) = (b.op(Op::IsNan, &[x]), b.word(0));
    b.select(is_nan, zero, saturated)
}

/// Saturates, and takes NaN to 0.
pub(super) fn to_unsigned(b: &mut Builder, x: Value) -> Value {
    saturating(b, Op::FToU, x, 0.0, u32::MAX)
}

/// NaN becomes `min`. A single cannot hold `max`, so the top is cut after converting.
fn saturating(b: &mut Builder, convert: Op, x: Value, min: f64, max: u32) -> Value {
    let [floor, ceiling] = [min, f64::from(max) + 1.0].map(|bound| b.float_like(x, bound));
    let raised = b.op(Op::FMax, &[x, floor]);
    let converted = b.op(convert, &[raised]);
    let (too_large, max) = (b.op(Op::FLe, &[ceiling, x]), b.word(max));
    b.select(too_large, max, converted)
}

/// Rounds toward zero, so a finite number never becomes infinite. SPIR-V's packing rounds as the
/// driver likes, hence the work on bits.
fn to_half(b: &mut Builder, x: Value) -> Value {
    const INFINITY: u32 = f32::INFINITY.to_bits();
    const SMALLEST_NORMAL_HALF: u32 = (127 - 14) << 23;

    let magnitude = b.op_word(Op::And, x, !(1 << 31));
    let shortened = b.op_word(Op::UShr, magnitude, 13);
    let rebiased = b.op_word(Op::ISub, shortened, (127 - 15) << 10);
    let normal = b.op_word(Op::UMin, rebiased, 0x7bff);

    // A denormal half counts units of 2^-24.
    let scaled = b.op_word(Op::FMul, magnitude, 16_777_216_f32.to_bits());
    let denormal = b.op(Op::FToU, &[scaled]);
    let is_denormal = b.op_word(Op::ULt, magnitude, SMALLEST_NORMAL_HALF);
    let finite = b.select(is_denormal, denormal, normal);

    let (is_infinite, infinity, nan) =
        (b.op_word(Op::IEq, magnitude, INFINITY), b.word(0x7c00), b.word(0x7e00));
    let special = b.select(is_infinite, infinity, nan);
    let is_finite = b.op_word(Op::ULt, magnitude, INFINITY);
    let unsigned = b.select(is_finite, finite, special);

    let high = b.op_word(Op::UShr, x, 16);
    let sign = b.op_word(Op::And, high, 0x8000);
    b.op(Op::Or, &[unsigned, sign])
}
