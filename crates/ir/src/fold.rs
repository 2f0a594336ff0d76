//! Constant folding and algebraic identities. No rule changes a defined result.

use crate::eval::{evaluate, to_double};
use crate::{Builder, Effect, Form, Function, Op, Type, Value};

const ONES: u64 = u32::MAX as u64;

/// A simpler value for the instruction, for which others may have been appended.
#[inline(always)]
pub(crate) fn fold(
    b: &mut Builder,
    op: Op,
    ty: Type,
    imm: u64,
    operands: &[Value],
) -> Option<Value> {
    if op.effect() != Effect::Pure {
        return None;
    }
    let is_constant = |value: &Value| b.function[*value].op == Op::Const;
    if operands.iter().all(is_constant)
        && let Some(bits) = constant_result(b.function, op, ty, operands)
    {
        return Some(b.constant(ty, bits));
    }
    match *operands {
        [x] => unary(b, op, imm, x),
        [x, y] => pair(b, op, ty, imm, x, y),
        [condition, x, y] if op == Op::Select => select(b, condition, x, y),
        // The offset can only be 0.
        [x, _, width] if matches!(op, Op::UBitExtract | Op::SBitExtract) => {
            (b.function.bits(width) == Some(32)).then_some(x)
        }
        _ => None,
    }
}

/// Few pairs fold. Each rule needs equal operands, or one whose operation is listed here.
#[inline(always)]
fn pair(b: &mut Builder, op: Op, ty: Type, imm: u64, x: Value, y: Value) -> Option<Value> {
    let is_telling = |value: Value| {
        matches!(
            b.function[value].op,
            Op::Const | Op::Select | Op::Shl | Op::UMin | Op::INeg | Op::FNeg | Op::Low
        )
    };
    if x == y || is_telling(x) || is_telling(y) { telling_pair(b, op, ty, imm, x, y) } else { None }
}

fn telling_pair(b: &mut Builder, op: Op, ty: Type, imm: u64, x: Value, y: Value) -> Option<Value> {
    let (x, y) = if b.function.bits(x).is_some() && op.is_commutative() { (y, x) } else { (x, y) };
    let by_constant = b.function.bits(y).and_then(|bits| with_constant(b, op, x, y, bits));
    by_constant.or_else(|| binary(b, op, ty, imm, x, y))
}

#[inline(never)]
fn constant_result(f: &Function, op: Op, ty: Type, operands: &[Value]) -> Option<u64> {
    let mut bits = [0; 4];
    for (slot, &operand) in bits.iter_mut().zip(operands) {
        *slot = f.bits(operand)?;
    }
    // These differ between maths libraries, and output must not depend on the machine.
    if matches!(
        op,
        Op::Exp2
            | Op::Log2
            | Op::Sin
            | Op::Cos
            | Op::Tan
            | Op::Asin
            | Op::Acos
            | Op::Atan
            | Op::Sinh
            | Op::Cosh
            | Op::Tanh
    ) {
        return None;
    }
    let operand_type = f[*operands.first()?].ty;
    let result = evaluate(op, ty, operand_type, bits)?;

    // Whether a denormal is flushed is for the device to say, and so are a NaN's bits.
    let is_float = |form| matches!(form, Form::Float | Form::F16 | Form::F32 | Form::F64);
    let only_moves_bits =
        matches!(op, Op::Pack | Op::Low | Op::High | Op::HalfOfBits | Op::BitsOfHalf);
    let reads_denormal =
        is_float(op.operands()[0]) && bits.iter().any(|&x| is_denormal(operand_type, x));
    let gives_oddity =
        is_float(op.result()) && (is_denormal(ty, result) || to_double(ty, result).is_nan());
    (only_moves_bits || !(reads_denormal || gives_oddity)).then_some(result)
}

fn is_denormal(ty: Type, bits: u64) -> bool {
    match ty {
        Type::B16 => {
            half::f16::from_bits(bits as u16).classify() == std::num::FpCategory::Subnormal
        }
        Type::B64 => f64::from_bits(bits).is_subnormal(),
        _ => f32::from_bits(bits as u32).is_subnormal(),
    }
}

