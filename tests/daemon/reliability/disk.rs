//! A disk that is full or read-only, from the start or from midway.

use std::fs::{self, File};
use std::io::Write;

use rustix::process::{Resource, geteuid};
use shaderd_client::Error;

use super::{add_ballast, stored_code};
use crate::sandbox::{Ran, Sandbox, until};
use crate::served::Served;
use crate::workload::{checked, hits, numbered, of_size};

async fn assert_uncached(daemon: &Served) {
    assert_eq!(
        [hits(&daemon.client, 100..104).await, hits(&daemon.client, 100..104).await],
        [0, 0]
    );
    assert!(matches!(daemon.client.bump(None).await, Err(Error::Daemon(_))));
}

/// What failed before is cached like anything else, and for good.
async fn assert_caching_resumes(daemon: &Served) {
    until(async || (hits(&daemon.client, 100..104).await == 4).then_some(())).await;
    daemon.client.flush().await.unwrap();
    let verified = daemon.client.verify().await.unwrap();
    assert_eq!((verified.damaged, verified.incomplete_programs), (0, 0));
}

async fn assert_kept(sandbox: &Sandbox, daemon: Served, shaders: usize) {
    daemon.stop().await;
    let daemon = Served::start(sandbox).await;
    assert_eq!(stored_code(&daemon.client).await.len(), shaders);
    assert_eq!(
        (hits(&daemon.client, 100..104).await, daemon.stats().await.damaged_records),
        (4, 0)
    );
}

#[tokio::test]
async fn while_no_file_can_grow_hits_go_on_and_misses_are_answered() {
    let sandbox = Sandbox::new();
    let daemon = Served::start(&sandbox).await;
    add_ballast(&sandbox, &daemon.client).await;
    hits(&daemon.client, 0..4).await;
    // The index has yet to take these in, so sled fails too.
    daemon.limit(Resource::Fsize, Some(0));
    daemon.client.flush().await.unwrap();
    assert_uncached(&daemon).await;
    assert_eq!(hits(&daemon.client, 0..4).await, 4);
    assert!(daemon.stats().await.failed_writes > 0);

    daemon.limit(Resource::Fsize, None);
    assert_caching_resumes(&daemon).await;
    assert_kept(&sandbox, daemon, 8).await;
}

#[tokio::test]
async fn a_store_that_cannot_be_created_is_once_it_can() {
    let sandbox = Sandbox::new();
    let mut shell = sandbox.program("sh");
    shell.args(["-c", r#"ulimit -S -f 0; exec "$0" serve"#, env!("CARGO_BIN_EXE_shaderd")]);
    let daemon = Served::by(&sandbox, &mut shell).await;
    assert_uncached(&daemon).await;
    sandbox.run(&["stats"]).assert_says(0, "serves uncached");

    daemon.limit(Resource::Fsize, None);
    assert_eq!(sandbox.run(&["stats"]).stderr, "");
    assert_caching_resumes(&daemon).await;
    assert_kept(&sandbox, daemon, 4).await;
}

#[tokio::test]
async fn a_read_only_store_is_taken_up_with_its_epochs_once_it_can_be_written() {
    let sandbox = Sandbox::new();
    let daemon = Served::start(&sandbox).await;
    daemon.client.bump(None).await.unwrap();
    hits(&daemon.client, 0..4).await;
    daemon.stop().await;
    let chmod = |mode| Ran::of(sandbox.program("chmod").args(["-R", mode, "my store"])).code;
    assert_eq!(chmod("u-w"), 0);

    let mut serve = sandbox.command(&["serve"]);
    if geteuid().is_root() {
        serve = sandbox.program("setpriv");
        serve.args(["--bounding-set=-dac_override", env!("CARGO_BIN_EXE_shaderd"), "serve"]);
    }
    let daemon = Served::by(&sandbox, &mut serve).await;
    assert_uncached(&daemon).await;
    let mut versions = daemon.client.watch_versions().await.unwrap();
    assert_eq!((versions.next().await.unwrap()[0].epoch, chmod("u+w")), (0, 0));
    assert_eq!(versions.next().await.unwrap()[0].epoch, 1);
    assert_eq!(hits(&daemon.client, 0..4).await, 4);
    assert_caching_resumes(&daemon).await;
    assert_kept(&sandbox, daemon, 8).await;
}

#[tokio::test]
#[ignore = "needs a mount namespace, which containers often refuse: scripts/soak runs it"]
async fn a_small_file_system_fills_and_is_freed_again_and_again() {
    let sandbox = Sandbox::new();
    fs::create_dir(sandbox.path("disk")).unwrap();
    let mut unshare = sandbox.program("unshare");
    let script = r#"mount -t tmpfs -o size=40m none disk && exec "$0" serve"#;
    unshare.args(["-rm", "sh", "-c", script, env!("CARGO_BIN_EXE_shaderd")]);
    let daemon = Served::by(&sandbox, unshare.env("SHADERD_STORE", "disk/store")).await;
    let disk = daemon.proc("cwd/disk");
    std::os::unix::fs::symlink(disk.join("store"), sandbox.store()).unwrap();
    add_ballast(&sandbox, &daemon.client).await;

    let mut numbers = 1000..;
    for _ in 0..10 {
        let mut filler = File::create(disk.join("filler")).unwrap();
        let batch = Vec::from_iter(numbers.by_ref().take(100).map(|number| of_size(number, 100)));
        let failed_writes = daemon.stats().await.failed_writes;
        for (at, lookup) in batch.iter().enumerate() {
            while at == 50 && filler.write_all(&[1; 4096]).is_ok() {}
            checked(&daemon.client, lookup).await;
        }
        daemon.client.flush().await.unwrap();
        assert!(daemon.stats().await.failed_writes > failed_writes);
        filler.set_len(0).unwrap();
        for lookup in &batch {
            checked(&daemon.client, lookup).await;
            assert!(checked(&daemon.client, lookup).await.hit);
        }
    }
    assert!(!checked(&daemon.client, &numbered(100)).await.hit);
    assert_caching_resumes(&daemon).await;
    assert_eq!(stored_code(&daemon.client).await.len(), 1004);
}
