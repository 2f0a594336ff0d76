//! Video instructions. They take a byte, half or word of each source, compute without overflow,
//! and may then clamp the result and join it with a third source.

use shaderd_ir::arithmetic::{Pair, field, insert, is_negative, shift, test_order, word_if};
use shaderd_ir::{Builder, Op, Value};

use super::compare::write_outcome;
use super::multiply::high_product;
use super::operands::CC;
use super::{refuse_if, reserved};
use crate::decode::Instruction;
use crate::lift::{Lifted, Lifter};

const SIGNED_RESULT: u32 = 54;
const SATURATE: u32 = 55;

/// The second operation, of which the first four put the result into part of the third source.
const SECOND_OPERATION: u32 = 51;
const ACCUMULATE: u32 = 4;
const MINIMUM: u32 = 5;
const MAXIMUM: u32 = 6;

/// An integer of any size up to 64 bits.
#[derive(Clone, Copy)]
struct Number {
    pair: Pair,
    /// Whether the low word says all when it is read as unsigned, and as signed.
    fits: [bool; 2],
}

impl Number {
    fn new(b: &mut Builder, word: Value, bits: u32, signed: bool) -> Self {
        Self { pair: Pair::extend(b, word, signed), fits: [!signed, signed || bits < 32] }
    }

    fn wide(pair: Pair) -> Self {
        Self { pair, fits: [false; 2] }
    }

    /// Whether to read both low words as signed, if some reading suits both.
    fn common_sign(self, other: Self) -> Option<bool> {
        [false, true].into_iter().find(|&s| self.fits[usize::from(s)] && other.fits[usize::from(s)])
    }

    fn less(self, b: &mut Builder, other: Self) -> Value {
        let (x, y) = (self.pair, other.pair);
        if let Some(signed) = self.common_sign(other) {
            return b.op(if signed { Op::SLt } else { Op::ULt }, &[x.low, y.low]);
        }
        let tied = b.op(Op::IEq, &[x.high, y.high]);
        let (by_low, by_high) = (b.op(Op::ULt, &[x.low, y.low]), b.op(Op::SLt, &[x.high, y.high]));
        b.select(tied, by_low, by_high)
    }

    fn test(self, b: &mut Builder, test: u32, other: Self) -> Value {
        let mut equal = b.op(Op::IEq, &[self.pair.low, other.pair.low]);
        if self.common_sign(other).is_none() {
            let tied = b.op(Op::IEq, &[self.pair.high, other.pair.high]);
            equal = b.op(Op::BoolAnd, &[equal, tied]);
        }
        let less = self.less(b, other);
        test_order(b, test, less, equal)
    }

    fn extreme(self, b: &mut Builder, other: Self, greatest: bool) -> Self {
        if let Some(signed) = self.common_sign(other) {
            let ops = if signed { [Op::SMin, Op::SMax] } else { [Op::UMin, Op::UMax] };
            let word = b.op(ops[usize::from(greatest)], &[self.pair.low, other.pair.low]);
            return Self::new(b, word, 32, signed);
        }
        let takes_other = if greatest { self.less(b, other) } else { other.less(b, self) };
        Self::wide(Pair::select(b, takes_other, other.pair, self.pair))
    }

    fn clamped(self, b: &mut Builder, bits: u32, signed: bool) -> Self {
        let greatest = u32::MAX >> (32 - bits + u32::from(signed));
        let [least, greatest] = [if signed { !greatest } else { 0 }, greatest].map(|bound| {
            let word = b.word(bound);
            Self::new(b, word, bits, signed)
        });
        let word = self.extreme(b, least, true).extreme(b, greatest, false).pair.low;
        Self::new(b, word, bits, signed)
    }
}

fn part(b: &mut Builder, word: Value, selector: u32, signed: bool) -> Lifted<Number> {
    let (first, bits) = match selector {
        0..=3 => (8 * selector, 8),
        4 | 5 => (16 * (selector - 4), 16),
        6 => (0, 32),
        other => return Err(reserved("selector", other)),
    };
    let value = field(b, word, first, bits, signed);
    Ok(Number::new(b, value, bits, signed))
}

fn sources(l: &mut Lifter, i: Instruction) -> Lifted<[Number; 2]> {
    const LOW_HALF: u32 = 4;
    let x = l.read(i.a());
    let (y, selector) = if i.flag(50) {
        (l.read(i.register(20)), i.bits(28, 3))
    } else {
        (l.b.word(i.bits(20, 16)), LOW_HALF)
    };
    Ok([part(&mut l.b, x, i.bits(36, 3), i.flag(48))?, part(&mut l.b, y, selector, i.flag(49))?])
}

fn write(l: &mut Lifter, i: Instruction, result: Value) -> Lifted {
    refuse_if(i.flag(CC), ".CC")?;
    l.write(i.destination(), result);
    Ok(())
}

