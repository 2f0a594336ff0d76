//! Direct3D's rules at their edges. The expected values come from its functional specification.

use shaderd_guest::{Class, Host, Slot};
use shaderd_ir::interpreter::Interpreter;

use crate::assembler::assemble;
use crate::support::{before_and_after_passes, d3d_request, spirv_for, validate};

const ONES: u32 = u32::MAX;
const NAN: u32 = f32::NAN.to_bits();

fn floats(values: [f32; 4]) -> [u32; 4] {
    values.map(f32::to_bits)
}

fn doubles([first, second]: [f64; 2]) -> [u32; 4] {
    [(first, 0), (first, 32), (second, 0), (second, 32)]
        .map(|(value, shift)| (value.to_bits() >> shift) as u32)
}

/// Runs `code` with `inputs` in r1, r2, ..., and expects `expected` in r0. It does so with the
/// inputs loaded and with them constant, before and after the passes, with and without robustness.
#[track_caller]
fn check_with(declarations: &str, code: &str, inputs: &[[u32; 4]], expected: [u32; 4]) {
    let loaded = |index: usize| format!("mov r{}.xyzw, cb0[{index}].xyzw;", index + 1);
    let constant = |index: usize| {
        format!(
            "mov r{}.xyzw, l({});",
            index + 1,
            inputs[index].map(|word| word.to_string()).join(",")
        )
    };
    let prologues: [String; 2] =
        [(0..inputs.len()).map(loaded).collect(), (0..inputs.len()).map(constant).collect()];
    let (code, subroutines) = code.split_once("|||").unwrap_or((code, ""));
    for (prologue, robust) in prologues.iter().zip([true, false]) {
        let text = format!(
            "cs_5_0; dcl_constantbuffer cb0[{}]; dcl_uav_raw u0; dcl_thread_group 1, 1, 1; {declarations};
             {prologue} {code}; store_raw u0.xyzw, l(0), r0.xyzw; ret; {subroutines}",
            inputs.len()
        );
        let mut host = Host::default();
        if !robust {
            host.features -= shaderd_guest::Feature::RobustBuffers;
        }
        let request = d3d_request(assemble(&text), host).unwrap();
        for module in before_and_after_passes(&request) {
            let mut interpreter = Interpreter::new(32);
            interpreter.buffers.insert(Slot::new(Class::ConstantBuffer, 0), inputs.concat());
            interpreter.buffers.insert(Slot::new(Class::ReadOnly, 0), (100..108).collect());
            interpreter.buffers.insert(Slot::new(Class::ReadWrite, 0), vec![0; 4]);
            interpreter.dispatch(&module, [1; 3]).unwrap();
            assert_eq!(interpreter.buffers[&Slot::new(Class::ReadWrite, 0)], expected, "{module}");
        }
        assert_eq!(validate(&spirv_for(&request).spirv), Ok(()));
    }
}

#[track_caller]
fn check(code: &str, inputs: &[[u32; 4]], expected: [u32; 4]) {
    check_with("", code, inputs, expected);
}

#[test]
fn floats_saturate_into_integers_and_nan_becomes_zero() {
    let (min, max) = (i32::MIN as u32, i32::MAX as u32);
    check("ftoi r0.xyzw, r1.xyzw", &[floats([f32::NAN, 3e9, -3e9, -1.9])], [0, max, min, ONES]);
    check(
        "ftoi r0.xyzw, r1.xyzw",
        &[floats([2_147_483_520.0, 2_147_483_648.0, f32::NEG_INFINITY, -0.0])],
        [0x7fff_ff80, max, min, 0],
    );
    check(
        "ftou r0.xyzw, r1.xyzw",
        &[floats([f32::NAN, 5e9, -7.0, 4_294_967_040.0])],
        [0, ONES, 0, 0xffff_ff00],
    );
    let both = "dtoi r0.xz, r1.xyzw; dtou r0.yw, r1.xyzw";
    check(both, &[doubles([2_147_483_647.9, -2_147_483_649.0])], [max, max, min, 0]);
    check(both, &[doubles([f64::NAN, 1e30])], [0, 0, max, ONES]);
}

