//! Arithmetic on halves, singles and doubles.

use std::f64::consts::TAU;

use shaderd_ir::arithmetic::{Rounding, add_to_odd, precise, scale};
use shaderd_ir::{Builder, Op, Value};

use super::lane::{Lane, Rule};
use super::operands::{flushed, packed_source, read_as, word_as, write_result};
use crate::decode::{Format, Instruction, Select, SourceModifiers, Type, Vector};
use crate::lift::{Lifted, Lifter};

pub fn rule(opcode: Vector) -> Option<Rule> {
    use Vector::*;
    Some(match opcode {
        v_add_f16 | v_add_f32 | v_add_f64 | v_pk_add_f16 => {
            |a, [x, y, _]| a.rounding().add(a.b, [x, y])
        }
        v_sub_f16 | v_sub_f32 => |a, [x, y, _]| subtract(a, x, y),
        v_subrev_f16 | v_subrev_f32 => |a, [x, y, _]| subtract(a, y, x),
        v_mul_f16 | v_mul_f32 | v_mul_f64 | v_pk_mul_f16 => {
            |a, [x, y, _]| a.rounding().multiply(a.b, [x, y])
        }
        v_fma_f32 | v_fmac_f32 | v_fmamk_f32 | v_fmaak_f32 | v_fma_f64 => {
            |a, x| a.rounding().multiply_add(a.b, x)
        }
        v_fma_f16 | v_fmac_f16 | v_fmamk_f16 | v_fmaak_f16 | v_pk_fma_f16 | v_pk_fmac_f16 => {
            multiply_add_halves
        }
        v_mad_f32 | v_mac_f32 | v_madmk_f32 | v_madak_f32 => multiply_then_add,
        v_mul_legacy_f32 => |a, [x, y, _]| legacy_product(a, x, y),
        v_fma_legacy_f32 | v_fmac_legacy_f32 => |a, [x, y, z]| {
            let (has_zero, sum) = (has_zero(a.b, x, y), a.rounding().multiply_add(a.b, [x, y, z]));
            let zero = a.b.float(0.0);
            let addend = a.rounding().add(a.b, [zero, z]);
            a.b.select(has_zero, addend, sum)
        },
        v_mullit_f32 => multiply_for_lighting,

        v_min_f16 | v_min_f32 | v_min_f64 | v_pk_min_f16 | v_min3_f16 | v_min3_f32 => {
            |a, x| extreme(a, Op::FMin, x)
        }
        v_max_f16 | v_max_f32 | v_max_f64 | v_pk_max_f16 | v_max3_f16 | v_max3_f32 => {
            |a, x| extreme(a, Op::FMax, x)
        }
        v_med3_f16 | v_med3_f32 => median,

        v_floor_f16 | v_floor_f32 | v_floor_f64 => |a, [x, ..]| a.b.op(Op::Floor, &[x]),
        v_ceil_f16 | v_ceil_f32 | v_ceil_f64 => |a, [x, ..]| a.b.op(Op::Ceil, &[x]),
        v_trunc_f16 | v_trunc_f32 | v_trunc_f64 => |a, [x, ..]| a.b.op(Op::Trunc, &[x]),
        v_rndne_f16 | v_rndne_f32 | v_rndne_f64 => |a, [x, ..]| Rounding::Nearest.to_whole(a.b, x),
        v_fract_f16 | v_fract_f32 | v_fract_f64 => fraction,

        v_rcp_f16 | v_rcp_f32 | v_rcp_iflag_f32 | v_rcp_f64 => |a, [x, ..]| {
            let one = a.b.float_like(x, 1.0);
            precise(a.b, Op::FDiv, &[one, x])
        },
        v_rsq_f16 | v_rsq_f32 | v_rsq_f64 => |a, [x, ..]| a.b.op(Op::Rsqrt, &[x]),
        v_sqrt_f16 | v_sqrt_f32 | v_sqrt_f64 => |a, [x, ..]| a.b.op(Op::Sqrt, &[x]),
        v_exp_f16 | v_exp_f32 => |a, [x, ..]| a.b.op(Op::Exp2, &[x]),
        v_log_f16 | v_log_f32 => |a, [x, ..]| a.b.op(Op::Log2, &[x]),
        v_sin_f16 | v_sin_f32 => |a, [x, ..]| of_turns(a.b, Op::Sin, x),
        v_cos_f16 | v_cos_f32 => |a, [x, ..]| of_turns(a.b, Op::Cos, x),
        _ => return None,
    })
}

fn subtract(a: &mut Lane, x: Value, y: Value) -> Value {
    if a.rounding() == Rounding::Nearest {
        return precise(a.b, Op::FSub, &[x, y]);
    }
    let y = a.b.op(Op::FNeg, &[y]);
    a.rounding().add(a.b, [x, y])
}

/// The product of two halves is exact, but a sum rounded to nearest twice can be wrong.
fn multiply_add_halves(a: &mut Lane, [x, y, z]: [Value; 3]) -> Value {
    let product = precise(a.b, Op::FMul, &[x, y]);
    match a.rounding() {
        Rounding::Nearest => add_to_odd(a.b, [product, z]),
        directed => directed.add(a.b, [product, z]),
    }
}

/// Rounds twice, and has no denormals in any mode.
fn multiply_then_add(a: &mut Lane, operands: [Value; 3]) -> Value {
    let (rounding, host_flushes) = (a.rounding(), a.mode.host_flushes());
    let flush = |b: &mut Builder, x| if host_flushes { x } else { flushed(b, x, Type::F32) };
    let [x, y, z] = operands.map(|x| flush(a.b, x));
    let product = rounding.multiply(a.b, [x, y]);
    let product = flush(a.b, product);
    let sum = rounding.add(a.b, [product, z]);
    flush(a.b, sum)
}

