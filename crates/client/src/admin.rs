//! Looking after the daemon's store.

use std::io::{self, Read, Write};

use shaderd_proto::v1::admin_client::AdminClient;
use shaderd_proto::{CHUNK_BYTES, v1};
use tokio::sync::mpsc;
use tokio_stream::wrappers::ReceiverStream;

use crate::batches::{MAX_PROGRAM_BYTES, next_message};
use crate::client::body;
use crate::connect::Link;
use crate::{Client, Error};

/// Why an export or import failed.
#[derive(Debug, thiserror::Error)]
pub enum TransferError {
    /// Of the caller's file.
    #[error(transparent)]
    File(#[from] io::Error),
    #[error(transparent)]
    Daemon(#[from] Error),
}

/// `admin.proto` describes each request and response.
impl Client {
    pub async fn list(&self, request: v1::ListRequest) -> Result<v1::ListResponse, Error> {
        body(self.admin().list(request).await)
    }

    pub async fn find_shader(
        &self,
        request: v1::FindShaderRequest,
    ) -> Result<v1::FindShaderResponse, Error> {
        body(self.admin().find_shader(request).await)
    }

    pub async fn verify(&self) -> Result<v1::VerifyResponse, Error> {
        body(self.admin().verify(v1::VerifyRequest {}).await)
    }

    pub async fn gc(&self, request: v1::GcRequest) -> Result<v1::GcResponse, Error> {
        body(self.admin().gc(request).await)
    }

    pub async fn remove(&self, collection: &str) -> Result<v1::RemoveResponse, Error> {
        body(self.admin().remove(v1::RemoveRequest { collection: collection.into() }).await)
    }

    /// Writes an export file to `out`, on the calling thread.
    pub async fn export(
        &self,
        request: v1::ExportRequest,
        mut out: impl Write,
    ) -> Result<v1::Contents, TransferError> {
        let mut pieces = body(self.admin().export(request).await)?;
        while let Some(piece) = next_message(&mut pieces).await? {
            out.write_all(&piece.data)?;
            if let Some(contents) = piece.contents {
                return Ok(contents);
            }
        }
        Err(Error::InvalidReply("the export has no end".into()).into())
    }

    /// Reads an export file on the calling thread, and returns once its programs are translated.
    pub async fn import(
        &self,
        mut file: impl Read,
        trust_blobs: bool,
        mut progress: impl FnMut(&v1::ImportResponse),
    ) -> Result<v1::ImportResponse, TransferError> {
        let (pieces, queue) = mpsc::channel(2);
        let mut reports = body(self.admin().import(ReceiverStream::new(queue)).await)?;
        let send = async move {
            loop {
                let mut data = Vec::new();
                let length = file.by_ref().take(CHUNK_BYTES as u64).read_to_end(&mut data)?;
                // If the daemon has stopped reading, its answer says why.
                if length == 0
                    || pieces
                        .send(v1::ImportRequest { data: data.into(), trust_blobs })
                        .await
                        .is_err()
                {
                    return Ok::<_, TransferError>(());
                }
            }
        };
        let receive = async {
            let mut last = None;
            while let Some(report) = next_message(&mut reports).await? {
                progress(last.insert(report));
            }
            Ok(last.ok_or_else(|| Error::InvalidReply("the import has no report".into()))?)
        };
        Ok(tokio::try_join!(send, receive)?.1)
    }

    fn admin(&self) -> AdminClient<Link> {
        AdminClient::new(self.link()).max_decoding_message_size(MAX_PROGRAM_BYTES)
    }
}