fn unary(b: &mut Builder, op: Op, imm: u64, x: Value) -> Option<Value> {
    let inner = b.function[x].op;
    let operand = |index: usize| b.function.operands(x)[index];
    Some(match (op, inner) {
        (Op::Extract, Op::Vector) => operand(imm as usize),
        (Op::Low, Op::Pack) | (Op::HalfOfBits, Op::BitsOfHalf) => operand(0),
        (Op::High, Op::Pack) => operand(1),
        (Op::BoolNot | Op::Not | Op::INeg | Op::FNeg, _) if inner == op => operand(0),
        (Op::FAbs | Op::Saturate, _) if inner == op => x,
        (Op::FAbs, Op::FNeg) => b.op(Op::FAbs, &[operand(0)]),
        (Op::BoolNot, _) => b.op(opposite(inner)?, &[operand(1), operand(0)]),
        (Op::Not, _) => {
            let condition = b.op(Op::BoolNot, &[as_mask(b.function, x)?]);
            b.mask(condition)
        }
        _ => return None,
    })
}

/// The comparison that, with its operands swapped, gives the other answer.
fn opposite(comparison: Op) -> Option<Op> {
    const PAIRS: [[Op; 2]; 4] =
        [[Op::IEq, Op::INe], [Op::ULt, Op::ULe], [Op::SLt, Op::SLe], [Op::FEq, Op::FNe]];
    let [first, second] = PAIRS.into_iter().find(|pair| pair.contains(&comparison))?;
    Some(if comparison == first { second } else { first })
}

/// `x op y`, where `y` is the constant `bits`.
fn with_constant(b: &mut Builder, op: Op, x: Value, y: Value, bits: u64) -> Option<Value> {
    Some(match (op, bits) {
        (Op::IAdd | Op::ISub | Op::Or | Op::Xor | Op::Shl | Op::UShr | Op::SShr | Op::UMax, 0)
        | (Op::BoolOr | Op::BoolXor, 0)
        | (Op::IMul | Op::UDiv | Op::BoolAnd, 1) => x,
        (Op::IMul | Op::And | Op::BoolAnd, 0) | (Op::BoolOr, 1) | (Op::Or, ONES) => y,
        (Op::BoolXor, 1) => b.op(Op::BoolNot, &[x]),
        (Op::UDiv, _) if bits.is_power_of_two() => b.op_word(Op::UShr, x, bits.ilog2()),
        (Op::URem, _) if bits.is_power_of_two() => b.op_word(Op::And, x, bits as u32 - 1),
        (Op::And, _) if (bits + 1).is_power_of_two() && upper_bound(b.function, x) <= bits => x,
        (Op::UMin, _) if upper_bound(b.function, x) <= bits => x,
        (Op::ULt, _) if upper_bound(b.function, x) < bits => b.bool(true),
        (Op::IAdd | Op::IMul | Op::And | Op::Or | Op::Xor, _) if b.function[x].op == op => {
            let (rest, inner) = split_constant(b.function, x)?;
            // Going on past a second constant would recurse as deep as the guest's chain.
            if b.function[rest].op == op && split_constant(b.function, rest).is_some() {
                return None;
            }
            let combined = b.op_word(op, y, inner as u32);
            b.op(op, &[rest, combined])
        }
        (Op::Shl | Op::UShr, 16) => {
            let [low, high] = as_halves(b.function, x)?;
            if op == Op::Shl {
                b.append(op, Type::B32, 0, &[low, y])
            } else {
                b.op_word(Op::And, high, 0xffff)
            }
        }
        (Op::IEq | Op::INe, _) => {
            let (condition, choices) = as_choice(b.function, x)?;
            match choices.map(|choice| (choice == bits) == (op == Op::IEq)) {
                [true, false] => condition,
                [false, true] => b.op(Op::BoolNot, &[condition]),
                [same, _] => b.bool(same),
            }
        }
        _ => return None,
    })
}

