//! Handles: from the ranges that a shader declares, and from the descriptor heaps.

use hashbrown::HashMap;
use shaderd_direct3d::images::{Image, SamplePatterns};
use shaderd_direct3d::views::{
    Contents, MAX_STRIDE, constants, counters, element, make_coherent, texels,
};
use shaderd_guest::{
    Class, Count, Descriptor, Dimension, Failure, HeapView, ImageShape, Scalar, Slot, Source,
    TexelFormat,
};
use shaderd_ir::{Resource, ResourceId, Value};

use super::{Call, Lifted, Lifter, Operand, choice, wrong_type};
use crate::decode::{Operation, Range, ViewKind, scalar_of};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Origin {
    Range(ResourceId),
    Heap,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct View {
    pub contents: Contents,
    pub writable: bool,
    coherent: bool,
}

#[derive(Clone, Copy)]
pub(super) struct Handle {
    pub origin: Origin,
    /// The register, or the slot of the heap.
    pub register: Value,
    pub is_uniform: bool,
    /// One from a heap has none until it is annotated.
    pub view: Option<View>,
}

#[derive(Default)]
pub(super) struct Views {
    /// By DXIL's number for their class, and then by id.
    ranges: [Vec<(ResourceId, View)>; 4],
    /// Filled when a range is first named by its binding.
    by_slot: HashMap<Slot, (ResourceId, View)>,
    counters: HashMap<ResourceId, ResourceId>,
    /// An array for each way in which the heaps are seen: which, as what, writable, coherent.
    heaps: HashMap<(HeapView, Descriptor, bool, bool), ResourceId>,
    pub patterns: SamplePatterns,
    /// A barrier has ordered UAV accesses.
    pub fenced: bool,
}

pub(super) fn wrong_kind() -> Failure {
    Failure::malformed("the resource is not of a kind that this operation takes")
}

fn describe(kind: ViewKind) -> Lifted<(View, Descriptor)> {
    let ViewKind { shape, detail, writable, ordered, coherent } = kind;
    let image = |dimension, arrayed, multisampled, scalar| {
        texels(ImageShape { dimension, arrayed, multisampled, scalar }, writable)
    };
    let (contents, descriptor) = match shape {
        1 | 6 => image(Dimension::D1, shape == 6, false, scalar_of(detail)),
        2 | 7 => image(Dimension::D2, shape == 7, false, scalar_of(detail)),
        3 | 8 if writable => {
            return Err(Failure::unsupported("a multisampled texture that can be written"));
        }
        3 | 8 => image(Dimension::D2, shape == 8, true, scalar_of(detail)),
        4 => image(Dimension::D3, false, false, scalar_of(detail)),
        5 | 9 if !writable => image(Dimension::Cube, shape == 9, false, scalar_of(detail)),
        10 => image(Dimension::Buffer, false, false, scalar_of(detail)),
        ViewKind::RAW => (Contents::Raw, Descriptor::StorageBuffer),
        ViewKind::STRUCTURED if (1..=MAX_STRIDE).contains(&detail) && detail.is_multiple_of(2) => {
            (Contents::Structured { stride: detail }, Descriptor::StorageBuffer)
        }
        ViewKind::STRUCTURED => {
            return Err(Failure::malformed(format!(
                "the stride {detail} is not even and from 2 to {MAX_STRIDE}"
            )));
        }
        ViewKind::CONSTANTS if !writable => constants(detail.div_ceil(16)),
        ViewKind::SAMPLER if !writable => (Contents::Sampler, Descriptor::Sampler),
        // A `tbuffer`.
        15 => image(Dimension::Buffer, false, false, Scalar::Uint),
        16 => return Err(Failure::unsupported("ray tracing")),
        17 | 18 => return Err(Failure::unsupported("sampler feedback")),
        _ => return Err(Failure::malformed(format!("this view cannot be of kind {shape}"))),
    };
    Ok((View { contents, writable, coherent: writable && (coherent || ordered) }, descriptor))
}

impl Lifter<'_, '_> {
    pub fn declare_ranges(&mut self) -> Lifted {
        for (ranges, declared) in self.entry.ranges.iter().zip(&mut self.views.ranges) {
            for &Range { first: slot, count, kind } in ranges {
                let (view, descriptor) = describe(kind)?;
                let (source, coherent) = (Source::Slot(slot), view.coherent);
                let resource = Resource::Bound { slot, source, descriptor, count, coherent };
                declared.push((self.module.resources.push(resource), view));
                self.survey.has_ordered_view |= kind.ordered;
            }
        }
        Ok(())
    }

    /// Runs once all code is lifted.
    pub fn settle_coherence(&mut self) {
        if !self.views.fenced {
            return;
        }
        make_coherent(&mut self.module);
        for (&(.., writable, _), &id) in &self.views.heaps {
            if let Resource::Bound { coherent, .. } = &mut self.module.resources[id] {
                *coherent |= writable;
            }
        }
    }

    pub fn create_handle(&mut self, c: &Call) -> Lifted<Handle> {
        let range = match (c.operation, c.arguments) {
            (Operation::AnnotateHandle, &[handle, properties]) => {
                return self.annotate(handle, properties);
            }
            (Operation::CreateHandle, &[class, id, ..]) => {
                let ranges = self.views.ranges.get(self.literal(class)? as usize);
                let id = self.literal(id)? as usize;
                Some(ranges.and_then(|ranges| ranges.get(id).copied()))
            }
            (Operation::CreateHandleFromBinding, &[binding, ..]) => Some(self.range_at(binding)?),
            _ => None,
        };
        let range = range
            .map(|it| it.ok_or_else(|| Failure::malformed("the range is not declared")))
            .transpose()?;
        let last = c.arguments.len() - 1;
        Ok(Handle {
            origin: range.map_or(Origin::Heap, |(id, _)| Origin::Range(id)),
            register: self.word(c.arguments[if range.is_some() { last - 1 } else { 0 }])?,
            is_uniform: self.literal(c.arguments[last])? == 0,
            view: range.map(|(_, view)| view),
        })
    }

    fn range_at(&mut self, binding: u32) -> Lifted<Option<(ResourceId, View)>> {
        let [index, _last, space, class] = self.literals(binding)?;
        let Views { ranges, by_slot, .. } = &mut self.views;
        if by_slot.is_empty() {
            let slots = self.entry.ranges.iter().flatten().map(|range| range.first);
            by_slot.extend(slots.zip(ranges.iter().flatten().copied()));
        }
        Ok(by_slot.get(&Slot { class: choice(class, &Range::CLASSES)?, space, index }).copied())
    }

    /// Of a range, it can only add that the view is coherent.
    fn annotate(&mut self, handle: u32, properties: u32) -> Lifted<Handle> {
        let Operand::Handle(mut handle) = self.operand(handle)? else { return Err(wrong_type()) };
        let kind = ViewKind::of_properties(self.literals(properties)?);
        match handle.origin {
            Origin::Heap => handle.view = Some(describe(kind)?.0),
            Origin::Range(id) => {
                if let Resource::Bound { coherent, .. } = &mut self.module.resources[id] {
                    *coherent |= kind.coherent;
                }
            }
        }
        Ok(handle)
    }

    pub fn view(&mut self, handle: u32) -> Lifted<(Handle, View)> {
        match self.operand(handle)? {
            Operand::Handle(handle @ Handle { view: Some(view), .. }) => Ok((handle, view)),
            Operand::Handle(_) => Err(Failure::malformed("a handle from a heap is not annotated")),
            _ => Err(wrong_type()),
        }
    }

    /// The array that a handle names an element of. `format` is what an atomic needs of an image.
    pub fn array_of(
        &mut self,
        handle: Handle,
        view: View,
        format: Option<TexelFormat>,
    ) -> ResourceId {
        if let Origin::Range(id) = handle.origin {
            return id;
        }
        let descriptor = match view.contents {
            Contents::Sampler => Descriptor::Sampler,
            Contents::Constants => constants(0).1,
            Contents::Raw | Contents::Structured { .. } => Descriptor::StorageBuffer,
            Contents::Texels(shape) if view.writable => Descriptor::StorageImage { shape, format },
            Contents::Texels(shape) => Descriptor::SampledImage { shape },
        };
        self.heap_array(HeapView::of(descriptor), descriptor, view)
    }

    fn heap_array(&mut self, heap: HeapView, descriptor: Descriptor, view: View) -> ResourceId {
        let (slot, coherent) = (heap.slot(), view.coherent);
        let array = Resource::Bound {
            slot,
            source: Source::Slot(slot),
            descriptor,
            count: Count::Unbounded,
            coherent,
        };
        let key = (heap, descriptor, view.writable, coherent);
        *self.views.heaps.entry(key).or_insert_with(|| self.module.resources.push(array))
    }

    /// The descriptor, for the instruction that comes next.
    pub fn descriptor(&mut self, handle: Handle, array: ResourceId) -> Value {
        element(&mut self.b, &self.module, array, handle.register, handle.is_uniform)
    }

    pub fn plain_descriptor(&mut self, handle: Handle, view: View) -> Value {
        let array = self.array_of(handle, view, None);
        self.descriptor(handle, array)
    }

    pub fn sampler(&mut self, handle: u32) -> Lifted<Value> {
        let (handle, view @ View { contents: Contents::Sampler, .. }) = self.view(handle)? else {
            return Err(wrong_kind());
        };
        Ok(self.plain_descriptor(handle, view))
    }

    /// An image that the operation `accepts`.
    pub fn image(
        &mut self,
        handle: u32,
        format: Option<TexelFormat>,
        accepts: impl Fn(&Image) -> bool,
    ) -> Lifted<Image> {
        let (handle, view @ View { contents: Contents::Texels(shape), writable, .. }) =
            self.view(handle)?
        else {
            return Err(wrong_kind());
        };
        let array = self.array_of(handle, view, format);
        if let (
            Some(format),
            Resource::Bound { descriptor: Descriptor::StorageImage { format: known, .. }, .. },
        ) = (format, &mut self.module.resources[array])
            && *known.get_or_insert(format) != format
        {
            return Err(Failure::malformed("one view has atomics of both 32 and 64 bits"));
        }
        let address_length = self.module.resources[array].address_type().components();
        Some(Image { handle: self.descriptor(handle, array), shape, writable, address_length })
            .filter(accepts)
            .ok_or_else(wrong_kind)
    }

    pub fn counter(&mut self, handle: u32) -> Lifted<Value> {
        let (handle, view @ View { contents: Contents::Structured { .. }, writable: true, .. }) =
            self.view(handle)?
        else {
            return Err(wrong_kind());
        };
        let array = match handle.origin {
            Origin::Heap => self.heap_array(
                HeapView::Counter,
                Descriptor::StorageBuffer,
                View { coherent: false, ..view },
            ),
            Origin::Range(id) => {
                let Resource::Bound {
                    slot: slot @ Slot { class: Class::ReadWrite, .. },
                    count,
                    ..
                } = self.module.resources[id]
                else {
                    return Err(wrong_kind());
                };
                *self
                    .views
                    .counters
                    .entry(id)
                    .or_insert_with(|| self.module.resources.push(counters(slot, count)))
            }
        };
        Ok(self.descriptor(handle, array))
    }
}
