//! The registers that configure a stage, reduced to answers.

use super::field;
use crate::{Answer, Question, Setting, Stage};

/// Each has the value of the hardware register of its name. Leave those of other stages zero.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Registers {
    pub stage: Stage,
    pub wave_size: u32,
    pub pgm_rsrc1: u32,
    pub pgm_rsrc2: u32,
    /// How many vector registers the halves of a wave of 64 share.
    pub shared_vgprs: u32,
    pub scratch_bytes_per_lane: u32,
    pub workgroup_size: [u32; 3],
    /// The vertex stage runs as a primitive shader, as it does on the PlayStation 5.
    pub is_ngg: bool,
    pub pa_cl_vs_out_cntl: u32,
    pub spi_ps_input_addr: u32,
    pub spi_ps_input_cntl: [u32; 32],
    pub spi_baryc_cntl: u32,
    pub spi_shader_col_format: u32,
    pub spi_shader_z_format: u32,
    pub db_shader_control: u32,
}

impl Registers {
    pub fn new(stage: Stage, wave_size: u32) -> Self {
        Self {
            stage,
            wave_size,
            pgm_rsrc1: 0,
            pgm_rsrc2: 0,
            shared_vgprs: 0,
            scratch_bytes_per_lane: 0,
            workgroup_size: [1; 3],
            is_ngg: false,
            pa_cl_vs_out_cntl: 0,
            spi_ps_input_addr: 0,
            spi_ps_input_cntl: [0; 32],
            spi_baryc_cntl: 0,
            spi_shader_col_format: 0,
            spi_shader_z_format: 0,
            db_shader_control: 0,
        }
    }

    /// Bits that change no translation are left out, so that they make no variants.
    pub fn answer(&self, question: &Question) -> Option<Answer> {
        let (rsrc1, rsrc2) = (self.pgm_rsrc1, self.pgm_rsrc2);
        let setting = match *question {
            Question::Setting(setting) => setting,
            Question::Interpolator(number) => {
                let control = self.spi_ps_input_cntl.get(number as usize)?;
                return Some(Answer::Words(vec![control & 0x037a_073f]));
            }
            _ => return None,
        };
        let word = match setting {
            Setting::WorkgroupSize => return Some(Answer::Words(self.workgroup_size.to_vec())),
            Setting::SharedVectorRegisters => return Some(Answer::Words(self.shared_registers())),
            Setting::WaveSize => self.wave_size,
            Setting::FloatMode => {
                field(rsrc1, 12, 8) | field(rsrc1, 21, 1) << 8 | field(rsrc1, 23, 1) << 9
            }
            Setting::UserRegisterCount if self.stage == Stage::Compute => field(rsrc2, 1, 5),
            Setting::UserRegisterCount => (field(rsrc2, 1, 5) | field(rsrc2, 27, 1) << 5).min(32),
            Setting::SharedMemorySize if self.stage == Stage::Compute => 512 * field(rsrc2, 15, 9),
            Setting::LocalMemorySize => self.scratch_bytes_per_lane,
            Setting::ComputeInputs => field(rsrc2, 7, 4),
            Setting::PrimitiveShader => self.is_ngg.into(),
            Setting::VertexOutputs => self.pa_cl_vs_out_cntl & 0x00ed_ffff,
            Setting::PixelInputs => field(self.spi_ps_input_addr, 0, 16),
            Setting::PixelInputModes => self.spi_baryc_cntl & 0x0113_0000,
            Setting::PixelOutputs => self.db_shader_control & 0x0000_7143,
            Setting::ColorExportFormats => self.spi_shader_col_format,
            Setting::DepthExportFormat => field(self.spi_shader_z_format, 0, 4),
            _ => return None,
        };
        Some(Answer::Words(vec![word]))
    }

    fn shared_registers(&self) -> Vec<u32> {
        match (self.wave_size, self.shared_vgprs) {
            (64, count @ 1..) => vec![4 * (field(self.pgm_rsrc1, 0, 6) + 1), count],
            _ => vec![0, 0],
        }
    }
}
