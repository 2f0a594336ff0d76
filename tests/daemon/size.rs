//! Keeping to the size limit.

use std::os::unix::fs::MetadataExt;
use std::path::Path;

use futures_util::future::join_all;
use shaderd_client::{BlobKey, BlobPut, BlobVariant, Lookup};
use walkdir::WalkDir;

use crate::fake::{Daemon, lookup, noise};
use crate::sandbox::Sandbox;
use crate::served::Served;
use crate::workload::{hits, of_size, write_dump};

const LIMIT: u64 = 512 << 10;
/// About this many shaders fill the limit.
const FULL: usize = 120;

async fn limited(sandbox: &Sandbox, build: &'static str, max_size: u64) -> Daemon {
    Daemon::configured(sandbox, build, |config| config.max_size = max_size).await
}

fn numbered(number: usize) -> Lookup {
    lookup(&format!("noise {number}."))
}

async fn fill(daemon: &Daemon, numbers: impl Iterator<Item = usize>) {
    for number in numbers {
        daemon.output(&numbered(number)).await;
    }
}

pub fn du(path: &Path) -> u64 {
    let files = WalkDir::new(path).into_iter().flatten().flat_map(|entry| entry.metadata());
    files.map(|file| 512 * file.blocks()).sum()
}

#[tokio::test]
async fn ten_times_the_limit_stays_within_it_and_what_is_used_survives() {
    let sandbox = Sandbox::new();
    let daemon = limited(&sandbox, "aaaa", LIMIT).await;
    let (favourite, total) = (daemon.output(&numbered(0)).await, 10 * FULL);
    for first in (1..total).step_by(10) {
        let lookups = Vec::from_iter((first..first + 10).map(numbered));
        join_all(lookups.iter().map(|lookup| daemon.output(lookup))).await;
        assert_eq!(daemon.output(&numbered(0).cache_only()).await.modules, favourite.modules);
        assert!(du(&sandbox.store().join("output")) <= LIMIT / 4 * 5);
    }
    daemon.client.gc(Default::default()).await.unwrap();
    drop(daemon);

    let daemon = limited(&sandbox, "aaaa", LIMIT).await;
    let stats = daemon.settled().await;
    assert_eq!((stats.guest_shaders, stats.translations), (total as u64 + 1, 0));
    assert!(stats.disk_bytes.abs_diff(du(&sandbox.store())) <= stats.disk_bytes / 10);
    for number in total - FULL / 2..total {
        assert!(daemon.has(numbered(number)).await, "{number}");
    }
    assert!(!daemon.has(numbered(1)).await);

    // What was evicted is not brought back.
    daemon.client.bump(None).await.unwrap();
    let translations = daemon.settled().await.translations;
    assert!((stats.entries * 8 / 10..=stats.entries).contains(&translations), "{translations}");
}

#[tokio::test]
async fn another_builds_output_goes_before_any_in_force() {
    let sandbox = Sandbox::new();
    fill(&limited(&sandbox, "aaaa", LIMIT).await, 0..FULL / 3).await;
    let daemon = limited(&sandbox, "bbbb", LIMIT).await;
    assert_eq!(daemon.settled().await.versions.len(), 2);
    fill(&daemon, FULL / 3..FULL * 3 / 4).await;
    daemon.client.gc(Default::default()).await.unwrap();
    let stats = daemon.stats().await;
    assert_eq!((stats.versions.len(), stats.entries), (1, FULL as u64 * 3 / 4));
}

#[tokio::test]
async fn a_lower_limit_evicts_by_last_use_and_stops_retranslation() {
    for build in ["aaaa", "bbbb"] {
        let sandbox = Sandbox::new();
        fill(&limited(&sandbox, "aaaa", 4 * LIMIT).await, (0..2 * FULL).chain([0])).await;
        let daemon = limited(&sandbox, build, LIMIT).await;
        assert!(daemon.settled().await.translations <= FULL as u64);
        daemon.client.gc(Default::default()).await.unwrap();
        assert!(du(&sandbox.store().join("output")) <= LIMIT / 4 * 5);
        for (number, is_kept) in [(0, true), (1, false), (2 * FULL - 1, true)] {
            assert_eq!(daemon.has(numbered(number)).await, is_kept, "{build} {number}");
        }
    }
}

#[tokio::test]
async fn output_too_large_for_the_limit_is_served_and_evicts_nothing() {
    let sandbox = Sandbox::new();
    let daemon = limited(&sandbox, "aaaa", LIMIT).await;
    fill(&daemon, 0..1).await;
    daemon.output(&lookup("large.")).await;
    assert!(daemon.has(numbered(0)).await && !daemon.has(lookup("large.")).await);
}

#[tokio::test]
async fn clients_blobs_share_the_limit_and_their_sources_stay() {
    let sandbox = Sandbox::new();
    let daemon = limited(&sandbox, "aaaa", LIMIT).await;
    fill(&daemon, 0..1).await;
    let key = |number: usize| BlobKey::new("mine", "1", "gpu", number.to_string());
    for number in 0..3 * FULL {
        let blobs = vec![noise(&number.to_string(), 4 << 10).into()];
        let variant = Some(BlobVariant { blobs, ..Default::default() });
        let put = BlobPut {
            key: Some(key(number)),
            variant,
            source: "code".into(),
            ..Default::default()
        };
        daemon.client.put_blobs(vec![put]).await.unwrap();
        assert_eq!(daemon.client.get_blobs(&key(0)).await.unwrap().len(), 1);
    }
    assert!(du(&sandbox.store().join("blobs")) <= LIMIT / 4 * 5);
    assert!(daemon.client.get_blobs(&key(1)).await.unwrap().is_empty());
    assert!(!daemon.has(numbered(0)).await);
    assert_eq!(sandbox.json(&["list"])["collections"][0]["shaders"], 3 * FULL + 1);
}

#[tokio::test]
async fn the_binary_keeps_to_its_setting_and_stats_say_where_the_room_went() {
    let sandbox = Sandbox::new();
    let mut serve = sandbox.command(&["serve"]);
    let daemon = Served::by(&sandbox, serve.env("SHADERD_MAX_SIZE", "128K")).await;
    write_dump(&sandbox, "dump", (1..300).map(|number| of_size(number, 32)));
    assert_eq!(sandbox.json(&["prewarm", "dump"])["translated"], 299);
    assert!(du(&sandbox.store().join("output")) <= 160 << 10);
    sandbox.json(&["gc"]);
    assert_eq!([hits(&daemon.client, [0]).await, hits(&daemon.client, [0]).await], [0, 1]);

    let stats = daemon.stats().await;
    assert!(stats.entries < 250 && stats.guest_shaders == 300 && stats.saved_micros > 0);
    assert!(stats.disk_bytes.abs_diff(du(&sandbox.store())) <= stats.disk_bytes / 10);
    assert_eq!(sandbox.json(&["stats"])["versions"][0]["guest"], "d3d");
    let text = sandbox.run(&["stats"]).stdout;
    for part in ["time saved", "KiB of 128.00 KiB\n    d3d ", "KiB in force (epoch 0, "] {
        assert!(text.contains(part), "{text}");
    }
}
