//! What a program became.

use std::ptr;

use shaderd_client::{StageOutput, Translation};
use shaderd_guest::{Dependency, Digest, Fact, Stage};

use crate::enums::{Numbered, shaderd_stage};
use crate::output::{Arena, Owned};
use crate::question::{shaderd_question, to_words};
use crate::recipe::{self, shaderd_module};

/// A question that a translation asked, and the words of its answer.
#[repr(C)]
pub struct shaderd_fact {
    pub question: *const shaderd_question,
    pub words: *const u32,
    pub word_count: usize,
    pub guessed: bool,
    /// The answer is a default, which also holds if you give none.
    pub assumed: bool,
}

/// About one of the program's shaders.
#[repr(C)]
pub struct shaderd_stage_result {
    pub stage: shaderd_stage,
    /// How many bytes of its code count. Free the program if the guest writes to them.
    pub code_size: u32,
    /// Names the shader, as `shaderd inspect` does.
    pub digest: [u8; 32],
    /// The output is right wherever these hold. `shaderd_lookup` checks them for you.
    pub facts: *const *const shaderd_fact,
    pub fact_count: usize,
    /// The daemon had it already, and translated nothing.
    pub hit: bool,
}

/// A program's output for one state of the guest. It never changes.
#[repr(C)]
pub struct shaderd_translation {
    /// Of all its SPIR-V: a key for your pipelines, the same in a collection and in any process.
    pub digest: [u8; 32],
    /// In pipeline order. A shader may give none, or more than one.
    pub modules: *const *const shaderd_module,
    pub module_count: usize,
    /// In the order of the program's shaders.
    pub stages: *const *const shaderd_stage_result,
    pub stage_count: usize,
}

/// The outputs hold the expressions that sources point to.
pub enum Origin {
    Lookup(Translation),
    Collection(#[allow(dead_code)] Vec<StageOutput>),
}

pub type OwnedTranslation = Owned<shaderd_translation, Origin>;

impl From<Translation> for OwnedTranslation {
    fn from(mut translation: Translation) -> Self {
        Self::new(|arena| (view(&mut translation.stages, arena), Origin::Lookup(translation)))
    }
}

impl From<Vec<StageOutput>> for OwnedTranslation {
    fn from(mut outputs: Vec<StageOutput>) -> Self {
        Self::new(|arena| (view(&mut outputs, arena), Origin::Collection(outputs)))
    }
}

/// Takes the SPIR-V out of `outputs`, since the view has its own aligned copy.
fn view(outputs: &mut [StageOutput], arena: &mut Arena) -> shaderd_translation {
    let mut modules = Vec::from_iter(outputs.iter_mut().flat_map(|output| &mut output.modules));
    modules.sort_by_key(|module| module.stage);
    let mut digests = Vec::new();
    let (modules, module_count) = arena.list(modules, |module, arena| {
        let view = recipe::module(module, arena);
        module.spirv = Default::default();
        digests.extend(view.digest);
        view
    });
    let (stages, stage_count) = arena.list(&*outputs, stage_result);
    let digest = Digest::of(&digests).0;
    shaderd_translation { digest, modules, module_count, stages, stage_count }
}

fn stage_result(output: &StageOutput, arena: &mut Arena) -> shaderd_stage_result {
    let (mut code_size, mut facts) = (output.identity.extent, Vec::new());
    for dependency in &output.dependencies {
        match dependency {
            Dependency::Fact(fact) => facts.push((fact, false)),
            Dependency::Assumed(fact) => facts.push((fact, true)),
            Dependency::Code { length, .. } => code_size = code_size.max(*length),
            _ => {}
        }
    }
    let (facts, fact_count) =
        arena.list(facts, |(it, assumed), arena| fact(output.stage, it, assumed, arena));
    let (stage, digest) = (output.stage.number(), output.identity.digest.0);
    shaderd_stage_result { stage, code_size, digest, facts, fact_count, hit: output.hit }
}

fn fact(stage: Stage, fact: &Fact, assumed: bool, arena: &mut Arena) -> shaderd_fact {
    let (mut question, source) = shaderd_question::new(stage, &fact.question);
    question.source = source.map_or(ptr::null(), |source| arena.one(source.into()));
    let words = to_words(&fact.answer);
    shaderd_fact {
        question: arena.one(question),
        word_count: words.len(),
        words: arena.array(words),
        guessed: fact.guessed,
        assumed,
    }
}

/// Takes one more count, which needs one more release.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn shaderd_translation_retain(translation: *const shaderd_translation) {
    // SAFETY: the caller holds a count.
    unsafe { OwnedTranslation::retain(translation) }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn shaderd_translation_release(translation: *const shaderd_translation) {
    // SAFETY: the caller gives up a count.
    unsafe { OwnedTranslation::release(translation) }
}
