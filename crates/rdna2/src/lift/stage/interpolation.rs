//! Attributes, which the guest interpolates in two steps from barycentric coordinates.
//!
//! The host interpolates instead, in the mode of the coordinates that reach the second step. Code
//! that moves them along their derivatives wants a value at an offset. So that it yields that
//! offset, the coordinates stand in as the pixel's own x and y.

use hashbrown::{HashMap, HashSet};
use shaderd_guest::{Failure, Question, Scalar, Stage};
use shaderd_ir::arithmetic::scale;
use shaderd_ir::{BuiltIn, Interpolation, Op, Port, PortKind, Sampling, Type, Value};

use super::Pending;
use crate::decode::{Instruction, Interp, Opcode};
use crate::lift::{Lifted, Lifter, deferred};

/// Fields of `SPI_PS_INPUT_CNTL`.
const PARAMETER: u32 = 0x1f;
const USE_DEFAULT: u32 = 1 << 5;
const FLAT: u32 = 1 << 10;
const POINT_SPRITE: u32 = 1 << 17;
const HALVES: u32 = 1 << 19;
/// What `v_interp_mov_f32` calls the first vertex.
const P0: u8 = 2;
/// A coordinate that is made of more values is not traced.
const MAX_PARTS: usize = 1024;

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Mode {
    pub interpolation: Interpolation,
    pub sampling: Sampling,
}

const FIRST_VERTEX: Mode = Mode { interpolation: Interpolation::Flat, sampling: Sampling::Center };

/// Where one instruction wants its attribute.
#[derive(Clone, Copy)]
struct Read {
    parameter: u32,
    mode: Mode,
    is_moved: bool,
}

#[derive(Default)]
pub(super) struct Plan {
    reads: HashMap<Value, Read>,
    /// How each parameter is declared.
    modes: HashMap<u32, Mode>,
    has_offsets: bool,
}

fn control(l: &mut Lifter, i: Instruction) -> Lifted<u32> {
    let number = u32::from(i.interp().attribute);
    if l.module.stage != Stage::Fragment || number >= 32 {
        return Err(Failure::malformed(format!("the stage has no attribute {number}")));
    }
    Ok(l.recorder.ask_words(Question::Interpolator(number)).map_or(USE_DEFAULT, |words| words[0]))
}

pub(super) fn lift(l: &mut Lifter, i: Instruction) -> Lifted {
    let (fields, control) = (i.interp(), control(l, i)?);
    let is_move = i.opcode == Opcode::Interp(Interp::v_interp_mov_f32);
    let is_difference = is_move && fields.parameter != P0;
    let source = |l: &mut Lifter, index| l.read(i.source(index));
    let value = match (control & (USE_DEFAULT | FLAT), control & POINT_SPRITE != 0) {
        (0, _) | (USE_DEFAULT, true) if is_difference => return Err(each_vertex()),
        (both, _) if both == USE_DEFAULT | FLAT => return Err(each_vertex()),
        _ if is_difference => l.b.word(0),
        (USE_DEFAULT, true) if fields.channel < 2 => {
            let place = l.built_in(BuiltIn::PointCoord);
            l.b.extract(place, fields.channel.into())
        }
        (USE_DEFAULT, _) => {
            let bit = if fields.channel == 3 { 8 } else { 9 };
            l.b.float((control >> bit & 1) as f32)
        }
        (0, _) if control & HALVES != 0 => {
            return Err(Failure::unsupported("16-bit interpolation"));
        }
        (FLAT, _) => l.stage_value(Pending::Interpolated(i), &[]),
        _ if is_move => l.stage_value(Pending::Interpolated(i), &[]),
        _ if i.opcode == Opcode::Interp(Interp::v_interp_p1_f32) => {
            let first = source(l, 0)?;
            let half = l.stage_value(Pending::HalfInterpolated(i), &[first]);
            l.write(i.destination(), half);
            return check_plain(i);
        }
        _ => {
            let operands = [source(l, 1)?, source(l, 0)?];
            l.stage_value(Pending::Interpolated(i), &operands)
        }
    };
    let modifiers = i.result_modifiers();
    let value = match modifiers.omod {
        0 => value,
        omod => scale(&mut l.b, value, [2.0, 4.0, 0.5][usize::from(omod) - 1]),
    };
    let value = if modifiers.clamp { l.b.op(Op::Saturate, &[value]) } else { value };
    l.write(i.destination(), value);
    if is_move { Ok(()) } else { check_plain(i) }
}

fn check_plain(i: Instruction) -> Lifted {
    match i.source_modifiers(0) {
        modifiers if modifiers.abs || modifiers.neg => Err(own_coordinates()),
        _ => Ok(()),
    }
}

fn each_vertex() -> Failure {
    Failure::unsupported("an attribute of the second or third vertex")
}

fn own_coordinates() -> Failure {
    Failure::unsupported(
        "interpolation at coordinates that are not the pixel's or an offset from it",
    )
}

