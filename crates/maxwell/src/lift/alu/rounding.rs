//! Float arithmetic in each rounding mode, from a host that only rounds to nearest.
//!
//! A directed result is the nearest one, moved a step if the exact error has the wrong sign. The
//! error is found without any fused operation, and is lost only if a partial product leaves the
//! range of normal numbers.

use shaderd_ir::{Builder, Op, Value};

use super::operands::{SIGN, is_double, is_negative, word_if};
use super::pair::Pair;
use crate::decode::Instruction;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Rounding {
    Nearest,
    Down,
    Up,
    Zero,
}

/// The guest's compiler has fused what it may, so the host must not fuse or reorder any more.
pub fn precise(b: &mut Builder, op: Op, operands: &[Value]) -> Value {
    b.inst(op, b.function[operands[0]].ty, 1, operands)
}

pub fn scale(b: &mut Builder, x: Value, factor: f64) -> Value {
    let factor = b.float_like(x, factor);
    precise(b, Op::FMul, &[x, factor])
}

impl Rounding {
    pub fn at(i: Instruction, first: u32) -> Self {
        [Self::Nearest, Self::Down, Self::Up, Self::Zero][i.bits(first, 2) as usize]
    }

    /// The mode that rounds a number's negation to the negation of its rounding.
    pub fn mirrored(self) -> Self {
        match self {
            Self::Down => Self::Up,
            Self::Up => Self::Down,
            other => other,
        }
    }

    pub fn to_whole(self, b: &mut Builder, x: Value) -> Value {
        b.op([Op::RoundEven, Op::Floor, Op::Ceil, Op::Trunc][self as usize], &[x])
    }

    pub fn add(self, b: &mut Builder, terms: [Value; 2]) -> Value {
        match self {
            Self::Nearest => precise(b, Op::FAdd, &terms),
            // By way of the mirror, so that an exact zero is negative.
            Self::Down => {
                let terms = terms.map(|x| b.op(Op::FNeg, &[x]));
                let sum = Self::Up.add(b, terms);
                b.op(Op::FNeg, &[sum])
            }
            _ => {
                let [sum, error] = exact_sum(b, terms);
                self.settle(b, sum, error, &terms)
            }
        }
    }

    pub fn multiply(self, b: &mut Builder, factors: [Value; 2]) -> Value {
        if self == Self::Nearest {
            return precise(b, Op::FMul, &factors);
        }
        let [product, error] = exact_product(b, factors);
        self.settle(b, product, error, &factors)
    }

    pub fn multiply_add(self, b: &mut Builder, [x, y, z]: [Value; 3]) -> Value {
        match self {
            Self::Nearest => precise(b, Op::Fma, &[x, y, z]),
            Self::Down => {
                let [x, z] = [x, z].map(|operand| b.op(Op::FNeg, &[operand]));
                let result = Self::Up.multiply_add(b, [x, y, z]);
                b.op(Op::FNeg, &[result])
            }
            _ => {
                let [product, product_error] = exact_product(b, [x, y]);
                let [sum, sum_error] = exact_sum(b, [product, z]);
                let [correction, dust] = exact_sum(b, [sum_error, product_error]);
                let [corrected, error] = exact_sum(b, [sum, correction]);
                // Neither a zero's sign nor an infinity would survive the correction.
                let operands = [b.float_like(x, 0.0), b.op(Op::FAbs, &[correction])];
                let matters = b.op(Op::FLt, &operands);
                let result = b.select(matters, corrected, sum);
                let error = precise(b, Op::FAdd, &[error, dust]);
                self.settle(b, result, error, &[x, y, z])
            }
        }
    }

    /// A double as a single.
    pub fn narrow(self, b: &mut Builder, x: Value) -> Value {
        let nearest = b.op(Op::Narrow, &[x]);
        if self == Self::Nearest {
            return nearest;
        }
        let back = b.op(Op::Widen, &[nearest]);
        let error = precise(b, Op::FSub, &[x, back]);
        self.step(b, nearest, error)
    }

