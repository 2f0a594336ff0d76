//! What a client asks to have translated.

use std::collections::HashSet;
use std::fmt;

use bytes::Bytes;
use serde::{Serialize, Serializer};
use strum::{Display, EnumString, VariantArray};

use crate::{Context, Fact, Host, Layout, SpirvVersion};

/// Bounds on a request, all far above what games use.
pub mod limits {
    /// Bytes of code in one shader.
    pub const CODE_BYTES: usize = 16 << 20;
    /// Facts about one shader.
    pub const FACTS: usize = 4096;
    /// Nodes, and results, of one expression.
    pub const EXPRESSION_NODES: usize = 4096;
    /// Ranges in one layout.
    pub const LAYOUT_RANGES: usize = 4096;
}

/// A family of shader code. Each has its own codegen version.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Display,
    EnumString,
    VariantArray,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Guest {
    /// Direct3D bytecode, up to Shader Model 5.1.
    D3d,
    /// The Nintendo Switch's GPU.
    Maxwell,
    /// The PlayStation 5's GPU.
    Rdna2,
    /// Direct3D 12's Shader Model 6.
    Dxil,
}

impl Guest {
    /// Direct3D's two guests come in one kind of container, so a client need not tell them apart.
    #[must_use]
    pub fn of_code(self, code: &[u8]) -> Self {
        match self {
            _ if !self.is_direct3d() || code.is_empty() => self,
            _ if has_dxil_chunk(code) => Self::Dxil,
            _ => Self::D3d,
        }
    }

    /// One program can have stages of both.
    fn is_direct3d(self) -> bool {
        matches!(self, Self::D3d | Self::Dxil)
    }
}

fn has_dxil_chunk(code: &[u8]) -> bool {
    const CHUNK_COUNT: usize = 28;
    const MAX_CHUNKS: usize = 1024;
    let table = code.get(CHUNK_COUNT..).filter(|_| code.starts_with(b"DXBC")).unwrap_or_default();
    let mut words = table.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word) as usize);
    let count = words.next().unwrap_or(0).min(MAX_CHUNKS);
    words.take(count).any(|start| code.get(start..).is_some_and(|chunk| chunk.starts_with(b"DXIL")))
}

/// A pipeline stage, in pipeline order.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Display,
    EnumString,
    VariantArray,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case", ascii_case_insensitive)]
pub enum Stage {
    /// Maxwell's optional first half of a vertex shader.
    VertexA,
    Vertex,
    TessControl,
    TessEval,
    Geometry,
    Fragment,
    Compute,
}

/// One stage of a program.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Shader {
    pub guest: Guest,
    pub stage: Stage,
    /// May run past the shader's end: [`Identity::extent`] says how much of it counts.
    pub code: Bytes,
    pub facts: Vec<Fact>,
}

impl Shader {
    /// A shader about which nothing but its code is known.
    pub fn new(guest: Guest, stage: Stage, code: impl Into<Bytes>) -> Self {
        let code = code.into();
        Self { guest: guest.of_code(&code), stage, code, facts: Vec::new() }
    }
}

/// The BLAKE3 hash of a shader's code, up to its extent.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Digest(pub [u8; 32]);

impl Digest {
    pub fn of(code: &[u8]) -> Self {
        Self(blake3::hash(code).into())
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        blake3::Hash::from(self.0).fmt(f)
    }
}

impl fmt::Debug for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Digest({self})")
    }
}

impl Serialize for Digest {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// Which bytes are the shader, and their name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Identity {
    pub digest: Digest,
    /// How many bytes the digest covers.
    pub extent: u32,
}

/// A program to translate, and what it will run on.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Request {
    /// Linked stages, in any order.
    pub shaders: Vec<Shader>,
    pub host: Host,
    pub layout: Layout,
}

/// Why a request makes no sense, whatever its code holds.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum InvalidRequest {
    #[error("the program has no stage")]
    Empty,
    #[error("the program has two {0} stages")]
    RepeatedStage(Stage),
    #[error("a compute stage cannot be linked with another stage")]
    LinkedCompute,
    #[error("a {0} stage cannot be linked with a {1} stage")]
    MixedGuests(Guest, Guest),
    #[error("the {0} stage has more than {max} facts", max = limits::FACTS)]
    TooManyFacts(Stage),
    #[error("the {0} stage answers a question twice: {1}")]
    RepeatedQuestion(Stage, String),
    #[error("the {0} stage has an answer of the wrong kind or length: {1}")]
    MismatchedAnswer(Stage, String),
    #[error("SPIR-V {0} is older than {oldest}, which Vulkan 1.1 has", oldest = SpirvVersion::VULKAN_1_1)]
    OldSpirv(SpirvVersion),
    #[error("subgroup sizes must be powers of two up to 128, the smallest first")]
    SubgroupSizes,
    #[error("the layout has more than {max} ranges", max = limits::LAYOUT_RANGES)]
    TooManyRanges,
    #[error("range {0} of the layout runs past the largest index or binding")]
    RangeOverflow(usize),
    #[error("the private data offset must be a multiple of 4 below 65536")]
    PrivateDataOffset,
}

