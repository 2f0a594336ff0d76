//! The operands and modifiers of control, ALU and interpolation instructions.

use super::{Line, is_branch, list, name};
use crate::decode::{
    Control, Dpp, Extension, Format, Instruction, Interp, Opcode, Operand, Scalar, SourceModifiers,
    Type, Vector,
};

const SELECTS: [&str; 7] = ["BYTE_0", "BYTE_1", "BYTE_2", "BYTE_3", "WORD_0", "WORD_1", "DWORD"];

pub fn control(line: &mut Line, i: Instruction, opcode: Control) {
    let counters = [
        ("vmcnt", i.bits(0, 4) | i.bits(14, 2) << 4, 63),
        ("expcnt", i.bits(4, 3), 7),
        ("lgkmcnt", i.bits(8, 6), 63),
    ];
    let mut waits = counters.into_iter().filter(|&(_, count, most)| count != most).peekable();
    match opcode {
        _ if is_branch(i) => line.operand(i.simm16() as i16),
        Control::s_waitcnt if waits.peek().is_some() => {
            waits.for_each(|(counter, count, _)| line.modifier(format_args!("{counter}({count})")));
        }
        Control::s_endpgm if i.simm16() == 0 => {}
        Control::s_barrier | Control::s_wakeup | Control::s_icache_inv | Control::s_ttracedata => {}
        Control::s_endpgm_saved | Control::s_endpgm_ordered_ps_done => {}
        Control::s_code_end | Control::s_wait_idle => {}
        _ => line.operand(format_args!("{:#x}", i.simm16())),
    }
}

pub fn scalar(line: &mut Line, i: Instruction, opcode: Scalar) {
    let row = i.opcode.row();
    if i.format != Format::Sopk {
        row.destination.into_iter().for_each(|ty| line.operand(name(i.destination(), ty.words())));
        let sources = row.sources.iter().take(if i.format == Format::Sop1 { 1 } else { 2 });
        return sources.enumerate().for_each(|(n, ty)| line.operand(name(i.source(n), ty.words())));
    }
    let register = name(i.destination(), row.destination.map_or(1, Type::words));
    let (id, first, count) = i.hardware_register();
    let (field, immediate) =
        (format!("hwreg({id}, {first}, {count})"), format!("{:#x}", i.simm16()));
    let operands = match opcode {
        Scalar::s_version => vec![immediate],
        Scalar::s_getreg_b32 => vec![register, field],
        Scalar::s_setreg_b32 | Scalar::s_setreg_imm32_b32 => vec![field, name(i.source(0), 1)],
        _ if is_branch(i) => vec![register, (i.simm16() as i16).to_string()],
        _ => vec![register, immediate],
    };
    operands.into_iter().for_each(|operand| line.operand(operand));
}

fn modified(operand: Operand, ty: Type, modifiers: SourceModifiers) -> String {
    let mut text = name(operand, ty.words());
    if modifiers.sign_extend {
        text = format!("sext({text})");
    }
    if modifiers.abs {
        text = format!("|{text}|");
    }
    match modifiers.neg {
        true if !ty.is_float() && !modifiers.abs => format!("sext({text})"),
        // A minus before a constant would name another constant.
        true if !modifiers.abs && operand.constant(ty).is_some() => format!("neg({text})"),
        true => format!("-{text}"),
        false => text,
    }
}

