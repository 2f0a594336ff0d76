//! Which register becomes which operand, and what comes back.

use shaderd_guest::{Descriptor, Dimension, ImageShape, Scalar};
use shaderd_ir::Op;

use super::probe::*;
use crate::harness::{ALWAYS, RZ};

const LZ: u64 = 1 << 55;
const LL: u64 = 3 << 55;
const AOFFI: u64 = 1 << 54;
const DC: u64 = 1 << 50;

fn mov(register: u64, value: u32) -> u64 {
    0x0100_0000_0000_f000 | ALWAYS | u64::from(value) << 20 | register
}

fn layered() -> Client {
    Client::with(shape(Dimension::D2, true))
}

#[test]
fn a_full_sample_reads_layer_position_level_offset_and_reference_in_turn() {
    let probe = layered().probe(&[mov(9, 0x2f), TEX | FLAT_ARRAY | LL | AOFFI | DC]);
    let probe = probe.set(4, &[0x7_0003]).set(5, &floats([0.25, 0.75]));
    let probe = probe.set(8, &floats([2.0, 0.0, 0.5])).giving(floats([0.125; 4]));
    let expected: [&[u32]; 4] =
        [&floats([0.25, 0.75, 3.0]), &[u32::MAX, 2], &floats([0.5]), &floats([2.0])];
    assert_eq!(probe.only(Op::Sample)[..4], expected);
    assert_eq!(probe.results(), floats([0.125, 0.125, 0.125, 1.0]));
}

#[test]
fn an_offset_that_is_no_constant_moves_the_coordinates_by_texels_of_the_level() {
    let probe = Client::flat().probe(&[TEX | FLAT | LL | AOFFI]).set(4, &floats([0.5, 0.5]));
    let sample = probe.set(8, &[1_f32.to_bits(), 0xf2]).only(Op::Sample);
    assert_eq!(sample[..2], [floats([0.5 + 2.0 / 32.0, 0.5 - 1.0 / 16.0]).to_vec(), vec![]]);
}

#[test]
fn outside_the_fragment_stage_an_implicit_level_is_the_first() {
    let sample =
        Client::flat().probe(&[TEX | FLAT | 2 << 55]).set(8, &floats([3.0])).only(Op::Sample);
    assert_eq!(sample[3..5], [floats([0.0]).to_vec(), vec![]]);
}

#[test]
fn coordinates_in_texels_are_divided_by_the_guests_size() {
    let client = Client { is_normalized: false, ..Client::flat() };
    let probe = client.probe(&[TEX | FLAT | LZ]).set(4, &floats([16.0, 4.0]));
    assert_eq!(probe.only(Op::Sample)[0], floats([0.25, 0.125]));
    assert_eq!(probe.scaled(2.0).only(Op::Sample)[0], floats([0.5, 0.25]));
}

#[test]
fn a_clamp_raises_the_level() {
    let probe = layered().probe(&[TEX | FLAT_ARRAY | LL | 1 << 58]).set(4, &[0x0280_0001]);
    let probe = probe.set(8, &floats([1.0]));
    assert_eq!(probe.only(Op::Sample)[0][2], 1_f32.to_bits());
    assert_eq!(probe.only(Op::Sample)[3], floats([2.5]));
    assert_eq!(probe.set(8, &floats([3.0])).only(Op::Sample)[3], floats([3.0]));
}

#[test]
fn gradients_alternate_and_give_way_to_a_clamp() {
    let probe = Client::flat().probe(&[TXD | FLAT | 1 << 50]).set(6, &[0x300 << 20]);
    let samples = probe.set(8, &floats([0.0625, 0.0, 0.0, 0.03125])).accesses(Op::Sample);
    assert_eq!(samples[0][3], floats([3.0]));
    assert_eq!(samples[1][5..], [floats([0.0625, 0.0]), floats([0.0, 0.03125])]);
}

#[test]
fn a_volume_has_gradients_along_three_axes() {
    let probe = Client::with(shape(Dimension::D3, false)).probe(&[TXD | 4 << 28]);
    let sample = probe.set(8, &floats([1.0, 2.0, 3.0, 4.0, 5.0, 6.0])).only(Op::Sample);
    assert_eq!(sample[5..], [floats([1.0, 3.0, 5.0]), floats([2.0, 4.0, 6.0])]);
}

#[test]
fn each_texel_of_a_gather_can_have_its_own_offset() {
    let probe = Client::flat().probe(&[TLD4 | FLAT | 2 << 54]).set(8, &[0x0403_0201, 0x2007_0605]);
    let offsets: Vec<_> =
        probe.accesses(Op::Gather).into_iter().map(|all| all[1].clone()).collect();
    assert_eq!(offsets, [[1, 2], [3, 4], [5, 6], [7, -32_i32 as u32]]);
    assert_eq!(probe.giving([1, 2, 3, 4]).results(), [4; 4]);
}

