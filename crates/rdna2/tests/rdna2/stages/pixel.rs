//! Pixel stages: inputs, interpolation, export formats, kill and depth.

use shaderd_guest::{FailureKind, Scalar, Stage};
use shaderd_ir::interpreter::Invocation;
use shaderd_ir::{BuiltIn, DepthBound, Interpolation, Op, PortKind, Sampling};

use super::{built_in, output, shade, varying, word};
use crate::machine::Machine;

const ONE: u32 = 0x3f80_0000;
const PERSPECTIVE_CENTRE: u32 = 1 << 1;
const KILLS: u32 = 1 << 6;

/// With these inputs, and two targets of four words.
fn machine(inputs: u32) -> Machine {
    let mut machine = Machine::new(Stage::Fragment, 32);
    machine.registers.spi_ps_input_addr = inputs;
    machine.registers.spi_shader_col_format = 0x99;
    machine
}

fn color(pixel: &Invocation, location: u32) -> Option<[u32; 4]> {
    output(pixel, &PortKind::Color { location }, 0)
}

fn floats(values: [f32; 4]) -> Option<[u32; 4]> {
    Some(values.map(f32::to_bits))
}

fn interpolate(result: u32, i: u32, attribute: &str) -> String {
    format!(
        "v_interp_p1_f32 v{result}, v{i}, {attribute}\nv_interp_p2_f32 v{result}, v{}, {attribute}\n",
        i + 1
    )
}

#[test]
fn system_values_follow_the_weights_in_order() {
    let source = "exp mrt0 v2, v3, v4, v5\nexp mrt1 v6, v7, v8, v9 done vm";
    let inputs = [
        (PortKind::BuiltIn(BuiltIn::FragCoord), [3.5, 7.5, 0.25, 0.5].map(f32::to_bits)),
        word(BuiltIn::FrontFacing, 0),
        word(BuiltIn::SampleId, 3),
        word(BuiltIn::Layer, 2),
        word(BuiltIn::SampleMask, 8),
    ];
    let mut machine = machine(0xff00 | PERSPECTIVE_CENTRE);
    for (modes, corner, back) in [(0, 0.5, (-1_f32).to_bits()), (1 << 24 | 1 << 20, 0.0, 0)] {
        machine.registers.spi_baryc_cntl = modes;
        let pixel = shade(&mut machine, source, &inputs);
        assert_eq!(color(&pixel, 0), floats([3.0 + corner, 7.0 + corner, 0.25, 2.0]));
        assert_eq!(color(&pixel, 1), Some([back, 0x2_0300, 8, 0x7_0003]));
    }
}

#[test]
fn the_weights_decide_how_a_parameter_is_interpolated() {
    use {Interpolation::*, Sampling::*};
    let mut machine = machine(0x77);
    machine.registers.spi_ps_input_cntl[1] = 6;
    let modes =
        [Perspective, Linear].map(|kind| [Sample, Center, Centroid].map(|place| (kind, place)));
    for (&(kind, place), i) in modes.as_flattened().iter().zip((0..).step_by(2)) {
        let source = format!(
            "s_mov_b32 m0, s15\n{}exp mrt0 v20, off, off, off done vm",
            interpolate(20, i, "attr1.z")
        );
        let pixel = shade(&mut machine, &source, &[(varying(6, 2, kind, place), [77; 4])]);
        assert_eq!(color(&pixel, 0), Some([77, 0, 0, ONE]));
    }
}

/// ACO picks between two pairs of weights by a bit of `PRIM_MASK`, which is clear.
#[test]
fn weights_are_traced_through_a_choice_that_folds_only_across_blocks() {
    let source = format!(
        "s_cmp_eq_u32 s0, 1
        s_cbranch_scc1 past
        v_mov_b32 v21, 5
    past:
        v_cmp_lt_i32 vcc_lo, s15, 0
        v_cndmask_b32 v2, v2, v0, vcc_lo
        v_cndmask_b32 v3, v3, v1, vcc_lo
        {}exp mrt0 v20, off, off, off done vm",
        interpolate(20, 2, "attr0.x")
    );
    let port = varying(0, 0, Interpolation::Perspective, Sampling::Centroid);
    let pixel = shade(&mut machine(0x6), &source, &[(port, [77; 4])]);
    assert_eq!(color(&pixel, 0), Some([77, 0, 0, ONE]));
}

