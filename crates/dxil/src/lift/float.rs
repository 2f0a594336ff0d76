//! Arithmetic on halves, singles and doubles.

use shaderd_ir::arithmetic::compare_floats;
use shaderd_ir::{Op, Value};

use super::{Call, Lifted, Lifter, Number, Numeric, wrong_type};
use crate::decode::{Binary, Operation};

impl Lifter<'_, '_> {
    fn floats<const N: usize>(&mut self, arguments: &[u32]) -> Lifted<[Number; N]> {
        Some(self.alike(arguments)?).filter(|x| x[0].ty.is_float()).ok_or_else(wrong_type)
    }

    pub fn float_operator(&mut self, operator: Binary, x: Number, y: Number) -> Lifted<Number> {
        let op = match operator {
            Binary::Add => Op::FAdd,
            Binary::Sub => Op::FSub,
            Binary::Mul => Op::FMul,
            Binary::SDiv => Op::FDiv,
            Binary::SRem => return Ok(self.remainder(x, y)),
            _ => return Err(wrong_type()),
        };
        // This is how LLVM 3.7 negates.
        let negates = op == Op::FSub && self.b.float_like(x.value, -0.0) == x.value;
        let result = if negates {
            self.b.op(Op::FNeg, &[y.value])
        } else {
            self.b.op(op, &[x.value, y.value])
        };
        Ok(self.rounded(x.ty, result))
    }

    /// It has the sign of the dividend. A quotient of halves may not fit a half.
    fn remainder(&mut self, x: Number, y: Number) -> Number {
        let [dividend, divisor] = [x, y].map(|operand| self.single(operand));
        let quotient = self.b.op(Op::FDiv, &[dividend, divisor]);
        let whole = self.b.op(Op::Trunc, &[quotient]);
        let taken = self.b.op(Op::FMul, &[whole, divisor]);
        let rest = self.b.op(Op::FSub, &[dividend, taken]);
        self.rounded(x.ty, rest)
    }

    /// LLVM's test has a bit each for equal, greater, less and unordered.
    pub fn compare_floats(&mut self, test: u32, [x, y]: [Number; 2]) -> Value {
        compare_floats(
            &mut self.b,
            (test & 8) | (test & 3) << 1 | (test & 4) >> 2,
            [x.value, y.value],
        )
    }

    pub fn float_function(&mut self, c: &Call) -> Lifted<Number> {
        let [x] = self.floats(c.arguments)?;
        let op = match c.operation {
            Operation::FAbs => Op::FAbs,
            Operation::Saturate => Op::Saturate,
            Operation::Frc => Op::Fract,
            Operation::Sqrt => Op::Sqrt,
            Operation::Rsqrt => Op::Rsqrt,
            Operation::RoundNe => Op::RoundEven,
            Operation::RoundNi => Op::Floor,
            Operation::RoundPi => Op::Ceil,
            Operation::RoundZ => Op::Trunc,
            _ if x.ty == Numeric::Double => return Err(wrong_type()),
            transcendental => {
                let single = self.single(x);
                let result = self.b.op(transcendental_op(transcendental), &[single]);
                return Ok(self.rounded(x.ty, result));
            }
        };
        let result = self.b.op(op, &[x.value]);
        Ok(self.rounded(x.ty, result))
    }

    pub fn classify(&mut self, c: &Call) -> Lifted<Number> {
        let [x] = self.floats(c.arguments)?;
        if c.operation == Operation::IsNaN {
            return Ok(Number::truth(self.b.op(Op::IsNan, &[x.value])));
        }
        let least_normal = match self.stored_type(x.ty) {
            Numeric::Half => half::f16::MIN_POSITIVE.into(),
            Numeric::Float => f32::MIN_POSITIVE.into(),
            _ => f64::MIN_POSITIVE,
        };
        let b = &mut self.b;
        let (size, infinity) = (b.op(Op::FAbs, &[x.value]), b.float_like(x.value, f64::INFINITY));
        Ok(Number::truth(match c.operation {
            Operation::IsInf => b.op(Op::FEq, &[size, infinity]),
            Operation::IsFinite => b.op(Op::FLt, &[size, infinity]),
            _ => {
                let least = b.float_like(x.value, least_normal);
                let bounds = [b.op(Op::FLe, &[least, size]), b.op(Op::FLt, &[size, infinity])];
                b.op(Op::BoolAnd, &bounds)
            }
        }))
    }

    pub fn float_combination(&mut self, c: &Call) -> Lifted<Number> {
        let (ty, result) = match c.operation {
            Operation::FMax | Operation::FMin => {
                let x: [_; 2] = self.floats(c.arguments)?;
                let op = if c.operation == Operation::FMax { Op::FMax } else { Op::FMin };
                (x[0].ty, self.b.op(op, &x.map(|it| it.value)))
            }
            Operation::FMad | Operation::Fma => {
                let x: [_; 3] = self.floats(c.arguments)?;
                (x[0].ty, self.b.op(Op::Fma, &x.map(|it| it.value)))
            }
            Operation::Dot2AddHalf => {
                let (start, halves) =
                    (self.float(c.arguments[0])?, self.floats::<4>(&c.arguments[1..])?);
                if halves[0].ty != Numeric::Half {
                    return Err(wrong_type());
                }
                let singles = halves.map(|half| self.single(half));
                let sum = self.dot_product(&singles);
                (Numeric::Float, self.b.op(Op::FAdd, &[sum, start]))
            }
            _ => {
                let [Number { ty, .. }] = self.floats(c.arguments)?;
                let mut factors = [Value::ABSENT; 8];
                for (factor, &argument) in factors.iter_mut().zip(c.arguments) {
                    *factor = self.typed(argument, ty)?;
                }
                (ty, self.dot_product(&factors[..c.arguments.len()]))
            }
        };
        Ok(self.rounded(ty, result))
    }

    /// `factors` is one vector, and then the other.
    fn dot_product(&mut self, factors: &[Value]) -> Value {
        let (left, right) = factors.split_at(factors.len() / 2);
        let first = self.b.op(Op::FMul, &[left[0], right[0]]);
        left.iter().zip(right).skip(1).fold(first, |sum, (&x, &y)| self.b.op(Op::Fma, &[x, y, sum]))
    }
}

fn transcendental_op(operation: Operation) -> Op {
    match operation {
        Operation::Cos => Op::Cos,
        Operation::Sin => Op::Sin,
        Operation::Tan => Op::Tan,
        Operation::Acos => Op::Acos,
        Operation::Asin => Op::Asin,
        Operation::Atan => Op::Atan,
        Operation::Hcos => Op::Cosh,
        Operation::Hsin => Op::Sinh,
        Operation::Htan => Op::Tanh,
        Operation::Exp => Op::Exp2,
        _ => Op::Log2,
    }
}
