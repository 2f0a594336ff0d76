//! Every guest's real shaders through the real binary: what is served never depends on the cache.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;
use shaderd_client::{Client, Lookup, Reply, Supply};
use shaderd_guest::{
    Answer, BufferShape, Dimension, Guest, Host, ImageShape, Question, Request, Scalar, Setting,
    Shader, Stage, SubgroupSizes, TexelFormat,
};
use strum::VariantArray;
use walkdir::WalkDir;

use crate::sandbox::Sandbox;
use crate::served::Served;
use crate::workload::{checked, scale};

fn guests() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/corpus/guests")
}

fn program(case: &Path) -> Lookup {
    let json: Value = serde_json::from_slice(&fs::read(case.join("case.json")).unwrap()).unwrap();
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let guest = text(&json["guest"]).parse().unwrap_or(Guest::D3d);
    let shader = |stage: &Value| {
        let code = fs::read(case.join(text(&stage["file"]))).unwrap();
        Shader::new(guest, text(&stage["stage"]).parse().unwrap(), code)
    };
    Lookup::new(Request::new(json["stages"].as_array().unwrap().iter().map(shader).collect()))
}

/// Any state will do here. The conformance tests use the right one.
fn any_answer(_: Stage, question: &Question) -> Option<Supply> {
    let (count, least) = match *question {
        Question::ConstantWords { count, .. } => (count as usize, 0),
        Question::Setting(Setting::WorkgroupSize) => (3, 4),
        Question::Setting(setting) => (setting.words(), 0),
        _ => (1, 0),
    };
    let (dimension, scalar) = (Dimension::D2, Scalar::Float);
    let others = [
        Answer::Image(ImageShape { dimension, arrayed: false, multisampled: false, scalar }),
        Answer::Format(TexelFormat::R32ui),
        Answer::Buffer(BufferShape { stride: 0, mode: 3 << 28 }),
        Answer::Flag(false),
        Answer::Scalar(scalar),
        Answer::Captures(Vec::new()),
    ];
    let words = (least..=64).map(|word| Answer::Words(vec![word; count]));
    words.chain(others).find(|answer| question.accepts(answer)).map(Supply::Answer)
}

/// The reply, but for saying whether it was a hit.
async fn reply(client: &Client, lookup: &Lookup) -> Reply {
    let mut reply = client.lookup(lookup).await.unwrap();
    if let Reply::Done(stages) = &mut reply {
        stages.iter_mut().for_each(|stage| stage.hit = false);
    }
    reply
}

#[tokio::test]
async fn cold_warm_restarted_and_retranslated_replies_are_identical() {
    let sandbox = Sandbox::new();
    let daemon = Served::start(&sandbox).await;
    let cases = WalkDir::new(guests()).min_depth(2).max_depth(2).sort_by_file_name();
    let mut cold = Vec::new();
    for case in cases.into_iter().step_by(scale(16, 1)) {
        let mut lookup = program(case.unwrap().path());
        if let Ok(mut stages) = daemon.client.resolve(&mut lookup, any_answer).await {
            stages.iter_mut().for_each(|stage| stage.hit = false);
            cold.push((lookup.cache_only(), Reply::Done(stages)));
        }
    }
    assert!(cold.len() >= scale(20, 300), "{}", cold.len());
    println!("figure: {} programs gave the same reply each time", cold.len());
    let assert_same = async |daemon: &Served| {
        for (lookup, cold) in &cold {
            assert!(reply(&daemon.client, lookup).await == *cold);
        }
    };
    assert_same(&daemon).await;
    daemon.stop().await;
    let daemon = Served::start(&sandbox).await;
    assert_same(&daemon).await;
    daemon.client.bump(None).await.unwrap();
    daemon.settled().await;
    assert_same(&daemon).await;
}

#[tokio::test]
async fn clients_on_two_gpus_each_get_a_module_for_their_own() {
    let sandbox = Sandbox::new();
    let daemon = Served::start(&sandbox).await;
    let narrow = Host { subgroup_sizes: SubgroupSizes { min: 8, max: 8 }, ..Host::minimal() };
    let mut lookups = [(); 2].map(|()| program(&guests().join("nvrtc/cuda_vote")));
    lookups[1].request.host = Host { features: Host::default().features, ..narrow };
    let mut modules = Vec::new();
    for mut lookup in lookups.iter().chain(&lookups).cloned() {
        daemon.client.resolve(&mut lookup, any_answer).await.unwrap();
        modules.push(checked(&daemon.client, &lookup).await.modules);
    }
    assert!(modules[0] != modules[1]);
    assert_eq!(daemon.stats().await.entries, 2);
}

#[tokio::test]
async fn inspect_shows_each_step_for_every_guest() {
    let sandbox = Sandbox::new();
    let daemon = Served::start(&sandbox).await;
    let s_endpgm = 0xbf81_0000_u32.to_le_bytes().to_vec();
    let rdna2 = Request::new(vec![Shader::new(Guest::Rdna2, Stage::Compute, s_endpgm)]);
    let programs = [
        (program(&guests().join("fxc5/basic_compute")), "ret"),
        (program(&guests().join("fxc3/basic_triangles")), "mov"),
        (program(&guests().join("uam/basic_triangles")), "EXIT"),
        (Lookup::new(rdna2), "s_endpgm"),
        (program(&guests().join("dxc/basic_compute")), "CreateHandle"),
    ];
    let is_covered = |guest| programs.iter().any(|it| it.0.request.shaders[0].guest == guest);
    assert!(Guest::VARIANTS.iter().copied().all(is_covered));
    for (mut lookup, instruction) in programs {
        for stage in daemon.client.resolve(&mut lookup, any_answer).await.unwrap() {
            let shown = sandbox.json(&["inspect", &stage.identity.digest.to_string()]);
            let has = |key: &str, text| shown[key].as_str().is_some_and(|it| it.contains(text));
            assert!(has("disassembly", instruction) && has("ir", "return"), "{shown}");
            assert!(has("spirv", "OpEntryPoint"), "{shown}");
            assert_eq!(shown["recipes"][0], serde_json::json!(stage.modules[0].recipe));
        }
    }
}
