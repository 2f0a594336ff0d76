//! Raw and structured memory, atomics and barriers.

use shaderd_direct3d::views::{
    Contents, confine_structure, count, load_word, make_coherent, structure_word,
};
use shaderd_guest::{Scalar, Stage};
use shaderd_ir::{Atomic, Barrier, Op, Resource, Type, Value};

use super::registers::Number;
use super::views::{View, wrong_kind};
use super::{Decoded, Lifted, Lifter};
use crate::decode::{Opcode, Operand};

/// The first word of an access to raw or structured memory.
#[derive(Clone, Copy)]
struct Words {
    view: View,
    handle: Value,
    first: Value,
}

impl Lifter<'_, '_> {
    pub fn load_words(&mut self, i: &Decoded) -> Lifted {
        let (memory, address) =
            i.operands[1..i.opcode.operand_count()].split_last().expect("loads have operands");
        let words = self.words_at(memory, address)?;
        // Vulkan cannot tell whether a buffer is mapped.
        self.write_with_status(i, memory, None, |lifter, component| {
            let address = lifter.word_address(words, component);
            load_word(&mut lifter.b, words.handle, address, words.view.writable)
        })
    }

    pub fn store_words(&mut self, i: &Decoded) -> Lifted {
        let memory = &i.operands[0];
        let (source, address) =
            i.operands[1..i.opcode.operand_count()].split_last().expect("stores have operands");
        let words = self.words_at(memory, address)?;
        if !words.view.writable {
            return Err(wrong_kind(memory));
        }
        let values = self.read(source, memory.mask, Number::Float)?;
        for component in memory.components() {
            let address = self.word_address(words, component);
            self.b.op(Op::Store, &[words.handle, address, values[component]]);
        }
        Ok(())
    }

    /// `address` is a byte offset, or a structure's index and a byte offset within it.
    fn words_at(&mut self, memory: &Operand, address: &[Operand]) -> Lifted<Words> {
        let mut parts = [Value::ABSENT; 2];
        for (part, operand) in parts.iter_mut().zip(address) {
            *part = self.read_scalar(operand, Number::Integer)?;
        }
        self.locate_words(memory, &parts[..address.len()])
    }

    fn locate_words(&mut self, memory: &Operand, address: &[Value]) -> Lifted<Words> {
        let view = self.view(memory)?;
        let first = match (view.contents, address) {
            (Contents::Raw, &[offset]) => self.b.op_word(Op::UShr, offset, 2),
            (Contents::Structured { stride }, &[mut index, offset]) => {
                if self.module.resources[view.id].descriptor().is_some() {
                    index = confine_structure(&mut self.b, index, stride);
                }
                structure_word(&mut self.b, index, stride, offset)
            }
            _ => return Err(wrong_kind(memory)),
        };
        Ok(Words { view, handle: self.handle(view.id, memory)?, first })
    }

    /// Straying outside shared memory may spoil its contents, but nothing else.
    fn word_address(&mut self, words: Words, step: usize) -> Value {
        let address = self.b.op_word(Op::IAdd, words.first, step as u32);
        match self.module.resources[words.view.id] {
            Resource::Shared { words } => self.b.op_word(Op::Confine, address, words - 1),
            _ => address,
        }
    }

    pub fn atomic(&mut self, i: &Decoded, returns_old: bool) -> Lifted {
        let operands = &i.operands[usize::from(returns_old)..i.opcode.operand_count()];
        let (handle, address) = self.atomic_target(&operands[0], &operands[1])?;
        let kind = atomic_kind(i.opcode);
        let value = self.read_scalar(&operands[operands.len() - 1], Number::Integer)?;
        let comparand = match kind {
            Atomic::CompareExchange => self.read_scalar(&operands[2], Number::Integer)?,
            _ => Value::ABSENT,
        };
        let old =
            self.b.inst(Op::Atomic, Type::B32, kind as u64, &[handle, address, value, comparand]);
        if returns_old { self.write(i, &i.operands[0], [old; 4]) } else { Ok(()) }
    }

    fn atomic_target(&mut self, memory: &Operand, address: &Operand) -> Lifted<(Value, Value)> {
        let length = match self.view(memory)? {
            View { writable: false, .. } => return Err(wrong_kind(memory)),
            View { contents: Contents::Texels(_), .. } => {
                let image = self.image(memory, |image| image.shape.scalar != Scalar::Float)?;
                return Ok((
                    image.handle,
                    self.read_vector(address, image.address_length, Number::Integer)?,
                ));
            }
            View { contents: Contents::Raw, .. } => 1,
            _ => 2,
        };
        let address = self.read(address, (1 << length) - 1, Number::Integer)?;
        let words = self.locate_words(memory, &address[..length])?;
        Ok((words.handle, self.word_address(words, 0)))
    }

    pub fn counter(&mut self, i: &Decoded) -> Lifted {
        let counter = self.counter_of(&i.operands[1])?;
        let result = count(&mut self.b, counter, i.opcode == Opcode::ImmAtomicAlloc);
        self.write(i, &i.operands[0], [result; 4])
    }

    pub fn sync(&mut self, i: &Decoded) -> Lifted {
        let barrier = Barrier {
            wait: i.flag(11),
            shared_memory: i.flag(12),
            group_memory: i.flag(13),
            device_memory: i.flag(14),
        };
        if barrier.wait || barrier.shared_memory || barrier.group_memory {
            self.only_in(Stage::Compute)?;
        }

        if (barrier.group_memory || barrier.device_memory)
            && !std::mem::replace(&mut self.views.fenced, true)
        {
            make_coherent(&mut self.module);
        }
        self.b.inst(Op::Barrier, Type::Void, barrier.to_immediate(), &[]);
        Ok(())
    }
}

fn atomic_kind(opcode: Opcode) -> Atomic {
    match opcode {
        Opcode::AtomicIadd | Opcode::ImmAtomicIadd => Atomic::Add,
        Opcode::AtomicAnd | Opcode::ImmAtomicAnd => Atomic::And,
        Opcode::AtomicOr | Opcode::ImmAtomicOr => Atomic::Or,
        Opcode::AtomicXor | Opcode::ImmAtomicXor => Atomic::Xor,
        Opcode::AtomicImin | Opcode::ImmAtomicImin => Atomic::SMin,
        Opcode::AtomicImax | Opcode::ImmAtomicImax => Atomic::SMax,
        Opcode::AtomicUmin | Opcode::ImmAtomicUmin => Atomic::UMin,
        Opcode::AtomicUmax | Opcode::ImmAtomicUmax => Atomic::UMax,
        Opcode::ImmAtomicExch => Atomic::Exchange,
        _ => Atomic::CompareExchange,
    }
}
