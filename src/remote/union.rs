//! The union of several packs of one collection, with nothing twice.
//!
//! It goes by the entries alone. So it keeps what this machine would not merge, and needs no store.

use std::collections::{HashMap, HashSet};
use std::io;

use bytes::Bytes;
use prost::Message;
use shaderd_proto::v1::archive_entry::Kind;
use shaderd_proto::v1::{self, ArchiveEntry};

use crate::store::archive;

pub struct Union {
    writer: archive::Writer<Vec<u8>>,
    // What has been written, with its number.
    code: HashMap<blake3::Hash, u32>,
    targets: HashMap<blake3::Hash, u32>,
    /// Programs, each of their targets, and their attachments and blobs.
    written: HashSet<blake3::Hash>,
}

/// The program that attachments and blobs belong to.
struct Owner {
    id: blake3::Hash,
    /// Its entry, until something new needs it to be written.
    unwritten: Option<Vec<u8>>,
}

fn encode(kind: Kind) -> Vec<u8> {
    ArchiveEntry { kind: Some(kind) }.encode_to_vec()
}

impl Union {
    pub fn new() -> io::Result<Self> {
        let writer = archive::Writer::new(Vec::new())?;
        Ok(Self { writer, code: HashMap::new(), targets: HashMap::new(), written: HashSet::new() })
    }

    pub fn add(&mut self, entries: impl Iterator<Item = io::Result<Bytes>>) -> io::Result<()> {
        // The numbers here of the pack's own.
        let (mut code, mut targets, mut owner) = (Vec::new(), Vec::new(), None);
        for entry in entries {
            let entry = entry?;
            match ArchiveEntry::decode(entry.clone())?.kind {
                Some(Kind::Code(_)) => code.push(number(&mut self.code, &mut self.writer, &entry)?),
                Some(Kind::Target(_)) => {
                    targets.push(number(&mut self.targets, &mut self.writer, &entry)?)
                }
                Some(Kind::Program(program)) => owner = self.program(program, &code, &targets)?,
                Some(Kind::ClientProgram(_)) => {
                    let mut new = Owner { id: blake3::hash(&entry), unwritten: Some(entry.into()) };
                    self.claim(&mut new, b"")?;
                    owner = Some(new);
                }
                Some(Kind::Attachment(_) | Kind::Blob(_)) => {
                    if let Some(owner) = &mut owner
                        && self.claim(owner, &entry)?
                    {
                        self.writer.add(&entry)?;
                    }
                }
                None => return Err(io::Error::other("an entry is of an unknown kind")),
            }
        }
        Ok(())
    }

    /// `None` if it names code that its pack lacks, for which no reader would take it.
    fn program(
        &mut self,
        mut program: v1::ArchivedProgram,
        code: &[u32],
        targets: &[u32],
    ) -> io::Result<Option<Owner>> {
        let numbers = program.code.iter().map(|&it| code.get(it as usize).copied());
        let Some(numbers) = numbers.collect() else { return Ok(None) };
        program.code = numbers;
        let own = std::mem::take(&mut program.targets);
        let id = blake3::hash(&program.encode_to_vec());
        program.targets.extend(own.iter().filter_map(|&it| targets.get(it as usize)));

        let own = program.targets.clone();
        let mut owner = Owner { id, unwritten: Some(encode(Kind::Program(program))) };
        self.claim(&mut owner, b"")?;
        own.iter()
            .try_for_each(|target| self.claim(&mut owner, &target.to_le_bytes()).map(drop))?;
        Ok(Some(owner))
    }

    /// Says whether `part` is new to its program, whose entry is then the last that was written.
    fn claim(&mut self, owner: &mut Owner, part: &[u8]) -> io::Result<bool> {
        let is_new = self.written.insert(blake3::keyed_hash(owner.id.as_bytes(), part));
        if let Some(entry) = owner.unwritten.take_if(|_| is_new) {
            self.writer.add(&entry)?;
        }
        Ok(is_new)
    }

    pub fn is_full(&self) -> bool {
        self.writer.is_full()
    }

    pub fn finish(self) -> io::Result<Vec<u8>> {
        self.writer.finish()
    }
}

fn number(
    known: &mut HashMap<blake3::Hash, u32>,
    writer: &mut archive::Writer<Vec<u8>>,
    entry: &[u8],
) -> io::Result<u32> {
    let next = known.len() as u32;
    let number = *known.entry(blake3::hash(entry)).or_insert(next);
    if number == next {
        writer.add(entry)?;
    }
    Ok(number)
}
