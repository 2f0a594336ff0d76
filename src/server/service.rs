//! The calls of `shaderd.v1.Shaderd`.

use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::sync::Arc;

use bytes::Bytes;
use futures_util::StreamExt;
use futures_util::stream::BoxStream;
use shaderd_proto::Lookup;
use shaderd_proto::v1::{self, shaderd_server::Shaderd};
use tokio_util::sync::CancellationToken;
use tonic::{Request, Response, Status, Streaming};
use tracing::{debug, info};

use crate::cache::{Cache, Progress};

type Result<T> = std::result::Result<Response<T>, Status>;

pub struct Service {
    pub cache: Arc<Cache>,
    pub build: String,
    pub store_path: PathBuf,
    /// Why the daemon runs without its store, if it does.
    pub store_problem: Option<String>,
    pub stop: CancellationToken,
}

impl Service {
    /// Keeps work that waits for the disk off the thread that answers hits.
    async fn on_disk<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Cache) -> io::Result<T> + Send + 'static,
    ) -> Result<T> {
        let cache = self.cache.clone();
        match tokio::task::spawn_blocking(move || work(&cache)).await {
            Ok(Ok(response)) => Ok(Response::new(response)),
            Ok(Err(error)) => {
                Err(Status::failed_precondition(format!("cannot write to the store: {error}")))
            }
            Err(panic) => Err(Status::internal(panic.to_string())),
        }
    }
}

#[tonic::async_trait]
impl Shaderd for Service {
    async fn hello(&self, request: Request<v1::HelloRequest>) -> Result<v1::HelloResponse> {
        debug!(client = ?request.get_ref().build, "hello");
        Ok(Response::new(v1::HelloResponse {
            build: self.build.clone(),
            capabilities: Vec::new(),
            pid: std::process::id(),
            store_path: Bytes::copy_from_slice(self.store_path.as_os_str().as_bytes()),
            codegen_versions: self.cache.codegen_versions(),
            store_problem: self.store_problem.clone(),
        }))
    }

    type LookupStream = BoxStream<'static, std::result::Result<v1::LookupResponse, Status>>;

    async fn lookup(
        &self,
        request: Request<Streaming<v1::LookupRequest>>,
    ) -> Result<Self::LookupStream> {
        // A token of its own, so that streams do not contend for one token's lock.
        let stop = self.stop.child_token();
        let answers = super::stream::answer(self.cache.clone(), request.into_inner(), stop);
        Ok(Response::new(answers.boxed()))
    }

    async fn lookup_once(&self, request: Request<v1::LookupRequest>) -> Result<v1::Reply> {
        if self.stop.is_cancelled() {
            return Err(super::stopping());
        }
        Ok(Response::new(match self.cache.lookup(Lookup::try_from(request.into_inner())?) {
            Progress::Answered(reply) => reply,
            Progress::Unfinished(lookup) => lookup.finish().await,
        }))
    }

    async fn stats(&self, _: Request<v1::StatsRequest>) -> Result<v1::StatsResponse> {
        self.on_disk(|cache| Ok(cache.stats())).await
    }

    async fn bump(&self, request: Request<v1::BumpRequest>) -> Result<v1::BumpResponse> {
        let guest = request.get_ref().checked_guest()?;
        self.on_disk(move |cache| Ok(v1::BumpResponse { codegen_versions: cache.bump(guest)? }))
            .await
    }

    async fn flush(&self, _: Request<v1::FlushRequest>) -> Result<v1::FlushResponse> {
        self.on_disk(|cache| cache.flush().map(|()| v1::FlushResponse {})).await
    }

    async fn stop(&self, _: Request<v1::StopRequest>) -> Result<v1::StopResponse> {
        info!("a client asked the daemon to stop");
        self.stop.cancel();
        Ok(Response::new(v1::StopResponse {}))
    }
}
