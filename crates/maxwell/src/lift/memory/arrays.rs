//! Local and shared memory.

use shaderd_guest::{Failure, Setting, Stage};
use shaderd_ir::{Op, Resource, ResourceId, Value};

use super::access::{Access, Place};
use crate::decode::Instruction;
use crate::lift::{Lifted, Lifter};

const MAX_LOCAL_BYTES: u32 = 512 << 10;
const MAX_SHARED_BYTES: u32 = 96 << 10;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Array {
    Local,
    Shared,
}

/// Each array that is in use, with its length in words.
#[derive(Default)]
pub(super) struct Arrays([Option<(ResourceId, u32)>; 2]);

impl Lifter<'_, '_> {
    pub(super) fn access_array(
        &mut self,
        i: Instruction,
        array: Array,
        displacement: u32,
        access: Access,
        data: &[Value],
    ) -> Lifted {
        let (id, words) = match self.memory.arrays.0[array as usize] {
            Some(known) => known,
            None => self.declare_array(array)?,
        };
        let base = self.read(i.a());
        let place = Place {
            handle: self.b.handle(id),
            address: self.b.op_word(Op::IAdd, base, displacement),
            last_word: Some(words - 1),
            is_private: array == Array::Local,
        };
        for (step, word) in access.perform(&mut self.b, place, data).into_iter().enumerate() {
            self.write(i.destination().plus(step), word);
        }
        Ok(())
    }

    fn declare_array(&mut self, array: Array) -> Lifted<(ResourceId, u32)> {
        let (bytes, max, name) = match array {
            Array::Local => (self.local_bytes(), MAX_LOCAL_BYTES, "local"),
            Array::Shared => (self.shared_bytes()?, MAX_SHARED_BYTES, "shared"),
        };
        if bytes > max {
            return Err(Failure::limit(format!("{name} memory is larger than {max} bytes")));
        }
        let words = bytes.div_ceil(4).max(1);
        let id = self.module.resources.push(match array {
            Array::Local => Resource::Local { words },
            Array::Shared => Resource::Shared { words },
        });
        Ok(*self.memory.arrays.0[array as usize].insert((id, words)))
    }

    fn local_bytes(&mut self) -> u32 {
        if self.module.stage == Stage::Compute {
            return self.recorder.ask_word(Setting::LocalMemorySize).unwrap_or_default();
        }
        // The header's second and third words have the sizes of a low and a high part.
        let parts = self.code.header().as_chunks().0.iter().skip(1).take(2);
        parts.map(|&word| u32::from_le_bytes(word) & 0xff_ffff).sum()
    }

    fn shared_bytes(&mut self) -> Lifted<u32> {
        match self.module.stage {
            Stage::Compute => {
                Ok(self.recorder.ask_word(Setting::SharedMemorySize).unwrap_or_default())
            }
            stage => Err(Failure::malformed(format!("a {stage} shader has no shared memory"))),
        }
    }
}
