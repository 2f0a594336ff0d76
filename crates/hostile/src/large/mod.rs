//! Shaders and dumps of any size. Every step of a shader counts towards its result, so that no
//! pass can take the size away.

pub(crate) mod bitstream;
mod d3d9;
pub mod dumps;
mod dxbc;
mod dxil;
mod labels;
mod maxwell;
mod rdna2;

use shaderd_guest::Shader;
use strum::{Display, EnumString, VariantArray};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumString, VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum Language {
    Dxbc,
    D3d9,
    Dxil,
    Maxwell,
    Rdna2,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumString, VariantArray)]
#[strum(serialize_all = "kebab-case")]
pub enum Shape {
    /// So many steps of arithmetic.
    Straight,
    /// So many blocks: half as many branches in a row, each round a step.
    Chain,
    /// So many branches, each inside the last.
    Nested,
    /// So many loops in a row.
    Loops,
    NestedLoops,
    /// One loop with so many ways out.
    Breaks,
    /// So many branches in a row, each round an access to memory.
    Memory,
    /// The same round a read from another lane, or a derivative.
    Lanes,
    /// So many subroutines, each of which calls the next twice.
    Calls,
}

/// How many registers the steps go through, beside the one with the result.
const REGISTERS: u32 = 24;

/// Writes a guest's code. Each condition differs from lane to lane.
trait Writer {
    /// Mixes the result with a register from 1 to [`REGISTERS`], and changes both.
    fn step(&mut self, register: u32);
    fn access_memory(&mut self);
    fn read_other_lane(&mut self);
    fn begin_if(&mut self);
    fn end_if(&mut self);
    fn begin_loop(&mut self);
    fn break_if(&mut self);
    fn end_loop(&mut self);
    /// Hands on the result, and ends the main routine.
    fn end_main(&mut self);
    fn call(&mut self, subroutine: u32);
    fn begin_subroutine(&mut self, subroutine: u32);
    fn end_subroutine(&mut self, subroutine: u32);
    fn finish(self) -> Shader;
}

pub fn shader(language: Language, shape: Shape, size: u32) -> Shader {
    match language {
        Language::Dxbc => write(dxbc::Dxbc::new(), shape, size),
        Language::D3d9 => write(d3d9::D3d9::new(), shape, size),
        Language::Dxil => {
            write(dxil::Dxil::new(if shape == Shape::Calls { size } else { 0 }), shape, size)
        }
        Language::Maxwell => write(maxwell::Maxwell::new(), shape, size),
        Language::Rdna2 => write(rdna2::Rdna2::new(), shape, size),
    }
}

fn write<W: Writer>(mut w: W, shape: Shape, size: u32) -> Shader {
    let mut repeat = |count: u32, before: &[fn(&mut W)], after: &[fn(&mut W)]| {
        for index in 0..count {
            before.iter().for_each(|write| write(&mut w));
            w.step(1 + index % REGISTERS);
            after.iter().for_each(|write| write(&mut w));
        }
    };
    match shape {
        Shape::Straight => repeat(size, &[], &[]),
        Shape::Chain => repeat(size / 2, &[W::begin_if], &[W::end_if]),
        Shape::Nested => {
            repeat(size, &[W::begin_if], &[]);
            repeat(size, &[W::end_if], &[]);
        }
        Shape::Loops => repeat(size, &[W::begin_loop, W::break_if], &[W::end_loop]),
        Shape::NestedLoops => {
            repeat(size, &[W::begin_loop, W::break_if], &[]);
            repeat(size, &[W::end_loop], &[]);
        }
        Shape::Breaks => {
            repeat(1, &[W::begin_loop], &[]);
            repeat(size, &[W::break_if], &[]);
            repeat(1, &[W::end_loop], &[]);
        }
        Shape::Memory => repeat(size, &[W::begin_if, W::access_memory], &[W::end_if]),
        Shape::Lanes => repeat(size, &[W::begin_if, W::read_other_lane], &[W::end_if]),
        Shape::Calls => w.call(0),
    }
    w.end_main();
    for subroutine in (0..size).filter(|_| shape == Shape::Calls) {
        w.begin_subroutine(subroutine);
        w.step(1);
        (0..2).filter(|_| subroutine + 1 < size).for_each(|_| w.call(subroutine + 1));
        w.end_subroutine(subroutine);
    }
    w.finish()
}

pub(crate) fn bytes(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

/// Direct3D's, with one chunk.
fn container(tag: &[u8; 4], words: &[u32]) -> Vec<u8> {
    let ([magic, tag], length) = ([*b"DXBC", *tag].map(u32::from_le_bytes), 4 * words.len() as u32);
    bytes(&[&[magic, 0, 0, 0, 0, 1, 44 + length, 1, 36, tag, length], words].concat())
}
