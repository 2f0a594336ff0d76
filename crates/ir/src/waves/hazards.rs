//! Finds where code counts on a wave's lock step, in place of a barrier, to order memory.

use hashbrown::HashMap;
use index_vec::{IndexVec, index_vec};
use shaderd_guest::Stage;

use super::conflicts::{Classes, Conflicts};
use crate::dominators::Dominators;
use crate::passes::access;
use crate::passes::guard::as_guard;
use crate::spread::spread;
use crate::{Barrier, Block, Effect, Function, Module, Op, Resource, ResourceId, Type, Value};

/// The accesses that need a barrier before them, each with the block that it goes in.
pub(super) type Hazards = HashMap<Value, Block>;

/// Where a work group is one wave, compilers leave out every barrier, those for buffers and images
/// too. Where it is several, they keep them, and code with barriers often writes where it has just
/// read. So only a read of another lane's write shows that such code counts on lock step.
pub(super) fn find(module: &Module, width: u32) -> Hazards {
    if module.stage != Stage::Compute {
        return Hazards::new();
    }
    let is_one_wave = module.modes.lock_step.is_some() && super::invocations(module) <= width;
    let is_shared = |id| matches!(module.resources[id], Resource::Shared { .. });
    let mut hazards = find_among(module, is_one_wave, is_shared);
    if is_one_wave {
        let is_written = written(module);
        hazards.extend(find_among(module, true, |id| match module.resources[id] {
            Resource::Bound { coherent, .. } => coherent || is_written[id],
            _ => false,
        }));
    }
    hazards
}

fn written(Module { function: f, resources, .. }: &Module) -> IndexVec<ResourceId, bool> {
    let mut is_written = index_vec![false; resources.len()];
    for value in f.placed().filter(|&value| matches!(f[value].op, Op::Store | Op::Atomic)) {
        is_written[f.accessed(value)] = true;
    }
    is_written
}

fn find_among(
    module: &Module,
    mut counts_on_lock_step: bool,
    is_compared: impl Fn(ResourceId) -> bool,
) -> Hazards {
    let f = &module.function;
    let mut hazards = Hazards::new();
    if !module.resources.indices().any(&is_compared) {
        return hazards;
    }
    let is_wanted = |&value: &Value| access(f, value).is_some_and(|(id, _)| is_compared(id));
    let accesses = f.placed().filter(is_wanted).collect();
    let dominators = Dominators::new(f);
    let conflicts = Conflicts::among(module, &dominators, accesses);
    // Round a loop, it is not yet known which barriers will be there.
    let mut pending_after = unordered_after(f, &conflicts);
    for &block in &dominators.reverse_postorder {
        let mut pending = pending_before(f, &pending_after, block);
        let mut order = |pending: Classes, access: Value| {
            if !conflicts.must_wait(pending, access) {
                return pending;
            }
            counts_on_lock_step = counts_on_lock_step || conflicts.reads_a_write(pending, access);
            hazards.insert(access, block);
            0
        };
        for &value in &f[block].insts {
            pending = step(f, &conflicts, order(pending, value), value);
        }
        // Outside a range check's branch, one barrier serves the accesses that follow too.
        pending = guarded_access(f, block).map_or(pending, |access| order(pending, access));
        pending_after[block] = pending;
    }
    if !counts_on_lock_step {
        hazards.clear();
    }
    hazards
}

/// The first thing with an effect in a block that `block` may skip.
fn guarded_access(f: &Function, block: Block) -> Option<Value> {
    let (_, inside, _) = as_guard(f, block)?;
    f[inside].insts.iter().copied().find(|&value| f[value].op.effect() != Effect::Pure)
}

pub(super) fn add_barriers(module: &mut Module, hazards: &Hazards, wait: bool) {
    let mut ordered = hazards.keys().map(|&access| module.function.accessed(access));
    if ordered.any(|id| module.resources[id].descriptor().is_some()) {
        for (is_written, resource) in written(module).into_iter().zip(&mut module.resources) {
            if let Resource::Bound { coherent, .. } = resource {
                *coherent |= is_written;
            }
        }
    }
    let Module { function, resources, .. } = module;
    let last: Vec<_> = function.blocks.indices().map(|it| guarded_access(function, it)).collect();
    for (block, last) in function.blocks.indices().zip(last) {
        let before = |function: &mut Function, access: Value| {
            if hazards.get(&access) == Some(&block) {
                let group_memory = resources[function.accessed(access)].descriptor().is_some();
                let barrier =
                    Barrier { wait, shared_memory: true, group_memory, device_memory: false };
                let barrier = function.create(Op::Barrier, Type::Void, barrier.to_immediate(), &[]);
                function[block].insts.push(barrier);
            }
        };
        for value in std::mem::take(&mut function[block].insts) {
            before(function, value);
            function[block].insts.push(value);
        }
        last.into_iter().for_each(|access| before(function, access));
    }
}

/// What may be pending at the end of each block, given the guest's own barriers alone.
fn unordered_after(f: &Function, conflicts: &Conflicts) -> IndexVec<Block, Classes> {
    let mut after = f.block_table(0);
    let through = |block: Block, before| {
        let insts = f[block].insts.iter();
        after[block] = insts.fold(before, |pending, &value| step(f, conflicts, pending, value));
        after[block]
    };
    spread(f, through, |block| f[block].terminator.targets());
    after
}

fn pending_before(function: &Function, after: &IndexVec<Block, Classes>, block: Block) -> Classes {
    function[block].predecessors.iter().fold(0, |pending, &source| pending | after[source])
}

fn step(f: &Function, conflicts: &Conflicts, pending: Classes, value: Value) -> Classes {
    if f[value].waits() { 0 } else { pending | conflicts.class(value) }
}
