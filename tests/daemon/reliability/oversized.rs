//! Shaders and dumps far past the usual size, through the real binary under a cap on its memory.

use std::fs::{self, File};
use std::time::Instant;

use rustix::process::Resource;
use shaderd_client::{Lookup, Priority, Reply};
use shaderd_guest::{Failure, FailureKind, Request};
use shaderd_hostile::large::dumps::{self, Format};
use shaderd_hostile::large::{self, Language, Shape};
use shaderd_hostile::{State, settle};
use strum::VariantArray;

use crate::sandbox::{Ran, Sandbox, counts, prewarmed, sample};
use crate::served::Served;
use crate::workload::{hits, scale};

const MEMORY_CAP: u64 = 1 << 30;

async fn capped(sandbox: &Sandbox) -> Served {
    sandbox.configure("workers = 1");
    let daemon = Served::start(sandbox).await;
    daemon.limit(Resource::Data, Some(MEMORY_CAP));
    daemon
}

fn prewarm(sandbox: &Sandbox, path: &str, memory_cap: u64) -> serde_json::Value {
    let script = format!(r#"ulimit -d {}; exec "$0" prewarm --json "$1""#, memory_cap >> 10);
    let shaderd = env!("CARGO_BIN_EXE_shaderd");
    Ran::of(sandbox.program("sh").args(["-c", &script, shaderd, path])).json()
}

/// It has all its facts, which a small shader of its shape asks for too.
fn lookup(language: Language, shape: Shape, size: u32) -> Lookup {
    let mut request = Request::new(vec![large::shader(language, shape, 2)]);
    settle(&mut request, &mut State::new(0)).unwrap();
    request.shaders[0].code = large::shader(language, shape, size).code;
    Lookup::new(request)
}

/// `None` if it was translated.
async fn limit_met(daemon: &Served, language: Language, shape: Shape, size: u32) -> Option<String> {
    let (lookup, start) = (lookup(language, shape, size), Instant::now());
    let limit = ask(daemon, &lookup).await;
    let outcome = limit.as_deref().unwrap_or("translated");
    println!("figure: {language}, {shape} {size}: {:.2?}, {outcome}", start.elapsed());
    limit
}

async fn ask(daemon: &Served, lookup: &Lookup) -> Option<String> {
    match daemon.client.lookup(lookup).await.unwrap() {
        Reply::Done(_) => None,
        Reply::Failed(failed) => {
            let Failure { kind, message, .. } = failed.failure;
            assert_eq!(kind, FailureKind::Limit, "{message}");
            Some(message)
        }
        other => panic!("{other:?}"),
    }
}

#[tokio::test]
async fn deep_and_long_shaders_get_a_result_or_a_limit_live_and_by_prewarm() {
    let sandbox = Sandbox::new();
    let daemon = capped(&sandbox).await;
    for &language in Language::VARIANTS {
        let nests_freely = !matches!(language, Language::Dxbc | Language::D3d9);
        let depth = if nests_freely { scale(70, 10_000) } else { 10_000 };
        for (shape, size) in [(Shape::Nested, depth), (Shape::Chain, scale(1000, 100_000))] {
            let limit = limit_met(&daemon, language, shape, size).await;

            let other = lookup(language, shape, size + 2).with_priority(Priority::Background);
            let (name, bytes) = dumps::file("dump", &other.request.shaders[0]);
            sandbox.write(&name, bytes);
            let report = prewarm(&sandbox, name.to_str().unwrap(), MEMORY_CAP);
            if language == Language::Rdna2 {
                // No dump has the state to translate it with.
                assert_eq!(prewarmed(&report), [0, 0, 0, 1]);
                assert_eq!(ask(&daemon, &other).await, limit);
            } else if let Some(limit) = limit {
                assert_eq!(report["failures"][0]["message"], limit);
            } else {
                assert_eq!(prewarmed(&report), [1, 0, 0, 0]);
            }
        }
    }
    println!("figure: the daemon's peak was {} MiB", daemon.peak_memory() >> 20);
    hits(&daemon.client, [0]).await;
}

#[tokio::test]
async fn a_shader_past_a_limit_is_refused_by_its_name() {
    use Language::*;
    let sandbox = Sandbox::new();
    let daemon = capped(&sandbox).await;
    let quick: &[(&[_], _, _, _)] = &[
        (Language::VARIANTS, Shape::NestedLoops, 65, "64 nested loops"),
        (&[Dxbc], Shape::Breaks, 17_000, "edges at one block"),
        (&[Dxil], Shape::Calls, 40, "more than 32 deep"),
        (&[Maxwell], Shape::Calls, 40, "once its calls are expanded"),
        (&[D3d9, Maxwell], Shape::Calls, 300, "more than 256 deep"),
        (&[Rdna2], Shape::Calls, 40, "more than 16 deep"),
    ];
    let long: &[(&[_], _, _, _)] = &[
        (&[Dxbc, D3d9, Dxil], Shape::Calls, 30, "more than"),
        (&[D3d9, Dxil, Maxwell, Rdna2], Shape::Breaks, 17_000, "more than"),
        (Language::VARIANTS, Shape::Chain, 280_000, "more than"),
        (&[Maxwell, Rdna2], Shape::Straight, 300_000, "instructions"),
        (&[Dxbc], Shape::Straight, 300_000, "longer than"),
    ];
    for &(languages, shape, size, words) in quick.iter().chain(scale(&[][..], long)) {
        for &language in languages {
            let limit = limit_met(&daemon, language, shape, size).await.unwrap_or_default();
            assert!(limit.contains(words), "{language}, {shape}: {limit:?}");
        }
    }
    println!("figure: the daemon's peak was {} MiB", daemon.peak_memory() >> 20);
    hits(&daemon.client, [0]).await;
}

#[tokio::test]
async fn a_dump_that_claims_gigabytes_is_refused_unread() {
    let sandbox = Sandbox::new();
    let _daemon = capped(&sandbox).await;
    let claim = |bytes: &mut [u8], offset: usize| {
        bytes[offset..offset + 4].copy_from_slice(&(3_u32 << 30).to_le_bytes())
    };
    let (_, mut archive) = dumps::dump(Format::Zip, 1).remove(0);
    let directory = archive.windows(4).position(|bytes| bytes == b"PK\x01\x02").unwrap();
    claim(&mut archive, directory + 24);
    sandbox.write("dumps/a.zip", archive);
    for (name, mut bytes) in dumps::dump(Format::Ryujinx, 1) {
        if name.ends_with("guest.toc") {
            claim(&mut bytes, 36);
        }
        sandbox.write(sandbox.path("dumps").join(name), bytes);
    }
    let mut homebrew = fs::read(sample("dksh/basic_compute_comp.dksh")).unwrap();
    claim(&mut homebrew, 20);
    sandbox.write("dumps/a.dksh", homebrew);
    File::create(sandbox.path("dumps/0_new_shader_cs_0.bin")).unwrap().set_len(3 << 30).unwrap();

    let report = prewarm(&sandbox, "dumps", 128 << 20);
    assert_eq!(counts(&report, ["programs", "failed"]), [4, 4], "{report}");
    let failures = report["failures"].as_array().unwrap();
    assert!(failures.iter().all(|failure| failure["kind"] == "limit"), "{report}");
}
