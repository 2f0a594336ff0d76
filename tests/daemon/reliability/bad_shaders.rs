//! Shaders that fail, or that end the process.

use std::fs;

use rustix::process::{Pid, Resource, Signal, kill_process};
use shaderd_client::{Lookup, Reply};

use super::code;
use crate::sandbox::{Sandbox, prewarmed, until};
use crate::served::{Served, log};
use crate::workload::{checked, compute_shader, hits, numbered, of_size, scale, store, write_dump};

#[tokio::test]
async fn a_dump_of_which_a_third_fails_is_finished_and_the_next_start_is_normal() {
    let (sandbox, third) = (Sandbox::new(), scale(9, 3000));
    write_dump(&sandbox, "dump", (0..2 * third).map(numbered));
    for number in 0..third {
        let mut bad = code(&numbered(2 * third + number)).to_vec();
        match number % 3 {
            0 => bad.clear(),
            1 => bad.truncate(60),
            _ => bad[52..100].fill(0xff),
        }
        sandbox.write(format!("dump/bad {number}.dxbc"), bad);
    }
    let third = u64::from(third);
    for expected in [[2 * third, 0, third, 0], [0, 2 * third, third, 0]] {
        let daemon = Served::start(&sandbox).await;
        assert_eq!(daemon.settled().await.translations, 0);
        let report = sandbox.json(&["prewarm", "dump"]);
        assert_eq!(prewarmed(&report), expected);
        assert!(report["failures"][0]["message"].is_string());
        daemon.stop().await;
    }
}

/// `count` branches on a word of the buffer, one after another.
fn branches(count: u32) -> Lookup {
    const TEMPORARY: [u32; 2] = [0x0200_0068, 1];
    const LOAD: [u32; 7] = [0x0700_00a5, 0x0010_0012, 0, 0x4001, 0, 0x0011_e00a, 0];
    const IF: [u32; 3] = [0x0304_001f, 0x0010_000a, 0];
    const END_IF: u32 = 0x0100_0015;
    let mut words = TEMPORARY.to_vec();
    for number in 0..count {
        words.extend([&LOAD[..], &IF, &store(0, number), &[END_IF]].concat());
    }
    compute_shader(&words)
}

/// The process in which the daemon has begun to translate a suspect.
async fn trial(daemon: &Served) -> Pid {
    let find = async || {
        let mut threads = daemon.threads().into_iter();
        let children = threads.find_map(|it| {
            fs::read_to_string(it.join("children")).ok().filter(|it| !it.is_empty())
        });
        Pid::from_raw(children?.trim().parse().ok()?)
    };
    until(find).await
}

/// Ends the daemon while it translates `slow`.
async fn crash_during(sandbox: &Sandbox, slow: &Lookup) {
    let daemon = Served::start(sandbox).await;
    let crash = async {
        let is_running =
            || fs::read(sandbox.store().join("running")).unwrap().iter().any(|&it| it != 0);
        until(async || is_running().then_some(())).await;
        daemon.process.signal(Signal::KILL);
    };
    assert!(tokio::join!(daemon.client.lookup(slow), crash).0.is_err());
}

#[track_caller]
fn assert_quarantined(reply: Reply) {
    let Reply::Failed(failed) = reply else { panic!("it did not fail") };
    assert!(failed.failure.message.starts_with("quarantined"), "{failed}");
}

#[tokio::test]
async fn a_shader_that_ends_a_process_twice_is_quarantined_until_the_next_version() {
    let (sandbox, slow) = (Sandbox::new(), of_size(0, scale(3000, 100_000)));
    crash_during(&sandbox, &slow).await;

    let daemon = Served::start(&sandbox).await;
    let crash = async { kill_process(trial(&daemon).await, Signal::KILL).unwrap() };
    assert_quarantined(tokio::join!(daemon.client.lookup(&slow), crash).0.unwrap());
    assert!(log(&sandbox).contains("quarantining the d3d shader"));
    hits(&daemon.client, 1..3).await;
    daemon.stop().await;

    let daemon = Served::start(&sandbox).await;
    assert_quarantined(daemon.client.lookup(&slow).await.unwrap());
    assert!(sandbox.run(&["list", "--failures"]).stdout.contains("quarantined"));
    assert_eq!(daemon.stats().await.translations, 0);
    daemon.client.bump(None).await.unwrap();
    checked(&daemon.client, &slow).await;
}

#[tokio::test]
async fn killing_the_daemon_twice_blames_no_shader() {
    let (sandbox, slow) = (Sandbox::new(), of_size(0, scale(3000, 100_000)));
    crash_during(&sandbox, &slow).await;
    let daemon = Served::start(&sandbox).await;
    let kill = async {
        let trial = trial(&daemon).await;
        daemon.process.signal(Signal::KILL);
        trial
    };
    let (reply, trial) = tokio::join!(daemon.client.lookup(&slow), kill);
    assert!(reply.is_err());
    let _ = kill_process(trial, Signal::KILL);
    drop(daemon);

    let daemon = Served::start(&sandbox).await;
    checked(&daemon.client, &slow).await;
    assert!(fs::read(sandbox.store().join("running")).unwrap().iter().all(|&byte| byte == 0));
}

#[tokio::test]
#[ignore = "takes long in a debug build: scripts/soak runs it"]
async fn a_shader_that_exhausts_memory_ends_the_daemon_once() {
    let (sandbox, huge) = (Sandbox::new(), branches(80_000));
    sandbox.configure("workers = 1");
    for is_suspect in [false, true] {
        let daemon = Served::start(&sandbox).await;
        daemon.limit(Resource::Data, Some(80 << 20));
        match daemon.client.lookup(&huge).await {
            Ok(reply) if is_suspect => assert_quarantined(reply),
            reply => assert!(reply.is_err() && !is_suspect, "{}", log(&sandbox)),
        }
        assert!(log(&sandbox).contains("memory allocation of"), "{}", log(&sandbox));
    }
}
