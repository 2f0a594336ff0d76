//! Integer arithmetic, logic and bit fields. Where LLVM leaves a result undefined, it is DXBC's.

use shaderd_direct3d::integer::{
    add_with_carry, divide, extract_field, insert_field, subtract_with_borrow,
};
use shaderd_ir::arithmetic::{compare_integers, is_negative, masked_differences, test_order};
use shaderd_ir::{Builder, Op, Value};

use super::{Call, Lifted, Lifter, Number, Numeric, Operand, choice, long, wrong_type};
use crate::decode::{Binary, Operation};

impl Lifter<'_, '_> {
    pub fn integers<const N: usize>(&mut self, arguments: &[u32]) -> Lifted<[Number; N]> {
        Some(self.alike(arguments)?).filter(|x| !x[0].ty.is_float()).ok_or_else(wrong_type)
    }

    pub fn integer_operator(&mut self, operator: Binary, x: Number, y: Number) -> Number {
        use Binary::*;
        let logic = match (x.ty, operator) {
            (Numeric::Long, _) => {
                return Number::long(long::operator(&mut self.b, operator, x.pair(), y.pair()));
            }
            (Numeric::Bool, And) => Some(Op::BoolAnd),
            (Numeric::Bool, Or) => Some(Op::BoolOr),
            (Numeric::Bool, Xor) => Some(Op::BoolXor),
            (_, And) => Some(Op::And),
            (_, Or) => Some(Op::Or),
            (_, Xor) => Some(Op::Xor),
            _ => None,
        };
        if let Some(op) = logic {
            return Number::new(x.ty, self.b.op(op, &[x.value, y.value]));
        }
        let left = self.extended(x, matches!(operator, SDiv | SRem | AShr));
        let right = self.extended(y, matches!(operator, SDiv | SRem));
        let b = &mut self.b;
        let mut shift = |op| {
            let count = b.op_word(Op::And, right, x.ty.bits() - 1);
            b.op(op, &[left, count])
        };
        let word = match operator {
            Shl => shift(Op::Shl),
            LShr => shift(Op::UShr),
            AShr => shift(Op::SShr),
            Add => b.op(Op::IAdd, &[left, right]),
            Sub => b.op(Op::ISub, &[left, right]),
            Mul => b.op(Op::IMul, &[left, right]),
            UDiv | URem => divide(b, left, right)[usize::from(operator == URem)],
            _ => divide_signed(b, left, right, operator == SRem),
        };
        self.truncated(x.ty, word)
    }

    pub fn compare(&mut self, predicate: u32, operands: [Number; 2]) -> Lifted<Number> {
        /// From LLVM's `eq` to its `sle`: a bit each for less, equal and greater.
        const TESTS: [u32; 10] = [2, 5, 4, 6, 1, 3, 4, 6, 1, 3];
        Ok(Number::truth(match (predicate, operands[0].ty.is_float()) {
            (..16, true) => self.compare_floats(predicate, operands),
            (32.., false) => {
                self.compare_integers(choice(predicate - 32, &TESTS)?, predicate >= 38, operands)
            }
            _ => return Err(wrong_type()),
        }))
    }

    fn compare_integers(&mut self, test: u32, signed: bool, [x, y]: [Number; 2]) -> Value {
        if x.ty == Numeric::Long {
            let (b, x, y) = (&mut self.b, x.pair(), y.pair());
            let (less, equal) = (x.is_less(b, y, signed), x.equals(b, y));
            return test_order(b, test, less, equal);
        }
        let words = [x, y].map(|operand| self.extended(operand, signed));
        compare_integers(&mut self.b, test, signed, words)
    }

    pub fn equal(&mut self, x: Number, y: Number) -> Value {
        if x.ty.is_float() {
            self.compare_floats(1, [x, y])
        } else {
            self.compare_integers(2, false, [x, y])
        }
    }