#[test]
fn halves_are_rounded_to_even_and_packed_in_pairs() {
    // TEXS.F16.LZ R1, R0, R4, R8, 2D, RGBA
    let word = 0xd000 << 48 | OPERANDS | 2 << 53 | 4 << 50 | 1 << 28;
    let texel = floats([1.0 + 3.0 / 2048.0, -65520.0, 1.5 / 16_777_216.0, 1.0 + 1.0 / 2048.0]);
    let probe = Client::flat().probe(&[word]).set(2, &[7]).giving(texel);
    assert_eq!(probe.results()[..3], [0xfc00_3c02, 0x3c00_0002, 7]);

    let integers = Client::with(ImageShape { scalar: Scalar::Uint, ..Client::flat().shape });
    assert_eq!(integers.probe(&[word]).giving([1, 2, 3, 4]).results()[..2], [0x2_0001, 0x4_0003]);
}

#[test]
fn a_mask_packs_its_components_and_leaves_other_registers() {
    let probe = Client::flat().probe(&[(TLD | FLAT) & !(0b0101 << 31)]).set(2, &[7, 8]);
    assert_eq!(probe.giving([1, 2, 3, 4]).results(), [2, 4, 7, 8]);
    // TLDS.LZ RZ, R0, R4, R8, 2D, RA
    let word = 0xda00 << 48 | OPERANDS | 2 << 53 | 5 << 50 | RZ << 28;
    assert_eq!(Client::flat().probe(&[word]).giving([1, 2, 3, 4]).results(), [1, 4, 0, 0]);
}

#[test]
fn a_fetch_with_cl_stays_within_the_image_and_its_levels() {
    let probe = Client::flat().probe(&[TLD | FLAT | 3 << 54]).set(4, &[100, u32::MAX]).set(8, &[9]);
    assert_eq!(probe.only(Op::Fetch)[..2], [vec![7, 0], vec![3]]);
}

#[test]
fn a_fetch_fits_the_image_that_is_bound() {
    let fetch = |shape, word| Client::with(shape).probe(&[word]).set(4, &[5, 6, 7]).set(8, &[3]);
    let buffer = fetch(shape(Dimension::Buffer, false), TLD);
    assert_eq!(buffer.only(Op::Fetch), [vec![5], vec![], vec![]]);
    assert_eq!(fetch(layered().shape, TLD | FLAT).only(Op::Fetch)[0], [5, 6, 0]);
    assert_eq!(fetch(Client::flat().shape, TLD | FLAT_ARRAY).only(Op::Fetch)[0], [6, 7]);

    let multisampled = ImageShape { multisampled: true, ..Client::flat().shape };
    assert_eq!(
        fetch(multisampled, TLD | FLAT | 1 << 50).only(Op::Fetch),
        [vec![5, 6], vec![], vec![3]]
    );

    let mut faces = fetch(shape(Dimension::Cube, false), TLD | FLAT_ARRAY);
    faces.machine.set_constants(HANDLES, 64, &[9]);
    assert_eq!(faces.views(), [(9, Descriptor::SampledImage { shape: layered().shape })]);
}

#[test]
fn one_module_fetches_and_measures_at_any_scale() {
    let fetch = layered().probe(&[TLD | FLAT_ARRAY]).set(4, &[3, 10, u32::MAX]);
    assert_eq!(fetch.only(Op::Fetch)[0], [10, u32::MAX, 3]);
    assert_eq!(fetch.scaled(2.0).only(Op::Fetch)[0], [21, u32::MAX, 3]);

    let query = layered().probe(&[TXQ]);
    assert_eq!(query.results(), [64, 32, 8, 4]);
    assert_eq!(query.scaled(2.0).results(), [32, 16, 8, 4]);
    let volume = Client::with(shape(Dimension::D3, false)).probe(&[TXQ]).set(4, &[1]);
    assert_eq!(volume.scaled(2.0).results(), [32, 16, 4, 4]);
}

#[test]
fn an_unknown_result_is_refused_only_if_it_is_used() {
    let tmml = 0xdf58 << 48 | OPERANDS | FLAT | 0xf << 31;
    let failure = Client::flat().try_probe(&[tmml]).err().unwrap();
    assert!(failure.to_string().contains("anisotropy"), "{failure}");
    assert_eq!(Client::flat().probe(&[tmml, mov(2, 5), mov(3, 6)]).results(), [0, 0, 5, 6]);
}
