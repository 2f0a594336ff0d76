//! A pixel stage's registers and modes.

use shaderd_guest::Setting;
use shaderd_ir::arithmetic::{insert, reciprocal};
use shaderd_ir::{BuiltIn, DepthBound, Interpolation, Op, Port, Sampling, Type, Value};

use super::Pending;
use super::interpolation::Mode;
use crate::lift::Lifter;

const KILL_ENABLE: u32 = 1 << 6;
const DEPTH_BEFORE_SHADER: u32 = 1 << 12;

/// `PRIM_MASK`, which follows the user registers, stays 0: nothing that it says shows on the host.
pub(super) fn begin(l: &mut Lifter) {
    let (enabled, modes) = (l.setting(Setting::PixelInputs), l.setting(Setting::PixelInputModes));
    let mut values = Vec::new();
    for number in (0..16).filter(|number| enabled >> number & 1 != 0) {
        input(l, number, modes, &mut values);
    }
    (0..).zip(values).for_each(|(register, value)| l.set_vgpr(register, value));

    let control = l.setting(Setting::PixelOutputs);
    l.stage.killed = (control & KILL_ENABLE != 0).then(|| l.b.variable(Type::Bool));
    l.module.modes.early_fragment_tests = control & DEPTH_BEFORE_SHADER != 0;
    l.module.modes.depth_bound = match (control & 1, control >> 13 & 3) {
        (1, 1) => Some(DepthBound::LessOrEqual),
        (1, 2) => Some(DepthBound::GreaterOrEqual),
        _ => None,
    };
    // The position is that of the sample.
    if modes >> 16 & 3 == 2 && enabled & 0x300 != 0 {
        l.module.modes.per_sample = true;
        l.module.port(Port::built_in(BuiltIn::SampleId, false));
    }
}

/// Appends the registers of one bit of `SPI_PS_INPUT_ADDR`.
fn input(l: &mut Lifter, number: usize, modes: u32, values: &mut Vec<Value>) {
    const UPPER_LEFT_CORNER: u32 = 1 << 20;
    const INTEGER_FACE: u32 = 1 << 24;
    let position = |l: &mut Lifter, axis| {
        let vector = l.built_in(BuiltIn::FragCoord);
        l.b.extract(vector, axis)
    };
    let value = match number {
        0..=2 | 4..=6 => {
            let mode = Mode {
                interpolation: [Interpolation::Perspective, Interpolation::Linear][number / 4],
                sampling: [Sampling::Sample, Sampling::Center, Sampling::Centroid][number % 4],
            };
            let weights = [true, false].map(|is_first| Pending::Weight { mode, is_first });
            return values.extend(weights.map(|weight| l.stage_value(weight, &[])));
        }
        3 => {
            values.extend([l.stage_value(Pending::Missing("pull_model"), &[]); 2]);
            position(l, 3)
        }
        7 => l.stage_value(Pending::Missing("line_stipple"), &[]),
        8 | 9 if modes & UPPER_LEFT_CORNER != 0 => {
            let centre = position(l, number - 8);
            l.b.op_word(Op::FSub, centre, 0.5_f32.to_bits())
        }
        8..=10 => position(l, number - 8),
        11 => {
            let inverse = position(l, 3);
            reciprocal(&mut l.b, inverse)
        }
        12 => {
            let faces =
                if modes & INTEGER_FACE != 0 { [1, 0] } else { [1.0, -1.0].map(f32::to_bits) };
            let (is_front, [front, back]) =
                (l.built_in(BuiltIn::FrontFacing), faces.map(|bits| l.b.word(bits)));
            l.b.select(is_front, front, back)
        }
        13 => l.stage_value(Pending::Ancillary, &[]),
        14 => l.built_in(BuiltIn::SampleMask),
        _ => {
            let [x, y] = [0, 1].map(|axis| {
                let centre = position(l, axis);
                l.b.op(Op::FToU, &[centre])
            });
            insert(&mut l.b, x, y, 16, 16)
        }
    };
    values.push(value);
}

/// Only the fields that are read: the sample's number makes the host run the stage once a sample.
pub(super) fn ancillary(l: &mut Lifter, demand: u32) -> Value {
    let mut word = l.b.word(0);
    for (built_in, first, count) in [(BuiltIn::SampleId, 8, 4), (BuiltIn::Layer, 16, 13)] {
        if demand >> first & ((1 << count) - 1) != 0 {
            let value = l.built_in(built_in);
            word = insert(&mut l.b, word, value, first, count);
        }
    }
    word
}
