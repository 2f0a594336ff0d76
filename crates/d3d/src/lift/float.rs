//! Single-precision arithmetic, comparisons and moves.

use shaderd_guest::Stage;
use shaderd_ir::arithmetic::reciprocal;
use shaderd_ir::{Builder, Derivative, Op, Type, Value};

use super::alu::Compute::{One, Two};
use super::alu::Rule;
use super::registers::Number;
use super::{Decoded, Lifted, Lifter};
use crate::decode::Opcode;

pub(super) fn rule(opcode: Opcode) -> Option<Rule> {
    let compute = match opcode {
        Opcode::Mov => One(|_, x| x[0]),
        Opcode::Movc => One(|b, x| choose(b, x[0], x[1], x[2])),
        Opcode::Swapc => Two(|b, x| [choose(b, x[0], x[2], x[1]), choose(b, x[0], x[1], x[2])]),
        Opcode::Add => One(|b, x| b.op(Op::FAdd, x)),
        Opcode::Mul => One(|b, x| b.op(Op::FMul, x)),
        Opcode::Mad => One(|b, x| b.op(Op::Fma, x)),
        Opcode::Div => One(|b, x| b.op(Op::FDiv, x)),
        Opcode::Rcp => One(|b, x| reciprocal(b, x[0])),
        Opcode::Min => One(|b, x| b.op(Op::FMin, x)),
        Opcode::Max => One(|b, x| b.op(Op::FMax, x)),
        Opcode::Sqrt => One(|b, x| b.op(Op::Sqrt, x)),
        Opcode::Rsq => One(|b, x| b.op(Op::Rsqrt, x)),
        Opcode::Exp => One(|b, x| b.op(Op::Exp2, x)),
        Opcode::Log => One(|b, x| b.op(Op::Log2, x)),
        Opcode::Sincos => Two(|b, x| [b.op(Op::Sin, x), b.op(Op::Cos, x)]),
        Opcode::Frc => One(|b, x| b.op(Op::Fract, x)),
        Opcode::RoundNe => One(|b, x| b.op(Op::RoundEven, x)),
        Opcode::RoundNi => One(|b, x| b.op(Op::Floor, x)),
        Opcode::RoundPi => One(|b, x| b.op(Op::Ceil, x)),
        Opcode::RoundZ => One(|b, x| b.op(Op::Trunc, x)),
        Opcode::Eq => One(|b, x| compare(b, Op::FEq, x[0], x[1])),
        Opcode::Ne => One(|b, x| compare(b, Op::FNe, x[0], x[1])),
        Opcode::Lt => One(|b, x| compare(b, Op::FLt, x[0], x[1])),
        Opcode::Ge => One(|b, x| compare(b, Op::FLe, x[1], x[0])),
        _ => return None,
    };
    Some(Rule { sources: Number::Float, compute })
}

/// Direct3D's truth is all ones.
pub(super) fn compare(b: &mut Builder, op: Op, left: Value, right: Value) -> Value {
    let holds = b.op(op, &[left, right]);
    b.mask(holds)
}

pub(super) fn choose(b: &mut Builder, condition: Value, if_set: Value, if_zero: Value) -> Value {
    let is_set = b.op_word(Op::INe, condition, 0);
    b.select(is_set, if_set, if_zero)
}

impl Lifter<'_, '_> {
    pub fn dot_product(&mut self, i: &Decoded, length: usize) -> Lifted {
        let mask = (1 << length) - 1;
        let left = self.read(&i.operands[1], mask, Number::Float)?;
        let right = self.read(&i.operands[2], mask, Number::Float)?;
        let first = self.b.op(Op::FMul, &[left[0], right[0]]);
        let sum = (1..length)
            .fold(first, |sum, index| self.b.op(Op::Fma, &[left[index], right[index], sum]));
        self.write(i, &i.operands[0], [sum; 4])
    }

    pub fn derivative(&mut self, i: &Decoded) -> Lifted {
        self.only_in(Stage::Fragment)?;
        let kind = match i.opcode {
            Opcode::DerivRtx | Opcode::DerivRtxCoarse => Derivative::CoarseX,
            Opcode::DerivRty | Opcode::DerivRtyCoarse => Derivative::CoarseY,
            Opcode::DerivRtxFine => Derivative::FineX,
            _ => Derivative::FineY,
        };
        let [destination, source, ..] = &i.operands;
        let mut values = self.read(source, destination.mask, Number::Float)?;
        for component in destination.components() {
            values[component] =
                self.b.inst(Op::Derivative, Type::B32, kind as u64, &[values[component]]);
        }
        self.write(i, destination, values)
    }
}
