//! Makes the addresses of arrays cheap, and plain to a driver.
//!
//! A driver joins accesses to neighbouring words only if it sees one base and constant offsets. A
//! clamp on each word hides that, and shared memory then takes several times as long. So the words
//! of an aligned *run* share one clamp, and one range check.

use index_vec::{IndexVec, index_vec};
use shaderd_guest::Failure;

use super::frames::drop_stack_pointer;
use super::guard::{guard_each, join_guards};
use super::known::{Counter, Knowledge, low_mask, with_constant};
use super::quotients::Quotients;
use super::{optimise, remove_dead_code};
use crate::dominators::Dominators;
use crate::{Builder, Function, Module, Op, Resource, ResourceId, Type, Value};

/// A run has at most 16 words.
const MAX_RUN_BITS: u32 = 4;

/// Takes an optimised module, and leaves it optimised.
pub fn simplify_addresses(module: &mut Module) -> Result<(), Failure> {
    if module.resources.iter().all(|resource| resource.descriptor().is_some()) {
        return Ok(());
    }
    let mut accesses = array_accesses(module);
    if !accesses.iter().any(|&value| is_confined(&module.function, value)) {
        return Ok(());
    }
    if drop_stack_pointer(module, &accesses) {
        accesses = array_accesses(module);
    }
    let dominators = Dominators::new(&module.function);
    let addresses = accesses.iter().map(|&value| module.function.operands(value)[1]);
    let knowledge = Knowledge::find(module, &dominators, addresses.collect());
    let gaps = gaps(module, &accesses, &knowledge);
    let mut lengths = Vec::new();
    for (resource, &gap) in module.resources.iter_mut().zip(&gaps) {
        if let Resource::Local { words } | Resource::Shared { words } = resource {
            lengths.push(*words);
            *words = words.div_ceil(1 << gap);
        }
    }
    lengths.sort_unstable();

    let mut q = Quotients::new(Builder::new(&mut module.function), &dominators, knowledge);
    let mut checks = Vec::new();
    for &block in &dominators.preorder {
        q.b.switch_to(block);
        for value in std::mem::take(&mut q.b.function[block].insts) {
            if let Some((array, address)) = access(q.b.function, value) {
                q.b.function.operands_mut(value)[1] = simpler_address(&mut q, address, gaps[array]);
                q.b.function.check_budget()?;
            } else if q.b.function[value].op == Op::ULt
                && let Some(simpler) = simpler_check(&mut q, value, &lengths)
            {
                checks.push((value, simpler));
                q.b.function.check_budget()?;
                continue;
            }
            q.keep(value);
        }
    }

    let function = &mut module.function;
    let folds_more = checks.iter().any(|&(_, new)| function.bits(new).is_some());
    checks.into_iter().for_each(|(old, new)| function.alias(old, new));
    remove_dead_code(function);
    join_guards(function, &dominators);
    if folds_more {
        optimise(function)?;
    }
    show_counters(module)
}

fn array_accesses(Module { function, resources, .. }: &Module) -> Vec<Value> {
    let mut accesses = Vec::new();
    for block in &function.blocks {
        accesses.extend(block.insts.iter().filter(|&&value| {
            access(function, value).is_some_and(|(id, _)| {
                resources[id].descriptor().is_none() || is_confined(function, value)
            })
        }));
    }
    accesses
}

fn is_confined(f: &Function, access: Value) -> bool {
    f[f.operands(access)[1]].op == Op::Confine
}

/// The resource and the address of an access.
#[inline]
pub(crate) fn access(f: &Function, value: Value) -> Option<(ResourceId, Value)> {
    let is_access = matches!(f[value].op, Op::Fetch | Op::Load | Op::Store | Op::Atomic);
    is_access.then(|| (f.accessed(value), f.operands(value)[1]))
}

