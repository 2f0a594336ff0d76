//! What the instructions behind a float show of it.

use shaderd_ir::{Builder, Op, Value};

/// How many values behind a factor are looked at. Compilers make a table a chain of selects.
const MAX_STEPS: u32 = 48;
/// So far below the greatest float that rounding cannot matter.
const MAX_MAGNITUDE: f32 = 1e30;
/// A sum with a constant above this is zero or normal, so flushing denormals cannot change it.
const MIN_TERM: f32 = 1e-20;

pub fn is_finite(b: &Builder, value: Value) -> bool {
    magnitude(b, value, &mut { MAX_STEPS }).is_some()
}

/// A bound on a value that is never a NaN.
fn magnitude(b: &Builder, value: Value, steps: &mut u32) -> Option<f32> {
    *steps = steps.checked_sub(1)?;
    let mut of = |operand| magnitude(b, operand, steps);
    let bound = match (b.function[value].op, b.function.operands(value)) {
        (Op::Const, _) => return constant(b, value).map(f32::abs).filter(|it| it.is_finite()),
        (Op::Saturate, _) => 1.0,
        (Op::FNeg | Op::FAbs, &[x]) => of(x)?,
        (Op::Select, &[_, x, y]) | (Op::FMin | Op::FMax, &[x, y]) => of(x)?.max(of(y)?),
        (Op::FAdd | Op::FSub, &[x, y]) => of(x)? + of(y)?,
        (Op::FMul, &[x, y]) => of(x)? * of(y)?,
        (Op::Fma, &[x, y, z]) => of(x)? * of(y)? + of(z)?,
        _ => return None,
    };
    (bound < MAX_MAGNITUDE).then_some(bound)
}

pub fn is_never_zero(b: &Builder, value: Value) -> bool {
    let is_normal = |value| constant(b, value).is_some_and(f32::is_normal);
    matches!((b.function[value].op, b.function.operands(value)),
        (Op::Select, &[_, x, y]) if is_normal(x) && is_normal(y))
}

/// A value and a constant that are equal just when `value` is at least zero. Shaders can only
/// compare with zero, so compilers test `-|x - c|`.
pub fn as_equality(b: &Builder, value: Value) -> Option<(Value, f32)> {
    let f = &*b.function;
    let inner = |value: Value, op| (f[value].op == op).then(|| f.operands(value)[0]);
    let difference = inner(inner(value, Op::FNeg)?, Op::FAbs)?;
    let (Op::FAdd, &[x, y]) = (f[difference].op, f.operands(difference)) else {
        return Some((difference, 0.0));
    };
    let split = [[x, y], [y, x]].into_iter().find_map(|[rest, term]| {
        let term = constant(b, term).filter(|it| it.is_finite() && it.abs() > MIN_TERM)?;
        Some((rest, -term))
    });
    split.or(Some((difference, 0.0)))
}

fn constant(b: &Builder, value: Value) -> Option<f32> {
    b.function.bits(value).map(|bits| f32::from_bits(bits as u32))
}

#[cfg(test)]
mod tests {
    use shaderd_ir::{Function, Type};

    use super::*;

    fn unknown(b: &mut Builder) -> Value {
        let variable = b.variable(Type::B32);
        b.read(variable)
    }

    fn with(b: &mut Builder, op: Op, x: Value, constant: f32) -> Value {
        b.op_word(op, x, constant.to_bits())
    }

    #[test]
    fn arithmetic_on_bounded_values_is_finite_until_it_may_overflow() {
        let function = &mut Function::default();
        let b = &mut Builder::new(function);
        let x = unknown(b);
        let unit = b.op(Op::Saturate, &[x]);
        let large = with(b, Op::FMul, unit, 1e20);
        let values = [
            with(b, Op::FSub, large, 1.0),
            b.op(Op::FMul, &[large, large]),
            b.op(Op::FAdd, &[unit, x]),
            with(b, Op::FMin, x, 1.0),
        ];
        assert_eq!(values.map(|value| is_finite(b, value)), [true, false, false, false]);
    }

    #[test]
    fn an_equality_keeps_a_sum_that_may_be_flushed_or_no_number() {
        let function = &mut Function::default();
        let b = &mut Builder::new(function);
        let x = unknown(b);
        for (term, splits) in [(-3.0, true), (1e-37, false), (f32::INFINITY, false)] {
            let sum = with(b, Op::FAdd, x, term);
            let magnitude = b.op(Op::FAbs, &[sum]);
            let tested = b.op(Op::FNeg, &[magnitude]);
            assert_eq!(as_equality(b, tested), Some(if splits { (x, -term) } else { (sum, 0.0) }));
            assert_eq!(as_equality(b, magnitude), None);
        }
    }
}
