//! Direct3D 9: constant registers, textures with their stage states, and render states.

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use shaderd_client::Supply;
use shaderd_guest::{
    Answer, Binding, Class, Comparison, Descriptor, Dimension, ImageShape, Question, Scalar,
    Setting, Slot, Source, Stage, VertexInput,
};

use super::input_layout::{InputElement, find_attribute};
use super::{Attribute, Machine, Resource};
use crate::corpus::{Case, Sampler, Topology, Work};

/// The `c` registers of a device with software vertex processing.
const MAX_REGISTERS: usize = 8192;
const CLIP_PLANES: usize = 6;
const TEXTURE_STAGES: u32 = 8;

pub struct Direct3d9<'a> {
    case: &'a Case,
    json: CaseJson,
}

#[derive(Deserialize)]
struct CaseJson {
    stages: Vec<StageJson>,
    #[serde(default)]
    front_counter_clockwise: bool,
    #[serde(default)]
    render_states: RenderStates,
}

#[derive(Deserialize)]
struct StageJson {
    state: State,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct State {
    constants: Vec<Constants>,
    bindings: Vec<Texture>,
    input_layout: Vec<InputElement>,
}

/// What the application has set, from one register on.
#[derive(Deserialize)]
struct Constants {
    /// Such as `c40`.
    register: String,
    #[serde(flatten)]
    contents: Contents,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Contents {
    Rows { values: Vec<[f64; 4]> },
    Bools { values: Vec<bool> },
    Buffer { resource: String, offset: usize, count: usize },
}

#[derive(Deserialize)]
struct Texture {
    /// Such as `s3`.
    register: String,
    resource: String,
    view: View,
    sampler: Sampler,
    #[serde(default)]
    bump: Bump,
    #[serde(default)]
    projected: bool,
}

#[derive(Clone, Copy, Deserialize)]
enum View {
    #[serde(rename = "2d")]
    Flat,
    #[serde(rename = "3d")]
    Volume,
    #[serde(rename = "cube")]
    Cube,
}

#[derive(Clone, Copy, Default, Deserialize)]
struct Bump {
    matrix: [f32; 4],
    scale: f32,
    offset: f32,
}

/// Each is off unless the case has it.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct RenderStates {
    alpha_test: Option<AlphaTest>,
    fog: Option<Fog>,
    /// In clip space.
    clip_planes: Vec<[f32; 4]>,
    /// The size, the least and the most.
    point_size: Option<[f32; 3]>,
    point_sprites: bool,
    flat_shading: bool,
}

#[derive(Deserialize)]
struct AlphaTest {
    comparison: String,
    reference: f32,
    /// 255 for a target of eight bits, and 0 for one of floats.
    #[serde(default)]
    steps: f32,
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Fog {
    color: [f32; 3],
    table_mode: FogMode,
    start: f32,
    end: f32,
    density: f32,
    uses_w: bool,
}

/// Numbered as `D3DFOGMODE` is.
#[derive(Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "snake_case")]
enum FogMode {
    #[default]
    None,
    Exp,
    Exp2,
    Linear,
}

impl<'a> Direct3d9<'a> {
    /// Later versions of Direct3D have no constant registers.
    pub fn runs(case: &Case) -> Result<bool> {
        let json: serde_json::Value = case.state()?;
        let mut stages = json["stages"].as_array().into_iter().flatten();
        Ok(stages.any(|stage| !stage["state"]["constants"].is_null()))
    }

    pub fn load(case: &'a Case) -> Result<Self> {
        Ok(Self { case, json: case.state()? })
    }

    fn state(&self, stage: Stage) -> Result<&State> {
        Ok(&self.json.stages[self.case.position(stage)?].state)
    }

    fn texture(&self, stage: Stage, number: u32) -> Result<&Texture> {
        let (name, mut bound) = (format!("s{number}"), self.state(stage)?.bindings.iter());
        bound.find(|it| it.register.eq_ignore_ascii_case(&name)).context("no texture is set there")
    }

    /// All the registers of a kind, up to the last that is set.
    fn registers(&self, stage: Stage, kind: char) -> Result<Vec<u32>> {
        let (mut words, width) = (vec![0; 4], if kind == 'b' { 1 } else { 4 });
        for Constants { register, contents } in &self.state(stage)?.constants {
            let Some(number) = register.strip_prefix([kind, kind.to_ascii_uppercase()]) else {
                continue;
            };
            let first = number.parse().ok().filter(|&first: &usize| first < MAX_REGISTERS);
            let start = width * first.with_context(|| format!("there is no {register:?}"))?;
            let new = self.words(contents, kind)?;
            words.resize(words.len().max(start + new.len()).next_multiple_of(4), 0);
            words[start..][..new.len()].copy_from_slice(&new);
        }
        Ok(words)
    }

    fn words(&self, contents: &Contents, kind: char) -> Result<Vec<u32>> {
        let word = |&x: &f64| if kind == 'i' { x as i32 as u32 } else { (x as f32).to_bits() };
        Ok(match contents {
            Contents::Rows { values } => values.as_flattened().iter().map(word).collect(),
            Contents::Bools { values } => values.iter().copied().map(u32::from).collect(),
            &Contents::Buffer { ref resource, offset, count } => {
                let rest = self.case.inputs.buffer(resource)?.get(offset..).unwrap_or_default();
                let rows = rest.get(..count.saturating_mul(16));
                let rows = rows.with_context(|| format!("{resource:?} is too short"))?;
                rows.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect()
            }
        })
    }

