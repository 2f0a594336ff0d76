//! What the daemon keeps, and how it fares when the store does not.

use std::fs;
use std::path::Path;

use shaderd::cache::FACT_SETS_PER_SHADER;
use shaderd::store::Table;
use shaderd_client::{Error, Reply};
use shaderd_guest::{Digest, Host, Stage};

use crate::fake::{Daemon, lookup, text, with_table};
use crate::sandbox::{Sandbox, snapshot, until};

const OUTPUT: &str = "output/maxwell-0-aaaa";

/// How many records of each of these kinds a stopped daemon has left in a directory of its store.
fn kinds<const N: usize>(sandbox: &Sandbox, directory: &str, kinds: &[u8; N]) -> [u64; N] {
    let table = Table::open(&sandbox.store().join(directory)).unwrap();
    kinds.map(|kind| table.count(kind))
}

#[tokio::test]
async fn sources_keep_all_that_was_supplied_even_on_a_hit() {
    let sandbox = Sandbox::new();
    let daemon = Daemon::start(&sandbox).await;
    daemon.output(&lookup("plain.")).await;
    let mut other = with_table("plain.", [1, 2]);
    other.request.host = Host::minimal();
    for _ in 0..2 {
        assert!(daemon.output(&other).await.hit);
    }
    daemon.ask(&lookup("table.")).await;
    daemon.client.bump(None).await.unwrap();
    drop(daemon);
    // No record holds an empty set of facts, and a program that still needs some is not kept.
    assert_eq!(kinds(&sandbox, "sources-1", b"cfpt"), [2, 1, 2, 2]);
}

#[tokio::test]
async fn fact_sets_are_capped_and_equal_modules_stored_once() {
    let sandbox = Sandbox::new();
    let daemon = Daemon::start(&sandbox).await;
    for number in 0..=FACT_SETS_PER_SHADER as u32 {
        daemon.output(&with_table("plain.", [1, number])).await;
    }
    // Other code, but the same module.
    daemon.output(&lookup("plain!")).await;
    drop(daemon);
    assert_eq!(kinds(&sandbox, "sources-1", b"f"), [FACT_SETS_PER_SHADER as u64]);
    assert_eq!(kinds(&sandbox, OUTPUT, b"vm"), [2, 1]);
}

#[tokio::test]
async fn damaged_output_is_counted_and_made_again_while_the_rest_hits() {
    let sandbox = Sandbox::new();
    let daemon = Daemon::start(&sandbox).await;
    let cold = daemon.output(&lookup("first.")).await;
    daemon.output(&lookup("second.")).await;
    drop(daemon);
    let pack = sandbox.store().join(OUTPUT).join("00000001.pack");
    let mut bytes = fs::read(&pack).unwrap();
    let module = bytes.windows(5).position(|window| window == b"first").unwrap();
    bytes[module] ^= 1;
    fs::write(pack, bytes).unwrap();

    let daemon = Daemon::start(&sandbox).await;
    until(async || daemon.has(lookup("first.")).await.then_some(())).await;
    assert_eq!(daemon.output(&lookup("first.")).await.modules, cold.modules);
    assert_eq!(daemon.translated(), ["first"]);
    assert!(daemon.output(&lookup("second.")).await.hit);
    assert_eq!(daemon.stats().await.damaged_records, 1);
}

#[tokio::test]
async fn requests_are_answered_while_writes_fail_and_cached_once_they_work() {
    let sandbox = Sandbox::new();
    let daemon = Daemon::start(&sandbox).await;
    let obstacles = ["output", "sources-1"].map(|name| sandbox.store().join(name));
    obstacles.iter().for_each(|path| fs::write(path, "not a directory").unwrap());
    for _ in 0..2 {
        let output = daemon.output(&lookup("plain.")).await;
        assert!(!output.hit && text(&output).starts_with("plain"));
    }
    assert!(daemon.stats().await.failed_writes > 0);

    obstacles.iter().for_each(|path| fs::remove_file(path).unwrap());
    assert!(!daemon.output(&lookup("plain.")).await.hit);
    assert!(daemon.output(&lookup("plain.")).await.hit);
    assert_eq!(daemon.stats().await.guest_shaders, 1);
}

#[tokio::test]
async fn a_newer_store_is_left_untouched() {
    let sandbox = Sandbox::new();
    let json = r#"{"format":999,"epochs":"of a shape to come"}"#;
    let manifest = format!("{json}\n{:08x}\n", crc32fast::hash(json.as_bytes()));
    sandbox.write(sandbox.store().join("manifest"), manifest);
    sandbox.write(sandbox.store().join("sources-1/00000001.pack"), "records to come");
    let before = snapshot(&sandbox.store());

    let daemon = Daemon::start(&sandbox).await;
    assert!(daemon.client.daemon().store_problem.as_ref().unwrap().contains("format 999"));
    for _ in 0..2 {
        assert!(!daemon.output(&lookup("plain.")).await.hit);
    }
    assert!(matches!(daemon.client.bump(None).await, Err(Error::Daemon(_))));
    sandbox.run(&["stats"]).assert_says(0, "from a newer shaderd");
    sandbox.run(&["prewarm", "."]).assert_says(1, "nothing can be pre-warmed");
    drop(daemon);
    assert_eq!(snapshot(&sandbox.store()), before);
}

/// The fake left this store after `long`, a bump of Maxwell, `with_facts` and `bad.`.
#[tokio::test]
async fn the_frozen_store_of_format_1_opens() {
    let sandbox = Sandbox::new();
    let frozen = Path::new(env!("CARGO_MANIFEST_DIR")).join("migrations/format-1");
    let long = format!("{}.", "compressible ".repeat(20));
    let mut with_facts = with_table("table.", [1, 2]);
    with_facts.request.host = Host::minimal();
    for (name, bytes) in snapshot(&frozen) {
        sandbox.write(sandbox.store().join(name), bytes);
    }

    let daemon = Daemon::start(&sandbox).await;
    let epochs = daemon.client.daemon().codegen_versions.iter().map(|version| version.epoch);
    assert_eq!(Vec::from_iter(epochs), [0, 1, 0, 0]);
    assert!(daemon.output(&with_facts).await.hit);
    assert!(matches!(daemon.ask(&lookup("bad.").cache_only()).await, Reply::Failed(_)));
    let by_digest = lookup("").by_digest(Stage::Compute, Digest::of(long.as_bytes()));
    assert!(text(&daemon.output(&by_digest).await).starts_with("compressible"));
    let stats = daemon.stats().await;
    assert_eq!((stats.guest_shaders, stats.damaged_records), (3, 0));
    drop(daemon);
    // Asking again added nothing: this build makes the same keys.
    assert_eq!(kinds(&sandbox, "sources-1", b"cfp"), [3, 3, 3]);
}
