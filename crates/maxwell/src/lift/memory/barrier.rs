//! Barriers, fences and cache control.

use shaderd_guest::{Class, Failure, Stage};
use shaderd_ir::{Barrier, Op, Resource, Type, passes};

use crate::decode::{Instruction, Opcode, Register};
use crate::lift::{Lifted, Lifter};

const WARP_LANES: u32 = 32;

pub(super) fn wait(l: &mut Lifter, i: Instruction) -> Lifted {
    match i.bits(32, 3) {
        0 | 4 => {}
        1 => return Err(Failure::unsupported("a barrier that does not wait (.ARV)")),
        2 | 3 => return Err(Failure::unsupported("a barrier with a result (.RED or .SCAN)")),
        _ => return Err(Failure::malformed("the barrier has no such mode")),
    }
    // Which of the 16 barriers it is does not matter while every thread takes part.
    let threads = match i.flag(44) {
        true => Some(i.bits(20, 12)),
        false => (i.register(20) == Register::ZERO).then_some(0),
    };
    let group = l.module.modes.workgroup_size.map_or(WARP_LANES, |size| size.iter().product());
    if !threads.is_some_and(|count| count == 0 || count == group.next_multiple_of(WARP_LANES)) {
        return Err(Failure::unsupported("a barrier for part of a work group"));
    }
    let barrier = match l.module.stage {
        Stage::Compute => {
            Barrier { wait: true, shared_memory: true, group_memory: true, device_memory: false }
        }
        Stage::TessControl => Barrier { wait: true, ..Barrier::default() },
        stage => return Err(Failure::unsupported(format!("a barrier in a {stage} shader"))),
    };
    place(l, barrier);
    Ok(())
}

pub(super) fn fence(l: &mut Lifter, i: Instruction) -> Lifted {
    let is_compute = l.module.stage == Stage::Compute;
    let within_group = is_compute && i.bits(8, 2) == 0;
    let barrier = Barrier {
        wait: false,
        shared_memory: is_compute,
        group_memory: within_group,
        device_memory: !within_group,
    };
    place(l, barrier);
    Ok(())
}

/// Prefetching shows in no result, and coherent buffers need no invalidation or write-back.
pub(super) fn control_cache(l: &mut Lifter, i: Instruction) -> Lifted {
    if i.opcode != Opcode::Cctlt && i.bits(0, 4) == 0 {
        return Err(Failure::unsupported("a query of the cache (.QRY1)"));
    }
    l.memory.global.is_volatile |= i.opcode == Opcode::Cctl;
    Ok(())
}

impl Lifter<'_, '_> {
    /// Makes coherent what threads may talk through, once all accesses are built.
    pub(in crate::lift) fn settle_fences(&mut self) {
        if !self.memory.is_fenced {
            return;
        }
        let fenced = passes::narrow_fences(self.b.function, &self.module.resources);
        for (resource, is_fenced) in self.module.resources.iter_mut().zip(fenced) {
            if let Resource::Bound { coherent, slot, .. } = resource {
                *coherent |= is_fenced && slot.class == Class::ReadWrite;
            }
        }
    }
}

fn place(l: &mut Lifter, barrier: Barrier) {
    l.memory.is_fenced = true;
    l.b.inst(Op::Barrier, Type::Void, barrier.to_immediate(), &[]);
}
