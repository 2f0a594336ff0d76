//! Tests of the condition code.

use shaderd_ir::{Op, Value};

use super::Lifter;
use super::registers::Flag;

impl Lifter<'_, '_> {
    /// `test` is the five-bit field of a branch or a `CSET`. Zero and sign together mean unordered.
    pub fn test_flags(&mut self, test: u32) -> Value {
        match test {
            0 | 15 => return self.b.bool(test == 15),
            // These let code skip work on primitives that are wholly inside or outside the view.
            // "Mixed" is always a safe verdict.
            24..=29 => return self.b.bool(matches!(test, 26 | 29)),
            _ => {}
        }
        let [zero, sign, carry, overflow] =
            [Flag::Zero, Flag::Sign, Flag::Carry, Flag::Overflow].map(|flag| self.flag(flag));
        let b = &mut self.b;
        let [not_zero, not_sign] = [zero, sign].map(|flag| b.op(Op::BoolNot, &[flag]));
        let mut combine = |op, left, right| b.op(op, &[left, right]);
        // Test 15 - n is the opposite of test n, and from 16 on so is test 39 - n.
        let (base, inverted) = match test {
            8..=14 => (15 - test, true),
            16..=19 => (39 - test, true),
            _ => (test, false),
        };
        let holds = match base {
            1 => {
                let negative = combine(Op::BoolAnd, sign, not_zero);
                combine(Op::BoolXor, negative, overflow)
            }
            2 => combine(Op::BoolAnd, not_sign, zero),
            3 => {
                let wrapped = combine(Op::BoolOr, zero, overflow);
                combine(Op::BoolXor, sign, wrapped)
            }
            4 => {
                let not_less = combine(Op::BoolXor, not_sign, overflow);
                combine(Op::BoolAnd, not_less, not_zero)
            }
            5 => not_zero,
            6 => combine(Op::BoolXor, not_sign, overflow),
            7 => combine(Op::BoolOr, not_sign, not_zero),
            20 => combine(Op::BoolAnd, carry, not_zero),
            21 => sign,
            22 => carry,
            23 => overflow,
            30 => combine(Op::BoolOr, sign, zero),
            _ => combine(Op::BoolAnd, not_sign, not_zero),
        };
        if inverted { b.op(Op::BoolNot, &[holds]) } else { holds }
    }
}
