//! Vertex stages, in the legacy form and as primitive shaders.

use shaderd_guest::{FailureKind, Stage};
use shaderd_ir::interpreter::Invocation;
use shaderd_ir::{BuiltIn, PortKind};

use super::{built_in, output, shade, varying, word};
use crate::machine::{Machine, descriptor};

/// Asks for room, hands on the primitives, and leaves the lanes that have a vertex active.
const NGG_BY_SHIFTS: &str = "
    s_mov_b64 exec, -1
    s_bfe_u32 s30, s3, 0x40018
    s_cmp_eq_u32 s30, 0
    s_cbranch_scc0 allocated
    s_bfe_u32 s30, s2, 0x9000c
    s_bfe_u32 s31, s2, 0x90016
    s_lshl_b32 s31, s31, 12
    s_or_b32 m0, s30, s31
    s_sendmsg sendmsg(MSG_GS_ALLOC_REQ)
    allocated: s_lshr_b32 vcc_hi, s3, 8
    s_sub_i32 vcc_lo, 64, vcc_hi
    s_lshr_b64 exec, -1, vcc_lo
    exp prim v0, off, off, off done
    s_sub_i32 vcc_lo, 64, s3
    s_lshr_b64 exec, -1, vcc_lo
    s_cbranch_execz end";

/// The same, comparing the lane's number with the counts, and packing the primitive itself.
const NGG_BY_LANE: &str = "
    s_mov_b32 exec_lo, -1
    s_bfe_u32 s30, s2, 0x9000c
    s_bfe_u32 s31, s2, 0x90016
    s_lshl_b32 s31, s31, 12
    s_or_b32 m0, s30, s31
    s_sendmsg sendmsg(MSG_GS_ALLOC_REQ)
    v_mbcnt_lo_u32_b32 v9, -1, 0
    s_bfe_u32 s30, s3, 0x80008
    v_cmp_gt_u32 vcc_lo, s30, v9
    s_and_saveexec_b32 s31, vcc_lo
    s_cbranch_execz exported
    v_lshrrev_b32 v10, 16, v0
    v_lshl_or_b32 v0, v10, 10, v0
    v_lshl_or_b32 v0, v1, 20, v0
    exp prim v0, off, off, off done
    exported: s_mov_b32 exec_lo, s31
    s_barrier
    s_and_b32 s30, s3, 0xff
    v_cmpx_gt_u32 s30, v9
    s_cbranch_execz end";

/// Fetches a position through the V# in the user registers from 8, and hands on the instance.
fn body(first_user_register: u32, vertex: &str, instance: &str) -> String {
    let first = first_user_register + 8;
    format!(
        "
        buffer_load_format_xyzw v[12:15], {vertex}, s[{first}:{}], 0 idxen
        s_waitcnt vmcnt(0)
        exp pos0 v12, v13, v14, v15 done
        exp param2 off, {instance}, off, off
        end:",
        first + 3
    )
}

#[test]
fn every_form_fetches_and_exports_the_same_vertex() {
    let ngg = |start| format!("{start}{}", body(8, "v5", "v8"));
    for (is_ngg, wave_size, source) in [
        (false, 32, body(0, "v0", "v3")),
        (true, 64, ngg(NGG_BY_SHIFTS)),
        (true, 32, ngg(NGG_BY_LANE)),
    ] {
        let mut machine = Machine::new(Stage::Vertex, wave_size);
        machine.registers.is_ngg = is_ngg;
        // Three floats for each vertex.
        machine.set_user_data(8, &descriptor(0, 12, 70, 1 << 28 | 74 << 12 | 0o1654));
        machine.memory = (0..210).collect();
        let inputs = |n| vec![word(BuiltIn::VertexIndex, n), word(BuiltIn::InstanceIndex, 9)];
        let mut vertices: Vec<_> =
            (0..70).map(|n| Invocation { inputs: inputs(n), ..Invocation::default() }).collect();
        machine.shade(&source, &mut vertices);
        for (n, vertex) in (0..).zip(&vertices) {
            let position = output(vertex, &PortKind::BuiltIn(BuiltIn::Position), 0);
            assert_eq!(position, Some([3 * n, 3 * n + 1, 3 * n + 2, 1_f32.to_bits()]), "{source}");
            let parameter = [0, 1, 2, 3].map(|component| {
                output(vertex, &varying(2, component, Default::default(), Default::default()), 0)
                    .unwrap()[0]
            });
            assert_eq!(parameter, [0, 9, 0, 0]);
        }
        let recipe = machine.translate(&machine.assemble(&source)).unwrap().recipe;
        assert_eq!((recipe.inexact, recipe.subgroup_size), (false, None), "{source}");
    }
}

#[test]
fn a_primitive_shader_that_does_more_is_refused() {
    let mut machine = Machine::new(Stage::Vertex, 32);
    machine.registers.is_ngg = true;
    for line in ["ds_write_b32 v0, v5", "s_sendmsg sendmsg(MSG_GS, GS_OP_EMIT, 0)"] {
        let failure = machine.failure(line);
        assert_eq!(
            (failure.kind, failure.instruction.as_deref()),
            (FailureKind::Unsupported, line.split(' ').next())
        );
    }
}

#[test]
fn further_positions_are_what_the_registers_enable() {
    let source = "
        v_mov_b32 v4, 4.0
        v_mov_b32 v5, 0x30007
        v_mov_b32 v6, 6
        v_mov_b32 v7, 7
        exp pos1 v4, off, v5, off
        exp pos2 v4, v5, v6, v7 done";
    let mut machine = Machine::new(Stage::Vertex, 32);
    let inputs = [word(BuiltIn::VertexIndex, 0)];
    // The second vector of distances, of which 5 and 7 clip, and 6 culls.
    machine.registers.pa_cl_vs_out_cntl = 0b1010_1101 << 16 | 0xe0a0;
    let vertex = shade(&mut machine, source, &inputs);
    use BuiltIn::*;
    let wanted = [
        (PointSize, 0),
        (Layer, 0),
        (ViewportIndex, 0),
        (ClipDistance, 0),
        (ClipDistance, 1),
        (CullDistance, 0),
    ];
    assert_eq!(
        wanted.map(|(it, index)| built_in(&vertex, it, index)),
        [4_f32.to_bits(), 7, 3, 0x30007, 7, 6].map(Some)
    );
    assert_eq!(vertex.outputs.len(), wanted.len());

    machine.registers.pa_cl_vs_out_cntl = 0;
    assert_eq!(shade(&mut machine, source, &inputs).outputs, []);
}
