//! Syncing the daemon with its remote.

use shaderd_proto::v1::remote_client::RemoteClient;
use shaderd_proto::v1::{self, RemoteRequest};

use crate::batches::{MAX_PROGRAM_BYTES, next_message};
use crate::client::body;
use crate::connect::Link;
use crate::{Client, Error};

/// `remote.proto` describes each request and response.
impl Client {
    pub async fn push(&self, request: RemoteRequest) -> Result<v1::PushResponse, Error> {
        body(self.remote().push(request).await)
    }

    /// Returns once the programs that it has brought are translated.
    pub async fn pull(
        &self,
        request: RemoteRequest,
        mut progress: impl FnMut(&v1::PullResponse),
    ) -> Result<v1::PullResponse, Error> {
        let (mut reports, mut last) = (body(self.remote().pull(request).await)?, None);
        while let Some(report) = next_message(&mut reports).await? {
            progress(last.insert(report));
        }
        last.ok_or_else(|| Error::InvalidReply("the pull has no report".into()))
    }

    pub async fn compare(&self, request: RemoteRequest) -> Result<v1::CompareResponse, Error> {
        body(self.remote().compare(request).await)
    }

    pub async fn compact(&self, request: RemoteRequest) -> Result<v1::CompactResponse, Error> {
        body(self.remote().compact(request).await)
    }

    fn remote(&self) -> RemoteClient<Link> {
        RemoteClient::new(self.link()).max_decoding_message_size(MAX_PROGRAM_BYTES)
    }
}
