//! Storage images.

use shaderd_guest::{Descriptor, TexelFormat};
use shaderd_ir::{Atomic, Op};

use super::probe::*;
use crate::harness::ALWAYS;

/// A bound 2D surface at `R4`.
const PLACE: u64 = ALWAYS | 4 << 8 | 16 << 36 | 3 << 33;
const SULD: u64 = 0xeb08 << 48 | PLACE;
const SUST: u64 = 0xeb28 << 48 | PLACE;
const SURED: u64 = 0xeb48 << 48 | PLACE;
const SUATOM: u64 = 0xea00 << 48 | PLACE | 8 << 20;
const RAW: u64 = 1 << 52;
const IN_BYTES: u64 = 1 << 23;
const S8: u64 = 1 << 20;
const B32: u64 = 4 << 20;
const B64: u64 = 5 << 20;

fn formats(mut probe: Probe) -> Vec<Option<TexelFormat>> {
    probe.machine.set_constants(HANDLES, 0, &[]);
    let format = |(_, descriptor)| match descriptor {
        Descriptor::StorageImage { format, .. } => format,
        other => panic!("{other:?} is no surface"),
    };
    probe.views().into_iter().map(format).collect()
}

#[test]
fn a_raw_access_sees_a_view_of_unsigned_texels() {
    let words = [SUST | 0xf << 20, SULD | RAW | B32];
    let colours = Client::of_format(TexelFormat::Rgba8).probe(&words);
    assert_eq!(formats(colours), [None, Some(TexelFormat::R32ui)]);
    let own = Client::of_format(TexelFormat::R32ui).probe(&words);
    assert_eq!(formats(own), [Some(TexelFormat::R32ui)]);
}

#[test]
fn a_raw_load_may_be_part_of_a_texel() {
    let probe = Client::of_format(TexelFormat::Rgba32f).probe(&[SULD | RAW | S8 | IN_BYTES]);
    let probe = probe.set(4, &[16 * 3 + 9, 2]).giving([1, 2, 0x1122_8344, 4]);
    assert_eq!(probe.only(Op::Load), [[3, 2]]);
    assert_eq!(probe.results()[0], 0xffff_ff83);

    let probe = Client::of_format(TexelFormat::Rgba32f).probe(&[SULD | RAW | B64]).set(4, &[5]);
    assert_eq!(probe.only(Op::Load), [[2, 0]]);
    assert_eq!(probe.giving([1, 2, 3, 4]).results()[..2], [3, 4]);
}

#[test]
fn a_raw_access_may_span_texels() {
    let client = Client::of_format(TexelFormat::R16f);
    let stores = client
        .probe(&[SUST | RAW | B32])
        .set(0, &[0xbbbb_aaaa])
        .set(4, &[3, 1])
        .accesses(Op::Store);
    assert_eq!(stores[0], [vec![6, 1], vec![0xaaaa, 0, 0, 0]]);
    assert_eq!(stores[1], [vec![7, 1], vec![0xbbbb, 0, 0, 0]]);
    let load = client.probe(&[SULD | RAW | B64]).giving([0x1234, 0, 0, 1]);
    assert_eq!(load.results()[..2], [0x1234_1234; 2]);
}

#[test]
fn a_store_to_part_of_a_texel_is_refused() {
    let failure = Client::flat().try_probe(&[SUST | RAW | S8]).err().unwrap();
    assert!(failure.to_string().contains("part of a texel"), "{failure}");
}

#[test]
fn without_ign_an_address_is_clamped() {
    let probe = Client::flat().probe(&[SUST | 1 << 49 | 3 << 20]).set(0, &[1, 2, 3]);
    assert_eq!(probe.set(4, &[u32::MAX, 99]).only(Op::Store), [vec![0, 31], vec![1, 2, 0, 0]]);
}

#[test]
fn the_size_of_a_surface_needs_no_second_binding() {
    let size = TXQ & !(1 << 34) | 0xff << 8;
    assert_eq!(formats(Client::flat().probe(&[size, SUST | 1 << 20])), [None]);
}

#[test]
fn a_minimum_is_signed_if_the_instruction_or_the_image_says_so() {
    let (min, sd32) = (SUATOM | 1 << 29, 6 << 51);
    for (word, format, expected) in [
        (min, TexelFormat::R32i, Atomic::UMin),
        (min | 1 << 51, TexelFormat::R32ui, Atomic::SMin),
        (min | sd32, TexelFormat::R32i, Atomic::SMin),
        (min | sd32, TexelFormat::R32ui, Atomic::UMin),
        (SURED | 1 << 24, TexelFormat::R32i, Atomic::SMin),
        (SUATOM | 3 << 51, TexelFormat::R32f, Atomic::CompareExchange),
    ] {
        let f = Client::of_format(format).probe(&[word]).ir.function;
        let atomic = f.placed().find(|&value| f[value].op == Op::Atomic).unwrap();
        assert_eq!(Atomic::from_repr(f[atomic].imm), Some(expected), "{word:#x}");
    }
}
