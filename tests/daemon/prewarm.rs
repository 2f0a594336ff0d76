//! Players' caches through the real binary.

use std::fs;
use std::io::Write;
use std::path::PathBuf;
use std::process::Stdio;

use rustix::process::Signal;
use serde_json::Value;
use shaderd_client::{Client, CollectionProgram, Lookup, OpenCollection, Reply, Target};
use shaderd_guest::{Guest, Host, Layout, Request, Shader, Stage};

use crate::fake::Daemon;
use crate::sandbox::{Process, Ran, Sandbox, counts, prewarmed, sample, snapshot, until};

const TITLE: &str = "0100f2c0115b6000";
const WITH_HEADERS: [&str; 4] = ["ryujinx-cache", "yuzu-cache", "ryujinx-dump", "dksh"];

fn copy(sandbox: &Sandbox, from: &str, to: &str) {
    for (name, bytes) in snapshot(sample(from).as_ref()) {
        sandbox.write(sandbox.path(to).join(name), bytes);
    }
}

fn skips(report: &Value) -> Vec<(&str, u64)> {
    let skips = report["skips"].as_array().unwrap().iter();
    skips.map(|it| (it["reason"].as_str().unwrap(), it["count"].as_u64().unwrap())).collect()
}

async fn collection(client: &Client, name: &str, host: Host) -> Vec<CollectionProgram> {
    let open = OpenCollection::new(name, Target { host, layout: Layout::default() });
    let (mut stream, mut programs) = (client.open_collection(&open).await.unwrap(), Vec::new());
    while let Some(program) = stream.next().await.unwrap() {
        programs.push(program);
    }
    programs
}

#[test]
fn every_sample_imports_with_the_manifests_counts_and_then_needs_no_translation() {
    let sandbox = Sandbox::new();
    let manifest: Value =
        serde_json::from_slice(&fs::read(sample("manifest.json")).unwrap()).unwrap();
    let mut total = 0;
    for (name, expected) in manifest.as_object().unwrap() {
        let report = sandbox.json(&["prewarm", &sample(name)]);
        let programs = expected["programs"].as_u64().or(expected["shader_files"].as_u64()).unwrap();
        let skipped = match name.split('/').next().unwrap() {
            "ryujinx-dump" => 5,
            "yuzu-ash" | "kyty" => programs,
            _ => 0,
        };
        assert_eq!(
            counts(&report, ["programs", "failed", "skipped"]),
            [programs, 0, skipped],
            "{report}"
        );
        total += programs;
    }
    sandbox.json(&["stop"]);
    let again = sandbox.json(&["prewarm", &sample("")]);
    assert_eq!(counts(&again, ["programs", "translated", "failed"]), [total, 0, 0]);
}

#[test]
fn all_maxwell_samples_with_headers_are_the_same_18_shaders() {
    let sandbox = Sandbox::new();
    for name in WITH_HEADERS {
        sandbox.json(&["prewarm", &sample(name)]);
        assert_eq!(sandbox.json(&["stats"])["guest_shaders"], 18, "{name}");
    }
}

#[test]
fn code_without_enough_state_is_stored_and_skipped_with_the_reason() {
    let sandbox = Sandbox::new();
    let folder = sample("yuzu-ash/eden");
    let report = sandbox.json(&["prewarm", &folder]);
    let expected = [
        ("the dump lacks the program header, which an .ash file leaves out", 13),
        ("the dump lacks the size of the work group", 5),
    ];
    assert_eq!(skips(&report), expected);
    assert_eq!(counts(&sandbox.json(&["stats"]), ["guest_shaders", "entries"]), [18, 0]);
    let text = sandbox.run(&["prewarm", &folder]).stdout;
    assert!(text.contains("_cs.ash and 4 more: the dump lacks the size"), "{text}");
}

