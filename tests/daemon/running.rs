//! A daemon that nobody started by hand: activation, idling, replacement, and watching it.

use std::io::{BufRead, BufReader};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixListener;
use std::process::Stdio;
use std::time::Duration;

use serde_json::Value;
use shaderd::server::Start;

use crate::fake::Daemon;
use crate::sandbox::{Process, Sandbox, sample};

#[tokio::test]
async fn an_automatic_daemon_exits_when_idle_but_not_under_a_client() {
    let sandbox = Sandbox::new();
    sandbox.configure("idle_exit = '1s'");
    let mut daemon = sandbox.spawn(&["serve", "--auto"]);
    let client = sandbox.client().await;
    tokio::time::sleep(Duration::from_secs(2)).await;
    assert!(client.stats().await.is_ok());
    drop(client);
    assert_eq!(daemon.exit_code().await, Some(0));
    let log = std::fs::read_to_string(sandbox.path("run/shaderd/socket.log")).unwrap();
    assert!(log.contains("no client has come for 1s"), "{log}");
}

#[tokio::test]
async fn an_activated_daemon_serves_the_inherited_socket_and_leaves_it_for_the_next() {
    let sandbox = Sandbox::new();
    std::fs::create_dir_all(sandbox.socket().parent().unwrap()).unwrap();
    let listener = UnixListener::bind(sandbox.socket()).unwrap();
    for _ in 0..2 {
        let mut shell = sandbox.program("sh");
        let script = r#"LISTEN_PID=$$ LISTEN_FDS=1 exec "$0" serve 3<&0 0</dev/null 2>/dev/null"#;
        shell.args(["-c", script, env!("CARGO_BIN_EXE_shaderd")]).env("SHADERD_SOCKET", "unused");
        let mut daemon =
            Process(shell.stdin(OwnedFd::from(listener.try_clone().unwrap())).spawn().unwrap());
        assert_eq!(sandbox.client().await.daemon().pid, daemon.0.id());
        assert_eq!(sandbox.json(&["stop"])["stopped"], true);
        assert_eq!(daemon.exit_code().await, Some(0));
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn only_an_older_release_that_a_client_started_is_replaced() {
    for (release, start, command, is_replaced) in [
        ("0.0.9", Start::ByClient, "stats", true),
        ("0.0.9", Start::ByClient, "serve", true),
        ("0.0.9", Start::ByUser, "stats", false),
        (shaderd::RELEASE, Start::ByClient, "stats", false),
        ("10.0.0", Start::ByClient, "stats", false),
        ("10.0.0", Start::ByClient, "serve", false),
    ] {
        let sandbox = Sandbox::new();
        let change = |config: &mut shaderd::server::Config| {
            (config.release, config.start) = (release.into(), start)
        };
        let old = Daemon::configured(&sandbox, "aaaa", change).await;
        let mut newer = sandbox.spawn(&[command]);
        if (command, is_replaced) == ("serve", true) {
            old.stop.cancelled().await;
            drop(old);
        } else {
            assert_eq!(newer.exit_code().await, Some(if command == "serve" { 75 } else { 0 }));
        }
        let is_old = sandbox.client().await.daemon().pid == std::process::id();
        assert_eq!(is_old, !is_replaced, "{release} and {command}");
    }
}

#[test]
fn watched_stats_follow_the_daemon() {
    let sandbox = Sandbox::new();
    let mut command = sandbox.command(&["stats", "--watch", "--json"]);
    let mut watcher = Process(command.stdout(Stdio::piped()).spawn().unwrap());
    let lines = BufReader::new(watcher.0.stdout.take().unwrap()).lines();
    let mut reports = lines.map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap());
    let first = reports.next().unwrap();
    assert!(first["hit_rate"].is_null() && first["hit_latency"].is_null());

    for _ in 0..2 {
        sandbox.json(&["prewarm", &sample("vkd3d/proton")]);
    }
    let later = reports.take(60).find(|report| report["hits"] == 17).unwrap();
    assert_eq!(later["hit_rate"], 0.5);
    let times = ["p50_nanos", "p99_nanos", "max_nanos"]
        .map(|key| later["hit_latency"][key].as_u64().unwrap());
    assert!(times[0] > 0 && times.is_sorted(), "{later}");
    assert!(sandbox.run(&["stats"]).stdout.starts_with("hits             17 (50.0%)\n"));
}
