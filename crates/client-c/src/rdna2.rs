//! Answers from RDNA2's raw registers and descriptors.

use shaderd_guest::GuestState;
use shaderd_guest::rdna2::{Draw, Registers};

use crate::input::{self, required};
use crate::question::{give, shaderd_answer};
use crate::source::{State, shaderd_guest_state};

/// Each has the value of the hardware register of its name. Leave those of other stages zero.
#[repr(C)]
pub struct shaderd_rdna2_registers {
    pub struct_size: usize,
    /// 32 or 64.
    pub wave_size: u32,
    pub pgm_rsrc1: u32,
    pub pgm_rsrc2: u32,
    /// How many vector registers the halves of a wave of 64 share.
    pub shared_vgprs: u32,
    pub scratch_bytes_per_lane: u32,
    pub workgroup_size: [u32; 3],
    /// 1 if the vertex stage runs as a primitive shader, as it does on the PlayStation 5.
    pub is_ngg: u32,
    pub pa_cl_vs_out_cntl: u32,
    pub spi_ps_input_addr: u32,
    pub spi_ps_input_cntl: [u32; 32],
    pub spi_baryc_cntl: u32,
    pub spi_shader_col_format: u32,
    pub spi_shader_z_format: u32,
    pub db_shader_control: u32,
    pub reserved: u32,
}

/// Answers a question about an RDNA2 stage from its registers and descriptors, without the bits
/// that change no translation. It leaves `SHADERD_QUESTION_TARGET_TYPE` and `SHADERD_QUESTION_CODE`
/// to you.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn shaderd_answer_rdna2(
    answer: Option<&mut shaderd_answer>,
    registers: *const shaderd_rdna2_registers,
    state: *const shaderd_guest_state,
) {
    give(answer, |stage, question| {
        // SAFETY: the pointers are the caller's.
        let (given, state) = unsafe { (input::sized("registers", registers)?, State::new(state)?) };
        let given = required("registers", given)?;
        let registers = Registers {
            stage,
            wave_size: given.wave_size,
            pgm_rsrc1: given.pgm_rsrc1,
            pgm_rsrc2: given.pgm_rsrc2,
            shared_vgprs: given.shared_vgprs,
            scratch_bytes_per_lane: given.scratch_bytes_per_lane,
            workgroup_size: given.workgroup_size,
            is_ngg: given.is_ngg != 0,
            pa_cl_vs_out_cntl: given.pa_cl_vs_out_cntl,
            spi_ps_input_addr: given.spi_ps_input_addr,
            spi_ps_input_cntl: given.spi_ps_input_cntl,
            spi_baryc_cntl: given.spi_baryc_cntl,
            spi_shader_col_format: given.spi_shader_col_format,
            spi_shader_z_format: given.spi_shader_z_format,
            db_shader_control: given.db_shader_control,
        };
        let draw = Draw {
            registers: &registers,
            user_data: state.user_registers,
            code_address: state.code_address().unwrap_or(0),
            memory: |address| state.load(address),
        };
        Ok(draw.answer(question).map(shaderd_client::Supply::Answer))
    });
}
