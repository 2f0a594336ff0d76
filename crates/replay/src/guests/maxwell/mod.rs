//! The Switch's GPU: guest memory, constant buffers, and pools of image and sampler descriptors.

mod memory;
mod pipeline;

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use shaderd_client::Supply;
use shaderd_guest::{
    Answer, Binding, Class, Descriptor, Dimension, GuestState, ImageShape, Question, RuntimeValue,
    Setting, Shader, Slot, Source, Stage, VertexInput,
};

use self::memory::{ConstantBuffer, Mapping, Memory};
use self::pipeline::{Pipeline, StageState};
use super::{Attribute, Machine, Resource};
use crate::corpus::{Case, Format};

/// An emulator does not know where a shader ends. It sends this much, and more when it is asked.
const FIRST_WINDOW: usize = 2048;
/// A handle has the index of an image in these low bits, and that of a sampler above them.
const IMAGE_BITS: u32 = 20;
/// The constant buffer that has the scale of the texture in each read-only slot.
const SCALES: Slot = Slot::new(Class::ConstantBuffer, 18);

pub struct Maxwell<'a> {
    case: &'a Case,
    json: CaseJson,
    /// Each with all the code that is mapped at its address.
    shaders: Vec<Shader>,
}

#[derive(Deserialize)]
struct CaseJson {
    memory: Vec<Mapping>,
    image_pool: Vec<ImageEntry>,
    sampler_pool: Vec<SamplerEntry>,
    pipeline: Option<Pipeline>,
    stages: Vec<StageJson>,
}

#[derive(Deserialize)]
struct StageJson {
    state: State,
}

#[derive(Deserialize)]
struct State {
    constant_buffers: Vec<ConstantBuffer>,
    texture_constant_buffer: u32,
    local_size: Option<[u32; 3]>,
    shared_memory_size: Option<u32>,
    local_memory_size: Option<u32>,
    #[serde(flatten)]
    graphics: StageState,
}

#[derive(Deserialize)]
struct ImageEntry {
    index: u32,
    input: String,
    #[serde(rename = "type")]
    view: View,
    format: Format,
}

#[derive(Clone, Copy, Deserialize)]
enum View {
    #[serde(rename = "2d")]
    Flat,
    #[serde(rename = "2d_array")]
    FlatArray,
    #[serde(rename = "3d")]
    Volume,
    #[serde(rename = "cube")]
    Cube,
}

#[derive(Deserialize)]
struct SamplerEntry {
    index: u32,
    input: String,
}

impl ImageEntry {
    fn shape(&self) -> ImageShape {
        let (dimension, arrayed) = match self.view {
            View::Flat => (Dimension::D2, false),
            View::FlatArray => (Dimension::D2, true),
            View::Volume => (Dimension::D3, false),
            View::Cube => (Dimension::Cube, false),
        };
        ImageShape { dimension, arrayed, multisampled: false, scalar: self.format.texel.scalar() }
    }
}

impl<'a> Maxwell<'a> {
    pub fn load(case: &'a Case) -> Result<Self> {
        Ok(Self { case, json: case.state()?, shaders: case.shaders()? })
    }

    fn state(&self, stage: Stage) -> Result<&State> {
        Ok(&self.json.stages[self.case.position(stage)?].state)
    }

