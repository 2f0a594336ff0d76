//! LLVM's bitstream: nested blocks of records, and the abbreviations that shorten them.

use std::ops::Range;

use shaderd_guest::Failure;

use super::Decoded;
use super::bits::Bits;

/// An abbreviation can give many fields for few bits, so their number is limited on its own.
const MAX_FIELDS: usize = 1 << 24;
const MAX_RECORDS: usize = 1 << 22;
const MAX_ABBREVIATION_LENGTH: u64 = 32;
const MAX_ABBREVIATIONS: usize = 1024;

pub const BLOCK_INFO: u32 = 0;
/// DXIL has no block with a higher number.
const BLOCK_KINDS: usize = 19;

const CHARACTERS: &[u8; 64] = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._";

#[derive(Clone, Copy)]
enum Field {
    Literal(u64),
    Fixed(u32),
    Variable(u32),
    Character,
    /// A length, and so many of the last field.
    Array,
}

/// A block that is being read.
#[derive(Clone, Copy)]
pub struct Block {
    pub kind: u32,
    id_width: u32,
    words: u64,
    /// Where its own abbreviations start among the stream's.
    first_own: usize,
}

impl Block {
    /// A guess from its length, which is not trusted.
    pub fn expected_records(self) -> usize {
        (self.words / 2).min(1 << 12) as usize
    }
}

pub type Wanted = fn(u32, usize) -> bool;

pub enum Item {
    /// It must be read to its end, or skipped.
    Block(Block),
    /// With this code. [`Stream::fields`] has the rest.
    Record(u32),
    End,
}

pub struct Stream<'a> {
    bits: Bits<'a>,
    /// Where the bitcode starts in the container.
    base: u32,
    /// Where the last item started in the container.
    pub offset: u32,
    pub fields: Vec<u64>,
    /// Each abbreviation is a range of these.
    definitions: Vec<Field>,
    /// Those of the open blocks.
    own: Vec<Range<usize>>,
    /// Those that every block of a kind starts with.
    common: [Vec<Range<usize>>; BLOCK_KINDS],
    /// The kind that the block of information is describing.
    described: Option<usize>,
    records_read: usize,
    fields_read: usize,
}

impl<'a> Stream<'a> {
    /// Also gives the outermost level, which holds only blocks.
    pub fn open(bytes: &'a [u8], base: u32) -> Decoded<(Self, Block)> {
        if !bytes.starts_with(b"BC\xc0\xde") {
            return Err(Failure::malformed("the DXIL chunk holds no LLVM bitcode").at(base));
        }
        let mut bits = Bits::new(bytes);
        bits.skip_words(1);
        let stream = Self {
            bits,
            base,
            offset: base,
            fields: Vec::with_capacity(64),
            definitions: Vec::with_capacity(128),
            own: Vec::with_capacity(16),
            common: Default::default(),
            described: None,
            records_read: 0,
            fields_read: 0,
        };
        Ok((stream, Block { kind: u32::MAX, id_width: 2, words: 0, first_own: 0 }))
    }

    pub fn next(&mut self, block: Block) -> Decoded<Item> {
        self.next_if(block, |_, _| true)
    }

    /// A record comes without its list of fields unless that is `wanted`, by its code and length.
    pub fn next_if(&mut self, block: Block, wanted: Wanted) -> Decoded<Item> {
        loop {
            self.offset = self.base + self.bits.byte_position() as u32;
            let item = match self.bits.fixed(block.id_width) {
                0 => {
                    self.bits.align();
                    self.own.truncate(block.first_own);
                    Item::End
                }
                1 => Item::Block(self.block_header()?),
                2 => {
                    self.define_abbreviation(block)?;
                    continue;
                }
                3 => Item::Record(self.plain_record(wanted)?),
                id => Item::Record(self.abbreviated_record(block, id as usize - 4, wanted)?),
            };
            self.bits.remaining().ok_or_else(truncated)?;
            self.records_read += 1;
            if self.records_read > MAX_RECORDS {
                return Err(too_many(MAX_RECORDS, "records"));
            }
            return Ok(item);
        }
    }

    /// The code of the block's next record. Blocks within it are skipped.
    pub fn next_record(&mut self, block: Block) -> Decoded<Option<u32>> {
        self.next_record_if(block, |_, _| true)
    }

    pub fn next_record_if(&mut self, block: Block, wanted: Wanted) -> Decoded<Option<u32>> {
        loop {
            match self.next_if(block, wanted)? {
                Item::Block(inner) => self.skip(inner),
                Item::Record(code) => return Ok(Some(code)),
                Item::End => return Ok(None),
            }
        }
    }

    /// Passes over a block that has just started, by its length alone.
    pub fn skip(&mut self, block: Block) {
        self.bits.skip_words(block.words);
    }

    pub fn read_block_info(&mut self, block: Block) -> Decoded {
        const DESCRIBE: u32 = 1;
        while let Some(code) = self.next_record(block)? {
            if code == DESCRIBE {
                self.described = Some(self.field(0)? as usize);
            }
        }
        Ok(())
    }

    pub fn field(&self, index: usize) -> Decoded<u32> {
        self.fields.get(index).map(|&field| field as u32).ok_or_else(short_record)
    }

    /// The last record's fields from one on.
    pub fn fields_from(&self, first: usize) -> &[u64] {
        self.fields.get(first..).unwrap_or_default()
    }

    fn block_header(&mut self) -> Decoded<Block> {
        let [kind, id_width] = [8, 4].map(|width| self.bits.variable(width) as u32);
        self.bits.align();
        let words = self.bits.fixed(32);
        if !(2..=32).contains(&id_width) {
            return Err(Failure::malformed(format!("a block's ids have {id_width} bits")));
        }
        Ok(Block { kind, id_width, words, first_own: self.own.len() })
    }

