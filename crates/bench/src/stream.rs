//! `shaderd-bench stream`

use std::collections::{BTreeMap, HashSet};
use std::fs;
use std::hint::black_box;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use shaderd_client::{Client, OpenCollection, PackedProgram, Target};
use shaderd_guest::Module;
use shaderd_proto::encode_modules;

use crate::daemon::{self, COLLECTION};
use crate::distinct::{self, Distinct};
use crate::processes::{Echo, Server};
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

/// The peers come last.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
enum Side {
    #[strum(to_string = "shaderd, the first time ever")]
    FirstEver,
    #[strum(to_string = "shaderd, just started")]
    JustStarted,
    #[strum(to_string = "shaderd, again")]
    Again,
    #[strum(to_string = "shaderd, again, decoded")]
    Decoded,
    #[strum(to_string = "Redis, pipelined")]
    Redis,
    #[strum(to_string = "a file per entry")]
    Files,
    #[strum(to_string = "a raw socket, from memory")]
    Socket,
}

pub fn run(paths: &[PathBuf], options: &Options) -> Result<Vec<Row>> {
    let items = &workload::load(paths)?;
    let (shaders, count) = (Distinct::new(items, usize::MAX)?, options.collection.get());
    let home = tempfile::tempdir()?;
    let frame = |number| compress(&distinct::translate(shaders.request(number))?);
    let frames = (0..count).map(frame).collect::<Result<Vec<_>>>()?;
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

    let echo = Server::echo(home.path())?;
    let mut socket = Echo::connect(&echo, 1, bytes)?;
    socket.round_trip()?;

    daemon::block_on(async {
        let server = Server::daemon(home.path())?;
        daemon::fill(&Client::connect(&server.socket).await?, &shaders, count).await?;
        server.stop().await?;

        let mut times = BTreeMap::<_, Vec<_>>::new();
        let mut note = |side, time| times.entry(side).or_default().push(time);
        let server = Server::daemon(home.path())?;
        let client = Client::connect(&server.socket).await?;
        note(Side::FirstEver, time_stream(&client, count, Ok).await?);
        verify(&client, &frames).await?;
        server.stop().await?;
        for _ in 0..options.streams.get() {
            let server = Server::daemon(home.path())?;
            let client = Client::connect(&server.socket).await?;
            note(Side::JustStarted, time_stream(&client, count, Ok).await?);
            note(Side::Again, time_stream(&client, count, Ok).await?);
            note(Side::Decoded, time_stream(&client, count, |it| Ok(it.unpack()?)).await?);
            server.stop().await?;
            if let Some(redis) = &mut redis {
                note(Side::Redis, time_redis(redis, &keys, bytes)?);
            }
            note(Side::Files, time_files(&folder, &keys, bytes)?);
            note(Side::Socket, socket.round_trip()?);
        }
        Ok(report(times))
    })
}

/// As the store does.
fn compress(modules: &[Module]) -> Result<Vec<u8>> {
    Ok(zstd::bulk::compress(&encode_modules(modules), 1)?)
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
        let frame = compress(&daemon::modules_of_hit(program.unpack()?.reply)?)?;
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

fn report(times: BTreeMap<Side, Vec<Duration>>) -> Vec<Row> {
    let median = |(side, times)| (side, Samples::new(times).percentile(50) / 1e3);
    let millis = Vec::from_iter(times.into_iter().map(median));
    millis.iter().for_each(|(side, millis)| println!("{side:36}{millis:10.1} ms"));
    let (ours, peers): (Vec<_>, Vec<_>) = millis.into_iter().partition(|it| it.0 < Side::Redis);
    let ratios = peers.iter().flat_map(|(peer, theirs)| {
        ours.iter().map(move |(side, ours)| {
            let target = match (side, peer) {
                (Side::Decoded, _) | (_, Side::Socket) => rows::Target::None,
                _ => rows::Target::AtLeast(2.0),
            };
            Row::new(format!("Streaming: {peer} / {side}"), theirs / ours, target)
        })
    });
    ratios.collect()
}