    fn memory(&self, stage: Stage) -> Result<Memory<'_>> {
        Memory::new(&self.case.inputs, &self.json.memory, &self.state(stage)?.constant_buffers)
    }

    fn evaluate<const N: usize>(&self, stage: Stage, source: &Source) -> Result<[u32; N]> {
        let Source::Expression(expression) = source else { bail!("nothing is bound there") };
        let words = expression.evaluate(&self.memory(stage)?)?;
        words.try_into().ok().with_context(|| format!("it does not give {N} words"))
    }

    fn image(&self, stage: Stage, source: &Source) -> Result<&ImageEntry> {
        let [handle] = self.evaluate(stage, source)?;
        let index = handle % (1 << IMAGE_BITS);
        let entry = self.json.image_pool.iter().find(|entry| entry.index == index);
        entry.with_context(|| format!("the image pool has no entry {index}"))
    }

    fn sampler(&self, stage: Stage, source: &Source) -> Result<Resource> {
        let [handle] = self.evaluate(stage, source)?;
        let index = handle >> IMAGE_BITS;
        let entry = self.json.sampler_pool.iter().find(|entry| entry.index == index);
        let name = &entry.with_context(|| format!("the sampler pool has no entry {index}"))?.input;
        let sampler = self.case.inputs.image(name)?.sampler;
        Ok(Resource::Sampler(sampler.with_context(|| format!("{name:?} has no sampler"))?))
    }

    fn fact(&self, stage: Stage, question: &Question) -> Option<Answer> {
        let state = self.state(stage).ok()?;
        let image = |source| self.image(stage, source).ok();
        let word = |word: Option<u32>| word.map(|word| Answer::Words(vec![word]));
        match question {
            &Question::ConstantWords { slot, offset, count } => {
                let memory = self.memory(stage).ok()?;
                let offsets = (0..u64::from(count)).map(|index| u64::from(offset) + 4 * index);
                let words = offsets.map(|offset| memory.constant_word(slot, offset));
                words.collect::<Option<_>>().map(Answer::Words)
            }
            Question::Image(source) => Some(Answer::Image(image(source)?.shape())),
            Question::Format(source) => Some(Answer::Format(image(source)?.format.texel)),
            Question::Normalized(source) => image(source).map(|_| Answer::Flag(true)),
            Question::Setting(Setting::WorkgroupSize) => {
                Some(Answer::Words(state.local_size?.to_vec()))
            }
            Question::Setting(Setting::SharedMemorySize) => word(state.shared_memory_size),
            Question::Setting(Setting::LocalMemorySize) => word(state.local_memory_size),
            Question::Setting(Setting::TextureBufferSlot) => {
                word(Some(state.texture_constant_buffer))
            }
            _ => self.json.pipeline.as_ref()?.answer(&state.graphics, question),
        }
    }
}

/// `length` bytes of guest memory from the start of a shader. Zeros follow its code.
fn window(shader: &Shader, length: usize) -> Vec<u8> {
    shader.code.iter().copied().chain(std::iter::repeat(0)).take(length).collect()
}

impl Machine for Maxwell<'_> {
    fn first_window(&self, whole: Shader) -> Shader {
        Shader { code: window(&whole, FIRST_WINDOW).into(), ..whole }
    }

    fn answer(&self, stage: Stage, question: &Question) -> Option<Supply> {
        if let &Question::Code { length } = question {
            let shader = &self.shaders[self.case.position(stage).ok()?];
            let length = Some(length as usize).filter(|&length| length <= shader.code.len())?;
            return Some(Supply::Code(window(shader, length.next_power_of_two()).into()));
        }
        self.fact(stage, question).map(Supply::Answer)
    }

    fn resource(&self, stage: Stage, binding: &Binding) -> Result<Resource> {
        let source = &binding.source;
        match (binding.descriptor, source) {
            (Descriptor::UniformBuffer { size }, &Source::Slot(SCALES)) => {
                let scale = self.runtime_value(RuntimeValue::RenderScale).unwrap_or(0);
                Ok(Resource::Words(vec![scale; size as usize / 4]))
            }
            (_, &Source::Slot(Slot { class: Class::ConstantBuffer, index, .. })) => {
                Ok(self.memory(stage)?.constant_buffer(index))
            }
            (Descriptor::StorageBuffer, Source::Slot(_)) => self.memory(stage)?.arena(),
            (Descriptor::StorageBuffer, _) => {
                let [low, high] = self.evaluate(stage, source)?.map(u64::from);
                Ok(self.memory(stage)?.buffer_at(high << 32 | low))
            }
            (Descriptor::SampledImage { shape } | Descriptor::StorageImage { shape, .. }, _) => {
                let entry = self.image(stage, source)?;
                ensure!(entry.shape() == shape, "the case's image is no {shape:?}");
                Ok(Resource::Image { name: entry.input.clone(), layer: None })
            }
            (Descriptor::Sampler, _) => self.sampler(stage, source),
            (descriptor, _) => bail!("the guest has no {descriptor:?} there"),
        }
    }

    fn attribute(&self, input: &VertexInput) -> Result<Attribute> {
        self.json.pipeline.as_ref().context("the case has no pipeline")?.attribute(input.location)
    }

    fn runtime_value(&self, value: RuntimeValue) -> Option<u32> {
        self.json.pipeline.as_ref()?.runtime_value(value).map(f32::to_bits)
    }

    fn front_is_counter_clockwise(&self) -> bool {
        self.json.pipeline.as_ref().is_some_and(Pipeline::front_is_counter_clockwise)
    }
}