fn binary(b: &mut Builder, op: Op, ty: Type, imm: u64, x: Value, y: Value) -> Option<Value> {
    let f = &*b.function;
    let inner = |value: Value, op: Op| (f[value].op == op).then(|| f.operands(value)[0]);
    match op {
        Op::And | Op::Or | Op::BoolAnd | Op::BoolOr | Op::UMin | Op::UMax | Op::SMin | Op::SMax
            if x == y =>
        {
            Some(x)
        }
        Op::Xor | Op::ISub | Op::BoolXor | Op::INe | Op::ULt | Op::SLt if x == y => {
            Some(b.constant(ty, 0))
        }
        Op::IEq | Op::ULe | Op::SLe if x == y => Some(b.bool(true)),
        Op::IAdd | Op::FAdd => {
            let (negate, subtract) =
                if op == Op::IAdd { (Op::INeg, Op::ISub) } else { (Op::FNeg, Op::FSub) };
            match inner(y, negate).map(|y| [x, y]).or_else(|| Some([y, inner(x, negate)?])) {
                Some(operands) => Some(b.inst(subtract, ty, imm, &operands)),
                None if op == Op::IAdd => [[x, y], [y, x]].into_iter().find_map(|[x, y]| {
                    rejoined(b.function, x, y).or_else(|| join_products(b, x, y))
                }),
                None => None,
            }
        }
        Op::Pack => inner(x, Op::Low).filter(|&whole| inner(y, Op::High) == Some(whole)),
        Op::And | Op::Or | Op::Xor => logic_on_masks(b, op, x, y),
        _ => None,
    }
}

/// The word of which these are the two parts, split at a bit or at a bound.
fn rejoined(f: &Function, first: Value, second: Value) -> Option<Value> {
    let op = Some(f[first].op).filter(|op| matches!(op, Op::Shl | Op::UMin))?;
    let (inner, at) = split_constant(f, first)?;
    if op == Op::UMin {
        let raised = operand_beside(f, second, Op::ISub, at)?;
        return operand_beside(f, raised, Op::UMax, at).filter(|&whole| whole == inner);
    }
    (at < 32 && f.operands(first)[0] == inner).then_some(())?;
    let whole = operand_beside(f, second, Op::And, (1 << at) - 1)?;
    let is_upper_part = |shift| operand_beside(f, inner, shift, at) == Some(whole);
    [Op::UShr, Op::SShr].into_iter().any(is_upper_part).then_some(whole)
}

/// Some guests multiply words half by half. This joins `(upper * p) << 16` with `lower * q`, alone
/// or in a sum, where `p` and `q` agree in their low halves, which are all that the shift keeps.
fn join_products(b: &mut Builder, shifted: Value, rest: Value) -> Option<Value> {
    let f = &*b.function;
    let cross = operand_beside(f, shifted, Op::Shl, 16).filter(|&it| f[it].op == Op::IMul)?;
    let alone = std::iter::once([rest, Value::ABSENT]);
    let (upper, lower, q, addend) =
        alone.chain(both_ways(f, rest, Op::IAdd)).find_map(|[product, addend]| {
            both_ways(f, cross, Op::IMul).find_map(|[upper, p]| {
                let [lower, q] = both_ways(f, product, Op::IMul)
                    .find(|&[lower, q]| same_low_half(f, p, q) && make_a_word(f, upper, lower))?;
                Some((upper, lower, q, addend))
            })
        })?;
    let whole = match (f.bits(upper), f.bits(lower)) {
        (Some(upper), Some(lower)) => b.word(((upper << 16) + lower) as u32),
        _ => f.operands(upper)[0],
    };
    let product = b.op(Op::IMul, &[whole, q]);
    // Folding the sum again would recurse as deep as the guest's chain.
    Some(if addend == Value::ABSENT {
        product
    } else {
        b.append(Op::IAdd, Type::B32, 0, &[product, addend])
    })
}

fn same_low_half(f: &Function, p: Value, q: Value) -> bool {
    let unmasked = |value| operand_beside(f, value, Op::And, 0xffff).unwrap_or(value);
    unmasked(p) == unmasked(q)
        || f.bits(p).zip(f.bits(q)).is_some_and(|(p, q)| p as u16 == q as u16)
}

