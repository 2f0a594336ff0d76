//! Real daemons and a real S3 server. `docs/fleet.md` has the figures that the long runs print.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Instant;

use futures_util::future::{join, join_all};
use shaderd_client::{OpenCollection, Target};
use shaderd_proto::v1::{RemoteRequest, RemoteStats};

use super::relay::{Fault, Relay};
use super::seaweed::{KEY_ID, Machine, SECRET, Seaweed};
use crate::sandbox::{counts, prewarmed, until};
use crate::served::log;
use crate::workload::{checked, hits, numbered, of_size, scale, write_dump};

/// A server takes seconds to start, so these share one.
#[tokio::test]
async fn a_fleet_plays_once_and_is_warm_everywhere() {
    let mut server = Seaweed::start().await;
    what_one_pushes_another_serves(&server.relay()).await;
    requests_grow_with_packs(&server.relay()).await;
    four_write_while_two_compact(&server.relay()).await;
    no_credential_reaches_a_log(&server.relay()).await;
    a_failing_server_fails_no_lookup(&mut server).await;
}

/// Runs the command, and checks its requests.
fn measure(
    relay: &Relay,
    title: &str,
    machine: &Machine,
    command: &str,
) -> (serde_json::Value, [u64; 4]) {
    relay.traffic();
    let (start, report) = (Instant::now(), machine.remote(command));
    let traffic = relay.traffic();
    println!("{title}, {:.1?}: {traffic:?}\n    {report}", start.elapsed());
    (report, traffic.counts())
}

async fn what_one_pushes_another_serves(relay: &Relay) {
    let (a, b) = (Machine::start(relay, "one", "").await, Machine::start(relay, "one", "").await);
    let count = scale(40, 10_000);
    let shaders = || (0..count as u32).map(|number| of_size(number, 64));
    write_dump(&a.sandbox, "dump", shaders());
    assert_eq!(prewarmed(&a.sandbox.json(&["prewarm", "dump"])), [count, 0, 0, 0]);
    println!("{count} shaders of {} bytes", of_size(0, 64).request.shaders[0].code.len());

    let (pushed, requests) = measure(relay, "A pushes", &a, "push");
    assert_eq!((counts(&pushed, ["programs", "packs"]), requests), ([count, 1], [1, 0, 1, 0]));
    let (pulled, requests) = measure(relay, "B pulls", &b, "pull");
    assert_eq!((counts(&pulled, ["added", "translated"]), requests), ([count; 2], [1, 1, 0, 0]));
    for shader in shaders() {
        assert!(checked(&b.daemon.client, &shader).await.hit);
    }
    assert_eq!(b.daemon.stats().await.translations, count);

    for (machine, command) in [(&a, "push"), (&a, "pull"), (&b, "push"), (&b, "pull")] {
        let (report, requests) = measure(relay, &format!("a second {command}"), machine, command);
        assert_eq!((counts(&report, ["packs"]), requests), ([0], [1, 0, 0, 0]));
    }
    checked(&b.daemon.client, &of_size(u32::MAX, 64)).await;
    assert_eq!(measure(relay, "B pushes one more", &b, "push").0["programs"], 1);
    assert_eq!(measure(relay, "A pulls it", &a, "pull").0["added"], 1);
}

/// The long run has more than a listing's page of 1,000.
async fn requests_grow_with_packs(relay: &Relay) {
    let [a, b, c] = [(); 3].map(|()| Machine::start(relay, "many", ""));
    let (a, b, c) = (a.await, b.await, c.await);
    let packs = scale(20, 1100u64);
    for number in 0..packs as u32 {
        checked(&a.daemon.client, &of_size(number, 64)).await;
        a.daemon.client.push(RemoteRequest::default()).await.unwrap();
    }
    let pages = packs.div_ceil(1000);
    let (pulled, requests) = measure(relay, "a pull of small packs", &b, "pull");
    assert_eq!((counts(&pulled, ["added"]), requests), ([packs], [pages, packs, 0, 0]));
    assert_eq!(measure(relay, "a compaction", &b, "compact").1, [pages, packs + 1, 1, pages]);
    let (pulled, requests) = measure(relay, "a pull after it", &c, "pull");
    assert_eq!((counts(&pulled, ["added"]), requests), ([packs], [1, 1, 0, 0]));
    assert_eq!(measure(relay, "a push after it", &a, "push").1, [1, 1, 0, 0]);
}

