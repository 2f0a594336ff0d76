//! Conversions. Floats become words as in DXBC, saturating, where LLVM leaves that undefined.

use shaderd_guest::Failure;
use shaderd_ir::arithmetic::{Pair, Rounding, to_signed, to_unsigned};
use shaderd_ir::{Op, Type};

use super::{Call, Lifted, Lifter, Number, Numeric, Operand, long, wrong_type};
use crate::decode::{Cast, Operation, TypeId};

impl Lifter<'_, '_> {
    pub fn cast(&mut self, cast: Cast, x: Operand, to: TypeId) -> Lifted<Operand> {
        match (cast, x) {
            (Cast::PtrToInt | Cast::IntToPtr, _) => {
                Err(Failure::malformed("DXIL's pointers are no numbers"))
            }
            // A pointer is an array and an offset, whatever it is said to point to.
            (Cast::BitCast | Cast::AddrSpaceCast, Operand::Pointer(_)) => Ok(x),
            _ => self
                .numeric(to)
                .and_then(|to| self.convert(cast, x.number()?, to))
                .map(Operand::Number),
        }
    }

    fn convert(&mut self, cast: Cast, x: Number, to: Numeric) -> Lifted<Number> {
        use Cast::*;
        let signed = matches!(cast, SExt | FpToSi | SiToFp);
        Ok(match (cast, x.ty.is_float(), to.is_float()) {
            (BitCast, ..) if x.ty.bits() == to.bits() => {
                let bits = self.bits_of(x);
                self.with_bits(to, bits)
            }
            (Trunc, false, false) if to.bits() < x.ty.bits() => self.truncated(to, x.value),
            (ZExt | SExt, false, false) if to.bits() > x.ty.bits() => {
                match self.extended(x, signed) {
                    word if to == Numeric::Long => {
                        Number::long(Pair::extend(&mut self.b, word, signed))
                    }
                    word => self.truncated(to, word),
                }
            }
            (FpToUi | FpToSi, true, false) => match self.single(x) {
                float if to == Numeric::Long => {
                    Number::long(long::of_float(&mut self.b, float, signed))
                }
                float => {
                    let word = if signed {
                        to_signed(&mut self.b, float)
                    } else {
                        to_unsigned(&mut self.b, float)
                    };
                    self.truncated(to, word)
                }
            },
            (UiToFp | SiToFp, false, true) => {
                let ty = if to == Numeric::Double { Type::B64 } else { Type::B32 };
                let float = match self.extended(x, signed) {
                    _ if x.ty == Numeric::Long => long::to_float(&mut self.b, x.pair(), signed, ty),
                    word => self.b.inst(if signed { Op::SToF } else { Op::UToF }, ty, 0, &[word]),
                };
                self.rounded(to, float)
            }
            (FpTrunc | FpExt, true, true) if to != x.ty => {
                let float = match self.single(x) {
                    double if x.ty == Numeric::Double => self.b.op(Op::Narrow, &[double]),
                    single if to == Numeric::Double => self.b.op(Op::Widen, &[single]),
                    single => single,
                };
                self.rounded(to, float)
            }
            _ => return Err(wrong_type()),
        })
    }

    pub fn conversion(&mut self, c: &Call) -> Lifted<Operand> {
        let argument = c.arguments[0];
        let cast = match c.operation {
            Operation::MakeDouble => {
                let words: [_; 2] = self.each(c.arguments, Self::word)?;
                return Ok(Number::new(Numeric::Double, self.b.op(Op::Pack, &words)).into());
            }
            Operation::SplitDouble => {
                let double = self.typed(argument, Numeric::Double)?;
                let Pair { low, high } = Pair::of_double(&mut self.b, double);
                return Ok(self.words(&[low, high]));
            }
            Operation::LegacyF32ToF16 => {
                let single = self.float(argument)?;
                return Ok(Number::word(Rounding::Zero.to_half(&mut self.b, single)).into());
            }
            Operation::LegacyF16ToF32 => {
                let bits = self.word(argument)?;
                return Ok(Number::float(self.b.op(Op::HalfToF, &[bits])).into());
            }
            Operation::LegacyDoubleToFloat => Cast::FpTrunc,
            Operation::LegacyDoubleToSInt32 => Cast::FpToSi,
            Operation::LegacyDoubleToUInt32 => Cast::FpToUi,
            _ => Cast::BitCast,
        };
        self.operand(argument).and_then(|x| self.cast(cast, x, c.result))
    }
}
