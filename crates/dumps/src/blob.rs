//! Bytes to be read at any offset, and the little-endian fields in them.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;

/// An emulator may be appending to the file: what it adds after the opening is not seen.
pub enum Blob {
    File { file: File, length: u64 },
    Memory(Vec<u8>),
}

impl Blob {
    pub fn open(path: &Path) -> io::Result<Self> {
        // Opening a pipe would wait for a writer.
        if !path.metadata()?.is_file() {
            return Err(io::Error::other("not a regular file"));
        }
        let file = File::open(path)?;
        Ok(Self::File { length: file.metadata()?.len(), file })
    }

    pub fn length(&self) -> u64 {
        match self {
            Self::File { length, .. } => *length,
            Self::Memory(bytes) => bytes.len() as u64,
        }
    }

    /// Fewer than `count` bytes, if it ends first.
    pub fn read(&self, offset: u64, count: usize) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; self.length().saturating_sub(offset).min(count as u64) as usize];
        self.reader(offset).read_exact(&mut bytes)?;
        Ok(bytes)
    }

    pub fn reader(&self, offset: u64) -> BlobReader<'_> {
        BlobReader { blob: self, offset }
    }
}

pub struct BlobReader<'a> {
    blob: &'a Blob,
    offset: u64,
}

impl Read for BlobReader<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let left = self.blob.length().saturating_sub(self.offset);
        let count = left.min(buffer.len() as u64) as usize;
        let count = match self.blob {
            _ if count == 0 => 0,
            Blob::File { file, .. } => {
                let mut file = file;
                file.seek(SeekFrom::Start(self.offset))?;
                file.read(&mut buffer[..count])?
            }
            Blob::Memory(bytes) => (&bytes[self.offset as usize..]).read(buffer)?,
        };
        self.offset += count as u64;
        Ok(count)
    }
}

impl Seek for BlobReader<'_> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let offset = match to {
            SeekFrom::Start(offset) => Some(offset),
            SeekFrom::End(step) => self.blob.length().checked_add_signed(step),
            SeekFrom::Current(step) => self.offset.checked_add_signed(step),
        };
        self.offset = offset.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.offset)
    }
}

/// A field that lies past the end reads as zero.
pub trait Fields {
    fn u8_at(&self, offset: usize) -> u8;
    fn u32_at(&self, offset: usize) -> u32;

    fn u64_at(&self, offset: usize) -> u64 {
        u64::from(self.u32_at(offset)) | u64::from(self.u32_at(offset + 4)) << 32
    }

    fn words_at<const N: usize>(&self, offset: usize) -> [u32; N] {
        std::array::from_fn(|index| self.u32_at(offset + 4 * index))
    }
}

impl Fields for [u8] {
    fn u8_at(&self, offset: usize) -> u8 {
        self.get(offset).copied().unwrap_or(0)
    }

    fn u32_at(&self, offset: usize) -> u32 {
        let bytes = self.get(offset..).and_then(<[u8]>::first_chunk);
        bytes.map_or(0, |&bytes| u32::from_le_bytes(bytes))
    }
}

pub fn bits(word: u32, first: u32, count: u32) -> u32 {
    word >> first & ((1 << count) - 1)
}