fn has_zero(b: &mut Builder, x: Value, y: Value) -> Value {
    let zeros = [x, y].map(|factor| b.op_word(Op::FEq, factor, 0));
    b.op(Op::BoolOr, &zeros)
}

/// As in Direct3D 9, zero times anything is zero.
fn legacy_product(a: &mut Lane, x: Value, y: Value) -> Value {
    let (has_zero, zero) = (has_zero(a.b, x, y), a.b.float(0.0));
    let product = a.rounding().multiply(a.b, [x, y]);
    a.b.select(has_zero, zero, product)
}

fn multiply_for_lighting(a: &mut Lane, [x, y, z]: [Value; 3]) -> Value {
    let (product, least, zero) = (legacy_product(a, x, y), a.b.float(f32::MIN), a.b.float(0.0));
    let tests = [[least, y], [zero, z]].map(|sides| a.b.op(Op::FLt, &sides));
    let lit = a.b.op(Op::BoolAnd, &tests);
    a.b.select(lit, product, least)
}

/// The least or the greatest of two or three. A NaN loses to a number, unless it signals.
fn extreme(a: &mut Lane, op: Op, [x, y, z]: [Value; 3]) -> Value {
    let mut step = |operands: [Value; 2], signalling: &[Option<Value>]| {
        let plain = a.b.op(op, &operands);
        signalling.iter().flatten().fold(plain, |result, &signals| {
            let nan = a.b.float_like(x, f64::NAN);
            a.b.select(signals, nan, result)
        })
    };
    let of_two = step([x, y], &a.signalling[..2]);
    if z == Value::ABSENT { of_two } else { step([of_two, z], &a.signalling[2..]) }
}

/// With a NaN among them, it is the least.
fn median(a: &mut Lane, operands: [Value; 3]) -> Value {
    // The last may be a NaN at no cost, and the usual clamp has only one operand that can be.
    let mut sorted = operands;
    sorted.sort_by_key(|&x| a.b.function.bits(x).is_none());
    let [x, y, z] = sorted;
    let [low, high] = [Op::FMin, Op::FMax].map(|op| a.b.op(op, &[x, y]));
    let raised = a.b.op(Op::FMax, &[low, z]);
    let middle = a.b.op(Op::FMin, &[raised, high]);
    let suspects = if a.mode.is_ieee() { &sorted[..] } else { &sorted[..2] };
    let any_nan = suspects.iter().fold(a.b.bool(false), |any, &x| {
        let is_nan = a.b.op(Op::IsNan, &[x]);
        a.b.op(Op::BoolOr, &[any, is_nan])
    });
    let least = extreme(a, Op::FMin, operands);
    a.b.select(any_nan, least, middle)
}

/// It stays below 1, where the subtraction would round up to it.
fn fraction(a: &mut Lane, [x, ..]: [Value; 3]) -> Value {
    let digits = match a.ty {
        Type::F16 => 11,
        Type::F32 => f32::MANTISSA_DIGITS,
        _ => f64::MANTISSA_DIGITS,
    };
    let limit = a.b.float_like(x, 1.0 - 1.0 / (1_u64 << digits) as f64);
    let whole = a.b.op(Op::Floor, &[x]);
    let rest = subtract(a, x, whole);
    let over = a.b.op(Op::FLt, &[limit, rest]);
    a.b.select(over, limit, rest)
}

/// Hosts are accurate only within half a turn of zero.
fn of_turns(b: &mut Builder, op: Op, turns: Value) -> Value {
    let whole = b.op(Op::RoundEven, &[turns]);
    let rest = precise(b, Op::FSub, &[turns, whole]);
    let angle = scale(b, rest, TAU);
    b.op(op, &[angle])
}

/// A source of VOP3P that is one number: a single, or either half.
fn mixed_source(l: &mut Lifter, i: Instruction, index: usize, is_half: bool) -> Lifted<Value> {
    let packed = i.packed_modifiers(index);
    let (ty, select) = match (is_half, packed.op_sel[0]) {
        (false, _) => (Type::F32, Select::Dword),
        (true, false) => (Type::F16, Select::Word0),
        (true, true) => (Type::F16, Select::Word1),
    };
    let [neg, abs] = if i.format == Format::Vop3p { packed.neg } else { [false; 2] };
    let word = word_as(l, i, index, ty)?;
    read_as(l, word, ty, SourceModifiers { select, abs, neg, sign_extend: false })
}

pub fn mix(l: &mut Lifter, i: Instruction) -> Lifted {
    let mut source = |index| mixed_source(l, i, index, i.packed_modifiers(index).op_sel[1]);
    let operands = [source(0)?, source(1)?, source(2)?];
    let result = l.mode.rounding(Type::F32).multiply_add(&mut l.b, operands);
    write_result(l, i, result)
}

pub fn dot(l: &mut Lifter, i: Instruction) -> Lifted {
    let mut sum = mixed_source(l, i, 2, false)?;
    for half in 0..2 {
        let (x, y) = (packed_source(l, i, 0, half)?, packed_source(l, i, 1, half)?);
        sum = l.mode.rounding(Type::F32).multiply_add(&mut l.b, [x, y, sum]);
    }
    write_result(l, i, sum)
}
