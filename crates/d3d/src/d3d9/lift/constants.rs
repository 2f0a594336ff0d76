//! The application's constants, which a shader's own definitions override.

use shaderd_guest::{Class, Descriptor, Failure, Feature, Slot};
use shaderd_ir::{Op, Resource, ResourceId, Type, Value};

use super::math::clamp;
use super::{Lifted, Lifter, Vector};
use crate::decode::components;

/// The `c` registers of a hardware device. Software vertex processing has more.
const HARDWARE_FLOATS: u32 = 256;
/// What a uniform buffer can hold on most devices.
const MAX_FLOATS: u32 = 4096;
/// With more definitions than this, tables are cheaper than comparing an index with each.
const FEW_DEFINITIONS: usize = 8;

/// The uniform buffers, numbered as their slots are.
#[derive(Clone, Copy)]
pub(super) enum Buffer {
    Floats,
    Integers,
    /// A word each.
    Bools,
    FixedFunction,
}

#[derive(Default)]
pub(super) struct Constants {
    buffers: [Option<ResourceId>; 4],
    definitions: Option<Definitions>,
}

/// The `def` values from the lowest register to the highest, and then one that is not defined.
#[derive(Clone, Copy)]
struct Definitions {
    first: u32,
    length: u32,
    is_defined: ResourceId,
    columns: [ResourceId; 4],
}

impl Lifter<'_, '_> {
    /// The vector at `index` of a buffer that has at least `length`.
    fn fetch(&mut self, buffer: Buffer, index: Value, length: u32) -> Value {
        let id = *self.constants.buffers[buffer as usize].get_or_insert_with(|| {
            let slot = Slot::new(Class::ConstantBuffer, buffer as u32);
            self.module
                .resources
                .push(Resource::at_slot(slot, Descriptor::UniformBuffer { size: 0 }))
        });
        if let Resource::Bound { descriptor: Descriptor::UniformBuffer { size }, .. } =
            &mut self.module.resources[id]
        {
            *size = (16 * length).max(*size);
        }
        let handle = self.b.handle(id);
        self.b.inst(Op::Fetch, Type::Vec4, 0, &[handle, index, Value::ABSENT, Value::ABSENT])
    }

    pub fn row(&mut self, buffer: Buffer, row: u32) -> Vector {
        let index = self.b.word(row);
        let vector = self.fetch(buffer, index, row + 1);
        self.split(vector)
    }

    pub fn split(&mut self, vector: Value) -> Vector {
        [0, 1, 2, 3].map(|axis| self.b.extract(vector, axis))
    }

    /// With an `index`, that names the register and `number` is only its constant part.
    pub fn float_constant(
        &mut self,
        number: u32,
        index: Option<Value>,
        mask: u8,
    ) -> Lifted<Vector> {
        let mut values = match (index, self.declared.floats.get(&number)) {
            (None, Some(words)) => words.map(|word| self.b.word(word)),
            _ if number >= MAX_FLOATS => {
                return Err(Failure::limit(format!("c{number} is past c{}", MAX_FLOATS - 1)));
            }
            (None, None) => self.row(Buffer::Floats, number),
            (Some(index), _) => self.indexed_constant(number, index, mask),
        };
        if self.version.is_ps_1_x() {
            components(mask).for_each(|axis| values[axis] = clamp(&mut self.b, values[axis], 1.0));
        }
        Ok(values)
    }

    /// Past the buffer that is bound, or before it, a register reads as 0.
    fn indexed_constant(&mut self, base: u32, index: Value, mask: u8) -> Vector {
        let reaches_far = base >= HARDWARE_FLOATS || self.recorder.has(Feature::RobustBuffers);
        // The clamp keeps a negative index from wrapping round once it is in bytes.
        let clamped = self.b.op_word(Op::UMin, index, MAX_FLOATS);
        let length = if reaches_far { MAX_FLOATS } else { HARDWARE_FLOATS };
        let vector = self.fetch(Buffer::Floats, clamped, length);
        let mut values = self.split(vector);

        if self.declared.floats.len() <= FEW_DEFINITIONS {
            for (&number, words) in &self.declared.floats {
                let is_named = self.b.op_word(Op::IEq, index, number);
                for axis in components(mask) {
                    let defined = self.b.word(words[axis]);
                    values[axis] = self.b.select(is_named, defined, values[axis]);
                }
            }
            return values;
        }
        let tables = self.constants.definitions.unwrap_or_else(|| self.tabulate_definitions());
        let place = self.b.op_word(Op::ISub, index, tables.first);
        let place = self.b.op_word(Op::UMin, place, tables.length);
        let flag = self.table_entry(tables.is_defined, place);
        let is_defined = self.b.op_word(Op::INe, flag, 0);
        for axis in components(mask) {
            let defined = self.table_entry(tables.columns[axis], place);
            values[axis] = self.b.select(is_defined, defined, values[axis]);
        }
        values
    }

    fn tabulate_definitions(&mut self) -> Definitions {
        let floats = &self.declared.floats;
        let [first, last] = [floats.keys().next(), floats.keys().next_back()]
            .map(|number| number.copied().unwrap_or_default());
        let mut table = |entry: &dyn Fn(&[u32; 4]) -> u32| {
            let entries = (first..=last + 1).map(|number| floats.get(&number).map_or(0, entry));
            self.module.resources.push(Resource::Table(entries.collect()))
        };
        *self.constants.definitions.insert(Definitions {
            first,
            length: last + 1 - first,
            is_defined: table(&|_| 1),
            columns: [0, 1, 2, 3].map(|axis| table(&|words| words[axis])),
        })
    }

    fn table_entry(&mut self, table: ResourceId, place: Value) -> Value {
        let handle = self.b.handle(table);
        self.b.op(Op::Fetch, &[handle, place, Value::ABSENT, Value::ABSENT])
    }

    pub fn integer_constant(&mut self, number: u32) -> Vector {
        match self.declared.integers.get(&number) {
            Some(words) => words.map(|word| self.b.word(word)),
            None => self.row(Buffer::Integers, number),
        }
    }

    pub fn bool_constant(&mut self, number: u32) -> Value {
        if let Some(&value) = self.declared.bools.get(&number) {
            return self.b.bool(value);
        }
        let word = self.row(Buffer::Bools, number / 4)[number as usize % 4];
        self.b.op_word(Op::INe, word, 0)
    }
}
