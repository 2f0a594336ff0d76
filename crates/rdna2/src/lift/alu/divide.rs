//! The steps around a division by Newton's method, which keep its terms in the normal range.

use shaderd_ir::arithmetic::{is_double, precise};
use shaderd_ir::{Builder, Op, Value};

use super::exponent::{Layout, top_word, with_sign};
use super::lane::{Lane, Rule};
use super::operands::{result_type, sources, write_result};
use crate::decode::{Instruction, Operand, Vector};
use crate::lift::{Lifted, Lifter};

pub fn rule(opcode: Vector) -> Option<Rule> {
    use Vector::*;
    matches!(opcode, v_div_fixup_f16 | v_div_fixup_f32 | v_div_fixup_f64).then_some(fix_up)
}

/// Distances between biased exponents.
struct Range {
    bias: u32,
    /// What is scaled, is scaled by this power of two.
    step: u32,
    /// A quotient of this exponent is near overflow.
    huge: u32,
    /// A numerator up to this one leaves denormal remainders.
    tiny: u32,
    /// A quotient this far below 1 is lost entirely.
    lost: u32,
}

impl Range {
    fn of(b: &Builder, x: Value) -> Self {
        let bias = Layout::of(b, x).bias;
        if is_double(b, x) {
            Self { bias, step: 128, huge: 768, tiny: 53, lost: 1075 }
        } else {
            Self { bias, step: 64, huge: 96, tiny: 23, lost: 150 }
        }
    }

    /// The factors that scale up, down, and not at all.
    fn factors(&self, b: &mut Builder, like: Value) -> [Value; 3] {
        let up = f64::from_bits(u64::from(1023 + self.step) << 52);
        [up, up.recip(), 1.0].map(|factor| b.float_like(like, factor))
    }
}

fn exponents(b: &mut Builder, floats: [Value; 2]) -> [Value; 2] {
    floats.map(|x| Layout::of(b, x).exponent(b, x))
}

fn either_is(b: &mut Builder, tests: [(Value, f64); 2]) -> Value {
    let tests = tests.map(|(x, value)| {
        let operands = [b.op(Op::FAbs, &[x]), b.float_like(x, value)];
        b.op(Op::FEq, &operands)
    });
    b.op(Op::BoolOr, &tests)
}

/// The first source is one of the other two. The mask says that the quotient comes out scaled.
pub fn scale_operand(l: &mut Lifter, i: Instruction) -> Lifted {
    let [x, denominator, numerator] = sources(l, i)?;
    let b = &mut l.b;
    let range = Range::of(b, x);
    let [up, down, one] = range.factors(b, x);
    let [below, above] = exponents(b, [denominator, numerator]);
    let gap = b.op(Op::ISub, &[above, below]);
    let [is_denominator, is_numerator] = [denominator, numerator].map(|y| b.op(Op::FEq, &[x, y]));
    let [huge, least_large] = [range.huge, 2 * range.bias - 1].map(|bound| b.word(bound));
    let reciprocal_vanishes = b.op(Op::ULe, &[least_large, below]);
    let quotient_vanishes = b.op_word(Op::SLe, gap, (range.bias - 1).wrapping_neg());
    let both_vanish = b.op(Op::BoolAnd, &[reciprocal_vanishes, quotient_vanishes]);
    let (has_zero, nan) =
        (either_is(b, [(denominator, 0.0), (numerator, 0.0)]), b.float_like(x, f64::NAN));

    // The first that holds decides the factor, and whether only one operand is scaled.
    let cases = [
        (has_zero, nan, false),
        (b.op(Op::SLe, &[huge, gap]), b.select(is_denominator, up, one), true),
        (b.op_word(Op::IEq, below, 0), up, false),
        (both_vanish, b.select(is_denominator, down, one), true),
        (reciprocal_vanishes, down, false),
        (quotient_vanishes, b.select(is_numerator, up, one), true),
        (b.op_word(Op::ULe, above, range.tiny), up, false),
    ];
    let (mut factor, mut scaled) = (one, b.bool(false));
    for (holds, its_factor, one_sided) in cases.into_iter().rev() {
        let one_sided = b.bool(one_sided);
        factor = b.select(holds, its_factor, factor);
        scaled = b.select(holds, one_sided, scaled);
    }
    let result = precise(b, Op::FMul, &[x, factor]);
    write_result(l, i, result)?;
    l.write_mask(i.carry_out().unwrap_or(Operand::Null), scaled);
    Ok(())
}

/// The addend is the quotient so far, so its size shows which way it was scaled.
pub fn scaled_multiply_add(l: &mut Lifter, i: Instruction) -> Lifted {
    let (operands, scaled) = (sources::<3>(l, i)?, l.read_mask(i.source(3))?);
    let (b, quotient) = (&mut l.b, operands[2]);
    let sum = l.mode.rounding(result_type(i)).multiply_add(b, operands);
    let range = Range::of(b, sum);
    let [up, down, one] = range.factors(b, sum);
    let exponent = Layout::of(b, quotient).exponent(b, quotient);
    let is_small = b.op_word(Op::ULe, exponent, range.bias);
    let factor = b.select(is_small, down, up);
    let factor = b.select(scaled, factor, one);
    let result = precise(b, Op::FMul, &[sum, factor]);
    write_result(l, i, result)
}

/// Gives the quotient its sign, and replaces it where the method cannot work.
fn fix_up(a: &mut Lane, [quotient, denominator, numerator]: [Value; 3]) -> Value {
    let b = &mut *a.b;
    let [zero, infinity, nan] = [0.0, f64::INFINITY, f64::NAN].map(|x| b.float_like(quotient, x));
    let [below, above] = exponents(b, [denominator, numerator]);
    let (gap, lost) = (b.op(Op::ISub, &[above, below]), Range::of(b, quotient).lost);
    let underflows = b.op_word(Op::SLt, gap, lost.wrapping_neg());
    let is_zero = either_is(b, [(denominator, f64::INFINITY), (numerator, 0.0)]);
    let is_infinite = either_is(b, [(denominator, 0.0), (numerator, f64::INFINITY)]);
    // Sound operands give a NaN only by overflowing on the way.
    let overflowed = b.op(Op::IsNan, &[quotient]);
    let cases =
        [(overflowed, infinity), (underflows, zero), (is_zero, zero), (is_infinite, infinity)];
    let size =
        cases.into_iter().fold(quotient, |size, (holds, value)| b.select(holds, value, size));
    let tops = [denominator, numerator].map(|x| top_word(b, x));
    let sign = b.op(Op::Xor, &tops);
    let number = with_sign(b, size, sign);

    let undefined = b.op(Op::BoolAnd, &[is_zero, is_infinite]);
    let invalid = [denominator, numerator].into_iter().fold(undefined, |invalid, x| {
        let is_nan = b.op(Op::IsNan, &[x]);
        b.op(Op::BoolOr, &[invalid, is_nan])
    });
    b.select(invalid, nan, number)
}
