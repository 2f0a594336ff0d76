//! Indexable temporaries, and the immediate constant buffer.

use hashbrown::HashMap;
use shaderd_direct3d::views::table_word;
use shaderd_guest::Failure;
use shaderd_ir::{Builder, Op, Resource, ResourceId, Value};

use super::registers::{Components, MAX_VECTORS, Place, swizzle, undeclared};
use super::{Lifted, Lifter};
use crate::decode::{Operand, Tokens};

#[derive(Default)]
pub(super) struct Arrays {
    declared: HashMap<u32, Array>,
    vectors: u32,
    immediate_constants: Option<Array>,
}

impl Arrays {
    /// Each phase of a hull shader has its own indexable temporaries.
    pub fn forget(&mut self) {
        self.declared.clear();
        self.vectors = 0;
    }
}

/// Vectors kept as one array per component, so that each gets its own type and unused ones vanish.
/// Each array has one element more, which takes the accesses that are out of range.
#[derive(Clone, Copy)]
pub(super) struct Array {
    pub columns: [ResourceId; 4],
    length: u32,
}

impl Array {
    /// The element that an index names, or else the spare one.
    fn or_spare(self, b: &mut Builder, index: Value) -> Value {
        b.op_word(Op::UMin, index, self.length)
    }
}

impl Lifter<'_, '_> {
    pub fn declare_array(&mut self, number: u32, length: u32) -> Lifted {
        // Each phase of a hull shader can declare as many again.
        self.spend(64)?;
        self.arrays.vectors = self.arrays.vectors.saturating_add(length.max(1));
        if self.arrays.vectors > MAX_VECTORS {
            return Err(Failure::malformed(format!(
                "indexable temporaries hold more than {MAX_VECTORS} vectors"
            )));
        }
        let columns =
            [(); 4].map(|()| self.module.resources.push(Resource::Local { words: length + 1 }));
        self.arrays.declared.insert(number, Array { columns, length });
        Ok(())
    }

    pub fn declare_immediate_constants(&mut self, words: Tokens) -> Lifted {
        let length = words.len() as u32 / 4;
        if length > MAX_VECTORS || self.arrays.immediate_constants.is_some() {
            return Err(Failure::malformed(format!(
                "there can be one immediate constant buffer, of up to {MAX_VECTORS} vectors"
            )));
        }
        let columns = [0, 1, 2, 3].map(|component| {
            let column = words.iter().skip(component).step_by(4).take(length as usize);
            self.module.resources.push(Resource::Table(column.chain([0]).collect()))
        });
        self.arrays.immediate_constants = Some(Array { columns, length });
        Ok(())
    }

    fn array_element(&mut self, operand: &Operand) -> Lifted<(Array, Value)> {
        let number = operand.number()?;
        let array = *self
            .arrays
            .declared
            .get(&number)
            .ok_or_else(|| undeclared(format_args!("x{number}")))?;
        Ok((array, self.index(operand, operand.indices[1])?))
    }

    pub fn locate_element(&mut self, destination: &Operand) -> Lifted<Place> {
        let (array, index) = self.array_element(destination)?;
        Ok(Place::Element(array, array.or_spare(&mut self.b, index)))
    }

    pub fn read_array(&mut self, source: &Operand, mask: u8) -> Lifted<Components> {
        let (array, index) = self.array_element(source)?;
        let inside = self.b.op_word(Op::ULt, index, array.length);
        let index = self.b.op_word(Op::Confine, index, array.length.saturating_sub(1));
        Ok(swizzle(source, mask, |component| {
            let handle = self.b.handle(array.columns[component]);
            let word = self.b.op(Op::Load, &[handle, index]);
            self.b.or_zero(inside, word)
        }))
    }

    pub fn read_immediate_constants(&mut self, source: &Operand, mask: u8) -> Lifted<Components> {
        let array = self.arrays.immediate_constants.ok_or_else(|| undeclared("icb"))?;
        let index = self.index(source, source.indices[0])?;
        let index = array.or_spare(&mut self.b, index);
        Ok(swizzle(source, mask, |component| {
            table_word(&mut self.b, &self.module, array.columns[component], index)
        }))
    }
}
