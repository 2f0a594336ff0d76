//! One program of a dump.

use shaderd_guest::{Question, Setting, Shader};

use crate::maxwell;

/// Linked stages, and what the dump recorded of the state that they ran in.
#[derive(Clone, Debug)]
pub struct Program {
    /// The id of the game, as 16 lower-case hex digits.
    pub title: Option<String>,
    pub attachment: Option<Attachment>,
    /// What the code lacks, if it is worth storing but can never be translated.
    pub incomplete: Option<&'static str>,
    /// Maxwell's have no facts yet.
    pub shaders: Vec<Shader>,
    pub(crate) state: Option<maxwell::State>,
}

/// An emulator's own description of the pipeline, as its cache had it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Attachment {
    pub format: String,
    pub bytes: Vec<u8>,
}

impl Program {
    pub(crate) fn new(shaders: Vec<Shader>) -> Self {
        Self { title: None, attachment: None, incomplete: None, shaders, state: None }
    }

    pub(crate) fn with_state(shaders: Vec<Shader>, state: maxwell::State) -> Self {
        Self { state: Some(state), ..Self::new(shaders) }
    }

    /// Whether [`Program::shaders_with_facts`] has more to do than copy.
    pub fn lacks_facts(&self) -> bool {
        self.state.is_some()
    }

    /// The stages, with the facts that a running game would have given: recorded, or else guessed.
    /// What cannot be guessed is left out. This runs a front end, so it costs more than reading.
    pub fn shaders_with_facts(&self) -> Vec<Shader> {
        match &self.state {
            Some(state) => state.with_facts(&self.shaders),
            None => self.shaders.clone(),
        }
    }
}

/// What a dump lacks if these questions stay open. There are only a few texts, to count by.
pub fn describe_lack<'a>(questions: impl IntoIterator<Item = &'a Question>) -> &'static str {
    match questions.into_iter().next() {
        Some(Question::Code { .. }) => "the end of the code",
        Some(Question::ConstantWords { .. }) => "a jump table",
        Some(Question::Setting(Setting::WorkgroupSize)) => "the size of the work group",
        Some(Question::Format(_)) => "the format of a storage image",
        Some(Question::Image(_) | Question::Buffer(_)) => "the descriptors of its resources",
        _ => "the state of the guest's registers",
    }
}