#[test]
fn halves_round_toward_zero_and_keep_denormals() {
    let convert = "f32tof16 r0.xyzw, r1.xyzw";
    check(
        convert,
        &[floats([1.000_9, -65_520.0, 1e30, f32::NEG_INFINITY])],
        [0x3c00, 0xfbff, 0x7bff, 0xfc00],
    );
    check(convert, &[floats([6e-8, 6.1e-5, -5e-8, f32::NAN])], [0x0001, 0x03ff, 0x8000, 0x7e00]);
    check(
        "f16tof32 r0.xyzw, r1.xyzw",
        &[[0xffff_3c00, 0x0001, 0xfc00, 0x7bff]],
        floats([1.0, 2_f32.powi(-24), f32::NEG_INFINITY, 65_504.0]),
    );
}

#[test]
fn nan_loses_in_min_and_max_saturates_to_zero_and_is_only_unequal() {
    let inputs = [[NAN, 2_f32.to_bits(), 0, 0]];
    let code = "min r0.x, r1.x, r1.y; max r0.y, r1.y, r1.x; mov_sat r0.zw, r1.xxxy";
    check(code, &inputs, floats([2.0, 2.0, 0.0, 1.0]));
    let code = "eq r0.x, r1.x, r1.x; ne r0.y, r1.x, r1.x; lt r0.z, r1.x, r1.y; ge r0.w, r1.x, r1.y";
    check(code, &inputs, [0, ONES, 0, 0]);
    check(
        "ge r0.x, r1.x, r1.y; not r0.y, r0.x; lt r0.z, r1.x, r1.y; not r0.w, r0.z",
        &inputs,
        [0, ONES, 0, ONES],
    );
}

#[test]
fn zero_times_infinity_is_nan() {
    check(
        "mul r2.x, r1.x, r1.y; ne r0.x, r2.x, r2.x",
        &[floats([0.0, f32::INFINITY, 0.0, 0.0])],
        [ONES, 0, 0, 0],
    );
}

#[test]
fn modifiers_follow_the_instructions_type() {
    let minus_two = (-2_f32).to_bits();
    let code =
        "mov r0.x, -r1.x; mov r0.y, -|r1.x|; iadd r0.z, -r1.y, l(1); movc r0.w, r1.y, |r1.x|, l(0)";
    check(
        code,
        &[[minus_two, 5, 0, 0]],
        [2_f32.to_bits(), minus_two, -4_i32 as u32, 2_f32.to_bits()],
    );
}

#[test]
fn shifts_and_fields_count_five_bits() {
    check(
        "ishl r0.xy, l(1), r1.xyxx; ushr r0.z, l(-1), r1.y; ishr r0.w, l(-8), r1.y",
        &[[32, 33, 0, 0]],
        [1, 2, ONES >> 1, -4_i32 as u32],
    );
    let (widths, offsets) = ([0, 32, 8, 36], [4, 4, 28, 60]);
    check("ubfe r0.xyzw, r1.xyzw, r2.xyzw, l(0x9234567f)", &[widths, offsets], [0, 0, 9, 9]);
    check(
        "ibfe r0.xyzw, r1.xyzw, r2.xyzw, l(0x9234567f)",
        &[widths, offsets],
        [0, 0, -7_i32 as u32, -7_i32 as u32],
    );
    check(
        "bfi r0.xyzw, r1.xyzw, r2.xyzw, l(0xab), l(1)",
        &[widths, offsets],
        [1, 1, 0xb000_0001, 0xb000_0001],
    );
}

#[test]
fn bit_searches_give_all_ones_for_nothing() {
    let inputs = [[0, ONES, 0x1000_0000, 0xfff0_0000]];
    check("firstbit_hi r0.xyzw, r1.xyzw", &inputs, [ONES, 0, 3, 0]);
    check("firstbit_shi r0.xyzw, r1.xyzw", &inputs, [ONES, ONES, 3, 12]);
    check("firstbit_lo r0.xyzw, r1.xyzw", &inputs, [ONES, 0, 28, 20]);
}

