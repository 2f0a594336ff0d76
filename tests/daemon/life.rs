//! Starting, owning the socket and the store, and stopping.

use std::fs;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::time::Duration;

use rustix::process::{Pid, Signal, getsid};
use shaderd_client::Lookup;
use shaderd_guest::{Guest, Request, Shader, Stage};
use walkdir::WalkDir;

use crate::fake::Daemon;
use crate::sandbox::{Ran, Sandbox, counts, sample, until};

fn mode(path: &Path) -> u32 {
    fs::metadata(path).unwrap().permissions().mode() & 0o777
}

fn leave_stale_socket(sandbox: &Sandbox) {
    fs::create_dir_all(sandbox.socket().parent().unwrap()).unwrap();
    tokio::net::UnixSocket::new_stream().unwrap().bind(sandbox.socket()).unwrap();
}

#[test]
fn only_the_user_can_reach_socket_and_store_whatever_the_umask() {
    let sandbox = Sandbox::new();
    fs::create_dir(sandbox.store()).unwrap();
    let mut shell = sandbox.program("sh");
    shell.args(["-c", r#"umask 0; "$0" prewarm "$1""#, env!("CARGO_BIN_EXE_shaderd")]);
    assert_eq!(Ran::of(shell.arg(sample("vkd3d/proton"))).code, 0);
    assert_eq!(mode(&sandbox.socket()), 0o600);
    for entry in WalkDir::new(sandbox.store()).into_iter().chain(WalkDir::new(sandbox.path("run")))
    {
        let path = entry.unwrap().into_path();
        assert_eq!(mode(&path), if path.is_dir() { 0o700 } else { 0o600 }, "{path:?}");
    }
}

#[tokio::test]
async fn a_second_daemon_names_the_first_and_leaves_it_alone() {
    let sandbox = Sandbox::new();
    let first = sandbox.spawn(&["serve"]);
    sandbox.client().await;
    let holder = format!("in use by shaderd process {}", first.0.id());
    sandbox.run(&["serve"]).assert_says(75, &holder);
    Ran::of(sandbox.command(&["serve"]).env("SHADERD_STORE", "other")).assert_says(75, &holder);
    for command in ["serve", "stats"] {
        Ran::of(sandbox.command(&[command]).env("SHADERD_SOCKET", "other")).assert_says(1, &holder);
    }
    fs::remove_file(sandbox.path("run/shaderd/socket.lock")).unwrap();
    Ran::of(sandbox.command(&["serve"]).env("SHADERD_STORE", "other")).assert_says(1, "listening");
    assert_eq!(sandbox.client().await.daemon().pid, first.0.id());
}

#[tokio::test]
async fn of_32_daemons_over_a_stale_socket_one_serves() {
    let sandbox = Sandbox::new();
    leave_stale_socket(&sandbox);
    let mut daemons = Vec::from_iter((0..32).map(|_| sandbox.spawn(&["serve"])));
    let winner = sandbox.client().await.daemon().pid;
    for loser in daemons.iter_mut().filter(|daemon| daemon.0.id() != winner) {
        assert_eq!(loser.exit_code().await, Some(75));
    }
    assert_eq!(sandbox.client().await.daemon().pid, winner);
}

#[tokio::test]
async fn commands_that_start_a_daemon_at_once_all_reach_the_same_one() {
    let sandbox = Sandbox::new();
    leave_stale_socket(&sandbox);
    for mut command in Vec::from_iter((0..16).map(|_| sandbox.spawn(&["bump"]))) {
        assert_eq!(command.exit_code().await, Some(0));
    }
    assert_eq!(sandbox.json(&["stats"])["codegen_versions"][0]["epoch"], 16);
    sandbox.json(&["stop"]);
    tokio::time::sleep(Duration::from_millis(100)).await;
    assert_eq!(sandbox.json(&["stop"])["stopped"], false, "a daemon that had lost took over");
}

#[tokio::test]
async fn a_started_daemon_is_detached_and_logs_to_a_file() {
    let sandbox = Sandbox::new();
    // Reading the output to its end would hang if the daemon kept a pipe, even as descriptor 7.
    let mut shell = sandbox.program("sh");
    shell.args(["-c", r#""$0" stats 7>&1"#, env!("CARGO_BIN_EXE_shaderd")]);
    assert_eq!(Ran::of(&mut shell).stderr, "");
    let pid = Pid::from_raw(sandbox.client().await.daemon().pid as i32);
    assert_eq!(getsid(pid).ok(), pid);
    assert!(fs::read_to_string(sandbox.path("run/shaderd/socket.log")).unwrap().contains("serves"));
}

#[tokio::test]
async fn a_signal_ends_the_daemon_cleanly_despite_idle_and_stuck_clients() {
    for signal in [Signal::TERM, Signal::INT] {
        let sandbox = Sandbox::new();
        let mut daemon = sandbox.spawn(&["serve"]);
        let idle = sandbox.client().await;
        let code = fs::read(sample("vkd3d/proton/8969bddcb888ed20.dxbc")).unwrap();
        let shader = Shader::new(Guest::D3d, Stage::Compute, code);
        idle.lookup(&Lookup::new(Request::new(vec![shader]))).await.unwrap();
        let _silent = UnixStream::connect(sandbox.socket()).unwrap();
        let mut stuck = UnixStream::connect(sandbox.socket()).unwrap();
        stuck.write_all(b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n\0\0").unwrap();

        daemon.signal(signal);
        assert_eq!(daemon.exit_code().await, Some(0));
        assert!(!sandbox.socket().exists());
        assert_eq!(counts(&sandbox.json(&["stats"]), ["entries", "guest_shaders"]), [1, 1]);
    }
}

#[tokio::test]
async fn stop_waits_for_the_daemon_and_never_starts_one() {
    let sandbox = Sandbox::new();
    assert_eq!(sandbox.json(&["stop"])["stopped"], false);
    assert!(!sandbox.store().exists() && !sandbox.path("run").exists());

    let mut daemon = sandbox.spawn(&["serve"]);
    until(async || sandbox.socket().exists().then_some(())).await;
    assert_eq!(sandbox.json(&["stop"])["stopped"], true);
    for lock in [sandbox.path("run/shaderd/socket.lock"), sandbox.store().join("lock")] {
        fs::File::open(lock).unwrap().try_lock().unwrap();
    }
    assert_eq!(daemon.exit_code().await, Some(0));
}

#[test]
fn a_socket_path_that_cannot_work_is_explained() {
    let sandbox = Sandbox::new();
    sandbox.write("notes", "precious");
    for command in ["serve", "stats", "stop"] {
        let with =
            |socket: &str| Ran::of(sandbox.command(&[command]).env("SHADERD_SOCKET", socket));
        with(&"long".repeat(30)).assert_says(1, "too long");
        with("notes").assert_says(1, "not a socket");
    }
    assert_eq!(fs::read_to_string(sandbox.path("notes")).unwrap(), "precious");
}

#[test]
fn the_defaults_follow_xdg() {
    for (data_home, store) in [(true, "data/shaderd"), (false, "home/.local/share/shaderd")] {
        let sandbox = Sandbox::new();
        let mut stats = sandbox.command(&["stats"]);
        stats.env("SHADERD_SOCKET", "").env_remove("SHADERD_STORE");
        stats.envs(data_home.then(|| ("XDG_DATA_HOME", sandbox.path("data"))));
        assert_eq!(Ran::of(&mut stats).code, 0);
        assert!(sandbox.socket().exists() && sandbox.path(store).join("manifest").exists());
    }
}

#[test]
fn a_command_says_when_the_daemon_has_another_store() {
    let sandbox = Sandbox::new();
    let stats = |store: &str| Ran::of(sandbox.command(&["stats"]).env("SHADERD_STORE", store));
    assert_eq!(stats("my store").stderr, "");
    assert_eq!(stats("run/../my store/").stderr, "");
    stats("other").assert_says(0, "the running daemon has the store");
}

#[tokio::test]
async fn a_command_says_when_the_daemon_is_another_build() {
    let sandbox = Sandbox::new();
    let daemon = Daemon::start(&sandbox).await;
    let message = format!("the running daemon is build {}, not", daemon.client.daemon().build);
    sandbox.run(&["stats"]).assert_says(0, &message);
}