fn second_stage(l: &mut Lifter, i: Instruction, x: Number, signed: bool, clamp: bool) -> Lifted {
    let (operation, z) = (i.bits(SECOND_OPERATION, 3), l.read(i.register(39)));
    let b = &mut l.b;
    let place = [(16, 16), (0, 16), (0, 8), (16, 8)].get(operation as usize).copied();
    let x = if clamp { x.clamped(b, place.map_or(32, |(_, bits)| bits), signed) } else { x };
    let result = match (place, operation) {
        (Some((first, bits)), _) => insert(b, z, x.pair.low, first, bits),
        (_, ACCUMULATE) => b.op(Op::IAdd, &[x.pair.low, z]),
        (_, MINIMUM | MAXIMUM) => {
            let z = Number::new(b, z, 32, signed);
            x.extreme(b, z, operation == MAXIMUM).pair.low
        }
        _ => x.pair.low,
    };
    write(l, i, result)
}

fn finish(l: &mut Lifter, i: Instruction, x: Number) -> Lifted {
    second_stage(l, i, x, i.flag(SIGNED_RESULT), i.flag(SATURATE))
}

/// Both negated means neither, and one more.
fn add(b: &mut Builder, [x, y]: [Pair; 2], negated: [bool; 2]) -> Pair {
    let [x, y] = match negated {
        [false, false] => [x, y],
        [true, false] => [x.negated(b), y],
        [false, true] => [x, y.negated(b)],
        [true, true] => [x, Pair::constant(b, 1).plus(b, y)],
    };
    x.plus(b, y)
}

pub fn vadd(l: &mut Lifter, i: Instruction) -> Lifted {
    let terms = sources(l, i)?.map(|term| term.pair);
    let sum = add(&mut l.b, terms, [i.flag(57), i.flag(56)]);
    finish(l, i, Number::wide(sum))
}

pub fn vabsdiff(l: &mut Lifter, i: Instruction) -> Lifted {
    let terms = sources(l, i)?.map(|term| term.pair);
    let difference = add(&mut l.b, terms, [false, true]);
    let negative = is_negative(&mut l.b, difference.high);
    let distance = difference.negated_if(&mut l.b, negative);
    finish(l, i, Number::wide(distance))
}

pub fn vmnmx(l: &mut Lifter, i: Instruction) -> Lifted {
    let [x, y] = sources(l, i)?;
    let extreme = x.extreme(&mut l.b, y, i.flag(56));
    finish(l, i, extreme)
}

pub fn vset(l: &mut Lifter, i: Instruction) -> Lifted {
    let [x, y] = sources(l, i)?;
    let holds = x.test(&mut l.b, i.bits(54, 3), y);
    let bit = word_if(&mut l.b, holds, 1);
    let bit = Number::new(&mut l.b, bit, 1, false);
    second_stage(l, i, bit, false, false)
}

pub fn vsetp(l: &mut Lifter, i: Instruction) -> Lifted {
    let [x, y] = sources(l, i)?;
    let holds = x.test(&mut l.b, i.bits(43, 2) | i.bits(47, 1) << 2, y);
    write_outcome(l, i, holds)
}

pub fn vmad(l: &mut Lifter, i: Instruction) -> Lifted {
    let (factors, z) = (sources(l, i)?, l.read(i.register(39)));
    let (signs, negated) = ([i.flag(48), i.flag(49)], [i.flag(54), i.flag(53)]);
    let signed = signs != [false; 2] || negated[0] != negated[1];
    let needs_65_bits = signed && factors.iter().all(|factor| !factor.fits[1]);
    refuse_if(needs_65_bits && i.flag(SATURATE), ".SAT with two unsigned words and a negation")?;
    let (b, factors) = (&mut l.b, factors.map(|factor| factor.pair.low));
    let product = Pair { low: b.op(Op::IMul, &factors), high: high_product(b, factors, signs) };
    let terms = [product, Pair::extend(b, z, signed)];
    let sum = add(b, terms, negated);
    let count = match i.bits(51, 2) {
        scale @ 0..=2 => b.word([0, 7, 15][scale as usize]),
        other => return Err(reserved("scale", other)),
    };
    let op = if signed { Op::SShr } else { Op::UShr };
    let sum = Pair { low: sum.low_after_right(b, op, count), high: shift(b, op, sum.high, count) };
    let result = match (i.flag(SATURATE), signed) {
        (false, _) => sum.low,
        (true, true) => Number::wide(sum).clamped(b, 32, true).pair.low,
        (true, false) => {
            let too_big = b.op_word(Op::INe, sum.high, 0);
            let ones = b.mask(too_big);
            b.op(Op::Or, &[sum.low, ones])
        }
    };
    write(l, i, result)
}
