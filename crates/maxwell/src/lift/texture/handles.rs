//! Handles as terms over constant buffers, which both the client and the shader can evaluate.

use hashbrown::HashMap;
use shaderd_guest::{Class, Failure, Slot};
use shaderd_ir::trace::{Id, MAX_CHOICES, Reads, Term, Terms, Untraced, search};
use shaderd_ir::{Function, Module, Op, Resource, Type, Value};
use smallvec::SmallVec;

use crate::lift::constants::MAX_BYTES;
use crate::lift::{Lifted, Lifter};

/// The handles that `handle` may be while `guard` holds: at least one.
pub(super) fn trace(l: &Lifter, terms: &mut Terms, handle: Value, guard: Value) -> Lifted<Vec<Id>> {
    match search(l.b.function, &ConstantWords(&l.module), terms, None, &[handle], Some(guard)) {
        Ok(candidates) => Ok(candidates.iter().map(|words| words[0]).collect()),
        Err(Untraced::Depends(_)) => Err(Failure::unsupported(
            "a handle that is not from a constant buffer, or whose index has no bound",
        )),
        Err(Untraced::TooMany) => Err(Failure::limit(format!(
            "a handle has too many origins: at most {MAX_CHOICES} are followed"
        ))),
    }
}

struct ConstantWords<'a>(&'a Module);

impl ConstantWords<'_> {
    /// The buffer that `value` is a word of, and the index of its four words there.
    fn origin(&self, function: &Function, value: Value) -> Option<(u32, Value)> {
        let vector = (function[value].op == Op::Extract).then(|| function.operands(value)[0])?;
        let (Op::Fetch, &[buffer, index, ..]) = (function[vector].op, function.operands(vector))
        else {
            return None;
        };
        match self.0.resources[function.resource(buffer)] {
            Resource::Bound {
                slot: Slot { class: Class::ConstantBuffer, index: slot, .. },
                ..
            } => Some((slot, index)),
            _ => None,
        }
    }
}

impl Reads for ConstantWords<'_> {
    fn locators(&self, function: &Function, value: Value) -> Option<SmallVec<[Value; 6]>> {
        self.origin(function, value).map(|(_, index)| SmallVec::from_slice(&[index]))
    }

    fn term(&self, terms: &mut Terms, function: &Function, value: Value, locators: &[Id]) -> Id {
        let (slot, _) = self.origin(function, value).expect("it has locators");
        let start = terms.op_word(Op::Shl, locators[0], 4);
        let offset = terms.op_word(Op::Or, start, 4 * function[value].imm as u32);
        terms.add(Term::Word { slot, offset })
    }
}

/// The term's value in the shader.
pub(super) fn evaluate(
    l: &mut Lifter,
    terms: &Terms,
    id: Id,
    built: &mut HashMap<Id, Value>,
) -> Lifted<Value> {
    if let Some(&value) = built.get(&id) {
        return Ok(value);
    }
    let value = match terms.get(id) {
        &Term::Constant(ty, bits) => l.b.constant(ty, bits.into()),
        &Term::Word { slot, offset } => match terms.bits(offset) {
            Some(offset) => l.constant_word(slot, offset)?,
            None => {
                let offset = evaluate(l, terms, offset, built)?;
                indexed_word(l, slot, offset)?
            }
        },
        Term::Op(op, operands) => {
            let operands = operands.iter().map(|&operand| evaluate(l, terms, operand, built));
            let operands = operands.collect::<Lifted<Vec<_>>>()?;
            l.b.op(*op, &operands)
        }
        other => unreachable!("only constant buffers are read, not {other:?}"),
    };
    built.insert(id, value);
    Ok(value)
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
