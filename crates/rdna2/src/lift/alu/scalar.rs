//! Scalar arithmetic and comparisons.

use shaderd_ir::arithmetic::{Pair, apply_if, compare_integers, field, insert};
use shaderd_ir::{Builder, Op, Value};

use super::integer::overflowed;
use super::operands::{pair, source_type, sources};
use super::wide::with_carry;
use crate::decode::{Format, Instruction, Scalar};
use crate::lift::{Handler, Lifted, Lifter};

pub fn handler(opcode: Scalar) -> Option<Handler> {
    use Scalar::*;
    Some(match opcode {
        s_movk_i32 => |l, i| plain(l, i, |_, [x, _]| x),
        s_cmovk_i32 => |l, i| {
            let condition = l.scc();
            plain(l, i, |b, [new, old]| b.select(condition, new, old))
        },

        s_add_u32 => |l, i| add_unsigned(l, i, Op::IAdd, false),
        s_sub_u32 => |l, i| add_unsigned(l, i, Op::ISub, false),
        s_addc_u32 => |l, i| add_unsigned(l, i, Op::IAdd, true),
        s_subb_u32 => |l, i| add_unsigned(l, i, Op::ISub, true),
        s_add_i32 | s_addk_i32 => |l, i| add_signed(l, i, Op::IAdd),
        s_sub_i32 => |l, i| add_signed(l, i, Op::ISub),
        s_lshl1_add_u32 => |l, i| shift_add(l, i, 1),
        s_lshl2_add_u32 => |l, i| shift_add(l, i, 2),
        s_lshl3_add_u32 => |l, i| shift_add(l, i, 3),
        s_lshl4_add_u32 => |l, i| shift_add(l, i, 4),
        s_mul_i32 | s_mulk_i32 => |l, i| plain(l, i, |b, x| b.op(Op::IMul, &x)),
        s_mul_hi_u32 => |l, i| plain(l, i, |b, x| b.op(Op::UMulHigh, &x)),
        s_mul_hi_i32 => |l, i| plain(l, i, |b, x| b.op(Op::SMulHigh, &x)),

        s_min_u32 => {
            |l, i| flagged(l, i, |b, [x, y]| [b.op(Op::UMin, &[x, y]), b.op(Op::ULt, &[x, y])])
        }
        s_min_i32 => {
            |l, i| flagged(l, i, |b, [x, y]| [b.op(Op::SMin, &[x, y]), b.op(Op::SLt, &[x, y])])
        }
        s_max_u32 => {
            |l, i| flagged(l, i, |b, [x, y]| [b.op(Op::UMax, &[x, y]), b.op(Op::ULt, &[y, x])])
        }
        s_max_i32 => {
            |l, i| flagged(l, i, |b, [x, y]| [b.op(Op::SMax, &[x, y]), b.op(Op::SLt, &[y, x])])
        }
        s_abs_i32 => |l, i| flagged(l, i, |b, [x, _]| magnitude(b, x)),
        s_absdiff_i32 => |l, i| {
            flagged(l, i, |b, x| {
                let difference = b.op(Op::ISub, &x);
                magnitude(b, difference)
            })
        },

        s_sext_i32_i8 => |l, i| plain(l, i, |b, [x, _]| field(b, x, 0, 8, true)),
        s_sext_i32_i16 => |l, i| plain(l, i, |b, [x, _]| field(b, x, 0, 16, true)),
        s_pack_ll_b32_b16 => |l, i| plain(l, i, |b, x| pack(b, x, [0, 0])),
        s_pack_lh_b32_b16 => |l, i| plain(l, i, |b, x| pack(b, x, [0, 16])),
        s_pack_hh_b32_b16 => |l, i| plain(l, i, |b, x| pack(b, x, [16, 16])),

        s_cmp_eq_i32 | s_cmp_lg_i32 | s_cmp_gt_i32 | s_cmp_ge_i32 | s_cmp_lt_i32 | s_cmp_le_i32
        | s_cmp_eq_u32 | s_cmp_lg_u32 | s_cmp_gt_u32 | s_cmp_ge_u32 | s_cmp_lt_u32
        | s_cmp_le_u32 | s_cmpk_eq_i32 | s_cmpk_lg_i32 | s_cmpk_gt_i32 | s_cmpk_ge_i32
        | s_cmpk_lt_i32 | s_cmpk_le_i32 | s_cmpk_eq_u32 | s_cmpk_lg_u32 | s_cmpk_gt_u32
        | s_cmpk_ge_u32 | s_cmpk_lt_u32 | s_cmpk_le_u32 => compare,
        s_cmp_eq_u64 => |l, i| compare_pairs(l, i, false),
        s_cmp_lg_u64 => |l, i| compare_pairs(l, i, true),
        _ => return None,
    })
}