#[test]
fn two_results_come_from_the_sources_as_they_were() {
    check(
        "mov r0.xyzw, r1.xyzw; udiv r0.xy, r0.zw, r0.xxxx, r0.yzyz",
        &[[17, 5, 0, 0]],
        [3, ONES, 2, ONES],
    );
    check(
        "imul r0.x, r0.y, r1.x, r1.y; umul r0.z, null, r1.x, r1.y",
        &[[ONES, 3, 0, 0]],
        [ONES, -3_i32 as u32, 2, 0],
    );
    check(
        "uaddc r0.x, r0.y, r1.x, r1.y; usubb r0.z, r0.w, r1.y, r1.x",
        &[[ONES, 3, 0, 0]],
        [2, 1, 4, 1],
    );
    let code =
        "swapc r1.xy, r2.xy, l(0,1,0,0), r1.xyzw, r2.xyzw; mov r0.xy, r1.xyxx; mov r0.zw, r2.xxxy";
    check(code, &[[1, 2, 0, 0], [3, 4, 0, 0]], [1, 4, 3, 2]);
    let code = "udiv r1.x, x0[r1.x+0].x, l(7), l(4); mov r0.x, x0[0].x; mov r0.y, r1.x";
    check_with("dcl_indexableTemp 0, 2, 4", code, &[[0; 4]], [3, 1, 0, 0]);
}

#[test]
fn msad_skips_bytes_whose_reference_is_zero() {
    check(
        "msad r0.x, r1.x, r1.y, r1.z",
        &[[0x0a00_ff01, 0x14ff_0003, 1000, 0]],
        [1000 + 10 + 255 + 2, 0, 0, 0],
    );
}

#[test]
fn doubles_use_pairs_of_components() {
    let inputs = [doubles([1.5, -4.0])];
    check("dadd r0.xyzw, -r1.zwxy, d(1.0,0.25)", &inputs, doubles([5.0, -1.25]));
    check(
        "dfma r0.zw, |r1.xyzw|, r1.xyxy, d(0.5); drcp r0.xy, r1.zwzw",
        &inputs,
        doubles([-0.25, 6.5]),
    );
    check("dmovc_sat r0.xyzw, l(1,0,0,0), r1.xyxy, r1.zwzw", &inputs, doubles([1.0, 0.0]));
    check(
        "dlt r0.yw, r1.xyzw, d(0.0,0.0); dtof r0.z, r1.zwzw; dne r0.x, r1.xyxy, r1.zwzw",
        &inputs,
        [ONES, 0, (-4_f32).to_bits(), ONES],
    );
    check(
        "itod r0.xy, r1.xxxx; utod r0.zw, r1.xxxx",
        &[[ONES, 0, 0, 0]],
        doubles([-1.0, 4_294_967_295.0]),
    );
}

#[test]
fn reads_out_of_range_give_zero_however_far_out() {
    let code = "ld_structured r0.x, r1.x, l(4), t0.xxxx; ld_structured r0.y, r1.y, l(0), t0.xxxx;
                ld_structured r0.z, r1.z, l(0), t0.xxxx; ld_structured r0.w, r1.w, l(0), t0.xxxx";
    check_with("dcl_resource_structured t0, 8", code, &[[3, 4, 1 << 31, ONES]], [107, 0, 0, 0]);
    check_with(
        "dcl_resource_raw t0",
        "ld_raw r0.xyzw, r1.x, t0.wzyx",
        &[[24, 0, 0, 0]],
        [0, 0, 107, 106],
    );
    check(
        "mov r0.x, cb0[r1.x+0].w; mov r0.y, cb0[r1.y+0].w; mov r0.z, cb0[r1.z+1].w",
        &[[1, 1 << 28, ONES, 9]],
        [0, 0, 9, 0],
    );
    let code = "mov r0.xy, icb[r1.x+0].wyxx; mov r0.z, icb[r1.y+0].x; mov r0.w, icb[r1.z+0].x";
    check_with("customdata:3 1, 2, 3, 4, 5, 6, 7, 8", code, &[[1, 2, ONES, 0]], [8, 6, 0, 0]);
    let columns = "customdata:3 1, 0, 3, 0, 0, 0, 3, 0, 0, 7, 3, 0, 0, 9, 3, 0";
    check_with(columns, "mov r0.xyzw, icb[r1.x+0].xyzw", &[[3, 0, 0, 0]], [0, 9, 3, 0]);
    check_with(columns, "mov r0.xyzw, icb[r1.x+0].xyzw", &[[4, 0, 0, 0]], [0; 4]);
}

