//! Exports, and those of a vertex stage.

use shaderd_guest::{Failure, Setting, Stage};
use shaderd_ir::arithmetic::field;
use shaderd_ir::{BuiltIn, Op, Port, Value};

use super::{interpolation, targets};
use crate::decode::{ExportFields, Instruction};
use crate::lift::{Lifted, Lifter};

/// Fields of `PA_CL_VS_OUT_CNTL`.
const POINT_SIZE: u32 = 1 << 16;
const LAYER: u32 = 1 << 18;
const VIEWPORT: u32 = 1 << 19;
const MISCELLANY: u32 = 21;
const FIRST_DISTANCES: u32 = 22;

/// The words that an export enables.
pub(super) type Channels = [Option<Value>; 4];

pub(super) fn lift(l: &mut Lifter, i: Instruction) -> Lifted {
    let (fields, is_active) = (i.export(), l.exec());
    if let Some(killed) = l.stage.killed.filter(|_| fields.valid_mask) {
        let is_left_out = l.b.op(Op::BoolNot, &[is_active]);
        l.b.write(killed, is_left_out);
    }
    let channels = channels(l, fields);
    l.when(is_active, |l| match (l.module.stage, u32::from(fields.target)) {
        (_, 9) => Ok(()),
        (Stage::Fragment, target @ 0..=7) => targets::color(l, target, fields, channels),
        (Stage::Fragment, 8) => targets::depth(l, channels),
        (Stage::Vertex, 20) if l.stage.is_primitive_shader => Ok(()),
        (Stage::Vertex, 12..=15) if fields.compressed => {
            Err(Failure::unsupported("a compressed position"))
        }
        (Stage::Vertex, target @ 12..=15) => {
            position(l, target - 12, channels);
            Ok(())
        }
        (Stage::Vertex, 32..) if fields.compressed => {
            Err(Failure::unsupported("a compressed parameter"))
        }
        (Stage::Vertex, target @ 32..) => {
            parameter(l, target - 32, channels);
            Ok(())
        }
        (stage, target) => {
            Err(Failure::malformed(format!("a {stage} stage has no target {target}")))
        }
    })
}

/// A compressed export has two words, with two bits of the mask for each.
fn channels(l: &mut Lifter, fields: ExportFields) -> Channels {
    [0, 1, 2, 3].map(|channel| {
        let mask = if fields.compressed { 3 << (2 * channel) } else { 1 << channel };
        (fields.enabled & mask != 0).then(|| l.vgpr(fields.sources[channel]))
    })
}

/// What is not exported is 0, or 1 in the last place.
pub(super) fn filled(l: &mut Lifter, channels: Channels, one: Value) -> Value {
    let zero = l.b.word(0);
    let [x, y, z, w] = channels;
    l.b.vector(&[x.unwrap_or(zero), y.unwrap_or(zero), z.unwrap_or(zero), w.unwrap_or(one)])
}

/// All four words are declared, so that any pixel stage links.
fn parameter(l: &mut Lifter, number: u32, channels: Channels) {
    for (component, value) in (0..).zip(channels) {
        let exported = &mut l.stage.exported[number as usize];
        if value.is_some() || *exported >> component & 1 == 0 {
            *exported |= u8::from(value.is_some()) << component;
            let value = value.unwrap_or_else(|| l.b.word(0));
            l.output(interpolation::varying(number, component, None), 0, value);
        }
    }
}

fn position(l: &mut Lifter, number: u32, channels: Channels) {
    let Some(extra) = number.checked_sub(1) else {
        let one = l.b.float(1.0);
        let vector = filled(l, channels, one);
        return l.output(Port::built_in(BuiltIn::Position, true), 0, vector);
    };
    let control = l.setting(Setting::VertexOutputs);
    match (MISCELLANY..24).filter(|bit| control >> bit & 1 != 0).nth(extra as usize) {
        Some(MISCELLANY) => miscellany(l, control, channels),
        Some(bit) => distances(l, control, 4 * (bit - FIRST_DISTANCES), channels),
        None => {}
    }
}

fn miscellany(l: &mut Lifter, control: u32, [size, _, indices, _]: Channels) {
    let outputs = [
        (POINT_SIZE, BuiltIn::PointSize, size),
        (LAYER, BuiltIn::Layer, indices.map(|word| field(&mut l.b, word, 0, 13, false))),
        (VIEWPORT, BuiltIn::ViewportIndex, indices.map(|word| field(&mut l.b, word, 16, 4, false))),
    ];
    for (bit, built_in, value) in outputs {
        if let Some(value) = value.filter(|_| control & bit != 0) {
            l.output(Port::built_in(built_in, true), 0, value);
        }
    }
}

fn distances(l: &mut Lifter, control: u32, first: u32, channels: Channels) {
    let exported =
        0x0f * (control >> FIRST_DISTANCES & 1) + 0xf0 * (control >> (FIRST_DISTANCES + 1) & 1);
    let clipped = control & exported;
    // What clips also culls.
    let culled = control >> 8 & exported & !clipped;
    for (number, value) in (first..).zip(channels) {
        for (built_in, set) in [(BuiltIn::ClipDistance, clipped), (BuiltIn::CullDistance, culled)] {
            if set >> number & 1 != 0 {
                let port =
                    Port { array_length: Some(set.count_ones()), ..Port::built_in(built_in, true) };
                let value = value.unwrap_or_else(|| l.b.word(0));
                l.output(port, (set % (1 << number)).count_ones(), value);
            }
        }
    }
}
