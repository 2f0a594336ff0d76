//! Finds every handle that a register may hold, each as a term over constant buffers.
//!
//! Where the value depends on something that only the shader knows, such as a phi or a masked
//! index, the search assumes each possibility in turn.

use hashbrown::HashMap;
use shaderd_guest::{Class, Failure, Slot};
use shaderd_ir::{Function, Inst, Op, Resource, Type, Value};

use super::terms::{Id, Term, Terms, is_expressible};
use crate::lift::{Lifted, Lifter};

const MAX_CHOICES: u32 = 32;
const MAX_DEPTH: usize = 48;
const MAX_STEPS: u32 = 8192;

/// A value, and the last phi on the way to it: across one it may be another iteration's.
type Place = (Value, Value);

/// For a phi the index of an input, and otherwise the value's bits.
type Assumptions = Vec<(Place, u32)>;

enum Stuck {
    /// The search can go on by assuming each of these.
    Choose(Place, Vec<u32>),
    /// A loop hands on unchanged what another choice finds.
    Repeats,
    Unknown,
}

/// The handles that `handle` may be while `guard` holds: at least one.
pub(super) fn trace(
    l: &mut Lifter,
    terms: &mut Terms,
    handle: Value,
    guard: Value,
) -> Lifted<Vec<Id>> {
    let mut known = vec![((guard, Value::ABSENT), 1)];
    if let (Op::BoolNot, &[inner]) = (l.b.function[guard].op, l.b.function.operands(guard)) {
        known.push(((inner, Value::ABSENT), 0));
    }
    let mut search = Search { l, terms, assumed: Vec::new(), found: HashMap::new(), steps: 0 };
    let (mut pending, mut handles) = (vec![known], Vec::new());
    while let Some(assumed) = pending.pop() {
        search.assumed = assumed;
        search.found.clear();
        match search.term((handle, Value::ABSENT), &[], 0) {
            Ok(id) if !handles.contains(&id) => handles.push(id),
            Ok(_) | Err(Stuck::Repeats) => {}
            Err(Stuck::Choose(place, choices)) => {
                let extended = |&choice| [&search.assumed[..], &[(place, choice)]].concat();
                pending.extend(choices.iter().rev().map(extended));
            }
            Err(Stuck::Unknown) => return Err(untraceable()),
        }
        if handles.len() > MAX_CHOICES as usize || search.steps > MAX_STEPS {
            return Err(Failure::limit(format!(
                "a handle has too many origins: at most {MAX_CHOICES} are followed"
            )));
        }
    }
    // Beside other handles, a zero is a register that some path has not written.
    if handles.len() > 1 {
        handles.retain(|&id| terms.bits(id) != Some(0));
    }
    if handles.is_empty() { Err(untraceable()) } else { Ok(handles) }
}

fn untraceable() -> Failure {
    Failure::unsupported("a handle that is not from a constant buffer, or whose index has no bound")
}

struct Search<'s, 'a, 'r> {
    l: &'s mut Lifter<'a, 'r>,
    terms: &'s mut Terms,
    assumed: Assumptions,
    found: HashMap<Place, Id>,
    steps: u32,
}

type Found = Result<Id, Stuck>;