#[test]
fn flat_and_default_attributes_need_no_weights() {
    let mut machine = machine(PERSPECTIVE_CENTRE);
    machine.registers.spi_ps_input_cntl[..2].copy_from_slice(&[1 << 10 | 3, 1 << 8 | 0x20]);
    let source = format!(
        "
        v_interp_mov_f32 v4, p0, attr0.y
        v_interp_mov_f32 v5, p10, attr0.y
        {}{}exp mrt0 v4, v5, v6, v7 done vm",
        interpolate(6, 0, "attr0.y"),
        interpolate(7, 0, "attr1.w")
    );
    // An integer that would be a signalling NaN.
    let flat = (varying(3, 1, Interpolation::Flat, Sampling::Center), [0x7f80_0001; 4]);
    assert_eq!(
        color(&shade(&mut machine, &source, &[flat]), 0),
        Some([0x7f80_0001, 0, 0x7f80_0001, ONE])
    );
}

#[test]
fn a_parameter_can_be_read_at_the_centre_and_at_the_centroid() {
    let source = format!(
        "{}{}exp mrt0 v4, v5, off, off done vm",
        interpolate(4, 2, "attr0.x"),
        interpolate(5, 0, "attr0.x")
    );
    let function = machine(0b110).ir(&source).function;
    let reads = function
        .placed()
        .map(|value| function[value].op)
        .filter(|op| op.name().starts_with("input"));
    assert_eq!(reads.collect::<Vec<_>>(), [Op::InputAtCentroid, Op::Input]);
}

#[test]
fn what_the_host_cannot_interpolate_is_refused() {
    for (source, cause) in [
        ("v_mul_f32 v4, v0, v1".to_owned(), "barycentric"),
        ("v_interp_mov_f32 v4, p20, attr0.x".to_owned(), "third vertex"),
        (format!("v_mov_b32 v0, 0.5\n{}", interpolate(4, 0, "attr0.x")), "coordinates"),
    ] {
        let failure = machine(PERSPECTIVE_CENTRE)
            .failure(&format!("{source}\nexp mrt0 v4, off, off, off done vm"));
        assert!(
            failure.kind == FailureKind::Unsupported && failure.message.contains(cause),
            "{failure}"
        );
    }
}

#[test]
fn each_export_format_gives_its_channels() {
    let start =
        "v_mov_b32 v4, 0xc0003c00\nv_mov_b32 v5, 0x7fff8000\nv_mov_b32 v6, 6\nv_mov_b32 v7, 7";
    let [x, y] = [0xc000_3c00, 0x7fff_8000];
    let [unorm, snorm] = [65535.0, 32767.0];
    for (format, expected, scalar) in [
        (0, None, Scalar::Uint),
        (1, Some([x, 0, 0, 1]), Scalar::Sint),
        (2, Some([x, y, 0, 1]), Scalar::Sint),
        (3, Some([x, 0, 0, y]), Scalar::Sint),
        (4, Some([ONE, 0xc000_0000, 0x8000_0000, 0x7fff_e000]), Scalar::Float),
        (5, floats([15360.0, 49152.0, 32768.0, 32767.0].map(|x| x / unorm)), Scalar::Float),
        (6, floats([15360.0 / snorm, -16384.0 / snorm, -1.0, 1.0]), Scalar::Float),
        (7, Some([0x3c00, 0xc000, 0x8000, 0x7fff]), Scalar::Uint),
        (8, Some([0x3c00, 0xffff_c000, 0xffff_8000, 0x7fff]), Scalar::Sint),
        (9, Some([x, y, 6, 7]), Scalar::Sint),
    ] {
        let mut machine = machine(0);
        (machine.registers.spi_shader_col_format, machine.target_type) =
            (format << 8, Scalar::Sint);
        let operands = if (4..9).contains(&format) {
            "v4, v4, v5, v5 done compr"
        } else {
            "v4, v5, v6, v7 done"
        };
        let source = format!("{start}\nexp mrt2 {operands} vm");
        assert_eq!(color(&shade(&mut machine, &source, &[]), 2), expected, "format {format}");
        let outputs = machine.translate(&machine.assemble(&source)).unwrap().recipe.color_outputs;
        assert!(
            outputs.iter().map(|it| (it.location, it.scalar)).eq(expected.map(|_| (2, scalar))),
            "format {format}"
        );
    }
}

