//! What can be told of an address from the few instructions that made it.

use shaderd_ir::{Function, Op, Value};

/// An address as something and a constant, which may be 0.
pub(super) fn less_constant(f: &Function, address: Value) -> (Value, u32) {
    let split = terms(f, address).find_map(|[rest, last]| Some((rest, f.bits(last)? as u32)));
    split.unwrap_or((address, 0))
}

/// The two terms of a sum, in both orders.
pub(super) fn terms(f: &Function, sum: Value) -> impl Iterator<Item = [Value; 2]> {
    let pair = (f[sum].op == Op::IAdd).then(|| f.operands(sum));
    pair.into_iter().flat_map(|pair| [[pair[0], pair[1]], [pair[1], pair[0]]])
}

/// How many low bits are sure to be zero, judging by `depth` levels of operands.
pub(super) fn low_zeros(f: &Function, value: Value, depth: u32) -> u32 {
    let of = |operand| low_zeros(f, operand, depth - 1);
    match (f[value].op, f.operands(value)) {
        (Op::Const, _) => (f[value].imm as u32).trailing_zeros(),
        _ if depth == 0 => 0,
        (Op::Shl, &[x, count]) => f.bits(count).map_or(0, |count| of(x) + count.min(32) as u32),
        (Op::IMul, &[x, y]) => of(x) + of(y),
        (Op::And, &[x, y]) => of(x).max(of(y)),
        (Op::IAdd | Op::ISub | Op::Or, &[x, y]) => of(x).min(of(y)),
        _ => 0,
    }
}
