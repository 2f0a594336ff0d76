//! Integer multiplication.

use shaderd_ir::arithmetic::{field, has_bits, insert, is_negative, word_if};
use shaderd_ir::{Block, Builder, Op, Value};

use super::add::Addition;
use super::operands::{CC, CC_IMM32, immediate32, integers, write_integer};
use super::reserved;
use crate::decode::{Form, Instruction, Opcode};
use crate::lift::{Lifted, Lifter};

/// The high word of a product, of which each factor may be signed.
pub fn high_product(b: &mut Builder, factors: [Value; 2], signed: [bool; 2]) -> Value {
    if signed == [true; 2] {
        return b.op(Op::SMulHigh, &factors);
    }
    let unsigned = b.op(Op::UMulHigh, &factors);
    let Some(index) = signed.iter().position(|&signed| signed) else { return unsigned };
    let negative = is_negative(b, factors[index]);
    let excess = b.or_zero(negative, factors[1 - index]);
    b.op(Op::ISub, &[unsigned, excess])
}

pub fn imul(l: &mut Lifter, i: Instruction) -> Lifted {
    let (factors, high, cc) = match i.opcode {
        Opcode::Imul => (integers(l, i)?, 39, CC),
        _ => ([l.read(i.a()), immediate32(l, i)], 53, CC_IMM32),
    };
    let product = if i.flag(high) {
        high_product(&mut l.b, factors, [i.flag(high + 1), i.flag(high + 2)])
    } else {
        l.b.op(Op::IMul, &factors)
    };
    write_integer(l, i, product, cc)
}

pub fn imad(l: &mut Lifter, i: Instruction) -> Lifted {
    let (factors, addend, high, signed, mut addition);
    if i.opcode == Opcode::Imad {
        (factors, addend) = (integers(l, i)?, l.source_c(i)?);
        (high, signed) = (i.flag(54), [i.flag(48), i.flag(53)]);
        addition = Addition {
            negated: [i.flag(52), i.flag(51)],
            extended: i.flag(49),
            below: None,
            saturate: i.flag(50),
            sets_flags: i.flag(CC),
        };
    } else {
        (factors, addend) = ([l.read(i.a()), immediate32(l, i)], l.read(i.destination()));
        (high, signed) = (i.flag(53), [i.flag(54), i.flag(57)]);
        let negated = [i.flag(56), i.flag(55)];
        addition = Addition { negated, sets_flags: i.flag(CC_IMM32), ..Addition::default() };
    }
    let mut product = l.b.op(Op::IMul, &factors);
    if high {
        addition.below = Some(product);
        product = high_product(&mut l.b, factors, signed);
    }
    addition.write(l, i, [product, addend])
}

/// The fields of `XMAD` that each form puts elsewhere.
struct Xmad {
    upper_b: bool,
    shift_product: bool,
    /// The result's high half is the second source's low one.
    merge: bool,
    extended: bool,
    addend_mode: u32,
}

impl Xmad {
    fn of(i: Instruction) -> Self {
        match i.form {
            Form::Constant | Form::ConstantC => Self {
                upper_b: i.flag(52),
                shift_product: i.form == Form::Constant && i.flag(55),
                merge: i.form == Form::Constant && i.flag(56),
                extended: i.flag(54),
                addend_mode: i.bits(50, 2),
            },
            _ => Self {
                upper_b: i.form == Form::Register && i.flag(35),
                shift_product: i.flag(36),
                merge: i.flag(37),
                extended: i.flag(38),
                addend_mode: i.bits(50, 3),
            },
        }
    }
}

/// What the last few unsigned `XMAD`s made of a low half, so that the one which completes a product
/// of words need not build its own part and have it folded.
#[derive(Default)]
pub struct PartialProducts {
    recent: [Option<Partial>; 8],
    next: usize,
}

#[derive(Clone, Copy)]
struct Partial {
    block: Block,
    result: Value,
    factors: [Value; 2],
    /// `None` if it took the second factor's high half and no addend, and merged its low half in.
    addend: Option<Value>,
}

