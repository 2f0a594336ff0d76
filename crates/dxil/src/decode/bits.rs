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
        let start = self.position / 8;
        let word = match self.bytes.get(start..start + 8).and_then(<[u8]>::first_chunk) {
            Some(&bytes) => u64::from_le_bytes(bytes),
            None => last_word(self.bytes, start),
        };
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

    /// Fills `fields` with variable ones of six bits a chunk, which most of a module consists of.
    pub fn sextets(&mut self, fields: &mut [u64]) {
        let mut own = *self;
        for field in fields {
            let word = own.peek();
            *field = if word & 1 << 5 == 0 {
                own.position += 6;
                word & 31
            } else if word & 1 << 11 == 0 {
                own.position += 12;
                word & 31 | word >> 1 & 31 << 5
            } else {
                own.variable(6)
            };
        }
        *self = own;
    }

    /// Passes over so many of them, by counting the chunks that end one.
    pub fn skip_sextets(&mut self, mut count: usize) {
        const TOP_BITS: u64 = 0o404040404040404040;
        while count > 0 {
            let chunks = count.min(9);
            count -= (!self.peek() & TOP_BITS >> (54 - 6 * chunks)).count_ones() as usize;
            self.position += 6 * chunks;
        }
    }

    pub fn skip(&mut self, bits: usize) {
        self.position += bits;
    }

    pub fn align(&mut self) {
        self.position = self.position.next_multiple_of(32);
    }

    pub fn skip_words(&mut self, count: u64) {
        self.position += 32 * count.min(self.bytes.len() as u64) as usize;
    }
}

#[cold]
fn last_word(bytes: &[u8], start: usize) -> u64 {
    bytes.iter().skip(start).rfold(0, |word, &byte| word << 8 | u64::from(byte))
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
    fn sextets_are_read_and_skipped_as_any_variable_field_is_read() {
        let bytes =
            Vec::from_iter((0..200_u32).map(|index| (index.wrapping_mul(0x9e37_79b9) >> 20) as u8));
        for count in 0..60 {
            let [mut plain, mut read, mut skipped] = [Bits::new(&bytes); 3];
            let mut fields = vec![0; count];
            read.sextets(&mut fields);
            skipped.skip_sextets(count);
            assert_eq!(fields, Vec::from_iter((0..count).map(|_| plain.variable(6))));
            assert_eq!([read.position, skipped.position], [plain.position; 2]);
        }
    }

    #[test]
    fn a_number_that_never_ends_stops_at_64_bits() {
        let mut bits = Bits::new(&[0xff; 100]);
        assert_eq!((bits.variable(6), bits.remaining()), (u64::MAX, Some(800 - 13 * 6)));
    }
}
