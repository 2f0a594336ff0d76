//! LLVM's bitstream, and the container for it.

use super::container;

const OUTERMOST_ID_BITS: u32 = 2;
const ID_BITS: u32 = 3;

/// A code and its fields.
pub type Record = (u32, Vec<u32>);

pub struct Bitstream {
    words: Vec<u32>,
    /// How many bits of the last word are still free.
    free: u32,
}

impl Bitstream {
    /// A container whose `DXIL` chunk starts with `version`, and holds the module that is written.
    pub fn module(version: u32, write: impl FnOnce(&mut Self)) -> Vec<u8> {
        let mut stream = Self { words: vec![0xdec0_4342], free: 0 };
        stream.fixed(1, OUTERMOST_ID_BITS);
        stream.contents(8, write);
        let words = stream.words.len() as u32;
        let header = [version, 6 + words, u32::from_le_bytes(*b"DXIL"), 0x100, 16, 4 * words];
        container(b"DXIL", &[&header[..], &stream.words].concat())
    }

    fn fixed(&mut self, value: u32, width: u32) {
        let mut bits = u64::from(value);
        if let Some(last) = self.words.last_mut() {
            *last |= (bits << (32 - self.free)) as u32;
        }
        if width > self.free {
            bits >>= self.free;
            self.words.push(bits as u32);
            self.free += 32;
        }
        self.free -= width;
    }

    fn variable(&mut self, value: impl Into<u64>, width: u32) {
        let (mut value, more) = (value.into(), 1 << (width - 1));
        while value >= more {
            self.fixed((value % more + more) as u32, width);
            value /= more;
        }
        self.fixed(value as u32, width);
    }

    pub fn record<F: Copy + Into<u64>>(&mut self, (code, fields): &(u32, Vec<F>)) {
        self.fixed(3, ID_BITS);
        [*code, fields.len() as u32].into_iter().for_each(|field| self.variable(field, 6));
        fields.iter().for_each(|&field| self.variable(field, 6));
    }

    /// Defines the block's first abbreviation, for [`Self::byte_record`].
    pub fn abbreviate_bytes(&mut self) {
        self.fixed(2, ID_BITS);
        self.variable(3_u32, 5);
        // A field of fixed width, an array, and its element.
        for (encoding, width) in [(1, Some(8_u32)), (3, None), (1, Some(8))] {
            self.fixed(encoding << 1, 4);
            width.inspect(|&width| self.variable(width, 5));
        }
    }

    pub fn byte_record(&mut self, code: u8, fields: &[u8]) {
        self.fixed(4, ID_BITS);
        self.fixed(code.into(), 8);
        self.variable(fields.len() as u32, 6);
        fields.iter().for_each(|&field| self.fixed(field.into(), 8));
    }

    pub fn block(&mut self, kind: u32, write: impl FnOnce(&mut Self)) {
        self.fixed(1, ID_BITS);
        self.contents(kind, write);
    }

    fn contents(&mut self, kind: u32, write: impl FnOnce(&mut Self)) {
        self.variable(kind, 8);
        self.variable(ID_BITS, 4);
        self.words.push(0);
        self.free = 0;
        let start = self.words.len();
        write(self);
        self.fixed(0, ID_BITS);
        self.free = 0;
        self.words[start - 1] = (self.words.len() - start) as u32;
    }

    pub fn block_of(&mut self, kind: u32, records: &[Record]) {
        self.block(kind, |stream| records.iter().for_each(|record| stream.record(record)));
    }
}
