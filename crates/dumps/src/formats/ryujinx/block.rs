//! A compressed stream whose length is not recorded. Only as much is unpacked as is asked for.

use std::io::{self, BufReader, Read};

use shaderd_guest::Failure;

use super::budget::{Budget, Metered};
use crate::blob::{Blob, Fields};

const BUFFER_BYTES: usize = 4096;
/// Of one program's state.
const MAX_STATE_BYTES: usize = 64 << 10;
/// Starts a Brotli stream that is not standard, and may ask for a gigabyte of memory.
const LARGE_WINDOW: u8 = 0x11;

pub struct Block<'a> {
    file: &'static str,
    stream: Metered<'a, Box<dyn Read + 'a>>,
    read: Vec<u8>,
}

impl<'a> Block<'a> {
    pub fn open(
        blob: &'a Blob,
        file: &'static str,
        offset: u64,
        budget: &'a Budget,
    ) -> Result<Self, Failure> {
        let head = blob.read(offset, 2).map_err(|error| damaged(file, &error))?;
        let body = Metered(blob.reader(offset.saturating_add(1)), budget);
        let buffered = |body| BufReader::with_capacity(BUFFER_BYTES, body);
        let stream: Box<dyn Read> = match head[..] {
            [] | [_] => return Err(damaged(file, &io::ErrorKind::UnexpectedEof.into())),
            [0, _] => Box::new(buffered(body)),
            [1, _] => Box::new(flate2::bufread::DeflateDecoder::new(buffered(body))),
            [2, first] if first & 0x7f != LARGE_WINDOW => {
                Box::new(brotli_decompressor::Decompressor::new(body, BUFFER_BYTES))
            }
            _ => return Err(damaged(file, &io::Error::other("unknown compression"))),
        };
        Ok(Self { file, stream: Metered(stream, budget), read: Vec::new() })
    }

    /// Memory grows with what the stream really holds.
    pub fn bytes(&mut self, count: usize) -> Result<&[u8], Failure> {
        let start = self.read.len();
        match self.stream.by_ref().take(count as u64).read_to_end(&mut self.read) {
            Ok(found) if found == count => Ok(&self.read[start..]),
            Ok(_) => Err(damaged(self.file, &io::ErrorKind::UnexpectedEof.into())),
            Err(error) => Err(damaged(self.file, &error)),
        }
    }

    pub fn take_bytes_read(&mut self) -> Vec<u8> {
        std::mem::take(&mut self.read)
    }

    pub fn u8(&mut self) -> Result<u8, Failure> {
        Ok(self.bytes(1)?[0])
    }

    pub fn u16(&mut self) -> Result<u16, Failure> {
        self.bytes(2).map(|bytes| u16::from_le_bytes([bytes[0], bytes[1]]))
    }

    pub fn u32(&mut self) -> Result<u32, Failure> {
        Ok(self.bytes(4)?.u32_at(0))
    }

    /// A struct behind its tag and size. Structs grow from build to build, so any size will do.
    pub fn tagged(&mut self, tag: &str) -> Result<&[u8], Failure> {
        if self.bytes(4)? != tag.as_bytes() {
            return Err(Failure::malformed(format!("the record has no {tag} where it should")));
        }
        let size = self.u32()? as usize;
        if self.read.len() + size > MAX_STATE_BYTES {
            let message = format!("the record's state is longer than {MAX_STATE_BYTES} bytes");
            return Err(Failure::limit(message));
        }
        self.bytes(size)
    }
}

fn damaged(file: &str, error: &io::Error) -> Failure {
    Failure::malformed(match error.kind() {
        io::ErrorKind::UnexpectedEof => format!("{file} ends inside the record"),
        _ => format!("the record is damaged or cut short in {file}: {error}"),
    })
}
