//! Arithmetic on guest state, which both the client and the shader can evaluate.

use hashbrown::HashMap;
use index_vec::{IndexVec, define_index_type};
use smallvec::SmallVec;

use crate::eval::evaluate;
use crate::{Form, Op, Type};

/// Deeper terms are not traced, so that they can be walked recursively.
pub(super) const MAX_DEPTH: u32 = 128;

define_index_type! {
    /// An index into [`Terms`].
    pub struct Id = u32;
}

/// A word, or a truth.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Term {
    Constant(Type, u32),
    /// A word of a constant buffer.
    Word {
        slot: u32,
        offset: Id,
    },
    UserRegister(u32),
    /// A half of the shader's own address.
    CodeAddress {
        is_high: bool,
    },
    /// The word at some bytes from a pointer, of whose halves bits 47 to 2 count.
    Load {
        pointer: [Id; 2],
        offset: i32,
    },
    Op(Op, SmallVec<[Id; 4]>),
}

impl Term {
    pub fn operands(&self) -> &[Id] {
        match self {
            Self::Constant(..) | Self::UserRegister(_) | Self::CodeAddress { .. } => &[],
            Self::Word { offset, .. } => std::slice::from_ref(offset),
            Self::Load { pointer, .. } => pointer,
            Self::Op(_, operands) => operands,
        }
    }
}

/// Equal terms have one index.
#[derive(Default)]
pub struct Terms {
    /// Each with its depth.
    list: IndexVec<Id, (Term, u32)>,
    ids: HashMap<Term, Id>,
    /// Constant words are kept apart, being half of all that is looked up.
    words: HashMap<u32, Id>,
}

/// Whether a [`Term::Op`] may hold it.
pub(super) fn is_expressible(op: Op) -> bool {
    use Op::*;
    matches!(op, IAdd | ISub | IMul | And | Or | Xor | Not | Shl | UShr | UMin | UMax | SMin | SMax)
        || matches!(op, INeg | UMulHigh | SShr | BitInsert | UBitExtract | SBitExtract)
        || matches!(op, IEq | INe | ULt | ULe | SLt | SLe)
        || matches!(op, BoolNot | BoolAnd | BoolOr | BoolXor | Select)
}

impl Terms {
    /// With room for those of a few descriptors.
    pub fn roomy() -> Self {
        let (ids, words) = (HashMap::with_capacity(100), HashMap::with_capacity(28));
        Self { list: IndexVec::with_capacity(128), ids, words }
    }

    pub fn add(&mut self, term: Term) -> Id {
        if let Term::Constant(Type::B32, bits) = term {
            return self.word(bits);
        }
        *self.ids.entry(term).or_insert_with_key(|term| {
            let below = term.operands().iter().map(|&operand| self.list[operand].1).max();
            self.list.push((term.clone(), below.map_or(0, |depth| depth + 1)))
        })
    }

    pub fn word(&mut self, bits: u32) -> Id {
        *self
            .words
            .entry(bits)
            .or_insert_with(|| self.list.push((Term::Constant(Type::B32, bits), 0)))
    }

    pub fn get(&self, id: Id) -> &Term {
        &self.list[id].0
    }

    pub(super) fn depth(&self, id: Id) -> u32 {
        self.list[id].1
    }

    pub fn bits(&self, id: Id) -> Option<u32> {
        match *self.get(id) {
            Term::Constant(_, bits) => Some(bits),
            _ => None,
        }
    }

    /// `op` must be integer or boolean arithmetic that an expression can hold.
    pub fn op(&mut self, op: Op, operands: &[Id]) -> Id {
        if let (Op::Select, &[condition, if_true, if_false]) = (op, operands) {
            return self.select(condition, if_true, if_false);
        }
        let mut bits = [0; 4];
        let are_constant = bits.iter_mut().zip(operands).all(|(slot, &operand)| {
            self.bits(operand).inspect(|&known| *slot = known.into()).is_some()
        });
        let ty = if op.result() == Form::Bool { Type::Bool } else { Type::B32 };
        match (are_constant.then(|| evaluate(op, ty, Type::B32, bits)).flatten(), op, operands) {
            (Some(result), ..) => self.add(Term::Constant(ty, result as u32)),
            (_, Op::IAdd | Op::ISub | Op::Or, &[x, y]) if self.bits(y) == Some(0) => x,
            _ => self.add(Term::Op(op, operands.into())),
        }
    }

    /// An operation whose second operand is a constant.
    pub fn op_word(&mut self, op: Op, left: Id, right: u32) -> Id {
        let right = self.word(right);
        self.op(op, &[left, right])
    }

    /// A choice between two words of a buffer reads only one: the other may not exist.
    pub fn select(&mut self, condition: Id, if_true: Id, if_false: Id) -> Id {
        let choice = |arms: [Id; 2]| Term::Op(Op::Select, [condition, arms[0], arms[1]][..].into());
        match (self.bits(condition), self.get(if_true), self.get(if_false)) {
            (Some(0), ..) => if_false,
            (Some(_), ..) => if_true,
            _ if if_true == if_false => if_true,
            (
                _,
                &Term::Word { slot, offset: first },
                &Term::Word { slot: other, offset: second },
            ) if slot == other => {
                let offset = self.add(choice([first, second]));
                self.add(Term::Word { slot, offset })
            }
            _ => self.add(choice([if_true, if_false])),
        }
    }
}