async fn four_write_while_two_compact(relay: &Relay) {
    let mut machines = join_all((0..7).map(|_| Machine::start(relay, "race", ""))).await;
    let (fresh, compactors) = (machines.pop().unwrap(), machines.split_off(4));
    let (each, writing) = (scale(10, 50), AtomicUsize::new(4));
    let write = async |(index, machine): (u32, &Machine)| {
        for number in index * each..(index + 1) * each {
            checked(&machine.daemon.client, &numbered(number)).await;
            machine.daemon.client.push(RemoteRequest::default()).await.unwrap();
        }
        writing.fetch_sub(1, SeqCst);
    };
    let compact = async |machine: &Machine| {
        let mut merged = 0;
        while writing.load(SeqCst) > 0 {
            merged +=
                machine.daemon.client.compact(RemoteRequest::default()).await.unwrap().merged_packs;
        }
        merged
    };
    let writers = join_all((0..).zip(&machines).map(write));
    let (_, merged) = join(writers, join_all(compactors.iter().map(compact))).await;
    assert!(merged.iter().sum::<u64>() > 0);
    // So that none can make good a loss.
    drop(machines);

    fresh.remote("compact");
    assert_eq!(
        counts(&fresh.remote("pull"), ["packs", "programs", "added"]),
        [1, 4 * u64::from(each), 4 * u64::from(each)]
    );
    assert_eq!(hits(&fresh.daemon.client, 0..4 * each).await, 4 * each as usize);
}

async fn no_credential_reaches_a_log(relay: &Relay) {
    const SETTINGS: &str = "log_level = 'trace'";
    const OTHER: &str = "another-secret";
    let wrong = Machine::with(relay, "logs", SETTINGS, &[("AWS_SECRET_ACCESS_KEY", OTHER)]).await;
    let full = Machine::start(relay, "logs", SETTINGS).await;
    relay.set(Fault::Full);
    for (machine, cause) in [
        (wrong, "cannot list: the server answers 403 Forbidden (SignatureDoesNotMatch)"),
        (full, "cannot write: the server answers 507 Insufficient Storage (QuotaExceeded)"),
    ] {
        checked(&machine.daemon.client, &numbered(0)).await;
        let push = machine.sandbox.run(&["remote", "push"]);
        push.assert_says(1, cause);
        for text in [push.stderr, machine.sandbox.run(&["stats"]).stdout, log(&machine.sandbox)] {
            assert!(text.contains(cause), "{text}");
            assert!(
                [KEY_ID, SECRET, OTHER, "Signature="].iter().all(|it| !text.contains(it)),
                "{text}"
            );
        }
    }
}

async fn problem(machine: &Machine, cause: &str) -> RemoteStats {
    let says = |stats: &RemoteStats| stats.problem().contains(cause);
    until(async || machine.daemon.stats().await.remote.filter(says)).await
}

async fn a_failing_server_fails_no_lookup(server: &mut Seaweed) {
    let relay = &server.relay();
    let player = Machine::start(relay, "down", "remote_sync = '20ms'").await;
    let client = &player.daemon.client;
    let play = async |numbers: std::ops::Range<u32>| {
        let open = OpenCollection::new("", Target::default());
        let mut stream = client.open_collection(&open).await.unwrap();
        while stream.next().await.unwrap().is_some() {}
        assert_eq!(stream.progress().done, u64::from(numbers.start));
        assert_eq!(hits(client, 0..numbers.end).await, numbers.start as usize);
    };
    play(0..10).await;
    until(async || player.daemon.stats().await.remote.filter(|it| it.pushed_packs > 0)).await;

    // A sync hangs for longer than this test waits for anything, and a stop does not wait for it.
    let silent = server.relay();
    silent.set(Fault::Silent);
    let patient =
        Machine::start(&silent, "down", "remote_sync = '20ms'\nremote_timeout = '1h'").await;
    until(async || (silent.traffic().counts()[0] > 0).then_some(())).await;
    assert_eq!(hits(&patient.daemon.client, 0..5).await, 0);
    patient.daemon.stop().await;
    let hasty = Machine::start(&silent, "down", "remote_timeout = '100ms'").await;
    hasty.sandbox.run(&["remote", "pull"]).assert_says(1, "cannot list: no answer in 100ms");

    join(play(10..30), async { server.kill() }).await;
    assert!(problem(&player, "cannot ").await.backoff_seconds.is_some());
    play(30..40).await;
    player
        .sandbox
        .run(&["remote", "push"])
        .assert_says(1, "the remote s3://games/down: cannot list");

    // The killed server may have lost its last writes, which are then made again.
    server.resume().await;
    until(async || client.push(RemoteRequest::default()).await.ok()).await;
    assert_eq!(player.remote("status")["collections"][0]["programs_to_push"], 0);
    let fresh = Machine::start(relay, "down", "").await;
    assert_eq!(fresh.remote("pull")["added"], 40);
}
