//! What a translation read, and whether another request would read the same.

use serde::Serialize;

use crate::{
    Answer, Attributes, BindPoint, Digest, Fact, Failure, Feature, Features, Host, Identity,
    Layout, Question, Setting, Shader, Slot, Stage, SubgroupSizes,
};

/// One input that a translation read, with the value that it found.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Dependency {
    Fact(Fact),
    /// The question has this answer, or none.
    Assumed(Fact),
    Features {
        present: Features,
        absent: Features,
    },
    SubgroupSizes(SubgroupSizes),
    /// `at` is `None` where the layout had no place for the slot.
    Binding {
        slot: Slot,
        at: Option<BindPoint>,
    },
    /// The layout has no range.
    DefaultLayout,
    PrivateDataOffset(u32),
    /// The first `length` bytes of the code, where they run past what the shader's digest covers.
    Code {
        length: u32,
        digest: Digest,
    },
    /// Of the inputs that were `read`, the stage before writes just these. If the program has no
    /// stage before, all count as written.
    Inputs {
        read: Attributes,
        written: Attributes,
    },
    /// Whether no tessellation or geometry stage follows.
    FeedsRasteriser(bool),
    /// The program's vertex A stage, or that it has none.
    VertexA(Option<Identity>),
    /// The program's fragment stage, or that it has none.
    FragmentStage(Option<Identity>),
}

/// Everything that one shader's translation may read.
#[derive(Clone, Copy, Debug)]
pub struct Context<'a> {
    pub stage: Stage,
    /// Empty if the shader is known by its digest alone.
    pub code: &'a [u8],
    pub facts: &'a [Fact],
    /// All of the program's stages. A dependency on one whose code is left out does not hold.
    pub program: &'a [Shader],
    pub host: &'a Host,
    pub layout: &'a Layout,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Match {
    Holds,
    Differs,
    /// Nothing known differs, but these questions have no answer.
    Undecided(Vec<Question>),
}

impl<'a> Context<'a> {
    pub fn fact(&self, question: &Question) -> Option<&'a Fact> {
        self.facts.iter().find(|fact| fact.question == *question)
    }

    /// Whether a translation with these dependencies is the one that this context would get.
    pub fn check(&self, dependencies: &[Dependency]) -> Match {
        let mut open = Vec::new();
        for dependency in dependencies {
            let holds = match dependency {
                Dependency::Fact(read) => match self.fact(&read.question) {
                    Some(known) => known.answer == read.answer,
                    None => {
                        open.push(read.question.clone());
                        continue;
                    }
                },
                Dependency::Assumed(usual) => {
                    self.fact(&usual.question).is_none_or(|known| known.answer == usual.answer)
                }
                Dependency::Features { present, absent } => {
                    self.host.features.is_superset(*present)
                        && self.host.features.is_disjoint(*absent)
                }
                Dependency::Code { length, digest } => match self.code.get(..*length as usize) {
                    Some(code) => Digest::of(code) == *digest,
                    None => {
                        open.push(Question::Code { length: *length });
                        continue;
                    }
                },
                Dependency::Inputs { read, written } => self
                    .written_before(self.stage)
                    .is_some_and(|all| all.intersection(*read) == *written),
                Dependency::FeedsRasteriser(feeds) => self.feeds_rasteriser() == *feeds,
                Dependency::VertexA(identity) => self.has_stage(Stage::VertexA, *identity),
                Dependency::FragmentStage(identity) => self.has_stage(Stage::Fragment, *identity),
                Dependency::SubgroupSizes(sizes) => self.host.subgroup_sizes == *sizes,
                Dependency::Binding { slot, at } => {
                    self.layout.bind_point(self.stage, *slot) == *at
                }
                Dependency::DefaultLayout => self.layout.ranges.is_empty(),
                Dependency::PrivateDataOffset(offset) => self.layout.private_data_offset == *offset,
            };
            if !holds {
                return Match::Differs;
            }
        }
        if open.is_empty() { Match::Holds } else { Match::Undecided(open) }
    }
}

/// A translator's only way to its [`Context`], so that it cannot read without depending.
#[derive(Debug)]
pub struct Recorder<'a> {
    context: Context<'a>,
    features_read: Features,
    inputs_read: Attributes,
    inputs_written: Attributes,
    dependencies: Vec<Dependency>,
    open_questions: Vec<Question>,
    /// The slots that the default layout has no fixed place for, as they were met.
    overflow: Vec<Slot>,
}

