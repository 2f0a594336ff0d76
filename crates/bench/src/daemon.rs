//! What the measurements of a daemon share: filling it, and timing a hit.

use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use futures_util::{StreamExt, TryStreamExt, stream};
use shaderd_client::{Client, Lookup, Reply, StageOutput};
use shaderd_guest::Module;

use crate::distinct::Distinct;

pub const COLLECTION: &str = "benchmark";
const LOOKUPS_IN_FLIGHT: usize = 256;

/// On one thread, as a render thread would ask.
pub fn block_on<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(work)
}

/// Puts the first `count` shaders into [`COLLECTION`], in an empty store.
pub async fn fill(client: &Client, shaders: &Distinct, count: usize) -> Result<()> {
    let lookup = |number| async move {
        let lookup = Lookup::prewarm(shaders.request(number)).in_collection(COLLECTION);
        done(client.lookup(&lookup).await?).map(drop)
    };
    stream::iter(0..count)
        .map(lookup)
        .buffer_unordered(LOOKUPS_IN_FLIGHT)
        .try_collect::<()>()
        .await?;
    client.flush().await?;
    let entries = client.stats().await?.entries;
    ensure!(entries == count as u64, "{count} shaders made {entries} entries");
    Ok(())
}

/// Times a lookup up to its decoded reply.
pub async fn hit(client: &Client, lookup: &Lookup) -> Result<(Duration, Vec<Module>)> {
    let start = Instant::now();
    let reply = client.lookup(lookup).await?;
    Ok((start.elapsed(), modules_of_hit(reply)?))
}

/// The reply must equal a translation made in this process.
pub async fn verified_hit(
    client: &Client,
    lookup: &Lookup,
    expected: &[Module],
) -> Result<Duration> {
    let (time, modules) = hit(client, lookup).await?;
    ensure!(modules == expected, "the daemon served other modules than this build translates");
    Ok(time)
}

pub fn modules_of_hit(reply: Reply) -> Result<Vec<Module>> {
    let outputs = done(reply)?;
    ensure!(outputs.iter().all(|output| output.hit), "a lookup was no hit");
    Ok(outputs.into_iter().flat_map(|output| output.modules).collect())
}

fn done(reply: Reply) -> Result<Vec<StageOutput>> {
    match reply {
        Reply::Done(outputs) => Ok(outputs),
        reply => bail!("the daemon replied {reply:?}"),
    }
}
