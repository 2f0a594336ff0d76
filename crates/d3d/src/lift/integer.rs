//! Integer arithmetic, logic and bit fields.

use shaderd_direct3d::integer::{
    add_with_carry, divide, extract_field, insert_field, subtract_with_borrow,
};
use shaderd_ir::Op;
use shaderd_ir::arithmetic::{count_from_top, masked_differences, wrapping_shift};

use super::alu::Compute::{One, Two};
use super::alu::Rule;
use super::float::compare;
use super::registers::Number;
use crate::decode::Opcode;

pub(super) fn rule(opcode: Opcode) -> Option<Rule> {
    let compute = match opcode {
        Opcode::Iadd => One(|b, x| b.op(Op::IAdd, x)),
        Opcode::Ineg => One(|b, x| b.op(Op::INeg, x)),
        Opcode::Imad | Opcode::Umad => One(|b, x| {
            let product = b.op(Op::IMul, &x[..2]);
            b.op(Op::IAdd, &[product, x[2]])
        }),
        Opcode::Imul => Two(|b, x| [b.op(Op::SMulHigh, x), b.op(Op::IMul, x)]),
        Opcode::Umul => Two(|b, x| [b.op(Op::UMulHigh, x), b.op(Op::IMul, x)]),
        Opcode::Udiv => Two(|b, x| divide(b, x[0], x[1])),
        Opcode::Uaddc => Two(|b, x| add_with_carry(b, x[0], x[1])),
        Opcode::Usubb => Two(|b, x| subtract_with_borrow(b, x[0], x[1])),
        Opcode::Imin => One(|b, x| b.op(Op::SMin, x)),
        Opcode::Imax => One(|b, x| b.op(Op::SMax, x)),
        Opcode::Umin => One(|b, x| b.op(Op::UMin, x)),
        Opcode::Umax => One(|b, x| b.op(Op::UMax, x)),
        Opcode::Msad => One(|b, x| masked_differences(b, x[0], x[1], x[2])),

        Opcode::Ieq => One(|b, x| compare(b, Op::IEq, x[0], x[1])),
        Opcode::Ine => One(|b, x| compare(b, Op::INe, x[0], x[1])),
        Opcode::Ilt => One(|b, x| compare(b, Op::SLt, x[0], x[1])),
        Opcode::Ige => One(|b, x| compare(b, Op::SLe, x[1], x[0])),
        Opcode::Ult => One(|b, x| compare(b, Op::ULt, x[0], x[1])),
        Opcode::Uge => One(|b, x| compare(b, Op::ULe, x[1], x[0])),

        Opcode::And => One(|b, x| b.op(Op::And, x)),
        Opcode::Or => One(|b, x| b.op(Op::Or, x)),
        Opcode::Xor => One(|b, x| b.op(Op::Xor, x)),
        Opcode::Not => One(|b, x| b.op(Op::Not, x)),
        Opcode::Ishl => One(|b, x| wrapping_shift(b, Op::Shl, x[0], x[1])),
        Opcode::Ishr => One(|b, x| wrapping_shift(b, Op::SShr, x[0], x[1])),
        Opcode::Ushr => One(|b, x| wrapping_shift(b, Op::UShr, x[0], x[1])),
        Opcode::Countbits => One(|b, x| b.op(Op::BitCount, x)),
        Opcode::Bfrev => One(|b, x| b.op(Op::BitReverse, x)),
        Opcode::FirstbitLo => One(|b, x| b.op(Op::FindLsb, x)),
        Opcode::FirstbitHi => One(|b, x| count_from_top(b, Op::UFindMsb, x[0])),
        Opcode::FirstbitShi => One(|b, x| count_from_top(b, Op::SFindMsb, x[0])),
        Opcode::Ubfe => One(|b, x| extract_field(b, Op::UBitExtract, x)),
        Opcode::Ibfe => One(|b, x| extract_field(b, Op::SBitExtract, x)),
        Opcode::Bfi => One(insert_field),
        _ => return None,
    };
    Some(Rule { sources: Number::Integer, compute })
}
