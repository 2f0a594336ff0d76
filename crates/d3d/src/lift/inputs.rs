//! Input registers. Each is read once, at the top of the shader.
//!
//! Stages are linked by a fixed rule, so that none reads anything of its neighbours: component `c`
//! of register `n` is a float at location `n`, component `c`. Integers travel as their bits.

use std::ops::Range;

use shaderd_guest::{Failure, Feature, RuntimeValue, Scalar, Semantic, Stage};
use shaderd_ir::{BuiltIn, Interpolation, Op, Port, PortId, PortKind, Sampling, Type, Value};

use super::float::reciprocal;
use super::registers::{Components, Number, swizzle};
use super::{Decoded, Lifted, Lifter};
use crate::decode::{Element, Opcode, Operand, Register, SystemValue, bits};

/// How many `v` or `o` registers a stage has.
pub(super) const REGISTERS: u32 = 32;

pub(super) struct Inputs<'a> {
    signature: Vec<Element<'a>>,
    components: [[Option<Component>; 4]; REGISTERS as usize],
    pub ranges: IndexRanges,
}

#[derive(Clone, Copy)]
struct Component {
    value: Value,
    /// Set if the value varies across the pixel, and can be evaluated elsewhere in it.
    interpolated: Option<PortId>,
}

impl<'a> Inputs<'a> {
    pub fn new(signature: Vec<Element<'a>>) -> Self {
        Self { signature, components: Default::default(), ranges: IndexRanges::default() }
    }
}

/// Which registers may be indexed: a bit for each.
#[derive(Default)]
pub(super) struct IndexRanges(u32);

impl IndexRanges {
    pub fn declare(&mut self, first: u32, count: u32) -> Lifted {
        register_number(first.saturating_add(count.max(1) - 1))?;
        (first..first + count).for_each(|register| self.0 |= 1 << register);
        Ok(())
    }

    /// The registers that an index can name. Its constant part need not lie among them.
    pub fn span(&self) -> Range<u32> {
        if self.0 == 0 {
            0..REGISTERS
        } else {
            self.0.trailing_zeros()..REGISTERS - self.0.leading_zeros()
        }
    }
}

pub(super) fn register_number(number: u32) -> Lifted<usize> {
    if number < REGISTERS {
        Ok(number as usize)
    } else {
        Err(Failure::malformed(format!("there is no input or output register {number}")))
    }
}

pub(super) fn varying(
    register: usize,
    component: usize,
    is_output: bool,
    (interpolation, sampling): (Interpolation, Sampling),
) -> Port {
    let kind = PortKind::Varying {
        location: register as u32,
        component: component as u32,
        interpolation,
        sampling,
    };
    Port { kind, is_output, ty: Type::B32, scalar: Scalar::Float, array_length: None }
}

/// The system value that follows the operand of a `_siv` or `_sgv` declaration.
pub(super) fn system_value(i: &Decoded) -> Option<SystemValue> {
    SystemValue::from_repr(bits(i.rest.peek(0)?, 0, 16))
}

impl Lifter<'_, '_> {
    pub fn declare_input(&mut self, i: &Decoded) -> Lifted {
        let operand = &i.operands[0];
        if operand.register != Register::Input {
            return Ok(());
        }
        let register = register_number(operand.number()?)?;
        let mode = interpolation_mode(bits(i.token, 11, 4))?;
        let system = system_value(i);
        if self.module.stage == Stage::Fragment
            && (mode.1 == Sampling::Sample || system == Some(SystemValue::SampleIndex))
        {
            self.module.modes.per_sample = true;
            self.built_in_port(BuiltIn::SampleId, false);
        }
        for component in operand.components() {
            if self.inputs.components[register][component].is_some() {
                continue;
            }
            let generated = system.and_then(|system| self.system_input(system, component));
            self.inputs.components[register][component] =
                Some(match (generated, self.module.stage) {
                    (Some(value), _) => Component { value, interpolated: None },
                    (None, Stage::Vertex) => Component {
                        value: self.attribute(register, component)?,
                        interpolated: None,
                    },
                    (None, Stage::Fragment) => {
                        let port =
                            self.module.ports.push(varying(register, component, false, mode));
                        Component {
                            value: self.load_port(port),
                            interpolated: Some(port).filter(|_| mode.0 != Interpolation::Flat),
                        }
                    }
                    _ => return Err(self.out_of_place()),
                });
        }
        Ok(())
    }

