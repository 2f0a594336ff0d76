//! A section of a module. rspirv's builder would allocate for each instruction.

use rspirv::spirv::{Op, Word};

#[derive(Default)]
pub(crate) struct Words(Vec<Word>);

/// An instruction whose operands are still being added.
#[must_use]
pub(crate) struct Open(usize);

impl Words {
    pub fn with_capacity(words: usize) -> Self {
        Self(Vec::with_capacity(words))
    }

    /// One instruction, whose operands are `head` and then `tail`.
    #[inline]
    pub fn push(&mut self, op: Op, head: &[Word], tail: &[Word]) {
        let open = self.open(op);
        head.iter().chain(tail).for_each(|&word| self.add(word));
        self.close(open);
    }

    /// Like [`Self::push`], with a string between the two.
    pub fn push_text(&mut self, op: Op, head: &[Word], text: &str, tail: &[Word]) {
        let open = self.open(op);
        self.0.extend_from_slice(head);
        let (whole, rest) = text.as_bytes().as_chunks();
        self.0.extend(whole.iter().copied().map(Word::from_le_bytes));
        // The last word also holds the zero that ends the string.
        self.add(rest.iter().rfold(0, |word, &byte| word << 8 | Word::from(byte)));
        self.0.extend_from_slice(tail);
        self.close(open);
    }

    #[inline]
    pub fn open(&mut self, op: Op) -> Open {
        self.add(op as Word);
        Open(self.0.len() - 1)
    }

    #[inline]
    pub fn add(&mut self, word: Word) {
        self.0.push(word);
    }

    #[inline]
    pub fn close(&mut self, Open(start): Open) {
        let count = u16::try_from(self.0.len() - start).expect("the IR limits edges and tables");
        self.0[start] |= Word::from(count) << 16;
    }

    pub fn as_slice(&self) -> &[Word] {
        &self.0
    }
}
