//! Fields of any width, from a stream of bits.

/// Past the end it reads zeros, so that a whole record needs only one check.
#[derive(Clone, Copy)]
pub struct Bits<'a> {
    bytes: &'a [u8],
    position: usize,
}

impl<'a> Bits<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, position: 0 }
    }

    pub fn byte_position(&self) -> usize {
        (self.position / 8).min(self.bytes.len())
    }

    /// `None` once more has been read than there was.
    pub fn remaining(&self) -> Option<usize> {
        (8 * self.bytes.len()).checked_sub(self.position)
    }

    /// At least 57 bits.
    #[inline]
    fn peek(&self) -> u64 {
        let rest = self.bytes.get(self.position / 8..).unwrap_or_default();
        let word = rest.first_chunk().map_or_else(|| last_word(rest), |&it| u64::from_le_bytes(it));
        word >> (self.position % 8)
    }

    /// Up to 32 bits.
    #[inline]
    pub fn fixed(&mut self, width: u32) -> u64 {
        let field = self.peek() & ((1 << width) - 1);
        self.position += width as usize;
        field
    }

    /// Chunks of 2 to 32 bits, whose top bit says that another follows. It stops at 64 bits.
    #[inline]
    pub fn variable(&mut self, width: u32) -> u64 {
        let more = 1 << (width - 1);
        let mut chunk = self.fixed(width);
        let (mut value, mut shift) = (chunk & (more - 1), width - 1);
        while chunk & more != 0 && shift < 64 {
            chunk = self.fixed(width);
            value |= (chunk & (more - 1)) << shift;
            shift += width - 1;
        }
        value
    }

    pub fn align(&mut self) {
        self.position = self.position.next_multiple_of(32);
    }

    pub fn skip_words(&mut self, count: u64) {
        self.position += 32 * count.min(self.bytes.len() as u64) as usize;
    }
}

#[cold]
fn last_word(bytes: &[u8]) -> u64 {
    bytes.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fields_cross_bytes_and_the_end_is_noticed() {
        // 5 in three bits, and then 27 in chunks of four: 0b1011, 0b0011.
        let mut bits = Bits::new(&[0b1101_1101, 0b0000_0001]);
        assert_eq!([bits.fixed(3), bits.variable(4)], [5, 27]);
        assert_eq!(bits.remaining(), Some(5));
        assert_eq!((bits.fixed(32), bits.remaining()), (0, None));
    }

    #[test]
    fn a_number_that_never_ends_stops_at_64_bits() {
        let mut bits = Bits::new(&[0xff; 100]);
        assert_eq!((bits.variable(6), bits.remaining()), (u64::MAX, Some(800 - 13 * 6)));
    }
}
