//! Small programs that find a descriptor in the guest's registers and memory.
//!
//! Addresses change from draw to draw, so the daemon never sees them. It says how to reach a
//! descriptor, and the client walks there.

use std::fmt;

use serde::Serialize;
use strum::{Display, VariantArray};

use crate::limits;

/// One step, with a 64-bit value. Operands are indices of earlier nodes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Node {
    Constant(u64),
    /// A 32-bit register that the guest's driver loads before the shader starts.
    UserRegister(u32),
    /// The guest address of the shader's first byte.
    CodeAddress,
    /// The 32-bit word at a byte offset of a constant buffer.
    ConstantWord {
        slot: u32,
        offset: u32,
    },
    /// The 32-bit word at a guest address.
    Load {
        address: u32,
    },
    Binary {
        operator: Operator,
        left: u32,
        right: u32,
    },
}

/// Unsigned and wrapping. A shift by 64 or more gives 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Display, VariantArray)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
    And,
    Or,
    Xor,
    ShiftLeft,
    ShiftRight,
}

impl Operator {
    fn apply(self, left: u64, right: u64) -> u64 {
        match self {
            Self::Add => left.wrapping_add(right),
            Self::Subtract => left.wrapping_sub(right),
            Self::Multiply => left.wrapping_mul(right),
            Self::And => left & right,
            Self::Or => left | right,
            Self::Xor => left ^ right,
            Self::ShiftLeft => left.unbounded_shl(right.min(64) as u32),
            Self::ShiftRight => left.unbounded_shr(right.min(64) as u32),
        }
    }
}

/// The guest's state at one draw. `None` is state that does not exist or cannot be read.
pub trait GuestState {
    fn user_register(&self, index: u32) -> Option<u32>;
    fn code_address(&self) -> Option<u64>;
    fn constant_word(&self, slot: u32, offset: u64) -> Option<u32>;
    fn load(&self, address: u64) -> Option<u32>;
}

