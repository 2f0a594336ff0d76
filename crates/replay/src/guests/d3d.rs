//! Direct3D 11 and 12: views bound to each stage's registers, and an input layout.

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use shaderd_client::Supply;
use shaderd_guest::{
    Answer, Binding, Class, Count, Descriptor, Dimension, HeapView, ImageShape, Question, Slot,
    Source, Stage, VertexInput,
};

use super::input_layout::{InputElement, find_attribute};
use super::{Attribute, Machine, Resource};
use crate::corpus::{Case, Format, Sampler};

const MAX_DESCRIPTORS: usize = 1 << 16;

pub struct Direct3d<'a> {
    case: &'a Case,
    json: CaseJson,
}

#[derive(Deserialize)]
struct CaseJson {
    stages: Vec<StageJson>,
    #[serde(default)]
    front_counter_clockwise: bool,
}

#[derive(Deserialize)]
struct StageJson {
    state: State,
}

#[derive(Deserialize)]
struct State {
    bindings: Vec<Register>,
    #[serde(default)]
    input_layout: Vec<InputElement>,
    #[serde(default)]
    resource_heap: Vec<HeapSlot>,
    #[serde(default)]
    sampler_heap: Vec<HeapSlot>,
}

#[derive(Deserialize)]
struct HeapSlot {
    index: u16,
    /// The letter of the registers that could hold it.
    class: Option<char>,
    #[serde(flatten)]
    bound: Register,
}

/// A register, and what is bound to it.
#[derive(Deserialize)]
struct Register {
    /// Such as `t3`.
    #[serde(default)]
    register: String,
    #[serde(default)]
    space: u32,
    view: Option<View>,
    resource: Option<String>,
    #[serde(default)]
    offset: u32,
    size: Option<u32>,
    format: Option<Format>,
    layer: Option<u32>,
    words: Option<Vec<u32>>,
    counter: Option<u32>,
    sampler: Option<Sampler>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
enum View {
    Constant,
    Raw,
    Structured,
    Typed,
    #[serde(rename = "2d")]
    Flat,
    #[serde(rename = "2d_array")]
    FlatArray,
    #[serde(rename = "3d")]
    Volume,
    Cube,
    CubeArray,
}

impl<'a> Direct3d<'a> {
    pub fn load(case: &'a Case) -> Result<Self> {
        Ok(Self { case, json: case.state()? })
    }

    fn state(&self, stage: Stage) -> Result<&State> {
        Ok(&self.json.stages[self.case.position(stage)?].state)
    }

    fn register(&self, stage: Stage, source: &Source) -> Result<&Register> {
        let &Source::Slot(Slot { class, space, index }) = source else {
            bail!("Direct3D has only registers");
        };
        let letter = match class {
            Class::ConstantBuffer => 'b',
            Class::Sampler => 's',
            Class::ReadOnly => 't',
            Class::ReadWrite | Class::Counter => 'u',
            Class::Heap => bail!("a heap has no registers"),
        };
        let name = format!("{letter}{index}");
        let mut registers = self.state(stage)?.bindings.iter();
        registers
            .find(|bound| bound.space == space && bound.register.eq_ignore_ascii_case(&name))
            .context("the case binds nothing there")
    }

    fn format(&self, bound: &Register) -> Option<Format> {
        let image = || self.case.inputs.image(bound.resource.as_ref()?).ok();
        bound.format.or_else(|| Some(image()?.format))
    }

    fn seen_as(
        &self,
        bound: &Register,
        descriptor: Descriptor,
        is_counter: bool,
    ) -> Result<Resource> {
        if is_counter {
            return Ok(Resource::Words(vec![bound.counter.context("the view has no counter")?]));
        }
        if let Some(sampler) = bound.sampler {
            return Ok(Resource::Sampler(sampler));
        }
        if let Some(words) = &bound.words {
            return Ok(Resource::Words(words.clone()));
        }
        if let Descriptor::SampledImage { shape } | Descriptor::StorageImage { shape, .. } =
            descriptor
        {
            ensure!(self.shape(bound) == Some(shape), "the case's view is no {shape:?}");
        }
        let name = bound.resource.clone().context("the view has no resource")?;
        Ok(match bound.view.context("the binding has no view")? {
            View::Constant | View::Raw | View::Structured | View::Typed => {
                let start = u64::from(bound.offset);
                let end = start + u64::from(bound.size.context("the view has no size")?);
                Resource::Buffer { name, range: start..end, format: bound.format }
            }
            _ => Resource::Image { name, layer: bound.layer },
        })
    }

