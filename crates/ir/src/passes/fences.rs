//! A console's barrier orders all memory. A host's costs far less if it orders only shared memory,
//! and so do loads from a buffer that need not be coherent.

use index_vec::{IndexVec, index_vec};
use smallvec::SmallVec;

use crate::spread::spread;
use crate::{Barrier, Block, Function, Op, Resource, ResourceId, Value};

/// Sets of the kinds of access to buffers and images.
type Kinds = u8;
const WRITE: Kinds = 1;
/// Of a resource that the shader writes too.
const READ_BACK: Kinds = 2;
/// Of one that it does not. The same memory may yet have been written through another.
const READ_INPUT: Kinds = 4;

/// Each block's barriers, and its accesses to buffers and images.
type Events = IndexVec<Block, SmallVec<[Value; 4]>>;

/// Leaves buffers and images out of each barrier that has no conflicting accesses on its two sides.
/// Returns which resources the remaining fences are for.
pub fn narrow_fences(
    function: &mut Function,
    resources: &IndexVec<ResourceId, Resource>,
) -> IndexVec<ResourceId, bool> {
    let mut reads = index_vec![READ_INPUT; resources.len()];
    let events: Events =
        function.blocks.indices().map(|block| events(function, resources, block)).collect();
    let mut barriers = Vec::new();
    for &value in events.iter().flatten() {
        match barrier(function, value) {
            Some(it) => barriers.extend((it.group_memory || it.device_memory).then_some(it)),
            None if function[value].op == Op::Load => {}
            None => reads[function.accessed(value)] = READ_BACK,
        }
    }
    // Where a fence does not wait, or reaches other groups, what it orders may be anywhere.
    let ordered = if barriers.iter().any(|it| it.device_memory || !it.wait) {
        if reads.contains(&READ_BACK) { READ_BACK | READ_INPUT } else { 0 }
    } else if barriers.is_empty() {
        0
    } else {
        narrow(function, &events, |f, value| match f[value].op {
            Op::Barrier => 0,
            Op::Load => reads[f.accessed(value)],
            _ => WRITE,
        })
    };
    reads.iter().map(|kind| kind & ordered != 0).collect()
}

fn barrier(f: &Function, value: Value) -> Option<Barrier> {
    (f[value].op == Op::Barrier).then(|| Barrier::from_immediate(f[value].imm))
}

/// Barriers that have no access between them become one.
fn events(
    f: &mut Function,
    resources: &IndexVec<ResourceId, Resource>,
    block: Block,
) -> SmallVec<[Value; 4]> {
    let (mut events, mut last, mut has_joined) = (SmallVec::new(), None::<Value>, false);
    let mut insts = std::mem::take(&mut f[block].insts);
    for value in &mut insts {
        match f[*value].op {
            Op::Barrier => match last {
                Some(first) => {
                    f.replace(first, Op::Barrier, f[first].imm | f[*value].imm, &[]);
                    (*value, has_joined) = (Value::ABSENT, true);
                }
                None => events.push(*last.insert(*value)),
            },
            Op::Load | Op::Store | Op::Atomic => {
                last = None;
                if resources[f.accessed(*value)].descriptor().is_some() {
                    events.push(*value);
                }
            }
            Op::Output | Op::ReadOutput => last = None,
            _ => {}
        }
    }
    if has_joined {
        insts.retain(|&value| value != Value::ABSENT);
    }
    f[block].insts = insts;
    events
}

/// The first barrier after an access orders it for all that follow. Returns the kinds of read whose
/// resources are in some conflict.
fn narrow(f: &mut Function, events: &Events, kind_of: impl Fn(&Function, Value) -> Kinds) -> Kinds {
    let step = |f: &Function, pending, value: Value| {
        if f[value].waits() { 0 } else { pending | kind_of(f, value) }
    };
    let pending_before = spread(
        f,
        |block, pending| events[block].iter().fold(pending, |all, &it| step(f, all, it)),
        |block| f[block].terminator.targets(),
    );
    let coming_after = spread(
        f,
        |block, coming: Kinds| events[block].iter().fold(coming, |all, &it| all | kind_of(f, it)),
        |block| &f[block].predecessors,
    );

    let (mut ordered, mut found) = (0, Vec::new());
    for block in f.blocks.indices() {
        let (mut pending, mut coming) = (pending_before[block], coming_after[block]);
        for &value in &events[block] {
            found.extend(f[value].waits().then_some(pending));
            pending = step(f, pending, value);
        }
        for &value in events[block].iter().rev() {
            coming |= kind_of(f, value);
            let Some(pending) = found.pop_if(|_| f[value].waits()) else { continue };
            if pending & WRITE != 0 && coming != 0 {
                ordered |= READ_BACK | coming;
            } else if pending & READ_BACK != 0 && coming & WRITE != 0 {
                ordered |= READ_BACK;
            } else {
                let plain =
                    Barrier { group_memory: false, ..Barrier::from_immediate(f[value].imm) };
                f.replace(value, Op::Barrier, plain.to_immediate(), &[]);
            }
        }
    }
    ordered
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Builder, Terminator, Type};

    #[test]
    fn an_output_of_a_patch_keeps_two_barriers_apart() {
        let function = &mut Function::default();
        let b = &mut Builder::new(function);
        let wait = Barrier { wait: true, ..Barrier::default() }.to_immediate();
        let operands = [Value::ABSENT, b.word(1)];
        b.inst(Op::Barrier, Type::Void, wait, &[]);
        b.inst(Op::Barrier, Type::Void, wait, &[]);
        b.inst(Op::Output, Type::Void, 0, &operands);
        b.inst(Op::Barrier, Type::Void, wait, &[]);
        b.terminate(Terminator::Return);
        narrow_fences(function, &IndexVec::new());
        let ops: Vec<_> = function.placed().map(|value| function[value].op).collect();
        assert_eq!(ops, [Op::Barrier, Op::Output, Op::Barrier]);
    }
}