    fn define_abbreviation(&mut self, block: Block) -> Decoded {
        let (start, length) = (self.definitions.len(), self.bits.variable(5));
        if !(1..=MAX_ABBREVIATION_LENGTH).contains(&length) {
            return Err(Failure::malformed(format!("an abbreviation has {length} fields")));
        }
        self.charge(length)?;
        for index in 0..length {
            let field = self.field_definition()?;
            // An array is followed by its element, which ends the record. It cannot be the code.
            if matches!(field, Field::Array) && (index + 2 != length || index == 0) {
                return Err(Failure::malformed("an abbreviation's array is out of place"));
            }
            self.definitions.push(field);
        }
        let list = match (block.kind, self.described) {
            (BLOCK_INFO, Some(kind @ ..BLOCK_KINDS)) => &mut self.common[kind],
            (BLOCK_INFO, _) => return Ok(()),
            _ => &mut self.own,
        };
        list.push(start..self.definitions.len());
        if list.len() > MAX_ABBREVIATIONS {
            return Err(too_many(MAX_ABBREVIATIONS, "abbreviations in a block"));
        }
        Ok(())
    }

    fn field_definition(&mut self) -> Decoded<Field> {
        if self.bits.fixed(1) == 1 {
            return Ok(Field::Literal(self.bits.variable(8)));
        }
        Ok(match self.bits.fixed(3) {
            encoding @ (1 | 2) => match (encoding, self.bits.variable(5)) {
                (_, 0) => Field::Literal(0),
                (1, width @ ..=32) => Field::Fixed(width as u32),
                (_, width @ 2..=32) => Field::Variable(width as u32),
                (_, width) => return Err(Failure::malformed(format!("a field has {width} bits"))),
            },
            3 => Field::Array,
            4 => Field::Character,
            // That includes blobs, which LLVM 3.7 never puts in a module.
            other => return Err(Failure::malformed(format!("a field has the encoding {other}"))),
        })
    }

    #[inline]
    fn charge(&mut self, fields: u64) -> Decoded {
        self.fields_read += fields.min(MAX_FIELDS as u64 + 1) as usize;
        if self.fields_read > MAX_FIELDS { Err(too_many(MAX_FIELDS, "fields")) } else { Ok(()) }
    }

    /// The length of a list that follows.
    #[inline]
    fn length(&mut self) -> Decoded<usize> {
        let length = self.bits.variable(6);
        self.bits.remaining().filter(|&bits| length <= bits as u64).ok_or_else(truncated)?;
        self.charge(length)?;
        Ok(length as usize)
    }

    fn plain_record(&mut self, wanted: Wanted) -> Decoded<u32> {
        let (code, length) = (self.bits.variable(6) as u32, self.length()?);
        if wanted(code, length) {
            self.fields.resize(length, 0);
            self.bits.sextets(&mut self.fields);
        } else {
            self.fields.clear();
            self.bits.skip_sextets(length);
        }
        Ok(code)
    }

    fn abbreviated_record(&mut self, block: Block, id: usize, wanted: Wanted) -> Decoded<u32> {
        let common = self.common.get(block.kind as usize).map_or(&[][..], Vec::as_slice);
        let range = common.get(id).or_else(|| self.own.get(block.first_own + id - common.len()));
        let Range { start, end } = range
            .cloned()
            .ok_or_else(|| Failure::malformed(format!("abbreviation {id} is not defined")))?;
        self.charge((end - start) as u64)?;
        let code = read_field(&mut self.bits, self.definitions[start]);
        self.fields.clear();
        for index in start + 1..end {
            let field = self.definitions[index];
            if let Field::Array = field {
                let (length, element) = (self.length()?, self.definitions[end - 1]);
                self.array(element, length, wanted(code as u32, self.fields.len() + length));
                break;
            }
            self.fields.push(read_field(&mut self.bits, field));
        }
        Ok(code as u32)
    }

    fn array(&mut self, element: Field, length: usize, is_wanted: bool) {
        let mut bits = self.bits;
        match element {
            Field::Fixed(width) if !is_wanted => bits.skip(length * width as usize),
            Field::Character if !is_wanted => bits.skip(length * 6),
            Field::Fixed(width) => self.fields.extend((0..length).map(|_| bits.fixed(width))),
            Field::Character => {
                self.fields.extend((0..length).map(|_| read_field(&mut bits, Field::Character)))
            }
            _ => self.fields.extend((0..length).map(|_| read_field(&mut bits, element))),
        }
        self.bits = bits;
    }
}

#[inline(always)]
fn read_field(bits: &mut Bits, field: Field) -> u64 {
    match field {
        Field::Literal(value) => value,
        Field::Fixed(width) => bits.fixed(width),
        Field::Variable(width) => bits.variable(width),
        Field::Character => CHARACTERS[bits.fixed(6) as usize].into(),
        Field::Array => unreachable!("an array is neither a code nor an element"),
    }
}

/// A field whose lowest bit is its sign.
pub fn signed(field: u64) -> u64 {
    match field {
        1 => 1 << 63,
        _ if field & 1 == 0 => field >> 1,
        _ => (field >> 1).wrapping_neg(),
    }
}

pub fn spells(fields: &[u64], text: &str) -> bool {
    fields.iter().copied().eq(text.bytes().map(u64::from))
}

pub fn short_record() -> Failure {
    Failure::malformed("a record has too few fields")
}

#[cold]
fn truncated() -> Failure {
    Failure::malformed("the bitcode ends too soon")
}

#[cold]
fn too_many(limit: usize, what: &str) -> Failure {
    Failure::limit(format!("the bitcode has more than {limit} {what}"))
}