/// Whether they are constants, or the halves of one value.
fn make_a_word(f: &Function, upper: Value, lower: Value) -> bool {
    match operand_beside(f, upper, Op::UShr, 16) {
        Some(whole) => operand_beside(f, lower, Op::And, 0xffff) == Some(whole),
        None => f.bits(upper).is_some() && f.bits(lower).is_some(),
    }
}

/// The operands of a commutative `op` in both orders, or nothing if `value` is something else.
fn both_ways(f: &Function, value: Value, op: Op) -> impl Iterator<Item = [Value; 2]> {
    let operands = (f[value].op == op).then(|| f.operands(value));
    operands.into_iter().flat_map(|pair| [[pair[0], pair[1]], [pair[1], pair[0]]])
}

/// The `x` of a `value` that is `x op constant`.
fn operand_beside(f: &Function, value: Value, op: Op, constant: u64) -> Option<Value> {
    let (true, &[x, y]) = (f[value].op == op, f.operands(value)) else { return None };
    let is_swapped = || op.is_commutative() && f.bits(x) == Some(constant);
    if f.bits(y) == Some(constant) { Some(x) } else { is_swapped().then_some(y) }
}

/// The two words whose low halves make up `value`.
fn as_halves(f: &Function, value: Value) -> Option<[Value; 2]> {
    let (Op::BitInsert, &[low, high, offset, width]) = (f[value].op, f.operands(value)) else {
        return None;
    };
    (f.bits(offset)? == 16 && f.bits(width)? == 16).then_some([low, high])
}

/// Guests keep truth as all ones or zero. These rules bring it back to booleans.
fn logic_on_masks(b: &mut Builder, op: Op, x: Value, y: Value) -> Option<Value> {
    match (op, as_mask(b.function, x), as_mask(b.function, y)) {
        (_, Some(left), Some(right)) => {
            let on_bools = match op {
                Op::And => Op::BoolAnd,
                Op::Or => Op::BoolOr,
                _ => Op::BoolXor,
            };
            let condition = b.op(on_bools, &[left, right]);
            Some(b.mask(condition))
        }
        (Op::And, Some(condition), None) => Some(b.or_zero(condition, y)),
        (Op::And, None, Some(condition)) => Some(b.or_zero(condition, x)),
        _ => None,
    }
}

fn select(b: &mut Builder, condition: Value, x: Value, y: Value) -> Option<Value> {
    match b.function.bits(condition) {
        Some(0) => Some(y),
        Some(_) => Some(x),
        None => (x == y).then_some(x),
    }
}

/// The condition and the two constants of a select between constants.
fn as_choice(f: &Function, value: Value) -> Option<(Value, [u64; 2])> {
    match (f[value].op, f.operands(value)) {
        (Op::Select, &[condition, x, y]) => Some((condition, [f.bits(x)?, f.bits(y)?])),
        _ => None,
    }
}

fn as_mask(f: &Function, value: Value) -> Option<Value> {
    as_choice(f, value).filter(|(_, choices)| *choices == [ONES, 0]).map(|(condition, _)| condition)
}

/// The other operand and the constant one of a commutative instruction.
fn split_constant(f: &Function, value: Value) -> Option<(Value, u64)> {
    let &[x, y] = f.operands(value) else { return None };
    f.bits(y).map(|bits| (x, bits)).or_else(|| Some((y, f.bits(x)?)))
}

/// The most that a word can be, judged by its own instruction alone.
fn upper_bound(f: &Function, value: Value) -> u64 {
    let last = || f.bits(*f.operands(value).last()?);
    let bound = match f[value].op {
        Op::And | Op::UMin => split_constant(f, value).map(|(_, bits)| bits),
        Op::UShr => last().filter(|&count| count < 32).map(|count| ONES >> count),
        Op::URem => last().and_then(|divisor| divisor.checked_sub(1)),
        Op::UBitExtract => last().filter(|&width| width < 32).map(|width| (1 << width) - 1),
        Op::Select => as_choice(f, value).map(|(_, [x, y])| x.max(y)),
        _ => None,
    };
    bound.unwrap_or(ONES)
}
