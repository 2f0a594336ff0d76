//! What each stage finds in its registers and hands on, in the IR interpreter.

mod pixel;
mod vertex;

use shaderd_ir::interpreter::Invocation;
use shaderd_ir::{BuiltIn, Interpolation, PortKind, Sampling};

use crate::machine::Machine;

fn varying(
    location: u32,
    component: u32,
    interpolation: Interpolation,
    sampling: Sampling,
) -> PortKind {
    PortKind::Varying { location, component, interpolation, sampling }
}

fn word(built_in: BuiltIn, word: u32) -> (PortKind, [u32; 4]) {
    (PortKind::BuiltIn(built_in), [word, 0, 0, 0])
}

/// The last value of each element of an output.
fn output(invocation: &Invocation, port: &PortKind, index: u32) -> Option<[u32; 4]> {
    invocation.outputs.iter().rfind(|it| (&it.0, it.1) == (port, index)).map(|it| it.2)
}

fn built_in(invocation: &Invocation, built_in: BuiltIn, index: u32) -> Option<u32> {
    output(invocation, &PortKind::BuiltIn(built_in), index).map(|words| words[0])
}

#[track_caller]
fn shade(machine: &mut Machine, source: &str, inputs: &[(PortKind, [u32; 4])]) -> Invocation {
    let mut invocations = [Invocation { inputs: inputs.to_vec(), ..Invocation::default() }];
    machine.shade(source, &mut invocations);
    let [invocation] = invocations;
    invocation
}

#[test]
fn a_compute_stage_has_its_ids_after_the_user_registers() {
    let mut machine = Machine::compute(1, 32);
    machine.registers.workgroup_size = [5, 4, 2];
    machine.registers.pgm_rsrc2 = 1 << 7 | 1 << 10;
    machine.memory = vec![0; 2 * 40 * 4];
    let source = "
        v_mad_u32_u24 v4, s15, 2, v2
        v_mad_u32_u24 v4, v4, 4, v1
        v_mad_u32_u24 v4, v4, 5, v0
        v_lshlrev_b32 v4, 4, v4
        v_mov_b32 v3, s16
        buffer_store_dwordx4 v[0:3], v4, s[0:3], 0 offen";
    machine.dispatch(&machine.ir(source), 2);
    let thread = |n: u32| [n % 5, n / 5 % 4, n / 20, if n < 32 { 0x8000_0002 } else { 0x10_0042 }];
    assert_eq!(machine.memory, (0..40).flat_map(thread).collect::<Vec<_>>().repeat(2));
}
