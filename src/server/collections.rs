//! The calls of `shaderd.v1.Collections` and `shaderd.v1.Blobs`.

use futures_util::stream;
use shaderd_proto::v1::blobs_server::Blobs;
use shaderd_proto::v1::collections_server::Collections;
use shaderd_proto::{Lookup, OpenCollection, v1};
use tonic::{Request, Response};

use super::calls::{Messages, Result};
use super::peer::Peer;
use super::service::Service;

#[tonic::async_trait]
impl Collections for Service {
    type OpenStream = Messages<v1::CollectionBatch>;

    async fn open(&self, request: Request<v1::OpenCollectionRequest>) -> Result<Self::OpenStream> {
        let peer = Peer::of(&request);
        let open = OpenCollection::try_from(request.into_inner())?;
        if let Some(remote) = &self.remote {
            remote.note_opened(Some(&open.collection), Some(open.target.clone()));
        }
        self.stream_from_disk(&peer, move |cache, sink| cache.open_collection(&open, sink))
    }

    async fn store(&self, request: Request<v1::LookupRequest>) -> Result<v1::StoreResponse> {
        let lookup = Lookup::try_from(request.into_inner())?;
        self.on_disk(|cache| Ok(v1::StoreResponse { added: cache.store_only(lookup)? })).await
    }

    async fn targets(&self, request: Request<v1::TargetsRequest>) -> Result<v1::TargetsResponse> {
        let guest = request.get_ref().checked_guest()?;
        self.on_disk(move |cache| Ok(v1::TargetsResponse { targets: cache.targets(guest) })).await
    }

    type WatchVersionsStream = Messages<v1::WatchVersionsResponse>;

    async fn watch_versions(
        &self,
        _: Request<v1::WatchVersionsRequest>,
    ) -> Result<Self::WatchVersionsStream> {
        let mut versions = self.cache.watch_versions();
        versions.mark_changed();
        self.until_stop(stream::unfold(versions, |mut versions| async move {
            versions.changed().await.ok()?;
            let codegen_versions = versions.borrow_and_update().clone();
            Some((Ok(v1::WatchVersionsResponse { codegen_versions }), versions))
        }))
    }
}

#[tonic::async_trait]
impl Blobs for Service {
    async fn put(&self, request: Request<v1::PutBlobsRequest>) -> Result<v1::PutBlobsResponse> {
        let request = request.into_inner();
        request.check()?;
        self.on_disk(move |cache| cache.put_blobs(&request).map(|()| v1::PutBlobsResponse {})).await
    }

    /// Inline, like any other hit.
    async fn get(&self, request: Request<v1::GetBlobsRequest>) -> Result<v1::GetBlobsResponse> {
        let variants = self.cache.get_blobs(request.get_ref().checked_key()?);
        Ok(Response::new(v1::GetBlobsResponse { variants }))
    }

    type OpenStream = Messages<v1::BlobBatch>;

    async fn open(&self, request: Request<v1::OpenBlobsRequest>) -> Result<Self::OpenStream> {
        let (peer, open) = (Peer::of(&request), request.into_inner());
        open.check()?;
        if let Some(remote) = &self.remote {
            remote.note_opened(open.collection.as_deref(), None);
        }
        self.stream_from_disk(&peer, move |cache, sink| cache.open_blobs(&open, sink))
    }
}
