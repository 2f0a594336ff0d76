//! `shaderd-bench stream`

use std::collections::HashSet;
use std::fs;
use std::hint::black_box;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use shaderd_client::{Client, OpenCollection, PackedProgram, Target};
use shaderd_proto::encode_modules;

use crate::daemon::{self, COLLECTION};
use crate::distinct::{self, Distinct};
use crate::processes::Server;
use crate::redis::Redis;
use crate::rows::{self, Row};
use crate::samples::Samples;
use crate::workload;

/// Commands that Redis is sent at once.
const PIPELINE: usize = 100;

#[derive(clap::Args)]
#[group(skip)]
pub struct Options {
    /// Programs in the collection
    #[arg(long, value_name = "N", default_value = "10000")]
    collection: NonZeroUsize,
    /// How often each side delivers them all
    #[arg(long, value_name = "N", default_value = "9")]
    streams: NonZeroUsize,
}

pub fn run(paths: &[PathBuf], options: &Options) -> Result<Vec<Row>> {
    let items = &workload::load(paths)?;
    let (shaders, count) = (Distinct::new(items, usize::MAX)?, options.collection.get());
    let home = tempfile::tempdir()?;
    let frames = (0..count).map(|number| frame(&shaders, number)).collect::<Result<Vec<_>>>()?;
    let bytes: usize = frames.iter().map(Vec::len).sum();
    println!("{count} programs, {bytes} bytes compressed\n");

    let keys = Vec::from_iter((0..count).map(|number| format!("{number:032x}")));
    let redis_server = Server::redis(home.path())?;
    let mut redis = redis_server.as_ref().map(Redis::connect).transpose()?;
    let folder = home.path().join("files");
    fs::create_dir(&folder)?;
    for (key, frame) in keys.iter().zip(&frames) {
        fs::write(folder.join(key), frame)?;
        redis.iter_mut().try_for_each(|redis| redis.set(key.as_bytes(), frame))?;
    }

    daemon::block_on(async {
        let server = Server::daemon(home.path())?;
        daemon::fill(&Client::connect(&server.socket).await?, &shaders, count).await?;
        server.stop().await?;

        let mut times = [const { Vec::new() }; 5];
        for _ in 0..options.streams.get() {
            let [first, again, decoded, from_redis, from_files] = &mut times;
            let server = Server::daemon(home.path())?;
            let client = Client::connect(&server.socket).await?;
            first.push(time_stream(&client, count, Ok).await?);
            again.push(time_stream(&client, count, Ok).await?);
            decoded.push(time_stream(&client, count, |program| Ok(program.unpack()?)).await?);
            if first.len() == 1 {
                verify(&client, &frames).await?;
            }
            server.stop().await?;
            if let Some(redis) = &mut redis {
                from_redis.push(time_redis(redis, &keys, bytes)?);
            }
            from_files.push(time_files(&folder, &keys, bytes)?);
        }
        Ok(report(times.map(|it| (!it.is_empty()).then(|| Samples::new(it).percentile(50) / 1e3))))
    })
}

/// A program's modules, compressed as the store does.
fn frame(shaders: &Distinct, number: usize) -> Result<Vec<u8>> {
    Ok(zstd::bulk::compress(&encode_modules(&distinct::translate(shaders.request(number))?), 1)?)
}

async fn time_stream<T>(
    client: &Client,
    count: usize,
    mut take: impl FnMut(PackedProgram) -> Result<T>,
) -> Result<Duration> {
    let start = Instant::now();
    let open = OpenCollection::new(COLLECTION, Target::default());
    let mut stream = client.open_collection(&open).await?;
    while let Some(program) = stream.next_packed().await? {
        black_box(take(program)?);
    }
    let time = start.elapsed();
    ensure!(stream.progress().done == count as u64, "the stream lacks programs");
    Ok(time)
}

/// The stream must hold just what the peers do, in whatever order the translations ended.
async fn verify(client: &Client, frames: &[Vec<u8>]) -> Result<()> {
    let mut expected = HashSet::<_>::from_iter(frames);
    ensure!(expected.len() == frames.len(), "some programs have equal output");
    let check = |program: PackedProgram| {
        let modules = daemon::modules_of_hit(program.unpack()?.reply)?;
        let frame = zstd::bulk::compress(&encode_modules(&modules), 1)?;
        ensure!(
            expected.remove(&frame),
            "the daemon served other modules than this build translates"
        );
        Ok(())
    };
    time_stream(client, frames.len(), check).await.map(drop)
}

fn time_redis(redis: &mut Redis, keys: &[String], bytes: usize) -> Result<Duration> {
    time_peer(bytes, keys.chunks(PIPELINE), |keys| {
        Ok(redis.get_all(keys)?.iter().map(Vec::len).sum())
    })
}

fn time_files(folder: &Path, keys: &[String], bytes: usize) -> Result<Duration> {
    time_peer(bytes, keys.iter(), |key| Ok(fs::read(folder.join(key))?.len()))
}

fn time_peer<T>(
    bytes: usize,
    parts: impl Iterator<Item = T>,
    fetch: impl FnMut(T) -> Result<usize>,
) -> Result<Duration> {
    let start = Instant::now();
    let fetched = parts.map(fetch).sum::<Result<usize>>()?;
    let time = start.elapsed();
    ensure!(fetched == bytes, "a peer served {fetched} bytes of {bytes}");
    Ok(time)
}

fn report(millis: [Option<f64>; 5]) -> Vec<Row> {
    let names = [
        "shaderd, just started",
        "shaderd, opened before",
        "shaderd, opened before, decoded",
        "Redis, pipelined",
        "a file per entry",
    ];
    let measured =
        Vec::from_iter(names.into_iter().zip(millis).filter_map(|(name, it)| Some((name, it?))));
    measured.iter().for_each(|(name, millis)| println!("{name:36}{millis:10.1} ms"));
    let (ours, peers) = measured.split_at(3);
    let targets = [rows::Target::AtLeast(2.0), rows::Target::AtLeast(2.0), rows::Target::None];
    let ratios = peers.iter().flat_map(|(peer, theirs)| {
        ours.iter().zip(targets).map(move |((name, ours), target)| {
            Row::new(format!("Streaming: {peer} / {name}"), theirs / ours, target)
        })
    });
    ratios.collect()
}
