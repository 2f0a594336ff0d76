//! Conversions between integers and floats of every size, and packing.

use shaderd_ir::arithmetic::{Rounding, field, insert, precise, scale, to_signed, to_unsigned};
use shaderd_ir::{Builder, Op, Value};

use super::integer::saturate;
use super::lane::{Lane, Rule};
use super::operands::{flushed_half, signed_bits};
use crate::decode::{Instruction, Type, Vector};
use crate::lift::{Lifted, Lifter};

pub fn rule(opcode: Vector) -> Option<Rule> {
    use Vector::*;
    Some(match opcode {
        v_cvt_f16_f32 | v_cvt_f32_f16 => |_, [x, ..]| x,
        v_cvt_f64_f32 => |a, [x, ..]| a.b.op(Op::Widen, &[x]),
        v_cvt_f32_f64 => |a, [x, ..]| a.rounding().narrow(a.b, x),

        v_cvt_f16_i16 | v_cvt_f32_i32 | v_cvt_f64_i32 => |a, [x, ..]| to_float(a, x, true),
        v_cvt_f16_u16 | v_cvt_f32_u32 | v_cvt_f64_u32 => |a, [x, ..]| to_float(a, x, false),
        v_cvt_f32_ubyte0 => |a, [x, ..]| byte_to_float(a.b, x, 0),
        v_cvt_f32_ubyte1 => |a, [x, ..]| byte_to_float(a.b, x, 1),
        v_cvt_f32_ubyte2 => |a, [x, ..]| byte_to_float(a.b, x, 2),
        v_cvt_f32_ubyte3 => |a, [x, ..]| byte_to_float(a.b, x, 3),
        v_cvt_off_f32_i4 => |a, [x, ..]| {
            let sixteenths = field(a.b, x, 0, 4, true);
            let sixteenths = a.b.op(Op::SToF, &[sixteenths]);
            scale(a.b, sixteenths, 1.0 / 16.0)
        },

        v_cvt_i32_f32 | v_cvt_i32_f64 => |a, [x, ..]| to_signed(a.b, x),
        v_cvt_u32_f32 | v_cvt_u32_f64 => |a, [x, ..]| to_unsigned(a.b, x),
        v_cvt_i16_f16 | v_cvt_u16_f16 => |a, [x, ..]| {
            let word = to_signed(a.b, x);
            saturate(a.b, word, a.ty)
        },
        v_cvt_flr_i32_f32 => |a, [x, ..]| floor_to_signed(a.b, x),
        v_cvt_rpi_i32_f32 => |a, [x, ..]| {
            // Adding a half first would round the largest numbers, and the one just below a half.
            let floor = a.b.op(Op::Floor, &[x]);
            let sides = [a.b.float(0.5), precise(a.b, Op::FSub, &[x, floor])];
            let (rises, ceiling) = (a.b.op(Op::FLe, &sides), a.b.op(Op::Ceil, &[x]));
            let whole = a.b.select(rises, ceiling, floor);
            to_signed(a.b, whole)
        },

        v_cvt_norm_i16_f16 => |a, [x, ..]| to_snorm(a.b, x),
        v_cvt_norm_u16_f16 => |a, [x, ..]| to_unorm(a.b, x),
        v_cvt_pknorm_i16_f16 | v_cvt_pknorm_i16_f32 => |a, x| pack(a.b, x, to_snorm),
        v_cvt_pknorm_u16_f16 | v_cvt_pknorm_u16_f32 => |a, x| pack(a.b, x, to_unorm),
        v_cvt_pk_i16_i32 => |a, x| pack(a.b, x, |b, x| saturate(b, x, Type::I16)),
        v_cvt_pk_u16_u32 => |a, x| pack(a.b, x, |b, x| b.op_word(Op::UMin, x, 0xffff)),
        v_cvt_pkrtz_f16_f32 => |a, x| {
            let flushes = a.mode.must_flush_result(Type::F16);
            pack(a.b, x, |b, x| {
                let half = Rounding::Zero.to_half(b, x);
                if flushes { flushed_half(b, half) } else { half }
            })
        },
        v_cvt_pk_u8_f32 => |a, [x, place, word]| {
            let (whole, b) = (a.mode.rounding(Type::F32).to_whole(a.b, x), &mut *a.b);
            let (byte, place) = (to_unsigned(b, whole), b.op_word(Op::And, place, 3));
            let operands =
                [word, b.op_word(Op::UMin, byte, 255), b.op_word(Op::Shl, place, 3), b.word(8)];
            b.op(Op::BitInsert, &operands)
        },
        v_sat_pk_u8_i16 => |a, [x, ..]| {
            let [low, high] = [0, 16].map(|first| {
                let half = field(a.b, x, first, 16, true);
                saturate(a.b, half, Type::U8)
            });
            insert(a.b, low, high, 8, 8)
        },
        _ => return None,
    })
}

fn to_float(a: &mut Lane, x: Value, signed: bool) -> Value {
    // Only a single can fail to hold the integer; a half is rounded when it is written.
    let rounding = if a.ty == Type::F32 { a.rounding() } else { Rounding::Nearest };
    let ty = if a.ty == Type::F64 { shaderd_ir::Type::B64 } else { shaderd_ir::Type::B32 };
    rounding.to_float(a.b, x, signed, ty)
}

fn byte_to_float(b: &mut Builder, x: Value, place: u32) -> Value {
    let byte = field(b, x, 8 * place, 8, false);
    b.op(Op::UToF, &[byte])
}

fn floor_to_signed(b: &mut Builder, x: Value) -> Value {
    let whole = b.op(Op::Floor, &[x]);
    to_signed(b, whole)
}

fn to_unorm(b: &mut Builder, x: Value) -> Value {
    let bounded = b.op(Op::Saturate, &[x]);
    let scaled = scale(b, bounded, 65535.0);
    let whole = b.op(Op::RoundEven, &[scaled]);
    b.op(Op::FToU, &[whole])
}

fn to_snorm(b: &mut Builder, x: Value) -> Value {
    let raised = b.op_word(Op::FMax, x, (-1_f32).to_bits());
    let bounded = b.op_word(Op::FMin, raised, 1_f32.to_bits());
    let scaled = scale(b, bounded, 32767.0);
    let whole = b.op(Op::RoundEven, &[scaled]);
    let (is_nan, zero, word) = (b.op(Op::IsNan, &[x]), b.word(0), b.op(Op::FToS, &[whole]));
    b.select(is_nan, zero, word)
}

fn pack(
    b: &mut Builder,
    [low, high, _]: [Value; 3],
    convert: impl Fn(&mut Builder, Value) -> Value,
) -> Value {
    let [low, high] = [low, high].map(|x| convert(b, x));
    insert(b, low, high, 16, 16)
}

pub fn pack_halves(l: &mut Lifter, i: Instruction) -> Lifted {
    let halves = [signed_bits(l, i, 0)?, signed_bits(l, i, 1)?, Value::ABSENT];
    let flushes = l.mode.must_flush_source(Type::F16) || l.mode.must_flush_result(Type::F16);
    let both = pack(&mut l.b, halves, |b, half| if flushes { flushed_half(b, half) } else { half });
    l.write(i.destination(), both);
    Ok(())
}
