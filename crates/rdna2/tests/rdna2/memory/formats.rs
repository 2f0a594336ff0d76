//! Formatted and typed buffers, against a model that reads LLVM's name for each format.

use half::f16;
use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};

use crate::llvm;
use crate::machine::{Machine, descriptor};

const IDENTITY: u32 = 0o7654;
const ONE: u32 = 0x3f80_0000;

struct Format {
    number: u32,
    /// From the lowest bits.
    widths: Vec<u32>,
    kind: String,
}

fn formats() -> Vec<Format> {
    let loads: Vec<_> = (1..=77_u64)
        .map(|number| (0x8000_0000_e800_0000 | number << 19).to_le_bytes().to_vec())
        .collect();
    let parse = |(listed, number): (Vec<llvm::Listed>, u32)| {
        // LLVM leaves out the first.
        let name = listed[0]
            .0
            .split_once("BUF_FMT_")
            .map_or("8_UNORM", |(_, name)| name.trim_end_matches(']'));
        let (widths, kind) = name.rsplit_once('_').unwrap();
        Format {
            number,
            widths: widths.rsplit('_').map(|width| width.parse().unwrap()).collect(),
            kind: kind.into(),
        }
    };
    llvm::disassemble_each("gfx1030", &loads).into_iter().zip(1..).map(parse).collect()
}

impl Format {
    fn bits(&self) -> u32 {
        self.widths.iter().sum()
    }

    fn is_integer(&self) -> bool {
        self.kind.ends_with("INT")
    }

    fn range(&self, width: u32) -> (f64, f64) {
        let count = 2_f64.powi(width as i32);
        if self.kind.starts_with('S') {
            (-count / 2.0, count / 2.0 - 1.0)
        } else {
            (0.0, count - 1.0)
        }
    }

    fn decode(&self, mut element: u128) -> [u32; 4] {
        let mut components = [0, 0, 0, if self.is_integer() { 1 } else { ONE }];
        for (component, &width) in components.iter_mut().zip(&self.widths) {
            let (bits, (least, most)) = ((element % (1 << width)) as u32, self.range(width));
            let whole = f64::from(bits) + if f64::from(bits) > most { 2.0 * least } else { 0.0 };
            *component = match &*self.kind {
                _ if width == 32 => bits,
                "UINT" | "SINT" => whole as i64 as u32,
                "USCALED" | "SSCALED" => (whole as f32).to_bits(),
                "UNORM" | "SNORM" => ((whole / most).max(-1.0) as f32).to_bits(),
                _ => f16::from_bits((bits << (15 - width.min(15))) as u16).to_f32().to_bits(),
            };
            element >>= width;
        }
        components
    }

    fn encode(&self, components: [u32; 4]) -> u128 {
        components.iter().zip(&self.widths).rev().fold(0, |element, (&bits, &width)| {
            let (x, (least, most)) = (f32::from_bits(bits), self.range(width));
            let whole = match &*self.kind {
                _ if width == 32 => bits.into(),
                "UINT" => f64::from(bits).min(most),
                "SINT" => f64::from(bits as i32).clamp(least, most),
                "USCALED" | "SSCALED" => f64::from(x).clamp(least, most),
                "UNORM" | "SNORM" => {
                    f64::from(x.clamp(-1.0, 1.0) * most as f32).max(least).round_ties_even()
                }
                _ if width == 16 => f16::from_f32(x).to_bits().into(),
                // The greatest finite one that is not above it.
                _ => {
                    let value = |bits: &u16| f16::from_bits(bits << (15 - width)).to_f32();
                    (0..31 << (width - 5)).rfind(|bits| value(bits) <= x).unwrap_or(0).into()
                }
            };
            element << width | (whole as i64 as u128 % (1 << width))
        })
    }
}

/// Thread n has element n of s[8:11], which has a stride of 16 and ends at element 7.
fn machine(format: u32, swizzle: u32, elements: &[[u32; 4]]) -> Machine {
    let mut machine = Machine::compute(elements.len() as u32, 32);
    machine.set_user_data(8, &descriptor(0, 16, 7, 1 << 28 | format << 12 | swizzle));
    machine.memory = elements.as_flattened().to_vec();
    machine
}

