//! Misses that meet: sharing, priorities, panics, bumps and stops.

use std::time::Duration;

use shaderd_client::{Lookup, Priority, Reply};
use shaderd_guest::FailureKind;
use tokio::time::sleep;

use crate::fake::{Daemon, TABLE, lookup, only_output, questions, text, with_table};
use crate::sandbox::{Sandbox, until};

fn background(code: &str) -> Lookup {
    lookup(code).with_priority(Priority::Background)
}

#[tokio::test]
async fn a_waiter_shares_a_translation_only_if_it_holds_for_its_own_facts() {
    let sandbox = Sandbox::new();
    let daemon = Daemon::start(&sandbox).await;
    let first = daemon.occupy(with_table("wait table.", [1, 2])).await;
    let same = daemon.begin(with_table("wait table.", [1, 2])).await;
    let other = daemon.begin(with_table("wait table.", [3, 4])).await;
    assert_eq!(daemon.stats().await.pending, 1);
    daemon.open_gate();
    let [first, same, other] =
        [first.await, same.await, other.await].map(|it| only_output(it.unwrap()));
    assert!(!first.hit && same.hit && same.modules == first.modules);
    assert!(!other.hit && text(&other).contains("[3, 4]"));
    assert_eq!(daemon.translated().len(), 2);
}

#[tokio::test]
async fn questions_are_shared_with_waiters_who_lack_the_answers() {
    let sandbox = Sandbox::new();
    let daemon = Daemon::start(&sandbox).await;
    let first = daemon.occupy(lookup("wait table.")).await;
    let ignorant = daemon.begin(lookup("wait table.")).await;
    let informed = daemon.begin(with_table("wait table.", [1, 2])).await;
    daemon.open_gate();
    assert_eq!(questions(first.await.unwrap()), [TABLE]);
    assert_eq!(questions(ignorant.await.unwrap()), [TABLE]);
    only_output(informed.await.unwrap());
    assert_eq!(daemon.translated().len(), 2);
}

#[tokio::test]
async fn live_requests_overtake_and_raise_the_flights_they_join() {
    let sandbox = Sandbox::new();
    let daemon = Daemon::start(&sandbox).await;
    daemon.output(&lookup("warm.")).await;
    let mut replies = vec![daemon.occupy(background("wait.")).await];
    for lookup in [background("a."), background("b.")] {
        replies.push(daemon.begin(lookup).await);
    }
    for code in ["live.", "b."] {
        daemon.output(&lookup(code)).await;
    }
    assert!(daemon.output(&lookup("warm.")).await.hit, "a hit needs no worker");
    daemon.open_gate();
    for reply in replies {
        only_output(reply.await.unwrap());
    }
    assert_eq!(daemon.translated(), ["warm", "wait", "live", "b", "a"]);
}

#[tokio::test]
async fn a_translation_outlives_the_client_that_caused_it() {
    let sandbox = Sandbox::new();
    let daemon = Daemon::start(&sandbox).await;
    let impatient = sandbox.client().await;
    let gone = tokio::spawn(async move { impatient.lookup(&lookup("wait.")).await });
    until(async || daemon.translated().pop()).await;
    let patient = daemon.begin(lookup("wait.")).await;
    gone.abort();
    gone.await.unwrap_err();
    daemon.open_gate();
    assert!(only_output(patient.await.unwrap()).hit);
}

#[tokio::test]
async fn a_panic_fails_its_own_request_and_is_not_remembered() {
    let sandbox = Sandbox::new();
    let daemon = Daemon::start(&sandbox).await;
    // Empty code makes `identify` panic.
    for code in ["panic.", "panic.", ""] {
        let Reply::Failed(failed) = daemon.ask(&lookup(code)).await else { panic!() };
        assert_eq!(failed.failure.kind, FailureKind::Internal);
        assert!(failed.failure.message.ends_with("on purpose"), "{failed}");
    }
    daemon.output(&lookup("plain.")).await;
    assert_eq!(daemon.translated(), ["panic", "panic", "plain"]);
}

#[tokio::test]
async fn a_late_result_stays_out_of_the_next_version() {
    let sandbox = Sandbox::new();
    let daemon = Daemon::start(&sandbox).await;
    let late = daemon.occupy(lookup("wait.")).await;
    daemon.client.bump(None).await.unwrap();
    // Time for the background to find that there is no program yet.
    sleep(Duration::from_millis(100)).await;
    daemon.open_gate();
    only_output(late.await.unwrap());
    assert!(!sandbox.store().join("output/maxwell-0-aaaa").exists());
    assert!(!daemon.output(&lookup("wait.")).await.hit);
}

#[tokio::test]
async fn a_stopping_daemon_answers_and_keeps_what_it_has_in_hand() {
    let sandbox = Sandbox::new();
    let daemon = Daemon::start(&sandbox).await;
    let running = daemon.occupy(lookup("wait.")).await;
    let queued = daemon.begin(background("queued.")).await;
    daemon.stop.cancel();
    until(async || (!sandbox.socket().exists()).then_some(())).await;
    daemon.open_gate();
    only_output(running.await.unwrap());
    only_output(queued.await.unwrap());
    drop(daemon);
    assert_eq!(Daemon::start(&sandbox).await.stats().await.entries, 2);
}
