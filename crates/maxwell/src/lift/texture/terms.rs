//! Arithmetic on constant buffers, which both the client and the shader can evaluate.

use hashbrown::HashMap;
use shaderd_guest::{Expression, Failure, Node, Operator, Source};
use shaderd_ir::{Op, Type, Value};

use crate::lift::constants::MAX_BYTES;
use crate::lift::{Lifted, Lifter};

/// An index into [`Terms`].
pub(super) type Id = usize;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Term {
    Constant(Type, u32),
    Word { slot: u32, offset: Id },
    Op(Op, Vec<Id>),
}

/// Equal terms have one index.
#[derive(Default)]
pub(super) struct Terms {
    list: Vec<Term>,
    ids: HashMap<Term, Id>,
}

/// Whether a [`Term::Op`] may hold it.
pub(super) fn is_expressible(op: Op) -> bool {
    use Op::*;
    matches!(op, IAdd | ISub | IMul | And | Or | Xor | Not | Shl | UShr | UMin | UMax | SMin | SMax)
        || matches!(op, BitInsert | UBitExtract | IEq | INe | ULt | ULe | SLt | SLe)
        || matches!(op, BoolNot | BoolAnd | BoolOr | BoolXor | Select)
}

impl Terms {
    pub fn add(&mut self, term: Term) -> Id {
        *self.ids.entry(term).or_insert_with_key(|term| {
            self.list.push(term.clone());
            self.list.len() - 1
        })
    }

    pub fn word(&mut self, bits: u32) -> Id {
        self.add(Term::Constant(Type::B32, bits))
    }

    pub fn get(&self, id: Id) -> &Term {
        &self.list[id]
    }

    pub fn bits(&self, id: Id) -> Option<u32> {
        match self.list[id] {
            Term::Constant(_, bits) => Some(bits),
            _ => None,
        }
    }

    /// A choice between two words of a buffer reads only one: the other may not exist.
    pub fn select(&mut self, condition: Id, if_true: Id, if_false: Id) -> Id {
        match (&self.list[if_true], &self.list[if_false]) {
            (&Term::Word { slot, offset: first }, &Term::Word { slot: other, offset: second })
                if slot == other =>
            {
                let offset = self.add(Term::Op(Op::Select, vec![condition, first, second]));
                self.add(Term::Word { slot, offset })
            }
            _ => self.add(Term::Op(Op::Select, vec![condition, if_true, if_false])),
        }
    }

    /// How the client finds the term's value.
    pub fn source(&self, id: Id) -> Lifted<Source> {
        let mut writer = Nodes { terms: self, nodes: Vec::new(), written: HashMap::new() };
        let result = writer.term(id);
        Expression::new(writer.nodes, vec![result])
            .map(Source::Expression)
            .map_err(|error| Failure::limit(error.to_string()))
    }

    /// How the shader does.
    pub fn build(&self, l: &mut Lifter, id: Id, built: &mut HashMap<Id, Value>) -> Lifted<Value> {
        if let Some(&value) = built.get(&id) {
            return Ok(value);
        }
        let value = match &self.list[id] {
            &Term::Constant(ty, bits) => l.b.constant(ty, bits.into()),
            &Term::Word { slot, offset } => match self.bits(offset) {
                Some(offset) => l.constant_word(slot, offset)?,
                None => {
                    let offset = self.build(l, offset, built)?;
                    indexed_word(l, slot, offset)?
                }
            },
            Term::Op(op, operands) => {
                let operands = operands.iter().map(|&operand| self.build(l, operand, built));
                let operands = operands.collect::<Lifted<Vec<_>>>()?;
                l.b.op(*op, &operands)
            }
        };
        built.insert(id, value);
        Ok(value)
    }
}

fn indexed_word(l: &mut Lifter, slot: u32, offset: Value) -> Lifted<Value> {
    let (buffer, b) = (l.constant_buffer(slot, MAX_BYTES)?, &mut l.b);
    let index = b.op_word(Op::UShr, offset, 4);
    let vector = b.inst(Op::Fetch, Type::Vec4, 0, &[buffer, index, Value::ABSENT, Value::ABSENT]);
    let (within, first) = (b.op_word(Op::And, offset, 12), b.extract(vector, 0));
    Ok((1..4).fold(first, |other, component| {
        let is_wanted = b.op_word(Op::IEq, within, 4 * component as u32);
        let word = b.extract(vector, component);
        b.select(is_wanted, word, other)
    }))
}

/// An expression has 64-bit values and no comparisons. Here each stays below 2^32, and truth is 1.
struct Nodes<'a> {
    terms: &'a Terms,
    nodes: Vec<Node>,
    written: HashMap<Id, u32>,
}

