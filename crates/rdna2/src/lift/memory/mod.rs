//! Buffers, pointers, scratch and the data shares. The host sees all of them as arrays of words.

mod access;
mod atomic;
mod buffer;
mod election;
mod flat;
mod format;
mod regions;
mod scalar;
mod share;

use shaderd_guest::Stage;
use shaderd_ir::{Barrier, Op, Type};

pub(super) use self::atomic::Update;
pub(super) use self::buffer::{finish as finish_buffer, plan};
pub(super) use self::flat::finish as finish_global;
pub(super) use self::format::{IDENTITY, decode, pack_halves, swizzle, unpack_halves, unswizzle};
pub(super) use self::regions::State;
pub(super) use self::scalar::{
    base_words, finish as finish_scalar, finish_write as finish_scalar_write,
};
use super::{Handler, Lifted, Lifter};
use crate::decode::{Buffer, Instruction, Opcode};

pub(super) fn handler(opcode: Opcode) -> Option<Handler> {
    match opcode {
        Opcode::Smem(_) => scalar::handler(opcode),
        Opcode::Buffer(Buffer::buffer_gl0_inv | Buffer::buffer_gl1_inv) => Some(invalidate),
        Opcode::Buffer(_) => Some(buffer::lift),
        Opcode::Flat(_) => Some(flat::lift),
        Opcode::Ds(_) => share::handler(opcode),
        _ => None,
    }
}

/// The first level of cache is a work group's, and the second is shared by several. Only a compute
/// stage has work groups on the host.
fn invalidate(l: &mut Lifter, i: Instruction) -> Lifted {
    let device_memory =
        i.opcode == Opcode::Buffer(Buffer::buffer_gl1_inv) || l.module.stage != Stage::Compute;
    let barrier = Barrier { group_memory: true, device_memory, ..Barrier::default() };
    l.b.inst(Op::Barrier, Type::Void, barrier.to_immediate(), &[]);
    Ok(())
}
