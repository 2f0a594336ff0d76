//! What image instructions bind, and which registers go where. The corpus runs them on a driver.

use shaderd_guest::rdna2::Bound;
use shaderd_guest::{Descriptor, Stage};
use shaderd_ir::{Op, Value};

use crate::machine::Machine;

/// A 2D image with four levels in s[8:15], and a sampler in s[16:19].
fn machine(format: u32) -> Machine {
    let mut machine = Machine::new(Stage::Fragment, 32);
    machine.set_user_data(
        8,
        &[7, format << 20, 0, 9 << 28 | 3 << 16 | 0o7456, 0, 0, 0, 0, 0, 0, 0, 0],
    );
    machine
}

const KEEP: &str = "buffer_store_dwordx4 v[20:23], off, s[0:3], 0";

/// The coordinates, offset, reference, level, bias, gradients and least level of the one sample, if
/// each of v0 to v9 is its own number as a float.
fn sampled(instruction: &str) -> Vec<Vec<f32>> {
    let start: String = (0..10).map(|n| format!("v_mov_b32 v{n}, {n}.0\n")).collect();
    let function = machine(77).ir(&format!("{start}{instruction}\n{KEEP}")).function;
    let sample = function.placed().find(|&value| function[value].op == Op::Sample).unwrap();
    let floats = |&operand: &Value| {
        let parts = if function[operand].op == Op::Vector {
            function.operands(operand)
        } else {
            &[operand]
        };
        parts
            .iter()
            .filter_map(|&part| function.bits(part))
            .map(|bits| f32::from_bits(bits as u32))
            .collect()
    };
    function.operands(sample)[2..].iter().map(floats).collect()
}

#[test]
fn an_address_is_bias_reference_gradients_coordinates_and_level() {
    let rest = "s[8:15], s[16:19] dmask:0x1 dim:SQ_RSRC_IMG_2D";
    let cases: [(_, [&[f32]; 8]); 5] = [
        ("c_b v20, v[1:4]", [&[3.0, 4.0], &[], &[2.0], &[], &[1.0], &[], &[], &[]]),
        ("c_l v20, v[1:4]", [&[2.0, 3.0], &[], &[1.0], &[4.0], &[], &[], &[], &[]]),
        (
            "d v20, [v9, v7, v5, v3, v2, v1]",
            [&[2.0, 1.0], &[], &[], &[], &[], &[9.0, 7.0], &[5.0, 3.0], &[]],
        ),
        // The high half of 1.0 is 1.875, and that of 2.0 is 2.
        ("d_g16 v20, v[1:4]", [&[3.0, 4.0], &[], &[], &[], &[], &[0.0, 1.875], &[0.0, 2.0], &[]]),
        ("lz v20, v1", [&[0.0, 1.875], &[], &[], &[0.0], &[], &[], &[], &[]]),
    ];
    for (form, expected) in cases {
        let a16 = if form.starts_with("lz") { "a16" } else { "" };
        let mut found = sampled(&format!("image_sample_{form}, {rest} {a16}"));
        found.resize(8, Vec::new());
        assert_eq!(found, expected, "{form}");
    }
}

/// The format, base level and swizzle of each image, and whether it is a storage image.
fn views(format: u32, source: &str) -> Vec<([u32; 3], bool)> {
    let machine = machine(format);
    let module = machine.translate(&machine.assemble(&format!("{source}\n{KEEP}"))).unwrap();
    let view = |binding| match machine.bound(binding) {
        Bound::Image(image) => {
            let is_storage = matches!(binding.descriptor, Descriptor::StorageImage { .. });
            Some(([image.format(), image.0[3] >> 12 & 15, image.swizzle()], is_storage))
        }
        _ => None,
    };
    module.recipe.bindings.iter().filter_map(view).collect()
}

#[test]
fn packed_accesses_bind_an_integer_view_of_the_same_size() {
    let access = |name| format!("image_{name} v20, v[0:1], s[8:15] dmask:0x1 dim:SQ_RSRC_IMG_2D");
    // 8_UNORM, 8_8_UNORM, 10_11_11_FLOAT, 16_16_16_16_FLOAT and 32_32_32_32_FLOAT.
    for (format, unsigned) in [(1, 5), (14, 11), (36, 20), (71, 62), (77, 75)] {
        assert_eq!(views(format, &access("load_pck")), [([unsigned, 0, 0o7654], false)]);
        assert_eq!(views(format, &access("load_pck_sgn")), [([unsigned + 1, 0, 0o7654], false)]);
        assert_eq!(views(format, &access("store_pck")), [([unsigned, 0, 0o7654], true)]);
    }
}

#[test]
fn a_store_to_a_level_binds_a_view_that_starts_there() {
    let source =
        "v_mov_b32 v2, 2\nimage_store_mip v[4:7], v[0:2], s[8:15] dmask:0xf dim:SQ_RSRC_IMG_2D";
    assert_eq!(views(56, source), [([56, 2, 0o7456], true)]);
}

#[test]
fn an_image_that_is_written_is_also_loaded_as_storage() {
    let operands = "v[20:23], v[0:1], s[8:15] dmask:0xf dim:SQ_RSRC_IMG_2D";
    assert_eq!(views(56, &format!("image_load {operands}")), [([56, 0, 0o7456], false)]);
    assert_eq!(
        views(56, &format!("image_store {operands}\nimage_load {operands}")),
        [([56, 0, 0o7456], true)]
    );
}