#[tokio::test]
async fn a_discovered_cache_joins_its_titles_collection_in_order_with_its_keys() {
    let sandbox = Sandbox::new();
    sandbox.run(&["prewarm", "--discover"]).assert_says(1, "in the usual places");
    let folder = format!("home/.var/app/some.app/data/sudachi/shader/{}", TITLE.to_uppercase());
    copy(&sandbox, "yuzu-cache/sudachi", &folder);
    let before = snapshot(&sandbox.path("home"));
    assert_eq!(sandbox.json(&["prewarm", "--discover"])["programs"], 13);
    assert_eq!(snapshot(&sandbox.path("home")), before);

    let client = sandbox.client().await;
    let programs = collection(&client, TITLE, Host::default()).await;
    let stages = |program: &CollectionProgram| match &program.reply {
        Reply::Done(stages) => stages.len(),
        other => panic!("{other:?}"),
    };
    assert_eq!(
        Vec::from_iter(programs.iter().map(stages)),
        [1, 1, 1, 1, 1, 2, 2, 2, 2, 2, 3, 4, 2]
    );
    let (file, key) = (before.values().next().unwrap(), &programs[12].attachments[0]);
    assert_eq!((&key.format[..], &key.data[..]), ("yuzu-vulkan-key", &file[file.len() - 1032..]));

    let entries = client.stats().await.unwrap().entries;
    let mut other_host = Host::default();
    other_host.features -= shaderd_guest::Feature::RobustBuffers;
    let programs = collection(&client, TITLE, other_host).await;
    assert_eq!(programs.iter().map(stages).sum::<usize>(), 24);
    assert!(client.stats().await.unwrap().entries > entries);
}

#[tokio::test]
async fn a_prewarm_is_for_the_hosts_and_layouts_in_use_unless_it_names_a_host() {
    let sandbox = Sandbox::new();
    let [used, unused] = ["8969bddcb888ed20", "fe0af0bd38a4b7b9"]
        .map(|it| sample(&format!("vkd3d/proton/{it}.dxbc")));
    let lookup = |file: &str, host| {
        let shader = Shader::new(Guest::D3d, Stage::Compute, fs::read(file).unwrap());
        let layout = Layout { private_data_offset: 64, ..Layout::default() };
        Lookup::new(Request { shaders: vec![shader], host, layout })
    };
    sandbox.json(&["stats"]);
    let client = sandbox.client().await;
    let is_cached = async |host| {
        let reply = client.lookup(&lookup(&unused, host).cache_only()).await.unwrap();
        matches!(reply, Reply::Done(_))
    };
    client.lookup(&lookup(&used, Host::minimal())).await.unwrap();
    sandbox.json(&["prewarm", &unused]);
    assert!(is_cached(Host::minimal()).await && !is_cached(Host::default()).await);

    sandbox.write("my host.toml", "preset = 'default'\r\n");
    assert_eq!(sandbox.json(&["prewarm", &unused, "--host", "my host.toml"])["translated"], 1);
    assert!(is_cached(Host::default()).await);
    sandbox
        .run(&["prewarm", &unused, "--host", "voodoo"])
        .assert_says(1, "presets default, minimal");
}

#[test]
fn a_torn_record_is_listed_and_an_unknown_version_is_named() {
    let sandbox = Sandbox::new();
    let mut file = fs::read(sample("yuzu-cache/yuzu/vulkan.bin")).unwrap();
    sandbox.write("torn/vulkan.bin", &file[..file.len() - 100]);
    file[8] = 99;
    sandbox.write("newer/vulkan.bin", file);

    let report = sandbox.json(&["prewarm", "torn", "newer"]);
    assert_eq!(counts(&report, ["programs", "failed"]), [13, 1]);
    assert_eq!(report["failures"][0]["record"], 13);
    assert!(report["passed_over"][0]["reason"].as_str().unwrap().contains("version 99"));
    sandbox.run(&["prewarm", "newer"]).assert_says(1, "version 99");
    let part = sample("ryujinx-cache/brotli/guest.data");
    sandbox.run(&["prewarm", &part]).assert_says(1, "name its folder");
}

#[tokio::test]
async fn ctrl_c_drops_the_queued_work_and_the_next_run_does_only_that() {
    let sandbox = Sandbox::new();
    let daemon = Daemon::start(&sandbox).await;
    let code = fs::read(sample("vkd3d/proton/8969bddcb888ed20.dxbc")).unwrap();
    for number in 10..50 {
        // The checksum is free for the fake's words.
        let words = format!("wait{number}.");
        sandbox
            .write(format!("dump/{number}"), [&code[..4], words.as_bytes(), &code[11..]].concat());
    }
    let pending = async |count| {
        until(async || (daemon.client.stats().await.unwrap().pending == count).then_some(())).await
    };
    let mut prewarm = sandbox.spawn(&["prewarm", "dump"]);
    pending(40).await;
    prewarm.signal(Signal::INT);
    assert_eq!(prewarm.exit_code().await, Some(130));
    pending(1).await;
    daemon.open_gate();
    pending(0).await;
    assert_eq!(prewarmed(&sandbox.json(&["prewarm", "dump"])), [39, 1, 0, 0]);
}