impl Search<'_, '_, '_> {
    /// `copies` are the phis that hand on the value unchanged.
    fn term(&mut self, place: Place, copies: &[Value], depth: usize) -> Found {
        if let Some(&id) = self.found.get(&place) {
            return Ok(id);
        }
        self.steps += 1;
        if depth > MAX_DEPTH || self.steps > MAX_STEPS {
            return Err(Stuck::Unknown);
        }
        let Inst { op, ty, imm, .. } = self.l.b.function[place.0];
        let assumed = self.assumed.iter().find(|entry| entry.0 == place).map(|entry| entry.1);
        let id = match (op, assumed) {
            (Op::Const, _) => self.terms.add(Term::Constant(ty, imm as u32)),
            (Op::Phi, _) if ty != Type::Bool => self.phi(place, assumed, copies, depth + 1)?,
            (_, Some(bits)) => self.terms.add(Term::Constant(ty, bits)),
            (Op::Select, _) => self.select(place, copies, depth + 1)?,
            (Op::Extract, _) => self.constant_word(place, depth + 1)?,
            _ => match self.arithmetic(place, depth + 1) {
                Err(Stuck::Unknown) => {
                    let choices = possible_values(self.l.b.function, place.0);
                    return Err(choices.map_or(Stuck::Unknown, |all| Stuck::Choose(place, all)));
                }
                found => found?,
            },
        };
        self.found.insert(place, id);
        Ok(id)
    }

    fn phi(&mut self, place: Place, assumed: Option<u32>, copies: &[Value], depth: usize) -> Found {
        let (phi, inputs) = (place.0, self.l.b.function.operands(place.0));
        match assumed {
            _ if copies.contains(&phi) => Err(Stuck::Repeats),
            Some(index) => {
                self.term((inputs[index as usize], phi), &[copies, &[phi]].concat(), depth)
            }
            None => {
                self.steps += inputs.len() as u32;
                Err(Stuck::Choose(place, (0..inputs.len() as u32).collect()))
            }
        }
    }

    fn select(&mut self, (select, scope): Place, copies: &[Value], depth: usize) -> Found {
        let operands = self.l.b.function.operands(select);
        let [condition, if_true, if_false] = [0, 1, 2].map(|index| (operands[index], scope));
        let either_way = || Stuck::Choose(condition, vec![1, 0]);
        // The sides go first, so that an index is assumed before the conditions that follow from it.
        let is_assumed = self.assumed.iter().any(|entry| entry.0 == condition);
        let sides =
            (!is_assumed).then(|| [if_true, if_false].map(|side| self.term(side, copies, depth)));
        let sides = match sides {
            Some([Err(choice @ Stuck::Choose(..)), _] | [_, Err(choice @ Stuck::Choose(..))]) => {
                return Err(choice);
            }
            Some([Ok(first), Ok(second)]) => Some([first, second]),
            _ => None,
        };
        let test = self.term(condition, &[], depth).map_err(|_| either_way())?;
        match (self.terms.bits(test), sides) {
            (Some(bit), _) => self.term(if bit != 0 { if_true } else { if_false }, copies, depth),
            (None, Some([first, second])) => Ok(self.terms.select(test, first, second)),
            (None, None) => Err(either_way()),
        }
    }

    fn constant_word(&mut self, (extract, scope): Place, depth: usize) -> Found {
        let function = &*self.l.b.function;
        let (vector, within) = (function.operands(extract)[0], 4 * function[extract].imm as u32);
        let (Op::Fetch, &[buffer, index, ..]) = (function[vector].op, function.operands(vector))
        else {
            return Err(Stuck::Unknown);
        };
        let Resource::Bound {
            slot: Slot { class: Class::ConstantBuffer, index: slot, .. }, ..
        } = self.l.module.resources[function.resource(buffer)]
        else {
            return Err(Stuck::Unknown);
        };
        let operands = vec![self.term((index, scope), &[], depth)?, self.terms.word(4)];
        let operands = vec![self.fold(Op::Shl, operands), self.terms.word(within)];
        let offset = self.fold(Op::Or, operands);
        Ok(self.terms.add(Term::Word { slot, offset }))
    }

    fn arithmetic(&mut self, (value, scope): Place, depth: usize) -> Found {
        let op = self.l.b.function[value].op;
        if !is_expressible(op) {
            return Err(Stuck::Unknown);
        }
        let operands = self.l.b.function.operands(value).to_vec();
        let operands = operands.into_iter().map(|operand| self.term((operand, scope), &[], depth));
        let operands = operands.collect::<Result<_, _>>()?;
        Ok(self.fold(op, operands))
    }

    fn fold(&mut self, op: Op, operands: Vec<Id>) -> Id {
        let b = &mut self.l.b;
        let constants = operands.iter().map(|&id| match *self.terms.get(id) {
            Term::Constant(ty, bits) => Some(b.constant(ty, bits.into())),
            _ => None,
        });
        let folded = constants.collect::<Option<Vec<_>>>().and_then(|constants| {
            let value = b.op(op, &constants);
            Some(Term::Constant(b.function[value].ty, b.function.bits(value)? as u32))
        });
        self.terms.add(folded.unwrap_or(Term::Op(op, operands)))
    }
}

/// All that a word can be, if its own instruction leaves only a few possibilities.
fn possible_values(f: &Function, value: Value) -> Option<Vec<u32>> {
    let constant = |index: usize| Some(f.bits(f.operands(value)[index])? as u32);
    let (low, high) = match f[value].op {
        Op::And => {
            let (_, mask) = with_constant(f, value, Op::And)?;
            let next = |&bits: &u32| (bits != mask).then(|| bits.wrapping_sub(mask) & mask);
            let is_small = mask.count_ones() <= MAX_CHOICES.ilog2();
            return is_small.then(|| std::iter::successors(Some(0), next).collect());
        }
        Op::UMin => (0, with_constant(f, value, Op::UMin)?.1),
        Op::UShr => (0, u32::MAX.checked_shr(constant(1)?)?),
        Op::UBitExtract => (0, !u32::MAX.unbounded_shl(constant(2)?)),
        Op::SMin => {
            let (raised, high) = with_constant(f, value, Op::SMin)?;
            (with_constant(f, raised, Op::SMax)?.1, high)
        }
        Op::SMax => {
            let (lowered, low) = with_constant(f, value, Op::SMax)?;
            (low, with_constant(f, lowered, Op::SMin)?.1)
        }
        _ => return None,
    };
    let fits = low <= high && high - low < MAX_CHOICES && (low as i32) <= high as i32;
    fits.then(|| (low..=high).collect())
}

/// The other operand and the constant one, if `value` is an `op` that has one.
fn with_constant(f: &Function, value: Value, op: Op) -> Option<(Value, u32)> {
    let (true, &[x, y]) = (f[value].op == op, f.operands(value)) else { return None };
    [(x, y), (y, x)].into_iter().find_map(|(other, side)| Some((other, f.bits(side)? as u32)))
}