/// A result that leaves SCC alone.
fn plain(
    l: &mut Lifter,
    i: Instruction,
    compute: impl FnOnce(&mut Builder, [Value; 2]) -> Value,
) -> Lifted {
    let operands = sources(l, i)?;
    let result = compute(&mut l.b, operands);
    l.write(i.destination(), result);
    Ok(())
}

/// A result, and SCC.
fn flagged(
    l: &mut Lifter,
    i: Instruction,
    compute: impl FnOnce(&mut Builder, [Value; 2]) -> [Value; 2],
) -> Lifted {
    let operands = sources(l, i)?;
    let [result, flag] = compute(&mut l.b, operands);
    l.write(i.destination(), result);
    l.set_scc(flag);
    Ok(())
}

fn add_unsigned(l: &mut Lifter, i: Instruction, op: Op, carries_in: bool) -> Lifted {
    let carry = if carries_in { l.scc() } else { l.b.bool(false) };
    flagged(l, i, |b, operands| with_carry(b, op, operands, carry))
}

fn add_signed(l: &mut Lifter, i: Instruction, op: Op) -> Lifted {
    flagged(l, i, |b, operands| {
        let result = b.op(op, &operands);
        [result, overflowed(b, operands, result, op == Op::ISub)]
    })
}

/// What the shift loses counts as a carry too.
fn shift_add(l: &mut Lifter, i: Instruction, count: u32) -> Lifted {
    flagged(l, i, |b, [x, y]| {
        let shifted =
            Pair { low: b.op_word(Op::Shl, x, count), high: b.op_word(Op::UShr, x, 32 - count) };
        let addend = Pair::extend(b, y, false);
        let sum = shifted.plus(b, addend);
        [sum.low, b.op_word(Op::INe, sum.high, 0)]
    })
}

fn magnitude(b: &mut Builder, x: Value) -> [Value; 2] {
    let negated = b.op(Op::INeg, &[x]);
    [b.op(Op::SMax, &[x, negated]), b.op_word(Op::INe, x, 0)]
}

fn pack(b: &mut Builder, words: [Value; 2], firsts: [u32; 2]) -> Value {
    let [low, high] = [0, 1].map(|n| b.op_word(Op::UShr, words[n], firsts[n]));
    insert(b, low, high, 16, 16)
}

fn compare(l: &mut Lifter, i: Instruction) -> Lifted {
    /// For eq, lg, gt, ge, lt and le, the order in which both encodings number them.
    const TESTS: [u32; 6] = [2, 5, 4, 6, 1, 3];
    let first = if i.format == Format::Sopk { 3 } else { 0 };
    let test = TESTS[usize::from(i.opcode.row().number - first) % TESTS.len()];
    let operands = sources(l, i)?;
    let holds = compare_integers(&mut l.b, test, source_type(i, 0).is_signed(), operands);
    l.set_scc(holds);
    Ok(())
}

fn compare_pairs(l: &mut Lifter, i: Instruction, negated: bool) -> Lifted {
    let (x, y) = (pair(l, i, 0)?, pair(l, i, 1)?);
    let equal = x.equals(&mut l.b, y);
    let holds = apply_if(&mut l.b, negated, Op::BoolNot, equal);
    l.set_scc(holds);
    Ok(())
}
