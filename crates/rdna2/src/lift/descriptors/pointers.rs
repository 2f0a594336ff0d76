//! Finds the pointer that an address is a sum of, when the rest of the sum cannot be traced.

use hashbrown::HashSet;
use shaderd_ir::trace::{Id, Term, Terms};
use shaderd_ir::{Op, Value};

use crate::lift::Lifter;

/// A half of an address with more parts is not traced.
const MAX_PARTS: usize = 256;

/// What one half of an address adds up.
#[derive(Default)]
struct Sum {
    /// The parts that are traced, and are no constants.
    terms: Vec<Id>,
    has_choice: bool,
    /// A part comes from memory as it is, and may be the pointer itself.
    is_doubtful: bool,
}

impl Lifter<'_, '_> {
    /// The one pointer that `address` is an offset from.
    pub(in crate::lift) fn base_of(&self, address: [Value; 2]) -> Option<[Id; 2]> {
        let terms = &self.descriptors.terms;
        let (low, high) = (self.sum(address[0])?, self.sum(address[1])?);
        if high.is_doubtful {
            return None;
        }
        let top = match high.terms[..] {
            [only] => only,
            // A pointer of 32 bits.
            [] if !low.is_doubtful => self.invariant(address[1])?,
            _ => return None,
        };
        match low.terms[..] {
            [] => None,
            [only] => Some(partners(terms, only, top).unwrap_or([only, top])),
            _ if low.has_choice => None,
            _ => low.terms.iter().find_map(|&term| partners(terms, term, top)),
        }
    }

    fn sum(&self, half: Value) -> Option<Sum> {
        let function = &*self.b.function;
        let (mut sum, mut seen, mut parts) = (Sum::default(), HashSet::new(), vec![half]);
        while let Some(part) = parts.pop() {
            if seen.len() > MAX_PARTS {
                return None;
            } else if !seen.insert(part) {
                continue;
            } else if let Some(term) = self.invariant(part) {
                let is_new =
                    self.descriptors.terms.bits(term).is_none() && !sum.terms.contains(&term);
                sum.terms.extend(is_new.then_some(term));
                continue;
            }
            let (op, operands) = (function[part].op, function.operands(part));
            sum.has_choice |= matches!(op, Op::Phi | Op::Select);
            match op {
                Op::IAdd | Op::Phi => parts.extend(operands),
                Op::ISub => parts.push(operands[0]),
                Op::Select => parts.extend(&operands[1..]),
                Op::Deferred | Op::DeferredEffect | Op::Extract | Op::Load | Op::WaveShuffle => {
                    sum.is_doubtful = true
                }
                _ => {}
            }
        }
        Some(sum)
    }
}

/// Two neighbouring words of guest state, of which `high` is the second and `low` adds the first.
fn partners(terms: &Terms, low: Id, high: Id) -> Option<[Id; 2]> {
    let mut parts = vec![low];
    for _ in 0..MAX_PARTS {
        let part = parts.pop()?;
        let are_partners = match (terms.get(part), terms.get(high)) {
            (Term::UserRegister(first), Term::UserRegister(second)) => first + 1 == *second,
            (Term::Load { pointer, offset }, Term::Load { pointer: other, offset: second }) => {
                pointer == other && offset.wrapping_add(4) == *second
            }
            (Term::Op(Op::IAdd, pair), _) => {
                parts.extend(pair);
                false
            }
            _ => false,
        };
        if are_partners {
            return Some([part, high]);
        }
    }
    None
}
