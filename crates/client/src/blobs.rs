//! The cache for an emulator's own translator.

use shaderd_proto::v1;
use shaderd_proto::v1::blobs_client::BlobsClient;
pub use shaderd_proto::v1::{
    BlobKey, BlobProgram, BlobPut, BlobVariant, OpenBlobsRequest as OpenBlobs,
};

use crate::batches::{Batches, MAX_PROGRAM_BYTES, Progress, decode};
use crate::client::body;
use crate::collections::within_limit;
use crate::connect::Link;
use crate::{Client, Error};

impl Client {
    /// Stores output, sources or both. [`flush`](Self::flush) makes them durable.
    pub async fn put_blobs(&self, puts: Vec<BlobPut>) -> Result<(), Error> {
        body(self.blobs().put(within_limit(v1::PutBlobsRequest { puts })?).await).map(drop)
    }

    /// Every variant under `key`, the latest first. The caller picks one by its dependencies.
    pub async fn get_blobs(&self, key: &BlobKey) -> Result<Vec<BlobVariant>, Error> {
        let request = v1::GetBlobsRequest { key: Some(key.clone()) };
        Ok(body(self.blobs().get(request).await)?.variants)
    }

    /// Streams a translator's programs with their output, or just the sources that lack it.
    pub async fn open_blobs(&self, open: OpenBlobs) -> Result<BlobStream, Error> {
        Batches::open(body(self.blobs().open(open).await)?, |_| ()).await.map(BlobStream)
    }

    fn blobs(&self) -> BlobsClient<Link> {
        BlobsClient::new(self.link()).max_decoding_message_size(MAX_PROGRAM_BYTES)
    }
}

/// Dropping it cancels the stream.
#[derive(Debug)]
pub struct BlobStream(Batches<v1::BlobBatch>);

impl BlobStream {
    /// `None` at the end. Dropping the future loses no program.
    pub async fn next(&mut self) -> Result<Option<BlobProgram>, Error> {
        self.0.next().await?.map(decode).transpose()
    }

    pub fn progress(&self) -> Progress {
        self.0.progress
    }
}
