//! The function body's words. rspirv's builder would allocate for each instruction.

use rspirv::spirv::{Op, Word};

pub(crate) struct Words(Vec<Word>);

impl Words {
    pub fn with_capacity(words: usize) -> Self {
        Self(Vec::with_capacity(words))
    }

    /// One instruction, whose operands are `head` and then `tail`.
    #[inline]
    pub fn push(&mut self, op: Op, head: &[Word], tail: &[Word]) {
        let count = u16::try_from(1 + head.len() + tail.len()).expect("the IR limits edges");
        self.0.push(Word::from(count) << 16 | op as Word);
        self.0.extend_from_slice(head);
        self.0.extend_from_slice(tail);
    }

    pub fn as_slice(&self) -> &[Word] {
        &self.0
    }
}