fn joined(words: &[u32]) -> u128 {
    words.iter().rev().fold(0, |bits, &word| bits << 32 | u128::from(word))
}

#[test]
fn every_format_loads_and_stores() {
    const FLOATS: [f32; 10] = [0.0, 0.3, -0.3, 0.5, 1.0, -1.5, 2.75, -130.5, 70_000.0, 3e-6];
    let mut random = TestRng::deterministic_rng(RngAlgorithm::XorShift);
    let source = "
        buffer_load_format_xyzw v[5:8], v0, s[8:11], 0 idxen
        buffer_store_format_xyzw v[1:4], v0, s[8:11], 0 idxen";
    for format in formats() {
        let mut elements = [(); 7].map(|()| [(); 4].map(|()| random.next_u32()));
        elements[..3].copy_from_slice(&[[0x8000_8080; 4], [!0; 4], [0x7fff_7f7f; 4]]);
        let threads: [[u32; 8]; 7] = [(); 7].map(|()| {
            std::array::from_fn(|_| match random.next_u32() {
                noise if format.is_integer() => (noise as i32 >> (noise % 32)) as u32,
                noise => FLOATS[noise as usize % FLOATS.len()].to_bits(),
            })
        });
        let mut machine = machine(format.number, IDENTITY, &elements);
        let found = machine.run_threads(source, &threads);
        for ((element, found), stored) in elements.iter().zip(found).zip(machine.memory.chunks(4)) {
            let name = format!("{:?} {}", format.widths, format.kind);
            let is_same = |(&x, y): (&u32, u32)| {
                x == y || !format.is_integer() && [x, y].iter().all(|&x| f32::from_bits(x).is_nan())
            };
            let expected = format.decode(joined(element));
            assert!(
                found[4..].iter().zip(expected).all(is_same),
                "{name}: {found:x?}, not {expected:x?}"
            );
            let kept = joined(element) & u128::MAX.unbounded_shl(format.bits());
            let given = *found.first_chunk().unwrap();
            assert_eq!(joined(stored), kept | format.encode(given), "{name} of {given:x?}");
        }
    }
}

#[test]
fn a_descriptor_swizzles_and_a_typed_instruction_does_not() {
    // 8_8_8_8_UINT as z, 1, x, 0.
    let mut machine = machine(60, 0o0416, &[[0x0403_0201; 4]]);
    let source = "
        buffer_load_format_xyzw v[1:4], off, s[8:11], 0
        tbuffer_load_format_xy v[5:6], off, s[8:11], 0 format:[BUF_FMT_16_16_UINT]
        tbuffer_store_format_xy v[1:2], off, s[8:11], 0 format:[BUF_FMT_8_8_UINT] offset:6";
    assert_eq!(machine.run_threads(source, &[[9; 6]]), [[3, 1, 1, 0, 0x0201, 0x0403]]);
    assert_eq!(machine.memory[1], 0x0103_0201);
}

#[test]
fn an_element_out_of_range_or_without_a_format_is_zeros() {
    let source = "buffer_load_format_xyzw v[1:4], v0, s[8:11], 0 idxen";
    let found = machine(22, IDENTITY, &[[ONE; 4]; 8]).run_threads(source, &[[9; 4]; 8]);
    assert_eq!(found[6..], [[ONE, 0, 0, ONE], [0; 4]]);
    assert_eq!(machine(0, 0, &[[ONE; 4]]).run_threads(source, &[[9; 4]]), [[0; 4]]);
}

#[test]
fn d16_packs_halves_and_keeps_the_rest_of_a_register() {
    let element = [1.0, -2.0, 0.5, 4.0].map(f32::to_bits);
    let mut machine = machine(77, IDENTITY, &[element]);
    let source = "
        buffer_load_format_d16_xyz v[1:2], off, s[8:11], 0
        buffer_load_format_d16_hi_x v3, off, s[8:11], 0
        buffer_store_format_d16_xyzw v[2:3], off, s[8:11], 0";
    assert_eq!(
        machine.run_threads(source, &[[0x4200_4200; 3]]),
        [[0xc000_3c00, 0x4200_3800, 0x3c00_4200]]
    );
    assert_eq!(machine.memory, [0.5, 3.0, 3.0, 1.0].map(f32::to_bits));
}
