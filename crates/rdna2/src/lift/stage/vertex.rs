//! A vertex stage's registers, in the legacy form and as a primitive shader (NGG).
//!
//! A primitive shader that only passes its primitives on is told that its wave is full of vertices
//! and of primitives. What it says of the primitives is dropped, since the host assembles them.

use shaderd_guest::Failure;
use shaderd_ir::BuiltIn;

use super::Pending;
use crate::decode::Instruction;
use crate::lift::{Lifted, Lifter};

/// A primitive shader has these before its user registers.
pub(super) const SYSTEM_REGISTERS: u8 = 8;

pub(super) fn begin(l: &mut Lifter) {
    let (vertex, instance) = if l.stage.is_primitive_shader { (5, 8) } else { (0, 3) };
    for (register, built_in) in [(vertex, BuiltIn::VertexIndex), (instance, BuiltIn::InstanceIndex)]
    {
        let value = l.built_in(built_in);
        l.set_vgpr(register, value);
    }
    let primitive = l.stage_value(Pending::Missing("primitive_id"), &[]);
    l.set_vgpr(2, primitive);
    if l.stage.is_primitive_shader {
        // The vertices and primitives of the group, and those of its only wave.
        let full = l.wave_size;
        for (register, counts) in [(2, full << 12 | full << 22), (3, full | full << 8 | 1 << 28)] {
            let value = l.b.word(counts);
            l.set_sgpr(register, value);
        }
    }
}

pub(super) fn message(l: &mut Lifter, i: Instruction) -> Lifted {
    const GEOMETRY_DONE: u16 = 3;
    const ALLOCATE_EXPORTS: u16 = 9;
    match i.simm16() & 0x7f {
        GEOMETRY_DONE | ALLOCATE_EXPORTS if l.stage.is_primitive_shader => Ok(()),
        message => Err(Failure::unsupported(format!("the message {message:#x}"))),
    }
}
