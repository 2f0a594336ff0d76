//! Streaming a collection again: whatever has changed, it gives what lookups would.

use std::fs;
use std::path::PathBuf;

use shaderd_client::{CollectionProgram, Lookup, OpenCollection, Reply, Target};
use shaderd_guest::{Guest, Host, Request, Shader, Stage};
use shaderd_proto::v1::GcRequest;

use crate::fake::{Daemon, lookup, only_output, open, text, with_table};
use crate::sandbox::{Sandbox, snapshot};

const PROGRAMS: usize = 100;

/// Modules that are stored compressed, and plain; one stage, and two; two guests.
fn program(number: usize) -> Lookup {
    let code = |name: &str, length| format!("{name} {number} {}.", "padding ".repeat(length));
    let stage = |stage, code: String| Shader::new(Guest::D3d, stage, code);
    let linked = |lengths: [usize; 2]| {
        let vertex = stage(Stage::Vertex, code("vertex", lengths[0]));
        Lookup::new(Request::new(vec![vertex, stage(Stage::Fragment, code("pixel", lengths[1]))]))
    };
    match number % 5 {
        0 => lookup(&code("stamp double", 50)),
        1 => with_table(&code("table", 50), [1, 2]).with_attachment("key", number.to_string()),
        2 => linked([50, 60]),
        3 => linked([0, 50]),
        _ => lookup(&code("short", 0)),
    }
}

/// One that has streamed them, and so has a playlist.
async fn filled(sandbox: &Sandbox) -> Daemon {
    let daemon = Daemon::start(sandbox).await;
    for number in 0..PROGRAMS {
        daemon.ask(&program(number)).await;
    }
    let before = output_bytes(sandbox);
    daemon.stream(&open("")).await;
    assert!(output_bytes(sandbox) > before);
    daemon
}

fn output_packs(sandbox: &Sandbox) -> impl Iterator<Item = (PathBuf, Vec<u8>)> {
    let files = snapshot(&sandbox.store().join("output")).into_iter();
    files.filter(|(name, _)| name.extension().is_some_and(|it| it == "pack"))
}

/// Not counting what a commit adds.
fn output_bytes(sandbox: &Sandbox) -> usize {
    output_packs(sandbox).map(|(_, bytes)| bytes.len()).sum::<usize>() >> 10
}

/// An uncompressed stream has no playlist.
async fn checked(daemon: &Daemon, open: &OpenCollection) -> Vec<CollectionProgram> {
    let (mut programs, mut plain) = (daemon.stream(open).await, open.clone());
    for program in programs.iter_mut().filter(|_| !open.cache_only) {
        if let Reply::Done(stages) = &mut program.reply {
            stages.iter_mut().for_each(|stage| stage.hit = true);
        }
    }
    plain.accept_zstd = false;
    assert_eq!(programs, daemon.stream(&plain).await);
    programs
}

#[tokio::test]
async fn a_playlist_outlives_the_daemon_counts_hits_and_is_not_written_again() {
    let sandbox = Sandbox::new();
    drop(filled(&sandbox).await);
    let (daemon, before) = (Daemon::start(&sandbox).await, output_bytes(&sandbox));
    daemon.stream(&open("")).await;
    assert_eq!(daemon.stats().await.hits, PROGRAMS as u64 * 7 / 5);
    assert_eq!(checked(&daemon, &open("")).await.len(), PROGRAMS);
    assert_eq!((daemon.translated().len(), output_bytes(&sandbox)), (0, before));
}

#[tokio::test]
async fn new_programs_attachments_and_targets_are_streamed() {
    let sandbox = Sandbox::new();
    let daemon = filled(&sandbox).await;
    daemon.ask(&program(0).with_attachment("key", "late")).await;
    daemon.ask(&lookup("bad.")).await;
    daemon.client.store(&program(PROGRAMS + 1)).await.unwrap();
    let programs = checked(&daemon, &open("")).await;
    assert_eq!(programs.len(), PROGRAMS + 2);
    assert!([0, 1, PROGRAMS + 1].iter().all(|&at| programs[at].attachments.len() == 1));

    let minimal = OpenCollection::new("", Target { host: Host::minimal(), ..Target::default() });
    for _ in 0..2 {
        assert_ne!(checked(&daemon, &minimal).await[0], programs[0]);
        assert_eq!(checked(&daemon, &open("")).await, programs);
    }
}

#[tokio::test]
async fn a_bump_of_any_one_guest_is_followed() {
    let sandbox = Sandbox::new();
    let daemon = filled(&sandbox).await;
    let stamp = daemon.raise_stamp().to_string();
    daemon.client.bump(Some(Guest::Maxwell)).await.unwrap();
    let programs = checked(&daemon, &open("")).await;
    assert!(text(&only_output(programs[0].reply.clone())).ends_with(&stamp));
}

#[tokio::test]
async fn damaged_modules_are_translated_again() {
    let sandbox = Sandbox::new();
    let daemon = filled(&sandbox).await;
    let before = daemon.stream(&open("")).await;
    for (name, mut bytes) in Vec::from_iter(output_packs(&sandbox)) {
        let at = bytes.windows(7).position(|it| it == b"padding").unwrap();
        bytes[at] ^= 1;
        fs::write(sandbox.store().join("output").join(name), bytes).unwrap();
    }
    assert_eq!(checked(&daemon, &open("")).await, before);
    assert_eq!(daemon.stats().await.damaged_records, 2);
}

#[tokio::test]
async fn what_is_removed_or_moved_is_not_streamed_from_where_it_was() {
    let sandbox = Sandbox::new();
    let daemon = filled(&sandbox).await;
    let before = daemon.stream(&open("")).await;
    daemon.client.gc(GcRequest::default()).await.unwrap();
    assert_eq!(checked(&daemon, &open("")).await, before);

    daemon.client.remove("default").await.unwrap();
    assert_eq!(daemon.stream(&open("")).await, []);
    daemon.client.store(&program(0)).await.unwrap();
    let mut cache_only = open("");
    cache_only.cache_only = true;
    assert!(matches!(checked(&daemon, &cache_only).await[0].reply, Reply::Miss(_)));
}
