//! The commands, given what is not quite a dump.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;

use crate::fake::Daemon;
use crate::sandbox::{Ran, Sandbox, counts, prewarmed, sample};

#[test]
fn prewarm_lists_what_fails_and_passes_over_the_rest() {
    let sandbox = Sandbox::new();
    let code = fs::read(sample("vkd3d/proton/8969bddcb888ed20.dxbc")).unwrap();
    sandbox.write("dump/a/b/cut", &code[..100]);
    sandbox.write("dump/EMPTY.DXBC", "");
    sandbox.write(OsStr::from_bytes(b"dump/odd \xff\x1b[2J\n.dxbc"), "garbage");
    sandbox.write("dump/old", [0, 3, 0xfe, 0xff, 0xff, 0xff, 0, 0]);
    sandbox.write("dump/notes.txt", "no dump");
    sandbox.write("dump/steam.foz", b"\x81FOSSILIZEDB\0\0\0\x06");
    symlink(".", sandbox.path("dump/loop")).unwrap();
    assert!(sandbox.program("mkfifo").arg("dump/pipe.dxbc").status().unwrap().success());

    let report = sandbox.json(&["prewarm", "dump"]);
    assert_eq!(prewarmed(&report), [1, 0, 3, 0]);
    let failures = report["failures"].as_array().unwrap().iter();
    let kinds = Vec::from_iter(failures.map(|failure| failure["kind"].as_str().unwrap()));
    assert_eq!(kinds, ["malformed"; 3]);

    let text = sandbox.run(&["prewarm", "dump"]);
    text.assert_says(0, "is a Fossilize archive");
    assert!(text.stdout.contains("failed: dump/a/b/cut: malformed: "), "{text:?}");
    assert!(text.stdout.contains(r"\u{1b}[2J\n.dxbc") && text.stdout.lines().count() == 4);
}

#[test]
fn prewarm_fails_for_an_unreadable_path_or_no_dump() {
    let sandbox = Sandbox::new();
    sandbox.write("empty/notes.txt", "no dump");
    sandbox.run(&["prewarm", "empty"]).assert_says(1, "found no shader dump");
    let partly = sandbox.run(&["prewarm", "--json", "missing", &sample("vkd3d/proton")]);
    partly.assert_says(1, r#"cannot read "missing""#);
    assert_eq!(counts(&partly.json(), ["programs", "unreadable"]), [17, 1]);
}

#[test]
fn prewarm_fails_if_the_store_cannot_keep_its_sources() {
    let sandbox = Sandbox::new();
    sandbox.json(&["stats"]);
    sandbox.write(sandbox.store().join("sources-1"), "not a directory");
    sandbox.run(&["prewarm", &sample("vkd3d/proton")]).assert_says(1, "could not write");
}

#[tokio::test]
async fn prewarm_skips_what_needs_more_than_the_dump_holds() {
    let sandbox = Sandbox::new();
    let _daemon = Daemon::start(&sandbox).await;
    let code = fs::read(sample("vkd3d/proton/8969bddcb888ed20.dxbc")).unwrap();
    // The checksum is free for the fake's words.
    sandbox.write("dump", [&code[..4], b"table.", &code[10..]].concat());
    assert_eq!(prewarmed(&sandbox.json(&["prewarm", "dump"])), [0, 0, 0, 1]);
    assert_eq!(sandbox.json(&["stats"])["guest_shaders"], 1);
}

#[test]
fn bump_raises_one_guest_or_all_for_good() {
    let sandbox = Sandbox::new();
    assert_eq!(
        sandbox.json(&["bump", "--guest", "Maxwell"])["codegen_versions"][0]["guest"],
        "maxwell"
    );
    sandbox.json(&["bump"]);
    sandbox.run(&["bump", "--guest", "voodoo"]).assert_says(2, "d3d, maxwell, rdna2");
    sandbox.json(&["stop"]);
    let stats = sandbox.json(&["stats"]);
    assert_eq!(
        [0, 1, 2].map(|guest| counts(&stats["codegen_versions"][guest], ["epoch"])),
        [[1], [2], [1]]
    );
}

#[test]
fn disk_bytes_is_what_du_says() {
    let sandbox = Sandbox::new();
    sandbox.json(&["prewarm", &sample("vkd3d/proton")]);
    let [reported] = counts(&sandbox.json(&["stats"]), ["disk_bytes"]);
    let du = Ran::of(sandbox.program("du").arg("-sk").arg(sandbox.store())).stdout;
    let measured = 1024 * du.split_whitespace().next().unwrap().parse::<u64>().unwrap();
    assert!(reported.abs_diff(measured) <= measured / 10, "{reported} against {measured}");
}

#[test]
fn translate_fails_for_each_file_that_it_cannot_use() {
    let sandbox = Sandbox::new();
    sandbox.write("notes.txt", "no dump");
    sandbox.write("cut.dxbc", "DXBC");
    let ran =
        sandbox.run(&["translate", "notes.txt", "cut.dxbc", "missing", "--out", "out", "--json"]);
    assert_eq!((ran.code, counts(&ran.json(), ["translated", "failed"])), (1, [0, 3]));
    sandbox.run(&["translate", "out", "--out", "out"]).assert_says(1, "found no shader dump");
    sandbox.run(&["translate", "cut.dxbc", "--out", "notes.txt"]).assert_says(1, "cannot create");
}