    pub fn integer_combination(&mut self, c: &Call) -> Lifted<Number> {
        let op = match c.operation {
            Operation::IMax => Op::SMax,
            Operation::IMin => Op::SMin,
            Operation::UMax => Op::UMax,
            Operation::UMin => Op::UMin,
            _ => {
                let [x, y, z] = self.integers(c.arguments)?;
                let product = self.integer_operator(Binary::Mul, x, y);
                return Ok(self.integer_operator(Binary::Add, product, z));
            }
        };
        let ([x, y], signed) = (self.integers(c.arguments)?, matches!(op, Op::SMax | Op::SMin));
        if x.ty == Numeric::Long {
            let test = if matches!(op, Op::SMin | Op::UMin) { 1 } else { 4 };
            let wins = self.compare_integers(test, signed, [x, y]);
            return Ok(self.either(wins, x, y));
        }
        let words = [x, y].map(|operand| self.extended(operand, signed));
        let word = self.b.op(op, &words);
        Ok(self.truncated(x.ty, word))
    }

    pub fn two_results(&mut self, c: &Call) -> Lifted<Operand> {
        let [x, y] = self.each(c.arguments, Self::word)?;
        let b = &mut self.b;
        let (results, has_flag) = match c.operation {
            Operation::IMul => ([Op::SMulHigh, Op::IMul].map(|op| b.op(op, &[x, y])), false),
            Operation::UMul => ([Op::UMulHigh, Op::IMul].map(|op| b.op(op, &[x, y])), false),
            Operation::UDiv => (divide(b, x, y), false),
            Operation::UAddc => (add_with_carry(b, x, y), true),
            _ => (subtract_with_borrow(b, x, y), true),
        };
        let second =
            self.truncated(if has_flag { Numeric::Bool } else { Numeric::WORD }, results[1]);
        Ok(self.structure([Some(Number::word(results[0])), Some(second)]))
    }

    pub fn bit_field(&mut self, c: &Call) -> Lifted<Number> {
        let x: [_; 4] = self.each(c.arguments, |l, argument| l.typed(argument, Numeric::WORD))?;
        Ok(Number::word(match c.operation {
            Operation::Msad => masked_differences(&mut self.b, x[0], x[1], x[2]),
            Operation::Ibfe => extract_field(&mut self.b, Op::SBitExtract, &x),
            Operation::Ubfe => extract_field(&mut self.b, Op::UBitExtract, &x),
            _ => insert_field(&mut self.b, &x),
        }))
    }

    /// The searches for a high bit count from the type's top bit, and give -1 if they find none.
    pub fn bit_function(&mut self, c: &Call) -> Lifted<Number> {
        let [x] = self.integers(c.arguments)?;
        let op = match c.operation {
            Operation::Bfrev => Op::BitReverse,
            Operation::Countbits => Op::BitCount,
            Operation::FirstbitLo => Op::FindLsb,
            Operation::FirstbitHi => Op::UFindMsb,
            _ => Op::SFindMsb,
        };
        let word = self.extended(x, op == Op::SFindMsb);
        let b = &mut self.b;
        let result = match (x.ty, op) {
            (Numeric::Long, Op::BitReverse) => {
                return Ok(Number::long(long::reversed(b, x.pair())));
            }
            (Numeric::Long, _) => long::search(b, op, x.pair()),
            _ => b.op(op, &[word]),
        };
        Ok(match op {
            Op::BitReverse => {
                let word = b.op_word(Op::UShr, result, 32 - x.ty.bits());
                self.truncated(x.ty, word)
            }
            Op::BitCount | Op::FindLsb => Number::word(result),
            _ => {
                let (missing, from_top) =
                    (is_negative(b, result), b.op_word(Op::Xor, result, x.ty.bits() - 1));
                Number::word(b.select(missing, result, from_top))
            }
        })
    }
}

/// The quotient rounds toward zero, and the remainder has the dividend's sign.
fn divide_signed(b: &mut Builder, x: Value, y: Value, wants_remainder: bool) -> Value {
    let [dividend, divisor] = [x, y].map(|operand| {
        let negated = b.op(Op::INeg, &[operand]);
        b.op(Op::SMax, &[operand, negated])
    });
    let size = divide(b, dividend, divisor)[usize::from(wants_remainder)];
    let sign = if wants_remainder { x } else { b.op(Op::Xor, &[x, y]) };
    let (is_negative, negated) = (is_negative(b, sign), b.op(Op::INeg, &[size]));
    b.select(is_negative, negated, size)
}
