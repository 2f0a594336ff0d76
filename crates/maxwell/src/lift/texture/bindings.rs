//! What is known of each image, and the resources that the client binds for it.

use hashbrown::{HashMap, HashSet};
use shaderd_guest::{
    Answer, Class, Count, Descriptor, Dimension, Failure, ImageShape, Question, Scalar, Slot,
    Source, TexelFormat,
};
use shaderd_ir::sampling::{Image, unfolded};
use shaderd_ir::{Resource, ResourceId, Value};

use super::access::Target;
use crate::lift::{Lifted, Lifter};

/// The slots below it are for global memory.
const FIRST_STORAGE_IMAGE: u32 = 32;
const MAX_RESOURCES: usize = 512;

#[derive(Default)]
pub(in crate::lift) struct State {
    resources: HashMap<(Source, Descriptor), ResourceId>,
    counts: HashMap<Class, u32>,
    /// The bound handles that surface instructions name.
    pub(super) surfaces: HashSet<u32>,
    pub(super) scales: Option<ResourceId>,
    /// For each image whose shape is an open question.
    pub(in crate::lift) stand_ins: HashMap<Source, ImageShape>,
}

/// The shape of the image. Until the client has said, it is what the instruction expects.
pub(super) fn shape(l: &mut Lifter, source: &Source, expected: Target) -> Lifted<ImageShape> {
    let Some(&Answer::Image(shape)) = l.recorder.ask(Question::Image(source.clone())) else {
        let Target { dimension, arrayed } = expected;
        let shape = ImageShape { dimension, arrayed, multisampled: false, scalar: Scalar::Float };
        // A query expects plain 2D for want of knowing better.
        let noted = l.textures.stand_ins.entry(source.clone()).or_insert(shape);
        if expected != Target::plain(Dimension::D2) {
            *noted = shape;
        }
        return Ok(shape);
    };
    let has_no_layers = matches!(shape.dimension, Dimension::Buffer | Dimension::D3);
    if (shape.arrayed && has_no_layers) || (shape.multisampled && shape.dimension != Dimension::D2)
    {
        return Err(Failure::malformed(format!("no image has the shape given for {source}")));
    }
    Ok(shape)
}

pub(super) fn format(l: &mut Lifter, source: &Source) -> Option<TexelFormat> {
    match l.recorder.ask(Question::Format(source.clone()))? {
        Answer::Format(format) => Some(*format),
        _ => None,
    }
}

pub(super) fn is_normalized(l: &mut Lifter, source: &Source) -> bool {
    l.recorder.ask(Question::Normalized(source.clone())) != Some(&Answer::Flag(false))
}

pub(super) fn texture(l: &mut Lifter, source: &Source, shape: ImageShape) -> Lifted<Image> {
    let id = resource(l, source, Class::ReadOnly, Descriptor::SampledImage { shape })?;
    let is_filterable = !shape.multisampled && shape.dimension != Dimension::Buffer;
    Ok(Image { handle: l.b.handle(id), shape, is_filterable })
}

pub(super) fn sampler(l: &mut Lifter, source: &Source) -> Lifted<Value> {
    let id = resource(l, source, Class::Sampler, Descriptor::Sampler)?;
    Ok(l.b.handle(id))
}

/// A storage image, in its own format or seen as `view`.
pub(super) fn surface(
    l: &mut Lifter,
    source: &Source,
    shape: ImageShape,
    view: Option<View>,
    is_coherent: bool,
) -> Lifted<Image> {
    if shape.multisampled {
        return Err(Failure::unsupported("a multisampled surface"));
    }
    let scalar = view.map_or(shape.scalar, |view| view.format.scalar());
    let shape = ImageShape { scalar, ..unfolded(shape) };
    let foreign = view.filter(|view| !view.is_own).map(|view| view.format);
    let id =
        resource(l, source, Class::ReadWrite, Descriptor::StorageImage { shape, format: foreign })?;
    if let Resource::Bound {
        descriptor: Descriptor::StorageImage { format, .. }, coherent, ..
    } = &mut l.module.resources[id]
    {
        *format = format.or(view.map(|view| view.format));
        *coherent |= is_coherent;
    }
    Ok(Image { handle: l.b.handle(id), shape, is_filterable: false })
}

/// A format whose texels are as large as the image's.
#[derive(Clone, Copy)]
pub(super) struct View {
    pub format: TexelFormat,
    /// It is the image's own, so formatted accesses can share its binding.
    pub is_own: bool,
}

fn resource(
    l: &mut Lifter,
    source: &Source,
    class: Class,
    descriptor: Descriptor,
) -> Lifted<ResourceId> {
    let State { resources, counts, .. } = &mut l.textures;
    let id = *resources.entry((source.clone(), descriptor)).or_insert_with(|| {
        let first = if class == Class::ReadWrite { FIRST_STORAGE_IMAGE } else { 0 };
        let next = counts.entry(class).or_insert(first);
        let slot = Slot::new(class, *next);
        *next += 1;
        let source = source.clone();
        l.module.resources.push(Resource::Bound {
            slot,
            source,
            descriptor,
            count: Count::ONE,
            coherent: false,
        })
    });
    if resources.len() > MAX_RESOURCES {
        return Err(Failure::limit(format!("more than {MAX_RESOURCES} images and samplers")));
    }
    Ok(id)
}
