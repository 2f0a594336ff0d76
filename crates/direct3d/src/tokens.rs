//! A checked cursor over 32-bit tokens.

use shaderd_guest::Failure;

/// `count` bits of `token`, from bit `first` up.
pub const fn bits(token: u32, first: u32, count: u32) -> u32 {
    (token >> first) & (u32::MAX >> (32 - count))
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Tokens<'a> {
    words: &'a [[u8; 4]],
    offset: u32,
}

impl<'a> Tokens<'a> {
    /// `offset` is where `bytes` start in the container.
    pub fn new(bytes: &'a [u8], offset: u32) -> Self {
        Self { words: bytes.as_chunks().0, offset }
    }

    /// Bytes from the start of the container to the next token.
    pub fn offset(&self) -> u32 {
        self.offset
    }

    pub fn len(&self) -> usize {
        self.words.len()
    }

    pub fn is_empty(&self) -> bool {
        self.words.is_empty()
    }

    pub fn peek(&self, ahead: usize) -> Option<u32> {
        self.words.get(ahead).copied().map(u32::from_le_bytes)
    }

    #[inline]
    pub fn read(&mut self) -> Result<u32, Failure> {
        Ok(u32::from_le_bytes(self.split_off(1)?.words[0]))
    }

    /// The next `count` tokens, as a cursor of their own.
    #[inline]
    pub fn split_off(&mut self, count: usize) -> Result<Self, Failure> {
        let Some((head, rest)) = self.words.split_at_checked(count) else {
            return Err(end_too_soon(self.offset));
        };
        let head = Self { words: head, offset: self.offset };
        *self = Self { words: rest, offset: self.offset + 4 * count as u32 };
        Ok(head)
    }

    pub fn iter(&self) -> impl Iterator<Item = u32> + use<'a> {
        self.words.iter().copied().map(u32::from_le_bytes)
    }
}

#[cold]
fn end_too_soon(offset: u32) -> Failure {
    Failure::malformed("the tokens end too soon").at(offset)
}