    /// A single as the bits of a half.
    pub fn to_half(self, b: &mut Builder, x: Value) -> Value {
        const EXPONENT: u32 = 0x7f80_0000;
        /// The biased exponent, as a single, of the least normal half.
        const LEAST: u32 = 127 - 14;
        const INFINITY: u32 = 0x7c00;
        let exponent = b.op_word(Op::And, x, EXPONENT);
        let exponent = b.op_word(Op::UMax, exponent, LEAST << 23);
        // Scaled so that a half's last place is 1, the single rounds like an integer.
        let operands = [b.word((2 * 127 + 10) << 23), exponent];
        let factor = b.op(Op::ISub, &operands);
        let scaled = precise(b, Op::FMul, &[x, factor]);
        let whole = self.to_whole(b, scaled);
        let whole = b.op(Op::FAbs, &[whole]);
        let placed = b.op_word(Op::UShr, exponent, 13);
        let parts = [b.op_word(Op::ISub, placed, LEAST << 10), b.op(Op::FToU, &[whole])];
        let magnitude = b.op(Op::IAdd, &parts);

        let overflows = self.rounds_outward(b, x);
        let operands = [b.word(INFINITY - 1), word_if(b, overflows, 1)];
        let limit = b.op(Op::IAdd, &operands);
        let magnitude = b.op(Op::UMin, &[magnitude, limit]);
        let (special, infinity) = (b.op_word(Op::IEq, exponent, EXPONENT), b.word(INFINITY));
        let sign = b.op_word(Op::And, x, SIGN);
        let parts = [b.select(special, infinity, magnitude), b.op_word(Op::UShr, sign, 16)];
        let (number, nan) = (b.op(Op::Or, &parts), b.word(0x7fff));
        let is_nan = b.op(Op::IsNan, &[x]);
        b.select(is_nan, nan, number)
    }

    /// Whether a number whose sign is the top bit of `word` may be rounded away from zero.
    fn rounds_outward(self, b: &mut Builder, word: Value) -> Value {
        match self {
            Self::Nearest | Self::Zero => b.bool(self == Self::Nearest),
            Self::Down => is_negative(b, word),
            Self::Up => {
                let negative = is_negative(b, word);
                b.op(Op::BoolNot, &[negative])
            }
        }
    }

    /// Like [`Self::step`], where `result` may have overflowed from finite operands.
    fn settle(self, b: &mut Builder, result: Value, error: Value, operands: &[Value]) -> Value {
        let infinity = b.float_like(result, f64::INFINITY);
        let size = b.op(Op::FAbs, &[result]);
        let mut overflowed = b.op(Op::FEq, &[size, infinity]);
        for &operand in operands {
            let size = b.op(Op::FAbs, &[operand]);
            let finite = b.op(Op::FLt, &[size, infinity]);
            overflowed = b.op(Op::BoolAnd, &[overflowed, finite]);
        }
        let inward = b.op(Op::FNeg, &[result]);
        let error = b.select(overflowed, inward, error);
        self.step(b, result, error)
    }

    /// Rounds `result + error`, which lies short of `result`'s neighbours. A NaN is no error.
    fn step(self, b: &mut Builder, result: Value, error: Value) -> Value {
        let words = is_double(b, result).then(|| Pair::of_double(b, result));
        let top = words.map_or(result, |words| words.high);
        let (negative, mirrored) = (is_negative(b, top), b.op(Op::FNeg, &[error]));
        let (growth, zero) = (b.select(negative, mirrored, error), b.float_like(error, 0.0));
        let [short, long] = [[zero, growth], [growth, zero]].map(|sides| b.op(Op::FLt, &sides));
        let (outward, up, down) = (self.rounds_outward(b, top), word_if(b, short, 1), b.mask(long));
        let step = b.select(outward, up, down);
        match words {
            Some(words) => {
                let step = Pair::extend(b, step, true);
                words.plus(b, step).to_double(b)
            }
            None => b.op(Op::IAdd, &[result, step]),
        }
    }
}

/// The nearest sum and what it leaves out, by Knuth's method.
fn exact_sum(b: &mut Builder, [x, y]: [Value; 2]) -> [Value; 2] {
    let sum = precise(b, Op::FAdd, &[x, y]);
    let taken_y = precise(b, Op::FSub, &[sum, x]);
    let taken_x = precise(b, Op::FSub, &[sum, taken_y]);
    let left = [[x, taken_x], [y, taken_y]].map(|operands| precise(b, Op::FSub, &operands));
    [sum, precise(b, Op::FAdd, &left)]
}

/// The nearest product and what it leaves out, by Dekker's method.
fn exact_product(b: &mut Builder, factors: [Value; 2]) -> [Value; 2] {
    let product = precise(b, Op::FMul, &factors);
    let [[x_high, x_low], [y_high, y_low]] = factors.map(|factor| split(b, factor));
    let mut error = b.op(Op::FNeg, &[product]);
    for parts in [[x_high, y_high], [x_high, y_low], [x_low, y_high], [x_low, y_low]] {
        let partial = precise(b, Op::FMul, &parts);
        error = precise(b, Op::FAdd, &[error, partial]);
    }
    [product, error]
}

/// Two floats of half the precision, whose sum is `x`.
fn split(b: &mut Builder, x: Value) -> [Value; 2] {
    let high = if is_double(b, x) {
        // The 53 bits fit in twice 26 only if the first part is rounded.
        let (words, half_step) = (Pair::of_double(b, x), Pair::constant(b, 1 << 26));
        let Pair { low, high } = words.plus(b, half_step);
        Pair { low: b.op_word(Op::And, low, !0 << 27), high }.to_double(b)
    } else {
        b.op_word(Op::And, x, !0 << 12)
    };
    [high, precise(b, Op::FSub, &[x, high])]
}
