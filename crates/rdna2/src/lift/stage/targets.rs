//! A pixel stage's exports, and their formats.

use shaderd_guest::rdna2::{Format, Number};
use shaderd_guest::{Answer, Failure, Question, Scalar, Setting};
use shaderd_ir::arithmetic::field;
use shaderd_ir::{BuiltIn, Port, PortKind, Type};

use super::export::{Channels, filled};
use crate::decode::ExportFields;
use crate::lift::memory::decode;
use crate::lift::{Lifted, Lifter};

/// The values of `SPI_SHADER_COL_FORMAT` and `SPI_SHADER_Z_FORMAT`.
const NONE: u32 = 0;
const R: u32 = 1;
const GR: u32 = 2;
const AR: u32 = 3;
const FIRST_SHORT: u32 = 4;
const ABGR: u32 = 9;
const SHORT: [Number; 5] =
    [Number::Float, Number::Unorm, Number::Snorm, Number::Uint, Number::Sint];

pub(super) fn color(l: &mut Lifter, target: u32, fields: ExportFields, words: Channels) -> Lifted {
    let is_second_source = target == 1 && l.recorder.ask_word_or(Setting::DualSourceBlend, 0) != 0;
    let location = if is_second_source { 0 } else { target };
    let [x, y, ..] = words;
    let (channels, scalar) = match l.setting(Setting::ColorExportFormats) >> (4 * target) & 0xf {
        NONE => return Ok(()),
        _ if fields.enabled == 0 => return Ok(()),
        format @ FIRST_SHORT..ABGR => {
            let format =
                Format { widths: &[16; 4], number: SHORT[(format - FIRST_SHORT) as usize] };
            let element = [x, y].map(|word| word.unwrap_or_else(|| l.b.word(0)));
            let [r, g, b, a] = decode(&mut l.b, format, &element);
            ([x.and(Some(r)), x.and(Some(g)), y.and(Some(b)), y.and(Some(a))], format.scalar())
        }
        R => ([x, None, None, None], target_type(l, location)),
        GR => ([x, y, None, None], target_type(l, location)),
        AR => ([x, None, None, y], target_type(l, location)),
        ABGR => (words, target_type(l, location)),
        format => return Err(Failure::malformed(format!("there is no export format {format}"))),
    };
    let one = if scalar == Scalar::Float { l.b.float(1.0) } else { l.b.word(1) };
    let vector = filled(l, channels, one);
    let kind = if is_second_source { PortKind::SecondColor } else { PortKind::Color { location } };
    l.output(Port { kind, is_output: true, ty: Type::Vec4, scalar, array_length: None }, 0, vector);
    Ok(())
}

/// Words of 32 bits have no type of their own.
fn target_type(l: &mut Lifter, location: u32) -> Scalar {
    match l.recorder.ask(Question::TargetType(location)) {
        Some(&Answer::Scalar(scalar)) => scalar,
        _ => Scalar::Float,
    }
}

pub(super) fn depth(l: &mut Lifter, [x, y, z, _]: Channels) -> Lifted {
    // The stencil value comes with its first bit.
    let (depth, stencil, mask) = match l.setting(Setting::DepthExportFormat) {
        NONE => return Ok(()),
        R | AR => (x, None, None),
        GR => (x, y.map(|word| (word, 0)), None),
        FIRST_SHORT..ABGR => (None, x.map(|word| (word, 16)), y),
        ABGR => (x, y.map(|word| (word, 0)), z),
        format => return Err(Failure::malformed(format!("there is no export format {format}"))),
    };
    let stencil = stencil.map(|(word, first)| field(&mut l.b, word, first, 8, false));
    let control = l.setting(Setting::PixelOutputs);
    let outputs = [
        (0, BuiltIn::FragDepth, depth),
        (1, BuiltIn::FragStencilRef, stencil),
        (8, BuiltIn::SampleMask, mask),
    ];
    for (bit, built_in, value) in outputs {
        if let Some(value) = value.filter(|_| control >> bit & 1 != 0) {
            l.output(Port::built_in(built_in, true), 0, value);
        }
    }
    Ok(())
}