    fn vertex_state(&self) -> Vec<u32> {
        let states = &self.json.render_states;
        let mut rows = states.clip_planes.clone();
        rows.resize(CLIP_PLANES, [0.0; 4]);
        let [size, least, most] = states.point_size.unwrap_or([1.0, 1.0, 64.0]);
        rows.push([size, least, most, 0.0]);
        rows.into_flattened().into_iter().map(f32::to_bits).collect()
    }

    fn pixel_state(&self) -> Vec<u32> {
        let RenderStates { alpha_test, fog, .. } = &self.json.render_states;
        let row = |floats: [f32; 3], word: u32| floats.map(f32::to_bits).into_iter().chain([word]);
        let alpha = alpha_test.as_ref().map_or([0.0; 3], |it| [it.reference, it.steps, 0.0]);
        let fog = fog.unwrap_or_default();
        let mut words = Vec::from_iter(row(alpha, 0));
        words.extend(row(fog.color, fog.table_mode as u32));
        words.extend(row([fog.start, fog.end, fog.density], fog.uses_w.into()));
        for number in 0..TEXTURE_STAGES {
            let texture = self.texture(Stage::Fragment, number);
            let (bump, projected) = texture.map(|it| (it.bump, it.projected)).unwrap_or_default();
            words.extend(bump.matrix.map(f32::to_bits));
            words.extend([bump.scale.to_bits(), bump.offset.to_bits(), projected.into(), 0]);
        }
        words
    }

    fn setting(&self, setting: Setting) -> Option<u32> {
        let states = &self.json.render_states;
        let is_on = match setting {
            Setting::AlphaTest => {
                let name = states.alpha_test.as_ref().map_or("always", |test| &test.comparison);
                return Some(name.parse::<Comparison>().ok()? as u32);
            }
            Setting::Fog => states.fog.is_some(),
            Setting::ClipPlanes => !states.clip_planes.is_empty(),
            Setting::FlatShading => states.flat_shading,
            Setting::FixedPointSize => self.draws_points(),
            Setting::PointSprites => states.point_sprites && self.draws_points(),
            _ => return None,
        };
        Some(is_on.into())
    }

    fn draws_points(&self) -> bool {
        matches!(self.case.program.work, Work::Graphics { topology: Topology::Points, .. })
    }
}

impl Texture {
    fn shape(&self) -> ImageShape {
        let dimension = match self.view {
            View::Flat => Dimension::D2,
            View::Volume => Dimension::D3,
            View::Cube => Dimension::Cube,
        };
        ImageShape { dimension, arrayed: false, multisampled: false, scalar: Scalar::Float }
    }
}

impl Machine for Direct3d9<'_> {
    fn answer(&self, stage: Stage, question: &Question) -> Option<Supply> {
        let bound = |slot: &Slot| self.texture(stage, slot.index).ok();
        Some(Supply::Answer(match question {
            Question::Image(Source::Slot(slot)) => Answer::Image(bound(slot)?.shape()),
            Question::Shadow(Source::Slot(slot)) => {
                Answer::Flag(bound(slot)?.sampler.compare.is_some())
            }
            &Question::Setting(setting) => Answer::Words(vec![self.setting(setting)?]),
            _ => return None,
        }))
    }

    fn resource(&self, stage: Stage, binding: &Binding) -> Result<Resource> {
        let Source::Slot(Slot { class, index, .. }) = binding.source else {
            bail!("Direct3D has only registers");
        };
        Ok(match (class, index) {
            (Class::ConstantBuffer, 0) => Resource::Words(self.registers(stage, 'c')?),
            (Class::ConstantBuffer, 1) => Resource::Words(self.registers(stage, 'i')?),
            (Class::ConstantBuffer, 2) => Resource::Words(self.registers(stage, 'b')?),
            (Class::ConstantBuffer, 3) if stage == Stage::Vertex => {
                Resource::Words(self.vertex_state())
            }
            (Class::ConstantBuffer, 3) => Resource::Words(self.pixel_state()),
            (Class::Sampler, _) => Resource::Sampler(self.texture(stage, index)?.sampler),
            (Class::ReadOnly, _) => {
                let texture = self.texture(stage, index)?;
                let fits =
                    binding.descriptor == Descriptor::SampledImage { shape: texture.shape() };
                ensure!(fits, "the texture is of another type than the shader declares");
                Resource::Image { name: texture.resource.clone(), layer: None }
            }
            _ => bail!("Direct3D 9 has no such resource"),
        })
    }

    fn attribute(&self, input: &VertexInput) -> Result<Attribute> {
        find_attribute(&self.state(Stage::Vertex)?.input_layout, input)
    }

    fn front_is_counter_clockwise(&self) -> bool {
        self.json.front_counter_clockwise
    }

    fn viewport_offset(&self) -> f32 {
        0.5
    }
}
