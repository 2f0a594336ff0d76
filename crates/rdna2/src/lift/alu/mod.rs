//! Arithmetic, logic, comparisons and conversions: all that stays within one lane's registers.

mod bits;
mod compare;
mod convert;
mod divide;
mod exponent;
mod float;
mod integer;
mod lane;
mod mode;
mod operands;
mod scalar;
mod scalar_bits;
mod wide;

pub(super) use mode::{Mode, Modes};
pub(super) use operands::{sources, write_result};

use super::Handler;
use crate::decode::{Opcode, Vector};

pub(super) fn handler(opcode: Opcode) -> Option<Handler> {
    match opcode {
        Opcode::Vector(opcode) => vector(opcode),
        Opcode::Compare(_) => Some(compare::compare),
        Opcode::Scalar(scalar) => scalar::handler(scalar)
            .or_else(|| scalar_bits::handler(scalar))
            .or_else(|| mode::handler(opcode)),
        _ => mode::handler(opcode),
    }
}

/// Most follow a rule from their sources' values to one result. The rest read their own operands.
fn vector(opcode: Vector) -> Option<Handler> {
    use Vector::*;
    Some(match opcode {
        v_mov_b32 | v_cndmask_b32 => bits::choose,
        v_swap_b32 => bits::swap,
        v_pack_b32_f16 => convert::pack_halves,
        v_fma_mix_f32 | v_fma_mixlo_f16 | v_fma_mixhi_f16 => float::mix,
        v_dot2_f32_f16 | v_dot2c_f32_f16 => float::dot,
        v_dot2_i32_i16 | v_dot2_u32_u16 => integer::dot_halves,
        v_div_scale_f32 | v_div_scale_f64 => divide::scale_operand,
        v_div_fmas_f32 | v_div_fmas_f64 => divide::scaled_multiply_add,
        v_trig_preop_f64 => exponent::digits_of_two_over_pi,
        v_add_co_u32 | v_sub_co_u32 | v_subrev_co_u32 => wide::add_with_carry,
        v_add_co_ci_u32 | v_sub_co_ci_u32 | v_subrev_co_ci_u32 => wide::add_with_carry,
        v_mad_u64_u32 | v_mad_i64_i32 => wide::multiply_add,
        v_lshlrev_b64 | v_lshrrev_b64 | v_ashrrev_i64 => wide::shift,
        v_qsad_pk_u16_u8 | v_mqsad_pk_u16_u8 | v_mqsad_u32_u8 => wide::quad_differences,
        _ => return lane::rule(opcode).and(Some(lane::apply_rule)),
    })
}
