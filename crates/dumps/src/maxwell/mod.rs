//! What a dump says of a Switch's state, whichever emulator wrote it, and the facts that follow.
//!
//! A fact must put its question just as the daemon will. So the front end is run here, to learn
//! what it asks and what its instructions expect of each image.

mod driver;
mod images;
mod pipeline;

use std::collections::BTreeMap;

use bytes::Bytes;
use shaderd_guest::{
    Answer, Fact, Feature, GuestState, Question, Recorder, Request, Setting, Shader, Stage, limits,
};
use shaderd_maxwell::Survey;

pub use self::driver::{DEKO3D_SLOT, guess_texture_slot};
pub use self::images::{Image, Texture, Word};
pub use self::pipeline::{FeedbackBuffer, Pipeline, captures, tessellation};
use crate::blob::Fields;

/// A jump table can lead to code with another.
const MAX_ROUNDS: usize = 16;

#[derive(Clone, Copy, Debug)]
pub struct Known<T> {
    value: T,
    guessed: bool,
}

impl<T> Known<T> {
    pub fn recorded(value: T) -> Self {
        Self { value, guessed: false }
    }

    pub fn guessed(value: T) -> Self {
        Self { value, guessed: true }
    }

    fn or_guess(recorded: Option<T>, guess: T) -> Self {
        recorded.map_or(Self::guessed(guess), Self::recorded)
    }

    fn map<U>(self, change: impl FnOnce(T) -> U) -> Known<U> {
        Known { value: change(self.value), guessed: self.guessed }
    }
}

#[derive(Clone, Debug, Default)]
pub struct State {
    pub pipeline: Pipeline,
    pub compute: Option<Compute>,
    /// The halves of a vertex stage share one.
    pub stages: Vec<StageState>,
}

#[derive(Clone, Debug)]
pub struct Compute {
    pub size: [u32; 3],
    pub shared_bytes: u32,
    pub local_bytes: Known<u32>,
}

#[derive(Clone, Debug)]
pub struct StageState {
    stage: Stage,
    pub texture_slot: Option<Known<u32>>,
    /// Its start, where compilers put jump tables.
    pub constant_buffer_1: Bytes,
    /// By slot and byte offset.
    pub constant_words: BTreeMap<(u32, u32), u32>,
    /// Images that are known by where their handle lies.
    pub textures: Vec<Texture>,
    /// Images that are known by their index in the pool.
    images: BTreeMap<u32, Image>,
}

impl StageState {
    pub fn new(stage: Stage) -> Self {
        Self {
            stage,
            texture_slot: None,
            constant_buffer_1: Bytes::new(),
            constant_words: BTreeMap::new(),
            textures: Vec::new(),
            images: BTreeMap::new(),
        }
    }

    fn word(&self, slot: u32, offset: u64) -> Option<u32> {
        if slot == 1 && offset.saturating_add(4) <= self.constant_buffer_1.len() as u64 {
            return Some(self.constant_buffer_1.u32_at(offset as usize));
        }
        self.constant_words.get(&(slot, offset.try_into().ok()?)).copied()
    }
}

/// Guest state that has only constant buffers.
struct Constants<F>(F);

impl<F: Fn(u32, u64) -> Option<u32>> GuestState for Constants<F> {
    fn user_register(&self, _: u32) -> Option<u32> {
        None
    }

    fn code_address(&self) -> Option<u64> {
        None
    }

    fn constant_word(&self, slot: u32, offset: u64) -> Option<u32> {
        self.0(slot, offset)
    }

    fn load(&self, _: u64) -> Option<u32> {
        None
    }
}

impl State {
    pub fn stage_mut(&mut self, stage: Stage) -> &mut StageState {
        let stage = stage.max(Stage::Vertex);
        let position = self.stages.iter().position(|own| own.stage == stage).unwrap_or_else(|| {
            self.stages.push(StageState::new(stage));
            self.stages.len() - 1
        });
        &mut self.stages[position]
    }

    pub fn with_facts(&self, shaders: &[Shader]) -> Vec<Shader> {
        let mut request = Request::new(shaders.to_vec());
        // A host without these makes the front end ask all that any host would.
        request.host.features -= Feature::ReadWithoutFormat | Feature::WriteWithoutFormat;
        for (index, shader) in shaders.iter().enumerate() {
            if let Some(own) = self.stages.iter().find(|own| own.stage == shader.stage) {
                let slot = own.texture_slot.unwrap_or_else(|| driver::slot_by_code(shader));
                self.add_facts(&mut request, index, own, slot);
            }
        }
        request.shaders
    }

    fn add_facts(&self, request: &mut Request, index: usize, own: &StageState, slot: Known<u32>) {
        let mut answers = self.settings(own.stage, &request.shaders);
        answers.push(setting(Setting::TextureBufferSlot, slot.map(|slot| [slot])));
        add(&mut request.shaders[index], answers);

        for _ in 0..MAX_ROUNDS {
            let survey = survey(request, index);
            let answers = survey.questions.iter().filter_map(|question| {
                Some((question.clone(), self.answer(own, slot.value, question, &survey)?))
            });
            if !add(&mut request.shaders[index], answers) || survey.is_complete {
                break;
            }
        }
    }

    /// All that could matter to the stage, asked for or not: a later translator may want it.
    fn settings(&self, stage: Stage, program: &[Shader]) -> Vec<(Question, Known<Answer>)> {
        match &self.compute {
            Some(compute) => vec![
                setting(Setting::WorkgroupSize, Known::recorded(compute.size)),
                setting(Setting::SharedMemorySize, Known::recorded([compute.shared_bytes])),
                setting(Setting::LocalMemorySize, compute.local_bytes.map(|bytes| [bytes])),
            ],
            None => self.pipeline.settings(stage, program),
        }
    }

    fn answer(
        &self,
        own: &StageState,
        texture_slot: u32,
        question: &Question,
        survey: &Survey,
    ) -> Option<Known<Answer>> {
        match *question {
            Question::ConstantWords { slot, offset, count } => {
                let word = |index| own.word(slot, u64::from(offset) + 4 * u64::from(index));
                let words = (0..count).map(word).collect::<Option<_>>()?;
                Some(Known::recorded(Answer::Words(words)))
            }
            Question::AttributeType(location) => Some(self.pipeline.attribute_type(location)),
            Question::TargetType(location) => Some(self.pipeline.target_type(location)),
            _ => own.describe_image(texture_slot, question, survey),
        }
    }
}

fn survey(request: &Request, index: usize) -> Survey {
    let shader = &request.shaders[index];
    shaderd_maxwell::survey(&shader.code, shader.stage, &mut Recorder::new(request.context(shader)))
}

fn setting<const N: usize>(setting: Setting, words: Known<[u32; N]>) -> (Question, Known<Answer>) {
    (Question::Setting(setting), words.map(|words| Answer::Words(words.to_vec())))
}

/// Whether any was added. State that makes no sense is as good as none.
fn add(shader: &mut Shader, answers: impl IntoIterator<Item = (Question, Known<Answer>)>) -> bool {
    let before = shader.facts.len();
    let sound = answers.into_iter().filter(|(question, known)| question.accepts(&known.value));
    let fact = |(question, Known { value, guessed })| Fact { question, answer: value, guessed };
    shader.facts.extend(sound.map(fact).take(limits::FACTS - before));
    shader.facts.len() > before
}