impl PartialProducts {
    fn note(&mut self, partial: Partial) {
        self.recent[self.next] = Some(partial);
        self.next = (self.next + 1) % self.recent.len();
    }

    /// The factor of `x` and the addend, if `low` is the sum of their low halves' product and
    /// `merged` the other part. Without that, the factor must be `merged` itself.
    fn find(
        &self,
        block: Block,
        [x, merged, low]: [Value; 3],
        is_merged: bool,
    ) -> Option<[Value; 2]> {
        let made = |result| {
            let recent = self.recent.iter().flatten();
            recent.filter(move |it| it.result == result && it.factors[0] == x && it.block == block)
        };
        let y = if is_merged {
            made(merged).find(|it| it.addend.is_none())?.factors[1]
        } else {
            merged
        };
        made(low).find_map(|it| Some([y, it.addend.filter(|_| it.factors[1] == y)?]))
    }
}

/// Multiplies two halves and adds a word.
pub fn xmad(l: &mut Lifter, i: Instruction) -> Lifted {
    let fields = Xmad::of(i);
    let [x, y] = match i.form {
        Form::Immediate => [l.read(i.a()), l.b.word(i.bits(20, 16))],
        _ => integers(l, i)?,
    };
    let z = l.source_c(i)?;
    let (block, b) = (l.b.block(), &mut l.b);
    let is_plain = i.bits(48, 2) == 0 && !(fields.extended || i.flag(CC));
    let shape = is_plain.then_some((
        i.flag(53),
        fields.upper_b,
        fields.shift_product,
        fields.merge,
        fields.addend_mode,
    ));
    let whole = match shape {
        Some((true, true, true, false, 4)) => l.registers.products.find(block, [x, y, z], true),
        Some((true, false, true, false, 0)) if i.form == Form::Immediate => {
            l.registers.products.find(block, [x, y, z], false)
        }
        _ => None,
    };
    if let Some([y, addend]) = whole {
        let product = b.op(Op::IMul, &[x, y]);
        let sum = b.op(Op::IAdd, &[product, addend]);
        l.write(i.destination(), sum);
        return Ok(());
    }

    let factors = [(x, i.flag(53), i.flag(48)), (y, fields.upper_b, i.flag(49))]
        .map(|(word, upper, signed)| field(b, word, 16 * u32::from(upper), 16, signed));
    let product = b.op(Op::IMul, &factors);
    let product = if fields.shift_product { b.op_word(Op::Shl, product, 16) } else { product };
    let addend = match fields.addend_mode {
        0 => z,
        1 => field(b, z, 0, 16, false),
        2 => field(b, z, 16, 16, false),
        // CSFU: makes up for the signs that the partial products of a signed multiply lose.
        3 => [(factors[0], y), (factors[1], x)].into_iter().fold(z, |sum, (factor, other)| {
            let conditions = [is_negative(b, factor), has_bits(b, other, 0xffff)];
            let borrows = b.op(Op::BoolAnd, &conditions);
            let borrow = word_if(b, borrows, 1 << 16);
            b.op(Op::ISub, &[sum, borrow])
        }),
        4 => {
            let cross = b.op_word(Op::Shl, y, 16);
            b.op(Op::IAdd, &[cross, z])
        }
        other => return Err(reserved("addend mode", other)),
    };
    let addition =
        Addition { extended: fields.extended, sets_flags: i.flag(CC), ..Addition::default() };
    let sum = addition.compute(l, [product, addend])?;
    let result = if fields.merge { insert(&mut l.b, sum, y, 16, 16) } else { sum };
    let partial = |addend| Partial { block, result, factors: [x, y], addend };
    match shape {
        Some((false, false, false, false, 0)) => l.registers.products.note(partial(Some(z))),
        Some((false, true, false, true, 0)) if l.b.function.bits(z) == Some(0) => {
            l.registers.products.note(partial(None))
        }
        _ => {}
    }
    l.write(i.destination(), result);
    Ok(())
}
