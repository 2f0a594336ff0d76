//! Loads and stores of storage images: formatted (`.P`), or of their bytes (`.D`).
//!
//! Bytes are reached through a view of unsigned integers with the image's size of texel.

use shaderd_guest::{Dimension, Failure, Feature, Scalar, Source, TexelFormat};
use shaderd_ir::sampling::{Image, Texel, Values, components, fit};
use shaderd_ir::{Op, Type, Value};

use super::access::{self, Operands, Run, Target, bound_index};
use super::bindings::{self, View};
use super::results::Results;
use super::{fetch, forms};
use crate::decode::Instruction;
use crate::lift::{Lifted, Lifter};

/// How an instruction addresses its surface.
#[derive(Clone, Copy)]
pub(super) struct Surface {
    target: Target,
    /// An address outside the image stands for the nearest texel.
    clamps: bool,
    pub is_coherent: bool,
}

/// The bytes that a raw access moves.
#[derive(Clone, Copy)]
pub(super) struct Raw {
    pub bytes: u32,
    pub is_signed: bool,
    /// The x coordinate counts bytes, and not accesses.
    pub in_bytes: bool,
}

/// A raw access's image and place.
pub(super) struct Bytes {
    pub image: Image,
    pub format: TexelFormat,
    address: Values,
    /// Within the texel.
    first_bit: Value,
}

impl Surface {
    pub fn decode(l: &mut Lifter, i: Instruction, is_bound: bool) -> Lifted<(Self, Operands)> {
        let target = match i.bits(33, 3) {
            0 => Target::plain(Dimension::D1),
            1 => Target::plain(Dimension::Buffer),
            2 => Target::array(Dimension::D1),
            3 => Target::plain(Dimension::D2),
            4 => Target::array(Dimension::D2),
            5 => Target::plain(Dimension::D3),
            other => return Err(Failure::malformed(format!("there is no dimension {other}"))),
        };
        // With `.TRAP` an address outside the image ends the game, so no game has one.
        let clamps = match i.bits(49, 2) {
            3 => return Err(Failure::malformed("there is no clamp mode 3")),
            mode => mode == 1,
        };
        if is_bound {
            l.textures.surfaces.insert(bound_index(i));
        }
        let mut a = Run(i.a());
        let operands = Operands {
            handle: (!is_bound).then(|| l.read(i.register(39))),
            position: a.take(l, target.axes()),
            layer: a.next_if(l, target.arrayed).map(|word| forms::layer(l, word)),
            ..Operands::default()
        };
        Ok((Self { target, clamps, is_coherent: false }, operands))
    }

    fn formatted(
        self,
        l: &mut Lifter,
        source: &Source,
        operands: &Operands,
        without_format: Feature,
    ) -> Lifted<[Value; 2]> {
        let shape = bindings::shape(l, source, self.target)?;
        // A later pass wants the answer, and to ask only then would cost another reply.
        if !l.recorder.has(without_format) {
            bindings::format(l, source);
        }
        let image = bindings::surface(l, source, shape, None, self.is_coherent)?;
        let address = fetch::address(l, image, operands);
        Ok([image.handle, self.place(l, image, address)])
    }

    pub fn raw(
        self,
        l: &mut Lifter,
        source: &Source,
        operands: &Operands,
        raw: Raw,
    ) -> Lifted<Bytes> {
        let shape = bindings::shape(l, source, self.target)?;
        let format = bindings::format(l, source).unwrap_or(unsigned_format(raw.bytes));
        let (texel_bytes, view) = (texel_bytes(format), unsigned_format(texel_bytes(format)));
        let view = View { format: view, is_own: view == format };
        let image = bindings::surface(l, source, shape, Some(view), self.is_coherent)?;

        let mut address = fetch::address(l, image, operands);
        let (b, x) = (&mut l.b, address[0]);
        let index = if raw.in_bytes { b.op_word(Op::SShr, x, raw.bytes.ilog2()) } else { x };
        let parts = (texel_bytes / raw.bytes).max(1);
        let part = b.op_word(Op::And, index, parts - 1);
        let whole = b.op_word(Op::SShr, index, parts.ilog2());
        address[0] = b.op_word(Op::Shl, whole, (raw.bytes / texel_bytes).max(1).ilog2());
        let first_bit = b.op_word(Op::Shl, part, (8 * raw.bytes).ilog2());
        Ok(Bytes { image, format, address, first_bit })
    }

