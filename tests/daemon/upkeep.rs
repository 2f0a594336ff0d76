//! `shaderd list`, `inspect`, `verify`, `gc` and `remove`

use std::fs;

use shaderd_guest::Digest;

use crate::fake::{Daemon, lookup, open, with_table};
use crate::sandbox::{Sandbox, counts, sample, snapshot};

const ODD_NAME: &str = "../odd \x1b[2J name";

/// Flips a bit of the first `text` in a table's first pack.
fn damage(sandbox: &Sandbox, table: &str, text: &[u8]) {
    let pack = sandbox.store().join(table).join("00000001.pack");
    let mut bytes = fs::read(&pack).unwrap();
    let at = bytes.windows(text.len()).position(|window| window == text).unwrap();
    bytes[at] ^= 1;
    fs::write(pack, bytes).unwrap();
}

#[tokio::test]
async fn list_counts_each_collection_and_groups_failures_by_instruction() {
    let sandbox = Sandbox::new();
    let daemon = Daemon::start(&sandbox).await;
    assert!(sandbox.run(&["list"]).stdout.contains("empty"));
    for lookup in [with_table("table.", [1, 2]), with_table("table.", [3, 4]), lookup("bad.")] {
        daemon.ask(&lookup.in_collection("Title").with_attachment("key", "1")).await;
    }
    daemon.client.store(&lookup("other table.").in_collection("title")).await.unwrap();
    daemon.ask(&lookup("bad too.").in_collection(ODD_NAME)).await;

    let list = sandbox.json(&["list"]);
    let [odd, title] = [0, 1].map(|index| &list["collections"][index]);
    assert_eq!([&odd["name"], &title["name"]], [ODD_NAME, "Title"]);
    let keys = ["programs", "translated", "failed", "untranslated", "shaders", "attachments"];
    assert_eq!([title, odd].map(|it| counts(it, keys)), [[4, 2, 1, 1, 3, 3], [1, 0, 1, 0, 1, 0]]);
    assert!(counts(title, ["source_bytes", "output_bytes"]).iter().all(|&bytes| bytes > 100));
    assert_eq!(
        (&list["failures"][0]["instruction"], counts(&list["failures"][0], ["shaders"])),
        (&"bad".into(), [2])
    );

    assert!(sandbox.run(&["list"]).stdout.contains(r"../odd \u{1b}[2J name"));
    assert!(sandbox.run(&["list", "--failures"]).stdout.contains("      2  maxwell  bad "));
    let shaders = sandbox.run(&["list", "TITLE"]).stdout;
    assert!(
        shaders.contains(&format!(
            "{:.12}  maxwell  compute       translated",
            Digest::of(b"table.").to_string()
        )),
        "{shaders}"
    );
    sandbox.run(&["list", "tile"]).assert_says(1, r#"no collection named "tile""#);
}

#[test]
fn inspect_shows_each_step_of_a_stored_shader() {
    let sandbox = Sandbox::new();
    sandbox.json(&["prewarm", &sample("vkd3d/proton")]);
    let list = sandbox.json(&["list", "default"]);
    let digests = Vec::from_iter(
        list["shaders"].as_array().unwrap().iter().map(|it| it["digest"].as_str().unwrap()),
    );
    let shown = sandbox.json(&["inspect", &digests[0][..9].to_uppercase()]);
    assert_eq!(
        [&shown["digest"], &shown["guest"], &shown["collections"][0]],
        [digests[0], "d3d", "default"]
    );
    assert!(shown["spirv"].as_str().unwrap().contains("OpEntryPoint") && shown["ir"].is_string());
    assert!(shown["recipes"][0]["bindings"].is_array() && shown["facts"].is_array());

    let text = sandbox.run(&["inspect", digests[0], "--show", "ir,Recipe"]).stdout;
    assert!(
        text.contains("== IR") && text.contains("== recipe") && !text.contains("SPIR-V"),
        "{text}"
    );
    // Of 17 digests, two start alike.
    let shared = digests.windows(2).find(|pair| pair[0][..1] == pair[1][..1]).unwrap();
    sandbox.run(&["inspect", &shared[0][..1]]).assert_says(1, "several digests");
    sandbox.run(&["inspect", "0000000000"]).assert_says(1, "no stored shader");
    sandbox.run(&["inspect", "shader.dxbc"]).assert_says(1, "hexadecimal");
    sandbox.run(&["inspect", digests[0], "--program", "2"]).assert_says(1, "number only 1");
}

#[tokio::test]
async fn verify_drops_damage_retranslates_output_and_reports_lost_sources() {
    let sandbox = Sandbox::new();
    let daemon = Daemon::start(&sandbox).await;
    for code in ["first.", "second.", "third."] {
        daemon.output(&lookup(code)).await;
    }
    let verify = || counts(&sandbox.json(&["verify"]), ["damaged", "incomplete_programs"]);
    assert_eq!(verify(), [0, 0]);
    assert!(counts(&sandbox.json(&["verify"]), ["checked"])[0] >= 12);
    damage(&sandbox, "output/maxwell-0-aaaa", b"first");
    damage(&sandbox, "sources-1", b"second.");
    assert_eq!((verify(), verify()), ([2, 1], [0, 1]));
    assert_eq!(
        (daemon.settled().await.entries, daemon.translated_when_idle()),
        (3, vec!["first".into()])
    );

    assert!(daemon.output(&lookup("second.")).await.hit);
    assert_eq!(verify(), [0, 0]);
    drop(daemon);
    assert_eq!(Daemon::start(&sandbox).await.stats().await.damaged_records, 0);
}

#[tokio::test]
async fn remove_deletes_what_no_other_collection_uses_for_good() {
    let sandbox = Sandbox::new();
    let daemon = Daemon::start(&sandbox).await;
    let own =
        with_table("secret table.", [1, 2]).in_collection("gone").with_attachment("key", "secret");
    for lookup in [own.clone(), lookup("shared.").in_collection("gone"), lookup("shared.")] {
        daemon.output(&lookup).await;
    }
    assert_eq!(counts(&sandbox.json(&["remove", "Gone"]), ["programs", "shaders"]), [2, 1]);
    sandbox.run(&["remove", "gone"]).assert_says(1, "no collection named");
    assert!(!daemon.has(own.clone()).await && daemon.has(lookup("shared.")).await);
    let files = snapshot(&sandbox.store());
    assert!(!files.values().any(|bytes| bytes.windows(6).any(|window| window == b"secret")));

    daemon.output(&own).await;
    assert_eq!(daemon.stream(&open("gone")).await[0].attachments.len(), 1);
    daemon.ask(&lookup("an unanswered table.")).await;
    assert_eq!(counts(&sandbox.json(&["remove", "default"]), ["programs", "shaders"]), [1, 2]);
    drop(daemon);
    let stats = Daemon::start(&sandbox).await.stats().await;
    assert_eq!((stats.guest_shaders, stats.entries), (1, 1));
}

#[tokio::test]
async fn gc_frees_displaced_variants_and_other_builds_only_when_asked() {
    let sandbox = Sandbox::new();
    Daemon::of_build(&sandbox, "bbbb").await.output(&lookup("plain.")).await;
    let daemon = Daemon::start(&sandbox).await;
    daemon.settled().await;
    for number in 0..100 {
        daemon.output(&with_table("noise table x.", [1, number])).await;
    }
    let [freed, left] = counts(&sandbox.json(&["gc"]), ["freed_bytes", "disk_bytes"]);
    assert!(freed > 30 * 4096 && left > 64 * 4096, "{freed} {left}");
    assert!(daemon.has(with_table("noise table x.", [1, 99])).await);
    assert_eq!(daemon.stats().await.versions.len(), 2);
    sandbox.json(&["gc", "--old-versions"]);
    assert_eq!(daemon.stats().await.versions.len(), 1);
}
