//! Sizes, counts of levels and samples, and the level of detail.

use shaderd_guest::{Dimension, Failure, Scalar, Source};
use shaderd_ir::Op;
use shaderd_ir::sampling::{Texel, to_integer};

use super::access::{self, Operands, Run, Target, bound_index, refuse_if_used};
use super::forms::{is_bindless, leading};
use super::results::Results;
use super::{bindings, filter, scale};
use crate::decode::Instruction;
use crate::lift::{Lifted, Lifter};

/// A query names no dimension.
const STAND_IN: Target = Target::plain(Dimension::D2);

pub(super) fn txq(l: &mut Lifter, i: Instruction) -> Lifted {
    const DIMENSION: u32 = 1;
    const TEXTURE_TYPE: u32 = 2;
    let mut a = Run(i.a());
    let operands = Operands { handle: a.next_if(l, is_bindless(i)), ..Operands::default() };
    let answer = match i.bits(22, 6) {
        DIMENSION => {
            let operands = Operands { level: Some(a.next(l)), ..operands };
            access::read(l, i, operands, move |l, source, operands| size(l, i, source, operands))
        }
        TEXTURE_TYPE => {
            let [samples, ..] = access::read(l, i, operands, samples);
            let other = refuse_if_used(l, i, "a texture's type, other than its count of samples");
            [other, other, samples, other]
        }
        query => return Err(Failure::unsupported(format!("query {query}"))),
    };
    write(l, i, answer);
    Ok(())
}

/// Three extents, of which the last that the image has may count layers, and then the levels.
fn size(l: &mut Lifter, i: Instruction, source: &Source, operands: &Operands) -> Lifted<Texel> {
    let shape = bindings::shape(l, source, STAND_IN)?;
    let level = operands.level.unwrap_or_else(|| l.b.word(0));
    // A surface that the shader binds anyway can tell its size, which saves binding it twice.
    let surface_will_do = !is_bindless(i)
        && l.textures.surfaces.contains(&bound_index(i))
        && l.b.function.bits(level) == Some(0)
        && !i.flag(34)
        && shape.dimension != Dimension::Cube;
    let image = match surface_will_do {
        true => bindings::surface(l, source, shape, None, false)?,
        false => bindings::texture(l, source, shape)?,
    };
    let (level, scale) = (image.existing_level(&mut l.b, level), scale::factor(l, image));
    let (size, one) = (image.guest_size(&mut l.b, level, scale), l.b.word(1));
    let [x, y, z] = [0, 1, 2].map(|axis| size.get(axis).copied().unwrap_or(one));
    Ok([x, y, z, image.levels(&mut l.b)])
}

fn samples(l: &mut Lifter, source: &Source, _: &Operands) -> Lifted<Texel> {
    let shape = bindings::shape(l, source, STAND_IN)?;
    if !shape.multisampled {
        return Ok([l.b.word(1); 4]);
    }
    let image = bindings::texture(l, source, shape)?;
    Ok([l.b.op(Op::Samples, &[image.handle]); 4])
}

/// Gives the level before and after it is clamped, each with eight bits after the point.
pub(super) fn tmml(l: &mut Lifter, i: Instruction) -> Lifted {
    let target = Target::of(i)?;
    let (operands, _) = leading(l, i, target);
    let [free, clamped, ..] = access::read(l, i, operands, move |l, source, operands| {
        let sampling = filter::prepare(l, source, target, operands)?;
        let [clamped, free] = filter::implicit_levels(l, &sampling).map(|level| {
            let steps = l.b.op_word(Op::FMul, level, 256_f32.to_bits());
            to_integer(&mut l.b, Op::RoundEven, steps, i16::MIN.into(), i16::MAX.into())
        });
        Ok([free, clamped, free, clamped])
    });
    let other = refuse_if_used(l, i, "the third and fourth results, which describe anisotropy");
    write(l, i, [free, clamped, other, other]);
    Ok(())
}

fn write(l: &mut Lifter, i: Instruction, answer: Texel) {
    let results = Results::consecutive(i.destination(), i.bits(31, 4));
    let words = results.pack(l, answer, Scalar::Uint);
    results.write(l, words);
}