/// Nodes in evaluation order, and which of them give the words of the result.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Expression {
    nodes: Vec<Node>,
    results: Vec<u32>,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum InvalidExpression {
    #[error("an expression has more than {max} nodes or results", max = limits::EXPRESSION_NODES)]
    TooLarge,
    #[error("node {0} of an expression uses a node that does not come before it")]
    ForwardReference(usize),
    #[error("a result of an expression is node {0}, which does not exist")]
    MissingResult(u32),
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum EvaluationError {
    #[error("user register {0} is not set")]
    UserRegister(u32),
    #[error("the shader's address is unknown")]
    CodeAddress,
    #[error("constant buffer {slot} has no word at {offset:#x}")]
    ConstantWord { slot: u32, offset: u64 },
    #[error("guest memory at {0:#x} cannot be read")]
    Load(u64),
}

impl Expression {
    pub fn new(nodes: Vec<Node>, results: Vec<u32>) -> Result<Self, InvalidExpression> {
        if nodes.len().max(results.len()) > limits::EXPRESSION_NODES {
            return Err(InvalidExpression::TooLarge);
        }
        for (index, node) in nodes.iter().enumerate() {
            let last_operand = match *node {
                Node::Constant(_) | Node::UserRegister(_) | Node::CodeAddress => continue,
                Node::ConstantWord { offset: operand, .. } | Node::Load { address: operand } => {
                    operand
                }
                Node::Binary { left, right, .. } => left.max(right),
            };
            if last_operand as usize >= index {
                return Err(InvalidExpression::ForwardReference(index));
            }
        }
        match results.iter().find(|&&result| result as usize >= nodes.len()) {
            Some(&missing) => Err(InvalidExpression::MissingResult(missing)),
            None => Ok(Self { nodes, results }),
        }
    }

    pub fn nodes(&self) -> &[Node] {
        &self.nodes
    }

    pub fn results(&self) -> &[u32] {
        &self.results
    }

    /// The low 32 bits of each result.
    pub fn evaluate(&self, state: &impl GuestState) -> Result<Vec<u32>, EvaluationError> {
        let mut values: Vec<u64> = Vec::with_capacity(self.nodes.len());
        for node in &self.nodes {
            values.push(match *node {
                Node::Constant(value) => value,
                Node::UserRegister(index) => {
                    state.user_register(index).ok_or(EvaluationError::UserRegister(index))?.into()
                }
                Node::CodeAddress => state.code_address().ok_or(EvaluationError::CodeAddress)?,
                Node::ConstantWord { slot, offset } => {
                    let offset = values[offset as usize];
                    let word = state.constant_word(slot, offset);
                    word.ok_or(EvaluationError::ConstantWord { slot, offset })?.into()
                }
                Node::Load { address } => {
                    let address = values[address as usize];
                    state.load(address).ok_or(EvaluationError::Load(address))?.into()
                }
                Node::Binary { operator, left, right } => {
                    operator.apply(values[left as usize], values[right as usize])
                }
            });
        }
        Ok(self.results.iter().map(|&result| values[result as usize] as u32).collect())
    }
}

impl fmt::Display for Expression {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("{ ")?;
        for (index, node) in self.nodes.iter().enumerate() {
            write!(f, "#{index} = ")?;
            match node {
                Node::Constant(value) => write!(f, "{value:#x}"),
                Node::UserRegister(register) => write!(f, "user[{register}]"),
                Node::CodeAddress => write!(f, "code_address"),
                Node::ConstantWord { slot, offset } => write!(f, "c{slot}[#{offset}]"),
                Node::Load { address } => write!(f, "memory[#{address}]"),
                Node::Binary { operator, left, right } => write!(f, "{operator} #{left} #{right}"),
            }?;
            f.write_str("; ")?;
        }
        self.results.iter().try_for_each(|result| write!(f, "#{result} "))?;
        f.write_str("}")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `s[0:1]` points to a table at `base`, whose second pointer leads to a descriptor.
    struct Tables {
        base: u64,
    }

    impl GuestState for Tables {
        fn user_register(&self, index: u32) -> Option<u32> {
            [self.base as u32, (self.base >> 32) as u32].get(index as usize).copied()
        }
        fn code_address(&self) -> Option<u64> {
            None
        }
        fn constant_word(&self, _: u32, _: u64) -> Option<u32> {
            None
        }
        fn load(&self, address: u64) -> Option<u32> {
            let inner = self.base + 0x100;
            match address.wrapping_sub(self.base) {
                8 => Some(inner as u32),
                12 => Some((inner >> 32) as u32),
                0x100 => Some(0xaaaa),
                0x104 => Some(0xbbbb),
                _ => None,
            }
        }
    }

    fn descriptor_behind(pointer_offset: u64) -> Expression {
        fn push(nodes: &mut Vec<Node>, node: Node) -> u32 {
            nodes.push(node);
            nodes.len() as u32 - 1
        }
        fn pointer(nodes: &mut Vec<Node>, [low, high]: [u32; 2]) -> u32 {
            let right = push(nodes, Node::Constant(32));
            let right =
                push(nodes, Node::Binary { operator: Operator::ShiftLeft, left: high, right });
            push(nodes, Node::Binary { operator: Operator::Or, left: low, right })
        }
        fn load(nodes: &mut Vec<Node>, left: u32, offset: u64) -> u32 {
            let right = push(nodes, Node::Constant(offset));
            let address = push(nodes, Node::Binary { operator: Operator::Add, left, right });
            push(nodes, Node::Load { address })
        }
        let mut nodes = vec![Node::UserRegister(0), Node::UserRegister(1)];
        let table = pointer(&mut nodes, [0, 1]);
        let halves = [0, 4].map(|half| load(&mut nodes, table, pointer_offset + half));
        let inner = pointer(&mut nodes, halves);
        let words = [0, 4].map(|offset| load(&mut nodes, inner, offset));
        Expression::new(nodes, words.to_vec()).unwrap()
    }

    #[test]
    fn a_chain_of_pointers_leads_to_the_descriptor_at_any_address() {
        for base in [0x5_3441_0000, 0xd_ffff_fff0] {
            assert_eq!(descriptor_behind(8).evaluate(&Tables { base }), Ok(vec![0xaaaa, 0xbbbb]));
        }
    }

    #[test]
    fn unreadable_memory_is_named() {
        let result = descriptor_behind(16).evaluate(&Tables { base: 0x1000 });
        assert_eq!(result, Err(EvaluationError::Load(0x1010)));
    }

    #[test]
    fn cycles_and_dangling_results_are_refused() {
        let cycle = Expression::new(vec![Node::Load { address: 0 }], vec![0]);
        assert_eq!(cycle, Err(InvalidExpression::ForwardReference(0)));
        let dangling = Expression::new(vec![Node::CodeAddress], vec![1]);
        assert_eq!(dangling, Err(InvalidExpression::MissingResult(1)));
    }
}