/// For each array, how many of the lowest bits are zero in all its addresses. Some compilers give
/// each scalar the room of a vector.
fn gaps(module: &Module, accesses: &[Value], knowledge: &Knowledge) -> IndexVec<ResourceId, u32> {
    let f = &module.function;
    let mut gaps = index_vec![None; module.resources.len()];
    for &value in accesses {
        let Some((array, address)) = access(f, value) else { continue };
        let is_long = |&it: &Value| f[it].ty == Type::Vec2;
        let gap = match (&module.resources[array], with_constant(f, address, Op::Confine)) {
            _ if is_long(&value) || f.operands(value).iter().any(is_long) => 0,
            (Resource::Bound { .. } | Resource::Table(_), _) => 0,
            (_, Some((wanted, last))) => knowledge.of(f, wanted).zeros().min(last.trailing_ones()),
            (_, None) => knowledge.of(f, address).zeros(),
        };
        gaps[array] = Some(gaps[array].unwrap_or(MAX_RUN_BITS).min(gap));
    }
    gaps.into_iter().map(Option::unwrap_or_default).collect()
}

/// How many bits an address has below the number of its run. They are constant, and a run is
/// wholly inside the array or wholly outside.
fn run_bits(q: &Quotients, address: Value, last: u32) -> u32 {
    q.known(address).count.min(last.trailing_ones()).min(MAX_RUN_BITS)
}

fn simpler_address(q: &mut Quotients, address: Value, gap: u32) -> Value {
    let Some((address, last)) = with_constant(q.b.function, address, Op::Confine) else {
        return q.op_word(Op::UShr, address, gap);
    };
    let (known, bits) = (q.known(address), run_bits(q, address, last));
    let mut run = q.quotient(address, bits);
    if known.most() > last {
        run = unmasked_counter(q.b.function, run).unwrap_or(run);
        run = q.op_word(Op::Confine, run, last >> bits);
    }
    let first = q.op_word(Op::Shl, run, bits - gap);
    q.op_word(Op::IAdd, first, (known.low & low_mask(bits)) >> gap)
}

/// A comparison with one of the arrays' `lengths` is taken for a range check.
fn simpler_check(q: &mut Quotients, value: Value, lengths: &[u32]) -> Option<Value> {
    let (address, length) = with_constant(q.b.function, value, Op::ULt)?;
    if q.known(address).most() < length {
        return Some(q.b.bool(true));
    }
    lengths.binary_search(&length).ok().filter(|_| q.covers(address))?;
    let bits = run_bits(q, address, length.checked_sub(1)?);
    let run = q.quotient(address, bits);
    Some(q.op_word(Op::ULt, run, length >> bits))
}

/// A counter that starts low leaves any array long before it reaches the bits that shifts drop.
fn unmasked_counter(f: &Function, run: Value) -> Option<Value> {
    let (counter, mask) = with_constant(f, run, Op::And)?;
    let Counter { first, step } = Counter::of(f, counter)?;
    (mask.trailing_ones() >= 26 && step == 1 && f.bits(first)? < 1 << 16).then_some(counter)
}

/// Drivers unroll a loop whose counter indexes a short array, and then keep the array in registers.
/// A clamp would hide the counter from them, so the range is checked by a branch.
fn show_counters(Module { function, resources, .. }: &mut Module) -> Result<(), Failure> {
    let counter_of = |f: &Function, value| {
        let (array, address) = access(f, value)?;
        let (counter, last) = with_constant(f, address, Op::Confine)?;
        (resources[array].fits_registers() && Counter::of(f, counter).is_some())
            .then_some((counter, last))
    };
    if !resources.iter().any(Resource::fits_registers)
        || !function.placed().any(|value| counter_of(function, value).is_some())
    {
        return Ok(());
    }
    guard_each(function, |b, value| {
        let (counter, last) = counter_of(b.function, value)?;
        b.function.operands_mut(value)[1] = counter;
        Some(b.op_word(Op::ULt, counter, last + 1))
    })?;
    remove_dead_code(function);
    Ok(())
}
