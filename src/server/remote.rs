//! The calls of `shaderd.v1.Remote`.

use std::io;
use std::sync::Arc;

use futures_util::StreamExt;
use shaderd_proto::check_membership;
use shaderd_proto::v1::{self, remote_server};
use tokio_util::sync::CancellationToken;
use tonic::{Request, Status};

use super::calls::{Messages, Result};
use super::peer::Peer;
use super::service::Service;
use crate::remote::Remote;

const ADVICE: &str = "`shaderd stop` makes way for one with your settings";

impl Service {
    /// No client can choose where the daemon sends its sources, or uses its credentials.
    fn remote_for(&self, request: &v1::RemoteRequest) -> std::result::Result<Arc<Remote>, Status> {
        request.collections.iter().try_for_each(|name| check_membership(name, None))?;
        let problem = match (&self.remote, request.expected_url.as_str()) {
            (Some(remote), url) if url.is_empty() || url == remote.url() => {
                return Ok(remote.clone());
            }
            (Some(remote), url) => {
                format!("it has the remote {}, not {url}: {ADVICE}", remote.url())
            }
            (None, "") => {
                "there is no remote: set SHADERD_REMOTE, or `remote` in the configuration".into()
            }
            (None, _) => format!("it was started with no remote: {ADVICE}"),
        };
        Err(Status::failed_precondition(problem))
    }

    /// The work is cancelled when its caller goes.
    async fn on_remote<T: Send + 'static>(
        &self,
        request: Request<v1::RemoteRequest>,
        work: fn(&Remote, &v1::RemoteRequest, CancellationToken) -> anyhow::Result<T>,
    ) -> Result<T> {
        let (remote, cancel) = (self.remote_for(request.get_ref())?, self.stop.child_token());
        let _caller = cancel.clone().drop_guard();
        self.on_disk(move |_| work(&remote, request.get_ref(), cancel).map_err(refusal)).await
    }
}

fn refusal(error: anyhow::Error) -> io::Error {
    io::Error::other(Status::failed_precondition(format!("{error:#}")))
}

#[tonic::async_trait]
impl remote_server::Remote for Service {
    async fn push(&self, request: Request<v1::RemoteRequest>) -> Result<v1::PushResponse> {
        self.on_remote(request, |remote, it, cancel| remote.push(&it.collections, cancel)).await
    }

    type PullStream = Messages<v1::PullResponse>;

    async fn pull(&self, request: Request<v1::RemoteRequest>) -> Result<Self::PullStream> {
        let (remote, cancel) = (self.remote_for(request.get_ref())?, self.stop.child_token());
        let caller = cancel.clone().drop_guard();
        let reports = self.stream_from_disk(&Peer::of(&request), move |_, sink| {
            remote.pull(request.get_ref(), cancel, sink).map_err(refusal)
        })?;
        Ok(reports.map(|reports| {
            reports
                .inspect(move |_| {
                    let _kept = &caller;
                })
                .boxed()
        }))
    }

    async fn compare(&self, request: Request<v1::RemoteRequest>) -> Result<v1::CompareResponse> {
        self.on_remote(request, |remote, it, cancel| remote.compare(&it.collections, cancel)).await
    }

    async fn compact(&self, request: Request<v1::RemoteRequest>) -> Result<v1::CompactResponse> {
        self.on_remote(request, |remote, it, cancel| {
            remote.compact(&it.collections, it.drop_damaged, cancel)
        })
        .await
    }
}