pub fn vector(line: &mut Line, i: Instruction) {
    use Vector::*;
    let row = i.opcode.row();
    let is_mix =
        matches!(i.opcode, Opcode::Vector(v_fma_mix_f32 | v_fma_mixlo_f16 | v_fma_mixhi_f16));
    let accumulates = matches!(i.opcode, Opcode::Vector(opcode) if opcode.accumulates());
    let count = row.sources.len().min(if accumulates { 2 } else { 3 });
    match (i.opcode, row.destination) {
        (Opcode::Compare(compare), _) if compare.writes_exec() => {}
        (_, Some(ty)) => line.operand(name(i.destination(), ty.words())),
        (_, None) => {}
    }
    i.carry_out().into_iter().for_each(|mask| line.operand(name(mask, 1)));
    for (index, &ty) in row.sources[..count].iter().enumerate() {
        let mut modifiers = i.source_modifiers(index);
        if is_mix {
            [modifiers.neg, modifiers.abs] = i.packed_modifiers(index).neg;
        }
        line.operand(modified(i.source(index), ty, modifiers));
    }

    if i.format == Format::Vop3p {
        let mut bits = |title: &str, usual: bool, bit: fn(Instruction, usize) -> bool| {
            if (0..count).any(|index| bit(i, index) != usual) {
                let bits = list((0..count).map(|index| u8::from(bit(i, index))));
                line.modifier(format_args!("{title}:{bits}"));
            }
        };
        bits("op_sel", false, |i, index| i.packed_modifiers(index).op_sel[0]);
        bits("op_sel_hi", !is_mix, |i, index| i.packed_modifiers(index).op_sel[1]);
        if !is_mix {
            bits("neg_lo", false, |i, index| i.packed_modifiers(index).neg[0]);
            bits("neg_hi", false, |i, index| i.packed_modifiers(index).neg[1]);
        }
    } else if i.op_sel() != 0 {
        let places = match i.opcode {
            Opcode::Vector(v_permlane16_b32 | v_permlanex16_b32) => vec![0, 1],
            _ => (0..count).chain([3]).collect(),
        };
        let bits = list(places.into_iter().map(|place| i.op_sel() >> place & 1));
        line.modifier(format_args!("op_sel:{bits}"));
    }
    clamp_and_omod(line, i);
    if i.extension == Extension::Sdwa {
        sdwa(line, i, count.min(2));
    }
    i.dpp().into_iter().for_each(|fields| dpp(line, fields));
}

fn clamp_and_omod(line: &mut Line, i: Instruction) {
    let modifiers = i.result_modifiers();
    let omod = ["", "mul:2", "mul:4", "div:2"][usize::from(modifiers.omod)];
    line.flags(&[(modifiers.clamp, "clamp"), (modifiers.omod != 0, omod)]);
}

fn sdwa(line: &mut Line, i: Instruction, sources: usize) {
    if i.format != Format::Vopc {
        let modifiers = i.result_modifiers();
        let unused = ["PAD", "SEXT", "PRESERVE"][modifiers.unused as usize];
        line.modifier(format_args!("dst_sel:{}", SELECTS[modifiers.select as usize]));
        line.modifier(format_args!("dst_unused:UNUSED_{unused}"));
    }
    for index in 0..sources {
        let select = SELECTS[i.source_modifiers(index).select as usize];
        line.modifier(format_args!("src{index}_sel:{select}"));
    }
}

fn dpp(line: &mut Line, fields: Dpp) {
    match fields {
        Dpp::Dpp8 { lanes, fetch_inactive } => {
            line.modifier(format_args!(
                "dpp8:{}",
                list((0..8).map(|lane| lanes >> (3 * lane) & 7))
            ));
            line.number("fi", fetch_inactive);
        }
        Dpp::Dpp16 { control, row_mask, bank_mask, bound_ctrl, fetch_inactive } => {
            line.modifier(match (control >> 4, control & 15) {
                (..0x10, _) => {
                    format!("quad_perm:{}", list((0..4).map(|lane| control >> (2 * lane) & 3)))
                }
                (0x10, distance @ 1..) => format!("row_shl:{distance}"),
                (0x11, distance @ 1..) => format!("row_shr:{distance}"),
                (0x12, distance @ 1..) => format!("row_ror:{distance}"),
                (0x14, 0) => "row_mirror".to_owned(),
                (0x14, 1) => "row_half_mirror".to_owned(),
                (0x15, lane) => format!("row_share:{lane}"),
                (0x16, mask) => format!("row_xmask:{mask}"),
                _ => format!("reserved_{control:#x}"),
            });
            line.modifier(format_args!("row_mask:{row_mask:#x} bank_mask:{bank_mask:#x}"));
            line.number("bound_ctrl", bound_ctrl);
            line.number("fi", fetch_inactive);
        }
    }
}

pub fn interp(line: &mut Line, i: Instruction, opcode: Interp) {
    let (fields, row) = (i.interp(), i.opcode.row());
    let source = |index| modified(i.source(index), Type::F32, i.source_modifiers(index));
    line.operand(name(i.destination(), 1));
    if opcode == Interp::v_interp_mov_f32 {
        line.operand(
            ["p10", "p20", "p0"].get(usize::from(fields.parameter)).unwrap_or(&"reserved"),
        );
    } else {
        line.operand(source(0));
    }
    let channel = ["x", "y", "z", "w"][usize::from(fields.channel)];
    line.operand(format_args!("attr{}.{channel}", fields.attribute));
    if row.format == Format::Vop3 {
        (1..row.sources.len()).for_each(|index| line.operand(source(index)));
        line.flags(&[(fields.high, "high")]);
    }
    clamp_and_omod(line, i);
}
