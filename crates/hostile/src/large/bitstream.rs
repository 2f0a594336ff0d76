//! LLVM's bitstream, without abbreviations.

const ID_BITS: u32 = 2;

/// A code and its fields.
pub type Record = (u32, Vec<u32>);

#[derive(Default)]
pub struct Bitstream {
    pub words: Vec<u32>,
    /// How many bits of the last word are still free.
    free: u32,
}

impl Bitstream {
    pub fn fixed(&mut self, value: u32, width: u32) {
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

    fn variable(&mut self, mut value: u32, width: u32) {
        let more = 1 << (width - 1);
        while value >= more {
            self.fixed(value % more + more, width);
            value /= more;
        }
        self.fixed(value, width);
    }

    pub fn record(&mut self, (code, fields): &Record) {
        self.fixed(3, ID_BITS);
        [*code, fields.len() as u32]
            .iter()
            .chain(fields)
            .for_each(|&field| self.variable(field, 6));
    }

    pub fn block(&mut self, kind: u32, write: impl FnOnce(&mut Self)) {
        self.fixed(1, ID_BITS);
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
