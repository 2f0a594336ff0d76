//! Finds where code counts on a wave's lock step, in place of a barrier, to order memory.

use hashbrown::HashMap;
use index_vec::IndexVec;
use shaderd_guest::Stage;

use crate::dominators::Dominators;
use crate::passes::guard::as_guard;
use crate::{Barrier, Block, Effect, Function, Module, Op, Resource, Type, Value};

/// Sets of the kinds of access since the last barrier.
type Kinds = u8;
const LOAD: Kinds = 1;
const STORE: Kinds = 2;
const ATOMIC: Kinds = 4;

/// The accesses that need a barrier before them, each with the block that it goes in.
pub(super) type Hazards = HashMap<Value, Block>;

/// Where a work group is one wave, compilers leave out the barriers for coherent buffers and images
/// too.
pub(super) fn find(module: &Module, width: u32) -> Hazards {
    let is_one_wave = module.stage == Stage::Compute
        && module.modes.lock_step.is_some()
        && super::invocations(module) <= width;
    let mut hazards = find_among(module, |resource| matches!(resource, Resource::Shared { .. }));
    if is_one_wave {
        hazards.extend(find_among(module, |resource| {
            matches!(resource, Resource::Bound { coherent: true, .. })
        }));
    }
    hazards
}

/// The resources whose accesses are compared.
type Memory = fn(&Resource) -> bool;

/// There are none unless something reads what may just have been written: code with barriers often
/// writes where it has just read, and that is its own word.
fn find_among(module: &Module, memory: Memory) -> Hazards {
    let function = &module.function;
    let mut hazards = Hazards::new();
    if !module.resources.iter().any(memory) {
        return hazards;
    }
    let dominators = Dominators::new(function);
    // Round a loop, it is not yet known which barriers will be there.
    let mut pending_after = unordered_after(module, memory, &dominators);
    let mut reads_a_write = false;
    for &block in &dominators.reverse_postorder {
        let mut pending = pending_before(function, &pending_after, block);
        let mut order = |pending: Kinds, access: Value| {
            let kind = kind_of(module, memory, access);
            if kind == 0 || pending & !kind == 0 {
                return pending;
            }
            reads_a_write |= kind != STORE && pending & !kind & (STORE | ATOMIC) != 0;
            hazards.insert(access, block);
            0
        };
        for &value in &function[block].insts {
            pending = step(module, memory, order(pending, value), value);
        }
        // Outside a range check's branch, one barrier serves the accesses that follow too.
        pending = guarded_access(function, block).map_or(pending, |access| order(pending, access));
        pending_after[block] = pending;
    }
    if !reads_a_write {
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
    let Module { function, resources, .. } = module;
    let last: Vec<_> = function.blocks.indices().map(|it| guarded_access(function, it)).collect();
    for (block, last) in function.blocks.indices().zip(last) {
        let before = |function: &mut Function, access: Value| {
            if hazards.get(&access) == Some(&block) {
                let resource = &resources[function.resource(function.operands(access)[0])];
                let group_memory = resource.descriptor().is_some();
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
fn unordered_after(
    module: &Module,
    memory: Memory,
    dominators: &Dominators,
) -> IndexVec<Block, Kinds> {
    let function = &module.function;
    let [mut before, mut after] = [(); 2].map(|()| function.block_table(0));
    let mut work = dominators.reverse_postorder.clone();
    while let Some(block) = work.pop() {
        let insts = function[block].insts.iter();
        after[block] =
            insts.fold(before[block], |pending, &value| step(module, memory, pending, value));
        for &target in function[block].terminator.targets() {
            if after[block] & !before[target] != 0 {
                before[target] |= after[block];
                work.push(target);
            }
        }
    }
    after
}

fn pending_before(function: &Function, after: &IndexVec<Block, Kinds>, block: Block) -> Kinds {
    function[block].predecessors.iter().fold(0, |pending, &source| pending | after[source])
}

fn step(module: &Module, memory: Memory, pending: Kinds, value: Value) -> Kinds {
    let inst = module.function[value];
    if inst.op == Op::Barrier && Barrier::from_immediate(inst.imm).wait {
        return 0;
    }
    pending | kind_of(module, memory, value)
}

fn kind_of(Module { function, resources, .. }: &Module, memory: Memory, value: Value) -> Kinds {
    let kind = match function[value].op {
        Op::Load => LOAD,
        Op::Store => STORE,
        Op::Atomic => ATOMIC,
        _ => return 0,
    };
    let resource = &resources[function.resource(function.operands(value)[0])];
    if memory(resource) { kind } else { 0 }
}
