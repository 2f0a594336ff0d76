//! The calls of `shaderd.v1.Admin`.

use std::io::{self, Write};

use shaderd_proto::v1::{self, admin_server::Admin};
use tonic::{Request, Streaming};

use super::calls::{Messages, Result};
use super::peer::Peer;
use super::service::Service;
use crate::store::archive;

#[tonic::async_trait]
impl Admin for Service {
    async fn list(&self, request: Request<v1::ListRequest>) -> Result<v1::ListResponse> {
        self.on_disk(move |cache| cache.list(request.get_ref())).await
    }

    async fn find_shader(
        &self,
        request: Request<v1::FindShaderRequest>,
    ) -> Result<v1::FindShaderResponse> {
        self.on_disk(move |cache| cache.find_shader(request.get_ref())).await
    }

    async fn verify(&self, _: Request<v1::VerifyRequest>) -> Result<v1::VerifyResponse> {
        self.on_disk(|cache| cache.verify()).await
    }

    async fn gc(&self, request: Request<v1::GcRequest>) -> Result<v1::GcResponse> {
        self.on_disk(move |cache| cache.gc(request.get_ref().old_versions)).await
    }

    async fn remove(&self, request: Request<v1::RemoveRequest>) -> Result<v1::RemoveResponse> {
        self.on_disk(move |cache| cache.remove(&request.get_ref().collection)).await
    }

    type ExportStream = Messages<v1::ExportResponse>;

    async fn export(&self, request: Request<v1::ExportRequest>) -> Result<Self::ExportStream> {
        self.stream_from_disk(&Peer::of(&request), move |cache, sink| {
            cache.export(request.get_ref(), sink)
        })
    }

    type ImportStream = Messages<v1::ImportResponse>;

    async fn import(
        &self,
        request: Request<Streaming<v1::ImportRequest>>,
    ) -> Result<Self::ImportStream> {
        let (peer, mut pieces) = (Peer::of(&request), request.into_inner());
        self.stream_from_disk(&peer, move |cache, sink| {
            let (mut file, mut header, mut trust_blobs) = (cache.scratch_file()?, Vec::new(), None);
            while let Some(piece) = sink.wait(pieces.message())?.map_err(io::Error::other)? {
                trust_blobs.get_or_insert(piece.trust_blobs);
                // A wrong file is refused at its start, not after all of it has been copied.
                header.extend(piece.data.iter().take(archive::HEADER_BYTES - header.len()));
                if header.len() == archive::HEADER_BYTES {
                    archive::check_header(&header)?;
                }
                file.write_all(&piece.data)?;
            }
            cache.import(file, trust_blobs.unwrap_or(false), sink)
        })
    }
}