    /// The handle and the address of the access's texel number `step`.
    pub fn texel(self, l: &mut Lifter, bytes: &Bytes, step: u32) -> [Value; 2] {
        let mut address = bytes.address.clone();
        address[0] = l.b.op_word(Op::IAdd, address[0], step);
        [bytes.image.handle, self.place(l, bytes.image, address)]
    }

    fn place(self, l: &mut Lifter, image: Image, mut address: Values) -> Value {
        if self.clamps {
            fetch::clamp(l, image, &mut address, Value::ABSENT);
        }
        l.b.vector(&address)
    }
}

/// What `SULD` and `SUST` share. A formatted one has no [`Raw`].
fn decode(l: &mut Lifter, i: Instruction) -> Lifted<(Surface, Operands, Option<Raw>)> {
    let (surface, operands) = Surface::decode(l, i, i.flag(51))?;
    // `.CG`, and `.CV` or `.WT`, pass by the caches that are not shared.
    let surface = Surface { is_coherent: i.flag(24), ..surface };
    let raw = match i.bits(20, 3) {
        _ if !i.flag(52) => None,
        7 => return Err(Failure::malformed("there is no size 7")),
        size => Some(Raw {
            bytes: [1, 1, 2, 2, 4, 8, 16][size as usize],
            is_signed: matches!(size, 1 | 3),
            in_bytes: i.flag(23),
        }),
    };
    Ok((surface, operands, raw))
}

fn mask(i: Instruction, raw: Option<Raw>) -> u32 {
    raw.map_or(i.bits(20, 4), |raw| (1 << raw.bytes.div_ceil(4)) - 1)
}

/// Surface instructions keep it inverted, so that zeros are `PT`.
pub(super) fn sparse_predicate(i: Instruction) -> u32 {
    i.bits(30, 3) ^ 7
}

pub(super) fn load(l: &mut Lifter, i: Instruction) -> Lifted {
    let (surface, operands, raw) = decode(l, i)?;
    let results = Results::consecutive(i.destination(), mask(i, raw));
    let words = access::read(l, i, operands, move |l, source, operands| {
        let texel = match raw {
            Some(raw) => {
                let bytes = surface.raw(l, source, operands, raw)?;
                load_raw(l, surface, &bytes, raw)
            }
            None => {
                let place = surface.formatted(l, source, operands, Feature::ReadWithoutFormat)?;
                load_texel(l, place)
            }
        };
        Ok(results.pack(l, texel, Scalar::Uint))
    });
    results.with_sparse(sparse_predicate(i)).write(l, words);
    Ok(())
}

pub(super) fn load_texel(l: &mut Lifter, place: [Value; 2]) -> Texel {
    let texel = l.b.inst(Op::Load, Type::Vec4, 0, &place);
    components(&mut l.b, texel)
}

