//! Lists what some words may be together, each as a term.
//!
//! Where they depend on something that only the shader knows, such as a phi or a masked index, the
//! search assumes each possibility in turn.

use hashbrown::HashMap;
use smallvec::SmallVec;

use super::terms::is_expressible;
use super::{Id, Invariants, Reads, Term, Terms};
use crate::passes::known::with_constant;
use crate::{Function, Inst, Op, Type, Value};

/// How many candidates a search may find.
pub const MAX_CHOICES: u32 = 32;
const MAX_DEPTH: usize = 48;
/// For each word.
const MAX_STEPS: u32 = 8192;

/// A term for each of the words.
pub type Candidate = SmallVec<[Id; 8]>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Untraced {
    /// It depends on this value, which is no read of guest state and has too many possibilities.
    Depends(Value),
    TooMany,
}

/// The last phi on the way to a value, and how many there were: across one it may be another
/// iteration's. A block's first phi stands for all of them.
type Scope = (Value, u32);
type Place = (Value, Scope);

const OUTERMOST: Scope = (Value::ABSENT, 0);

/// For a phi the index of an input, and otherwise the value's bits.
type Assumptions = Vec<(Place, u32)>;

enum Stuck {
    /// The search can go on by assuming each of these.
    Choose(Place, Vec<u32>),
    /// A loop hands on unchanged what another choice finds.
    Repeats(Value),
    Unknown(Value),
}

/// What `words` may be while `guard` holds: at least one candidate. Several words need
/// `invariants` that cover them.
pub fn search(
    function: &Function,
    reads: &impl Reads,
    terms: &mut Terms,
    invariants: Option<&Invariants>,
    words: &[Value],
    guard: Option<Value>,
) -> Result<Vec<Candidate>, Untraced> {
    let mut known = Assumptions::from_iter(guard.map(|guard| ((guard, OUTERMOST), 1)));
    if let Some(negation) = guard.filter(|&guard| function[guard].op == Op::BoolNot) {
        known.push(((function.operands(negation)[0], OUTERMOST), 0));
    }
    let (assumed, found, fuel) = (Vec::new(), HashMap::new(), MAX_STEPS * words.len() as u32);
    let mut search = Search { function, reads, terms, invariants, assumed, found, fuel };
    let (mut pending, mut candidates) = (vec![known], Vec::new());
    while let Some(assumed) = pending.pop() {
        search.assumed = assumed;
        search.found.clear();
        match search.candidate(words) {
            Ok(candidate) if !candidates.contains(&candidate) => candidates.push(candidate),
            Ok(_) | Err(Stuck::Repeats(_)) => {}
            Err(Stuck::Choose(place, choices)) => {
                let extended = |&choice| [&search.assumed[..], &[(place, choice)]].concat();
                pending.extend(choices.iter().rev().map(extended));
            }
            Err(Stuck::Unknown(value)) => return Err(Untraced::Depends(value)),
        }
        if candidates.len() > MAX_CHOICES as usize || search.fuel == 0 {
            return Err(Untraced::TooMany);
        }
    }
    // Beside other candidates, zeros are registers that some path has not written.
    if candidates.len() > 1 {
        candidates.retain(|candidate| candidate.iter().any(|&id| terms.bits(id) != Some(0)));
    }
    if candidates.is_empty() { Err(Untraced::Depends(words[0])) } else { Ok(candidates) }
}

struct Search<'s, R> {
    function: &'s Function,
    reads: &'s R,
    terms: &'s mut Terms,
    invariants: Option<&'s Invariants>,
    assumed: Assumptions,
    found: HashMap<Place, Id>,
    fuel: u32,
}

type Found = Result<Id, Stuck>;