impl Plan {
    pub fn new(l: &mut Lifter, waiting: &[(Value, deferred::Pending)]) -> Lifted<Self> {
        let mut plan = Self::default();
        for &(value, pending) in waiting {
            if let deferred::Pending::Stage(Pending::Interpolated(i)) = pending {
                plan.add(l, i, value).map_err(|failure| i.blame(failure))?;
            }
        }
        Ok(plan)
    }

    fn add(&mut self, l: &mut Lifter, i: Instruction, value: Value) -> Lifted {
        let parameter = control(l, i)? & PARAMETER;
        let (mode, is_moved) = match *l.b.function.operands(value) {
            [first, second] => {
                let [first, second] = [(first, true), (second, false)].map(|it| origins(l, it));
                let mut shared =
                    second.iter().filter(|it| first.iter().any(|other| other.0 == it.0));
                let &(mode, _) = shared.next().ok_or_else(own_coordinates)?;
                if shared.any(|other| other.0 != mode) {
                    return Err(Failure::unsupported("a mode of interpolation that varies"));
                }
                (mode, first.iter().chain(&second).any(|&it| it == (mode, true)))
            }
            _ => (FIRST_VERTEX, false),
        };
        if is_moved && mode.sampling != Sampling::Center {
            return Err(own_coordinates());
        }
        let declared = self.modes.entry(parameter).or_insert(mode);
        if declared.interpolation != mode.interpolation {
            return Err(Failure::unsupported("a parameter that is interpolated in two ways"));
        } else if *declared != mode {
            declared.sampling = Sampling::Center;
        }
        self.has_offsets |= is_moved;
        self.reads.insert(value, Read { parameter, mode, is_moved });
        Ok(())
    }
}

/// The modes of the coordinates that reach a value, and whether a product is added on the way.
fn origins(l: &Lifter, (value, wants_first): (Value, bool)) -> Vec<(Mode, bool)> {
    let function = &*l.b.function;
    let (mut found, mut seen, mut parts) = (Vec::new(), HashSet::new(), vec![(value, false)]);
    while let Some((part, is_moved)) = parts.pop() {
        if !seen.insert((part, is_moved)) {
            continue;
        } else if seen.len() > MAX_PARTS {
            return Vec::new();
        }
        let operands = function.operands(part);
        let (inputs, moves) = match (l.deferred.get(function, part), function[part].op) {
            (Some(deferred::Pending::Stage(Pending::Weight { mode, is_first })), _) => {
                found.extend((is_first == wants_first).then_some((mode, is_moved)));
                continue;
            }
            (Some(deferred::Pending::Stage(Pending::HalfInterpolated(_))), _) | (_, Op::Phi) => {
                (operands, false)
            }
            (_, Op::Select) => (&operands[1..], false),
            (_, Op::Fma) => (&operands[2..], true),
            (_, Op::FAdd) if operands.iter().any(|&term| function[term].op == Op::FMul) => {
                (operands, true)
            }
            _ => continue,
        };
        parts.extend(inputs.iter().map(|&input| (input, is_moved || moves)));
    }
    found
}

pub(super) fn weight(l: &mut Lifter, is_first: bool, is_read: bool) -> Lifted<Value> {
    match (l.stage.interpolation.has_offsets, is_read) {
        (true, _) => Ok(window_position(l, usize::from(!is_first))),
        (false, false) => Ok(l.b.word(0)),
        (false, true) => Err(Failure::unsupported("a barycentric coordinate, used as a number")),
    }
}

fn window_position(l: &mut Lifter, axis: usize) -> Value {
    let position = l.built_in(BuiltIn::FragCoord);
    l.b.extract(position, axis)
}

/// One word that the vertex stage hands to the pixel stage.
pub(super) fn varying(parameter: u32, component: u32, mode: Option<Mode>) -> Port {
    let Mode { interpolation, sampling } = mode
        .unwrap_or(Mode { interpolation: Interpolation::Perspective, sampling: Sampling::Center });
    let kind = PortKind::Varying { location: parameter, component, interpolation, sampling };
    Port {
        kind,
        is_output: mode.is_none(),
        ty: Type::B32,
        scalar: Scalar::Float,
        array_length: None,
    }
}

pub(super) fn finish(l: &mut Lifter, i: Instruction, value: Value) -> Value {
    let Read { parameter, mode, is_moved } = l.stage.interpolation.reads[&value];
    let declared = l.stage.interpolation.modes[&parameter];
    let port = l.module.port(varying(parameter, i.interp().channel.into(), Some(declared)));
    let (op, operand) = match mode.sampling {
        _ if is_moved => {
            let offset = [0, 1].map(|axis| {
                let places = [l.b.function.operands(value)[axis], window_position(l, axis)];
                l.b.op(Op::FSub, &places)
            });
            (Op::InputAtOffset, Some(l.b.vector(&offset)))
        }
        _ if mode == declared => (Op::Input, Some(Value::ABSENT)),
        Sampling::Sample => (Op::InputAtSample, Some(l.built_in(BuiltIn::SampleId))),
        _ => (Op::InputAtCentroid, None),
    };
    l.b.inst(op, Type::B32, port.raw().into(), operand.as_slice())
}
