//! How a key and its value are framed in a pack. `crates/hostile` builds this file on its own.

use std::cell::RefCell;
use std::io;

use bytes::{Buf, BufMut, Bytes};

const MAGIC: &[u8; 4] = b"\xd5SHR";
/// Magic, encoding, key length, stored length, plain length, body checksum, header checksum.
const HEADER_BYTES: usize = 4 + 1 + 1 + 4 + 4 + 4 + 4;
const VALUE_BYTES: usize = 256 << 20;
/// A shorter value would gain a few bytes, and be much slower to write and read.
const COMPRESSED_BYTES: usize = 256;

const PLAIN: u8 = 0;
const ZSTD: u8 = 1;
const TOMBSTONE: u8 = 2;

thread_local! {
    static COMPRESSOR: RefCell<zstd::bulk::Compressor<'static>> =
        RefCell::new(zstd::bulk::Compressor::new(1).expect("1 is a zstd level"));
    static DECOMPRESSOR: RefCell<zstd::bulk::Decompressor<'static>> = RefCell::default();
}

/// A record that is ready but for its place.
pub struct Draft(Vec<u8>);

impl Draft {
    /// Without a value, the record is a tombstone.
    pub fn new(key: &[u8], value: Option<&[u8]>) -> io::Result<Self> {
        Self::compressed_if(value.is_some_and(|it| it.len() >= COMPRESSED_BYTES), key, value)
    }

    pub fn compressed_if(
        is_worth_trying: bool,
        key: &[u8],
        value: Option<&[u8]>,
    ) -> io::Result<Self> {
        let plain = value.unwrap_or_default();
        let key_length = u8::try_from(key.len()).unwrap_or(0);
        if key_length == 0 || plain.len() > VALUE_BYTES {
            return Err(io::Error::other("the key or the value does not fit a record"));
        }
        let compress = || COMPRESSOR.with_borrow_mut(|zstd| zstd.compress(plain));
        let compressed = is_worth_trying.then(compress).transpose()?;
        let (encoding, stored) = match (value, &compressed) {
            (None, _) => (TOMBSTONE, plain),
            (_, Some(frame)) if frame.len() < plain.len() => (ZSTD, &frame[..]),
            _ => (PLAIN, plain),
        };
        let mut checksum = crc32fast::Hasher::new();
        checksum.update(key);
        checksum.update(stored);

        let mut bytes = Vec::with_capacity(HEADER_BYTES + key.len() + stored.len());
        bytes.put_slice(MAGIC);
        bytes.put_slice(&[encoding, key_length]);
        for word in [stored.len() as u32, plain.len() as u32, checksum.finalize(), 0] {
            bytes.put_u32_le(word);
        }
        bytes.put_slice(key);
        bytes.put_slice(stored);
        Ok(Self(bytes))
    }

    pub fn copy(record: &Record) -> Self {
        Self(record.whole.to_vec())
    }

    pub fn is_tombstone(&self) -> bool {
        self.0[MAGIC.len()] == TOMBSTONE
    }

    /// The bytes to write at `offset`.
    pub fn at(&mut self, offset: u64) -> &[u8] {
        let checksum = header_checksum(&self.0, offset);
        self.0[HEADER_BYTES - 4..HEADER_BYTES].copy_from_slice(&checksum.to_le_bytes());
        &self.0
    }
}

/// It covers the offset, so that a scan cannot take bytes inside a value for a record.
fn header_checksum(record: &[u8], offset: u64) -> u32 {
    let mut checksum = crc32fast::Hasher::new();
    checksum.update(&offset.to_le_bytes());
    checksum.update(&record[..HEADER_BYTES - 4]);
    checksum.finalize()
}

/// A record whose checksums hold.
pub struct Record<'a> {
    pub key: &'a [u8],
    whole: &'a [u8],
    encoding: u8,
    stored: &'a [u8],
    plain_length: usize,
}

impl<'a> Record<'a> {
    /// The record at the start of `bytes`, which lie at `offset` in their pack.
    pub fn parse(bytes: &'a [u8], offset: u64) -> Option<Self> {
        let (header, body) = bytes.split_at_checked(HEADER_BYTES)?;
        let mut fields = header.strip_prefix(MAGIC)?;
        let [encoding, key_length] = [(); 2].map(|()| fields.get_u8());
        let [stored_length, plain_length, body_sum, header_sum] =
            [(); 4].map(|()| fields.get_u32_le());
        let plain_length = plain_length as usize;
        if header_sum != header_checksum(header, offset)
            || key_length == 0
            || plain_length > VALUE_BYTES
        {
            return None;
        }
        let body = body.get(..key_length as usize + stored_length as usize)?;
        let (key, stored) = body.split_at(key_length.into());
        let whole = &bytes[..HEADER_BYTES + body.len()];
        (crc32fast::hash(body) == body_sum).then_some(Self {
            key,
            whole,
            encoding,
            stored,
            plain_length,
        })
    }

    /// Visits each sound record and its offset, and counts the damaged stretches between.
    pub fn scan(
        bytes: &'a [u8],
        start: u64,
        mut visit: impl FnMut(&Self, u64) -> io::Result<()>,
    ) -> io::Result<u64> {
        let (mut at, mut damaged, mut in_damage) = (0, 0, false);
        while at < bytes.len() {
            let offset = start + at as u64;
            let record = Self::parse(&bytes[at..], offset);
            damaged += u64::from(record.is_none() && !in_damage);
            in_damage = record.is_none();
            at += match record {
                Some(record) => visit(&record, offset).map(|()| record.length())?,
                None => Self::resynchronise(&bytes[at..]),
            };
        }
        Ok(damaged)
    }

    /// How many of `bytes`, which do not start with a record, come before one could start.
    fn resynchronise(bytes: &[u8]) -> usize {
        let next = bytes.windows(MAGIC.len()).skip(1).position(|window| window == MAGIC);
        next.map_or(bytes.len(), |skipped| skipped + 1)
    }

    pub fn length(&self) -> usize {
        self.whole.len()
    }

    pub fn is_tombstone(&self) -> bool {
        self.encoding == TOMBSTONE
    }

    /// The value, if it is compressed.
    pub fn frame(&self) -> Option<&'a [u8]> {
        (self.encoding == ZSTD).then_some(self.stored)
    }

    /// The value, which shares `buffer`, the bytes that the record was parsed from.
    pub fn stored(&self, buffer: &Bytes) -> Option<Stored> {
        let bytes = buffer.slice_ref(self.stored);
        match self.encoding {
            PLAIN => Some(Stored::Plain(bytes)),
            ZSTD => Some(Stored::Zstd { frame: bytes, plain_length: self.plain_length }),
            _ => None,
        }
    }
}

/// A value as it lies in its pack.
pub enum Stored {
    Plain(Bytes),
    Zstd { frame: Bytes, plain_length: usize },
}

impl Stored {
    pub fn plain(self) -> Option<Bytes> {
        match self {
            Self::Plain(bytes) => Some(bytes),
            Self::Zstd { frame, plain_length } => DECOMPRESSOR
                .with_borrow_mut(|zstd| zstd.decompress(&frame, plain_length))
                .ok()
                .map(Bytes::from),
        }
    }
}
