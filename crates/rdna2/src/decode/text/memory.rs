//! The operands and modifiers of memory, image and export instructions.

use super::{Line, list, name};
use crate::decode::{Ds, Format, Image, ImageFields, Instruction, Operand, Smem, Type};

fn vectors(first: u8, words: usize) -> String {
    name(Operand::Vector(first), words)
}

fn source_words(i: Instruction) -> usize {
    i.opcode.row().sources.iter().map(|ty| ty.words()).sum()
}

fn result_words(i: Instruction) -> usize {
    i.opcode.row().destination.map_or(0, Type::words)
}

fn named(i: Instruction, part: &str) -> bool {
    i.opcode.mnemonic().contains(part)
}

pub fn smem(line: &mut Line, i: Instruction, opcode: Smem) {
    let (fields, words) = (i.smem(), source_words(i).max(result_words(i)));
    if words != 0 {
        line.operand(name(fields.data, words));
    } else if named(i, "probe") {
        line.operand(i.bits(6, 7));
    } else if !named(i, "discard") {
        return;
    }
    if matches!(opcode, Smem::s_memtime | Smem::s_memrealtime | Smem::s_get_waveid_in_workgroup) {
        return;
    }
    line.operand(name(fields.base, if named(i, "buffer") { 4 } else { 2 }));
    if fields.scalar_offset == Operand::Null {
        line.operand(fields.offset);
    } else {
        line.operand(name(fields.scalar_offset, 1));
        line.number("offset", fields.offset);
    }
    line.flags(&[(fields.glc, "glc"), (fields.dlc, "dlc")]);
}

pub fn ds(line: &mut Line, i: Instruction, opcode: Ds) {
    let fields = i.ds();
    if result_words(i) != 0 {
        line.operand(vectors(fields.destination, result_words(i)));
    }
    let has_address = match opcode {
        Ds::ds_nop | Ds::ds_consume | Ds::ds_append => false,
        Ds::ds_gws_sema_release_all | Ds::ds_gws_sema_v | Ds::ds_gws_sema_p => false,
        _ => !named(i, "addtid"),
    };
    if has_address {
        line.operand(vectors(fields.address, 1));
    }
    for (first, ty) in fields.data.into_iter().zip(i.opcode.row().sources) {
        line.operand(vectors(first, ty.words()));
    }
    if ["read2", "write2", "xchg2"].into_iter().any(|part| named(i, part)) {
        line.number("offset0", fields.offsets[0]);
        line.number("offset1", fields.offsets[1]);
    } else {
        line.number("offset", fields.offset);
    }
    line.flags(&[(fields.gds, "gds")]);
}

pub fn buffer(line: &mut Line, i: Instruction) {
    let (fields, words) = (i.buffer(), source_words(i).max(result_words(i)));
    if words == 0 {
        return;
    }
    if !fields.lds {
        line.operand(vectors(fields.data, words + usize::from(fields.tfe)));
    }
    match usize::from(fields.idxen) + usize::from(fields.offen) {
        0 => line.operand("off"),
        words => line.operand(vectors(fields.address, words)),
    }
    line.operand(name(fields.resource, 4));
    line.operand(name(fields.scalar_offset, 1));
    fields.format.into_iter().for_each(|format| line.modifier(format_args!("format:{format}")));
    line.flags(&[(fields.idxen, "idxen"), (fields.offen, "offen")]);
    line.number("offset", fields.offset);
    line.flags(&[(fields.glc, "glc"), (fields.slc, "slc"), (fields.dlc, "dlc")]);
    line.flags(&[(fields.lds, "lds"), (fields.tfe, "tfe")]);
}