    /// `None` for what is neither an image nor a texel buffer.
    fn shape(&self, bound: &Register) -> Option<ImageShape> {
        let (dimension, arrayed) = match bound.view? {
            View::Constant | View::Raw | View::Structured => return None,
            View::Typed => (Dimension::Buffer, false),
            View::Flat => (Dimension::D2, false),
            View::FlatArray => (Dimension::D2, true),
            View::Volume => (Dimension::D3, false),
            View::Cube => (Dimension::Cube, false),
            View::CubeArray => (Dimension::Cube, true),
        };
        let scalar = self.format(bound)?.texel.scalar();
        Some(ImageShape { dimension, arrayed, multisampled: false, scalar })
    }
}

impl Machine for Direct3d<'_> {
    fn answer(&self, stage: Stage, question: &Question) -> Option<Supply> {
        let bound = |source| self.register(stage, source).ok();
        Some(Supply::Answer(match question {
            Question::Format(source) => Answer::Format(self.format(bound(source)?)?.texel),
            Question::Image(source) => Answer::Image(self.shape(bound(source)?)?),
            _ => return None,
        }))
    }

    fn resource(&self, stage: Stage, binding: &Binding) -> Result<Resource> {
        let bound = self.register(stage, &binding.source)?;
        let is_counter = matches!(binding.source, Source::Slot(Slot { class: Class::Counter, .. }));
        self.seen_as(bound, binding.descriptor, is_counter)
    }

    fn heap(&self, stage: Stage, binding: &Binding) -> Result<Vec<Option<Resource>>> {
        let (state, Source::Slot(first)) = (self.state(stage)?, &binding.source) else {
            bail!("Direct3D has only registers")
        };
        let view = first.heap_view().context("the heap cannot be seen so")?;
        let slots =
            if view == HeapView::Sampler { &state.sampler_heap } else { &state.resource_heap };
        let mut heap =
            vec![None; slots.iter().map(|slot| usize::from(slot.index) + 1).max().unwrap_or(0)];
        for HeapSlot { index, class, bound } in slots {
            let fits = match view {
                HeapView::Sampler | HeapView::Counter => true,
                HeapView::UniformBuffer => *class == Some('b'),
                HeapView::StorageBuffer => matches!(bound.view, Some(View::Raw | View::Structured)),
                HeapView::UniformTexelBuffer | HeapView::SampledImage => *class == Some('t'),
                HeapView::StorageTexelBuffer | HeapView::StorageImage => *class == Some('u'),
            };
            let has_format = match binding.descriptor {
                Descriptor::StorageImage { format: Some(format), .. } => {
                    self.format(bound).is_some_and(|it| it.texel == format)
                }
                _ => true,
            };
            let resource = self.seen_as(bound, binding.descriptor, view == HeapView::Counter);
            heap[usize::from(*index)] = resource.ok().filter(|_| fits && has_format);
        }
        Ok(heap)
    }

    /// An unbounded range ends at the first register that holds nothing. A register that holds
    /// nothing fitting is not read, so any other can stand in for it.
    fn resources(&self, stage: Stage, binding: &Binding) -> Result<Vec<Resource>> {
        let Source::Slot(first) = binding.source else { bail!("Direct3D has only registers") };
        let sources = (first.index..=u32::MAX).map(|index| Source::Slot(Slot { index, ..first }));
        let count = match binding.count {
            Count::Fixed(count) => count as usize,
            Count::Unbounded => {
                sources.clone().take_while(|it| self.register(stage, it).is_ok()).count().max(1)
            }
        };
        ensure!(count <= MAX_DESCRIPTORS, "the range has more than {MAX_DESCRIPTORS} registers");
        let resource = |source| self.resource(stage, &Binding { source, ..binding.clone() });
        let mut all: Vec<_> = sources.take(count).map(resource).collect();
        let Some(stand_in) = all.iter().flatten().next().cloned() else {
            return Ok(vec![all.swap_remove(0)?]);
        };
        Ok(all.into_iter().map(|it| it.unwrap_or_else(|_| stand_in.clone())).collect())
    }

    fn attribute(&self, input: &VertexInput) -> Result<Attribute> {
        find_attribute(&self.state(Stage::Vertex)?.input_layout, input)
    }

    fn front_is_counter_clockwise(&self) -> bool {
        self.json.front_counter_clockwise
    }
}
