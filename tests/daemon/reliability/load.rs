//! Many clients at once, while the store is bumped, collected and evicted from.

use std::cell::Cell;
use std::time::{Duration, Instant};

use futures_util::future::join_all;
use futures_util::{StreamExt, stream};
use shaderd_client::{Client, Priority};
use shaderd_proto::v1::shaderd_client::ShaderdClient;
use shaderd_proto::v1::{GcRequest, LookupRequest};

use super::{Doomed, random};
use crate::fake::{Daemon, lookup, only_output, text};
use crate::sandbox::{Sandbox, until};
use crate::served::Served;
use crate::size::du;
use crate::workload::{hits, numbered, of_size, scale, write_dump};

/// Has 64 clients `ask` for random shaders below `shaders` during several `rounds` of upkeep.
/// Gives the number of requests and of rounds.
async fn drive(
    sandbox: &Sandbox,
    shaders: u32,
    ask: impl AsyncFn(&Client, u32),
    round: impl AsyncFn(),
) -> (u64, u64) {
    let (end, mut random) = (Instant::now() + Duration::from_secs(scale(1, 60)), random());
    let (is_over, requests, mut rounds) = (Cell::new(false), Cell::new(0), 0);
    let play = async |mut random: fastrand::Rng| {
        let client = sandbox.client().await;
        while !is_over.get() {
            // Some shaders are far commoner than others.
            let bound = random.u32(1..=shaders);
            ask(&client, random.u32(..bound)).await;
            requests.set(requests.get() + 1);
        }
    };
    let upkeep = async {
        while rounds < 2 || Instant::now() < end {
            let target = requests.get() + u64::from(shaders);
            until(async || (requests.get() >= target).then_some(())).await;
            round().await;
            rounds += 1;
        }
        is_over.set(true);
    };
    tokio::join!(join_all((0..64).map(|_| play(random.fork()))), upkeep);
    (requests.get(), rounds)
}

#[tokio::test]
async fn sixty_four_clients_get_no_failure_and_no_other_shaders_reply() {
    let (sandbox, shaders, limit) = (Sandbox::new(), scale(150, 10_000), scale(64 << 10, 2 << 20));
    sandbox.configure(&format!("max_size = '{limit}'"));
    let daemon = Served::start(&sandbox).await;
    let expected = Vec::from_iter((0..shaders).map(numbered).map(|lookup| {
        let fresh = shaderd_translate::translate(&lookup.request, &lookup.request.shaders[0]);
        (lookup, fresh.result.unwrap())
    }));
    let ask = async |client: &Client, number: u32| {
        let (lookup, modules) = &expected[number as usize];
        assert!(only_output(client.lookup(lookup).await.unwrap()).modules == *modules);
    };
    let largest = Cell::new(0);
    let round = async || {
        largest.set(largest.get().max(du(&sandbox.store().join("output"))));
        daemon.client.gc(GcRequest::default()).await.unwrap();
        assert_eq!(daemon.client.verify().await.unwrap().damaged, 0);
        daemon.client.bump(None).await.unwrap();
    };
    let (requests, rounds) = drive(&sandbox, shaders, ask, round).await;
    let stats = daemon.stats().await;
    assert_eq!((stats.failed_writes, stats.damaged_records), (0, 0));
    assert!(largest.get() <= limit / 4 * 5, "{largest:?}");
    println!(
        "figure: {requests} requests, {} translations, {rounds} rounds of gc, verify and bump; \
         output reached {:.2} of its limit",
        stats.translations,
        largest.get() as f64 / limit as f64
    );
}

/// The real translator gives the same bytes in each epoch, so only the stand-in can show this.
#[tokio::test]
async fn no_request_after_a_bump_gets_output_from_before_it() {
    let sandbox = Sandbox::new();
    let daemon = Daemon::configured(&sandbox, "aaaa", |config| config.max_size = 64 << 10).await;
    let floor = Cell::new(0);
    let ask = async |client: &Client, number| {
        let (code, floor) = (format!("stamp {number}"), floor.get());
        let output = only_output(client.lookup(&lookup(&format!("{code}."))).await.unwrap());
        let stamp = text(&output).strip_prefix(&format!("{code} []")).expect("it is this shader's");
        assert!(stamp.parse::<u64>().unwrap() >= floor);
    };
    let round = async || {
        daemon.client.gc(GcRequest::default()).await.unwrap();
        let stamp = daemon.raise_stamp();
        daemon.client.bump(None).await.unwrap();
        floor.set(stamp);
    };
    let (requests, rounds) = drive(&sandbox, scale(100, 1000), ask, round).await;
    println!("figure: {requests} requests across {rounds} bumps");
}

#[tokio::test]
async fn another_process_takes_turns_with_one_that_floods_and_then_vanishes() {
    const QUEUED: u64 = 1000;
    let sandbox = Sandbox::new();
    sandbox.configure("workers = 1");
    let (daemon, flooder) = (Served::start(&sandbox).await, Doomed::connect(&sandbox).await);
    let request = |id: u32| {
        let lookup = of_size(id, scale(200, 2000)).with_priority(Priority::Background);
        LookupRequest { id: id.into(), ..(&lookup).into() }
    };
    let mut floods = tokio::task::JoinSet::new();
    for first in 0..4 {
        let flood = stream::iter(first << 24..).map(request);
        let replies = ShaderdClient::new(flooder.channel.clone()).lookup(flood).await.unwrap();
        floods.spawn(replies.into_inner().count());
    }
    write_dump(&sandbox, "dump", [numbered(0)]);
    let before = until(async || Some(daemon.stats().await).filter(|it| it.pending >= QUEUED)).await;
    assert_eq!(sandbox.spawn(&["prewarm", "dump"]).exit_code().await, Some(0));
    let after = daemon.stats().await;
    assert!(after.translations - before.translations < QUEUED / 2);

    drop((floods, flooder));
    assert!(daemon.settled().await.translations - after.translations < QUEUED / 2);
    assert_eq!(hits(&daemon.client, [0]).await, 1);
}
