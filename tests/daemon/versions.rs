//! New codegen versions, and catching up with them in the background.

use shaderd_client::Error;
use shaderd_guest::{Guest, Host};

use crate::fake::{Daemon, lookup, text, with_table};
use crate::sandbox::{Sandbox, until};

#[tokio::test]
async fn a_bump_retranslates_at_idle_priority_with_the_most_recently_used_first() {
    let sandbox = Sandbox::new();
    let daemon = Daemon::start(&sandbox).await;
    for code in ["a.", "b.", "c.", "bad.", "b.", "a."] {
        daemon.ask(&lookup(code)).await;
    }
    assert!(daemon.translated_when_idle().is_empty());
    for round in 0..2 {
        daemon.client.bump(None).await.unwrap();
        assert_eq!(daemon.settled().await.entries, 4);
        // The second round shows that the first handed the times on.
        assert_eq!(daemon.translated_when_idle()[4 * round..], ["a", "b", "bad", "c"]);
    }
    assert!(daemon.has(lookup("c.")).await);
}

#[tokio::test]
async fn each_program_is_retranslated_with_its_own_facts_and_hosts() {
    let sandbox = Sandbox::new();
    let daemon = Daemon::start(&sandbox).await;
    let mut lookups = [
        with_table("table.", [1, 2]),
        with_table("table.", [3, 4]),
        lookup("double."),
        lookup("double too."),
    ];
    lookups[3].request.host = Host::minimal();
    let mut outputs = Vec::new();
    for lookup in &lookups {
        outputs.push(daemon.output(lookup).await.modules);
    }
    daemon.client.bump(Some(Guest::Maxwell)).await.unwrap();
    assert_eq!(daemon.settled().await.translations, 8);
    for (lookup, modules) in lookups.into_iter().zip(outputs) {
        assert_eq!(daemon.output(&lookup.cache_only()).await.modules, modules);
    }
}

#[tokio::test]
async fn going_to_another_build_and_back_serves_each_its_own_and_makes_only_what_is_new() {
    let sandbox = Sandbox::new();
    Daemon::of_build(&sandbox, "aaaa").await.output(&lookup("build one.")).await;

    let daemon = Daemon::of_build(&sandbox, "bbbb").await;
    daemon.settled().await;
    assert!(text(&daemon.output(&lookup("build one.").cache_only()).await).ends_with("bbbb"));
    daemon.output(&lookup("build two.")).await;
    drop(daemon);

    let daemon = Daemon::of_build(&sandbox, "aaaa").await;
    let sizes = daemon.settled().await.versions;
    assert_eq!(daemon.translated(), ["build two"]);
    for code in ["build one.", "build two."] {
        assert!(text(&daemon.output(&lookup(code).cache_only()).await).ends_with("aaaa"));
    }
    assert!(sizes.len() == 2 && sizes.iter().all(|it| it.in_force == (it.fingerprint == "aaaa")));
}

#[tokio::test]
async fn retranslation_is_pending_holds_up_no_client_and_resumes_where_it_stopped() {
    let sandbox = Sandbox::new();
    let daemon = Daemon::start(&sandbox).await;
    daemon.open_gate();
    for code in ["oldest.", "older.", "wait.", "newest."] {
        daemon.output(&lookup(code)).await;
    }
    daemon.client.store(&lookup("table.")).await.unwrap();
    daemon.close_gate();
    daemon.client.bump(None).await.unwrap();
    assert!(daemon.stats().await.pending > 0);
    until(async || (daemon.stats().await.entries == 1).then_some(())).await;
    assert!(!daemon.output(&lookup("older.")).await.hit);
    assert!(daemon.stats().await.pending > 0);
    daemon.stop.cancel();
    until(async || (!sandbox.socket().exists()).then_some(())).await;
    tokio::time::sleep(std::time::Duration::from_millis(100)).await;
    drop(daemon);

    let daemon = Daemon::start(&sandbox).await;
    daemon.open_gate();
    assert_eq!(daemon.settled().await.entries, 4);
    assert_eq!(daemon.translated(), ["table", "wait", "oldest"]);
    drop(daemon);

    let daemon = Daemon::start(&sandbox).await;
    assert_eq!((daemon.settled().await.translations, daemon.translated().len()), (0, 0));
}

#[tokio::test]
async fn deleted_output_is_made_again() {
    let sandbox = Sandbox::new();
    Daemon::start(&sandbox).await.output(&lookup("plain.")).await;
    std::fs::remove_dir_all(sandbox.store().join("output")).unwrap();
    assert_eq!(Daemon::start(&sandbox).await.settled().await.entries, 1);
}

#[tokio::test]
async fn a_client_sees_each_change_of_version_and_the_daemons_end() {
    let sandbox = Sandbox::new();
    let daemon = Daemon::start(&sandbox).await;
    let mut watch = daemon.client.watch_versions().await.unwrap();
    assert_eq!(watch.next().await.unwrap(), daemon.client.daemon().codegen_versions);
    daemon.client.bump(Some(Guest::Maxwell)).await.unwrap();
    assert!(watch.next().await.unwrap().iter().map(|version| version.epoch).eq([0, 1, 0, 0]));
    daemon.stop.cancel();
    assert!(matches!(watch.next().await, Err(Error::Unavailable(_))));
}
