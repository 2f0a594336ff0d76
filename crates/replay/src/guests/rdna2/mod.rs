//! The PlayStation 5's GPU: raw registers, and descriptors in guest memory.

mod memory;

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use shaderd_client::Supply;
use shaderd_guest::rdna2::{Bound, Draw, Registers, SamplerDescriptor};
use shaderd_guest::{Answer, Binding, Question, Scalar, Stage, VertexInput};

use self::memory::{Memory, Region};
use super::{Attribute, Machine, Resource};
use crate::corpus::{Address, Case, Compare, Filter, Sampler};

const GLOBAL_DATA_SHARE_WORDS: usize = 1 << 14;

pub struct Rdna2<'a> {
    stages: Vec<StageState>,
    memory: Memory<'a>,
}

struct StageState {
    registers: Registers,
    user_data: Vec<u32>,
    address: u64,
}

#[derive(Deserialize)]
struct CaseJson {
    memory: Vec<Region>,
    stages: Vec<StageJson>,
}

#[derive(Deserialize)]
struct StageJson {
    state: State,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct State {
    address: u64,
    wave_size: u32,
    pgm_rsrc1: u32,
    pgm_rsrc2: u32,
    shared_vgprs: u32,
    scratch_bytes_per_lane: u32,
    user_sgprs: Vec<u32>,
    workgroup_size: [u32; 3],
    ngg: bool,
    pa_cl_vs_out_cntl: u32,
    spi_ps_input_addr: u32,
    spi_ps_input_cntl: Vec<u32>,
    spi_baryc_cntl: u32,
    spi_shader_col_format: u32,
    spi_shader_z_format: u32,
    db_shader_control: u32,
}

impl StageState {
    fn new(stage: Stage, state: State) -> Self {
        let registers = Registers {
            stage,
            wave_size: state.wave_size,
            pgm_rsrc1: state.pgm_rsrc1,
            pgm_rsrc2: state.pgm_rsrc2,
            shared_vgprs: state.shared_vgprs,
            scratch_bytes_per_lane: state.scratch_bytes_per_lane,
            workgroup_size: state.workgroup_size,
            is_ngg: state.ngg,
            pa_cl_vs_out_cntl: state.pa_cl_vs_out_cntl,
            spi_ps_input_addr: state.spi_ps_input_addr,
            spi_ps_input_cntl: std::array::from_fn(|index| {
                state.spi_ps_input_cntl.get(index).copied().unwrap_or(0)
            }),
            spi_baryc_cntl: state.spi_baryc_cntl,
            spi_shader_col_format: state.spi_shader_col_format,
            spi_shader_z_format: state.spi_shader_z_format,
            db_shader_control: state.db_shader_control,
        };
        Self { registers, user_data: state.user_sgprs, address: state.address }
    }
}

impl<'a> Rdna2<'a> {
    pub fn load(case: &'a Case) -> Result<Self> {
        let json: CaseJson = case.state()?;
        let mut memory = Memory::new(&case.inputs, json.memory)?;
        let mut stages = Vec::new();
        for (shader, StageJson { state }) in case.shaders()?.into_iter().zip(json.stages) {
            memory.map(state.address, shader.code.to_vec());
            stages.push(StageState::new(shader.stage, state));
        }
        Ok(Self { stages, memory })
    }

    fn draw(&self, stage: Stage) -> Result<Draw<'_, impl Fn(u64) -> Option<u32>>> {
        let state = self.stages.iter().find(|state| state.registers.stage == stage);
        let StageState { registers, user_data, address } =
            state.with_context(|| format!("there is no {stage} stage"))?;
        let memory = |address| self.memory.load(address);
        Ok(Draw { registers, user_data, code_address: *address, memory })
    }
}

impl Machine for Rdna2<'_> {
    fn answer(&self, stage: Stage, question: &Question) -> Option<Supply> {
        Some(Supply::Answer(match question {
            Question::TargetType(_) => Answer::Scalar(Scalar::Float),
            _ => self.draw(stage).ok()?.answer(question)?,
        }))
    }

    fn resource(&self, stage: Stage, binding: &Binding) -> Result<Resource> {
        Ok(match self.draw(stage)?.bound(binding)? {
            Bound::Words(words) => Resource::Words(words),
            Bound::Memory { address, length } => self.memory.buffer(address, *length.end()),
            Bound::GlobalDataShare => Resource::Words(vec![0; GLOBAL_DATA_SHARE_WORDS]),
            Bound::Image(descriptor) => self.memory.image(descriptor.address())?,
            Bound::Sampler { descriptor, compares } => {
                Resource::Sampler(sampler(descriptor, compares)?)
            }
        })
    }

    fn attribute(&self, _: &VertexInput) -> Result<Attribute> {
        bail!("the guest's vertex shaders fetch their own vertices")
    }

    fn front_is_counter_clockwise(&self) -> bool {
        true
    }
}

fn sampler(
    SamplerDescriptor([modes, _, filters, _]): SamplerDescriptor,
    compares: bool,
) -> Result<Sampler> {
    const LESS_OR_EQUAL: u32 = 3;
    let filter = |is_linear| if is_linear { Filter::Linear } else { Filter::Nearest };
    let address = match modes & 7 {
        0 => Address::Repeat,
        2 => Address::ClampToEdge,
        mode => bail!("no case has a sampler with the address mode {mode}"),
    };
    ensure!(!compares || modes >> 12 & 7 == LESS_OR_EQUAL, "no case has that depth comparison");
    Ok(Sampler {
        filter: filter(filters >> 20 & 1 == 1),
        mipmap: filter(filters >> 26 & 3 == 2),
        address,
        compare: compares.then_some(Compare::LessOrEqual),
    })
}
