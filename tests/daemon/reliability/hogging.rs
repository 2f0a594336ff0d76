//! What a pre-warm takes of the machine, and leaves to a game.

use std::fs;
use std::path::Path;
use std::time::{Duration, Instant};

use rustix::process::{Signal, getpriority_process};
use shaderd_client::{Client, OpenCollection, Target};
use tokio::time::sleep;

use crate::sandbox::{Sandbox, prewarmed, until};
use crate::served::Served;
use crate::workload::{hits, numbered, of_size, scale, write_dump};

/// A thread's name, nice value, and CPU time in hundredths of a second.
fn thread_state(thread: &Path) -> Option<(String, i32, u64)> {
    let stat = fs::read_to_string(thread.join("stat")).ok()?;
    let (name, rest) = stat.split_once('(')?.1.rsplit_once(") ")?;
    let fields = Vec::from_iter(rest.split(' ').map(|field| field.parse::<i64>().unwrap_or(0)));
    Some((name.into(), fields[16] as i32, (fields[11] + fields[12]) as u64))
}

/// Of lookups one after another, each a hit or each a miss.
async fn latencies(client: &Client, numbers: impl Iterator<Item = u32>, hit: bool) -> String {
    let mut times = Vec::new();
    for lookup in numbers.map(numbered) {
        let start = Instant::now();
        assert_eq!(crate::fake::only_output(client.lookup(&lookup).await.unwrap()).hit, hit);
        times.push(start.elapsed());
    }
    times.sort();
    format!("median {:.2?}, p99 {:.2?}", times[times.len() / 2], times[times.len() * 99 / 100])
}

#[tokio::test]
async fn a_prewarm_keeps_to_its_workers_lets_a_game_by_and_ends_when_cancelled() {
    let (sandbox, size, live) = (Sandbox::new(), scale(1000, 50_000), scale(5, 1000));
    sandbox.configure("workers = 2");
    write_dump(&sandbox, "dump", (0..size).map(|number| of_size(number, 100)));
    let daemon = Served::start(&sandbox).await;
    let quiet = latencies(&daemon.client, 0..live, false).await;

    let mut prewarm = sandbox.spawn(&["prewarm", "dump"]);
    until(async || (daemon.stats().await.translations > u64::from(live) + 10).then_some(())).await;
    let misses = latencies(&daemon.client, live..2 * live, false).await;
    let warm = latencies(&daemon.client, 0..live, true).await;
    assert_eq!(prewarm.0.try_wait().unwrap(), None, "the pre-warm was meant to outlast this");
    println!("figure: a miss when quiet: {quiet}. During the pre-warm: {misses}; a hit: {warm}");

    let threads = daemon.threads().into_iter().filter_map(|thread| thread_state(&thread));
    let workers = threads.filter(|(name, ..)| name.starts_with("background"));
    let low = (getpriority_process(None).unwrap() + 10).min(19);
    assert_eq!(Vec::from_iter(workers.map(|(_, nice, _)| nice)), [low; 2]);

    let cancelled = Instant::now();
    prewarm.signal(Signal::INT);
    prewarm.exit_code().await;
    daemon.settled().await;
    println!("figure: nothing was pending {:.2?} after Ctrl-C", cancelled.elapsed());
    daemon.client.flush().await.unwrap();
    let cpu = || thread_state(&daemon.proc("")).unwrap().2;
    let (before, translations) = (cpu(), daemon.stats().await.translations);
    sleep(Duration::from_secs(scale(1, 10))).await;
    println!("figure: it then used {} ms of CPU", 10 * (cpu() - before));
    assert_eq!(daemon.stats().await.translations, translations);
    assert!(translations < u64::from(size));
}

#[tokio::test]
async fn memory_is_bounded_whatever_the_size_of_a_dump_or_of_a_stream_that_is_not_read() {
    let mut peaks = Vec::new();
    for size in scale(vec![30, 300], vec![1000, 10_000, 100_000]) {
        let sandbox = Sandbox::new();
        sandbox.configure("workers = 2");
        write_dump(&sandbox, "dump", (0..size).map(|number| of_size(number, scale(4, 100))));
        let (daemon, start) = (Served::start(&sandbox).await, Instant::now());
        assert_eq!(sandbox.json(&["prewarm", "dump"])["translated"], size);
        let (took, peak) = (start.elapsed(), daemon.peak_memory());
        let cpu = Duration::from_millis(10 * thread_state(&daemon.proc("")).unwrap().2);

        let name = sandbox.json(&["list"])["collections"][0]["name"].as_str().unwrap().to_owned();
        let open = OpenCollection::new(name, Target::default());
        let unread = daemon.client.open_collection(&open).await.unwrap();
        assert_eq!(unread.progress().total, u64::from(size));
        sleep(Duration::from_millis(scale(100, 3000))).await;
        hits(&daemon.client, [0]).await;
        peaks.push(daemon.peak_memory());
        println!(
            "figure: {size} shaders took {took:.1?} and {cpu:.1?} of the daemon's CPU. \
             Its peak: {} MiB, and {} MiB after a listing and an unread stream",
            peak >> 20,
            daemon.peak_memory() >> 20
        );
    }
    // The caches in memory fill up on the way.
    assert!(peaks.iter().all(|peak| *peak < peaks[0] + scale(16 << 20, 128 << 20)), "{peaks:?}");
}

#[tokio::test]
async fn a_prewarm_over_the_several_connections_of_a_large_machine_misses_nothing() {
    let sandbox = Sandbox::new();
    sandbox.configure("workers = 16");
    write_dump(&sandbox, "dump", (0..1000).map(numbered));
    let daemon = Served::start(&sandbox).await;
    assert_eq!(prewarmed(&sandbox.json(&["prewarm", "dump"])), [1000, 0, 0, 0]);
    assert_eq!(hits(&daemon.client, 0..1000).await, 1000);
}