    fn attribute(&mut self, register: usize, component: usize) -> Lifted<Value> {
        let location = register as u32;
        let element = self.inputs.signature.iter().find(|element| element.register == location);
        let element = element.ok_or_else(|| {
            Failure::malformed(format!("v{register} is not in the input signature"))
        })?;
        let is_same = |port: &Port| matches!(port.kind, PortKind::Attribute { location: other, .. } if other == location);
        let port = self.module.ports.position(is_same).unwrap_or_else(|| {
            let semantic = Semantic {
                name: String::from_utf8_lossy(element.name).into_owned(),
                index: element.semantic_index,
            };
            let kind = PortKind::Attribute { location, semantic: Some(semantic) };
            self.module.ports.push(Port {
                kind,
                is_output: false,
                ty: Type::Vec4,
                scalar: element.scalar,
                array_length: None,
            })
        });
        let vector = self.load_port(port);
        Ok(self.b.extract(vector, component))
    }

    /// `None` for a system value that comes to this stage as a plain input.
    fn system_input(&mut self, system: SystemValue, component: usize) -> Option<Value> {
        Some(match (self.module.stage, system) {
            (Stage::Vertex, SystemValue::VertexId) => self.count_in_draw(
                BuiltIn::VertexIndex,
                BuiltIn::BaseVertex,
                RuntimeValue::BaseVertex,
            ),
            (Stage::Vertex, SystemValue::InstanceId) => self.count_in_draw(
                BuiltIn::InstanceIndex,
                BuiltIn::BaseInstance,
                RuntimeValue::BaseInstance,
            ),
            (Stage::Fragment, SystemValue::Position) => {
                let position = self.built_in(BuiltIn::FragCoord);
                let value = self.b.extract(position, component);
                // Direct3D gives clip w itself, Vulkan its reciprocal.
                if component == 3 { reciprocal(&mut self.b, value) } else { value }
            }
            (Stage::Fragment, SystemValue::IsFrontFace) => {
                let is_front = self.built_in(BuiltIn::FrontFacing);
                self.b.mask(is_front)
            }
            (Stage::Fragment, SystemValue::PrimitiveId) => self.built_in(BuiltIn::PrimitiveId),
            (Stage::Fragment, SystemValue::SampleIndex) => self.built_in(BuiltIn::SampleId),
            (Stage::Fragment, SystemValue::RenderTargetArrayIndex) => self.built_in(BuiltIn::Layer),
            (Stage::Fragment, SystemValue::ViewportArrayIndex) => {
                self.built_in(BuiltIn::ViewportIndex)
            }
            _ => return None,
        })
    }

    /// Vulkan's indices start at the draw's base, Direct3D's at 0.
    fn count_in_draw(&mut self, index: BuiltIn, base: BuiltIn, pushed_base: RuntimeValue) -> Value {
        let index = self.built_in(index);
        let base = match self.recorder.has(Feature::DrawParameters) {
            true => self.built_in(base),
            false => self.runtime_value(pushed_base),
        };
        self.b.op(Op::ISub, &[index, base])
    }

    pub fn runtime_value(&mut self, value: RuntimeValue) -> Value {
        self.b.inst(Op::Runtime, Type::B32, value as u64, &[])
    }

    /// An input that is a register type of its own.
    pub fn special_input(&mut self, register: Register) -> Lifted<Components> {
        let value = match (self.module.stage, register) {
            (Stage::Compute, Register::ThreadId) => self.built_in(BuiltIn::GlobalInvocationId),
            (Stage::Compute, Register::ThreadGroupId) => self.built_in(BuiltIn::WorkgroupId),
            (Stage::Compute, Register::ThreadIdInGroup) => {
                self.built_in(BuiltIn::LocalInvocationId)
            }
            (Stage::Compute, Register::ThreadIdInGroupFlattened) => {
                self.built_in(BuiltIn::LocalInvocationIndex)
            }
            (Stage::Fragment, Register::PrimitiveId) => self.built_in(BuiltIn::PrimitiveId),
            (Stage::Fragment, Register::InputCoverage) => self.built_in(BuiltIn::SampleMask),
            (Stage::Fragment, Register::InnerCoverage) => {
                let (covered, one) = (self.built_in(BuiltIn::FullyCovered), self.b.word(1));
                self.b.or_zero(covered, one)
            }
            (_, Register::CycleCounter) => self.b.inst(Op::Clock, Type::Vec2, 0, &[]),
            (_, Register::This | Register::Interface) => {
                return Err(Failure::unsupported("class linkage"));
            }
            (stage, _) => {
                return Err(Failure::malformed(format!(
                    "a {stage} shader cannot read a {register:?} register"
                )));
            }
        };
        let length = self.b.function[value].ty.components();
        Ok([0, 1, 2, 3].map(|component| {
            if component < length || length == 1 {
                self.b.extract(value, component)
            } else {
                self.b.word(0)
            }
        }))
    }

