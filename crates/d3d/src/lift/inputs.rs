//! Input registers. Those that a stage has once are read at the top of the shader.

use std::ops::Range;

use shaderd_direct3d::link::{
    REGISTERS, interpolation_mode, pixel_centre, register_number, snapped_offset, varying,
};
use shaderd_guest::{Failure, Stage};
use shaderd_ir::{BuiltIn, Function, Interpolation, Op, PortId, Sampling, Type, Value};

use super::registers::{Components, Number, swizzle};
use super::{Decoded, Lifted, Lifter};
use crate::decode::{Element, Index, Opcode, Operand, Register, SystemValue, bits};

pub(super) struct Inputs<'a> {
    pub signature: Vec<Element<'a>>,
    components: [[Option<Component>; 4]; REGISTERS as usize],
    pub ranges: IndexRanges,
    /// The register of a position that is not taken at each sample.
    pixel_position: Option<usize>,
}

#[derive(Clone, Copy)]
struct Component {
    value: Value,
    /// Set if the value varies across the pixel, and can be evaluated elsewhere in it.
    interpolated: Option<PortId>,
}

impl<'a> Inputs<'a> {
    pub fn new(signature: Vec<Element<'a>>) -> Self {
        Self {
            signature,
            components: Default::default(),
            ranges: IndexRanges::default(),
            pixel_position: None,
        }
    }
}

/// Which registers may be indexed: a bit for each.
#[derive(Clone, Copy, Default)]
pub(super) struct IndexRanges(u32);

impl IndexRanges {
    pub fn declare(&mut self, first: u32, count: u32) -> Lifted {
        register_number(first.saturating_add(count.max(1) - 1))?;
        (first..first + count).for_each(|register| self.0 |= 1 << register);
        Ok(())
    }

    /// The registers that an index can name. Its constant part need not lie among them.
    pub fn reach(self, function: &Function, index: Value) -> Range<u32> {
        match function.bits(index).map(|index| index as u32) {
            Some(index) => index.min(REGISTERS)..index.saturating_add(1).min(REGISTERS),
            None if self.0 == 0 => 0..REGISTERS,
            None => self.0.trailing_zeros()..REGISTERS - self.0.leading_zeros(),
        }
    }
}

/// The system value that follows the operand of a `_siv` or `_sgv` declaration.
pub(super) fn system_value(i: &Decoded) -> Option<SystemValue> {
    SystemValue::from_repr(bits(i.rest.peek(0)?, 0, 16))
}

impl Lifter<'_, '_> {
    pub fn declare_input(&mut self, i: &Decoded) -> Lifted {
        let operand = &i.operands[0];
        if self.has_primitives() {
            return self.declare_primitive_input(i);
        } else if operand.register != Register::Input {
            return Ok(());
        }
        let register = register_number(operand.number()?)?;
        let mode = interpolation_mode(bits(i.token, 11, 4))?;
        let system = system_value(i);
        if self.module.stage == Stage::Fragment
            && (mode.1 == Sampling::Sample || system == Some(SystemValue::SampleIndex))
        {
            self.module.modes.per_sample = true;
            self.linker().built_in_port(BuiltIn::SampleId, false);
        } else if system == Some(SystemValue::Position) {
            self.inputs.pixel_position = Some(register);
        }
        for component in operand.components() {
            if self.inputs.components[register][component].is_some() {
                continue;
            }
            let generated = system.and_then(|system| self.linker().system_input(system, component));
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
                            value: self.linker().load(port),
                            interpolated: Some(port).filter(|_| mode.0 != Interpolation::Flat),
                        }
                    }
                    _ => return Err(self.out_of_place()),
                });
        }
        Ok(())
    }

    pub fn centre_position(&mut self) {
        let Some(register) = self.inputs.pixel_position.filter(|_| self.module.modes.per_sample)
        else {
            return;
        };
        for axis in self.inputs.components[register][..2].iter_mut().flatten() {
            axis.value = pixel_centre(&mut self.b, axis.value);
        }
    }

    fn attribute(&mut self, register: usize, component: usize) -> Lifted<Value> {
        let element = self.inputs.signature.iter().find(|it| it.register == register as u32);
        let element = *element.ok_or_else(|| {
            Failure::malformed(format!("v{register} is not in the input signature"))
        })?;
        Ok(self.linker().attribute(&element, component))
    }

    /// A component that was not declared reads as 0.
    pub fn input_value(&mut self, register: usize, component: usize) -> Value {
        self.inputs.components[register][component]
            .map_or_else(|| self.b.word(0), |input| input.value)
    }

    /// Reads the register that `index` names, through `value_of`. A relative index selects among
    /// all that it can name.
    pub fn read_input(
        &mut self,
        source: &Operand,
        mask: u8,
        (index, ranges): (Index, IndexRanges),
        value_of: impl Fn(&mut Self, usize, usize) -> Value,
    ) -> Lifted<Components> {
        if !index.is_relative() {
            let register = register_number(index.offset)?;
            return Ok(swizzle(source, mask, |component| value_of(self, register, component)));
        }
        let index = self.index(source, index)?;
        Ok(swizzle(source, mask, |component| {
            let zero = self.b.word(0);
            ranges.reach(self.b.function, index).fold(zero, |others, register| {
                let is_named = self.b.op_word(Op::IEq, index, register);
                let value = value_of(self, register as usize, component);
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
            _ => {
                let steps = self.read(location, 0b11, Number::Integer)?;
                (Op::InputAtOffset, Some(snapped_offset(&mut self.b, [steps[0], steps[1]])))
            }
        };
        let evaluate = |l: &mut Self, register: usize, component: usize| match l.inputs.components
            [register][component]
            .and_then(|input| input.interpolated)
        {
            Some(port) => l.b.inst(op, Type::B32, port.raw().into(), location.as_slice()),
            None => l.input_value(register, component),
        };
        let index = (source.indices[0], self.inputs.ranges);
        let mut values = self.read_input(source, destination.mask, index, evaluate)?;
        for component in destination.components() {
            values[component] = self.modify(source, values[component], Number::Float)?;
        }
        self.write(i, destination, values)
    }
}
