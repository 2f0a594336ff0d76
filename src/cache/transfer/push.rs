//! Making packs of what a remote lacks. Each stands alone, with the code of all its programs.

use std::collections::HashSet;
use std::{io, mem};

use bytes::Bytes;
use prost::Message;
use shaderd_proto::v1::archive_entry::Kind;

use super::export::{Export, blob_entry};
use super::holdings::{Holdings, PackId};
use crate::cache::Cache;
use crate::cache::blobs::ProgramId;
use crate::cache::key::{kind, with_kind};
use crate::cache::sources::targets::Targets;
use crate::cache::sources::{AttachmentRecord, Program};
use crate::store::Table;

/// A record's key, and its entry. A program's own entry is made when it is written.
type Part = (Box<[u8]>, Option<Kind>);

struct Unshared<'a> {
    holdings: Holdings<'a>,
    listed: &'a HashSet<PackId>,
    blobs: Option<&'a Table>,
}

impl Unshared<'_> {
    /// In order of first use.
    fn programs(&self) -> impl Iterator<Item = Program> {
        let Holdings { table, collection } = self.holdings;
        let entries = collection.in_order(table, |program| self.parts(program).next().is_some());
        entries.into_iter().filter_map(move |entry| Program::read(table, entry))
    }

    /// It reads only the records that are not shared.
    fn parts(&self, program: &Program) -> impl Iterator<Item = Part> {
        let table = self.holdings.table;
        let lacks = |key: &[u8]| !self.holdings.is_shared(key, self.listed);
        let is_new = lacks(&program.entry.key);
        let attachments = table.oldest_first(&with_kind(kind::ATTACHMENT, &program.entry.key));
        let attachments =
            attachments.into_iter().filter(move |it| lacks(&it.key)).filter_map(|entry| {
                let record = AttachmentRecord::decode(table.read(&entry)?).ok()?;
                Some((entry.key, Some(Kind::Attachment(record.attachment))))
            });
        let blobs = self.blobs.zip(program.record.client.as_ref()).into_iter().flat_map(
            move |(blobs, client)| {
                let entries =
                    blobs.oldest_first(&ProgramId::of(client).prefix(kind::BLOB)).into_iter();
                // A new source may have the output of one that is shared, and must say so.
                entries.filter(move |it| is_new || lacks(&it.key)).filter_map(move |entry| {
                    let blob = blob_entry(blobs, &entry, client)?;
                    Some((entry.key, Some(blob)))
                })
            },
        );
        let own = is_new.then(|| (program.entry.key.clone(), None));
        own.into_iter().chain(attachments).chain(blobs)
    }
}

impl Cache {
    fn unshared<'a>(
        &'a self,
        collection: &str,
        listed: &'a HashSet<PackId>,
        with_blobs: bool,
    ) -> io::Result<Unshared<'a>> {
        let holdings = self.holdings(collection)?;
        holdings.table.check_index()?;
        Ok(Unshared { holdings, listed, blobs: self.blobs().filter(|_| with_blobs) })
    }

    pub fn count_unshared(
        &self,
        collection: &str,
        listed: &HashSet<PackId>,
        with_blobs: bool,
    ) -> io::Result<u64> {
        Ok(self.unshared(collection, listed, with_blobs)?.programs().count() as u64)
    }

    /// Gives `send` packs of all that the `listed` ones lack, and counts their programs.
    pub fn pack_unshared<E: From<io::Error>>(
        &self,
        collection: &str,
        listed: &HashSet<PackId>,
        with_blobs: bool,
        mut send: impl FnMut(Bytes) -> Result<PackId, E>,
    ) -> Result<u64, E> {
        let unshared = self.unshared(collection, listed, with_blobs)?;
        let Holdings { table, collection } = unshared.holdings;
        let (name, targets) = (collection.name(table), Targets::load(table));
        let mut finish = |export: Export<Vec<u8>>, records: Vec<Box<[u8]>>| {
            let pack = send(export.writer.finish()?.into())?;
            records.iter().try_for_each(|record| unshared.holdings.note_record(record, pack))?;
            // Had the collection been removed meanwhile, a pull must bring this back.
            let _no_removal = self.removing.lock();
            let is_here = |key: &[u8]| key[0] == kind::BLOB || table.contains(key);
            if records.iter().all(|record| is_here(record)) {
                unshared.holdings.note_pack(pack, true)?;
            }
            Ok::<_, E>(table.commit()?)
        };

        let begin = || Export::new(table, None, Vec::new());
        let (mut export, mut records, mut programs) = (begin()?, Vec::new(), 0);
        for program in unshared.programs() {
            let (mut is_written, mut is_counted) = (false, false);
            for (record, entry) in unshared.parts(&program) {
                if !mem::replace(&mut is_written, true)
                    && !export.any_program(&name, &program, &targets)?
                {
                    break;
                }
                programs += u64::from(!mem::replace(&mut is_counted, true));
                entry.map_or(Ok(()), |entry| export.add(entry))?;
                records.push(record);
                if export.writer.is_full() {
                    finish(mem::replace(&mut export, begin()?), mem::take(&mut records))?;
                    is_written = false;
                }
            }
        }
        if !records.is_empty() {
            finish(export, records)?;
        }
        Ok(programs)
    }
}
