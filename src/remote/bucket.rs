//! The objects of a remote, for a thread that may block.
//!
//! Every call has a deadline, and ends at once when it is cancelled.

use std::error::Error;
use std::fs;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use bytes::Bytes;
use futures_util::future::try_join_all;
use futures_util::{StreamExt, TryStreamExt, stream};
use object_store::local::LocalFileSystem;
use object_store::path::Path;
use object_store::prefix::PrefixStore;
use object_store::{ObjectMeta, ObjectStore, ObjectStoreExt};
use tokio::runtime::{self, Runtime};
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;
use tracing::subscriber::{NoSubscriber, with_default};

use super::{Location, aws};

/// A transfer may be this slow, in bytes a second.
const SLOWEST: u64 = 32 << 10;
const LISTED_OBJECTS: usize = 1_000_000;

pub struct Bucket {
    store: Box<dyn ObjectStore>,
    /// Its own, so that no thread which answers lookups does TLS. `None` only while it is dropped.
    runtime: Option<Runtime>,
    timeout: Duration,
    cancel: CancellationToken,
}

#[derive(Debug, thiserror::Error)]
#[error("cancelled")]
pub struct Cancelled;

impl Bucket {
    /// With `create`, a folder is made if its parent is there.
    pub fn open(
        location: &Location,
        timeout: Duration,
        create: bool,
        cancel: CancellationToken,
    ) -> Result<Self> {
        let store: Box<dyn ObjectStore> = match location {
            Location::S3 { bucket, prefix } => {
                Box::new(PrefixStore::new(aws::connect(bucket, timeout)?, prefix.clone()))
            }
            Location::Folder(path) => {
                if create && !path.exists() {
                    fs::create_dir(path).context("cannot create the folder")?;
                }
                ensure!(path.is_dir(), "there is no such folder");
                Box::new(LocalFileSystem::new_with_prefix(path)?.with_fsync(true))
            }
        };
        let runtime = runtime::Builder::new_current_thread().enable_all().build()?;
        Ok(Self { store, runtime: Some(runtime), timeout, cancel })
    }

    pub fn go_on(&self) -> Result<()> {
        if self.cancel.is_cancelled() { Err(Cancelled.into()) } else { Ok(()) }
    }

    /// All of its pages.
    pub fn list(&self, folder: &Path) -> Result<Vec<ObjectMeta>> {
        let (mut listing, mut objects) = (None, Vec::new());
        loop {
            let next = async {
                let listing = listing.get_or_insert_with(|| self.store.list(Some(folder)));
                listing.try_next().await.map_err(describe)
            };
            let Some(object) = self.wait("list", 0, next)? else { return Ok(objects) };
            ensure!(objects.len() < LISTED_OBJECTS, "it has over {LISTED_OBJECTS} packs");
            objects.push(object);
        }
    }

    /// Side by side, and no more of each than a byte over its size. `None` for one that has gone.
    pub fn get(&self, objects: &[(Path, u64)]) -> Result<Vec<Option<Bytes>>> {
        let get = async |(path, size): &(Path, u64)| {
            let mut chunks = match self.promptly(self.store.get(path)).await? {
                Err(object_store::Error::NotFound { .. }) => return Ok(None),
                response => response.map_err(describe)?.into_stream(),
            };
            let mut bytes = Vec::new();
            while bytes.len() as u64 <= *size
                && let Some(chunk) = self.promptly(chunks.next()).await?
            {
                bytes.extend_from_slice(&chunk.map_err(describe)?);
            }
            Ok(Some(bytes.into()))
        };
        let bytes = objects.iter().map(|(_, size)| size).sum();
        self.wait("read", bytes, try_join_all(objects.iter().map(get)))
    }

    /// No name is ever used for other bytes, so this needs no conditional write, which many servers
    /// lack. A plain one is also the only kind that `object_store` repeats after a timeout.
    pub fn put(&self, path: &Path, bytes: Bytes) -> Result<()> {
        self.wait("write", bytes.len() as u64, async {
            self.store.put(path, bytes.into()).await.map(drop).map_err(describe)
        })
    }

    /// One that has gone already is no fault.
    pub fn delete(&self, paths: Vec<Path>) -> Result<()> {
        paths.chunks(1000).try_for_each(|paths| {
            self.wait("delete", 0, async {
                let mut results =
                    self.store.delete_stream(stream::iter(paths.to_vec()).map(Ok).boxed());
                while let Some(result) = results.next().await {
                    match result {
                        Ok(_) | Err(object_store::Error::NotFound { .. }) => {}
                        Err(error) => return Err(describe(error)),
                    }
                }
                Ok(())
            })
        })
    }

    async fn promptly<F: Future>(&self, step: F) -> Result<F::Output> {
        timeout(self.timeout, step).await.map_err(|_| late(self.timeout))
    }

    fn wait<T>(&self, verb: &str, bytes: u64, work: impl Future<Output = Result<T>>) -> Result<T> {
        let limit = self.timeout.saturating_add(Duration::from_secs(bytes / SLOWEST));
        let runtime = self.runtime.as_ref().expect("it has not been dropped");
        let work = self.cancel.run_until_cancelled(async { timeout(limit, work).await });
        // The libraries' own logs could show a request's headers.
        match with_default(NoSubscriber::default(), || runtime.block_on(work)) {
            Some(result) => {
                result.unwrap_or_else(|_| Err(late(limit))).context(format!("cannot {verb}"))
            }
            None => bail!(Cancelled),
        }
    }
}

/// A thread that hangs on a network file system is left behind.
impl Drop for Bucket {
    fn drop(&mut self) {
        self.runtime.take().into_iter().for_each(Runtime::shutdown_background);
    }
}

fn late(limit: Duration) -> anyhow::Error {
    anyhow!("no answer in {}", humantime::format_duration(limit))
}

fn describe(error: object_store::Error) -> anyhow::Error {
    let causes = std::iter::successors(Some(&error as &dyn Error), |&error| error.source());
    anyhow!(without_body(&causes.last().unwrap_or(&error).to_string()))
}

/// A server may quote the request in its refusal, key and session token included. So only its status
/// and its code are kept.
fn without_body(cause: &str) -> String {
    let Some(answer) = cause.strip_prefix("Server returned ") else { return cause.to_owned() };
    let status = answer.strip_prefix("non-2xx status code: ").and_then(|it| it.split(':').next());
    let code = answer.split_once("<Code>").and_then(|(_, it)| Some(it.split_once("</Code>")?.0));
    let code = code.filter(|it| it.len() < 64 && it.bytes().all(|byte| byte.is_ascii_alphabetic()));
    let code = code.map(|code| format!(" ({code})")).unwrap_or_default();
    format!("the server answers {}{code}", status.unwrap_or("with an error"))
}
