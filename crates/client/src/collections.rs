//! Streaming and filling collections, and watching the codegen versions.

use std::cell::RefCell;
use std::{fmt, io, mem};

use bytes::Bytes;
use prost::Message;
use shaderd_guest::Guest;
pub use shaderd_proto::v1::Attachment;
use shaderd_proto::v1::collections_client::CollectionsClient;
use shaderd_proto::v1::reply::Outcome;
pub use shaderd_proto::{CollectionProgram, OpenCollection, Target};
use shaderd_proto::{Lookup, MAX_REQUEST_BYTES, v1};
use tonic::Streaming;
use zstd::bulk::Decompressor;

use crate::batches::{Batches, MAX_PROGRAM_BYTES, Progress, decode, next_message};
use crate::client::body;
use crate::connect::Link;
use crate::{Client, CodegenVersion, Error};

impl Client {
    /// Streams a collection in order of first use. The daemon translates what it lacks for the
    /// target, behind any live lookups.
    pub async fn open_collection(&self, open: &OpenCollection) -> Result<CollectionStream, Error> {
        let messages = body(self.collections().open(v1::OpenCollectionRequest::from(open)).await)?;
        let mut versions = Vec::new();
        let batches =
            Batches::open(messages, |first| versions = mem::take(&mut first.codegen_versions));
        Ok(CollectionStream { batches: batches.await?, versions })
    }

    /// Keeps a program in its collection without translating it, and says whether it was new there.
    pub async fn store(&self, lookup: &Lookup) -> Result<bool, Error> {
        let request = within_limit(v1::LookupRequest::from(lookup))?;
        Ok(body(self.collections().store(request).await)?.added)
    }

    /// The hosts and layouts that clients have lately used for `guest`, or else the default.
    pub async fn targets(&self, guest: Guest) -> Result<Vec<Target>, Error> {
        let request = v1::TargetsRequest { guest: v1::Guest::from(guest).into() };
        let targets = body(self.collections().targets(request).await)?.targets;
        targets.into_iter().map(|target| target.try_into().map_err(Error::from_field)).collect()
    }

    pub async fn watch_versions(&self) -> Result<VersionWatch, Error> {
        body(self.collections().watch_versions(v1::WatchVersionsRequest {}).await).map(VersionWatch)
    }

    fn collections(&self) -> CollectionsClient<Link> {
        CollectionsClient::new(self.link())
    }
}

pub(crate) fn within_limit<T: Message>(request: T) -> Result<T, Error> {
    match request.encoded_len() {
        length if length > MAX_REQUEST_BYTES => Err(Error::TooLarge(length)),
        _ => Ok(request),
    }
}

/// Dropping it cancels the stream, and the translations that have not been queued.
pub struct CollectionStream {
    batches: Batches<v1::CollectionBatch>,
    versions: Vec<CodegenVersion>,
}

impl CollectionStream {
    /// `None` at the end. Dropping the future loses no program.
    pub async fn next(&mut self) -> Result<Option<CollectionProgram>, Error> {
        self.next_packed().await?.map(PackedProgram::unpack).transpose()
    }

    /// Like [`next`](Self::next), but leaves the decoding, which is most of the work, to the caller.
    pub async fn next_packed(&mut self) -> Result<Option<PackedProgram>, Error> {
        Ok(self.batches.next().await?.map(PackedProgram))
    }

    pub fn progress(&self) -> Progress {
        self.batches.progress
    }

    /// The versions of all the output in this stream, even after a bump.
    pub fn codegen_versions(&self) -> &[CodegenVersion] {
        &self.versions
    }
}

/// A program as it came, for handing to the thread that will build its pipeline.
#[derive(Debug)]
pub struct PackedProgram(Bytes);

impl PackedProgram {
    pub fn unpack(self) -> Result<CollectionProgram, Error> {
        let mut program: v1::CollectionProgram = decode(self.0)?;
        if let Some(v1::Reply { outcome: Some(Outcome::Done(done)) }) = &mut program.reply {
            for stage in done.stages.iter_mut().filter(|stage| !stage.zstd_modules.is_empty()) {
                let modules = decompress(&stage.zstd_modules);
                stage.modules = modules.map_err(|it| Error::InvalidReply(it.to_string()))?.into();
            }
        }
        program.try_into().map_err(Error::from_field)
    }
}

fn decompress(frame: &[u8]) -> io::Result<Vec<u8>> {
    thread_local!(static ZSTD: RefCell<Decompressor<'static>> = RefCell::default());
    let size = zstd::zstd_safe::get_frame_content_size(frame).ok().flatten();
    let size = size.unwrap_or(0).min(MAX_PROGRAM_BYTES as u64) as usize;
    ZSTD.with_borrow_mut(|zstd| zstd.decompress(frame, size))
}

impl fmt::Debug for CollectionStream {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("CollectionStream").field(&self.progress()).finish()
    }
}

#[derive(Debug)]
pub struct VersionWatch(Streaming<v1::WatchVersionsResponse>);

impl VersionWatch {
    /// The versions in force: at once the first time, and then when one has changed. It fails with
    /// [`Error::Unavailable`] when the daemon goes, and the next daemon may be another build.
    pub async fn next(&mut self) -> Result<Vec<CodegenVersion>, Error> {
        let response = next_message(&mut self.0).await?;
        let ended = || Error::Unavailable("it ended the watch".into());
        Ok(response.ok_or_else(ended)?.codegen_versions)
    }
}
