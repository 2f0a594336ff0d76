//! Reads and writes operands.

use std::ops::Range;

use shaderd_direct3d::views::constant_address;
use shaderd_guest::Failure;
use shaderd_ir::{Op, Type, Value, Variable};

use super::arrays::Array;
use super::{Decoded, Lifted, Lifter};
use crate::decode::{Index, Operand, Register, components};

/// Direct3D's limit on temporaries, and on indexable ones.
pub(super) const MAX_VECTORS: u32 = 4096;

/// A value for each component in some mask.
pub(super) type Components = [Value; 4];
pub(super) const NO_COMPONENTS: Components = [Value::ABSENT; 4];

/// How a source's modifiers read it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Number {
    Float,
    Integer,
}

/// Where a destination is, with its index computed.
pub(super) enum Place {
    Nowhere,
    Variables([Variable; 4]),
    Element(Array, Value),
    /// The output register that the value names, among these.
    AnyOutput(Range<u32>, Value),
}

impl Lifter<'_, '_> {
    /// The components of a source that `mask` selects, swizzled and modified.
    #[inline]
    pub fn read(&mut self, source: &Operand, mask: u8, number: Number) -> Lifted<Components> {
        let mut values = match source.register {
            Register::Temp => self.read_temp(source, mask)?,
            _ => self.read_bits(source, mask)?,
        };
        if source.negate || source.absolute {
            for component in components(mask) {
                values[component] = self.modify(source, values[component], number)?;
            }
        }
        Ok(values)
    }

    pub fn read_scalar(&mut self, source: &Operand, number: Number) -> Lifted<Value> {
        Ok(self.read(source, 1, number)?[0])
    }

    /// The first `count` components of a source, as one value.
    pub fn read_vector(&mut self, source: &Operand, count: usize, number: Number) -> Lifted<Value> {
        let values = self.read(source, (1 << count) - 1, number)?;
        Ok(self.b.vector(&values[..count]))
    }

    pub fn modify(&mut self, source: &Operand, mut value: Value, number: Number) -> Lifted<Value> {
        if source.absolute {
            if number == Number::Integer {
                return Err(Failure::malformed("an integer operand cannot take an absolute value"));
            }
            value = self.b.op(Op::FAbs, &[value]);
        }
        let negate = if number == Number::Float { Op::FNeg } else { Op::INeg };
        Ok(if source.negate { self.b.op(negate, &[value]) } else { value })
    }

    #[inline]
    fn read_temp(&mut self, source: &Operand, mask: u8) -> Lifted<Components> {
        let (variables, mut values) = (self.temp(source)?, NO_COMPONENTS);
        for index in components(mask) {
            values[index] = self.b.read(variables[source.swizzled(index)]);
        }
        Ok(values)
    }

    /// Like [`Self::read`], without the modifiers.
    pub fn read_bits(&mut self, source: &Operand, mask: u8) -> Lifted<Components> {
        let values = match source.register {
            Register::Immediate32 | Register::Immediate64 => {
                swizzle(source, mask, |component| self.b.word(source.immediate[component]))
            }
            Register::Temp => self.read_temp(source, mask)?,
            Register::This => self.read_this(source, mask)?,
            Register::ConstantBuffer => {
                let vector = self.constant_vector(source)?;
                swizzle(source, mask, |component| self.b.extract(vector, component))
            }
            Register::IndexableTemp => self.read_array(source, mask)?,
            Register::ImmediateConstantBuffer => self.read_immediate_constants(source, mask)?,
            Register::Input if !self.has_primitives() => self.read_input(
                source,
                mask,
                (source.indices[0], self.inputs.ranges),
                Self::input_value,
            )?,
            register => match self.word_kind(register) {
                Some(kind) => self.read_primitive_input(source, mask, kind)?,
                None => {
                    let values = self.special_input(register)?;
                    swizzle(source, mask, |component| values[component])
                }
            },
        };
        Ok(values)
    }

    pub fn index(&mut self, operand: &Operand, index: Index) -> Lifted<Value> {
        let Some(relative) = operand.relative(index)? else { return Ok(self.b.word(index.offset)) };
        let base = self.read_scalar(&relative, Number::Integer)?;
        Ok(self.b.op_word(Op::IAdd, base, index.offset))
    }

