//! Reads and writes operands.

use std::ops::Range;

use hashbrown::HashMap;
use shaderd_direct3d::views::{constant_address, table_word};
use shaderd_guest::Failure;
use shaderd_ir::{Builder, Op, Resource, ResourceId, Type, Value, Variable};

use super::{Decoded, Lifted, Lifter};
use crate::decode::{Index, Operand, Register, Tokens, components};

/// Direct3D's limit on temporaries, and on indexable ones.
const MAX_VECTORS: u32 = 4096;

/// A value for each component in some mask.
pub(super) type Components = [Value; 4];
pub(super) const NO_COMPONENTS: Components = [Value::ABSENT; 4];

/// How a source's modifiers read it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Number {
    Float,
    Integer,
}

/// The registers that a shader has to itself.
#[derive(Default)]
pub(super) struct Storage {
    temps: Vec<[Variable; 4]>,
    arrays: HashMap<u32, Array>,
    array_vectors: u32,
    immediate_constants: Option<Array>,
}

impl Storage {
    /// Each phase of a hull shader has its own.
    pub fn forget_arrays(&mut self) {
        self.arrays.clear();
        self.array_vectors = 0;
    }
}

/// Vectors kept as one array per component, so that each gets its own type and unused ones vanish.
/// Each array has one element more, which takes the accesses that are out of range.
#[derive(Clone, Copy)]
pub(super) struct Array {
    columns: [ResourceId; 4],
    length: u32,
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
    pub fn declare_array(&mut self, number: u32, length: u32) -> Lifted {
        // Each phase of a hull shader can declare as many again.
        self.spend(64)?;
        self.storage.array_vectors = self.storage.array_vectors.saturating_add(length.max(1));
        if self.storage.array_vectors > MAX_VECTORS {
            return Err(Failure::malformed(format!(
                "indexable temporaries hold more than {MAX_VECTORS} vectors"
            )));
        }
        let columns =
            [(); 4].map(|()| self.module.resources.push(Resource::Local { words: length + 1 }));
        self.storage.arrays.insert(number, Array { columns, length });
        Ok(())
    }

    pub fn declare_immediate_constants(&mut self, words: Tokens) -> Lifted {
        let length = words.len() as u32 / 4;
        if length > MAX_VECTORS || self.storage.immediate_constants.is_some() {
            return Err(Failure::malformed(format!(
                "there can be one immediate constant buffer, of up to {MAX_VECTORS} vectors"
            )));
        }
        let columns = [0, 1, 2, 3].map(|component| {
            let column = words.iter().skip(component).step_by(4).take(length as usize);
            self.module.resources.push(Resource::Table(column.chain([0]).collect()))
        });
        self.storage.immediate_constants = Some(Array { columns, length });
        Ok(())
    }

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
            Register::IndexableTemp => {
                let (array, index) = self.array_element(source)?;
                let (inside, index) = array.confine(&mut self.b, index);
                swizzle(source, mask, |component| {
                    let handle = self.b.handle(array.columns[component]);
                    let word = self.b.op(Op::Load, &[handle, index]);
                    self.b.or_zero(inside, word)
                })
            }
            Register::ImmediateConstantBuffer => {
                let array = self.storage.immediate_constants.ok_or_else(|| undeclared("icb"))?;
                let index = self.index(source, source.indices[0])?;
                let (_, index) = array.confine(&mut self.b, index);
                swizzle(source, mask, |component| {
                    table_word(&mut self.b, &self.module, array.columns[component], index)
                })
            }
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
        match self.storage.temps.get(number as usize) {
            Some(&variables) => Ok(variables),
            None => self.add_temps(number),
        }
    }

    fn add_temps(&mut self, last: u32) -> Lifted<[Variable; 4]> {
        if last >= MAX_VECTORS {
            return Err(Failure::malformed(format!("there is no r{last}")));
        }
        let variables = || [(); 4].map(|()| self.b.variable(Type::B32));
        self.storage.temps.resize_with(last as usize + 1, variables);
        Ok(self.storage.temps[last as usize])
    }

    fn array_element(&mut self, operand: &Operand) -> Lifted<(Array, Value)> {
        let number = operand.number()?;
        let array = *self
            .storage
            .arrays
            .get(&number)
            .ok_or_else(|| undeclared(format_args!("x{number}")))?;
        Ok((array, self.index(operand, operand.indices[1])?))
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
            Register::IndexableTemp => {
                let (array, index) = self.array_element(destination)?;
                Place::Element(array, array.confine(&mut self.b, index).1)
            }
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

impl Array {
    /// Whether the index is in range, and the element to use.
    fn confine(self, b: &mut Builder, index: Value) -> (Value, Value) {
        (b.op_word(Op::ULt, index, self.length), b.op_word(Op::UMin, index, self.length))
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