impl<R: Reads> Search<'_, R> {
    fn invariant(&self, value: Value) -> Option<Id> {
        self.invariants?.term(value)
    }

    fn candidate(&mut self, words: &[Value]) -> Result<Candidate, Stuck> {
        let (mut candidate, mut repeated, mut is_new) = (Candidate::new(), None, false);
        for &word in words {
            match self.term((word, OUTERMOST), &[], 0) {
                Err(Stuck::Repeats(phi)) => repeated = Some(phi),
                found => {
                    candidate.push(found?);
                    is_new |= self.invariant(word).is_none();
                }
            }
        }
        match repeated {
            None => Ok(candidate),
            Some(phi) if is_new => Err(Stuck::Unknown(phi)),
            Some(phi) => Err(Stuck::Repeats(phi)),
        }
    }

    /// `copies` are the phis that hand on the value unchanged.
    fn term(&mut self, place: Place, copies: &[Value], depth: usize) -> Found {
        if let Some(id) = self.invariant(place.0).or_else(|| self.found.get(&place).copied()) {
            return Ok(id);
        }
        self.fuel = self.fuel.saturating_sub(1);
        if depth > MAX_DEPTH || self.fuel == 0 {
            return Err(Stuck::Unknown(place.0));
        }
        let Inst { op, ty, imm, .. } = self.function[place.0];
        let id = match (op, self.assumption(place)) {
            (Op::Const, _) => self.terms.add(Term::Constant(ty, imm as u32)),
            (Op::Phi, _) if ty != Type::Bool => self.phi(place, copies, depth + 1)?,
            (_, Some(bits)) => self.terms.add(Term::Constant(ty, bits)),
            (Op::Select, _) => self.select(place, copies, depth + 1)?,
            _ => match self.derived(place, depth + 1) {
                Err(unknown @ Stuck::Unknown(_)) => {
                    let choices = possible_values(self.function, place.0);
                    return Err(choices.map_or(unknown, |all| Stuck::Choose(place, all)));
                }
                found => found?,
            },
        };
        self.found.insert(place, id);
        Ok(id)
    }

    fn assumption(&self, place: Place) -> Option<u32> {
        self.assumed.iter().find(|entry| entry.0 == place).map(|entry| entry.1)
    }

    fn phi(&mut self, (phi, (last, count)): Place, copies: &[Value], depth: usize) -> Found {
        let leader = self.invariants.map_or(phi, |invariants| invariants.leader(phi));
        // No value has this scope, so the choice of an edge is not taken for the leader's bits.
        let edge = (leader, (last, !count));
        let inputs = self.function.operands(phi);
        match self.assumption(edge) {
            _ if copies.contains(&phi) => Err(Stuck::Repeats(phi)),
            Some(index) => {
                let input = (inputs[index as usize], (leader, count + 1));
                self.term(input, &[copies, &[phi]].concat(), depth)
            }
            None => {
                self.fuel = self.fuel.saturating_sub(inputs.len() as u32);
                Err(Stuck::Choose(edge, (0..inputs.len() as u32).collect()))
            }
        }
    }

    fn select(&mut self, (select, scope): Place, copies: &[Value], depth: usize) -> Found {
        let operands = self.function.operands(select);
        let [condition, if_true, if_false] = [0, 1, 2].map(|index| (operands[index], scope));
        let either_way = || Stuck::Choose(condition, vec![1, 0]);
        // The sides go first, so that an index is assumed before the conditions that follow from it.
        let is_assumed = self.assumption(condition).is_some();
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

    /// Arithmetic, or a read of guest state.
    fn derived(&mut self, (value, scope): Place, depth: usize) -> Found {
        let op = self.function[value].op;
        let inputs = match is_expressible(op) {
            true => self.function.operands(value).into(),
            false => self.reads.locators(self.function, value).ok_or(Stuck::Unknown(value))?,
        };
        let inputs = inputs.into_iter().map(|input| self.term((input, scope), &[], depth));
        let inputs = inputs.collect::<Result<Candidate, _>>()?;
        Ok(match is_expressible(op) {
            true => self.terms.op(op, &inputs),
            false => self.reads.term(self.terms, self.function, value, &inputs),
        })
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
