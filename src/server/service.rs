//! The calls of `shaderd.v1.Shaderd`.

use std::sync::Arc;

use futures_util::StreamExt;
use futures_util::future::Either;
use shaderd_proto::Lookup;
use shaderd_proto::v1::{self, shaderd_server::Shaderd};
use tokio_util::sync::CancellationToken;
use tonic::{Request, Response, Streaming};
use tracing::{debug, info};

use super::calls::{Messages, Result};
use super::latency::Latencies;
use super::peer::Peer;
use crate::cache::Cache;
use crate::remote::Remote;

pub struct Service {
    pub cache: Arc<Cache>,
    pub remote: Option<Arc<Remote>>,
    /// All but what changes.
    pub greeting: v1::HelloResponse,
    pub latencies: Arc<Latencies>,
    pub stop: CancellationToken,
}

#[tonic::async_trait]
impl Shaderd for Service {
    async fn hello(&self, request: Request<v1::HelloRequest>) -> Result<v1::HelloResponse> {
        debug!(client = ?request.get_ref().build, "hello");
        let mut store_problem = None;
        if !self.cache.has_store() {
            store_problem = self.on_disk(|cache| Ok(cache.open_store().err())).await?.into_inner();
        }
        let codegen_versions = self.cache.codegen_versions();
        Ok(Response::new(v1::HelloResponse {
            codegen_versions,
            store_problem,
            ..self.greeting.clone()
        }))
    }

    type LookupStream = Messages<v1::LookupResponse>;

    async fn lookup(
        &self,
        request: Request<Streaming<v1::LookupRequest>>,
    ) -> Result<Self::LookupStream> {
        // A token of its own, so that streams do not contend for one token's lock.
        let stop = self.stop.child_token();
        let answers = super::stream::answer(
            self.cache.clone(),
            self.latencies.clone(),
            Peer::of(&request),
            request.into_inner(),
            stop,
        );
        Ok(Response::new(answers.boxed()))
    }

    async fn lookup_once(&self, request: Request<v1::LookupRequest>) -> Result<v1::Reply> {
        if self.stop.is_cancelled() {
            return Err(super::stopping());
        }
        let peer = Peer::of(&request);
        let lookup = Lookup::try_from(request.into_inner())?;
        Ok(Response::new(match self.latencies.time(&self.cache, lookup, &peer.owner) {
            Either::Left(reply) => reply,
            Either::Right(waiting) => waiting.await,
        }))
    }

    async fn stats(&self, _: Request<v1::StatsRequest>) -> Result<v1::StatsResponse> {
        let hit_latency = self.latencies.immediate.summary();
        let miss_latency = self.latencies.translated.summary();
        let remote = self.remote.as_ref().map(|remote| remote.stats());
        self.on_disk(move |cache| {
            Ok(v1::StatsResponse { hit_latency, miss_latency, remote, ..cache.stats() })
        })
        .await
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
