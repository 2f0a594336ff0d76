//! Attribute addresses. One that is not constant chooses among all that the header lists.

use shaderd_guest::Failure;
use shaderd_ir::{Function, Op, Value};

use super::attribute::COUNT;
use crate::decode::{Instruction, Predicate, Register};
use crate::lift::{Lifted, Lifter};

/// `AL2P`. Here a physical address is the same as a logical one.
pub(super) fn physical_address(l: &mut Lifter, i: Instruction) -> Lifted {
    if i.bits(44, 3) != Predicate::TRUE.index.into() {
        return Err(Failure::unsupported("a predicate result"));
    }
    let base = l.read(i.a());
    let address = l.b.op_word(Op::IAdd, base, i.signed(20, 11) as u32);
    l.write(i.destination(), address);
    Ok(())
}

/// What an access can reach.
pub(super) enum Reach {
    One(u32),
    /// The attribute's number, and the component of its vector if that is certain.
    Any {
        number: Value,
        component: Option<u32>,
    },
}

impl Lifter<'_, '_> {
    /// Each register of an `ALD` or `AST`, with what it goes to or comes from.
    pub(super) fn accesses(&mut self, i: Instruction) -> Vec<(Register, Reach)> {
        let offset = if i.a() == Register::ZERO { i.bits(20, 10) } else { i.signed(20, 11) as u32 };
        let base = self.read(i.a());
        let access = |step: u32| {
            let address = self.b.op_word(Op::IAdd, base, offset.wrapping_add(4 * step));
            (i.destination().plus(step as usize), self.reach(address))
        };
        (0..=i.bits(47, 2)).map(access).collect()
    }

    pub(super) fn reach(&mut self, address: Value) -> Reach {
        let component = offset_in_vector(self.b.function, address, 4).map(|offset| offset / 4);
        let number = self.b.op_word(Op::UShr, address, 2);
        match self.b.function.bits(number) {
            Some(number) => Reach::One(number as u32),
            None => Reach::Any { number, component },
        }
    }

    /// Visits each attribute that may be meant, with the condition under which it is.
    pub(super) fn for_each_reached(
        &mut self,
        reach: &Reach,
        is_listed: impl Fn(&Self, u32) -> bool,
        mut visit: impl FnMut(&mut Self, u32, Value) -> Lifted,
    ) -> Lifted {
        match *reach {
            Reach::One(attribute) => {
                let always = self.b.bool(true);
                visit(self, attribute, always)
            }
            Reach::Any { number, component } => {
                for attribute in (0..COUNT).filter(|it| component.is_none_or(|c| it % 4 == c)) {
                    if is_listed(self, attribute) {
                        let is_meant = self.b.op_word(Op::IEq, number, attribute);
                        visit(self, attribute, is_meant)?;
                    }
                }
                Ok(())
            }
        }
    }

    /// The value of the attribute that is meant: a generic one's default, if it is not listed.
    pub(super) fn choose(
        &mut self,
        reach: &Reach,
        is_listed: impl Fn(&Self, u32) -> bool,
        mut value_of: impl FnMut(&mut Self, u32) -> Lifted<Value>,
    ) -> Lifted<Value> {
        let mut chosen = match *reach {
            Reach::One(attribute) => return value_of(self, attribute),
            Reach::Any { number, component } => {
                let component = match component {
                    Some(component) => self.b.word(component),
                    None => self.b.op_word(Op::And, number, 3),
                };
                let (is_w, one) = (self.b.op_word(Op::IEq, component, 3), self.b.float(1.0));
                self.b.or_zero(is_w, one)
            }
        };
        self.for_each_reached(reach, is_listed, |l, attribute, is_meant| {
            let value = value_of(l, attribute)?;
            chosen = l.b.select(is_meant, value, chosen);
            Ok(())
        })?;
        Ok(chosen)
    }
}

/// An address modulo 16, where the last few steps that made it show that.
fn offset_in_vector(f: &Function, address: Value, depth: u32) -> Option<u32> {
    if let Some(bits) = f.bits(address) {
        return Some(bits as u32 % 16);
    }
    let (&[x, y], depth) = (f.operands(address), depth.checked_sub(1)?) else { return None };
    let of = |value| offset_in_vector(f, value, depth);
    match f[address].op {
        Op::IAdd => Some((of(x)? + of(y)?) % 16),
        Op::Shl => f.bits(y).filter(|count| (4..32).contains(count)).map(|_| 0),
        Op::And | Op::IMul => (of(x) == Some(0) || of(y) == Some(0)).then_some(0),
        _ => None,
    }
}
