//! Float arithmetic in each rounding mode, from a host that only rounds to nearest.
//!
//! A directed result is the nearest one, moved a step if the exact error has the wrong sign. The
//! error is found without any fused operation, and is lost only if a partial product leaves the
//! range of normal numbers.

use super::{Pair, SIGN, is_double, is_negative, precise, word_if};
use crate::{Builder, Op, Type, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rounding {
    Nearest,
    Down,
    Up,
    Zero,
}

impl Rounding {
    /// The mode that rounds a number's negation to the negation of its rounding.
    pub fn mirrored(self) -> Self {
        match self {
            Self::Down => Self::Up,
            Self::Up => Self::Down,
            other => other,
        }
    }

    pub fn to_whole(self, b: &mut Builder, x: Value) -> Value {
        if self == Self::Nearest && is_double(b, x) {
            return nearest_whole_double(b, x);
        }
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

    /// A word as a float of type `ty`.
    pub fn to_float(self, b: &mut Builder, x: Value, signed: bool, ty: Type) -> Value {
        let op = if signed { Op::SToF } else { Op::UToF };
        if self == Self::Nearest {
            return b.inst(op, ty, 0, &[x]);
        }
        let halves = [0xffff_0000, 0xffff].map(|mask| {
            let half = b.op_word(Op::And, x, mask);
            b.inst(op, ty, 0, &[half])
        });
        self.add(b, halves)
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

    /// Whether a number whose sign is the top bit of `word` may be rounded away from zero.
    pub(super) fn rounds_outward(self, b: &mut Builder, word: Value) -> Value {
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

/// A sum of singles whose last bit says whether anything was lost, so that it can be rounded again.
pub fn add_to_odd(b: &mut Builder, terms: [Value; 2]) -> Value {
    let [sum, error] = exact_sum(b, terms);
    let operands = [b.float(0.0), b.op(Op::FAbs, &[error])];
    let inexact = b.op(Op::FLt, &operands);
    let signs = b.op(Op::Xor, &[sum, error]);
    let inward = b.op_word(Op::SShr, signs, 31);
    let cut = b.op(Op::IAdd, &[sum, inward]);
    let odd = b.op_word(Op::Or, cut, 1);
    b.select(inexact, odd, sum)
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

/// Without AVX-512, lavapipe's `RoundEven` of a double takes ties toward zero. A sum that has no
/// room for a fraction rounds properly anywhere.
fn nearest_whole_double(b: &mut Builder, x: Value) -> Value {
    let (size, least_whole) = (b.op(Op::FAbs, &[x]), b.float_like(x, (1_u64 << 52) as f64));
    let sum = precise(b, Op::FAdd, &[size, least_whole]);
    let whole = precise(b, Op::FSub, &[sum, least_whole]);
    let (mut whole, high) = (Pair::of_double(b, whole), b.op(Op::High, &[x]));
    let sign = b.op_word(Op::And, high, SIGN);
    whole.high = b.op(Op::Or, &[whole.high, sign]);
    let (has_fraction, whole) = (b.op(Op::FLt, &[size, least_whole]), whole.to_double(b));
    b.select(has_fraction, whole, x)
}