impl Request {
    /// A request for the default host and layout.
    pub fn new(shaders: Vec<Shader>) -> Self {
        Self { shaders, ..Self::default() }
    }

    /// What `shader`, one of this request's, is translated and matched against.
    pub fn context<'a>(&'a self, shader: &'a Shader) -> Context<'a> {
        Context {
            stage: shader.stage,
            code: &shader.code,
            facts: &shader.facts,
            program: &self.shaders,
            host: &self.host,
            layout: &self.layout,
        }
    }

    pub fn validate(&self) -> Result<(), InvalidRequest> {
        let first = self.shaders.first().ok_or(InvalidRequest::Empty)?;
        for (index, shader) in self.shaders.iter().enumerate() {
            if self.shaders[..index].iter().any(|earlier| earlier.stage == shader.stage) {
                return Err(InvalidRequest::RepeatedStage(shader.stage));
            }
            if shader.stage == Stage::Compute && self.shaders.len() > 1 {
                return Err(InvalidRequest::LinkedCompute);
            }
            if shader.guest != first.guest
                && !(shader.guest.is_direct3d() && first.guest.is_direct3d())
            {
                return Err(InvalidRequest::MixedGuests(first.guest, shader.guest));
            }
            validate_facts(shader)?;
        }
        self.host.validate()?;
        self.layout.validate()
    }
}

fn validate_facts(shader: &Shader) -> Result<(), InvalidRequest> {
    if shader.facts.len() > limits::FACTS {
        return Err(InvalidRequest::TooManyFacts(shader.stage));
    }
    let mut answered = HashSet::new();
    for Fact { question, answer, .. } in &shader.facts {
        if !question.accepts(answer) {
            return Err(InvalidRequest::MismatchedAnswer(shader.stage, question.to_string()));
        }
        if !answered.insert(question) {
            return Err(InvalidRequest::RepeatedQuestion(shader.stage, question.to_string()));
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Answer, Question};

    fn program(stages: &[Stage]) -> Request {
        Request::new(stages.iter().map(|&stage| Shader::new(Guest::D3d, stage, "")).collect())
    }

    #[test]
    fn stages_must_form_one_pipeline() {
        use Stage::*;
        assert_eq!(program(&[Fragment, Vertex]).validate(), Ok(()));
        assert_eq!(program(&[]).validate(), Err(InvalidRequest::Empty));
        assert_eq!(
            program(&[Vertex, Vertex]).validate(),
            Err(InvalidRequest::RepeatedStage(Vertex))
        );
        assert_eq!(program(&[Vertex, Compute]).validate(), Err(InvalidRequest::LinkedCompute));

        let mut mixed = program(&[Vertex, Fragment]);
        mixed.shaders[1].guest = Guest::Rdna2;
        assert_eq!(mixed.validate(), Err(InvalidRequest::MixedGuests(Guest::D3d, Guest::Rdna2)));
        mixed.shaders[1].guest = Guest::Dxil;
        assert_eq!(mixed.validate(), Ok(()));
    }

    #[test]
    fn each_question_has_one_fitting_answer() {
        let table = Question::ConstantWords { slot: 1, offset: 0, count: 2 };
        let with = |answers: &[&[u32]]| {
            let mut request = program(&[Stage::Compute]);
            let fact = |words: &&[u32]| Fact::new(table.clone(), Answer::Words(words.to_vec()));
            request.shaders[0].facts = answers.iter().map(fact).collect();
            request.validate()
        };
        assert_eq!(with(&[&[8, 16]]), Ok(()));
        assert!(matches!(with(&[&[8]]), Err(InvalidRequest::MismatchedAnswer(..))));
        assert!(matches!(with(&[&[8, 16], &[8, 24]]), Err(InvalidRequest::RepeatedQuestion(..))));
    }
}
