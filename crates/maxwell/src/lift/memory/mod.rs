//! Constant, global, local and shared memory, atomics and barriers.

mod access;
mod arrays;
mod atomic;
mod barrier;
mod constant;
mod global;
mod sums;
mod trace;

use self::access::{Access, Width};
use self::arrays::Array;
use super::{Handler, Lifted, Lifter};
use crate::decode::{Instruction, Opcode};

#[derive(Default)]
pub(super) struct State {
    arrays: arrays::Arrays,
    global: global::Global,
    is_fenced: bool,
}

pub(super) fn handler(opcode: Opcode) -> Option<Handler> {
    Some(match opcode {
        Opcode::Ldc => constant::load,
        Opcode::Ldg => |l, i| global::transfer(l, i, Access::Load),
        Opcode::Stg => |l, i| global::transfer(l, i, Access::Store),
        Opcode::Ld => |l, i| global::transfer_generic(l, i, Access::Load),
        Opcode::St => |l, i| global::transfer_generic(l, i, Access::Store),
        Opcode::Ldl => |l, i| transfer(l, i, Array::Local, Access::Load),
        Opcode::Stl => |l, i| transfer(l, i, Array::Local, Access::Store),
        Opcode::Lds => |l, i| transfer(l, i, Array::Shared, Access::Load),
        Opcode::Sts => |l, i| transfer(l, i, Array::Shared, Access::Store),
        Opcode::Atom => atomic::global,
        Opcode::AtomCas => atomic::global_swap,
        Opcode::Red => atomic::reduce,
        Opcode::Atoms => atomic::shared,
        Opcode::AtomsCas => atomic::shared_swap,
        Opcode::Bar => barrier::wait,
        Opcode::Membar => barrier::fence,
        Opcode::Cctl | Opcode::Cctll | Opcode::Cctlt => barrier::control_cache,
        _ => return None,
    })
}

fn transfer(l: &mut Lifter, i: Instruction, array: Array, kind: fn(Width) -> Access) -> Lifted {
    let access = kind(Width::decode(i.bits(48, 3)));
    let data = access.read_data(l, i.destination());
    l.access_array(i, array, displacement(i, 20, 24) as u32, access, &data)
}

/// The immediate part of an address. It has no sign where it is the whole address.
fn displacement(i: Instruction, first: u32, count: u32) -> i64 {
    match i.a() {
        crate::decode::Register::ZERO => i.bits(first, count).into(),
        _ => i.signed(first, count).into(),
    }
}
