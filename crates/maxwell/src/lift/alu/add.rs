//! Integer addition, with carries in and out.

use shaderd_ir::arithmetic::{Pair, apply_if, field, is_negative, word_if};
use shaderd_ir::{Builder, Op, Value};

use super::operands::{CC, CC_IMM32, either, immediate32, integers, is_zero, set_flags};
use super::{refuse_if, reserved};
use crate::decode::{Form, Instruction, Opcode, Predicate};
use crate::lift::registers::Flag;
use crate::lift::{Lifted, Lifter};

/// What the hardware's adder computes: two words, each perhaps inverted, and a carry.
#[derive(Clone, Copy)]
pub struct Sum {
    value: Value,
    terms: [Value; 2],
    inverted: [bool; 2],
    carry_in: Value,
}

impl Sum {
    fn new(b: &mut Builder, terms: [Value; 2], inverted: [bool; 2], carry_in: Value) -> Self {
        let [x, y] = terms;
        let value = match (inverted, b.function.bits(carry_in)) {
            ([false, true], Some(1)) => b.op(Op::ISub, &[x, y]),
            ([false, false], Some(0)) => b.op(Op::IAdd, &terms),
            ([true, false], Some(1)) => b.op(Op::ISub, &[y, x]),
            _ => {
                let inputs = inputs(b, terms, inverted);
                let operands = [b.op(Op::IAdd, &inputs), word_if(b, carry_in, 1)];
                b.op(Op::IAdd, &operands)
            }
        };
        Self { value, terms, inverted, carry_in }
    }

    fn carry(self, b: &mut Builder) -> Value {
        let [x, _] = inputs(b, self.terms, self.inverted);
        either(b, self.carry_in, [Op::ULe, Op::ULt], [self.value, x])
    }

    fn overflow(self, b: &mut Builder) -> Value {
        let changed = inputs(b, self.terms, self.inverted).map(|x| b.op(Op::Xor, &[x, self.value]));
        let both = b.op(Op::And, &changed);
        is_negative(b, both)
    }
}

impl Lifter<'_, '_> {
    /// Writes the flags that were put off. It must come before any branch or guard.
    pub(in crate::lift) fn settle_flags(&mut self) {
        if let Some(sum) = self.registers.flagged_sum.take() {
            let b = &mut self.b;
            let values =
                [b.op_word(Op::IEq, sum.value, 0), is_negative(b, sum.value), sum.overflow(b)];
            for (flag, value) in [Flag::Zero, Flag::Sign, Flag::Overflow].into_iter().zip(values) {
                self.set_flag(flag, value);
            }
        }
    }
}

fn inputs(b: &mut Builder, terms: [Value; 2], inverted: [bool; 2]) -> [Value; 2] {
    [0, 1].map(|index| apply_if(b, inverted[index], Op::Not, terms[index]))
}

/// The modifiers of an instruction that ends in an addition.
#[derive(Clone, Copy, Default)]
pub struct Addition {
    /// Both at once mean `.PO`: neither, and one more.
    pub negated: [bool; 2],
    /// `.X`: this is a higher word, so the carry flag comes in, and negation only inverts.
    pub extended: bool,
    /// The word below the first term, if that is the high half of what is negated.
    pub below: Option<Value>,
    pub saturate: bool,
    pub sets_flags: bool,
}

impl Addition {
    #[inline]
    pub fn compute(self, l: &mut Lifter, terms: [Value; 2]) -> Lifted<Value> {
        let plus_one = self.negated == [true; 2];
        if self.negated == [false; 2] && !(self.extended || self.saturate || self.sets_flags) {
            return Ok(l.b.op(Op::IAdd, &terms));
        }
        refuse_if(plus_one && self.extended, ".PO with .X")?;
        let carry_in = match self.below {
            _ if self.extended => l.flag(Flag::Carry),
            Some(low) if self.negated == [true, false] => l.b.op_word(Op::IEq, low, 0),
            _ => l.b.bool(self.negated != [false; 2]),
        };
        let b = &mut l.b;
        let sum = Sum::new(b, terms, if plus_one { [false; 2] } else { self.negated }, carry_in);
        let mut value = sum.value;
        if self.saturate {
            let wrong_sign = b.op_word(Op::SShr, value, 31);
            let (overflow, limit) = (sum.overflow(b), b.op_word(Op::Xor, wrong_sign, 1 << 31));
            value = b.select(overflow, limit, value);
        }
        if self.sets_flags
            && !(self.saturate || self.extended || l.registers.predication.guard.is_some())
        {
            let carry = sum.carry(b);
            l.registers.flagged_sum = None;
            l.set_flag(Flag::Carry, carry);
            l.registers.flagged_sum = Some(sum);
        } else if self.sets_flags {
            let (sign, carry, overflow) = (is_negative(b, value), sum.carry(b), sum.overflow(b));
            let zero = is_zero(l, value, self.extended);
            set_flags(l, [zero, sign, carry, overflow]);
        }
        Ok(value)
    }

    pub fn write(self, l: &mut Lifter, i: Instruction, terms: [Value; 2]) -> Lifted {
        let value = self.compute(l, terms)?;
        l.write(i.destination(), value);
        Ok(())
    }
}

pub fn iadd(l: &mut Lifter, i: Instruction) -> Lifted {
    let terms = integers(l, i)?;
    let addition = Addition {
        negated: [i.flag(49), i.flag(48)],
        extended: i.flag(43),
        below: None,
        saturate: i.flag(50),
        sets_flags: i.flag(CC),
    };
    addition.write(l, i, terms)
}

