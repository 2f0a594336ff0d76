//! `shaderd doctor`, in each kind of trouble.

use std::os::unix::net::UnixListener;
use std::process::Command;

use rustix::process::Signal;

use crate::sandbox::{Ran, Sandbox};

#[track_caller]
fn assert_finds(command: &mut Command, subject: &str, message: &str) {
    let ran = Ran::of(command.arg("--json"));
    let report = ran.json();
    let mut problems =
        report["findings"].as_array().unwrap().iter().filter(|it| it["verdict"] == "problem");
    let found = problems
        .any(|it| it["subject"] == subject && it["message"].as_str().unwrap().contains(message));
    assert!(ran.code == 1 && found, "{report:#}");
}

#[test]
fn with_no_daemon_it_says_whether_one_could_start_and_starts_none() {
    let sandbox = Sandbox::new();
    let doctor = || sandbox.command(&["doctor"]);
    assert_eq!(sandbox.json(&["doctor"])["problems"], 0);
    assert!(!sandbox.store().exists() && !sandbox.path("run").exists());

    sandbox.write("file", "");
    assert_finds(doctor().env("SHADERD_STORE", "file/store"), "store", "not a directory");
    assert_finds(doctor().env("SHADERD_SOCKET", "file"), "socket", "not a socket");
    assert_finds(doctor().env("SHADERD_SOCKET", "long".repeat(30)), "socket", "too long");
    assert_finds(
        doctor().env("FLATPAK_ID", "an.Emulator"),
        "socket",
        "--filesystem=xdg-run/shaderd",
    );
    assert_finds(doctor().env("PRESSURE_VESSEL_RUNTIME", "sniper"), "socket", "Steam's container");
    let _mute = UnixListener::bind(sandbox.path("mute")).unwrap();
    assert_finds(
        doctor().env("SHADERD_SOCKET", "mute"),
        "daemon",
        "does not answer as shaderd would",
    );
    sandbox.configure("workers = -1");
    assert_finds(&mut doctor(), "configuration", "line 1: `workers`");
}

#[tokio::test]
async fn a_daemon_that_is_elsewhere_suspended_or_cut_off_is_named() {
    let sandbox = Sandbox::new();
    let doctor = || sandbox.command(&["doctor"]);
    let daemon = sandbox.spawn(&["serve"]);
    sandbox.client().await;
    assert_eq!(sandbox.json(&["doctor"])["problems"], 0);

    let name = format!("shaderd process {}", daemon.0.id());
    assert_finds(doctor().env("SHADERD_SOCKET", "other"), "store", &name);
    daemon.signal(Signal::STOP);
    assert_finds(&mut doctor(), "daemon", "or suspended");
    daemon.signal(Signal::CONT);
    std::fs::remove_file(sandbox.socket()).unwrap();
    assert_finds(&mut doctor(), "daemon", "its socket was deleted");
}