impl<'a> Recorder<'a> {
    pub fn new(context: Context<'a>) -> Self {
        Self {
            context,
            features_read: Features::empty(),
            inputs_read: Attributes::default(),
            inputs_written: context.written_before(context.stage).unwrap_or_default(),
            dependencies: Vec::new(),
            open_questions: Vec::new(),
            overflow: Vec::new(),
        }
    }

    pub fn has(&mut self, feature: Feature) -> bool {
        self.features_read |= feature;
        self.context.host.features.contains(feature)
    }

    pub fn require(&mut self, feature: Feature) -> Result<(), Failure> {
        if self.has(feature) { Ok(()) } else { Err(Failure::missing(feature)) }
    }

    pub fn subgroup_sizes(&mut self) -> SubgroupSizes {
        let sizes = self.context.host.subgroup_sizes;
        self.record(Dependency::SubgroupSizes(sizes));
        sizes
    }

    pub fn bind_point(&mut self, slot: Slot) -> Result<BindPoint, Failure> {
        let at = self.context.layout.bind_point(self.context.stage, slot);
        if at.is_none() && self.context.layout.ranges.is_empty() {
            self.record(Dependency::DefaultLayout);
            let ordinal = self.overflow.iter().position(|&met| met == slot).unwrap_or_else(|| {
                self.overflow.push(slot);
                self.overflow.len() - 1
            });
            return Ok(Layout::overflow(self.context.stage, ordinal as u32));
        }
        self.record(Dependency::Binding { slot, at });
        at.ok_or_else(|| Failure::limit(format!("the layout has no binding for {slot}")))
    }

    pub fn private_data_offset(&mut self) -> u32 {
        let offset = self.context.layout.private_data_offset;
        self.record(Dependency::PrivateDataOffset(offset));
        offset
    }

