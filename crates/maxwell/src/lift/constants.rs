//! Constant buffers.

use shaderd_guest::{Class, Descriptor, Failure, Slot};
use shaderd_ir::{Block, Op, Resource, ResourceId, Type, Value};

use super::{Lifted, Lifter};

const SLOTS: usize = 18;
pub(super) const MAX_BYTES: u32 = 1 << 16;

#[derive(Default)]
pub(super) struct Constants {
    buffers: [Option<ResourceId>; SLOTS],
    /// Vectors that were fetched lately, so that most words cost no new instruction.
    pub recent: [Option<Fetched>; 16],
}

#[derive(Clone, Copy)]
pub(super) struct Fetched {
    /// The slot, and the vector's index.
    source: (u32, u32),
    block: Block,
    vector: Value,
    words: [Option<Value>; 4],
}

impl Lifter<'_, '_> {
    /// The handle of a constant buffer, of which at least `bytes` may be read.
    pub fn constant_buffer(&mut self, slot: u32, bytes: u32) -> Lifted<Value> {
        let known = self.constants.buffers.get_mut(slot as usize);
        let known = known
            .ok_or_else(|| Failure::malformed(format!("there is no constant buffer {slot}")))?;
        let empty = Resource::at_slot(
            Slot::new(Class::ConstantBuffer, slot),
            Descriptor::UniformBuffer { size: 16 },
        );
        let id = *known.get_or_insert_with(|| self.module.resources.push(empty));
        if let Resource::Bound { descriptor: Descriptor::UniformBuffer { size }, .. } =
            &mut self.module.resources[id]
        {
            *size = bytes.min(MAX_BYTES).next_multiple_of(16).max(*size);
        }
        Ok(self.b.handle(id))
    }

    /// The word at a byte offset.
    pub fn constant_word(&mut self, slot: u32, offset: u32) -> Lifted<Value> {
        if offset >= MAX_BYTES {
            return Ok(self.b.word(0));
        }
        let (source, block) = ((slot, offset / 16), self.b.block());
        let line = (5 * slot + source.1) as usize % self.constants.recent.len();
        let mut fetched = match self.constants.recent[line] {
            Some(known) if (known.source, known.block) == (source, block) => known,
            _ => {
                let (handle, index) =
                    (self.constant_buffer(slot, offset + 1)?, self.b.word(source.1));
                let vector = self.b.inst(
                    Op::Fetch,
                    Type::Vec4,
                    0,
                    &[handle, index, Value::ABSENT, Value::ABSENT],
                );
                Fetched { source, block, vector, words: [None; 4] }
            }
        };
        let component = offset as usize / 4 % 4;
        let word = *fetched.words[component]
            .get_or_insert_with(|| self.b.extract(fetched.vector, component));
        self.constants.recent[line] = Some(fetched);
        Ok(word)
    }

    /// The slot and byte offset that a value was read from, if it is a [`Self::constant_word`].
    pub fn as_constant_word(&self, value: Value) -> Option<(u32, u32)> {
        let function = &*self.b.function;
        let vector =
            *function.operands(value).first().filter(|_| function[value].op == Op::Extract)?;
        let (Op::Fetch, &[handle, index, ..]) = (function[vector].op, function.operands(vector))
        else {
            return None;
        };
        let slot =
            self.constants.buffers.iter().position(|&id| id == Some(function.resource(handle)))?;
        let offset = u32::try_from(16 * function.bits(index)? + 4 * function[value].imm).ok()?;
        Some((slot as u32, offset))
    }
}