    pub fn built_in_port(&mut self, built_in: BuiltIn, is_output: bool) -> PortId {
        let port = Port::built_in(built_in, is_output);
        self.module
            .ports
            .position(|other| *other == port)
            .unwrap_or_else(|| self.module.ports.push(port))
    }

    fn built_in(&mut self, built_in: BuiltIn) -> Value {
        let port = self.built_in_port(built_in, false);
        self.load_port(port)
    }

    fn load_port(&mut self, id: PortId) -> Value {
        let port = &self.module.ports[id];
        let index = if port.array_length.is_some() { self.b.word(0) } else { Value::ABSENT };
        self.b.inst(Op::Input, port.ty, id.raw().into(), &[index])
    }

    /// A component that was not declared reads as 0.
    pub fn input_value(&mut self, register: usize, component: usize) -> Value {
        self.inputs.components[register][component]
            .map_or_else(|| self.b.word(0), |input| input.value)
    }

    /// Reads a `v` operand through `value_of`. An indexed one selects among all that it can name.
    pub fn read_input(
        &mut self,
        source: &Operand,
        mask: u8,
        value_of: impl Fn(&mut Self, usize, usize) -> Value,
    ) -> Lifted<Components> {
        if !source.indices[0].is_relative() {
            let register = register_number(source.number()?)?;
            return Ok(swizzle(source, mask, |component| value_of(self, register, component)));
        }
        let index = self.index(source, source.indices[0])?;
        Ok(swizzle(source, mask, |component| {
            let zero = self.b.word(0);
            self.inputs.ranges.span().fold(zero, |others, register| {
                let (is_named, value) = (
                    self.b.op_word(Op::IEq, index, register),
                    value_of(self, register as usize, component),
                );
                self.b.select(is_named, value, others)
            })
        }))
    }

    pub fn evaluate_input(&mut self, i: &Decoded) -> Lifted {
        self.only_in(Stage::Fragment)?;
        let [destination, source, location, ..] = &i.operands;
        if source.register != Register::Input {
            return Err(Failure::malformed("only an input register can be evaluated"));
        }
        let (op, location) = match i.opcode {
            Opcode::EvalCentroid => (Op::InputAtCentroid, None),
            Opcode::EvalSampleIndex => {
                (Op::InputAtSample, Some(self.read_scalar(location, Number::Integer)?))
            }
            _ => (Op::InputAtOffset, Some(self.snapped_offset(location)?)),
        };
        let mut values =
            self.read_input(source, destination.mask, |lifter, register, component| match lifter
                .inputs
                .components[register][component]
                .and_then(|input| input.interpolated)
            {
                Some(port) => lifter.b.inst(op, Type::B32, port.raw().into(), location.as_slice()),
                None => lifter.input_value(register, component),
            })?;
        for component in destination.components() {
            values[component] = self.modify(source, values[component], Number::Float)?;
        }
        self.write(i, destination, values)
    }

    /// Each axis counts sixteenths of a pixel, in four signed bits.
    fn snapped_offset(&mut self, source: &Operand) -> Lifted<Value> {
        let offset = self.read(source, 0b11, Number::Integer)?;
        let axes = [offset[0], offset[1]].map(|axis| {
            let steps = self.sign_extend(axis, 4);
            let steps = self.b.op(Op::SToF, &[steps]);
            self.b.op_word(Op::FMul, steps, 0.0625_f32.to_bits())
        });
        Ok(self.b.vector(&axes))
    }

    pub fn sign_extend(&mut self, value: Value, width: u32) -> Value {
        let [offset, width] = [0, width].map(|word| self.b.word(word));
        self.b.op(Op::SBitExtract, &[value, offset, width])
    }
}

fn interpolation_mode(mode: u32) -> Lifted<(Interpolation, Sampling)> {
    Ok(match mode {
        0 | 1 => (Interpolation::Flat, Sampling::Center),
        2 => (Interpolation::Perspective, Sampling::Center),
        3 => (Interpolation::Perspective, Sampling::Centroid),
        4 => (Interpolation::Linear, Sampling::Center),
        5 => (Interpolation::Linear, Sampling::Centroid),
        6 => (Interpolation::Perspective, Sampling::Sample),
        7 => (Interpolation::Linear, Sampling::Sample),
        _ => return Err(Failure::malformed(format!("unknown interpolation mode {mode}"))),
    })
}
