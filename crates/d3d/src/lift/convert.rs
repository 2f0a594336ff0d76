//! Conversions. Direct3D defines every case that SPIR-V leaves open.

use shaderd_ir::Op;
use shaderd_ir::arithmetic::{Rounding, to_signed, to_unsigned};

use super::alu::Compute::One;
use super::alu::Rule;
use super::registers::Number;
use crate::decode::Opcode;

pub(super) fn rule(opcode: Opcode) -> Option<Rule> {
    let (sources, compute) = match opcode {
        Opcode::Ftoi => (Number::Float, One(|b, x| to_signed(b, x[0]))),
        Opcode::Ftou => (Number::Float, One(|b, x| to_unsigned(b, x[0]))),
        Opcode::F32tof16 => (Number::Float, One(|b, x| Rounding::Zero.to_half(b, x[0]))),
        Opcode::Itof => (Number::Integer, One(|b, x| b.op(Op::SToF, x))),
        Opcode::Utof => (Number::Integer, One(|b, x| b.op(Op::UToF, x))),
        Opcode::F16tof32 => (Number::Integer, One(|b, x| b.op(Op::HalfToF, x))),
        _ => return None,
    };
    Some(Rule { sources, compute })
}
