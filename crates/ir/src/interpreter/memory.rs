//! Buffers and arrays of words.

use index_vec::IndexVec;
use shaderd_guest::Slot;

use super::Trap;
use super::lane::{Lane, Register, scalar};
use crate::eval::{ARBITRARY, evaluate};
use crate::{Atomic, Inst, Module, Op, Resource, ResourceId, Type, Value};

/// The contents of some of a module's arrays. The others are empty.
#[derive(Clone)]
pub(super) struct Arrays(IndexVec<ResourceId, Vec<u32>>);

impl Arrays {
    pub fn new(module: &Module, holds: impl Fn(&Resource) -> bool) -> Self {
        let contents = module.resources.iter().map(|resource| match resource {
            Resource::Local { words } | Resource::Shared { words } if holds(resource) => {
                vec![ARBITRARY; *words as usize]
            }
            Resource::Table(words) if holds(resource) => words.clone(),
            _ => Vec::new(),
        });
        Self(contents.collect())
    }
}

/// Runs a `Fetch`, `Load`, `Store`, `Atomic` or `Size`.
pub(super) fn access(
    module: &Module,
    value: Value,
    lane: &mut Lane,
    shared: &mut Arrays,
    interpreter: &mut super::Interpreter,
) -> Result<Register, Trap> {
    let Inst { op, ty, imm, .. } = module.function[value];
    let operands = module.function.operands(value);
    let [address, data, comparand] =
        [1, 2, 3].map(|index| operands.get(index).map_or(0, |&operand| lane.word(operand)));
    let id = module.function.resource(operands[0]);
    let resource = &module.resources[id];
    let words = match resource {
        _ if resource.image_shape().is_some() => return Err(Trap::Unsupported("an image access")),
        Resource::Bound { slot, .. } => {
            let is_element = module.function[operands[0]].op != Op::Handle;
            let step = if is_element { lane.word(operands[0]) } else { 0 };
            let slot = Slot { index: slot.index.wrapping_add(step), ..*slot };
            interpreter.buffers.get_mut(&slot).ok_or(Trap::Unbound(slot))?
        }
        Resource::Local { .. } => &mut lane.locals.0[id],
        Resource::Shared { .. } | Resource::Table(_) => &mut shared.0[id],
    };
    let length = words.len();
    if op == Op::Size {
        return Ok(scalar(length as u64));
    } else if ty == Type::Vec4 {
        return Ok(words.as_chunks().0.get(address as usize).copied().unwrap_or_default());
    }
    let Some(word) = words.get_mut(address as usize) else {
        return resource.descriptor().map(|_| [0; 4]).ok_or(Trap::OutOfRange { address, length });
    };
    let old = *word;
    match op {
        Op::Store => *word = data,
        Op::Atomic => {
            *word = atomic(imm, old, data, comparand).ok_or(Trap::Unsupported("this atomic"))?
        }
        _ => {}
    }
    Ok(scalar(old.into()))
}

fn atomic(kind: u64, old: u32, data: u32, comparand: u32) -> Option<u32> {
    let op = match Atomic::from_repr(kind)? {
        Atomic::Exchange => return Some(data),
        Atomic::CompareExchange => return Some(if old == comparand { data } else { old }),
        Atomic::Add => Op::IAdd,
        Atomic::And => Op::And,
        Atomic::Or => Op::Or,
        Atomic::Xor => Op::Xor,
        Atomic::SMin => Op::SMin,
        Atomic::SMax => Op::SMax,
        Atomic::UMin => Op::UMin,
        Atomic::UMax => Op::UMax,
    };
    evaluate(op, Type::B32, Type::B32, [old.into(), data.into(), 0, 0]).map(|bits| bits as u32)
}
