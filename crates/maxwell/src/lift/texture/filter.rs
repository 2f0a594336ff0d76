//! Sampling and gathering, of images that need not be what the instruction expects.

use shaderd_guest::{Dimension, Source, Stage};
use shaderd_ir::sampling::{Lookup, Sampling, Texel, to_integer, unfolded};
use shaderd_ir::{Op, Value};

use super::access::{Operands, Target};
use super::{bindings, fetch, scale};
use crate::lift::{Lifted, Lifter};

pub(super) fn prepare(
    l: &mut Lifter,
    source: &Source,
    target: Target,
    operands: &Operands,
) -> Lifted<Sampling> {
    let is_cube = target.dimension == Dimension::Cube;
    let shape = bindings::shape(l, source, target)?;
    let image = bindings::texture(l, source, if is_cube { shape } else { unfolded(shape) })?;
    let sampler = if image.is_filterable { bindings::sampler(l, source)? } else { Value::ABSENT };
    let is_normalized = is_cube || bindings::is_normalized(l, source);

    let Operands { position, level, bias, min_level, gradients, offsets, reference, .. } =
        operands.clone();
    let ignores_size =
        is_normalized && image.is_filterable && min_level.is_none() && offsets.is_empty();
    let scale = if ignores_size { None } else { scale::factor(l, image) };
    let layer = operands.layer.map(|layer| l.b.op(Op::UToF, &[layer]));
    let lookup = Lookup { position, layer, level, bias, min_level, gradients, offsets, reference };
    let mut sampling = Sampling { image, sampler, scale, lookup };
    sampling.fit(&mut l.b, l.module.stage == Stage::Fragment);
    if !is_normalized {
        sampling.normalize(&mut l.b);
    }
    Ok(sampling)
}

/// A buffer or a multisampled image gives its nearest texel.
pub(super) fn sample(l: &mut Lifter, sampling: &Sampling, operands: &Operands) -> Texel {
    let b = &mut l.b;
    if sampling.image.is_filterable {
        return sampling.sample(b);
    }
    let mut position = sampling.lookup.position.clone();
    for (axis, extent) in position.iter_mut().zip(sampling.base_extents(b)) {
        let texels = b.op(Op::FMul, &[*axis, extent]);
        *axis = to_integer(b, Op::Floor, texels, 0.0, (1 << 30) as f32);
    }
    fetch::fetch(l, sampling.image, &Operands { position, level: None, ..operands.clone() }, true)
}

pub(super) fn gather(
    l: &mut Lifter,
    sampling: &Sampling,
    operands: &Operands,
    component: u32,
) -> Texel {
    let Sampling { image, lookup, .. } = sampling;
    if !(image.is_filterable && matches!(image.shape.dimension, Dimension::D2 | Dimension::Cube)) {
        let at_base = sampling.at_level(l.b.float(0.0));
        let texel = sample(l, &at_base, operands);
        return [texel[if lookup.reference.is_some() { 0 } else { component as usize }]; 4];
    }
    let mut footprint = |offsets| sampling.footprint(&mut l.b, l.recorder, offsets, component);
    match &lookup.offsets[..] {
        // An offset of a texel's own moves the corner of a footprint, which is its last texel.
        each if each.len() == 8 => [0, 2, 4, 6].map(|first| footprint(&each[first..first + 2])[3]),
        shared => footprint(shared),
    }
}

/// Zeros where there are no derivatives or no levels.
pub(super) fn implicit_levels(l: &mut Lifter, sampling: &Sampling) -> [Value; 2] {
    match l.module.stage == Stage::Fragment && sampling.image.is_filterable {
        true => sampling.implicit_levels(&mut l.b),
        false => [l.b.float(0.0); 2],
    }
}