    /// Without an answer the question is kept, so that the caller can go on and find the others.
    pub fn ask(&mut self, question: Question) -> Option<&'a Answer> {
        let Some(fact) = self.context.fact(&question) else {
            if !self.open_questions.contains(&question) {
                self.open_questions.push(question);
            }
            return None;
        };
        self.record(Dependency::Fact(fact.clone()));
        Some(&fact.answer)
    }

    /// For state that is nearly always `usual`, and that a client states unasked when it is not.
    pub fn ask_or(&mut self, question: Question, usual: Answer) -> Answer {
        let (dependency, answer) = match self.context.fact(&question) {
            Some(fact) if fact.answer != usual => {
                (Dependency::Fact(fact.clone()), fact.answer.clone())
            }
            _ => (Dependency::Assumed(Fact::new(question, usual.clone())), usual),
        };
        self.record(dependency);
        answer
    }

    /// Like [`Self::ask_or`], for a setting of one word.
    pub fn ask_word_or(&mut self, setting: Setting, usual: u32) -> u32 {
        match self.ask_or(Question::Setting(setting), Answer::Words(vec![usual])) {
            Answer::Words(words) => words.first().copied().unwrap_or(usual),
            _ => usual,
        }
    }

    pub fn ask_words(&mut self, question: Question) -> Option<&'a [u32]> {
        match self.ask(question)? {
            Answer::Words(words) => Some(words),
            _ => None,
        }
    }

    /// A setting of one word.
    pub fn ask_word(&mut self, setting: Setting) -> Option<u32> {
        self.ask_words(Question::Setting(setting))?.first().copied()
    }

    /// Depends on the first `length` bytes of the code, which must be there.
    pub fn read_code(&mut self, length: u32) {
        let digest = Digest::of(&self.context.code[..length as usize]);
        self.record(Dependency::Code { length, digest });
    }

    /// Whether the stage before writes one of the [`Attributes`].
    pub fn is_written(&mut self, attribute: u32) -> bool {
        self.inputs_read.insert(attribute);
        self.inputs_written.contains(attribute)
    }

    pub fn feeds_rasteriser(&mut self) -> bool {
        let feeds = self.context.feeds_rasteriser();
        self.record(Dependency::FeedsRasteriser(feeds));
        feeds
    }

    /// The code of the program's vertex A stage, up to the length that `extent` finds in it.
    pub fn vertex_a(&mut self, extent: impl FnOnce(&[u8]) -> usize) -> Option<&'a [u8]> {
        self.read_stage(Stage::VertexA, Dependency::VertexA, extent)
    }

    /// Like [`Self::vertex_a`], of the fragment stage.
    pub fn fragment_stage(&mut self, extent: impl FnOnce(&[u8]) -> usize) -> Option<&'a [u8]> {
        self.read_stage(Stage::Fragment, Dependency::FragmentStage, extent)
    }

    fn read_stage(
        &mut self,
        stage: Stage,
        dependency: fn(Option<Identity>) -> Dependency,
        extent: impl FnOnce(&[u8]) -> usize,
    ) -> Option<&'a [u8]> {
        let code = self.context.shader(stage).map(|shader| &shader.code[..extent(&shader.code)]);
        let identify =
            |code: &[u8]| Identity { digest: Digest::of(code), extent: code.len() as u32 };
        self.record(dependency(code.map(identify)));
        code
    }

    pub fn open_questions(&self) -> &[Question] {
        &self.open_questions
    }

    pub fn into_dependencies(mut self) -> Vec<Dependency> {
        if self.inputs_read != Attributes::default() {
            let written = self.inputs_written.intersection(self.inputs_read);
            self.dependencies.push(Dependency::Inputs { read: self.inputs_read, written });
        }
        if !self.features_read.is_empty() {
            let present = self.features_read & self.context.host.features;
            self.dependencies
                .push(Dependency::Features { present, absent: self.features_read - present });
        }
        self.dependencies
    }

    fn record(&mut self, dependency: Dependency) {
        if !self.dependencies.contains(&dependency) {
            self.dependencies.push(dependency);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Class, Guest, Request};

    const JUMP_TABLE: Question = Question::ConstantWords { slot: 1, offset: 16, count: 2 };

    fn request(targets: Option<[u32; 2]>) -> Request {
        let mut shader = Shader::new(Guest::Maxwell, Stage::Compute, "");
        shader
            .facts
            .extend(targets.map(|words| Fact::new(JUMP_TABLE, Answer::Words(words.to_vec()))));
        Request::new(vec![shader])
    }

    /// How `other` matches a translation that read a jump table, one feature and one binding.
    fn check(other: &Request) -> Match {
        let original = request(Some([0x40, 0x80]));
        let mut recorder = Recorder::new(original.context(&original.shaders[0]));
        recorder.ask(JUMP_TABLE).unwrap();
        recorder.require(Feature::Float64).unwrap();
        recorder.bind_point(Slot::new(Class::ConstantBuffer, 2)).unwrap();
        other.context(&other.shaders[0]).check(&recorder.into_dependencies())
    }

    #[test]
    fn what_was_not_read_does_not_matter() {
        let mut other = request(Some([0x40, 0x80]));
        let unread = Question::ConstantWords { slot: 1, offset: 0, count: 1 };
        other.shaders[0].facts.push(Fact::new(unread, Answer::Words(vec![7])));
        other.host = Host { features: Feature::Float64.into(), ..Host::minimal() };
        other.layout.private_data_offset = 64;
        assert_eq!(check(&other), Match::Holds);
    }

    #[test]
    fn what_was_read_must_agree() {
        assert_eq!(check(&request(Some([0x40, 0x88]))), Match::Differs);

        let mut other_host = request(Some([0x40, 0x80]));
        other_host.host.features -= Feature::Float64;
        assert_eq!(check(&other_host), Match::Differs);

        let mut other_layout = request(Some([0x40, 0x80]));
        other_layout.layout.ranges.push(crate::BindingRange {
            stage: Stage::Compute,
            first: Slot::new(Class::ConstantBuffer, 0),
            count: 4,
            target: BindPoint { set: 1, binding: 0 },
        });
        assert_eq!(check(&other_layout), Match::Differs);
    }

    #[test]
    fn an_assumption_holds_until_it_is_contradicted() {
        let requests = [None, Some([1, 2]), Some([3, 4])].map(request);
        let contexts = requests.each_ref().map(|request| request.context(&request.shaders[0]));
        let matches = contexts.map(|context| {
            let mut recorder = Recorder::new(context);
            recorder.ask_or(JUMP_TABLE, Answer::Words(vec![1, 2]));
            let dependencies = recorder.into_dependencies();
            contexts.map(|other| other.check(&dependencies) == Match::Holds)
        });
        assert_eq!(matches, [[true, true, false], [true, true, false], [false, false, true]]);
    }

    #[test]
    fn an_unknown_fact_is_asked_for_unless_something_else_differs() {
        let mut unknown = request(None);
        assert_eq!(check(&unknown), Match::Undecided(vec![JUMP_TABLE]));
        unknown.host = Host::minimal();
        assert_eq!(check(&unknown), Match::Differs);
    }
}