#[test]
fn an_array_that_is_read_in_a_loop_keeps_its_range_swizzle_and_modifiers() {
    // The four turns start at elements -1 and 0.
    let code = "mov x0[0].xy, l(1.0,2.0,0,0); mov x0[1].xy, l(4.0,8.0,0,0); mov r2.x, r1.x;
                loop; mov r3.xy, -x0[r2.x+0].yxyy; mad r0.xy, r0.xyxx, l(16.0), r3.xyxx;
                iadd r2.xy, r2.xyxx, l(1); uge r2.z, r2.y, l(4); breakc_nz r2.z; endloop";
    let sums = |scale: f32| [-40.0 * scale, -20.0 * scale, 0.0, 0.0].map(f32::to_bits);
    check_with("dcl_indexableTemp 0, 2, 4", code, &[[ONES, 0, 0, 0]], sums(16.0));
    check_with("dcl_indexableTemp 0, 2, 4", code, &[[0; 4]], sums(256.0));
}

#[test]
fn writes_out_of_range_change_nothing() {
    let code = "mov x0[0].x, l(1); mov x0[1].x, l(2); mov x0[r1.x+0].x, l(9); mov x0[r1.y+0].x, l(9);
                mov r0.x, x0[0].x; mov r0.y, x0[1].x; mov r0.z, x0[r1.x+0].x; store_raw u0.x, l(16), l(9)";
    check_with("dcl_indexableTemp 0, 2, 1", code, &[[2, ONES, 0, 0]], [1, 2, 0, 0]);
    let code = "store_raw g1.x, l(0), l(5); store_raw g0.x, r1.x, l(9); ld_raw r0.x, l(0), g1.xxxx";
    check_with("dcl_tgsm_raw g0, 4; dcl_tgsm_raw g1, 4", code, &[[4, 0, 0, 0]], [5, 0, 0, 0]);
}

#[test]
fn subroutines_return_from_inside_loops_to_each_caller() {
    let code = "call label1; mov r0.x, r2.x; iadd r1.x, r1.x, l(3); call label1; mov r0.y, r2.x;
                callc_nz r1.y, label2; callc_z r1.y, label3 |||
                label label1; mov r2.x, l(0); loop; iadd r2.x, r2.x, l(2); uge r2.y, r2.x, r1.x; retc_nz r2.y; endloop; ret;
                label label2; mov r0.z, l(7); ret;
                label label3; call label2; iadd r0.w, r0.z, l(1); ret";
    check(code, &[[3, 0, 0, 0]], [4, 6, 7, 8]);
    check(code, &[[0, 1, 0, 0]], [2, 4, 7, 0]);
}

#[test]
fn a_switch_in_a_loop_falls_through_breaks_and_continues() {
    let code = "loop; iadd r0.x, r0.x, l(1); ult r2.x, r1.x, r0.x; breakc_nz r2.x;
                  switch r0.x;
                    case l(1); iadd r0.y, r0.y, l(1);
                    default; case l(2); iadd r0.z, r0.z, l(1); and r2.x, r0.x, l(1); breakc_nz r2.x; continue;
                    case l(4); continuec_z r1.y;
                  endswitch;
                  iadd r0.w, r0.w, l(1);
                endloop";
    check(code, &[[5, 0, 0, 0]], [6, 1, 4, 3]);
    check(code, &[[5, 1, 0, 0]], [6, 1, 4, 4]);
}

#[test]
fn sample_positions_are_the_standard_ones() {
    use shaderd_ir::Resource;
    let text = "ps_5_0; dcl_input_ps:1 v0.x; dcl_output o0.xyzw; samplepos o0.xyzw, rasterizer.xyzw, v0.x; ret";
    let [module, _] =
        before_and_after_passes(&d3d_request(assemble(text), Host::default()).unwrap());
    let [Resource::Table(x), Resource::Table(y)] = &module.resources.raw[..] else {
        panic!("{module}")
    };
    // Vulkan's standard locations for four samples, counted from the pixel's corner.
    let corner = |index: usize| [x[index], y[index]].map(|bits| f32::from_bits(bits) + 0.5);
    assert_eq!(
        [4, 5, 6, 7].map(corner),
        [[0.375, 0.125], [0.875, 0.375], [0.125, 0.625], [0.625, 0.875]]
    );
}
