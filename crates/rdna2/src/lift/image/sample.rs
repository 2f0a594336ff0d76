//! Samples, gathers and the level of detail.

use shaderd_guest::{Answer, Descriptor, Dimension, Failure, Question, Stage};
use shaderd_ir::arithmetic::field;
use shaderd_ir::sampling::{Lookup, Sampling, Texel, fit, unfolded};
use shaderd_ir::trace::{Candidate, Id};
use shaderd_ir::{Builder, Op, Value};

use super::Target;
use super::cube::{self, OnFace};
use super::form::{Filter, Level};
use crate::lift::{Lifted, Lifter};

pub(super) fn filter(
    l: &mut Lifter,
    target: Target,
    sampler: &[Id],
    filter: Filter,
    operands: &[Value],
) -> Lifted<Texel> {
    let (axes, b, mut rest) = (target.form.axes(), &mut l.b, operands.iter().copied());
    let mut lookup = Lookup::default();
    if let Some(packed) = filter.has_offsets.then(|| rest.next()).flatten() {
        lookup.offsets = (0..axes as u32).map(|axis| field(b, packed, 8 * axis, 6, true)).collect();
    }
    lookup.bias = (filter.level == Level::Biased).then(|| rest.next()).flatten();
    lookup.reference = filter.compares.then(|| rest.next()).flatten();
    if filter.level == Level::Gradients {
        lookup.gradients = [(); 2].map(|()| rest.by_ref().take(axes).collect());
    }
    lookup.position = rest.by_ref().take(axes).collect();
    lookup.layer = target.form.has_layer().then(|| rest.next()).flatten();
    match filter.level {
        Level::Given => lookup.level = rest.next(),
        Level::Zero => lookup.level = Some(b.float(0.0)),
        _ => lookup.min_level = rest.next(),
    }

    let (sampling, face) = prepare(l, target, sampler, lookup)?;
    if !filter.gathers {
        return Ok(sampling.sample(&mut l.b));
    }
    let component = if sampling.lookup.reference.is_some() { 0 } else { target.form.component() };
    let is_base = sampling.lookup.level == Some(l.b.float(0.0)) && !filter.clamps;
    Ok(match sampling.image.shape.dimension {
        Dimension::D2 | Dimension::Cube if is_base => {
            let offsets = &sampling.lookup.offsets;
            let offsets = fit(&mut l.b, offsets, 2 * usize::from(!offsets.is_empty()));
            sampling.footprint(&mut l.b, l.recorder, &offsets, component as u32)
        }
        Dimension::D2 | Dimension::Cube => gather_by_sampling(&mut l.b, &sampling, face, component),
        _ => return Err(Failure::unsupported("a gather from a 1D or 3D image")),
    })
}

/// The level after and before it is clamped.
pub(super) fn level(
    l: &mut Lifter,
    target: Target,
    sampler: &[Id],
    operands: &[Value],
) -> Lifted<Texel> {
    let (position, layer) = operands.split_at(target.form.axes());
    let lookup =
        Lookup { position: position.into(), layer: layer.first().copied(), ..Lookup::default() };
    let ((sampling, _), zero) = (prepare(l, target, sampler, lookup)?, l.b.float(0.0));
    let [clamped, free] = match l.module.stage {
        Stage::Fragment => sampling.implicit_levels(&mut l.b),
        _ => [zero; 2],
    };
    Ok([clamped, free, zero, zero])
}

/// Turns the hardware's coordinates into the host's. A cube's also give the place on its face.
fn prepare(
    l: &mut Lifter,
    target: Target,
    sampler: &[Id],
    mut lookup: Lookup,
) -> Lifted<(Sampling, Option<OnFace>)> {
    if target.shape.multisampled {
        return Err(Failure::unsupported("filtering a multisampled image"));
    }
    let is_on_face = target.form.expected.dimension == Dimension::Cube;
    let shape = if is_on_face { target.shape } else { unfolded(target.shape) };
    let given = cube::given_direction(l, &lookup);
    let (b, mut face) = (&mut l.b, None);
    if is_on_face && shape.dimension == Dimension::Cube {
        face = Some(cube::to_direction(b, &mut lookup, shape.arrayed));
        if let Some(direction) = given {
            lookup.position = direction;
        }
    } else if is_on_face {
        lookup.position.iter_mut().for_each(|axis| *axis = offset(b, *axis, -1.0));
    }
    lookup.layer = lookup.layer.map(|layer| b.op(Op::Trunc, &[layer]));

    let image = target.sampled(l, shape)?;
    let mut sampling = Sampling { image, sampler: Value::ABSENT, scale: None, lookup };
    sampling.fit(&mut l.b, l.module.stage == Stage::Fragment);
    let mut words = Candidate::from_slice(sampler);
    words.push(l.descriptors.terms.word(sampling.lookup.reference.is_some().into()));
    sampling.sampler = l.bind(&words, Descriptor::Sampler, false)?;
    if !is_on_face && (target.form.fields.unnormalized || counts_texels(l, sampler)?) {
        sampling.normalize(&mut l.b);
    }
    Ok((sampling, face))
}

fn counts_texels(l: &mut Lifter, sampler: &[Id]) -> Lifted<bool> {
    Ok(match l.descriptors.terms.bits(sampler[0]) {
        Some(word) => word >> 15 & 1 != 0,
        None => l.ask_about(Question::Normalized, sampler)? == Some(Answer::Flag(false)),
    })
}

pub(super) fn offset(b: &mut Builder, x: Value, amount: f32) -> Value {
    b.op_word(Op::FAdd, x, amount.to_bits())
}

/// Vulkan gathers only from the first level. In any other, this samples each texel at its centre.
fn gather_by_sampling(
    b: &mut Builder,
    sampling: &Sampling,
    face: Option<OnFace>,
    component: usize,
) -> Texel {
    let level = sampling.nearest_level(b);
    let extents = sampling.extents(b, level);
    let place =
        face.map_or_else(|| [0, 1].map(|axis| sampling.lookup.position[axis]), |face| face.place);
    let corner = [0, 1].map(|axis| {
        let texels = b.op(Op::FMul, &[place[axis], extents[axis]]);
        let before = offset(b, texels, -0.5);
        b.op(Op::Floor, &[before])
    });
    let mut single = sampling.at_level(b.op(Op::UToF, &[level]));
    single.lookup.min_level = None;
    [[0.5, 1.5], [1.5, 1.5], [1.5, 0.5], [0.5, 0.5]].map(|steps| {
        let centre = [0, 1].map(|axis| {
            let texels = offset(b, corner[axis], steps[axis]);
            b.op(Op::FDiv, &[texels, extents[axis]])
        });
        single.lookup.position =
            face.map_or_else(|| centre[..].into(), |face| face.direction(b, centre));
        single.sample(b)[component]
    })
}
