//! Takes a stack pointer out of the addresses of a private array.
//!
//! Nothing else sees such an array, so it may start anywhere. Its constant offsets then become
//! constant addresses, and it shows which words are never read. Compilers put a whole structure on
//! the stack for the sake of one member that is indexed.

use hashbrown::{HashMap, HashSet};
use shaderd_guest::Descriptor;
use smallvec::{SmallVec, smallvec};

use super::addresses::access;
use super::known::{Counter, with_constant};
use super::remove_dead_code;
use crate::{Builder, Function, Module, Op, Resource, ResourceId, Rewrite, Value};

const MAX_TERMS: usize = 6;
/// How many instructions behind an index are looked at, along any one path.
const MAX_DEPTH: u32 = 3;

/// An address as a count of words, and variable terms that count bytes.
struct Address {
    words: i32,
    terms: SmallVec<[Value; MAX_TERMS]>,
}

impl Address {
    fn of(f: &Function, address: Value) -> Option<Self> {
        let (word, _) = with_constant(f, address, Op::Confine)?;
        let (word, step) = with_constant(f, word, Op::IAdd).unwrap_or((word, 0));
        let (bytes, 2) = with_constant(f, word, Op::UShr)? else { return None };
        let mut terms: SmallVec<[Value; MAX_TERMS]> = smallvec![bytes];
        while let Some(index) = terms.iter().position(|&term| f[term].op == Op::IAdd) {
            (terms.len() < MAX_TERMS).then_some(())?;
            let sum = terms.swap_remove(index);
            terms.extend_from_slice(f.operands(sum));
        }
        let constants = terms.iter().filter_map(|&term| f.bits(term));
        let bytes = constants.fold(step << 2, |sum, bits| sum.wrapping_add(bits as u32)) as i32;
        terms.retain(|term| f.bits(*term).is_none());
        (bytes % 4 == 0).then_some(Self { words: bytes / 4, terms })
    }

    /// The offset from `pointer`, if that is a term and the others are whole words.
    fn from(mut self, f: &Function, pointer: Value) -> Option<Self> {
        self.terms.swap_remove(self.terms.iter().position(|&term| term == pointer)?);
        let is_whole = |&term: &Value| matches!(with_constant(f, term, Op::Shl), Some((_, 2..32)));
        self.terms.iter().all(is_whole).then_some(self)
    }

    /// The lowest word that it can name.
    fn floor(&self, f: &Function) -> i32 {
        let rises = |&term: &Value| match with_constant(f, term, Op::Shl) {
            Some((index, ..=4)) => counts_up(f, index, MAX_DEPTH),
            _ => false,
        };
        if self.terms.iter().all(rises) { self.words } else { i32::MIN }
    }
}

/// Whether it starts low and takes small steps up, and so leaves any array long before it wraps.
fn counts_up(f: &Function, value: Value, depth: u32) -> bool {
    let is_low = |value| depth > 0 && counts_up(f, value, depth - 1);
    match (f[value].op, Counter::of(f, value)) {
        (Op::Const, _) => f[value].imm < 1 << 16,
        (_, Some(Counter { first, step })) => step <= 4 && is_low(first),
        (Op::IAdd | Op::Phi, _) => matches!(*f.operands(value), [x, y] if is_low(x) && is_low(y)),
        _ => false,
    }
}

/// The first private array in use, and the offset of each access to it, if all are offsets from one
/// word of a constant buffer.
fn find_frame(
    module: &Module,
    accesses: &[Value],
) -> Option<(ResourceId, HashMap<Value, Address>)> {
    let Module { function: f, resources, .. } = module;
    let accesses = accesses.iter().filter_map(|&value| Some((value, access(f, value)?)));
    let mut private =
        accesses.filter(|&(_, (id, _))| matches!(resources[id], Resource::Local { .. })).peekable();
    let &(_, (array, address)) = private.peek()?;
    let is_fixed = |&term: &Value| {
        let (Op::Extract, &[vector]) = (f[term].op, f.operands(term)) else { return false };
        access(f, vector).is_some_and(|(id, place)| {
            matches!(resources[id].descriptor(), Some(Descriptor::UniformBuffer { .. }))
                && f[f.operands(vector)[0]].op == Op::Handle
                && f.bits(place).is_some()
        })
    };
    let pointer = Address::of(f, address)?.terms.into_iter().find(is_fixed)?;
    let offsets = private
        .filter(|&(_, (id, _))| id == array)
        .map(|(value, (_, address))| Some((value, Address::of(f, address)?.from(f, pointer)?)));
    Some((array, offsets.collect::<Option<_>>()?))
}

/// Returns whether there was one.
pub(super) fn drop_stack_pointer(module: &mut Module, accesses: &[Value]) -> bool {
    let Some((array, offsets)) = find_frame(module, accesses) else { return false };
    let Resource::Local { words } = &mut module.resources[array] else { return false };
    // Wherever the pointer was, no two words of the old array meet in this ring.
    *words = words.next_power_of_two();

    let f = &module.function;
    let reads = || offsets.iter().filter(|&(&it, _)| f[it].op != Op::Store).map(|(_, it)| it);
    let named: HashSet<_> = reads().map(|it| it.words).collect();
    let indexed = reads().filter(|it| !it.terms.is_empty()).map(|it| it.floor(f)).min();
    let is_unread = |Address { words, terms }: &Address| {
        terms.is_empty() && !named.contains(words) && indexed.is_none_or(|floor| *words < floor)
    };

    let mut b = Builder::new(&mut module.function);
    let mut rewrite = Rewrite::new(b.function);
    while let Some(value) = rewrite.next(&mut b) {
        match offsets.get(&value) {
            Some(offset) if is_unread(offset) => continue,
            Some(offset) => {
                let zero = b.word(0);
                let bytes = offset.terms.iter().fold(zero, |sum, &it| b.op(Op::IAdd, &[sum, it]));
                let index = b.op_word(Op::UShr, bytes, 2);
                let word = b.op_word(Op::IAdd, index, offset.words as u32);
                b.function.operands_mut(value)[1] = b.op_word(Op::And, word, *words - 1);
            }
            None => {}
        }
        b.place(value);
    }
    remove_dead_code(b.function);
    true
}