    #[inline]
    fn temp(&mut self, operand: &Operand) -> Lifted<[Variable; 4]> {
        let number = operand.number()?;
        match self.temps.get(number as usize) {
            Some(&variables) => Ok(variables),
            None => self.add_temps(number),
        }
    }

    fn add_temps(&mut self, last: u32) -> Lifted<[Variable; 4]> {
        if last >= MAX_VECTORS {
            return Err(Failure::malformed(format!("there is no r{last}")));
        }
        let variables = || [(); 4].map(|()| self.b.variable(Type::B32));
        self.temps.resize_with(last as usize + 1, variables);
        Ok(self.temps[last as usize])
    }

    fn constant_vector(&mut self, source: &Operand) -> Lifted<Value> {
        let (source, row) = match source.indices[0].is_relative() {
            true => (&self.whole_range(source, Default::default())?, 2),
            false => (source, 1 + usize::from(self.views.has_ranges)),
        };
        let buffer = self.constant_buffer(source)?;
        let index = self.index(source, source.indices[row])?;
        let resource = &mut self.module.resources[buffer];
        let Some(index) = constant_address(&mut self.b, self.recorder, resource, index) else {
            return Ok(self.b.word(0));
        };
        let handle = self.handle(buffer, source)?;
        Ok(self.b.inst(Op::Fetch, Type::Vec4, 0, &[handle, index, Value::ABSENT, Value::ABSENT]))
    }

    /// Writes the destination's components, saturated if the instruction says so.
    #[inline]
    pub fn write(&mut self, i: &Decoded, destination: &Operand, values: Components) -> Lifted {
        let place = self.locate(destination)?;
        self.write_at(i, destination, place, values);
        Ok(())
    }

    pub fn write_at(
        &mut self,
        i: &Decoded,
        destination: &Operand,
        place: Place,
        mut values: Components,
    ) {
        if i.saturates() {
            destination.components().for_each(|component| {
                values[component] = self.b.op(Op::Saturate, &[values[component]])
            });
        }
        self.store(place, destination.mask, values);
    }

    /// Writes a result to the first operand, through the swizzle of the resource that gave it.
    pub fn write_swizzled(
        &mut self,
        i: &Decoded,
        resource: &Operand,
        mut component: impl FnMut(&mut Self, usize) -> Value,
    ) -> Lifted {
        let values = swizzle(resource, i.operands[0].mask, |index| component(self, index));
        self.write(i, &i.operands[0], values)
    }

    #[inline]
    pub fn locate(&mut self, destination: &Operand) -> Lifted<Place> {
        Ok(match destination.register {
            Register::Null => Place::Nowhere,
            Register::Temp => Place::Variables(self.temp(destination)?),
            Register::IndexableTemp => self.locate_element(destination)?,
            _ => self.locate_output(destination)?,
        })
    }

    pub fn store(&mut self, place: Place, mask: u8, values: Components) {
        match place {
            Place::Nowhere => {}
            Place::Variables(variables) => components(mask)
                .for_each(|component| self.b.write(variables[component], values[component])),
            Place::Element(array, index) => components(mask).for_each(|component| {
                let handle = self.b.handle(array.columns[component]);
                self.b.op(Op::Store, &[handle, index, values[component]]);
            }),
            Place::AnyOutput(registers, index) => {
                self.store_any_output(registers, index, mask, values)
            }
        }
    }
}

/// Applies an operand's swizzle, asking for each component of the register at most once.
pub(super) fn swizzle(
    operand: &Operand,
    mask: u8,
    mut component: impl FnMut(usize) -> Value,
) -> Components {
    let mut known = [None; 4];
    let mut values = NO_COMPONENTS;
    for index in components(mask) {
        let source = operand.swizzled(index);
        values[index] = *known[source].get_or_insert_with(|| component(source));
    }
    values
}

pub(super) fn undeclared(name: impl std::fmt::Display) -> Failure {
    Failure::malformed(format!("{name} is not declared"))
}