pub fn iadd32i(l: &mut Lifter, i: Instruction) -> Lifted {
    let terms = [l.read(i.a()), immediate32(l, i)];
    let addition = Addition {
        negated: [i.flag(56), i.flag(55)],
        extended: i.flag(53),
        below: None,
        saturate: i.flag(54),
        sets_flags: i.flag(CC_IMM32),
    };
    addition.write(l, i, terms)
}

pub fn iscadd(l: &mut Lifter, i: Instruction) -> Lifted {
    let ([index, base], scale, negated, cc) = match i.opcode {
        Opcode::Iscadd => (integers(l, i)?, i.bits(39, 5), [i.flag(49), i.flag(48)], CC),
        _ => ([l.read(i.a()), immediate32(l, i)], i.bits(53, 5), [false; 2], CC_IMM32),
    };
    let scaled = l.b.op_word(Op::Shl, index, scale);
    Addition { negated, sets_flags: i.flag(cc), ..Addition::default() }.write(l, i, [scaled, base])
}

pub fn lea(l: &mut Lifter, i: Instruction) -> Lifted {
    let [index, base] = integers(l, i)?;
    let scaled = l.b.op_word(Op::Shl, index, i.bits(39, 5));
    address_addition(i, 45)?.write(l, i, [scaled, base])
}

pub fn lea_hi(l: &mut Lifter, i: Instruction) -> Lifted {
    let (scale, negate) = match i.form {
        Form::Constant => (i.bits(51, 5), 56),
        _ => (i.bits(28, 5), 37),
    };
    let [low, base] = integers(l, i)?;
    let (index, scale) = (Pair { low, high: l.source_c(i)? }, l.b.word(scale));
    let scaled = index.high_after_left(&mut l.b, scale);
    let below = i.flag(negate).then(|| l.b.op(Op::Shl, &[low, scale]));
    Addition { below, ..address_addition(i, negate)? }.write(l, i, [scaled, base])
}

/// `.X` is the bit after `negate`.
fn address_addition(i: Instruction, negate: u32) -> Lifted<Addition> {
    refuse_if(i.predicate(48).index != Predicate::TRUE.index, "a predicate result")?;
    Ok(Addition {
        negated: [i.flag(negate), false],
        extended: i.flag(negate + 1),
        sets_flags: i.flag(CC),
        ..Addition::default()
    })
}

pub fn iadd3(l: &mut Lifter, i: Instruction) -> Lifted {
    let [x, y] = integers(l, i)?;
    let mut terms = [x, y, l.source_c(i)?];
    let (negated, extended) = ([51, 50, 49].map(|bit| i.flag(bit)), i.flag(48));
    let mut shift = 0;
    if i.form == Form::Register {
        shift = i.bits(37, 2);
        for (term, first) in terms.iter_mut().zip([35, 33, 31]) {
            *term = match i.bits(first, 2) {
                0 => *term,
                half @ (1 | 2) => field(&mut l.b, *term, 16 * (half - 1), 16, false),
                other => return Err(reserved("half", other)),
            };
        }
    }
    if shift == 0 && (extended || i.flag(CC)) {
        return add_with_two_carries(l, i, terms, negated, extended);
    }
    refuse_if(extended && shift == 1, ".RS with .X")?;
    let carry_in = if extended { l.flag(Flag::Carry) } else { l.b.bool(false) };
    let b = &mut l.b;
    let [x, y, z] = [0, 1, 2].map(|index| apply_if(b, negated[index], Op::INeg, terms[index]));
    let first = Sum::new(b, [x, y], [false; 2], carry_in);
    let shifted = match shift {
        0 => first.value,
        1 => {
            let carry = first.carry(b);
            let parts = [b.op_word(Op::UShr, first.value, 16), word_if(b, carry, 1 << 16)];
            b.op(Op::Or, &parts)
        }
        2 => b.op_word(Op::Shl, first.value, 16),
        other => return Err(reserved("shift", other)),
    };
    Addition { sets_flags: i.flag(CC), ..Addition::default() }.write(l, i, [shifted, z])
}

/// Three words can carry twice. The second carry is kept as zero and sign together, which no
/// other integer result sets, so that `IADD3.X` can follow any addition.
fn add_with_two_carries(
    l: &mut Lifter,
    i: Instruction,
    [x, y, z]: [Value; 3],
    negated: [bool; 3],
    extended: bool,
) -> Lifted {
    let carries_in = if extended {
        let marks = [l.flag(Flag::Zero), l.flag(Flag::Sign)];
        [l.flag(Flag::Carry), l.b.op(Op::BoolAnd, &marks)]
    } else {
        refuse_if(negated == [true; 3], ".CC with three negated terms")?;
        let [x, y, z] = negated;
        [l.b.bool(x || y), l.b.bool(z || x && y)]
    };
    let b = &mut l.b;
    let first = Sum::new(b, [x, y], [negated[0], negated[1]], carries_in[0]);
    let second = Sum::new(b, [first.value, z], [false, negated[2]], carries_in[1]);
    if i.flag(CC) {
        let carries = [first.carry(b), second.carry(b)];
        let [carry, twice] = [Op::BoolOr, Op::BoolAnd].map(|op| b.op(op, &carries));
        let overflows = [first.overflow(b), second.overflow(b)];
        let (overflow, sign) = (b.op(Op::BoolXor, &overflows), is_negative(b, second.value));
        let zero = is_zero(l, second.value, extended);
        let [zero, sign] = [zero, sign].map(|flag| l.b.op(Op::BoolOr, &[flag, twice]));
        set_flags(l, [zero, sign, carry, overflow]);
    }
    l.write(i.destination(), second.value);
    Ok(())
}
