//! The fixed-function state of a draw.

use anyhow::{Context, Result};
use serde::Deserialize;
use shaderd_guest::{
    Answer, Comparison, Question, RuntimeValue, Scalar, Setting, TessDomain, TessOutput,
    TessSpacing, Topology,
};

use crate::corpus::Format;
use crate::guests::Attribute;

#[derive(Deserialize)]
pub struct Pipeline {
    vertex_attributes: Vec<VertexAttribute>,
    front_face: String,
    depth_mode: String,
    window_origin: String,
    render_targets: Vec<Format>,
    viewport_scale: [f32; 3],
    alpha_test: Option<AlphaTest>,
    /// By how much the emulator has enlarged the target and all 2D textures.
    pub render_scale: Option<f32>,
}

#[derive(Deserialize)]
struct AlphaTest {
    comparison: String,
    reference: f32,
}

#[derive(Deserialize)]
struct VertexAttribute {
    location: u32,
    offset: u32,
    format: Format,
}

/// The keys of a stage's `state` that only graphics stages have.
#[derive(Deserialize)]
pub struct StageState {
    tessellation: Option<Tessellation>,
    input_topology: Option<String>,
    #[serde(default)]
    early_fragment_tests: bool,
    #[serde(default)]
    per_sample_shading: bool,
}

#[derive(Deserialize)]
struct Tessellation {
    domain: String,
    spacing: String,
    output: String,
}

impl Tessellation {
    fn words(&self) -> Option<Vec<u32>> {
        Some(vec![
            self.domain.parse::<TessDomain>().ok()? as u32,
            self.spacing.parse::<TessSpacing>().ok()? as u32,
            self.output.parse::<TessOutput>().ok()? as u32,
        ])
    }
}

impl Pipeline {
    /// Gets every question that is not about memory, images or a compute stage.
    pub fn answer(&self, stage: &StageState, question: &Question) -> Option<Answer> {
        let scalar = |format: Option<Format>| {
            Answer::Scalar(format.map_or(Scalar::Float, |format| format.texel.scalar()))
        };
        Some(match *question {
            Question::AttributeType(location) => {
                scalar(self.attribute(location).ok().map(|it| it.format))
            }
            Question::TargetType(location) => {
                scalar(self.render_targets.get(location as usize).copied())
            }
            Question::Captures => Answer::Captures(Vec::new()),
            Question::Setting(Setting::Tessellation) => {
                Answer::Words(stage.tessellation.as_ref()?.words()?)
            }
            Question::Setting(setting) => Answer::Words(vec![self.setting(stage, setting)?]),
            _ => return None,
        })
    }

    /// What a case does not describe is off, but for the clip distances that its code writes.
    fn setting(&self, stage: &StageState, setting: Setting) -> Option<u32> {
        Some(match setting {
            Setting::InputTopology => {
                stage.input_topology.as_ref()?.parse::<Topology>().ok()? as u32
            }
            Setting::AlphaTest => match &self.alpha_test {
                Some(test) => test.comparison.parse::<Comparison>().ok()? as u32,
                None => Comparison::Always as u32,
            },
            Setting::ClipDistances => 0xff,
            Setting::DepthMinusOneToOne => (self.depth_mode != "zero_to_one").into(),
            Setting::LowerLeftOrigin => (self.window_origin != "upper_left").into(),
            Setting::EarlyFragmentTests => stage.early_fragment_tests.into(),
            Setting::PerSampleShading => stage.per_sample_shading.into(),
            Setting::FixedPointSize | Setting::DualSourceBlend => 0,
            _ => return None,
        })
    }

    pub fn runtime_value(&self, value: RuntimeValue) -> Option<f32> {
        match value {
            RuntimeValue::AlphaReference => Some(self.alpha_test.as_ref()?.reference),
            RuntimeValue::RenderScale => self.render_scale,
            RuntimeValue::WindowHeight => Some(2.0 * self.viewport_scale[1].abs()),
            _ => None,
        }
    }

    pub fn attribute(&self, location: u32) -> Result<Attribute> {
        let found = self.vertex_attributes.iter().find(|attribute| attribute.location == location);
        let found = found.with_context(|| format!("the pipeline has no attribute {location}"))?;
        Ok(Attribute { offset: found.offset, format: found.format })
    }

    pub fn front_is_counter_clockwise(&self) -> bool {
        self.front_face == "ccw"
    }
}