#[test]
fn the_valid_mask_kills_and_later_stores_follow_exec() {
    // It ends early if no pixel is left, as compilers make it.
    let source = "
        s_mov_b32 s20, exec_lo
        s_wqm_b32 exec_lo, exec_lo
        v_cmp_gt_f32 vcc_lo, 2.0, v0
        s_andn2_b32 s20, s20, vcc_lo
        s_cbranch_scc0 none
        s_and_b32 exec_lo, exec_lo, s20
        v_cvt_u32_f32 v1, v0
        v_lshlrev_b32 v2, 2, v1
        buffer_store_dword v1, v2, s[0:3], 0 offen
        exp mrt0 v0, off, off, off done vm
        s_endpgm
        none: s_mov_b32 exec_lo, 0
        exp null off, off, off, off done vm";
    for (columns, stored) in [([0.5, 1.5, 2.5, 3.5], [9, 9, 2, 3]), ([0.5; 4], [9; 4])] {
        let mut machine = machine(1 << 8);
        (machine.registers.db_shader_control, machine.memory) = (KILLS, vec![9; 4]);
        let mut quad = columns.map(|x: f32| {
            let inputs =
                vec![word(BuiltIn::FragCoord, x.to_bits()), word(BuiltIn::HelperInvocation, 0)];
            Invocation { inputs, ..Invocation::default() }
        });
        machine.shade(source, &mut quad);
        for (pixel, x) in quad.iter().zip(columns) {
            let shown = (!pixel.is_discarded).then(|| color(pixel, 0).unwrap());
            assert_eq!(shown, floats([x, 0.0, 0.0, 1.0]).filter(|_| x > 2.0));
        }
        assert_eq!(machine.memory, stored);
    }
}

#[test]
fn depth_stencil_and_coverage_follow_their_format_and_switches() {
    let start = "v_mov_b32 v4, 0x3f120000\nv_mov_b32 v5, 0x345\nv_mov_b32 v6, 6";
    let depth = Some(0x3f12_0000);
    for (format, control, operands, expected) in [
        (1, 0x001, "v4, off, off, off", [depth, None, None]),
        (2, 0x003, "v4, v5, off, off", [depth, Some(0x45), None]),
        (9, 0x103, "v4, v5, v6, off", [depth, Some(0x45), Some(6)]),
        (9, 0x100, "v4, v5, v6, off", [None, None, Some(6)]),
        (7, 0x102, "v4, v4, v6, v6 compr", [None, Some(0x12), Some(6)]),
    ] {
        let mut machine = machine(0);
        (machine.registers.spi_shader_z_format, machine.registers.db_shader_control) =
            (format, control);
        let pixel = shade(&mut machine, &format!("{start}\nexp mrtz {operands} vm"), &[]);
        let outputs = [BuiltIn::FragDepth, BuiltIn::FragStencilRef, BuiltIn::SampleMask];
        assert_eq!(outputs.map(|it| built_in(&pixel, it, 0)), expected, "format {format}");
    }
}

#[test]
fn early_tests_and_conservative_depth_become_modes() {
    let mut machine = machine(0);
    for (control, early, bound) in
        [(1 << 12, true, None), (1 | 2 << 13, false, Some(DepthBound::GreaterOrEqual))]
    {
        machine.registers.db_shader_control = control;
        let modes = machine.ir("").modes;
        assert_eq!((modes.early_fragment_tests, modes.depth_bound), (early, bound));
    }
}

#[test]
fn a_number_survives_a_join_with_a_path_where_its_register_holds_a_mask() {
    let source = "
        s_mov_b32 s21, exec_lo
        v_mov_b32 v1, 1.0
        v_cmp_lt_f32 s20, 1.0, v0
        v_cmpx_lt_f32 2.0, v0
        s_cbranch_execz past
        s_mov_b32 s20, -2.0
    past:
        s_mov_b32 s22, s20
        v_mov_b32 v1, s22
        s_mov_b32 exec_lo, s21
        exp mrt0 v1, off, off, off done vm";
    let mut quad = [0.5, 1.5, 2.5, 3.5].map(|x: f32| {
        let inputs =
            vec![word(BuiltIn::FragCoord, x.to_bits()), word(BuiltIn::HelperInvocation, 0)];
        Invocation { inputs, ..Invocation::default() }
    });
    machine(1 << 8).shade(source, &mut quad);
    let expected = [1.0, 1.0, -2.0, -2.0].map(|red| floats([red, 0.0, 0.0, 1.0]));
    assert_eq!(quad.each_ref().map(|pixel| color(pixel, 0)), expected);
}
