//! What an emulator of the PlayStation 5 needs beside the client: answers from raw registers and
//! descriptors, and the meaning of a recipe's sources.
//!
//! A [`Draw`] does both. It never looks at the shader's code.

mod descriptor;
mod format;
mod registers;

use std::ops::RangeInclusive;

pub use self::descriptor::{BufferDescriptor, ImageDescriptor, SamplerDescriptor};
pub use self::format::{Format, Number};
pub use self::registers::Registers;
use crate::{
    Answer, Binding, Class, Descriptor, EvaluationError, Expression, GuestState, Question, Slot,
    Source,
};

/// A storage buffer starts at a multiple of this, the most that a Vulkan device may demand.
pub const BUFFER_ALIGNMENT: u32 = 256;
/// The source of the global data share, which is 64 KiB that all shaders see.
pub const GLOBAL_DATA_SHARE: Slot = Slot::new(Class::Counter, 0);

/// One stage's state at a draw or dispatch.
#[derive(Clone, Copy, Debug)]
pub struct Draw<'a, M> {
    pub registers: &'a Registers,
    /// From the first, whichever scalar register that is loaded into.
    pub user_data: &'a [u32],
    pub code_address: u64,
    /// Reads the word at a guest address. What it cannot read counts as zero, since an expression
    /// also follows the pointers of branches that this draw does not take.
    pub memory: M,
}

/// What to bind for one of a recipe's bindings.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Bound {
    /// A uniform buffer with these contents.
    Words(Vec<u32>),
    /// Guest memory, with any length in the range: the longer, the further a shader may stray from
    /// its descriptor, as it can on the guest. With nothing to bind, use a null or zeroed buffer.
    Memory {
        address: u64,
        length: RangeInclusive<u32>,
    },
    GlobalDataShare,
    /// A sampled view takes the descriptor's swizzle. A storage view has none, and its base level.
    Image(ImageDescriptor),
    /// Its coordinates are normalised, whatever the descriptor says.
    Sampler {
        descriptor: SamplerDescriptor,
        compares: bool,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum SourceError {
    #[error(transparent)]
    Evaluation(#[from] EvaluationError),
    #[error("no RDNA2 shader has such a source")]
    Foreign,
}

impl<M: Fn(u64) -> Option<u32>> Draw<'_, M> {
    /// `None` for what the draw does not say, such as the type of a render target.
    pub fn answer(&self, question: &Question) -> Option<Answer> {
        let word = |word| Answer::Words(vec![word]);
        let buffer = |source| self.descriptor(source).map(BufferDescriptor);
        let image = |source| self.descriptor(source).map(ImageDescriptor);
        Some(match question {
            Question::Buffer(source) => Answer::Buffer(buffer(source)?.shape()),
            Question::BufferFormat(source) => word(buffer(source)?.format()),
            Question::Swizzle(source) => match buffer(source) {
                Some(buffer) => word(buffer.swizzle()),
                None => word(image(source)?.swizzle()),
            },
            Question::Image(source) => Answer::Image(image(source)?.shape()),
            Question::Format(source) => {
                Answer::Format(Format::from_number(image(source)?.format())?.texel()?)
            }
            Question::Normalized(source) => {
                Answer::Flag(SamplerDescriptor(self.descriptor(source)?).is_normalized())
            }
            _ => return self.registers.answer(question),
        })
    }

    pub fn bound(&self, binding: &Binding) -> Result<Bound, SourceError> {
        Ok(match (&binding.source, binding.descriptor) {
            (Source::Slot(GLOBAL_DATA_SHARE), _) => Bound::GlobalDataShare,
            (Source::Slot(_), _) => return Err(SourceError::Foreign),
            (Source::Words(words), _) => Bound::Words(words.evaluate(self)?),
            (Source::Memory(range), _) => {
                let [low, high, least, most] = self.words(range)?;
                let address = u64::from(high) << 32 | u64::from(low);
                Bound::Memory { address, length: least..=most }
            }
            (Source::Expression(sampler), Descriptor::Sampler) => {
                let [words @ .., compares] = self.words::<5>(sampler)?;
                Bound::Sampler { descriptor: SamplerDescriptor(words), compares: compares != 0 }
            }
            (Source::Expression(image), _) => Bound::Image(ImageDescriptor(self.words(image)?)),
        })
    }

    fn words<const N: usize>(&self, expression: &Expression) -> Result<[u32; N], SourceError> {
        expression.evaluate(self)?.try_into().map_err(|_| SourceError::Foreign)
    }

    fn descriptor<const N: usize>(&self, source: &Source) -> Option<[u32; N]> {
        let Source::Expression(expression) = source else { return None };
        self.words(expression).ok()
    }
}

impl<M: Fn(u64) -> Option<u32>> GuestState for Draw<'_, M> {
    fn user_register(&self, index: u32) -> Option<u32> {
        self.user_data.get(index as usize).copied()
    }

    fn code_address(&self) -> Option<u64> {
        Some(self.code_address)
    }

    fn constant_word(&self, _: u32, _: u64) -> Option<u32> {
        None
    }

    fn load(&self, address: u64) -> Option<u32> {
        Some((self.memory)(address).unwrap_or(0))
    }
}

fn field(word: u32, first: u32, count: u32) -> u32 {
    word >> first & ((1 << count) - 1)
}