impl Nodes<'_> {
    fn term(&mut self, id: Id) -> u32 {
        if let Some(&node) = self.written.get(&id) {
            return node;
        }
        let node = match self.terms.get(id) {
            &Term::Constant(_, bits) => self.push(Node::Constant(bits.into())),
            &Term::Word { slot, offset } => {
                let offset = self.term(offset);
                self.push(Node::ConstantWord { slot, offset })
            }
            Term::Op(op, operands) => {
                let operands: Vec<u32> = operands.iter().map(|&id| self.term(id)).collect();
                self.op(*op, &operands)
            }
        };
        self.written.insert(id, node);
        node
    }

    fn op(&mut self, op: Op, x: &[u32]) -> u32 {
        use Operator::*;
        match op {
            Op::IAdd => self.wrapping(Add, x),
            Op::ISub => self.wrapping(Subtract, x),
            Op::IMul => self.wrapping(Multiply, x),
            Op::Shl => self.wrapping(ShiftLeft, x),
            Op::UShr => self.binary(ShiftRight, x[0], x[1]),
            Op::And | Op::BoolAnd => self.binary(And, x[0], x[1]),
            Op::Or | Op::BoolOr => self.binary(Or, x[0], x[1]),
            Op::Xor | Op::BoolXor => self.binary(Xor, x[0], x[1]),
            Op::Not => self.with(Xor, x[0], u32::MAX),
            Op::BoolNot => self.with(Xor, x[0], 1),
            Op::ULt => {
                let difference = self.binary(Subtract, x[0], x[1]);
                self.with(ShiftRight, difference, 63)
            }
            Op::SLt => {
                let biased = [x[0], x[1]].map(|side| self.with(Xor, side, 1 << 31));
                self.op(Op::ULt, &biased)
            }
            Op::IEq => {
                let sides = [self.binary(Xor, x[0], x[1]), self.push(Node::Constant(1))];
                self.op(Op::ULt, &sides)
            }
            Op::INe => self.negated(Op::IEq, x),
            Op::ULe => self.negated(Op::ULt, &[x[1], x[0]]),
            Op::SLe => self.negated(Op::SLt, &[x[1], x[0]]),
            Op::UMin | Op::UMax | Op::SMin | Op::SMax => {
                let is_less =
                    self.op(if matches!(op, Op::UMin | Op::UMax) { Op::ULt } else { Op::SLt }, x);
                let when_less = usize::from(matches!(op, Op::UMax | Op::SMax));
                self.op(Op::Select, &[is_less, x[when_less], x[1 - when_less]])
            }
            Op::Select => self.blend(Multiply, x[0], x[1], x[2]),
            Op::UBitExtract => {
                let (shifted, mask) = (self.binary(ShiftRight, x[0], x[1]), self.ones(x[2]));
                self.binary(And, shifted, mask)
            }
            Op::BitInsert => {
                let [mask, field] =
                    [self.ones(x[3]), x[1]].map(|low| self.wrapping(ShiftLeft, &[low, x[2]]));
                self.blend(And, mask, field, x[0])
            }
            _ => unreachable!("{op:?} is not expressible"),
        }
    }

    /// `old`, with those of its differences from `new` that `operator` with `gate` lets through.
    fn blend(&mut self, operator: Operator, gate: u32, new: u32, old: u32) -> u32 {
        let differences = self.binary(Operator::Xor, new, old);
        let taken = self.binary(operator, differences, gate);
        self.binary(Operator::Xor, old, taken)
    }

    fn ones(&mut self, count: u32) -> u32 {
        let one = self.push(Node::Constant(1));
        let above = self.binary(Operator::ShiftLeft, one, count);
        self.binary(Operator::Subtract, above, one)
    }

    fn negated(&mut self, op: Op, x: &[u32]) -> u32 {
        let opposite = self.op(op, x);
        self.with(Operator::Xor, opposite, 1)
    }

    fn wrapping(&mut self, operator: Operator, x: &[u32]) -> u32 {
        let wide = self.binary(operator, x[0], x[1]);
        self.with(Operator::And, wide, u32::MAX)
    }

    fn with(&mut self, operator: Operator, left: u32, constant: u32) -> u32 {
        let right = self.push(Node::Constant(constant.into()));
        self.binary(operator, left, right)
    }

    fn binary(&mut self, operator: Operator, left: u32, right: u32) -> u32 {
        self.push(Node::Binary { operator, left, right })
    }

    fn push(&mut self, node: Node) -> u32 {
        self.nodes.push(node);
        self.nodes.len() as u32 - 1
    }
}
