//! Fixed-function state, and a guess for each piece that a dump lacks.

use shaderd_guest::{
    Answer, Attributes, Capture, Comparison, Question, Scalar, Setting, Shader, Stage, TessDomain,
    TessOutput, TessSpacing, Topology,
};

use super::{Known, setting};
use crate::blob::{Fields, bits};

/// The guest's numbers for two topologies.
const POINTS: u32 = 0;
const PATCHES: u32 = 14;

/// `None` is what was not recorded.
#[derive(Clone, Debug, Default)]
pub struct Pipeline {
    /// In the guest's numbering.
    pub topology: Option<u32>,
    /// The words of [`Setting::Tessellation`].
    pub tessellation: Option<Known<[u32; 3]>>,
    pub attribute_types: Option<[Scalar; 32]>,
    pub target_types: Option<[Scalar; 8]>,
    pub captures: Option<Vec<Capture>>,
    pub alpha_test: Option<Comparison>,
    pub program_point_size: Option<bool>,
    pub depth_minus_one_to_one: Option<bool>,
    pub lower_left_origin: Option<bool>,
    pub early_fragment_tests: Option<bool>,
    pub per_sample_shading: Option<bool>,
    pub dual_source_blend: Option<bool>,
}

/// From the guest's register.
pub fn tessellation(mode: u32) -> Known<[u32; 3]> {
    Known::recorded([0, 4, 8].map(|first| bits(mode, first, 2)))
}

pub struct FeedbackBuffer {
    stream: u32,
    stride: u32,
    attributes: Vec<u8>,
}

impl FeedbackBuffer {
    pub fn new(stream: u32, stride: u32, count: u32, attributes: &[u8]) -> Self {
        let count = count.min(128).min(stride / 4) as usize;
        Self { stream, stride, attributes: attributes.iter().copied().take(count).collect() }
    }
}

/// In order of buffer, and then of offset.
pub fn captures(buffers: &[FeedbackBuffer]) -> Vec<Capture> {
    const GAP: u8 = 0xff;
    let mut captures = Vec::new();
    for (buffer, &FeedbackBuffer { stream, stride, ref attributes }) in (0..4).zip(buffers) {
        let words = (0..).step_by(4).zip(attributes).filter(|&(_, &attribute)| attribute != GAP);
        captures.extend(words.map(|(offset, &attribute)| Capture {
            attribute: attribute.into(),
            stream,
            buffer,
            offset,
            stride,
        }));
    }
    captures
}

impl Pipeline {
    pub(super) fn settings(
        &self,
        stage: Stage,
        program: &[Shader],
    ) -> Vec<(Question, Known<Answer>)> {
        let word = |name, known: Known<u32>| setting(name, known.map(|word| [word]));
        let flag = |name, recorded| word(name, Known::or_guess(recorded, false).map(u32::from));
        let mut answers = vec![flag(Setting::LowerLeftOrigin, self.lower_left_origin)];
        match stage {
            Stage::Compute => return Vec::new(),
            Stage::Fragment => {
                let alpha_test = Known::or_guess(self.alpha_test, Comparison::Always);
                answers.extend([
                    word(Setting::AlphaTest, alpha_test.map(|it| it as u32)),
                    flag(Setting::EarlyFragmentTests, self.early_fragment_tests),
                    flag(Setting::PerSampleShading, self.per_sample_shading),
                    flag(Setting::DualSourceBlend, self.dual_source_blend),
                ]);
                return answers;
            }
            Stage::TessEval => answers.push(setting(Setting::Tessellation, self.tessellation())),
            Stage::Geometry => {
                answers
                    .push(word(Setting::InputTopology, self.input_topology().map(|it| it as u32)));
            }
            _ => {}
        }
        let captures = Known::or_guess(self.captures.clone(), Vec::new());
        answers.extend([
            (Question::Captures, captures.map(Answer::Captures)),
            flag(Setting::DepthMinusOneToOne, self.depth_minus_one_to_one),
            word(Setting::FixedPointSize, self.fixed_point_size(program).map(u32::from)),
            word(Setting::ClipDistances, Known::guessed(0xff)),
        ]);
        answers
    }

    pub(super) fn attribute_type(&self, location: u32) -> Known<Answer> {
        scalar(self.attribute_types.and_then(|types| types.get(location as usize).copied()))
    }

    pub(super) fn target_type(&self, location: u32) -> Known<Answer> {
        scalar(self.target_types.and_then(|types| types.get(location as usize).copied()))
    }

    fn tessellation(&self) -> Known<[u32; 3]> {
        let usual = [
            TessDomain::Triangles as u32,
            TessSpacing::Equal as u32,
            TessOutput::TrianglesCcw as u32,
        ];
        self.tessellation.unwrap_or(Known::guessed(usual))
    }

    /// What comes out of the stages before the geometry stage.
    fn input_topology(&self) -> Known<Topology> {
        Known::recorded(match self.topology {
            None => return Known::guessed(Topology::Triangles),
            Some(PATCHES) => {
                return self.tessellation().map(|[.., output]| {
                    match TessOutput::from_repr(output) {
                        Some(TessOutput::Points) => Topology::Points,
                        Some(TessOutput::Lines) => Topology::Lines,
                        _ => Topology::Triangles,
                    }
                });
            }
            Some(POINTS) => Topology::Points,
            Some(1..=3) => Topology::Lines,
            Some(10 | 11) => Topology::LinesAdjacency,
            Some(12 | 13) => Topology::TrianglesAdjacency,
            Some(_) => Topology::Triangles,
        })
    }

    fn fixed_point_size(&self, program: &[Shader]) -> Known<bool> {
        const POINT_SIZE: u32 = 0x6c / 4;
        const OUTPUTS_POINTS: u32 = 1;
        let last = program.iter().filter(|it| it.stage < Stage::Fragment).max_by_key(|it| it.stage);
        let last = last.and_then(|shader| Some((shader.stage, shader.code.first_chunk()?)));
        let Some((stage, header)) = last else { return Known::guessed(false) };
        let draws_points = match stage {
            Stage::Geometry if !shaderd_guest::link::is_passthrough(stage, header) => {
                Known::recorded(bits(header.u32_at(12), 24, 4) == OUTPUTS_POINTS)
            }
            _ => self.input_topology().map(|topology| topology == Topology::Points),
        };
        if !draws_points.value {
            return draws_points;
        }
        let writes_size = Attributes::written_by(stage, header).contains(POINT_SIZE);
        Known::or_guess(self.program_point_size, writes_size).map(|decides| !decides)
    }
}

fn scalar(recorded: Option<Scalar>) -> Known<Answer> {
    Known::or_guess(recorded, Scalar::Float).map(Answer::Scalar)
}
