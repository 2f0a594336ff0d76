//! A layer of an index in a sorted file that never changes.
//!
//! The file is a series of blocks, then its contents, then their offset. A block holds changes:
//! each the length of a key, the key and a location. Blocks and contents end in a checksum.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use bytes::{Buf, BufMut, Bytes};
use prost::Message;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::filter::Filter;
use super::layer::{self, CHANGE_BYTES, Change, Changes, Layer};
use crate::store::files;

/// What a lookup reads.
const BLOCK_BYTES: usize = if cfg!(test) { 256 } else { 4096 };

#[derive(Message)]
struct Contents {
    #[prost(uint64, tag = "1")]
    changes: u64,
    #[prost(message, required, tag = "2")]
    filter: Filter,
    /// Of each block.
    #[prost(bytes = "bytes", repeated, tag = "3")]
    last_keys: Vec<Bytes>,
    #[prost(uint64, repeated, tag = "4")]
    ends: Vec<u64>,
}

pub struct Run {
    /// Its name, and part of each checksum, so that no other file's blocks pass for its own.
    pub id: u64,
    file: File,
    contents: Contents,
}

pub fn path(directory: &Path, id: u64) -> PathBuf {
    directory.join(format!("{id:016x}.run"))
}

impl Run {
    /// There are at most `most` changes. It is synced before it returns.
    pub fn write(directory: &Path, changes: Changes, most: usize) -> Result<Self> {
        let id = getrandom::u64()?;
        let file = files::private_file().open(path(directory, id))?;
        let mut contents = Contents { filter: Filter::with_room_for(most), ..Contents::default() };
        let (mut out, mut end) = (BufWriter::with_capacity(256 << 10, &file), 0);
        let mut write = |part: &mut Vec<u8>| {
            part.put_u64_le(xxh3_64_with_seed(part, id ^ end));
            end += part.len() as u64;
            out.write_all(part).map(|()| end)
        };
        let (mut changes, mut block) = (changes.peekable(), Vec::new());
        while let Some((key, change)) = changes.next().transpose()? {
            contents.changes += 1;
            contents.filter.insert(&key);
            block.put_u8(key.len() as u8);
            block.put_slice(&key);
            block.put_slice(&layer::encode(change));
            if block.len() >= BLOCK_BYTES || changes.peek().is_none() {
                contents.ends.push(write(&mut block)?);
                contents.last_keys.push(key.into());
                block.clear();
            }
        }
        write(&mut contents.encode_to_vec())?;
        out.write_all(&contents.ends.last().unwrap_or(&0).to_le_bytes())?;
        out.flush()?;
        drop(out);
        files::sync_file(&file, &path(directory, id))?;
        Ok(Self { id, file, contents })
    }

    pub fn open(directory: &Path, id: u64) -> Result<Self> {
        let file = File::open(path(directory, id))?;
        let end = file.metadata()?.len().saturating_sub(8);
        let start = Bytes::from(files::read_at(&file, end, 8)?).get_u64_le();
        let mut run = Self { id, file, contents: Contents::default() };
        let contents = run.read(start, end)?;
        // From a slice, so that the keys do not keep a second copy of the filter alive.
        run.contents = Contents::decode(&contents[..])?;
        Ok(run)
    }

    pub fn size(&self) -> usize {
        self.contents.changes as usize
    }

    /// Reads every block.
    pub fn check(&self) -> Result<()> {
        (0..self.contents.ends.len()).try_for_each(|number| self.block(number).map(drop))
    }

    fn read(&self, start: u64, end: u64) -> Result<Vec<u8>> {
        const DAMAGED: &str = "one of its files is damaged";
        let length = end.checked_sub(start).context(DAMAGED)?;
        let mut bytes = files::read_at(&self.file, start, length as usize)?;
        let (part, &checksum) = bytes.split_last_chunk().context(DAMAGED)?;
        ensure!(u64::from_le_bytes(checksum) == xxh3_64_with_seed(part, self.id ^ start), DAMAGED);
        bytes.truncate(part.len());
        Ok(bytes)
    }

    fn block(&self, number: usize) -> Result<Vec<u8>> {
        let ends = &self.contents.ends;
        self.read(number.checked_sub(1).map_or(0, |before| ends[before]), ends[number])
    }

    /// The blocks from the one in which `key` would be.
    fn blocks_from(&self, key: &[u8]) -> impl Iterator<Item = Result<Vec<u8>>> + use<'_> {
        let first = self.contents.last_keys.partition_point(|last| &last[..] < key);
        (first..self.contents.ends.len()).map(|number| self.block(number))
    }
}

/// Takes the first change off the rest of a block.
fn next_change<'a>(rest: &mut &'a [u8]) -> Option<(&'a [u8], &'a [u8; CHANGE_BYTES])> {
    let length = *rest.split_off_first()?;
    Some((rest.split_off(..length.into())?, rest.split_off(..CHANGE_BYTES)?.try_into().ok()?))
}

impl Layer for Run {
    fn change(&self, key: &[u8]) -> Result<Option<Change>> {
        if !self.contents.filter.may_hold(key) {
            return Ok(None);
        }
        let block = self.blocks_from(key).next().transpose()?.unwrap_or_default();
        let mut rest = &block[..];
        // Keys end in hashes, so the last byte rules most out.
        let found = std::iter::from_fn(|| next_change(&mut rest))
            .find(|(own, _)| own.last() == key.last() && *own == key);
        Ok(found.map(|(_, change)| layer::decode(change)))
    }

    fn changes<'a>(&'a self, prefix: &'a [u8], from: &'a [u8]) -> Option<Changes<'a>> {
        let mut blocks =
            self.contents.filter.may_hold_any(prefix).then(|| self.blocks_from(from))?;
        let (mut block, mut left) = (Vec::new(), 0);
        Some(Box::new(std::iter::from_fn(move || {
            loop {
                let mut rest = &block[block.len() - left..];
                let next = next_change(&mut rest);
                left = rest.len();
                match next {
                    Some((key, _)) if key < from => {}
                    Some((key, change)) => {
                        let wanted = key.starts_with(prefix);
                        return wanted.then(|| Ok((key.into(), layer::decode(change))));
                    }
                    None => match blocks.next()? {
                        Ok(next) => (left, block) = (next.len(), next),
                        Err(error) => return Some(Err(error)),
                    },
                }
            }
        })))
    }
}