#[tokio::test]
async fn memory_does_not_grow_with_the_cache() {
    const RECORD_BYTES: usize = 48 << 10;
    let sandbox = Sandbox::new();
    let file = fs::read(sample("yuzu-cache/yuzu/vulkan.bin")).unwrap();
    // The first record, with zeros after its 168 bytes of code.
    let mut record = [&file[12..252], &[0; RECORD_BYTES][..], &file[252..292]].concat();
    for (offset, old) in [(4, 168), (60, 160)] {
        record[offset..offset + 4].copy_from_slice(&(old + RECORD_BYTES as u32).to_le_bytes());
    }
    let peak_kib = async |records: usize| {
        sandbox.write("vulkan.bin", [&file[..12], &record.repeat(records)].concat());
        let mut command = sandbox.command(&["prewarm", "vulkan.bin"]);
        let mut prewarm = Process(command.stdout(Stdio::null()).spawn().unwrap());
        let mut peak = 0;
        let status = until(async || {
            let status = fs::read_to_string(format!("/proc/{}/status", prewarm.0.id())).unwrap();
            let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:"));
            peak = line.map_or(peak, |it| it.trim_end_matches("kB").trim().parse().unwrap());
            prewarm.0.try_wait().unwrap()
        });
        assert!(status.await.success());
        peak
    };
    let (small, large): (u64, u64) = (peak_kib(100).await, peak_kib(1200).await);
    assert!(small > 0 && large < small + (24 << 10), "{small} KiB, and then {large} KiB");
}

#[test]
fn translate_takes_every_format_that_has_enough_state() {
    let sandbox = Sandbox::new();
    let mut command = sandbox.command(&["translate", "--json", "--out", "out"]);
    let ran = Ran::of(command.args(WITH_HEADERS.map(sample)));
    assert_eq!(
        (ran.code, counts(&ran.json(), ["translated", "failed"])),
        (1, [7 * 13 + 19 + 22, 5])
    );
    assert_eq!(ran.json()["failures"][0]["message"], "the dump lacks the size of the work group");

    let recipes = fs::read(sandbox.path("out/shared-00012.json")).unwrap();
    let recipes: Value = serde_json::from_slice(&recipes).unwrap();
    assert_eq!(recipes["modules"][2]["file"], "shared-00012.tess_eval.spv");
    assert!(sandbox.path("out/shared-00012.tess_eval.spv").is_file());

    let tessellation = sample("dksh/tess_triangles_tese.dksh");
    let ran = sandbox.run(&["translate", &tessellation, "--out", "out", "--host", "minimal"]);
    assert!(ran.code == 1 && ran.stdout.contains("the host lacks the feature"), "{ran:?}");
}

#[test]
fn an_archives_names_become_no_path_and_cannot_steer_a_terminal() {
    let sandbox = Sandbox::new();
    let code = fs::read(sample("vkd3d/proton/8969bddcb888ed20.dxbc")).unwrap();
    let mut archive = zip::ZipWriter::new(fs::File::create(sandbox.path("shared.zip")).unwrap());
    let entries: [(&str, &[u8]); 3] = [
        ("../package.dxbc", &code),
        ("/\x1b[2J\u{9b}\u{202e}\n.dxbc", &code[..40]),
        ("\x1b[2J\u{9b}.foz", b"\x81FOSSILIZEDB"),
    ];
    for (name, bytes) in entries {
        archive.start_file(name, zip::write::SimpleFileOptions::default()).unwrap();
        archive.write_all(bytes).unwrap();
    }
    archive.finish().unwrap();

    let translate = ["translate", "shared.zip", "--out", "out/deep", "--json"];
    let prewarm = ["prewarm", "shared.zip", "--json"];
    for arguments in [&translate[..], &translate[..4], &prewarm, &prewarm[..2]] {
        let Ran { stdout, stderr, .. } = sandbox.run(arguments);
        let is_plain = |byte: u8| byte == b'\n' || (b' '..=b'~').contains(&byte);
        assert!(
            stdout.contains("[2J") && (stdout + &stderr).bytes().all(is_plain),
            "{arguments:?}"
        );
    }
    let written = Vec::from_iter(snapshot(&sandbox.path("out")).into_keys());
    assert_eq!(written, ["deep/shared-00001.json", "deep/shared-00001.spv"].map(PathBuf::from));
}
