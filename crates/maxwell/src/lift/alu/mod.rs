//! Arithmetic, logic, comparisons and conversions: all that touches only registers.

mod add;
mod bits;
mod compare;
mod convert;
mod float;
mod half;
mod logic;
mod moves;
mod multiply;
mod operands;
mod video;

use shaderd_guest::Failure;

pub(super) use self::add::Sum;
pub(super) use self::multiply::PartialProducts;
use super::{Handler, Lifted};
use crate::decode::Opcode;

pub(super) fn handler(opcode: Opcode) -> Option<Handler> {
    use Opcode::*;
    Some(match opcode {
        Mov | MovImm32 => moves::mov,
        Sel => moves::sel,
        Prmt => moves::prmt,
        P2r => moves::p2r,
        R2p => moves::r2p,

        Iadd => add::iadd,
        IaddImm32 => add::iadd32i,
        Iadd3 => add::iadd3,
        Iscadd | IscaddImm32 => add::iscadd,
        Lea => add::lea,
        LeaHi => add::lea_hi,
        Imul | ImulImm32 => multiply::imul,
        Imad | ImadImm32 => multiply::imad,
        Xmad => multiply::xmad,

        Lop => logic::lop,
        LopImm32 => logic::lop32i,
        Lop3 => logic::lop3,
        Shl => bits::shl,
        Shr => bits::shr,
        ShfL | ShfR => bits::shf,
        Bfe => bits::bfe,
        Bfi => bits::bfi,
        Flo => bits::flo,
        Popc => bits::popc,

        Iset | Isetp => compare::iset,
        Icmp => compare::icmp,
        Imnmx => compare::imnmx,
        Fset | Dset => compare::fset,
        Fsetp | Dsetp => compare::fsetp,
        Fcmp => compare::fcmp,
        Cset | Csetp => compare::cset,
        Pset | Psetp => compare::pset,

        Fadd | Dadd => float::fadd,
        FaddImm32 => float::fadd32i,
        Fmul => float::fmul,
        FmulImm32 => float::fmul32i,
        Dmul => float::dmul,
        Ffma => float::ffma,
        FfmaImm32 => float::ffma32i,
        Dfma => float::dfma,
        Fmnmx | Dmnmx => float::fmnmx,
        Fchk => float::fchk,
        Mufu => float::mufu,
        Rro => float::rro,

        Hadd2 | Hadd2Imm32 => half::hadd2,
        Hmul2 | Hmul2Imm32 => half::hmul2,
        Hfma2 | Hfma2Imm32 => half::hfma2,
        Hset2 => half::hset2,
        Hsetp2 => half::hsetp2,

        Vadd => video::vadd,
        Vabsdiff => video::vabsdiff,
        Vmnmx => video::vmnmx,
        Vmad => video::vmad,
        Vset => video::vset,
        Vsetp => video::vsetp,

        F2f => convert::f2f,
        F2i => convert::f2i,
        I2f => convert::i2f,
        I2i => convert::i2i,
        _ => return None,
    })
}

fn refuse_if(present: bool, what: &str) -> Lifted {
    if present { Err(Failure::unsupported(what)) } else { Ok(()) }
}

/// A field holds a value that the instruction set leaves undefined.
fn reserved(field: &str, value: u32) -> Failure {
    Failure::malformed(format!("there is no {field} {value}"))
}
