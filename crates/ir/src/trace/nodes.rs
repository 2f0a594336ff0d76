//! Terms as the expressions that clients evaluate.

use hashbrown::HashMap;
use shaderd_guest::{Expression, Failure, Node, Operator};

use super::{Id, Term, Terms};
use crate::Op;

const ADDRESS_BITS: u64 = 0xffff_ffff_fffc;

impl Terms {
    /// How the client finds their values. It does not depend on what other terms there are.
    pub fn expression(&self, ids: &[Id]) -> Result<Expression, Failure> {
        // The range of a buffer has about this many.
        let (numbers, written) = (HashMap::with_capacity(100), HashMap::with_capacity(50));
        let mut writer = Nodes { terms: self, nodes: Vec::with_capacity(100), numbers, written };
        let results = ids.iter().map(|&id| writer.term(id)).collect();
        Expression::new(writer.nodes.to_vec(), results)
            .map_err(|error| Failure::limit(error.to_string()))
    }
}

/// An expression has 64-bit values and no comparisons. Here each stays below 2^32, and truth is 1.
struct Nodes<'a> {
    terms: &'a Terms,
    nodes: Vec<Node>,
    /// By the node's fields side by side, which hash far quicker so.
    numbers: HashMap<u128, u32>,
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
            &Term::UserRegister(index) => self.push(Node::UserRegister(index)),
            &Term::CodeAddress { is_high } => {
                let address = self.push(Node::CodeAddress);
                match is_high {
                    true => self.with(Operator::ShiftRight, address, 32),
                    false => self.with(Operator::And, address, u32::MAX),
                }
            }
            &Term::Load { pointer, offset } => {
                let pointer = pointer.map(|half| self.term(half));
                self.load(pointer, offset)
            }
            Term::Op(op, operands) => {
                let mut nodes = [0; 4];
                nodes.iter_mut().zip(operands).for_each(|(node, &id)| *node = self.term(id));
                self.op(*op, &nodes)
            }
        };
        self.written.insert(id, node);
        node
    }

    fn load(&mut self, [low, high]: [u32; 2], offset: i32) -> u32 {
        let high = self.with(Operator::ShiftLeft, high, 32);
        let whole = self.binary(Operator::Or, low, high);
        let mask = self.push(Node::Constant(ADDRESS_BITS));
        let mut address = self.binary(Operator::And, whole, mask);
        if offset != 0 {
            let offset = self.push(Node::Constant(i64::from(offset) as u64));
            address = self.binary(Operator::Add, address, offset);
        }
        self.push(Node::Load { address })
    }

    fn op(&mut self, op: Op, x: &[u32]) -> u32 {
        use Operator::*;
        match op {
            Op::IAdd => self.wrapping(Add, x),
            Op::ISub => self.wrapping(Subtract, x),
            Op::IMul => self.wrapping(Multiply, x),
            Op::Shl => self.wrapping(ShiftLeft, x),
            Op::INeg => {
                let zero = self.push(Node::Constant(0));
                self.wrapping(Subtract, &[zero, x[0]])
            }
            Op::UMulHigh => {
                let product = self.binary(Multiply, x[0], x[1]);
                self.with(ShiftRight, product, 32)
            }
            Op::SShr => {
                let sign = self.push(Node::Constant(1 << 31));
                let [shifted, sign] = [x[0], sign].map(|word| self.binary(ShiftRight, word, x[1]));
                self.extended(shifted, sign)
            }
            Op::SBitExtract => {
                let (field, one) = (self.op(Op::UBitExtract, x), self.push(Node::Constant(1)));
                let above = self.binary(ShiftLeft, one, x[2]);
                let sign = self.binary(ShiftRight, above, one);
                self.extended(field, sign)
            }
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

    /// `field`, with the bit `sign` copied to all above it.
    fn extended(&mut self, field: u32, sign: u32) -> u32 {
        let biased = self.binary(Operator::Xor, field, sign);
        self.wrapping(Operator::Subtract, &[biased, sign])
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

    #[inline]
    fn push(&mut self, node: Node) -> u32 {
        let pair = |x: u32, y: u32| u64::from(x) << 32 | u64::from(y);
        let (kind, fields) = match node {
            Node::Constant(bits) => (0, bits),
            Node::UserRegister(index) => (1, index.into()),
            Node::CodeAddress => (2, 0),
            Node::ConstantWord { slot, offset } => (3, pair(slot, offset)),
            Node::Load { address } => (4, address.into()),
            Node::Binary { operator, left, right } => (5 + operator as u128, pair(left, right)),
        };
        *self.numbers.entry(kind << 64 | u128::from(fields)).or_insert_with(|| {
            self.nodes.push(node);
            self.nodes.len() as u32 - 1
        })
    }
}