pub fn flat(line: &mut Line, i: Instruction) {
    let (fields, has_data) = (i.flat(), source_words(i) != 0);
    if result_words(i) != 0 && !fields.lds && (fields.glc || !has_data) {
        line.operand(vectors(fields.destination, result_words(i)));
    }
    let pointer_words = if i.format == Format::Scratch { 1 } else { 2 };
    let vector_words = if fields.scalar_address.is_some() { 1 } else { pointer_words };
    if !named(i, "addtid") {
        line.operand(fields.address.map_or("off".to_owned(), |first| vectors(first, vector_words)));
    }
    if has_data {
        line.operand(vectors(fields.data, source_words(i)));
    }
    if i.format != Format::Flat {
        line.operand(fields.scalar_address.map_or("off".to_owned(), |x| name(x, pointer_words)));
    }
    line.number("offset", fields.offset);
    line.flags(&[
        (fields.glc, "glc"),
        (fields.slc, "slc"),
        (fields.dlc, "dlc"),
        (fields.lds, "lds"),
    ]);
}

/// How many registers an image instruction's address takes. Its name says what is in it.
fn address_words(i: Instruction, opcode: Image, fields: &ImageFields) -> usize {
    let has = |part| usize::from(i.opcode.mnemonic().split('_').any(|word| word == part));
    let [coordinates, axes] =
        [[1, 1], [2, 2], [3, 3], [3, 2], [2, 1], [3, 2], [3, 2], [4, 2]][usize::from(fields.dim)];
    let packed = |count: usize, is_half: bool| if is_half { count.div_ceil(2) } else { count };
    match opcode {
        Image::image_get_resinfo => 1,
        Image::image_bvh_intersect_ray => 5 + packed(6, fields.a16),
        Image::image_bvh64_intersect_ray => 6 + packed(6, fields.a16),
        _ => {
            let gradients = 2 * (has("d") + has("cd")) * packed(axes, has("g16") != 0);
            let body = packed(coordinates + has("l") + has("cl") + has("mip"), fields.a16);
            has("o") + has("b") + has("c") + gradients + body
        }
    }
}

pub fn image(line: &mut Line, i: Instruction, opcode: Image) {
    let (fields, traces) = (i.image(), named(i, "bvh"));
    let gives_four = traces || named(i, "gather4");
    let channels = if gives_four { 4 } else { fields.dmask.count_ones().max(1) as usize };
    let data = channels.div_ceil(1 + usize::from(fields.d16)) + usize::from(fields.tfe);
    line.operand(vectors(fields.data, data));
    let words = address_words(i, opcode, &fields);
    let addresses = (0..words).map_while(|index| fields.address(index));
    match fields.listed_addresses {
        0 => line.operand(vectors(i.byte(32), words)),
        _ => line.operand(list(addresses.map(|register| vectors(register, 1)))),
    }
    line.operand(name(fields.resource, if traces { 4 } else { 8 }));
    if traces {
        return line.flags(&[(fields.a16, "a16")]);
    }
    if named(i, "sample") || named(i, "gather4") || opcode == Image::image_get_lod {
        line.operand(name(fields.sampler, 4));
    }
    let dim = ["1D", "2D", "3D", "CUBE", "1D_ARRAY", "2D_ARRAY", "2D_MSAA", "2D_MSAA_ARRAY"];
    line.modifier(format_args!("dmask:{:#x} dim:{}", fields.dmask, dim[usize::from(fields.dim)]));
    line.flags(&[(fields.unnormalized, "unorm"), (fields.glc, "glc"), (fields.slc, "slc")]);
    line.flags(&[(fields.dlc, "dlc"), (fields.r128, "r128"), (fields.a16, "a16")]);
    line.flags(&[(fields.tfe, "tfe"), (fields.lwe, "lwe"), (fields.d16, "d16")]);
}

pub fn export(line: &mut Line, i: Instruction) {
    let fields = i.export();
    line.modifier(match fields.target {
        target @ ..8 => format!("mrt{target}"),
        8 => "mrtz".to_owned(),
        9 => "null".to_owned(),
        target @ 12..=16 => format!("pos{}", target - 12),
        20 => "prim".to_owned(),
        target @ 32.. => format!("param{}", target - 32),
        target => format!("reserved_{target}"),
    });
    for channel in 0..4 {
        let source = vectors(fields.sources[channel >> usize::from(fields.compressed)], 1);
        line.operand(if fields.enabled >> channel & 1 != 0 { &source } else { "off" });
    }
    line.flags(&[(fields.done, "done"), (fields.compressed, "compr"), (fields.valid_mask, "vm")]);
}
