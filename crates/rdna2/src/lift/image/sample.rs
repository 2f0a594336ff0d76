//! Samples, gathers and the level of detail.

use shaderd_guest::{Answer, Descriptor, Dimension, Failure, Question, Stage};
use shaderd_ir::arithmetic::field;
use shaderd_ir::sampling::{Lookup, Sampling, Texel, Values, fit, to_integer, unfolded};
use shaderd_ir::trace::{Candidate, Id};
use shaderd_ir::{Builder, Op, Value};

use super::Target;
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
    let (b, mut face) = (&mut l.b, None);
    if is_on_face && shape.dimension == Dimension::Cube {
        face = Some(to_direction(b, &mut lookup, shape.arrayed));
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

fn offset(b: &mut Builder, x: Value, amount: f32) -> Value {
    b.op_word(Op::FAdd, x, amount.to_bits())
}

/// One of +X, -X, +Y, -Y, +Z and -Z, and a place on it from 0 to 1.
#[derive(Clone, Copy)]
struct OnFace {
    is_x: Value,
    is_y: Value,
    is_negative: Value,
    place: [Value; 2],
}

impl OnFace {
    /// Undoes what `v_cubesc_f32`, `v_cubetc_f32` and `v_cubema_f32` do.
    fn vector(self, b: &mut Builder, [s, t]: [Value; 2], major: f32) -> Values {
        let major = b.float(major);
        let [signed_s, signed_t, major] = [s, t, major].map(|x| {
            let negated = b.op(Op::FNeg, &[x]);
            b.select(self.is_negative, negated, x)
        });
        let [minus_signed_s, minus_t] = [signed_s, t].map(|x| b.op(Op::FNeg, &[x]));
        let by_axis =
            [[major, s, signed_s], [minus_t, major, minus_t], [minus_signed_s, signed_t, major]];
        let choose = |[on_x, on_y, on_z]: [Value; 3]| {
            let other = b.select(self.is_y, on_y, on_z);
            b.select(self.is_x, on_x, other)
        };
        by_axis.into_iter().map(choose).collect()
    }

    fn direction(self, b: &mut Builder, place: [Value; 2]) -> Values {
        let centred = place.map(|axis| offset(b, axis, -0.5));
        self.vector(b, centred, 0.5)
    }
}

/// The hardware takes a place from 1 to 2, and the face plus eight times the layer.
fn to_direction(b: &mut Builder, lookup: &mut Lookup, is_arrayed: bool) -> OnFace {
    let number = lookup.layer.unwrap_or_else(|| b.float(0.0));
    let number = to_integer(b, Op::Trunc, number, 0.0, 65535.0);
    let (axis, sign) = (b.op_word(Op::And, number, 6), b.op_word(Op::And, number, 1));
    let face = OnFace {
        is_x: b.op_word(Op::IEq, axis, 0),
        is_y: b.op_word(Op::IEq, axis, 2),
        is_negative: b.op_word(Op::INe, sign, 0),
        place: [0, 1].map(|axis| offset(b, lookup.position[axis], -1.0)),
    };
    lookup.position = face.direction(b, face.place);
    for gradient in lookup.gradients.iter_mut().filter(|gradient| !gradient.is_empty()) {
        *gradient = face.vector(b, [gradient[0], gradient[1]], 0.0);
    }
    lookup.layer = is_arrayed.then(|| {
        let layer = b.op_word(Op::UShr, number, 3);
        b.op(Op::UToF, &[layer])
    });
    face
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