fn load_raw(l: &mut Lifter, surface: Surface, bytes: &Bytes, raw: Raw) -> Texel {
    let size = texel_bytes(bytes.format);
    let mut words = [l.b.word(0); 4];
    for step in 0..raw.bytes.div_ceil(size) {
        let place = surface.texel(l, bytes, step);
        let texel = load_texel(l, place);
        let (first, shift) = ((step * size / 4) as usize, step * size % 4 * 8);
        for (word, &part) in words[first..].iter_mut().zip(&texel[..size.div_ceil(4) as usize]) {
            let shifted = l.b.op_word(Op::Shl, part, shift);
            *word = l.b.op(Op::Or, &[*word, shifted]);
        }
    }

    // The access may be a part of its texel.
    let b = &mut l.b;
    let skipped = b.op_word(Op::UShr, bytes.first_bit, 5);
    let whole = words;
    for count in 1..4 {
        let is_skipped = b.op_word(Op::IEq, skipped, count as u32);
        for (word, &later) in words.iter_mut().zip(&whole[count..]) {
            *word = b.select(is_skipped, later, *word);
        }
    }
    if raw.bytes < 4 {
        let operands = [words[0], b.op_word(Op::And, bytes.first_bit, 31), b.word(8 * raw.bytes)];
        words[0] = b.op(if raw.is_signed { Op::SBitExtract } else { Op::UBitExtract }, &operands);
    }
    words
}

pub(super) fn store(l: &mut Lifter, i: Instruction) -> Lifted {
    let (surface, mut operands, raw) = decode(l, i)?;
    let (mask, mut data) = (mask(i, raw), Run(i.destination()));
    for component in 0..4 {
        let word = data.next_if(l, mask >> component & 1 != 0);
        operands.data.push(word.unwrap_or_else(|| l.b.word(0)));
    }
    access::change(l, i, operands, move |l, source, operands| {
        match raw {
            Some(raw) => {
                let bytes = surface.raw(l, source, operands, raw)?;
                store_raw(l, surface, &bytes, raw, &operands.data)?;
            }
            None => {
                let place = surface.formatted(l, source, operands, Feature::WriteWithoutFormat)?;
                store_texel(l, place, &operands.data);
            }
        }
        Ok([l.b.word(0); 4])
    });
    Ok(())
}

fn store_texel(l: &mut Lifter, [image, address]: [Value; 2], data: &[Value]) {
    let data = fit(&mut l.b, data, 4);
    let texel = l.b.vector(&data);
    l.b.op(Op::Store, &[image, address, texel]);
}

fn store_raw(l: &mut Lifter, surface: Surface, bytes: &Bytes, raw: Raw, data: &[Value]) -> Lifted {
    let size = texel_bytes(bytes.format);
    if size > raw.bytes {
        return Err(Failure::unsupported(format!(
            "a store to part of a texel of {}",
            bytes.format
        )));
    }
    for step in 0..raw.bytes / size {
        let (first, shift) = ((step * size / 4) as usize, step * size % 4 * 8);
        let mut texel = Values::from_slice(&data[first..][..size.div_ceil(4) as usize]);
        if size < 4 {
            texel[0] = access::field(l, Op::UBitExtract, texel[0], shift, 8 * size);
        }
        let place = surface.texel(l, bytes, step);
        store_texel(l, place, &texel);
    }
    Ok(())
}

fn unsigned_format(bytes: u32) -> TexelFormat {
    use TexelFormat::*;
    [R8ui, R16ui, R32ui, Rg32ui, Rgba32ui][bytes.ilog2() as usize]
}

pub(super) fn texel_bytes(format: TexelFormat) -> u32 {
    use TexelFormat::*;
    match format {
        R8 | R8Snorm | R8i | R8ui => 1,
        Rg8 | Rg8Snorm | Rg8i | Rg8ui | R16f | R16 | R16Snorm | R16i | R16ui => 2,
        Rgba8 | Rgba8Snorm | Rgba8i | Rgba8ui | Rg16f | Rg16 | Rg16Snorm | Rg16i | Rg16ui => 4,
        R32f | R32i | R32ui | R11fG11fB10f | Rgb10A2 | Rgb10A2ui => 4,
        Rgba16f | Rgba16 | Rgba16Snorm | Rgba16i | Rgba16ui | Rg32f | Rg32i | Rg32ui | R64ui => 8,
        Rgba32f | Rgba32i | Rgba32ui => 16,
    }
}
