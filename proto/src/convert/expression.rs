use shaderd_guest::{Expression, Node};

use super::enums::{Numbered, named};
use super::{InvalidField, Result, each, repeated};
use crate::v1::{self, node::Kind};

impl From<&Expression> for v1::Expression {
    fn from(expression: &Expression) -> Self {
        Self { nodes: each(expression.nodes()), results: expression.results().to_vec() }
    }
}

impl TryFrom<v1::Expression> for Expression {
    type Error = InvalidField;

    fn try_from(expression: v1::Expression) -> Result<Self> {
        Self::new(repeated("nodes", expression.nodes)?, expression.results)
            .map_err(InvalidField::new)
    }
}

impl From<&Node> for v1::Node {
    fn from(node: &Node) -> Self {
        let kind = match *node {
            Node::Constant(value) => Kind::Constant(value),
            Node::UserRegister(index) => Kind::UserRegister(index),
            Node::CodeAddress => Kind::CodeAddress(v1::CodeAddress {}),
            Node::ConstantWord { slot, offset } => {
                Kind::ConstantWord(v1::ConstantWord { slot, offset })
            }
            Node::Load { address } => Kind::Load(address),
            Node::Binary { operator, left, right } => {
                Kind::Binary(v1::Binary { op: operator.number(), left, right })
            }
        };
        Self { kind: Some(kind) }
    }
}

impl TryFrom<v1::Node> for Node {
    type Error = InvalidField;

    fn try_from(node: v1::Node) -> Result<Self> {
        Ok(match node.kind.ok_or_else(InvalidField::missing)? {
            Kind::Constant(value) => Self::Constant(value),
            Kind::UserRegister(index) => Self::UserRegister(index),
            Kind::CodeAddress(_) => Self::CodeAddress,
            Kind::ConstantWord(v1::ConstantWord { slot, offset }) => {
                Self::ConstantWord { slot, offset }
            }
            Kind::Load(address) => Self::Load { address },
            Kind::Binary(v1::Binary { op, left, right }) => {
                Self::Binary { operator: named("binary.op", op)?, left, right }
            }
        })
    }
}
