//! Merging a remote's packs, which are imports like any other.

use std::io::{self, Cursor};
use std::sync::Arc;

use bytes::Bytes;
use prost::Message;
use shaderd_guest::Guest;
use shaderd_proto::v1::archive_entry::Kind;
use shaderd_proto::{Target, v1};
use strum::VariantArray;

use super::holdings::PackId;
use super::import::Import;
use crate::cache::background::Hold;
use crate::cache::blobs::ProgramId;
use crate::cache::sources::attachment_key;
use crate::cache::{Cache, Sink};
use crate::store::archive;

/// Programs that have been merged. Unless they are translated first, dropping it leaves them to the
/// background, and so does a crash.
pub struct Pulled<'a> {
    cache: &'a Arc<Cache>,
    keys: Vec<Box<[u8]>>,
    has_new: bool,
    no_marks: Option<Hold<'a>>,
}

pub struct Merged {
    pub programs: u64,
    pub added: u64,
    pub untrusted_blobs: u64,
}

impl Cache {
    pub fn begin_pull(self: &Arc<Self>) -> Pulled<'_> {
        Pulled { cache: self, keys: Vec::new(), has_new: false, no_marks: None }
    }
}

impl Pulled<'_> {
    /// All of the pack's programs must be of `collection`. They get `target` too, and its host.
    pub fn merge(
        &mut self,
        collection: &str,
        pack: PackId,
        bytes: Bytes,
        trust_blobs: bool,
        target: Option<&Target>,
    ) -> io::Result<Merged> {
        let cache = self.cache;
        let holdings = cache.holdings(collection)?;
        self.no_marks.get_or_insert_with(|| {
            let hold = cache.hold_marks();
            cache.unmark(Guest::VARIANTS);
            hold
        });
        // A removal in between would leave half of the pack, and the note that it is all here.
        let _no_removal = cache.removing.lock();
        let mut import = Import::new(holdings.table, trust_blobs);
        import.opened = target.cloned();
        let mut is_whole = true;
        for entry in archive::read(Cursor::new(bytes))? {
            let entry = entry?;
            import.add(cache, holdings.table, entry.clone())?;
            self.has_new |= import.added > 0;
            let record = match (v1::ArchiveEntry::decode(entry)?.kind, &import.last) {
                (Some(Kind::Code(_) | Kind::Target(_)), _) => continue,
                (Some(Kind::Program(_) | Kind::ClientProgram(_)), Some((key, _))) => key.clone(),
                (Some(Kind::Attachment(it)), Some((key, _))) => attachment_key(key, &it),
                (
                    Some(Kind::Blob(v1::BlobPut {
                        key: Some(key), variant: Some(variant), ..
                    })),
                    Some((_, Some(client))),
                ) => ProgramId::of(client).variant_key(&key, &variant),
                _ => {
                    is_whole = false;
                    continue;
                }
            };
            holdings.note_record(&record, pack)?;
        }
        holdings.note_pack(pack, is_whole)?;
        self.keys.append(&mut import.programs);
        let v1::Contents { programs, blobs, .. } = import.contents;
        Ok(Merged {
            programs,
            added: import.added,
            untrusted_blobs: if trust_blobs { 0 } else { blobs },
        })
    }

    /// `programs` is how many were merged. It reports as it goes, and last when all is durable.
    pub fn translate<T>(
        mut self,
        programs: u64,
        sink: &Sink<T>,
        message: impl Fn(v1::ImportResponse) -> T,
    ) -> io::Result<()> {
        let report =
            v1::ImportResponse { skipped: programs - self.keys.len() as u64, ..Default::default() };
        let report = self.cache.translate_merged(&self.keys, report, sink, &message)?;
        self.has_new = false;
        sink.send(message(report))
    }
}

impl Drop for Pulled<'_> {
    fn drop(&mut self) {
        if self.has_new {
            self.cache.catch_up(Guest::VARIANTS);
        }
    }
}
