//! `shaderd export` and `import`

use std::fs;

use prost::Message;
use shaderd::store::archive;
use shaderd_client::{Lookup, Reply};
use shaderd_guest::Host;
use shaderd_proto::v1::{self, archive_entry::Kind};

use crate::fake::{Daemon, lookup, open, text, with_table};
use crate::sandbox::{Sandbox, counts, sample};

const OUTCOMES: [&str; 6] = ["programs", "added", "translated", "cached", "failed", "skipped"];

/// Exports from one store to where the other's commands find it as `my export`.
pub fn carry(from: &Sandbox, to: &Sandbox, arguments: &[&str]) -> serde_json::Value {
    from.json(&[&["export", "--out", to.path("my export").to_str().unwrap()], arguments].concat())
}

#[tokio::test]
async fn an_import_is_a_union_that_is_translated_by_the_build_that_takes_it() {
    let [here, there] = [(); 2].map(|()| Sandbox::new());
    let (old, new) =
        (Daemon::of_build(&here, "aaaa").await, Daemon::of_build(&there, "bbbb").await);
    for lookup in [with_table("build table.", [1, 2]), lookup("both."), lookup("bad.")] {
        old.ask(&lookup.in_collection("Title").with_attachment("key", "theirs")).await;
    }
    old.client.store(&lookup("stored table.").in_collection("dump")).await.unwrap();
    old.ask(&lookup("unanswered table.")).await;
    new.output(&lookup("both.").in_collection("title").with_attachment("key", "ours")).await;

    let exported = carry(&here, &there, &[]);
    assert_eq!(
        counts(&exported, ["collections", "programs", "shaders", "attachments"]),
        [2, 4, 5, 3]
    );
    assert!(!String::from_utf8_lossy(&fs::read(there.path("my export")).unwrap()).contains("aaaa"));
    assert_eq!(counts(&there.json(&["import", "my export"]), OUTCOMES), [4, 3, 1, 1, 1, 1]);
    assert_eq!(counts(&there.json(&["import", "my export"]), OUTCOMES), [4, 0, 0, 2, 1, 1]);

    assert!(
        text(&new.output(&with_table("build table.", [1, 2]).cache_only()).await).ends_with("bbbb")
    );
    let programs = new.stream(&open("title")).await;
    assert!(programs.iter().map(|program| program.attachments.len()).eq([2, 1, 1]));
    assert!(matches!(programs[2].reply, Reply::Failed(_)));
    assert_eq!(new.stats().await.guest_shaders, 5);

    assert_eq!(counts(&carry(&here, &there, &["DUMP"]), ["programs", "shaders"]), [1, 1]);
}

#[tokio::test]
async fn imports_are_translated_for_this_machines_host_or_else_the_exporters() {
    let [here, fresh, played] = [(); 3].map(|()| Sandbox::new());
    let on_minimal = |code| {
        let mut lookup: Lookup = lookup(code);
        lookup.request.host = Host::minimal();
        lookup
    };
    let exporter = Daemon::start(&here).await;
    exporter.output(&on_minimal("double.")).await;
    for (sandbox, has_played) in [(&fresh, false), (&played, true)] {
        let daemon = Daemon::start(sandbox).await;
        if has_played {
            daemon.output(&lookup("plain.")).await;
        }
        carry(&here, sandbox, &[]);
        sandbox.json(&["import", "my export"]);
        assert_eq!(daemon.has(lookup("double.")).await, has_played);
        assert_eq!(daemon.has(on_minimal("double.")).await, !has_played);
    }
}

#[test]
fn real_shaders_move_and_a_damaged_or_foreign_file_changes_nothing() {
    let [here, there] = [(); 2].map(|()| Sandbox::new());
    here.json(&["prewarm", &sample("vkd3d/proton")]);
    carry(&here, &there, &[]);
    let whole = fs::read(there.path("my export")).unwrap();
    let changed = |at: usize| {
        let mut bytes = whole.clone();
        bytes[at] ^= 2;
        bytes
    };
    for (bytes, message) in [
        (changed(whole.len() / 2), "damaged or cut short"),
        (whole[..whole.len() - 1].to_vec(), "damaged or cut short"),
        (whole[..20].to_vec(), "damaged or cut short"),
        (changed(12), "has version 3"),
        (vec![b'x'; 8 << 20], "not an export"),
        (Vec::new(), "not an export"),
    ] {
        there.write("bad", bytes);
        there.run(&["import", "bad"]).assert_says(1, message);
    }
    there.run(&["import", "missing"]).assert_says(1, "cannot read");
    there.run(&["import", "."]).assert_says(1, "directory");
    assert_eq!(there.json(&["stats"])["guest_shaders"], 0);
    assert_eq!(counts(&there.json(&["import", "my export"]), OUTCOMES), [17, 17, 17, 0, 0, 0]);
    assert_eq!(there.json(&["prewarm", &sample("vkd3d/proton")])["cached"], 17);

    there.run(&["export", "unknown", "--out", "my export"]).assert_says(1, "no collection named");
    assert_eq!(fs::read(there.path("my export")).unwrap(), whole);
    there.run(&["export", "--out", "."]).assert_says(1, "not a regular file");
    there.run(&["export", "--out", "no/such/file"]).assert_says(1, "there is no folder");
}

#[tokio::test]
async fn entries_that_make_no_sense_cost_only_their_own_programs() {
    let sandbox = Sandbox::new();
    let daemon = Daemon::start(&sandbox).await;
    let code = |text| v1::LookupRequest::from(&lookup(text)).shaders.remove(0);
    let program = |stages: usize, number| {
        let stages = vec![code(""); stages];
        Kind::Program(v1::ArchivedProgram {
            stages,
            code: vec![number],
            targets: vec![7],
            ..Default::default()
        })
    };
    let unknown_guest = Kind::Code(v1::Shader { guest: 99, ..code("other.") });
    let kinds = [
        unknown_guest,
        Kind::Code(code("good.")),
        program(1, 0),
        program(1, 9),
        program(0, 1),
        program(2, 1),
        program(1, 1),
    ];
    let mut writer = archive::Writer::new(fs::File::create(sandbox.path("odd")).unwrap()).unwrap();
    // A field of a kind to come.
    writer.add(&[0x7a, 0]).unwrap();
    for kind in kinds {
        writer.add(&v1::ArchiveEntry { kind: Some(kind) }.encode_to_vec()).unwrap();
    }
    writer.finish().unwrap();
    assert_eq!(counts(&sandbox.json(&["import", "odd"]), OUTCOMES), [5, 1, 1, 0, 0, 4]);
    assert!(daemon.has(lookup("good.")).await);
}
